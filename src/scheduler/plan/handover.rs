//! One topology part of the way through a plan: what has stopped, and which executors are free.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::allowed_down;
use super::diff::{Diff, Joiner, Leaver, acker_numbers, is_given};
use crate::model::Worker;
use crate::placement::Shape;
use crate::scheduler::Reason;

/// The numbers of one part that no worker runs.
#[derive(Clone, Default)]
struct Spares {
    /// Stopped by the plan's doing, each with the reason.
    down: Vec<(u32, Reason)>,
    /// New, or from workers that could not stay.
    idle: Vec<u32>,
}

pub(super) struct Handover<'a> {
    pub shape: &'a Shape,
    pub leavers: Vec<Leaver<'a>>,
    pub joiners: Vec<Joiner>,
    /// For each leaver, the wave in which it has stopped.
    pub stopped: Vec<Option<usize>>,
    /// For each joiner, the wave in which it has started.
    pub started: Vec<Option<usize>>,
    /// The joiners that have not started.
    pub pending: BTreeSet<usize>,
    /// Those of them whose slot's old worker has stopped, with the executors that they keep.
    pub interrupted: BTreeSet<usize>,
    /// Where in `pending` the search for a move goes on from.
    pub cursor: usize,
    /// For each part, the running leavers that give some.
    pub donors: Vec<BTreeSet<usize>>,
    /// The most executors to have down. The heaviest leaver must stop some time, so it is no less.
    pub limit: u32,
    /// The executors that are down once this wave's starts are done.
    pub down: u32,
    /// Those that are down between this wave's stops and its starts.
    pub down_in_wave: u32,
    pub peak: u32,
    spares: Vec<Spares>,
    old_ackers: FxHashSet<u32>,
    next_acker: u32,
}

impl<'a> Handover<'a> {
    pub fn new(shape: &'a Shape, running: &[Worker], diff: Diff<'a>, max_down: f64) -> Self {
        let Diff { leavers, joiners, unheld, .. } = diff;
        let mut spares = vec![Spares::default(); shape.parts.len()];
        for (part, number) in unheld {
            spares[part].idle.push(number);
        }
        let mut donors = vec![BTreeSet::new(); shape.parts.len()];
        for (index, leaver) in leavers.iter().enumerate().filter(|(_, l)| l.node.is_some()) {
            leaver.supply.iter().for_each(|(part, _)| _ = donors[part].insert(index));
        }
        let share = allowed_down(max_down, shape.topology.executors());
        Self {
            shape,
            stopped: vec![None; leavers.len()],
            started: vec![None; joiners.len()],
            pending: (0..joiners.len()).collect(),
            interrupted: BTreeSet::new(),
            cursor: 0,
            donors,
            limit: leavers.iter().map(|leaver| leaver.weight).fold(share, u32::max),
            down: 0,
            down_in_wave: 0,
            peak: 0,
            spares,
            old_ackers: if joiners.is_empty() { <_>::default() } else { acker_numbers(running) },
            next_acker: 0,
            leavers,
            joiners,
        }
    }

    /// How many executors of a part a joiner could take now.
    pub fn free(&self, part: usize) -> u32 {
        (self.spares[part].down.len() + self.spares[part].idle.len()) as u32
    }

    /// Whether a joiner waits for no stop in its own topology.
    pub fn is_ready(&self, joiner: usize) -> bool {
        let joiner = &self.joiners[joiner];
        joiner.after.iter().all(|&leaver| self.stopped[leaver].is_some())
            && joiner.needs.iter().all(|(part, count)| self.free(part) >= count)
    }

    pub fn stop(&mut self, index: usize, wave: usize) {
        let leaver = &self.leavers[index];
        self.stopped[index] = Some(wave);
        for &(part, number) in leaver.gives.iter().rev() {
            let spares = &mut self.spares[part];
            if leaver.node.is_some() && !is_given(self.shape, part) {
                spares.down.push((number, leaver.reason));
            } else {
                spares.idle.push(number);
            }
        }
        leaver.supply.iter().for_each(|(part, _)| _ = self.donors[part].remove(&index));
        self.interrupted.extend(leaver.successor);
        self.down += leaver.weight;
        self.down_in_wave += leaver.weight;
        self.peak = self.peak.max(self.down_in_wave);
    }

    /// Starts a joiner that is ready. It takes the numbers stopped last, so that a worker which
    /// moves whole keeps its own.
    pub fn start(&mut self, index: usize, wave: usize) {
        self.started[index] = Some(wave);
        self.pending.remove(&index);
        self.interrupted.remove(&index);
        let joiner = &mut self.joiners[index];
        self.down -= joiner.revives;
        for (part, count) in joiner.needs.clone().iter() {
            let spares = &mut self.spares[part];
            for _ in 0..count {
                if let Some((number, reason)) = spares.down.pop() {
                    self.down -= 1;
                    joiner.inherit(reason);
                    joiner.held.push((part, number));
                } else {
                    joiner.held.extend(spares.idle.pop().map(|number| (part, number)));
                }
            }
        }
        let acker = self.shape.acker();
        if joiner.counts.of(acker) > 0 && joiner.held.iter().all(|&(part, _)| part != acker) {
            let number = self.unused_acker();
            self.joiners[index].held.push((acker, number));
        }
    }

    fn unused_acker(&mut self) -> u32 {
        self.spares[self.shape.acker()].idle.pop().unwrap_or_else(|| {
            while self.old_ackers.contains(&self.next_acker) {
                self.next_acker += 1;
            }
            self.next_acker += 1;
            self.next_acker - 1
        })
    }
}
