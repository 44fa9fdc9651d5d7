//! The orders in which `resource-aware` takes a topology's executors.

use std::cmp::Reverse;

use crate::model::{ExecutorOrder, Topology};

/// The part of each executor, in order, given how many of each component are `left`.
pub(super) fn sequence(topology: &Topology, order: ExecutorOrder, left: Vec<u32>) -> Vec<u32> {
    let parts = Vec::with_capacity(left.iter().map(|&count| count as usize).sum());
    let mut sequence = Sequence { left, parts };
    match order {
        ExecutorOrder::Connections => by_connections(topology, &mut sequence),
        ExecutorOrder::Proximity => by_proximity(topology, &mut sequence),
    }
    sequence.parts
}

struct Sequence {
    left: Vec<u32>,
    parts: Vec<u32>,
}

impl Sequence {
    /// Appends one executor of `part`, if it has one left.
    fn take(&mut self, part: usize) -> bool {
        let any = self.left[part] > 0;
        if any {
            self.left[part] -= 1;
            self.parts.push(part as u32);
        }
        any
    }
}

/// The best-connected component and its neighbours, one of each in turn; then the next best.
fn by_connections(topology: &Topology, sequence: &mut Sequence) {
    let components = &topology.spec().components;
    let size = |part: usize| u64::from(components[part].executors());
    let smallest_first = |hub: usize| {
        let mut list: Vec<usize> = topology.neighbours(hub).collect();
        list.sort_unstable_by_key(|&part| (size(part), part));
        list.dedup();
        list
    };
    let mut neighbours: Vec<_> = (0..components.len()).map(smallest_first).collect();
    let mut hubs: Vec<usize> = (0..components.len()).collect();
    hubs.sort_by_cached_key(|&hub| {
        Reverse(size(hub) * neighbours[hub].iter().map(|&part| size(part)).sum::<u64>())
    });
    for hub in hubs {
        let mut circle = std::mem::take(&mut neighbours[hub]);
        circle.insert(0, hub);
        while !circle.is_empty() {
            circle.retain(|&part| sequence.take(part));
        }
    }
}

/// A component that another sends to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Receiver {
    /// Whether the sender prefers near executors, and so wants its share of them beside it.
    near: bool,
    part: usize,
}

/// A sender that has been taken, and whose receivers are being taken after it.
struct Visit {
    part: usize,
    /// Its executors that were left, itself included.
    senders: u32,
    /// How many of its receivers have had, or are having, their turn.
    turns: usize,
    /// The executors still owed to the receiver whose turn it is.
    owed: u32,
}

/// A depth-first walk on its own stack, so that no chain is too long for it.
struct Walk<'s> {
    sequence: &'s mut Sequence,
    receivers: Vec<Vec<Receiver>>,
    path: Vec<Visit>,
    on_path: Vec<bool>,
}

/// Each sender, followed by its share of everything downstream.
fn by_proximity(topology: &Topology, sequence: &mut Sequence) {
    let receivers: Vec<_> =
        (0..sequence.left.len()).map(|part| receivers(topology, part)).collect();
    let on_path = vec![false; receivers.len()];
    let mut walk = Walk { sequence, receivers, path: Vec::new(), on_path };
    for sender in topology.upstream_first() {
        while walk.enter(sender) {
            walk.run();
        }
    }
}

impl Walk<'_> {
    /// Takes an executor of `part`, unless none is left or a cycle has led back to it.
    fn enter(&mut self, part: usize) -> bool {
        let senders = self.sequence.left[part];
        if self.on_path[part] || !self.sequence.take(part) {
            return false;
        }
        self.receivers[part].retain(|receiver| self.sequence.left[receiver.part] > 0);
        self.on_path[part] = true;
        self.path.push(Visit { part, senders, turns: 0, owed: 0 });
        true
    }

    fn run(&mut self) {
        while let Some(visit) = self.path.last_mut() {
            let receivers = &self.receivers[visit.part];
            if visit.owed > 0 {
                visit.owed -= 1;
                let receiver = receivers[visit.turns - 1].part;
                self.enter(receiver);
            } else if let Some(next) = receivers.get(visit.turns) {
                let share = self.sequence.left[next.part] / visit.senders;
                visit.owed = if next.near && !self.on_path[next.part] { share.max(1) } else { 1 };
                visit.turns += 1;
            } else {
                self.on_path[visit.part] = false;
                self.path.pop();
            }
        }
    }
}

/// A component's receivers, once each, the near ones last.
fn receivers(topology: &Topology, sender: usize) -> Vec<Receiver> {
    let flows = topology.flows_from(sender).filter(|flow| flow.to != sender);
    let mut list: Vec<_> =
        flows.map(|flow| Receiver { near: flow.grouping.prefers_near(), part: flow.to }).collect();
    list.sort_unstable_by_key(|receiver| (receiver.part, !receiver.near));
    list.dedup_by_key(|receiver| receiver.part);
    list.sort_unstable();
    list
}
