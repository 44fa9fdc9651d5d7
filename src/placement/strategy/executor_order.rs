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
    let mut neighbours = vec![Vec::new(); components.len()];
    for flow in topology.flows().filter(|flow| flow.from != flow.to) {
        neighbours[flow.from].push(flow.to);
        neighbours[flow.to].push(flow.from);
    }
    for list in &mut neighbours {
        list.sort_unstable_by_key(|&part| (size(part), part));
        list.dedup();
    }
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
    let receivers = receivers_by_sender(topology);
    let senders = upstream_first(&receivers);
    let on_path = vec![false; receivers.len()];
    let mut walk = Walk { sequence, receivers, path: Vec::new(), on_path };
    for sender in senders {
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

/// Each component's receivers, once each, the near ones last.
fn receivers_by_sender(topology: &Topology) -> Vec<Vec<Receiver>> {
    let mut receivers = vec![Vec::new(); topology.spec().components.len()];
    for flow in topology.flows().filter(|flow| flow.from != flow.to) {
        receivers[flow.from].push(Receiver { near: flow.grouping.prefers_near(), part: flow.to });
    }
    for list in &mut receivers {
        list.sort_unstable_by_key(|receiver| (receiver.part, !receiver.near));
        list.dedup_by_key(|receiver| receiver.part);
        list.sort_unstable();
    }
    receivers
}

/// A topological order, followed by the components that cycles keep out of it.
fn upstream_first(receivers: &[Vec<Receiver>]) -> Vec<usize> {
    let mut waiting_for = vec![0_u32; receivers.len()];
    receivers.iter().flatten().for_each(|receiver| waiting_for[receiver.part] += 1);
    let mut order: Vec<usize> = (0..receivers.len()).filter(|&at| waiting_for[at] == 0).collect();
    let mut done = 0;
    while let Some(&sender) = order.get(done) {
        done += 1;
        for receiver in &receivers[sender] {
            waiting_for[receiver.part] -= 1;
            if waiting_for[receiver.part] == 0 {
                order.push(receiver.part);
            }
        }
    }
    order.extend((0..receivers.len()).filter(|&part| waiting_for[part] > 0));
    order
}
