//! Sorts the running workers into those that can stay and those that cannot.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::cells::Cells;
use super::round::Round;
use super::{Reason, ScheduleError};
use crate::model::{NodeId, NodeState, Status, Worker};
use crate::placement::{Bundle, Draft, DraftWorker, Executor, Shape, Slot, obey_rules};

/// A running worker that has not been ruled out yet.
struct Survivor {
    worker: DraftWorker,
    port: u16,
    /// Whether it runs just the executors that it ran.
    is_intact: bool,
}

impl Round<'_> {
    /// Books the workers that can stay, and notes why each of the others cannot.
    pub(super) fn triage(&mut self, cells: &Cells<'_>) -> Result<(), ScheduleError> {
        let mut survivors = Vec::with_capacity(self.members.len());
        for index in 0..self.members.len() {
            let running = cells.running(self.members[index].tenant);
            if let Some(entry) = running.filter(|entry| entry.status == Status::Degraded) {
                self.reasons.note_starts(&entry.name, Reason::Repaired);
            }
            survivors.push(self.adopt(index, running.map_or(&[], |entry| &entry.workers))?);
        }
        for (index, survivors) in survivors.iter().enumerate() {
            self.replace(index, draft_of(survivors.iter()));
        }
        self.relieve_nodes(&mut survivors)?;
        for (member, survivors) in self.members.iter_mut().zip(&survivors) {
            member.settled = draft_of(survivors.iter().filter(|survivor| survivor.is_intact));
        }
        Ok(())
    }

    /// Puts a member's workers in the ledger, as far as their nodes, executors and rules allow.
    fn adopt(&mut self, index: usize, workers: &[Worker]) -> Result<Vec<Survivor>, ScheduleError> {
        self.members[index].was_running = !workers.is_empty();
        let (id, shape) = (self.members[index].id, self.members[index].entrant.shape.clone());
        let mut changed = FxHashSet::default();
        for worker in workers {
            let (executors, is_intact) = current_executors(&shape, worker);
            let reason = match self.slot_of(worker) {
                Err(reason) => Some(reason),
                Ok(_) if executors.is_empty() => Some(Reason::Scaled),
                // Only a placement that lists a slot or an executor twice is refused here.
                Ok(slot) if self.ledger.adopt(id, slot, executors).is_err() => {
                    Some(Reason::RuleBroken)
                }
                Ok(slot) => (!is_intact && changed.insert(slot)).then_some(Reason::Scaled),
            };
            if let Some(reason) = reason {
                self.reasons.note_worker(shape.name(), &worker.node, worker.port, reason);
                self.reasons.note_starts(shape.name(), Reason::Repaired);
            }
        }
        let adopted = self.ledger.draft_workers(id);
        let obedient = obey_rules(&shape, &self.room, adopted.iter().map(|(worker, _)| worker));
        let mut survivors = Vec::with_capacity(adopted.len());
        for ((worker, port), obeys) in adopted.into_iter().zip(obedient) {
            let slot = Slot::new(worker.node, port);
            if !obeys {
                self.evict(index, slot, Reason::RuleBroken)?;
                continue;
            }
            let ackers = worker.counts_with_acker(&shape).of(shape.acker());
            let same_ackers = ackers == self.ledger.ackers_in(id, slot);
            if !same_ackers {
                self.note(index, slot, Reason::Scaled);
            }
            survivors.push(Survivor {
                worker,
                port,
                is_intact: same_ackers && !changed.contains(&slot),
            });
        }
        Ok(survivors)
    }

    fn slot_of(&self, worker: &Worker) -> Result<Slot, Reason> {
        let cluster = self.room.cluster();
        let node =
            cluster.node_id(&worker.node).filter(|&node| self.room.state(node) != NodeState::Dead);
        let node = node.ok_or(Reason::NodeLost)?;
        let has_port = cluster.node(node).machine.ports.contains(&worker.port);
        has_port.then(|| Slot::new(node, worker.port)).ok_or(Reason::NodeShrunk)
    }

    /// Evicts the fewest workers from each node that is overfull, or shared but wanted alone.
    fn relieve_nodes(&mut self, survivors: &mut [Vec<Survivor>]) -> Result<(), ScheduleError> {
        let mut tenants: BTreeMap<NodeId, Vec<usize>> = BTreeMap::new();
        for (index, member) in self.members.iter().enumerate() {
            for (node, _) in member.draft.by_node().filter(|&(node, _)| !self.room.is_sound(node)) {
                tenants.entry(node).or_default().push(index);
            }
        }
        for (&node, tenants) in &tenants {
            while let Some((index, at, reason)) = self.next_to_leave(node, tenants, survivors) {
                let shape = self.members[index].entrant.shape.clone();
                let here =
                    |all: &[Survivor]| draft_of(on_node(all, node).map(|(_, survivor)| survivor));
                let before = here(&survivors[index]);
                let gone = survivors[index].remove(at);
                self.room.replace(&shape, &before, &here(&survivors[index]));
                self.evict(index, Slot::new(node, gone.port), reason)?;
            }
        }
        for index in tenants.into_values().flatten().collect::<FxHashSet<usize>>() {
            self.members[index].draft = draft_of(survivors[index].iter());
        }
        Ok(())
    }

    /// Prefers a worker whose leaving is enough, of the least important topology, and small;
    /// if none is enough, the one that helps most.
    fn next_to_leave(
        &self,
        node: NodeId,
        tenants: &[usize],
        survivors: &[Vec<Survivor>],
    ) -> Option<(usize, usize, Reason)> {
        if self.room.is_sound(node) {
            return None;
        }
        let here = tenants
            .iter()
            .flat_map(|&index| on_node(&survivors[index], node).map(move |s| (index, s)));
        let shape = |index: usize| self.members[index].shape();
        if self.room.tenants(node) > 1 && self.room.is_held_exclusively(node) {
            let (index, (at, _)) =
                here.filter(|&(index, _)| shape(index).rules().exclusive_nodes).last()?;
            return Some((index, at, Reason::RuleBroken));
        }
        let mut excess = Bundle::default();
        excess -= self.room.free(node);
        let rank = |&(index, (_, survivor)): &(usize, (usize, &Survivor))| {
            let counts = survivor.worker.counts_with_acker(shape(index));
            let times = excess.times_in(&shape(index).charge([&counts].into_iter()));
            let relief = (times.min(1e6) * 1e6) as i64;
            if times >= 1.0 { (true, index as i64, -relief) } else { (false, relief, index as i64) }
        };
        here.min_by_key(|candidate| Reverse(rank(candidate)))
            .map(|(index, (at, _))| (index, at, Reason::NodeShrunk))
    }

    fn evict(&mut self, index: usize, slot: Slot, reason: Reason) -> Result<(), ScheduleError> {
        self.note(index, slot, reason);
        self.reasons.note_starts(self.members[index].name(), Reason::Repaired);
        Ok(self.ledger.free_slot(slot)?)
    }

    pub(super) fn note(&mut self, index: usize, slot: Slot, reason: Reason) {
        let node = &self.room.cluster().node(slot.node).name;
        self.reasons.note_worker(self.members[index].name(), node, slot.port, reason);
    }
}

fn draft_of<'s>(survivors: impl Iterator<Item = &'s Survivor>) -> Draft {
    Draft::new(survivors.map(|survivor| survivor.worker.clone()).collect()).canonical()
}

fn on_node(survivors: &[Survivor], node: NodeId) -> impl Iterator<Item = (usize, &Survivor)> {
    let first = survivors.partition_point(|survivor| survivor.worker.node < node);
    survivors
        .iter()
        .enumerate()
        .skip(first)
        .take_while(move |(_, survivor)| survivor.worker.node == node)
}

/// Those of a worker's executors that the topology still has, and whether that is all of them.
fn current_executors(shape: &Shape, worker: &Worker) -> (Vec<Executor>, bool) {
    let mut executors = Vec::new();
    for (name, numbers) in &worker.executors {
        if let Some(component) = shape.topology.component_id(name) {
            let given = component.index() == shape.acker() && shape.acker_in_each_worker;
            let exists = |&&number: &&u32| given || number < shape.parts[component.index()].count;
            executors.extend(
                numbers.iter().filter(exists).map(|&number| Executor::new(component, number)),
            );
        }
    }
    let is_intact = executors.len() == worker.executors.values().map(Vec::len).sum::<usize>();
    let only_ackers = executors.iter().all(|executor| executor.component.index() == shape.acker());
    if only_ackers && !is_intact && shape.acker_in_each_worker {
        executors.clear();
    }
    (executors, is_intact)
}
