//! The cluster file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::health::read_health;
use super::hosts::read_hosts;
use super::load::{read_load, read_pair, read_weighers};
use super::reader::{Complaint, Document, Table, Value};
use super::report::printable;
use super::service::{read_nightly, read_service};
use super::sharing::{
    read_cell, read_class, read_fairness, read_limits, read_owner, read_preemption, read_queue,
};
use super::strategy::read_strategy;
use super::{Kind, Loaded, Report, Severity};
use crate::model::limits::{MAX_LABELS, MAX_NODES, MAX_SLOTS, MAX_SLOTS_PER_NODE};
use crate::model::{
    Cluster, ClusterSpec, DEFAULT_RACK, FIRST_PORT, Fault, Machine, Node, NodeState, Part,
    RackSpec, Resources, Scheduling, excess, unlisted_resources,
};

pub(super) fn read(document: &Document<'_>) -> Result<Loaded<Cluster>, Report> {
    Kind::Cluster.expect(document)?;
    let stem = Path::new(document.name).file_stem().and_then(|stem| stem.to_str());
    let default_name = printable(stem.unwrap_or("cluster"), 40);
    document.read(
        |file| read_spec(file, default_name),
        |spec, reader| {
            reader.trace(Severity::Warning, &unlisted_resources(&spec));
            reader.accept(Cluster::new(spec))
        },
    )
}

fn read_spec(file: &mut Table<'_, '_>, default_name: String) -> ClusterSpec {
    let name = file.get("name", Value::name).unwrap_or(default_name);
    let scheduling = file.get("scheduling", |value| value.table(read_scheduling));
    let mut racks = Racks::default();
    file.each("racks", |table| racks.read_rack(table));
    file.each("nodes", |table| {
        let rack = racks.default_rack();
        racks.read_group(table, rack, &Traits::default());
    });
    if racks.groups == 0 {
        let fix = "add a [[racks.nodes]] table; if there was one, the file was cut off";
        file.complain(Severity::Error, Complaint::new("the cluster has no nodes", fix));
    }
    let owners = file.list("owners", Part::Owner, read_owner);
    let classes = file.list("classes", Part::Class, read_class);
    ClusterSpec {
        name,
        scheduling: Scheduling { classes, ..scheduling.unwrap_or_default() },
        racks: racks.racks,
        owners,
        cells: file.list("cells", Part::Cell, read_cell),
        service: file.get("service", |value| value.table(read_service)).unwrap_or_default(),
        nightly: file.get("rebalance", |value| value.table(read_nightly)?),
    }
}

fn read_scheduling(table: &mut Table<'_, '_>) -> Scheduling {
    table.becomes(Part::Scheduling);
    Scheduling {
        min_worker_cpu: table.get("min_worker_cpu", Value::amount).unwrap_or_default(),
        strategy: read_strategy(table),
        weighers: table.get("weighers", |value| value.table(read_weighers)).unwrap_or_default(),
        load: table.get("load", |value| value.table(read_load)).unwrap_or_default(),
        fairness: read_fairness(table),
        default_class: table.get("default_class", Value::name),
        preemption: table.get("preemption", read_preemption).unwrap_or_default(),
        limits: table.get("limits", |value| value.table(read_limits)).unwrap_or_default(),
        queue: table.get("queue", |value| value.table(read_queue)).unwrap_or_default(),
        health: table.get("health", |value| value.table(read_health)).unwrap_or_default(),
        ..Scheduling::default()
    }
}

/// What a rack passes on to its groups.
#[derive(Clone, Default)]
struct Traits {
    labels: BTreeMap<String, String>,
    taints: BTreeSet<String>,
    state: NodeState,
}

impl Traits {
    /// These traits, with the table's own on top.
    fn with(&self, table: &mut Table<'_, '_>) -> Self {
        let mut all = self.clone();
        let labels = table.get("labels", |value| value.map("labels", MAX_LABELS, Value::name));
        all.labels.extend(labels.unwrap_or_default());
        let taints: Option<Vec<_>> = table.get("taints", |value| {
            value.unless(excess("taints", value.items().len() as u64, MAX_LABELS))?;
            value.names()
        });
        all.taints.extend(taints.unwrap_or_default());
        all.state = all.state.max(table.get("state", Value::keyword).unwrap_or_default());
        all
    }
}

/// The racks read so far, with the totals that are checked before each group is expanded.
#[derive(Default)]
struct Racks {
    racks: Vec<RackSpec>,
    default_rack: Option<usize>,
    groups: usize,
    nodes: usize,
    slots: u64,
}

impl Racks {
    fn read_rack(&mut self, table: &mut Table<'_, '_>) {
        let (rack, groups_before) = (self.racks.len(), self.groups);
        table.becomes(Part::Rack(rack));
        let name = table.require("name", "\"r01\"", Value::name).unwrap_or_default();
        let cell = table.get("cell", Value::name);
        self.racks.push(RackSpec { cell, ..RackSpec::new(name, Vec::new()) });
        let traits = Traits::default().with(table);
        table.each("nodes", |group| self.read_group(group, rack, &traits));
        if self.groups == groups_before {
            let message = format!("rack `{}` has no nodes", self.racks[rack].name);
            let fix = "add a [[racks.nodes]] table below it, or remove it";
            table.complain(Severity::Warning, Complaint::new(message, fix));
        }
    }

    fn default_rack(&mut self) -> usize {
        *self.default_rack.get_or_insert_with(|| {
            self.racks.iter().position(|rack| rack.name == DEFAULT_RACK).unwrap_or_else(|| {
                self.racks.push(RackSpec::new(DEFAULT_RACK, Vec::new()));
                self.racks.len() - 1
            })
        })
    }

    fn read_group(&mut self, table: &mut Table<'_, '_>, rack: usize, inherited: &Traits) {
        self.groups += 1;
        table.becomes(Part::Node(rack, self.racks[rack].nodes.len()));
        let hosts = table.require("hosts", "\"n[01-20]\"", |value| {
            value
                .unless((value.items().len() == 0).then(|| Fault::Empty { key: "hosts".into() }))?;
            read_hosts(value, "nodes", self.nodes, MAX_NODES)
        });
        let hosts = hosts.unwrap_or_default();
        self.nodes += hosts.len();
        let instance = table.get("instance", Value::name);
        let capacity = Resources {
            cpu: table.require("cpu", "3200", Value::amount).unwrap_or_default(),
            memory_mb: table.require("memory_mb", "\"128 GiB\"", Value::amount).unwrap_or_default(),
            custom: table.get("resources", Value::amounts).unwrap_or_default(),
        };
        let raw = read_pair(table, "raw", Default::default(), Value::amount);
        let ports = self.read_ports(table, hosts.len()).unwrap_or_default();
        let Traits { labels, taints, state } = inherited.with(table);
        let machine = Arc::new(Machine { capacity, raw, ports, labels, taints });
        self.racks[rack].nodes.extend(hosts.into_iter().map(|host| Node {
            name: instance.as_ref().map_or_else(|| host.clone(), |own| format!("{host}/{own}")),
            host,
            state,
            machine: Arc::clone(&machine),
        }));
    }

    fn read_ports(&mut self, table: &mut Table<'_, '_>, nodes: usize) -> Option<BTreeSet<u16>> {
        let read_slots = |value: &Value<'_, '_>| value.whole(MAX_SLOTS_PER_NODE as u32);
        let Some(list) = table.value("ports") else {
            return table.require("slots", "4", |value| {
                let slots = read_slots(value)? as usize;
                self.count_slots(value, nodes, slots)?;
                (nodes > 0).then(|| (FIRST_PORT..).take(slots).collect())
            });
        };
        let listed = list.items().len();
        if let Some(slots) = table.get("slots", read_slots).filter(|&n| n as usize != listed) {
            let message = format!("`slots` is {slots}, but `ports` lists {listed}");
            return list.reject(Complaint::new(message, "keep `slots` or `ports`, not both"));
        }
        self.count_slots(&list, nodes, listed)?;
        Some(read_port_list(&list))
    }

    fn count_slots(&mut self, value: &Value<'_, '_>, nodes: usize, each: usize) -> Option<()> {
        let total = self.slots + nodes as u64 * each as u64;
        value.unless(excess("slots", total, MAX_SLOTS))?;
        self.slots = total;
        if each == 0 {
            let fix = "give them slots, or set `state = \"cordoned\"` to keep new work away";
            value.warn(Complaint::new("these nodes have no slots, so they run nothing", fix));
        }
        Some(())
    }
}

fn read_port_list(list: &Value<'_, '_>) -> BTreeSet<u16> {
    let mut ports = BTreeSet::new();
    for item in list.items() {
        match item.whole(u16::MAX.into()) {
            Some(0) => item.reject(Complaint::new("0 is not a port", "use 1 to 65535")),
            Some(port) if !ports.insert(port as u16) => {
                item.reject(Fault::Duplicate { kind: "port", name: port.to_string() })
            }
            _ => Some(()),
        };
    }
    ports
}
