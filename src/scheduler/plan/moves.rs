//! Finds a topology's next move: a joiner, and the stops that let it start.

use smallvec::SmallVec;

use super::diff::Joiner;
use super::handover::Handover;
use super::sequence::Sequence;
use super::site::LeaverId;
use crate::placement::Counts;

/// How many sound moves, or donors, are compared. The bounds keep a wave's work linear.
const CHOICES: usize = 16;
/// How many joiners are looked at for a sound move.
const REACH: usize = 256;
/// How much dearer it is to stop another topology's worker, which starts none of its own.
const FOREIGN_PRICE: f64 = 4.0;

pub(super) struct Move {
    pub topology: usize,
    pub joiner: usize,
    pub stops: SmallVec<[LeaverId; 4]>,
    /// The executors that the stops take down, by topology.
    pub weights: SmallVec<[(usize, u32); 2]>,
    pub rank: Rank,
}

/// What a move costs at the start of a wave. Less is better, field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    /// The executors by which it takes its own topology over the limit.
    pub excess: u32,
    pub burden: Burden,
    /// The same for the other topologies.
    pub foreign_excess: u32,
    /// How many more executors are down after it than before.
    pub growth: i64,
}

/// What a move asks of other topologies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Burden {
    Nothing,
    /// Stops that leave them room for moves of their own.
    Light,
    Heavy,
}

impl Sequence<'_> {
    /// The best move within reach. Interrupted workers come first, as they hold executors down.
    pub(super) fn best_move(&mut self, topology: usize) -> Option<Move> {
        let handover = &self.handovers[topology];
        let onward = handover
            .pending
            .range(handover.cursor..)
            .chain(handover.pending.range(..handover.cursor));
        let onward = onward.filter(|joiner| !handover.interrupted.contains(joiner)).take(REACH);
        let (mut best, mut sound, mut cursor) = (None::<Move>, 0, None);
        let mut last = handover.cursor;
        for &joiner in handover.interrupted.iter().take(REACH).chain(onward) {
            let found = self.move_for(topology, joiner);
            let rank = found.rank;
            let is_sound = rank.excess == 0 && rank.burden != Burden::Heavy;
            if !handover.interrupted.contains(&joiner) {
                last = joiner;
                cursor = cursor.or(is_sound.then_some(joiner));
            }
            if best.as_ref().is_none_or(|best| rank < best.rank) {
                best = Some(found);
            }
            sound += usize::from(is_sound);
            let is_ideal = is_sound && rank.burden == Burden::Nothing && rank.growth <= 0;
            if is_ideal || sound == CHOICES {
                break;
            }
        }
        self.handovers[topology].cursor = cursor.unwrap_or(last);
        best
    }

    fn move_for(&self, topology: usize, index: usize) -> Move {
        let handover = &self.handovers[topology];
        let joiner = &handover.joiners[index];
        let own = |index| LeaverId { topology, index };
        let running =
            joiner.after.iter().copied().filter(|&leaver| handover.stopped[leaver].is_none());
        let mut stops: SmallVec<[LeaverId; 4]> = running.map(own).collect();
        while let Some(blocker) = self.blocker(topology, joiner, &stops) {
            stops.push(blocker);
        }
        let mut stock = Stock { handover, gained: Counts::default() };
        stops.iter().filter(|id| id.topology == topology).for_each(|id| stock.gain(id.index));
        while let Some(donor) = stock.best_donor(joiner, |donor| !stops.contains(&own(donor))) {
            stock.gain(donor);
            stops.push(own(donor));
        }
        let mut weights: SmallVec<[(usize, u32); 2]> = SmallVec::new();
        for id in &stops {
            let weight = self.handovers[id.topology].leavers[id.index].weight;
            match weights.iter_mut().find(|(known, _)| *known == id.topology) {
                Some((_, sum)) => *sum += weight,
                None => weights.push((id.topology, weight)),
            }
        }
        let rank = self.rank(topology, joiner, &weights);
        Move { topology, joiner: index, stops, weights, rank }
    }

    pub(super) fn blocker(
        &self,
        topology: usize,
        joiner: &Joiner,
        stopping: &[LeaverId],
    ) -> Option<LeaverId> {
        let price = |id: LeaverId| {
            self.price(id) * if id.topology == topology { 1.0 } else { FOREIGN_PRICE }
        };
        self.sites.get(&joiner.node)?.blocker(topology, joiner, stopping, price)
    }

    /// How near to its limit a leaver's stop takes its topology.
    pub(super) fn price(&self, id: LeaverId) -> f64 {
        let handover = &self.handovers[id.topology];
        f64::from(handover.down + handover.leavers[id.index].weight + 1)
            / f64::from(handover.limit + 1)
    }

    fn rank(&self, topology: usize, joiner: &Joiner, weights: &[(usize, u32)]) -> Rank {
        let size = joiner.revives + joiner.needs.iter().map(|(_, count)| count).sum::<u32>();
        let growth = -i64::from(size);
        let mut rank = Rank { excess: 0, burden: Burden::Nothing, foreign_excess: 0, growth };
        for &(other, weight) in weights.iter().filter(|(_, weight)| *weight > 0) {
            let Handover { down, limit, .. } = self.handovers[other];
            let excess = (down + weight).saturating_sub(limit);
            rank.growth += i64::from(weight);
            if other == topology {
                rank.excess = excess;
            } else {
                let is_light = down + weight <= if down == 0 { limit } else { limit / 2 };
                rank.burden = rank.burden.max(if is_light { Burden::Light } else { Burden::Heavy });
                rank.foreign_excess += excess;
            }
        }
        rank
    }
}

/// A topology's free executors, with those that a move's stops add.
struct Stock<'c> {
    handover: &'c Handover<'c>,
    gained: Counts,
}

impl Stock<'_> {
    fn gain(&mut self, leaver: usize) {
        let supply = &self.handover.leavers[leaver].supply;
        supply.iter().for_each(|(part, count)| self.gained.add(part, count));
    }

    fn lack(&self, part: usize, count: u32) -> u32 {
        count.saturating_sub(self.handover.free(part) + self.gained.of(part))
    }

    /// The leaver that covers some of what a joiner lacks, and leaves the least down for it.
    fn best_donor(&self, joiner: &Joiner, is_open: impl Fn(usize) -> bool) -> Option<usize> {
        let lacking: Counts =
            joiner.needs.iter().map(|(part, count)| (part, self.lack(part, count))).collect();
        let donors = lacking.iter().map(|(part, _)| &self.handover.donors[part]);
        let rarest = donors.min_by_key(|donors| donors.len())?;
        let choices = rarest.iter().copied().filter(|&donor| is_open(donor)).take(CHOICES);
        let wastes = choices.map(|donor| (donor, self.waste(donor, joiner, &lacking)));
        wastes.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(donor, _)| donor)
    }

    /// The executors that a donor takes down for each one of use. What its own successor keeps
    /// counts for little if that can then start too, and for more by what it lacks if not.
    fn waste(&self, donor: usize, joiner: &Joiner, lacking: &Counts) -> f64 {
        let leaver = &self.handover.leavers[donor];
        let useful: u32 = lacking.iter().map(|(part, n)| n.min(leaver.supply.of(part))).sum();
        let mut cost = f64::from(leaver.weight);
        if let Some(successor) = leaver.successor.map(|index| &self.handover.joiners[index]) {
            let lack = |(part, count): (usize, u32)| {
                let both = (count + joiner.needs.of(part)).saturating_sub(leaver.supply.of(part));
                self.lack(part, both).min(count)
            };
            match successor.needs.iter().map(lack).sum::<u32>() {
                0 => cost -= 0.9 * f64::from(successor.revives),
                lack => cost += f64::from(lack),
            }
        }
        cost / f64::from(useful)
    }
}
