//! Places a round's topologies together.
//!
//! Order decides what fits: an early topology can strand the capacity that a later one needs.
//! So importance decides only who is admitted, and the admitted are packed hardest first.

use std::cmp::Reverse;

use tracing::debug;

use super::backtrack::{self, Steps};
use super::bid::Bid;
use super::draft::Draft;
use super::refusal::Refusal;
use super::room::Room;
use super::searches::Searches;
use super::shape::Shape;
use super::traffic::{BULKY_SHARE, Style};

/// Packing may place each executor this many times over before it settles for what it has.
const EFFORT_PER_EXECUTOR: u64 = 40;
/// However small the round, it may place this many executors.
const LEAST_EFFORT: u64 = 200_000;
/// The steps that backtracking may spend on a few small topologies together.
const JOINT_SEARCH_STEPS: u64 = 200_000;
/// The steps that blending may spend in a round, for each executor and at least.
const BLEND_STEPS_PER_EXECUTOR: u64 = 2_000;
const LEAST_BLEND_STEPS: u64 = 20_000_000;
/// A topology is small if it fills at most this many typical nodes.
const SMALL_NODES: f64 = 4.0;
/// Looking over this many nodes takes about as long as placing an executor.
const NODES_PER_EXECUTOR: usize = 10;
const TRIES_WITH_SMALL_FIRST: usize = 5;

/// Bids by index, with their drafts.
type Packing = Vec<(usize, Draft)>;

/// Places as many as it can, preferring earlier ones, and reserves their drafts in `room`.
///
/// With `tries_once`, bids that do not pack together at the first try are placed one by one.
pub(crate) fn pack(
    bids: &[Bid<'_>],
    room: &mut Room,
    tries_once: bool,
    searches: &mut Searches,
) -> Vec<Result<Draft, Refusal>> {
    let mut packer = Packer::new(bids, room);
    if tries_once {
        (packer.effort_left, packer.blend_steps) = (1, Steps::new(0));
    }
    let packing = if bids.iter().any(|bid| bid.entrant.seeks_low_traffic()) {
        packer.admit()
    } else {
        Vec::new()
    };
    let mut drafts: Vec<Option<Draft>> = vec![None; bids.len()];
    for (index, draft) in packing {
        bids[index].take(room, &draft);
        drafts[index] = Some(draft);
    }
    let settle = |(bid, draft): (&Bid<'_>, Option<Draft>)| match draft {
        Some(draft) => Ok(draft),
        None => searches.place(bid, room).inspect(|draft| bid.take(room, draft)),
    };
    bids.iter().zip(drafts).map(settle).collect()
}

/// What is known of a bid that was placed before any other.
#[derive(Clone, Copy, PartialEq)]
enum Alone {
    Untried,
    Fits,
    NeedsSearch,
    Fails,
}

struct Packer<'a> {
    bids: &'a [Bid<'a>],
    room: &'a mut Room,
    alone: Vec<Alone>,
    effort_left: u64,
    blend_steps: Steps,
}

impl<'a> Packer<'a> {
    fn new(bids: &'a [Bid<'a>], room: &'a mut Room) -> Self {
        let executors: u64 = bids.iter().map(effort_of).sum();
        let effort_left = LEAST_EFFORT.max(EFFORT_PER_EXECUTOR * executors);
        let blend_steps = Steps::new(LEAST_BLEND_STEPS.max(BLEND_STEPS_PER_EXECUTOR * executors));
        Self { bids, room, alone: vec![Alone::Untried; bids.len()], effort_left, blend_steps }
    }

    /// Admits the longest run of bids that packs, skips the one that does not, and goes on.
    fn admit(&mut self) -> Packing {
        let mut packing = Packing::new();
        let mut next = 0;
        while self.effort_left > 0 {
            let admitted: Vec<usize> = packing.iter().map(|&(index, _)| index).collect();
            let hopefuls = self.within_totals(&admitted, next);
            let (mut packs, mut fails) = (0, hopefuls.len() + 1);
            let mut length = hopefuls.len();
            while packs + 1 < fails && self.effort_left > 0 {
                match self.pack_all([&admitted, &hopefuls[..length]].concat()) {
                    Some(found) => (packs, packing) = (length, found),
                    None => fails = length,
                }
                if hopefuls[..length].iter().any(|&index| self.alone[index] == Alone::Fails) {
                    break;
                }
                length = packs.midpoint(fails);
            }
            next = match hopefuls.get(packs) {
                None => break,
                Some(&blocked) => blocked + usize::from(packs + 1 == fails),
            };
        }
        packing
    }

    /// The bids from `first` on that the cluster's totals have room for, beside `admitted`.
    fn within_totals(&self, admitted: &[usize], first: usize) -> Vec<usize> {
        let mut free = self.room.free_in_all().clone();
        admitted.iter().for_each(|&index| free -= &self.bids[index].demand(self.room));
        let mut hopefuls: Vec<usize> = (first..self.bids.len()).collect();
        hopefuls.retain(|&index| {
            let demand = self.bids[index].demand(self.room);
            let fits = self.alone[index] != Alone::Fails && free.covers(&demand);
            if fits {
                free -= &demand;
            }
            fits
        });
        hopefuls
    }

    /// Tries ever tighter styles. A bid that fails even a thrifty one moves ahead: at first
    /// only of those that are not small, which take little and lose much in scraps.
    fn pack_all(&mut self, mut order: Vec<usize>) -> Option<Packing> {
        let urgency = |index: usize| Urgency::of(self.bids[index].shape(), self.room);
        order.sort_by_cached_key(|&index| (urgency(index), index));
        let mut front = order.partition_point(|&index| urgency(index).0 <= Urgency::Small);
        for (tried, style) in Style::ever_tighter().enumerate() {
            let stuck = match self.pack_in_order(&order, &style) {
                Ok(packing) => return Some(packing),
                Err(position) => position,
            };
            debug!(
                topology = self.bids[order[stuck]].shape().name(),
                tried, "left out; packing again"
            );
            if !self.fits_alone(order[stuck]) || self.effort_left == 0 {
                return None;
            }
            if tried >= TRIES_WITH_SMALL_FIRST || stuck < front {
                front = 0;
            }
            if style.thrifty {
                order[front..=stuck].rotate_right(1);
            }
        }
        // As they come, large and small ones mix, so that slots and CPU run out together.
        order.sort_unstable();
        (self.pack_in_order(&order, &Style::default()).ok())
            .or_else(|| self.search_together(&order))
            .or_else(|| self.blend(&order))
    }

    fn search_together(&mut self, order: &[usize]) -> Option<Packing> {
        if order.iter().any(|&index| !self.bids[index].running.workers().is_empty()) {
            return None;
        }
        let drafts = backtrack::together(&self.shapes(order), self.room, JOINT_SEARCH_STEPS)?;
        Some(self.finished(order, drafts))
    }

    /// Packs the bids that have workers or wishes of their own, and blends the rest around them.
    fn blend(&mut self, order: &[usize]) -> Option<Packing> {
        let (plain, particular): (Vec<usize>, Vec<usize>) = order.iter().partition(|&&index| {
            let bid = &self.bids[index];
            bid.entrant.seeks_low_traffic()
                && bid.running.workers().is_empty()
                && !bid.shape().is_constrained()
        });
        let packing = self.pack_in_order(&particular, &Style::default()).ok()?;
        let (shapes, mut room) = (self.shapes(&plain), self.room.clone());
        packing.iter().for_each(|(index, draft)| self.bids[*index].take(&mut room, draft));
        let half = self.blend_steps.left() / 2;
        let drafts =
            self.blend_steps.lend(half, |steps| backtrack::blend(&shapes, &mut room, steps))?;
        Some([packing, self.finished(&plain, drafts)].concat())
    }

    fn shapes(&self, order: &[usize]) -> Vec<&'a Shape> {
        order.iter().map(|&index| self.bids[index].shape()).collect()
    }

    fn finished(&self, order: &[usize], drafts: Vec<Draft>) -> Packing {
        order
            .iter()
            .zip(drafts)
            .map(|(&at, draft)| (at, self.bids[at].entrant.finish(draft)))
            .collect()
    }

    /// Leaves the room as it was. The error is the position of the bid that did not fit.
    fn pack_in_order(&mut self, order: &[usize], style: &Style) -> Result<Packing, usize> {
        let mut packing = Packing::new();
        let looking = (self.room.cluster().node_ids().len().min(2_000) / NODES_PER_EXECUTOR) as u64;
        for &index in order {
            let bid = &self.bids[index];
            self.effort_left = self.effort_left.saturating_sub(effort_of(bid) + looking);
            let draft = match self.alone[index] {
                Alone::NeedsSearch => bid.insist(self.room, style).ok(),
                _ => bid.attempt(self.room, style),
            };
            let Some(draft) = draft else { break };
            bid.take(self.room, &draft);
            packing.push((index, draft));
        }
        packing.iter().for_each(|(index, draft)| self.bids[*index].give_back(self.room, draft));
        if packing.len() == order.len() { Ok(packing) } else { Err(packing.len()) }
    }

    fn fits_alone(&mut self, index: usize) -> bool {
        if self.alone[index] == Alone::Untried {
            let (bid, style) = (&self.bids[index], Style::default());
            self.alone[index] = match bid.attempt(self.room, &style) {
                Some(_) => Alone::Fits,
                None if bid.insist(self.room, &style).is_ok() => Alone::NeedsSearch,
                None => Alone::Fails,
            };
        }
        self.alone[index] != Alone::Fails
    }
}

/// Which topologies are packed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// Few nodes will do.
    Constrained,
    /// Splitting it costs much.
    Small,
    /// Its executors need nearly whole nodes.
    Bulky,
    Plain,
}

impl Urgency {
    /// With the size that orders equals, largest first.
    fn of(shape: &Shape, room: &Room) -> (Self, Reverse<u64>) {
        let nodes = shape.demand().dominant_share(room.typical_node());
        let bulk = |part: usize| shape.one_executor(part).dominant_share(room.typical_node());
        let urgency = if shape.is_constrained() {
            Self::Constrained
        } else if nodes <= SMALL_NODES {
            Self::Small
        } else if (0..shape.acker()).any(|part| bulk(part) > BULKY_SHARE) {
            Self::Bulky
        } else {
            Self::Plain
        };
        (urgency, Reverse(nodes.to_bits()))
    }
}

fn effort_of(bid: &Bid<'_>) -> u64 {
    u64::from(bid.shape().topology.executors()) + 10
}
