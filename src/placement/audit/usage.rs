//! What one topology's workers take of their nodes.

use super::census::{Census, CountedWorker};
use crate::model::{Amount, NodeId, Resources, SharedMemory, Topology};

/// What one topology is charged.
pub(super) struct Charges {
    /// The heap of each worker, in census order.
    pub heaps: Vec<Amount>,
    pub nodes: Vec<(NodeId, Resources)>,
}

impl Charges {
    pub fn new(census: &Census) -> Self {
        let regions = Regions::new(census.topology);
        let mut charges = Self { heaps: Vec::with_capacity(census.workers.len()), nodes: vec![] };
        for workers in census.nodes() {
            let mut used = Resources::default();
            for worker in workers {
                charges.heaps.push(charge_worker(census, &regions, worker, &mut used));
            }
            let held = workers.iter().flat_map(|worker| census.held_by(worker));
            for region in regions.used_by(held.map(|holding| holding.component)) {
                used.memory_mb += region.off_heap_node_mb;
            }
            charges.nodes.push((workers[0].node, used));
        }
        charges
    }
}

/// Adds a worker to `used`, and returns its heap.
fn charge_worker(
    census: &Census,
    regions: &Regions,
    worker: &CountedWorker,
    used: &mut Resources,
) -> Amount {
    let (mut cpu, mut heap) = (Amount::ZERO, Amount::ZERO);
    let held = census.held_by(worker);
    for holding in held {
        let (request, count) = (census.request(holding.component), holding.count());
        cpu += request.cpu * count;
        heap += request.heap_mb * count;
        used.memory_mb += request.off_heap_mb * count;
        for (name, amount) in &request.custom {
            add_custom(used, name, *amount * count);
        }
    }
    for region in regions.used_by(held.iter().map(|holding| holding.component)) {
        heap += region.heap_mb;
        used.memory_mb += region.off_heap_worker_mb;
    }
    used.cpu += cpu.max(census.cluster.scheduling().min_worker_cpu);
    used.memory_mb += heap;
    heap
}

pub(super) fn add(total: &mut Resources, more: &Resources) {
    total.cpu += more.cpu;
    total.memory_mb += more.memory_mb;
    for (name, amount) in &more.custom {
        add_custom(total, name, *amount);
    }
}

fn add_custom(total: &mut Resources, name: &str, amount: Amount) {
    match total.custom.get_mut(name) {
        Some(sum) => *sum += amount,
        None => drop(total.custom.insert(name.to_owned(), amount)),
    }
}

/// A topology's shared memory, found by its users.
pub(super) struct Regions<'a> {
    all: &'a [SharedMemory],
    of_component: Vec<Vec<usize>>,
}

impl<'a> Regions<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let spec = topology.spec();
        let mut of_component = vec![Vec::new(); spec.components.len() + 1];
        for (index, region) in spec.shared_memory.iter().enumerate() {
            for user in region.components.iter().filter_map(|id| topology.component_id(id)) {
                of_component[user.index()].push(index);
            }
        }
        Self { all: &spec.shared_memory, of_component }
    }

    /// The regions that any of these components uses, each once.
    pub fn used_by(
        &self,
        components: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = &'a SharedMemory> {
        let mut used: Vec<usize> = Vec::new();
        if !self.all.is_empty() {
            used.extend(components.flat_map(|component| &self.of_component[component]));
            used.sort_unstable();
            used.dedup();
        }
        used.into_iter().map(|index| &self.all[index])
    }
}

/// What these workers take in all, and how much of that is heap.
pub(crate) fn footprint(
    cluster: &crate::model::Cluster,
    topology: &Topology,
    workers: &[crate::model::Worker],
) -> (Resources, Amount) {
    let Charges { heaps, nodes } = Charges::new(&Census::new(cluster, topology, workers));
    let mut total = Resources::default();
    nodes.iter().for_each(|(_, used)| add(&mut total, used));
    (total, heaps.into_iter().fold(Amount::ZERO, |sum, heap| sum + heap))
}
