use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Findings, excess, parts, range_fault};
use crate::model::limits::{
    MAX_CUSTOM_RESOURCES, MAX_NODES, MAX_SLOTS, MAX_SLOTS_PER_NODE, MAX_WEIGHT,
};
use crate::model::{ClusterSpec, Fault, Invalid, Machine, Node, Owner, SpecPart};

/// A node, with where it is written.
struct Listed<'s> {
    part: SpecPart,
    rack: &'s String,
    node: &'s Node,
}

pub(in crate::model) fn check_cluster(spec: &ClusterSpec) -> Result<(), Invalid> {
    let mut found = Findings::default();
    found.names(SpecPart::Whole.key("name"), [&spec.name]);
    found.amounts(SpecPart::Whole, &[("min_worker_cpu", spec.scheduling.min_worker_cpu)]);
    let racks =
        parts(&spec.racks, SpecPart::Rack).map(|(part, rack)| (part.key("name"), &rack.name));
    found.unique_names("rack", racks);
    found.owners(&spec.owners);
    found.sharing(spec);
    found.health(&spec.scheduling.health);
    found.load(&spec.scheduling.load);
    found.weighers(&spec.scheduling.weighers);
    found.service(&spec.service);
    spec.nightly.iter().for_each(|nightly| found.nightly(nightly));

    let mut nodes = Vec::new();
    for (index, rack) in spec.racks.iter().enumerate() {
        let in_rack = parts(&rack.nodes, |node| SpecPart::Node(index, node));
        nodes.extend(in_rack.map(|(part, node)| Listed { part, rack: &rack.name, node }));
    }
    found.machines(&nodes);
    let nodes = found.hosts(nodes);
    found.unique_names("node", nodes.iter().map(|each| (each.part.key("hosts"), &each.node.name)));
    found.finish()
}

impl Findings {
    fn owners(&mut self, owners: &[Owner]) {
        let names =
            parts(owners, SpecPart::Owner).map(|(part, owner)| (part.key("name"), &owner.name));
        self.unique_names("owner", names);
        for (part, owner) in parts(owners, SpecPart::Owner) {
            let key = "weight";
            self.add(part.key(key), range_fault(key, owner.weight, MAX_WEIGHT));
            self.add(part.key(key), (owner.weight == 0.0).then_some(Fault::Zero { key }));
            self.total(part.key("guarantee"), &owner.guarantee);
        }
    }

    fn machines(&mut self, nodes: &[Listed<'_>]) {
        let (mut custom, mut slots) = (BTreeSet::new(), 0);
        for group in nodes.chunk_by(|one, next| Arc::ptr_eq(&one.node.machine, &next.node.machine))
        {
            let machine = &group[0].node.machine;
            self.machine(group[0].part, machine);
            custom.extend(machine.capacity.custom.keys());
            slots += machine.ports.len() as u64 * group.len() as u64;
        }
        let at = SpecPart::Whole.key("racks");
        self.add(at, excess("nodes", nodes.len() as u64, MAX_NODES));
        self.add(at, excess("slots", slots, MAX_SLOTS));
        self.add(at, excess("custom resources", custom.len() as u64, MAX_CUSTOM_RESOURCES));
    }

    fn machine(&mut self, part: SpecPart, machine: &Machine) {
        let Machine { capacity, raw, ports, labels, taints } = machine;
        self.cpu_and_memory(part.key("raw"), *raw);
        self.amounts(part, &[("cpu", capacity.cpu), ("memory_mb", capacity.memory_mb)]);
        self.custom_resources(part.key("resources"), &capacity.custom);
        self.add(part.key("ports"), excess("slots", ports.len() as u64, MAX_SLOTS_PER_NODE));
        self.names(part.key("labels"), labels.keys().chain(labels.values()));
        self.names(part.key("taints"), taints);
    }

    /// Checks the nodes of each host against each other. Returns those in their host's first rack,
    /// so that a host in two racks is not reported again as a node listed twice.
    fn hosts<'s>(&mut self, mut nodes: Vec<Listed<'s>>) -> Vec<Listed<'s>> {
        let mut firsts = FxHashMap::default();
        nodes.retain(|&Listed { part, rack, node }| {
            let (first_part, first_rack) = *firsts.entry(&node.host).or_insert((part, rack));
            if first_rack != rack {
                let (host, first, second) = (node.host.clone(), first_rack.clone(), rack.clone());
                let fault = Fault::HostInTwoRacks { host, first, second };
                self.clash(part.key("hosts"), first_part.key("hosts"), fault);
            } else if node.host != node.name {
                self.names(part.key("hosts"), [&node.host]);
            }
            first_rack == rack
        });
        if firsts.len() < nodes.len() {
            let mut by_host: Vec<_> = nodes.iter().collect();
            by_host.sort_by_key(|each| &each.node.host);
            let hosts = by_host.chunk_by(|one, next| one.node.host == next.node.host);
            hosts.filter(|sharers| sharers.len() > 1).for_each(|sharers| self.ports(sharers));
        }
        nodes
    }

    fn ports(&mut self, sharers: &[&Listed<'_>]) {
        let mut users = FxHashMap::default();
        for &sharer in sharers {
            let taken = sharer.node.machine.ports.iter().find_map(|&port| {
                let user = *users.entry(port).or_insert(sharer);
                (user.node.name != sharer.node.name).then_some((port, user))
            });
            if let Some((port, user)) = taken {
                let fault = Fault::SharedPort { host: sharer.node.host.clone(), port };
                self.clash(sharer.part.key("ports"), user.part.key("ports"), fault);
            }
        }
    }
}
