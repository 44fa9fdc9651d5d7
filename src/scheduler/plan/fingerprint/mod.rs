//! A hash of what a state means, whatever the spelling and the order of its files.
//!
//! Saved plans hold these hashes, so the encoding must not change. Specs are taken apart field by
//! field so that a new field cannot be forgotten: encode it only where it is not the default.

mod policy;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{
    Ackers, Amount, Cluster, Component, DEFAULT_NAME, Domain, Keyword, Machine, Node, NodeFilter,
    Owner, Placement, Request, Resources, Rules, SharedMemory, Spread, StrategyChoice, Topology,
    TopologyPlacement, TopologySpec, keywords,
};
use crate::scheduler::Snapshot;
use crate::wording::hexadecimal;

/// SHA-256 hashes, in hexadecimal, of the three parts of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fingerprint {
    /// The nodes, their racks and states, and the policy.
    pub cluster: String,
    /// What should run.
    pub topologies: String,
    /// Which executors run in which slot.
    pub placement: String,
}

keywords! {
    /// One part of a snapshot.
    pub enum SnapshotPart {
        /// The nodes, their racks and states, and the policy.
        Cluster = "cluster",
        /// What should run.
        Topologies = "topologies",
        /// What runs.
        Placement = "placement",
    }
}

impl Fingerprint {
    /// The fingerprint of a snapshot. Its [`State`](crate::model::State) does not count.
    pub fn of(snapshot: &Snapshot) -> Self {
        Self {
            cluster: hexadecimal(&hash(|out| out.cluster(&snapshot.cluster))),
            topologies: of_topologies(&snapshot.topologies),
            placement: of_placement(&snapshot.running),
        }
    }

    pub(super) fn differences(&self, other: &Self) -> Vec<SnapshotPart> {
        let parts = [
            (SnapshotPart::Cluster, self.cluster != other.cluster),
            (SnapshotPart::Topologies, self.topologies != other.topologies),
            (SnapshotPart::Placement, self.placement != other.placement),
        ];
        parts.into_iter().filter_map(|(part, differs)| differs.then_some(part)).collect()
    }
}

type Hash = [u8; 32];

fn of_topologies(topologies: &[Arc<Topology>]) -> String {
    combined(topologies.par_iter().map(|topology| hash(|out| out.topology(topology))).collect())
}

fn of_placement(placement: &Placement) -> String {
    let running = placement.topologies.par_iter().filter(|entry| !entry.workers.is_empty());
    combined(running.map(|entry| hash(|out| out.entry(entry))).collect())
}

fn combined(mut hashes: Vec<Hash>) -> String {
    hashes.sort_unstable();
    hexadecimal(&Sha256::digest(hashes.as_flattened()))
}

fn hash(encode: impl FnOnce(&mut Encoder)) -> Hash {
    let mut encoder = Encoder::default();
    encode(&mut encoder);
    Sha256::digest(&encoder.0).into()
}

/// Bytes from which the values could be read back, so that no two states share them.
#[derive(Default)]
struct Encoder(Vec<u8>);

impl Encoder {
    /// Seven bits a byte, lowest first.
    fn number(&mut self, number: impl Into<u64>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    fn float(&mut self, float: f64) {
        // Adding zero turns -0 into 0.
        self.0.extend((float + 0.0).to_le_bytes());
    }

    fn amount(&mut self, amount: Amount) {
        self.float(amount.to_f64());
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend(text.as_bytes());
    }

    fn word(&mut self, word: impl Keyword) {
        self.text(word.word());
    }

    /// Items whose order is already fixed. An `Option` is a list too.
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        for item in items {
            self.0.push(1);
            each(self, item);
        }
        self.0.push(0);
    }

    /// Items whose order means nothing.
    fn bag<T>(&mut self, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        let (mut all, mut spans) = (Self::default(), Vec::new());
        for item in items {
            let start = all.0.len();
            each(&mut all, item);
            spans.push(start..all.0.len());
        }
        spans.sort_unstable_by_key(|span| &all.0[span.clone()]);
        self.list(spans, |out, span| out.0.extend(&all.0[span]));
    }

    /// A field that the first version lacked. It leaves older hashes as they were, and its mark
    /// is no list's, so it can follow any item.
    fn unless_default<T: Default + PartialEq>(
        &mut self,
        key: &str,
        value: &T,
        encode: impl FnOnce(&mut Self, &T),
    ) {
        if *value != T::default() {
            self.0.push(2);
            self.text(key);
            encode(self, value);
        }
    }

    fn name_if_set(&mut self, key: &str, name: Option<&str>) {
        self.unless_default(key, &name, |out, name| out.list(*name, Self::text));
    }

    fn names<'n>(&mut self, names: impl IntoIterator<Item = &'n String>) {
        self.list(BTreeSet::from_iter(names), |out, name| out.text(name));
    }

    fn custom(&mut self, custom: &BTreeMap<String, Amount>) {
        self.list(custom.iter().filter(|(_, amount)| **amount != Amount::ZERO), |out, entry| {
            out.text(entry.0);
            out.amount(*entry.1);
        });
    }

    fn resources(&mut self, Resources { cpu, memory_mb, custom }: &Resources) {
        self.amount(*cpu);
        self.amount(*memory_mb);
        self.custom(custom);
    }

    fn strategy(&mut self, StrategyChoice { name, executor_order, rack_order }: StrategyChoice) {
        self.list(name, Self::word);
        self.list(executor_order, Self::word);
        self.list(rack_order, Self::word);
    }

    fn cluster(&mut self, cluster: &Cluster) {
        self.text(cluster.name());
        let scheduling = cluster.scheduling();
        self.amount(scheduling.min_worker_cpu);
        self.strategy(scheduling.strategy);
        let owners = cluster.owners().iter().filter(|owner| **owner != Owner::new(&owner.name));
        self.bag(owners, Self::owner);
        let mut machines = FxHashMap::default();
        self.bag(cluster.node_ids(), |out, id| {
            let Node { name, host, state, machine } = cluster.node(id);
            out.text(name);
            out.text(host);
            out.text(cluster.rack(cluster.rack_of(id)).name());
            out.word(*state);
            let known = machines.entry(Arc::as_ptr(machine));
            out.0.extend(*known.or_insert_with(|| hash(|out| out.machine(machine))));
            let cell = Some(cluster.cell_of(id).name.as_str());
            out.name_if_set("cell", cell.filter(|cell| *cell != DEFAULT_NAME));
        });
        self.scheduling(scheduling);
        self.cells(cluster.cells());
    }

    fn machine(&mut self, Machine { capacity, raw, ports, labels, taints }: &Machine) {
        self.resources(capacity);
        self.unless_default("raw", raw, Self::cpu_and_memory);
        self.list(ports.iter().copied(), Self::number);
        self.list(labels, |out, (label, value)| {
            out.text(label);
            out.text(value);
        });
        self.names(taints);
    }

    fn topology(&mut self, topology: &Topology) {
        let TopologySpec {
            name,
            owner,
            priority,
            pinned,
            max_worker_heap_mb,
            ackers,
            acker,
            components,
            streams: _,
            shared_memory,
            rules,
            strategy,
            class,
            pool,
            cell,
        } = topology.spec();
        self.text(name);
        self.text(owner);
        self.number(*priority);
        self.number(*pinned);
        self.amount(*max_worker_heap_mb);
        let stated_ackers = match *ackers {
            Ackers::OnePerWorker => None,
            Ackers::Count(count) => Some(count),
        };
        self.list(stated_ackers, Self::number);
        self.request(acker);
        self.bag(components, Self::component);
        self.bag(topology.flows(), |out, flow| {
            out.text(&components[flow.from].id);
            out.text(&components[flow.to].id);
            out.word(flow.grouping);
            out.float(flow.rate);
        });
        self.bag(shared_memory, Self::region);
        self.rules(rules);
        self.strategy(*strategy);
        for (key, name) in [("class", class), ("pool", pool), ("cell", cell)] {
            self.name_if_set(key, name.as_deref());
        }
    }

    fn request(&mut self, Request { cpu, heap_mb, off_heap_mb, custom, limits }: &Request) {
        self.unless_default("limits", limits, Self::cpu_and_memory);
        self.list([*cpu, *heap_mb, *off_heap_mb], Self::amount);
        self.custom(custom);
    }

    fn component(&mut self, component: &Component) {
        let Component {
            id,
            role,
            parallelism,
            tasks,
            request,
            max_per_node,
            max_per_rack,
            spread,
            nodes,
        } = component;
        self.text(id);
        self.word(*role);
        self.number(component.executors());
        self.number(tasks.unwrap_or(*parallelism));
        self.request(request);
        self.list(*max_per_node, Self::number);
        self.list(*max_per_rack, Self::number);
        self.bag(spread, |out, Spread { over, required }| {
            out.domain(over);
            out.number(*required);
        });
        self.filter(nodes);
    }

    fn region(&mut self, region: &SharedMemory) {
        let SharedMemory { name, components, heap_mb, off_heap_worker_mb, off_heap_node_mb } =
            region;
        self.text(name);
        self.names(components);
        self.list([*heap_mb, *off_heap_worker_mb, *off_heap_node_mb], Self::amount);
    }

    fn rules(&mut self, rules: &Rules) {
        let Rules {
            one_executor_per_worker,
            one_component_per_worker,
            incompatible,
            nodes,
            favoured_hosts,
            unfavoured_hosts,
            exclusive_nodes,
            within_one,
        } = rules;
        let flags = [*one_executor_per_worker, *one_component_per_worker, *exclusive_nodes];
        self.list(flags, Self::number);
        let pairs = incompatible.iter().map(|(one, other)| [one.min(other), one.max(other)]);
        self.list(BTreeSet::from_iter(pairs), Self::names);
        self.filter(nodes);
        self.names(favoured_hosts);
        self.names(unfavoured_hosts);
        self.list(within_one, Self::domain);
    }

    fn filter(&mut self, NodeFilter { selector, tolerations }: &NodeFilter) {
        self.list(selector, |out, (label, values)| {
            out.text(label);
            out.names(values);
        });
        self.names(tolerations);
    }

    fn domain(&mut self, domain: &Domain) {
        self.number(matches!(domain, Domain::Label(_)));
        self.text(&domain.to_string());
    }

    fn entry(&mut self, entry: &TopologyPlacement) {
        self.text(&entry.name);
        let mut sorted = Vec::new();
        self.bag(&entry.workers, |out, worker| {
            out.text(&worker.node);
            out.number(worker.port);
            let held = worker.executors.iter().filter(|(_, numbers)| !numbers.is_empty());
            out.list(held, |out, (id, numbers)| {
                out.text(id);
                sorted.clone_from(numbers);
                sorted.sort_unstable();
                out.list(sorted.iter().copied(), Self::number);
            });
        });
    }
}
