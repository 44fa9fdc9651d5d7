//! A topology compiled against a cluster: dense indices in place of names.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::bundle::Bundle;
use super::load;
use crate::model::{
    Ackers, Amount, CPU, Cluster, Component, CpuMemory, Domain, MEMORY, Node, NodeFilter, Request,
    Rules, Topology,
};

/// A set of interchangeable executors: a component, or the ackers. Indexed like `ComponentId`.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// Executors to place. Ackers that come with each worker are not counted.
    pub count: u32,
    pub cpu: Amount,
    pub heap: Amount,
    /// Heap and off-heap.
    pub memory: Amount,
    /// By column of `Bundle`. What no node offers has a column past the cluster's own.
    pub custom: SmallVec<[(usize, Amount); 1]>,
    /// Indices into the topology's shared memory.
    pub regions: SmallVec<[usize; 1]>,
    /// The parts that it never shares a worker with, itself perhaps among them.
    pub incompatible: Vec<usize>,
    /// Index into `Shape::filters`.
    pub filter: usize,
    /// See `Shape::count_most_in_a_worker`.
    pub(super) most_in_a_worker: u32,
    /// Whether a worker with one of it is given an acker.
    pub(super) has_room_for_acker: bool,
}

/// How much a topology wants a node. Better sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Favour {
    Favoured,
    Neutral,
    Unfavoured,
}

/// What the engine needs to know about a topology.
#[derive(Debug)]
pub(crate) struct Shape {
    pub topology: Arc<Topology>,
    /// The components, then the ackers.
    pub parts: Vec<Part>,
    /// The distinct node filters of the parts.
    pub filters: Vec<NodeFilter>,
    /// The name of each custom column that a part may refer to.
    pub custom_names: Vec<String>,
    /// Whether each part asks for its estimate in the columns of load.
    is_metered: bool,
    pub heap_cap: Amount,
    pub min_cpu: Amount,
    /// Whether each worker comes with an acker.
    pub acker_in_each_worker: bool,
    /// Whether it has a rack rule, and so avoids `default-rack`.
    pub needs_real_rack: bool,
    /// The least that the whole topology can be charged.
    demand: Bundle,
    favoured: FxHashSet<String>,
    unfavoured: FxHashSet<String>,
}

impl Shape {
    pub fn new(topology: Arc<Topology>, cluster: &Cluster) -> Self {
        Self::compile(topology, cluster, false)
    }

    /// For a room that may have measurements; see `Room::shape_of`.
    pub(super) fn compile(topology: Arc<Topology>, cluster: &Cluster, is_metered: bool) -> Self {
        let spec = topology.spec();
        let mut shape = Self {
            topology: Arc::clone(&topology),
            parts: Vec::with_capacity(spec.components.len() + 1),
            filters: Vec::new(),
            custom_names: cluster.custom_resources().to_vec(),
            is_metered,
            heap_cap: spec.max_worker_heap_mb,
            min_cpu: cluster.scheduling().min_worker_cpu,
            acker_in_each_worker: spec.ackers == Ackers::OnePerWorker,
            needs_real_rack: spec.rules.within_one == Some(Domain::Rack)
                || spec.components.iter().any(has_rack_rule),
            demand: Bundle::default(),
            favoured: spec.rules.favoured_hosts.iter().cloned().collect(),
            unfavoured: spec.rules.unfavoured_hosts.iter().cloned().collect(),
        };
        shape.custom_names.extend([CPU, MEMORY].into_iter().filter(|_| is_metered).map(Into::into));
        let mut known_filters = FxHashMap::default();
        let mut acker_filter = spec.rules.nodes.clone();
        for component in &spec.components {
            acker_filter.tolerations.extend(component.nodes.tolerations.iter().cloned());
            let filter = shape.intern(spec.rules.nodes.and(&component.nodes), &mut known_filters);
            shape.push_part(component.executors(), &component.request, filter);
        }
        let filter = shape.intern(acker_filter, &mut known_filters);
        shape.push_part(0, &spec.acker, filter);
        if is_metered {
            shape.add_estimates(cluster);
        }
        shape.link_parts();
        for part in 0..shape.parts.len() {
            shape.parts[part].most_in_a_worker = shape.count_most_in_a_worker(part);
            shape.parts[part].has_room_for_acker = shape.gets_acker(&shape.load_alone(part));
        }
        let acker = shape.acker();
        shape.parts[acker].count = shape.ackers_to_place();
        shape.demand = shape.least_charge(shape.parts.iter().map(|part| part.count).enumerate());
        shape
    }

    pub fn name(&self) -> &str {
        self.topology.name()
    }

    pub fn demand(&self) -> Bundle {
        self.demand.clone()
    }

    /// Its demand, slots aside.
    pub fn size(&self) -> Bundle {
        let mut size = self.demand();
        size.slots = 0;
        size
    }

    /// What an average worker is expected to use; nothing unless there are measurements.
    pub fn worker_estimate(&self, cluster: &Cluster) -> CpuMemory {
        let all = self.demand.load(cluster).both();
        let workers = u32::try_from(self.demand.slots).unwrap_or(u32::MAX);
        CpuMemory::from_fn(|at| if self.is_metered { all[at].split(workers) } else { Amount::ZERO })
    }

    /// Whether a custom column is that of measured CPU (0) or memory (1).
    pub fn load_resource(&self, column: usize) -> Option<usize> {
        // No custom resource may have these names.
        [CPU, MEMORY].iter().position(|name| *name == self.custom_names[column])
    }

    /// The custom columns that a part asks for, those of load aside.
    pub fn custom_asked(&self, part: usize) -> impl Iterator<Item = usize> {
        let columns = self.parts[part].custom.iter().map(|&(column, _)| column);
        columns.filter(|&column| self.load_resource(column).is_none())
    }

    #[inline]
    pub fn rules(&self) -> &Rules {
        &self.topology.spec().rules
    }

    /// The index of the ackers' part.
    #[inline]
    pub fn acker(&self) -> usize {
        self.parts.len() - 1
    }

    pub fn favour(&self, node: &Node) -> Favour {
        if self.favoured.contains(&node.host) {
            Favour::Favoured
        } else if self.unfavoured.contains(&node.host) {
            Favour::Unfavoured
        } else {
            Favour::Neutral
        }
    }

    pub fn has_host_preferences(&self) -> bool {
        !(self.favoured.is_empty() && self.unfavoured.is_empty())
    }

    /// Whether its rules narrow the nodes that it can use.
    pub fn is_constrained(&self) -> bool {
        let capped = |component: &Component| {
            component.max_per_node.or(component.max_per_rack).is_some()
                || !component.spread.is_empty()
        };
        self.rules().exclusive_nodes
            || self.rules().within_one.is_some()
            || !self.favoured.is_empty()
            || self.filters.iter().any(|filter| !filter.selector.is_empty())
            || self.topology.spec().components.iter().any(capped)
    }

    /// Whether it has a required spread, and so may be valid or not by which nodes are active.
    pub fn must_spread(&self) -> bool {
        let mut spreads = self.topology.spec().components.iter().flat_map(|it| &it.spread);
        spreads.any(|spread| spread.required)
    }

    fn intern(&mut self, filter: NodeFilter, known: &mut FxHashMap<NodeFilter, usize>) -> usize {
        *known.entry(filter).or_insert_with_key(|filter| {
            self.filters.push(filter.clone());
            self.filters.len() - 1
        })
    }

    fn push_part(&mut self, count: u32, request: &Request, filter: usize) {
        let asked = request.custom.iter().filter(|&(_, &amount)| amount > Amount::ZERO);
        let custom = asked.map(|(name, &amount)| (self.custom_column(name), amount)).collect();
        self.parts.push(Part {
            count,
            cpu: request.cpu,
            heap: request.heap_mb,
            memory: request.heap_mb + request.off_heap_mb,
            custom,
            regions: SmallVec::new(),
            incompatible: Vec::new(),
            filter,
            most_in_a_worker: 1,
            has_room_for_acker: false,
        });
    }

    fn add_estimates(&mut self, cluster: &Cluster) {
        let (spec, scheduling) = (self.topology.spec(), cluster.scheduling());
        let class = scheduling.class(spec.class.as_deref()).unwrap_or(scheduling.fallback_class());
        let requests = spec.components.iter().map(|component| &component.request);
        for (part, request) in self.parts.iter_mut().zip(requests.chain([&spec.acker])) {
            let estimate = load::estimate(request, class.tier, &scheduling.load).both();
            // Even what is expected to use nothing stays off a node that has no headroom.
            let needs = estimate.map(|amount| amount.max(Amount::LEAST));
            part.custom.extend(load::columns(cluster).into_iter().zip(needs));
        }
    }

    fn custom_column(&mut self, name: &str) -> usize {
        self.custom_names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.custom_names.push(name.to_owned());
            self.custom_names.len() - 1
        })
    }

    /// Resolves the names in shared memory and incompatible pairs.
    fn link_parts(&mut self) {
        let index = |id: &String| self.topology.component_id(id).map(|id| id.index());
        let spec = self.topology.spec();
        for (region, shared) in spec.shared_memory.iter().enumerate() {
            for part in shared.components.iter().filter_map(index) {
                if self.parts[part].regions.last() != Some(&region) {
                    self.parts[part].regions.push(region);
                }
            }
        }
        for (a, b) in spec.rules.incompatible.iter().filter_map(|(a, b)| index(a).zip(index(b))) {
            self.parts[a].incompatible.push(b);
            self.parts[b].incompatible.push(a);
        }
        for part in &mut self.parts {
            part.incompatible.sort_unstable();
            part.incompatible.dedup();
        }
    }

    /// The stated ackers; or the one that needs a worker of its own when no executor leaves room.
    fn ackers_to_place(&self) -> u32 {
        match self.topology.spec().ackers {
            Ackers::Count(count) => count,
            Ackers::OnePerWorker => {
                u32::from(!(0..self.acker()).any(|part| self.parts[part].has_room_for_acker))
            }
        }
    }
}

fn has_rack_rule(component: &Component) -> bool {
    component.max_per_rack.is_some()
        || component.spread.iter().any(|spread| spread.required && spread.over == Domain::Rack)
}
