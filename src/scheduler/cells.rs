//! The cells and pools of a snapshot, and which cell each topology runs in.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::health::Health;
use super::{Hold, Snapshot};
use crate::model::{Cell, Cluster, NodeId, NodeState, Topology, TopologyPlacement};
use crate::placement::{Bundle, Shape};

pub(super) struct Cells<'a> {
    pub health: Arc<Health>,
    /// By topology: compiled against the whole cluster.
    pub shapes: Vec<Arc<Shape>>,
    pub snapshot: &'a Snapshot,
    pools: Vec<&'a str>,
    pool_of: Vec<usize>,
    /// By topology: its entry, if it has workers.
    running: Vec<Option<&'a TopologyPlacement>>,
}

impl<'a> Cells<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self::with_health(snapshot, Arc::new(Health::assess(&snapshot.cluster, &snapshot.state)))
    }

    pub fn with_health(snapshot: &'a Snapshot, health: Arc<Health>) -> Self {
        let cells = snapshot.cluster.cells();
        let mut pools: Vec<&str> = cells.iter().map(|cell| cell.pool.as_str()).collect();
        pools.sort_unstable();
        pools.dedup();
        let pool_of =
            cells.iter().map(|cell| pools.partition_point(|&pool| *pool < *cell.pool)).collect();
        let entries = snapshot.running.topologies.iter().filter(|entry| !entry.workers.is_empty());
        let entries: FxHashMap<&str, _> =
            entries.map(|entry| (entry.name.as_str(), entry)).collect();
        let running = snapshot
            .topologies
            .iter()
            .map(|topology| entries.get(topology.name()).copied())
            .collect();
        let compile = |it: &Arc<Topology>| Arc::new(Shape::new(Arc::clone(it), &snapshot.cluster));
        let shapes = snapshot.topologies.iter().map(compile).collect();
        Self { health, shapes, snapshot, pools, pool_of, running }
    }

    pub fn cell(&self, cell: usize) -> &'a Cell {
        &self.snapshot.cluster.cells()[cell]
    }

    pub fn pools(&self) -> &[&'a str] {
        &self.pools
    }

    pub fn pool_of(&self, cell: usize) -> usize {
        self.pool_of[cell]
    }

    /// Every cell, by name, starting after the one that the last round finished with.
    pub fn in_visiting_order(&self) -> Vec<usize> {
        let last = self.snapshot.state.last_cell.as_deref();
        let mut order: Vec<usize> = (0..self.pool_of.len()).collect();
        order.sort_by_key(|&cell| {
            (Some(self.cell(cell).name.as_str()) <= last, &self.cell(cell).name)
        });
        order
    }

    /// A cell as a cluster of its own.
    pub fn cluster(&self, cell: usize) -> Arc<Cluster> {
        self.snapshot.cluster.only_cell(cell)
    }

    /// A topology compiled against one cell's cluster.
    pub fn shape_in(&self, topology: usize, cell: &Cluster) -> Arc<Shape> {
        let shape = &self.shapes[topology];
        match cell.custom_resources() == self.snapshot.cluster.custom_resources() {
            true => Arc::clone(shape),
            false => Arc::new(Shape::new(Arc::clone(&shape.topology), cell)),
        }
    }

    /// What a pool's nodes offer, if they are neither dead nor stale.
    pub fn capacity(&self, pool: usize) -> Bundle {
        let mut capacity = Bundle::default();
        for cell in (0..self.pool_of.len()).filter(|&cell| self.pool_of[cell] == pool) {
            capacity += self.health.capacity(cell);
        }
        capacity
    }

    pub fn running(&self, topology: usize) -> Option<&'a TopologyPlacement> {
        self.running[topology]
    }

    /// The cell that has most of a topology's workers on live nodes, of those that it may use.
    pub fn home(&self, topology: usize) -> Option<usize> {
        let (cluster, entry) = (&self.snapshot.cluster, self.running[topology]?);
        let mut workers = vec![0; self.pool_of.len()];
        for cell in
            entry.workers.iter().filter_map(|worker| self.live_cell(cluster.node_id(&worker.node)?))
        {
            workers[cell] += 1;
        }
        let cells = (0..workers.len())
            .filter(|&cell| self.may_use(&self.snapshot.topologies[topology], cell));
        cells.filter(|&cell| workers[cell] > 0).max_by_key(|&cell| workers[cell])
    }

    pub fn may_use(&self, topology: &Topology, cell: usize) -> bool {
        self.snapshot.cluster.is_open_to(self.cell(cell), topology.spec())
    }

    pub fn may_use_pool(&self, topology: &Topology, pool: usize) -> bool {
        (0..self.pool_of.len())
            .any(|cell| self.pool_of[cell] == pool && self.may_use(topology, cell))
    }

    pub fn undefined_for(&self, topology: &Topology) -> Option<Hold> {
        let (spec, cells) = (topology.spec(), self.snapshot.cluster.cells());
        if cells.iter().any(|cell| cell.suits(spec)) {
            return None;
        }
        let (key, name) = match &spec.cell {
            Some(name) if cells.iter().all(|cell| cell.name != *name) => ("cell", name),
            _ => ("pool", spec.pool.as_ref()?),
        };
        Some(Hold::Undefined { key, name: name.clone() })
    }

    fn live_cell(&self, node: NodeId) -> Option<usize> {
        let cluster = &self.snapshot.cluster;
        (cluster.node(node).state != NodeState::Dead)
            .then(|| cluster.rack(cluster.rack_of(node)).cell())
    }
}
