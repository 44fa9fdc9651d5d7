//! The slot ledger: which topology holds each slot, with which executors, at what charge.

mod book;
mod commit;
mod error;
mod numbering;
mod queries;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::book::{Book, Held};
pub use self::error::LedgerError;
pub use self::queries::SlotCounts;
use super::bundle::Bundle;
use super::room::Room;
use super::shape::Shape;
use crate::model::{Amount, Cluster, ComponentId, NodeId, NodeState, Topology};

/// A topology's position in the ledger that it was registered with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TopologyId(u32);

impl TopologyId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A port of a node, where one worker can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Slot {
    /// The node.
    pub node: NodeId,
    /// One of the node's ports.
    pub port: u16,
}

impl Slot {
    /// The slot at this port of this node.
    pub fn new(node: NodeId, port: u16) -> Self {
        Self { node, port }
    }
}

/// One executor of a topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Executor {
    /// Its spout or bolt, or the ackers; see [`Topology::component_id`].
    pub component: ComponentId,
    /// Counted from 0 in its component.
    pub number: u32,
}

impl Executor {
    /// The executor with this number in this component.
    pub fn new(component: ComponentId, number: u32) -> Self {
        Self { component, number }
    }
}

/// The accounts of a cluster: who holds each slot, and what each node has left.
///
/// The ledger enforces the resource model: one worker in a slot, the heap cap, and each node's
/// CPU, memory and custom resources. Constraints and cordons are for the scheduler to respect.
/// A call that fails changes nothing, and freeing returns exactly what was charged.
///
/// ```
/// use rackwise::model::{
///     Amount, Cluster, ClusterSpec, Component, Machine, Node, RackSpec, Resources, Topology,
///     TopologySpec,
/// };
/// use rackwise::placement::{Executor, Ledger, LedgerError, Slot};
///
/// let machine = Machine::new(Resources::new(Amount::whole(400), Amount::whole(4096)), 4);
/// let rack = RackSpec::new("r1", vec![Node::new("n1", machine)]);
/// let cluster = Cluster::new(ClusterSpec::new("demo", vec![rack]))?;
/// let node = cluster.node_id("n1").unwrap();
///
/// let mut spec = TopologySpec::new("word-count");
/// spec.components.push(Component::spout("words", 2)); // 10 CPU and 128 MB each
/// let topology = Topology::new(spec)?;
/// let words = topology.component_id("words").unwrap();
/// let [first, second] = [0, 1].map(|number| Executor::new(words, number));
///
/// let mut ledger = Ledger::new(cluster);
/// let id = ledger.register(topology);
/// let slot = Slot::new(node, 6700);
/// ledger.assign(id, slot, [first])?;
/// ledger.merge(id, slot, second)?;
/// assert_eq!(ledger.available(node)?.cpu, Amount::whole(380));
/// assert_eq!(ledger.slots(node)?.free, 3);
///
/// let twice = ledger.assign(id, Slot::new(node, 6701), [first]);
/// assert!(matches!(twice, Err(LedgerError::AlreadyPlaced { .. })));
///
/// ledger.free_topology(id)?;
/// assert_eq!(ledger.available(node)?, ledger.capacity(node)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ledger {
    room: Room,
    books: Vec<Book>,
    /// By node: the ports in use, ascending, and who holds each.
    holders: Vec<Vec<(u16, TopologyId)>>,
    /// The accounts that are closed, and whose ids can be given out again.
    closed: Vec<TopologyId>,
}

impl Ledger {
    /// The ledger of a cluster on which nothing runs.
    pub fn new(cluster: impl Into<Arc<Cluster>>) -> Self {
        let cluster = cluster.into();
        let holders = vec![Vec::new(); cluster.node_ids().len()];
        Self { room: Room::new(cluster), books: Vec::new(), holders, closed: Vec::new() }
    }

    /// Opens an account for a topology, which holds nothing yet.
    pub fn register(&mut self, topology: impl Into<Arc<Topology>>) -> TopologyId {
        self.open(Arc::new(Shape::new(topology.into(), self.cluster())))
    }

    /// The same, for a topology that is compiled for this cluster already.
    pub(crate) fn open(&mut self, shape: Arc<Shape>) -> TopologyId {
        let book = Book::new(shape);
        if let Some(id) = self.closed.pop() {
            self.books[id.index()] = book;
            return id;
        }
        self.books.push(book);
        TopologyId(self.books.len() as u32 - 1)
    }

    /// Frees every slot of a topology, and gives up its id.
    pub(crate) fn close(&mut self, topology: TopologyId) {
        self.vacate_all(topology);
        self.closed.push(topology);
    }

    /// See `Room::restate`.
    pub(crate) fn restate(&mut self, cluster: Arc<Cluster>) {
        self.room.restate(cluster);
    }

    /// Starts a worker with these executors in a free slot.
    ///
    /// Ackers are executors like any other here: a worker holds one only if it is listed.
    pub fn assign(
        &mut self,
        topology: TopologyId,
        slot: Slot,
        executors: impl IntoIterator<Item = Executor>,
    ) -> Result<(), LedgerError> {
        self.check_vacant(topology, slot)?;
        self.add(topology, slot, executors.into_iter().collect())
    }

    /// Adds one executor to the topology's worker in a slot, or starts a worker if it is free.
    pub fn merge(
        &mut self,
        topology: TopologyId,
        slot: Slot,
        executor: Executor,
    ) -> Result<(), LedgerError> {
        self.check_usable(topology, slot)?;
        self.add(topology, slot, vec![executor])
    }

    /// Takes one executor out of a slot. The slot is freed with its last executor.
    pub fn free_executor(
        &mut self,
        topology: TopologyId,
        slot: Slot,
        executor: Executor,
    ) -> Result<(), LedgerError> {
        let book = self.book(topology)?;
        self.check_not_foreign(topology, slot)?;
        let mut executors = book.executors_in(slot).to_vec();
        let Ok(position) = executors.binary_search(&executor) else {
            let (executor, slot) = (book.name_of(executor)?, self.slot_name(slot));
            return Err(LedgerError::NotThere { executor, slot });
        };
        executors.remove(position);
        self.replace(topology, slot.node, book.workers_with(slot, executors));
        Ok(())
    }

    /// Frees a slot that is in use.
    pub fn free_slot(&mut self, slot: Slot) -> Result<(), LedgerError> {
        match self.holder(slot)? {
            Some(_) => self.free_slots([slot]),
            None => Err(LedgerError::SlotFree { slot: self.slot_name(slot) }),
        }
    }

    /// Frees these slots, passing over those that are free already.
    pub fn free_slots(&mut self, slots: impl IntoIterator<Item = Slot>) -> Result<(), LedgerError> {
        let slots: Vec<Slot> = slots.into_iter().collect();
        slots.iter().try_for_each(|&slot| self.holder(slot).map(drop))?;
        for slot in slots {
            if let Some(topology) = self.holder(slot)? {
                let workers = self.books[topology.index()].workers_with(slot, Vec::new());
                self.replace(topology, slot.node, workers);
            }
        }
        Ok(())
    }

    /// Frees every slot of a node.
    pub fn free_node(&mut self, node: NodeId) -> Result<(), LedgerError> {
        for topology in self.topologies_on(node)? {
            self.replace(topology, node, Vec::new());
        }
        Ok(())
    }

    /// Frees every slot of a topology. It stays registered.
    pub fn free_topology(&mut self, topology: TopologyId) -> Result<(), LedgerError> {
        self.book(topology)?;
        self.vacate_all(topology);
        Ok(())
    }

    /// Changes a node's state. Its workers stay booked until they are freed, even if it is dead.
    pub fn set_state(&mut self, node: NodeId, state: NodeState) -> Result<(), LedgerError> {
        self.node(node)?;
        self.room.set_state(node, state);
        Ok(())
    }

    /// Keeps new work off a node of this cluster, whatever its state.
    pub(crate) fn exclude(&mut self, node: NodeId, exclusion: crate::model::Exclusion) {
        self.room.set_exclusion(node, Some(exclusion));
    }

    /// Books a worker that already runs, even if requests, parallelism or its node have changed
    /// so that it is over the heap cap, overfills the node or holds numbers that are now too high.
    pub(crate) fn adopt(
        &mut self,
        topology: TopologyId,
        slot: Slot,
        executors: Vec<Executor>,
    ) -> Result<(), LedgerError> {
        self.check_vacant(topology, slot)?;
        let workers = self.books[topology.index()].workers_joined_by(slot, executors)?;
        self.replace(topology, slot.node, workers);
        Ok(())
    }

    pub(crate) fn shape(&self, topology: TopologyId) -> &Arc<Shape> {
        &self.books[topology.index()].shape
    }

    pub(crate) fn room(&self) -> &Room {
        &self.room
    }

    fn add(
        &mut self,
        topology: TopologyId,
        slot: Slot,
        executors: Vec<Executor>,
    ) -> Result<(), LedgerError> {
        let book = &self.books[topology.index()];
        executors.iter().try_for_each(|&executor| book.check_exists(executor))?;
        let workers = book.workers_joined_by(slot, executors)?;
        for worker in workers.iter().filter(|worker| worker.port == slot.port) {
            self.check_heap(book, slot.node, worker)?;
        }
        let mut extra = book.charge(&workers);
        extra -= &book.charge(book.workers_on(slot.node));
        self.check_room(book, slot.node, &extra)?;
        self.replace(topology, slot.node, workers);
        Ok(())
    }

    /// Replaces a topology's workers on a node.
    fn replace(&mut self, topology: TopologyId, node: NodeId, workers: Vec<Held>) {
        self.vacate(topology, node);
        if !workers.is_empty() {
            let charge = self.books[topology.index()].charge(&workers);
            self.occupy(topology, node, workers, &charge);
        }
    }

    fn vacate_all(&mut self, topology: TopologyId) {
        let nodes = self.books[topology.index()].nodes().map(|(node, _)| node);
        for node in Vec::from_iter(nodes) {
            self.vacate(topology, node);
        }
    }

    /// With `occupy`, the only way in which the accounts change.
    fn vacate(&mut self, topology: TopologyId, node: NodeId) {
        let book = &mut self.books[topology.index()];
        if let Some(workers) = book.remove(node) {
            self.room.give_back(node, &book.shape, &book.charge(&workers));
            self.holders[node.index()].retain(|&(_, holder)| holder != topology);
        }
    }

    fn occupy(&mut self, topology: TopologyId, node: NodeId, workers: Vec<Held>, charge: &Bundle) {
        let book = &mut self.books[topology.index()];
        self.room.take(node, &book.shape, charge);
        let holders = &mut self.holders[node.index()];
        holders.extend(workers.iter().map(|worker| (worker.port, topology)));
        holders.sort_unstable();
        book.insert(node, workers);
    }

    fn check_vacant(&self, topology: TopologyId, slot: Slot) -> Result<(), LedgerError> {
        self.check_usable(topology, slot)?;
        match self.holder(slot)? {
            Some(_) => Err(LedgerError::SlotInUse { slot: self.slot_name(slot) }),
            None => Ok(()),
        }
    }

    fn check_usable(&self, topology: TopologyId, slot: Slot) -> Result<(), LedgerError> {
        self.book(topology)?;
        self.check_alive(slot.node)?;
        self.check_not_foreign(topology, slot)
    }

    fn check_alive(&self, node: NodeId) -> Result<(), LedgerError> {
        if self.state(node)? == NodeState::Dead {
            return Err(LedgerError::DeadNode { node: self.node(node)?.name.clone() });
        }
        Ok(())
    }

    fn check_not_foreign(&self, topology: TopologyId, slot: Slot) -> Result<(), LedgerError> {
        match self.holder(slot)? {
            Some(holder) if holder != topology => Err(LedgerError::ForeignSlot {
                slot: self.slot_name(slot),
                holder: self.shape(holder).name().to_owned(),
            }),
            _ => Ok(()),
        }
    }

    fn check_heap(&self, book: &Book, node: NodeId, worker: &Held) -> Result<(), LedgerError> {
        let (heap_mb, cap_mb) = (book.shape.load_of(&worker.counts).heap, book.shape.heap_cap);
        if heap_mb > cap_mb {
            let slot = self.slot_name(Slot::new(node, worker.port));
            return Err(LedgerError::OverHeapCap { slot, heap_mb, cap_mb });
        }
        Ok(())
    }

    /// Whether a node's charges may grow by `extra`. They may always fall.
    fn check_room(&self, book: &Book, node: NodeId, extra: &Bundle) -> Result<(), LedgerError> {
        let free = self.room.free(node);
        let name = || self.cluster().node(node).name.clone();
        let shortfall = |extra: Amount, free: Amount| {
            (extra > Amount::ZERO && extra > free).then(|| extra - free)
        };
        if let Some(short) = shortfall(extra.cpu, free.cpu) {
            return Err(LedgerError::ShortOfCpu { node: name(), short });
        }
        if let Some(short_mb) = shortfall(extra.memory, free.memory) {
            return Err(LedgerError::ShortOfMemory { node: name(), short_mb });
        }
        for (column, resource) in book.shape.custom_names.iter().enumerate() {
            if let Some(short) = shortfall(extra.custom(column), free.custom(column)) {
                let resource = resource.clone();
                return Err(LedgerError::ShortOfCustom { node: name(), resource, short });
            }
        }
        Ok(())
    }

    fn book(&self, topology: TopologyId) -> Result<&Book, LedgerError> {
        self.books.get(topology.index()).ok_or(LedgerError::UnknownTopology)
    }

    fn slot_name(&self, slot: Slot) -> String {
        format!("{}:{}", self.cluster().node(slot.node).name, slot.port)
    }
}
