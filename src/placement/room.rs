//! What every node and rack has free: the ledger's arithmetic, without its executor numbers.

use std::sync::Arc;

use super::bundle::Bundle;
use super::draft::Draft;
use super::load::Reading;
use super::shape::Shape;
use crate::model::{Cluster, CpuMemory, Exclusion, NodeId, NodeState, RackId, Topology};

#[derive(Clone, Debug, PartialEq)]
struct NodeRoom {
    free: Bundle,
    state: NodeState,
    exclusion: Option<Exclusion>,
    tenants: u32,
    exclusive_tenants: u32,
}

impl NodeRoom {
    fn is_active(&self) -> bool {
        self.state == NodeState::Active && self.exclusion.is_none()
    }
}

/// Free capacity by node, summed by rack and overall. Sums count active nodes only.
#[derive(Clone, Debug)]
pub(crate) struct Room {
    cluster: Arc<Cluster>,
    nodes: Vec<NodeRoom>,
    racks: Vec<Bundle>,
    total: Bundle,
    typical: Bundle,
    largest: Bundle,
    /// By node, in a room that has the columns of load.
    readings: Option<Arc<[Option<Reading>]>>,
}

impl Room {
    /// A cluster on which nothing runs.
    pub fn new(cluster: Arc<Cluster>) -> Self {
        let mut room = Self {
            nodes: Vec::with_capacity(cluster.node_ids().len()),
            racks: vec![Bundle::default(); cluster.rack_ids().len()],
            total: Bundle::default(),
            typical: Bundle::default(),
            largest: Bundle::default(),
            readings: None,
            cluster: Arc::clone(&cluster),
        };
        for id in cluster.node_ids() {
            let state = cluster.node(id).state;
            let free = Bundle::default();
            room.nodes.push(NodeRoom {
                free,
                state,
                exclusion: None,
                tenants: 0,
                exclusive_tenants: 0,
            });
            let offer = Bundle::offered_by(&cluster.node(id).machine, &cluster);
            room.largest.raise_to(&offer);
            room.change(id, |node| node.free = offer);
        }
        let active = cluster.node_ids().filter(|&id| room.is_active(id)).count();
        room.typical = room.total.split(active as u32);
        room
    }

    /// Moves to a cluster that differs only in the states of its nodes.
    pub fn restate(&mut self, cluster: Arc<Cluster>) {
        cluster.node_ids().for_each(|id| self.set_state(id, cluster.node(id).state));
        self.typical = Self::new(Arc::clone(&cluster)).typical;
        self.cluster = cluster;
    }

    /// The same nodes in the same states, with nothing running.
    pub fn emptied(&self) -> Self {
        let mut room = Self::new(Arc::clone(&self.cluster));
        if self.is_metered() {
            room.meter(Vec::new());
        }
        for id in self.cluster.node_ids() {
            room.set_state(id, self.state(id));
            room.set_exclusion(id, self.exclusion(id));
        }
        room
    }

    /// Opens every node to work, whatever its state or its health.
    pub fn revive(&mut self) {
        for node in self.cluster.node_ids() {
            self.set_state(node, NodeState::Active);
            self.set_exclusion(node, None);
        }
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.cluster
    }

    /// What the node has left, whatever its state.
    pub fn free(&self, node: NodeId) -> &Bundle {
        &self.nodes[node.index()].free
    }

    pub fn free_in_rack(&self, rack: RackId) -> &Bundle {
        &self.racks[rack.index()]
    }

    pub fn free_in_all(&self) -> &Bundle {
        &self.total
    }

    /// The mean capacity of the nodes that were active at the start: a yardstick for sizes.
    pub fn typical_node(&self) -> &Bundle {
        &self.typical
    }

    /// The most that any node offers of each resource. It has no columns of load.
    pub fn largest_node(&self) -> &Bundle {
        &self.largest
    }

    /// What a node has free, in typical nodes, by the scarcer of CPU and memory.
    pub fn roominess(&self, node: NodeId) -> f64 {
        Bundle::new(self.typical.cpu, self.typical.memory, 0).times_in(self.free(node))
    }

    pub fn state(&self, node: NodeId) -> NodeState {
        self.nodes[node.index()].state
    }

    pub fn exclusion(&self, node: NodeId) -> Option<Exclusion> {
        self.nodes[node.index()].exclusion
    }

    /// Whether the node takes work: its state allows it, and it is not excluded.
    pub fn is_active(&self, node: NodeId) -> bool {
        self.nodes[node.index()].is_active()
    }

    /// The number of topologies on the node.
    pub fn tenants(&self, node: NodeId) -> u32 {
        self.nodes[node.index()].tenants
    }

    /// Whether a topology that wants its nodes to itself runs there.
    pub fn is_held_exclusively(&self, node: NodeId) -> bool {
        self.nodes[node.index()].exclusive_tenants > 0
    }

    pub fn set_state(&mut self, node: NodeId, state: NodeState) {
        if self.state(node) != state {
            self.change(node, |node| node.state = state);
        }
    }

    pub fn set_exclusion(&mut self, node: NodeId, exclusion: Option<Exclusion>) {
        if self.exclusion(node) != exclusion {
            self.change(node, |node| node.exclusion = exclusion);
        }
    }

    pub fn is_metered(&self) -> bool {
        self.readings.is_some()
    }

    /// Sets each node's headroom from its reading. A node without one takes any load.
    pub fn meter(&mut self, readings: Vec<Option<Reading>>) {
        self.readings = Some(readings.into());
        let cluster = Arc::clone(&self.cluster);
        for id in cluster.node_ids() {
            let headroom = self.reading(id).map_or(Reading::UNMEASURED, Reading::headroom);
            self.change(id, |node| node.free.set_load(&cluster, headroom));
        }
    }

    /// A topology as this room must charge it.
    pub fn shape_of(&self, topology: &Arc<Topology>) -> Shape {
        Shape::compile(Arc::clone(topology), &self.cluster, self.is_metered())
    }

    pub fn reading(&self, node: NodeId) -> Option<&Reading> {
        self.readings.as_ref()?.get(node.index())?.as_ref()
    }

    /// Whether the node is over a threshold. It then takes nothing, whatever leaves it.
    pub fn is_overloaded(&self, node: NodeId) -> bool {
        self.reading(node).is_some_and(Reading::is_over)
    }

    /// A node's score with `free` left on it and `incoming` to come; 0 if it is not measured.
    pub fn load_score(&self, node: NodeId, free: &Bundle, incoming: CpuMemory) -> u32 {
        self.reading(node).map_or(0, |reading| {
            let used = reading.used_with(free.load(&self.cluster)).plus(incoming);
            reading.score(used, &self.cluster.scheduling().load)
        })
    }

    /// The mean score of the rack's nodes that are active and have a free slot.
    pub fn rack_load_score(&self, rack: RackId, incoming: CpuMemory) -> u32 {
        if !self.is_metered() {
            return 0;
        }
        let is_open = |&node: &NodeId| self.is_active(node) && self.free(node).slots > 0;
        let open = self.cluster.rack(rack).nodes().filter(is_open);
        let scores = open.map(|node| self.load_score(node, self.free(node), incoming));
        let (sum, count) = scores.fold((0, 0), |(sum, count), score| (sum + score, count + 1));
        sum / count.max(1)
    }

    /// Books everything that one topology takes of a node.
    pub fn take(&mut self, node: NodeId, shape: &Shape, charge: &Bundle) {
        self.change(node, |node| {
            node.free -= charge;
            node.tenants += 1;
            node.exclusive_tenants += u32::from(shape.rules().exclusive_nodes);
        });
    }

    /// Undoes `take`.
    pub fn give_back(&mut self, node: NodeId, shape: &Shape, charge: &Bundle) {
        self.change(node, |node| {
            node.free += charge;
            node.tenants -= 1;
            node.exclusive_tenants -= u32::from(shape.rules().exclusive_nodes);
        });
    }

    /// Books a whole draft. The draft is its own undo log: see `release`.
    pub fn reserve(&mut self, shape: &Shape, draft: &Draft) {
        for (node, charge) in draft.charges(shape) {
            self.take(node, shape, &charge);
        }
    }

    pub fn release(&mut self, shape: &Shape, draft: &Draft) {
        for (node, charge) in draft.charges(shape) {
            self.give_back(node, shape, &charge);
        }
    }

    /// Books `new` in place of `old`.
    pub fn replace(&mut self, shape: &Shape, old: &Draft, new: &Draft) {
        self.release(shape, old);
        self.reserve(shape, new);
    }

    /// As `replace`, unless that overfills a node or intrudes on an exclusive one.
    pub fn try_replace(&mut self, shape: &Shape, old: &Draft, new: &Draft) -> bool {
        self.replace(shape, old, new);
        let fits = new.by_node().all(|(node, _)| self.is_sound(node));
        if !fits {
            self.replace(shape, new, old);
        }
        fits
    }

    /// Whether the node is within its capacity, and has one tenant if that one is exclusive.
    pub fn is_sound(&self, node: NodeId) -> bool {
        !self.free(node).is_overdrawn()
            && (self.tenants(node) < 2 || !self.is_held_exclusively(node))
    }

    /// Edits a node and keeps the sums in step.
    fn change(&mut self, id: NodeId, edit: impl FnOnce(&mut NodeRoom)) {
        let node = &mut self.nodes[id.index()];
        let rack = &mut self.racks[self.cluster.rack_of(id).index()];
        if node.is_active() {
            *rack -= &node.free;
            self.total -= &node.free;
        }
        edit(node);
        if node.is_active() {
            *rack += &node.free;
            self.total += &node.free;
        }
    }
}
