//! Writes a generated case as a folder, in plain numbers. Only what the generators set is written.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use rackwise::model::{Ackers, Amount, Cluster, Component, Node, Role, TopologySpec};
use serde_json::{Value, json};

use super::Case;

impl Case {
    /// Writes `cluster.toml` and `topologies/` in `folder`.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder.join("topologies"))?;
        write_toml(&folder.join("cluster.toml"), cluster(&self.cluster))?;
        self.topologies.iter().try_for_each(|each| {
            let path = folder.join(format!("topologies/{}.toml", each.name()));
            write_toml(&path, topology(each.spec()))
        })
    }
}

fn write_toml(path: &Path, mut document: Value) -> io::Result<()> {
    drop_unset(&mut document);
    fs::write(path, toml::to_string(&document).map_err(io::Error::other)?)
}

fn drop_unset(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        Value::Object(table) => {
            table.retain(|_, value| !value.is_null() && *value != json!([]) && *value != false);
            table.values_mut().for_each(drop_unset);
        }
        _ => {}
    }
}

fn cluster(cluster: &Cluster) -> Value {
    let spec = cluster.to_spec();
    let group = |nodes: &[Node]| {
        let machine = &nodes[0].machine;
        json!({
            "hosts": nodes.iter().map(|node| node.name.as_str()).collect::<Value>(),
            "cpu": machine.capacity.cpu,
            "memory_mb": machine.capacity.memory_mb,
            "slots": machine.ports.len(),
            "resources": custom(&machine.capacity.custom),
        })
    };
    let racks = spec.racks.iter().map(|rack| {
        let groups = rack.nodes.chunk_by(|a, b| a.machine == b.machine).map(group);
        json!({ "name": rack.name, "nodes": groups.collect::<Value>() })
    });
    json!({
        "name": spec.name,
        "scheduling": { "min_worker_cpu": spec.scheduling.min_worker_cpu },
        "racks": racks.collect::<Value>(),
    })
}

fn topology(spec: &TopologySpec) -> Value {
    let with_role = |role: Role| -> Value {
        spec.components.iter().filter(|each| each.role == role).map(component).collect()
    };
    let streams = spec.streams.iter().map(|each| {
        json!({ "from": each.from, "to": each.to, "grouping": each.grouping, "rate": each.rate })
    });
    let regions = spec.shared_memory.iter().map(|region| {
        json!({
            "name": region.name,
            "components": region.components,
            "heap_mb": region.heap_mb,
            "off_heap_worker_mb": region.off_heap_worker_mb,
            "off_heap_node_mb": region.off_heap_node_mb,
        })
    });
    json!({
        "name": spec.name,
        "owner": spec.owner,
        "max_worker_heap_mb": spec.max_worker_heap_mb,
        "ackers": if let Ackers::Count(count) = spec.ackers { Some(count) } else { None },
        "one_executor_per_worker": spec.rules.one_executor_per_worker,
        "one_component_per_worker": spec.rules.one_component_per_worker,
        "incompatible": spec.rules.incompatible,
        "spouts": with_role(Role::Spout),
        "bolts": with_role(Role::Bolt),
        "streams": streams.collect::<Value>(),
        "shared_memory": regions.collect::<Value>(),
    })
}

fn component(component: &Component) -> Value {
    json!({
        "id": component.id,
        "parallelism": component.parallelism,
        "cpu": component.request.cpu,
        "heap_mb": component.request.heap_mb,
        "off_heap_mb": component.request.off_heap_mb,
        "resources": custom(&component.request.custom),
        "max_per_node": component.max_per_node,
        "max_per_rack": component.max_per_rack,
    })
}

fn custom(resources: &BTreeMap<String, Amount>) -> Value {
    if resources.is_empty() { Value::Null } else { json!(resources) }
}
