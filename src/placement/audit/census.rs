//! One topology's workers, counted by component and by place.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Cluster, NodeId, Request, Topology, Worker};

/// Finds topologies by name.
pub(super) fn by_name(topologies: &[Arc<Topology>]) -> FxHashMap<&str, &Topology> {
    topologies.iter().map(|topology| (topology.name(), &**topology)).collect()
}

/// A worker on a node that the cluster has.
pub(super) struct CountedWorker<'a> {
    pub worker: &'a Worker,
    pub node: NodeId,
    holdings: Range<usize>,
}

/// The executors of one component in one worker; never none.
pub(super) struct Holding<'a> {
    pub component: usize,
    pub numbers: &'a [u32],
}

impl Holding<'_> {
    pub fn count(&self) -> u32 {
        u32::try_from(self.numbers.len()).unwrap_or(u32::MAX)
    }
}

/// How many executors of one component are in one place. Lists of these are sorted by place.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    /// The index of a worker in its census, of a node or of a rack.
    pub place: usize,
    pub count: u32,
}

/// One topology's workers with their names resolved. What does not resolve is set aside.
pub(super) struct Census<'a> {
    pub cluster: &'a Cluster,
    pub topology: &'a Topology,
    /// Sorted by node, and so by rack.
    pub workers: Vec<CountedWorker<'a>>,
    pub on_unknown_nodes: Vec<&'a Worker>,
    pub unknown_components: Vec<(&'a Worker, &'a str)>,
    holdings: Vec<Holding<'a>>,
    by_worker: Vec<Vec<Tally>>,
}

impl<'a> Census<'a> {
    pub fn new(cluster: &'a Cluster, topology: &'a Topology, workers: &'a [Worker]) -> Self {
        let mut census = Self {
            cluster,
            topology,
            workers: Vec::with_capacity(workers.len()),
            on_unknown_nodes: Vec::new(),
            unknown_components: Vec::new(),
            holdings: Vec::with_capacity(workers.iter().map(|w| w.executors.len()).sum()),
            by_worker: vec![Vec::new(); topology.spec().components.len() + 1],
        };
        let mut located = Vec::with_capacity(workers.len());
        for worker in workers {
            match cluster.node_id(&worker.node) {
                Some(node) => located.push((node, worker)),
                None => census.on_unknown_nodes.push(worker),
            }
        }
        located.sort_by_key(|(node, worker)| (*node, worker.port));
        for (node, worker) in located {
            census.add(node, worker);
        }
        census
    }

    fn add(&mut self, node: NodeId, worker: &'a Worker) {
        let (first, place) = (self.holdings.len(), self.workers.len());
        for (name, numbers) in &worker.executors {
            match self.topology.component_id(name) {
                None => self.unknown_components.push((worker, name)),
                Some(_) if numbers.is_empty() => {}
                Some(id) => {
                    let holding = Holding { component: id.index(), numbers };
                    self.by_worker[id.index()].push(Tally { place, count: holding.count() });
                    self.holdings.push(holding);
                }
            }
        }
        self.workers.push(CountedWorker { worker, node, holdings: first..self.holdings.len() });
    }

    /// The component index of the ackers.
    pub fn acker(&self) -> usize {
        self.topology.spec().components.len()
    }

    pub fn request(&self, component: usize) -> &'a Request {
        let spec = self.topology.spec();
        spec.components.get(component).map_or(&spec.acker, |component| &component.request)
    }

    pub fn node_name(&self, node: NodeId) -> &'a str {
        &self.cluster.node(node).name
    }

    pub fn holdings(&self) -> &[Holding<'a>] {
        &self.holdings
    }

    pub fn held_by(&self, worker: &CountedWorker) -> &[Holding<'a>] {
        &self.holdings[worker.holdings.clone()]
    }

    /// The workers, in one group for each node in use.
    pub fn nodes(&self) -> impl Iterator<Item = &[CountedWorker<'a>]> {
        self.workers.chunk_by(|a, b| a.node == b.node)
    }

    pub fn executors(&self, component: usize) -> u64 {
        self.by_worker[component].iter().map(|tally| u64::from(tally.count)).sum()
    }

    pub fn by_worker(&self, component: usize) -> &[Tally] {
        &self.by_worker[component]
    }

    pub fn by_node(&self, component: usize) -> Vec<Tally> {
        self.regroup(component, |worker| self.node_of(worker))
    }

    pub fn by_rack(&self, component: usize) -> Vec<Tally> {
        self.regroup(component, |worker| self.rack_of(worker))
    }

    pub fn node_of(&self, worker: usize) -> usize {
        self.workers[worker].node.index()
    }

    pub fn rack_of(&self, worker: usize) -> usize {
        self.cluster.rack_of(self.workers[worker].node).index()
    }

    /// Adds up a component's workers by a place whose index rises with theirs.
    pub fn regroup(&self, component: usize, place_of: impl Fn(usize) -> usize) -> Vec<Tally> {
        let mut tallies: Vec<Tally> = Vec::with_capacity(self.by_worker[component].len());
        for &Tally { place: worker, count } in &self.by_worker[component] {
            let place = place_of(worker);
            match tallies.last_mut() {
                Some(last) if last.place == place => last.count = last.count.saturating_add(count),
                _ => tallies.push(Tally { place, count }),
            }
        }
        tallies
    }
}

/// The places in both lists, each with its count in `a` and in `b`.
///
/// Searching the longer list keeps a hub with thousands of small neighbours from costing its own
/// length for each of them.
pub(super) fn common_places<'t>(
    a: &'t [Tally],
    b: &'t [Tally],
) -> impl Iterator<Item = (usize, u32, u32)> + 't {
    let swapped = a.len() > b.len();
    let (short, mut long) = if swapped { (b, a) } else { (a, b) };
    short.iter().filter_map(move |tally| {
        let mut reach = 1;
        while reach < long.len() && long[reach - 1].place < tally.place {
            reach *= 2;
        }
        let near = &long[..reach.min(long.len())];
        long = &long[near.partition_point(|other| other.place < tally.place)..];
        let other = long.first().filter(|other| other.place == tally.place)?;
        let (in_a, in_b) = if swapped { (other, tally) } else { (tally, other) };
        Some((tally.place, in_a.count, in_b.count))
    })
}
