//! Puts all topologies' stops and starts into waves.

use std::collections::BTreeMap;

use super::handover::Handover;
use super::moves::{Burden, Move};
use super::site::{LeaverId, Site};
use crate::model::NodeId;

pub(super) struct Sequence<'a> {
    pub handovers: Vec<Handover<'a>>,
    /// Only where a leaver lingers, as the rest always fit.
    pub sites: BTreeMap<NodeId, Site<'a>>,
    wave: usize,
    has_steps: bool,
}

impl<'a> Sequence<'a> {
    /// Gives every leaver and joiner its wave, and every joiner its numbers.
    pub fn run(
        handovers: Vec<Handover<'a>>,
        sites: BTreeMap<NodeId, Site<'a>>,
    ) -> Vec<Handover<'a>> {
        let mut sequence = Self { handovers, sites, wave: 0, has_steps: false };
        sequence.clear_what_cannot_stay();
        let mut busy: Vec<usize> = (0..sequence.handovers.len()).collect();
        busy.iter().for_each(|&topology| sequence.start_ready(topology));
        while !busy.is_empty() {
            sequence.fill_wave(&busy);
            if !sequence.has_steps {
                sequence.break_deadlock(&busy);
                sequence.fill_wave(&busy);
            }
            for &topology in &busy {
                let handover = &mut sequence.handovers[topology];
                handover.down_in_wave = handover.down;
            }
            busy.retain(|&topology| !sequence.handovers[topology].pending.is_empty());
            (sequence.wave, sequence.has_steps) = (sequence.wave + 1, false);
        }
        sequence.handovers
    }

    /// Stops the leavers that take nothing down, then any that keep a node over capacity.
    fn clear_what_cannot_stay(&mut self) {
        for topology in 0..self.handovers.len() {
            for index in 0..self.handovers[topology].leavers.len() {
                if self.handovers[topology].leavers[index].weight == 0 {
                    self.stop(LeaverId { topology, index });
                }
            }
        }
        for node in Vec::from_iter(self.sites.keys().copied()) {
            while let Some(leaver) = self.sites[&node].overload(|id| self.price(id)) {
                self.stop(leaver);
            }
        }
    }

    /// Topologies first move on their own. Only then do those that still wait stop others' workers.
    fn fill_wave(&mut self, busy: &[usize]) {
        let mut waiting = busy.to_vec();
        for burden in [Burden::Nothing, Burden::Light, Burden::Light] {
            waiting.retain(|&topology| self.advance(topology, burden));
        }
        busy.iter().for_each(|&topology| self.start_ready(topology));
    }

    /// Takes a topology's best moves while they fit in the wave. Says whether it is another
    /// topology that holds it up.
    fn advance(&mut self, topology: usize, most: Burden) -> bool {
        while let Some(best) = self.best_move(topology) {
            if !best.weights.iter().all(|&(own, weight)| own != topology || self.fits(own, weight))
            {
                let handover = &self.handovers[topology];
                // A step over the limit is taken where a new wave would make it no smaller.
                if handover.down_in_wave > handover.down {
                    return false;
                }
            }
            let foreign = || best.weights.iter().filter(|(other, _)| *other != topology);
            if best.rank.burden > most
                || !foreign().all(|&(other, weight)| self.fits(other, weight))
            {
                return true;
            }
            self.take(&best);
        }
        false
    }

    fn fits(&self, topology: usize, weight: u32) -> bool {
        weight == 0
            || self.handovers[topology].down_in_wave + weight <= self.handovers[topology].limit
    }

    /// Every topology waits for another. Takes the move of least excess, and any with none.
    fn break_deadlock(&mut self, busy: &[usize]) {
        let mut moves: Vec<Move> = busy.iter().filter_map(|&own| self.best_move(own)).collect();
        moves.sort_by_key(|best| (best.rank.excess + best.rank.foreign_excess, best.rank.growth));
        let Some((least, others)) = moves.split_first() else { return };
        self.take(least);
        for other in others {
            let fits = |best: &Move, all: &Self| best.weights.iter().all(|w| all.fits(w.0, w.1));
            if let Some(best) = self.best_move(other.topology).filter(|best| fits(best, self)) {
                self.take(&best);
            }
        }
    }

    /// Starts every joiner that needs no further stop.
    fn start_ready(&mut self, topology: usize) {
        for joiner in Vec::from_iter(self.handovers[topology].pending.iter().copied()) {
            let handover = &self.handovers[topology];
            if handover.is_ready(joiner)
                && self.blocker(topology, &handover.joiners[joiner], &[]).is_none()
            {
                self.start(topology, joiner);
            }
        }
    }

    fn take(&mut self, chosen: &Move) {
        chosen.stops.iter().for_each(|&leaver| self.stop(leaver));
        self.start(chosen.topology, chosen.joiner);
    }

    fn stop(&mut self, id: LeaverId) {
        let handover = &mut self.handovers[id.topology];
        handover.stop(id.index, self.wave);
        if let Some(site) = handover.leavers[id.index].node.and_then(|n| self.sites.get_mut(&n)) {
            site.remove(id);
        }
        self.has_steps = true;
    }

    fn start(&mut self, topology: usize, index: usize) {
        let handover = &mut self.handovers[topology];
        handover.start(index, self.wave);
        let joiner = &handover.joiners[index];
        if let Some(site) = self.sites.get_mut(&joiner.node) {
            site.add(topology, joiner);
        }
        self.has_steps = true;
    }
}
