//! Places a round's topologies together.
//!
//! Order decides what fits: an early topology can strand the capacity that a later one needs.
//! So importance decides only who is admitted, and the admitted are packed hardest first.

use tracing::debug;

use super::backtrack;
use super::draft::Draft;
use super::entrant::Entrant;
use super::refusal::Refusal;
use super::room::Room;
use super::shape::Shape;
use super::traffic::{Style, knob};

/// Packing may place each executor this many times over before it settles for what it has.
const EFFORT_PER_EXECUTOR: u64 = 40;
/// However small the round, it may place this many executors.
const LEAST_EFFORT: u64 = 200_000;
/// The steps that backtracking may spend on a few small topologies together.
const JOINT_SEARCH_STEPS: u64 = 200_000;

/// Entrants by index, with their drafts.
type Packing = Vec<(usize, Draft)>;

/// Places as many as it can, preferring earlier ones, and reserves their drafts in `room`.
pub(crate) fn pack(entrants: &[Entrant], room: &mut Room) -> Vec<Result<Draft, Refusal>> {
    let mut packer = Packer::new(entrants, room);
    let packing =
        if entrants.iter().any(Entrant::seeks_low_traffic) { packer.admit() } else { Vec::new() };
    let mut drafts: Vec<Option<Draft>> = vec![None; entrants.len()];
    for (index, draft) in packing {
        room.reserve(&entrants[index].shape, &draft);
        drafts[index] = Some(draft);
    }
    let settle = |(entrant, draft): (&Entrant, Option<Draft>)| match draft {
        Some(draft) => Ok(draft),
        None => entrant
            .insist(room, &Style::default())
            .inspect(|draft| room.reserve(&entrant.shape, draft)),
    };
    entrants.iter().zip(drafts).map(settle).collect()
}

/// What is known of an entrant that was placed before any other.
#[derive(Clone, Copy, PartialEq)]
enum Alone {
    Untried,
    Fits,
    NeedsSearch,
    Fails,
}

struct Packer<'a> {
    entrants: &'a [Entrant],
    room: &'a mut Room,
    alone: Vec<Alone>,
    effort_left: u64,
}

impl<'a> Packer<'a> {
    fn new(entrants: &'a [Entrant], room: &'a mut Room) -> Self {
        let executors: u64 = entrants.iter().map(effort_of).sum();
        let effort_left = LEAST_EFFORT.max(EFFORT_PER_EXECUTOR * executors);
        Self { entrants, room, alone: vec![Alone::Untried; entrants.len()], effort_left }
    }

    /// Admits the longest run of entrants that packs, skips the one that does not, and goes on.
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

    /// The entrants from `first` on that the cluster's totals have room for, beside `admitted`.
    fn within_totals(&self, admitted: &[usize], first: usize) -> Vec<usize> {
        let mut free = self.room.free_in_all().clone();
        admitted.iter().for_each(|&index| free -= &self.entrants[index].shape.demand());
        let mut hopefuls: Vec<usize> = (first..self.entrants.len()).collect();
        hopefuls.retain(|&index| {
            let demand = self.entrants[index].shape.demand();
            let fits = self.alone[index] != Alone::Fails && free.covers(&demand);
            if fits {
                free -= &demand;
            }
            fits
        });
        hopefuls
    }

    /// Tries ever tighter styles, moving whichever entrant failed to the front.
    fn pack_all(&mut self, mut order: Vec<usize>) -> Option<Packing> {
        order.sort_by_cached_key(|&index| (self.urgency(index), index));
        for style in Style::ever_tighter() {
            let stuck = match self.pack_in_order(&order, &style) {
                Ok(packing) => return Some(packing),
                Err(position) => position,
            };
            debug!(
                topology = self.entrants[order[stuck]].shape.name(),
                ?style,
                "left out; packing again"
            );
            if !self.fits_alone(order[stuck]) || self.effort_left == 0 {
                return None;
            }
            if style.thrifty {
                order[..=stuck].rotate_right(1);
            }
        }
        let shapes: Vec<&Shape> = order.iter().map(|&index| &*self.entrants[index].shape).collect();
        let drafts = backtrack::together(&shapes, self.room, JOINT_SEARCH_STEPS)?;
        Some(
            order
                .into_iter()
                .zip(drafts)
                .map(|(at, draft)| (at, self.entrants[at].finish(draft)))
                .collect(),
        )
    }

    /// Leaves the room as it was. The error is the position of the entrant that did not fit.
    fn pack_in_order(&mut self, order: &[usize], style: &Style) -> Result<Packing, usize> {
        let mut packing = Packing::new();
        for &index in order {
            let entrant = &self.entrants[index];
            self.effort_left = self.effort_left.saturating_sub(effort_of(entrant));
            let draft = match self.alone[index] {
                Alone::NeedsSearch => entrant.insist(self.room, style).ok(),
                _ => entrant.attempt(self.room, style),
            };
            let Some(draft) = draft else { break };
            self.room.reserve(&entrant.shape, &draft);
            packing.push((index, draft));
        }
        packing
            .iter()
            .for_each(|(index, draft)| self.room.release(&self.entrants[*index].shape, draft));
        if packing.len() == order.len() { Ok(packing) } else { Err(packing.len()) }
    }

    fn fits_alone(&mut self, index: usize) -> bool {
        if self.alone[index] == Alone::Untried {
            let (entrant, style) = (&self.entrants[index], Style::default());
            self.alone[index] = match entrant.attempt(self.room, &style) {
                Some(_) => Alone::Fits,
                None if entrant.insist(self.room, &style).is_ok() => Alone::NeedsSearch,
                None => Alone::Fails,
            };
        }
        self.alone[index] != Alone::Fails
    }

    /// Sorts first what has fewest places to go: the constrained, then large ones with bulky
    /// executors, then the small, which lose most if they are split, and then the rest, largest first.
    fn urgency(&self, index: usize) -> (u8, i64) {
        let shape = &self.entrants[index].shape;
        let typical = self.room.typical_node();
        let nodes = shape.demand().dominant_share(typical);
        let bulk = |part: usize| shape.one_executor(part).dominant_share(typical);
        let bulky = (0..shape.acker()).any(|part| bulk(part) > Style::default().bulky_above);
        let size = (nodes * 1024.0) as i64;
        match () {
            () if shape.is_constrained() => (0, -size),
            () if bulky => (knob("BULKY", 1.0) as u8, -size),
            () if nodes <= knob("SMALL", 8.0) as f64 => (2, -size),
            () => (knob("LARGE", 3.0) as u8, -size),
        }
    }
}

fn effort_of(entrant: &Entrant) -> u64 {
    u64::from(entrant.shape.topology.executors()) + 10
}
