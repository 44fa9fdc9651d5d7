//! One topology's account: its workers, node by node.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use super::numbering::Numbers;
use super::{Executor, LedgerError, Slot};
use crate::model::{Grouping, NodeId};
use crate::placement::bundle::Bundle;
use crate::placement::counts::Counts;
use crate::placement::draft::DraftWorker;
use crate::placement::shape::Shape;

/// A worker in the books.
#[derive(Clone, Debug)]
pub(super) struct Held {
    pub port: u16,
    /// Of `executors`, so with every acker.
    pub counts: Counts,
    /// Sorted, once the worker is in a book.
    pub executors: Vec<Executor>,
}

impl Held {
    /// Its executors, one component at a time.
    pub fn components(&self) -> impl Iterator<Item = &[Executor]> {
        self.executors.chunk_by(|a, b| a.component == b.component)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Book {
    pub shape: Arc<Shape>,
    /// By part: whether it matters where its executor 0 is.
    has_lead: Vec<bool>,
    /// No list is empty, and each is sorted by port.
    workers: BTreeMap<NodeId, Vec<Held>>,
    placed: Numbers,
}

impl Book {
    pub fn new(shape: Arc<Shape>) -> Self {
        let mut has_lead = vec![false; shape.parts.len()];
        for flow in shape.topology.flows().filter(|flow| flow.grouping == Grouping::Global) {
            has_lead[flow.to] = shape.parts[flow.to].count > 1;
        }
        let placed = Numbers::new(&shape);
        Self { shape, has_lead, workers: BTreeMap::new(), placed }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &[Held])> {
        self.workers.iter().map(|(&node, workers)| (node, workers.as_slice()))
    }

    pub fn workers_on(&self, node: NodeId) -> &[Held] {
        self.workers.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn executors_in(&self, slot: Slot) -> &[Executor] {
        let worker = self.workers_on(slot.node).iter().find(|worker| worker.port == slot.port);
        worker.map_or(&[], |worker| &worker.executors)
    }

    pub fn insert(&mut self, node: NodeId, workers: Vec<Held>) {
        for &executor in workers.iter().flat_map(|worker| &worker.executors) {
            self.placed.insert(executor);
        }
        self.workers.insert(node, workers);
    }

    pub fn remove(&mut self, node: NodeId) -> Option<Vec<Held>> {
        let workers = self.workers.remove(&node)?;
        for &executor in workers.iter().flat_map(|worker| &worker.executors) {
            self.placed.remove(executor);
        }
        Some(workers)
    }

    pub fn charge(&self, workers: &[Held]) -> Bundle {
        self.shape.charge(workers.iter().map(|worker| &worker.counts))
    }

    /// The workers that the slot's node would have if the slot held just `executors`, sorted.
    pub fn workers_with(&self, slot: Slot, executors: Vec<Executor>) -> Vec<Held> {
        let others = self.workers_on(slot.node).iter().filter(|worker| worker.port != slot.port);
        let mut workers: Vec<Held> = others.cloned().collect();
        if !executors.is_empty() {
            let counts = executors.iter().map(|executor| (executor.component.index(), 1)).collect();
            let position = workers.partition_point(|worker| worker.port < slot.port);
            workers.insert(position, Held { port: slot.port, counts, executors });
        }
        workers
    }

    /// The workers that the slot's node would have if these unplaced executors joined the slot.
    pub fn workers_joined_by(
        &self,
        slot: Slot,
        mut executors: Vec<Executor>,
    ) -> Result<Vec<Held>, LedgerError> {
        executors.sort_unstable();
        self.check_component(*executors.last().ok_or(LedgerError::NoExecutors)?)?;
        let repeated = executors.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| &pair[0]);
        if let Some(&twice) = repeated.or(executors.iter().find(|&&e| self.placed.contains(e))) {
            return Err(LedgerError::AlreadyPlaced { executor: self.name_of(twice)? });
        }
        executors.extend(self.executors_in(slot));
        executors.sort_unstable();
        Ok(self.workers_with(slot, executors))
    }

    /// Whether the topology has an executor of this number. Given ackers may have any.
    pub fn has(&self, executor: Executor) -> bool {
        let part = executor.component.index();
        executor.number < self.shape.parts[part].count
            || (part == self.shape.acker() && self.shape.acker_in_each_worker)
    }

    pub fn check_exists(&self, executor: Executor) -> Result<(), LedgerError> {
        self.check_component(executor)?;
        if self.has(executor) {
            return Ok(());
        }
        let executors = self.shape.parts[executor.component.index()].count;
        Err(LedgerError::UnknownExecutor { executor: self.name_of(executor)?, executors })
    }

    pub fn name_of(&self, executor: Executor) -> Result<String, LedgerError> {
        self.check_component(executor)?;
        let component = self.shape.topology.component_name(executor.component);
        Ok(format!("{component}[{}]", executor.number))
    }

    pub fn leads_of(&self, worker: &Held) -> SmallVec<[u32; 2]> {
        let firsts = worker.executors.iter().filter(|executor| executor.number == 0);
        let parts = firsts.map(|executor| executor.component.index());
        parts.filter(|&part| self.has_lead[part]).map(|part| part as u32).collect()
    }

    pub fn draft_worker(&self, node: NodeId, worker: &Held) -> DraftWorker {
        let mut counts = worker.counts.clone();
        if self.shape.acker_in_each_worker {
            counts.remove(self.shape.acker(), u32::MAX);
        }
        if counts.is_empty() {
            counts.add(self.shape.acker(), 1);
        }
        DraftWorker { node, counts, leads: self.leads_of(worker) }
    }

    fn check_component(&self, executor: Executor) -> Result<(), LedgerError> {
        if executor.component.index() < self.shape.parts.len() {
            return Ok(());
        }
        Err(LedgerError::UnknownComponent { topology: self.shape.name().to_owned() })
    }
}
