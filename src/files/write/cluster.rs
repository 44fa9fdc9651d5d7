//! Writes a cluster file: identical machines in groups, and hosts in ranges.

use std::collections::BTreeMap;

use super::syntax::{Entries, list, quoted};
use crate::files::hosts::fold_hosts;
use crate::model::{
    Amount, ClusterSpec, FIRST_PORT, Machine, Node, NodeState, Owner, RackSpec, Resources,
};

/// The text of a cluster file with the spec's name, `min_worker_cpu`, racks and nodes, and its
/// owners' weights and guarantees. The rest of its policy is not written.
///
/// It reads back equal, but for the order of the nodes within a rack. A node that is named neither
/// `host` nor `host/instance` comes back as `host/name`.
pub(crate) fn format_cluster(spec: &ClusterSpec) -> String {
    let mut text = format!("name = {}\n", quoted(&spec.name));
    let min_worker_cpu = spec.scheduling.min_worker_cpu;
    if min_worker_cpu != Amount::ZERO {
        text += &format!("\n[scheduling]\nmin_worker_cpu = {min_worker_cpu}\n");
    }
    text.extend(spec.racks.iter().map(of_rack));
    text.extend(spec.owners.iter().map(of_owner));
    text
}

fn of_rack(rack: &RackSpec) -> String {
    let mut positions = BTreeMap::new();
    let mut groups: Vec<(&Node, Vec<&str>)> = Vec::new();
    for node in &rack.nodes {
        let Machine { capacity, raw, ports, labels, taints } = &*node.machine;
        let Resources { cpu, memory_mb, custom } = capacity;
        let sizes = (cpu, memory_mb, custom, raw.cpu, raw.memory);
        let likeness = (sizes, ports, labels, taints, node.state, instance(node));
        let position = *positions.entry(likeness).or_insert_with(|| {
            groups.push((node, Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(&node.host);
    }
    let mut table = Entries::default();
    table.set("name", quoted(&rack.name));
    table.optional("cell", rack.cell.as_ref().map(quoted));
    let mut text = table.item_of("racks");
    text.extend(groups.iter().map(|(first, hosts)| of_group(first, hosts)));
    text
}

fn instance(node: &Node) -> Option<&str> {
    let own = node.name.strip_prefix(&node.host).and_then(|rest| rest.strip_prefix('/'));
    (node.name != node.host).then(|| own.unwrap_or(&node.name))
}

fn of_group(first: &Node, hosts: &[&str]) -> String {
    let Machine { capacity, raw, ports, labels, taints } = &*first.machine;
    let mut table = Entries::default();
    match fold_hosts(hosts).as_slice() {
        [only] => table.set("hosts", quoted(only)),
        several => table.names("hosts", several),
    }
    table.optional("instance", instance(first).map(quoted));
    table.set("cpu", capacity.cpu);
    table.set("memory_mb", capacity.memory_mb);
    if ports.iter().copied().eq((FIRST_PORT..=u16::MAX).take(ports.len())) {
        table.set("slots", ports.len());
    } else {
        table.set("ports", list(ports.iter().map(u16::to_string)));
    }
    table.table("raw", sizes(raw.cpu, raw.memory));
    table.table("resources", by_name(&capacity.custom, Amount::to_string));
    table.table("labels", by_name(labels, |value| quoted(value)));
    table.names("taints", taints);
    table.optional("state", (first.state != NodeState::Active).then(|| quoted(first.state)));
    table.item_of("racks.nodes")
}

fn of_owner(owner: &Owner) -> String {
    let mut table = Entries::default();
    table.set("name", quoted(&owner.name));
    table.unless("weight", owner.weight, 1.0);
    let mut guarantee = sizes(owner.guarantee.cpu, owner.guarantee.memory_mb);
    guarantee.table("resources", by_name(&owner.guarantee.custom, Amount::to_string));
    table.table("guarantee", guarantee);
    table.item_of("owners")
}

fn sizes(cpu: Amount, memory_mb: Amount) -> Entries {
    let mut table = Entries::default();
    table.unless("cpu", cpu, Amount::ZERO);
    table.unless("memory_mb", memory_mb, Amount::ZERO);
    table
}

fn by_name<T>(values: &BTreeMap<String, T>, write: impl Fn(&T) -> String) -> Entries {
    let mut table = Entries::default();
    values.iter().for_each(|(name, value)| table.set(name, write(value)));
    table
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::files::parse_cluster;
    use crate::model::CpuMemory;

    fn amount(random: &mut ChaCha8Rng) -> Amount {
        Amount::rounded(*[400.0, 0.5, 30_398.125].choose(random).unwrap())
    }

    fn resources(random: &mut ChaCha8Rng) -> Resources {
        let mut resources = Resources::new(amount(random), amount(random));
        if random.random_bool(0.3) {
            resources.custom.insert("nvidia.com/gpu".into(), amount(random));
        }
        resources
    }

    fn machine(random: &mut ChaCha8Rng, first_port: u16) -> Machine {
        let mut machine = Machine::new(resources(random), 0);
        machine.ports = (first_port..).step_by(random.random_range(1..3)).take(3).collect();
        if random.random_bool(0.5) {
            machine.labels.insert("a \"b\"".into(), "it's \\ é".into());
            machine.taints.insert("type=x".into());
            machine.raw = CpuMemory { cpu: Amount::rounded(0.25), memory: Amount::ZERO };
        }
        machine
    }

    fn rack(random: &mut ChaCha8Rng, number: usize) -> RackSpec {
        let machines = [6700, 6700, 7000].map(|port| machine(random, port));
        let mut nodes = BTreeMap::new();
        for _ in 0..random.random_range(1..40) {
            let (width, index) = (random.random_range(1..4), random.random_range(0..14));
            let end = ["", ".dc2.example", "-7", "99999999999999999999"].choose(random).unwrap();
            let host = format!("r{number}n{index:0width$}{end}");
            let mut node = Node::new(&host, machines[random.random_range(0..2)].clone());
            node.state = *[NodeState::Active, NodeState::Draining].choose(random).unwrap();
            nodes.insert(host.clone(), node);
            if random.random_bool(0.2) {
                let second = Node::new(format!("{host}/b"), machines[2].clone());
                nodes.insert(second.name.clone(), Node { host, ..second });
            }
        }
        RackSpec::new(format!("/dc/{number}"), nodes.into_values().collect())
    }

    #[test]
    fn what_is_written_reads_back_equal() {
        for seed in 0..200 {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let mut spec = ClusterSpec::new("a 'b'", (0..3).map(|it| rack(random, it)).collect());
            spec.scheduling.min_worker_cpu = amount(random);
            let owner = Owner { weight: 2.5, guarantee: resources(random), ..Owner::new("ads") };
            spec.owners = vec![owner, Owner::new("plain")];

            let text = format_cluster(&spec);
            let read = parse_cluster("c.toml", &text).unwrap_or_else(|it| panic!("{it}\n{text}"));
            let mut read = read.value.to_spec();
            read.racks.iter_mut().for_each(|it| it.nodes.sort_by_key(|node| node.name.clone()));
            assert_eq!((&read.name, &read.racks), (&spec.name, &spec.racks), "seed {seed}");
            assert_eq!(read.owners, spec.owners);
            assert_eq!(read.scheduling.min_worker_cpu, spec.scheduling.min_worker_cpu);
        }
    }
}
