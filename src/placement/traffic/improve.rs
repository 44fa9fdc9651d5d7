//! Lowers the cost of placed topologies. No step makes any of them worse.

use std::ops::Range;

use rayon::prelude::*;
use tracing::debug;

use super::affinity::Affinity;
use super::anchor::Anchor;
use super::anneal::anneal;
use super::board::Board;
use super::construct::Traffic;
use super::lease::{self, Leases, Piece};
use super::merit::{Merit, NOISE};
use super::prices::Prices;
use super::style::Style;
use crate::model::Cluster;
use crate::placement::dice::Dice;
use crate::placement::draft::{Draft, DraftWorker};
use crate::placement::room::Room;
use crate::placement::shape::Shape;
use crate::placement::sketch::Sketch;
use crate::placement::terms::Terms;
use crate::placement::{ackers, placer};

const SHIFTS: usize = 4;
/// Enough topologies to keep the cores busy.
const SMALLEST_SHIFT: usize = 8;
/// Even the shortest pass can mend a tiny topology.
const LEAST_STEPS: u64 = 192;

/// A topology whose draft is reserved in the room.
pub(crate) struct Placed<'a> {
    pub shape: &'a Shape,
    pub affinity: &'a Affinity,
    pub draft: &'a mut Draft,
    /// Set if some of it already runs.
    pub anchor: Option<Anchor<'a>>,
}

/// One annealing of every topology.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pass {
    /// Scales the steps that each piece gets for its size.
    pub length: f64,
    /// See `anneal`.
    pub heat: f32,
}

impl Placed<'_> {
    pub(super) fn merit(
        &self,
        workers: &[DraftWorker],
        prices: &Prices,
        cluster: &Cluster,
    ) -> Merit {
        let price = prices.of_workers(workers, self.shape, cluster);
        Merit { cost: self.affinity.cost(workers, cluster), price }
    }

    pub(super) fn is_perfect(&self, cluster: &Cluster) -> bool {
        let workers = self.draft.workers();
        workers.len() as i64 <= self.shape.demand().slots
            && self.affinity.cost(workers, cluster) < NOISE
    }
}

/// Builds each topology afresh in `tries` styles, anywhere that is free, and keeps the best.
pub(crate) fn rebuild(all: &mut [Placed<'_>], room: &mut Room, tries: u64, dice: &Dice) {
    for placed in all {
        if placed.is_perfect(room.cluster()) {
            continue;
        }
        let prices = Prices::new(placed.shape, placed.draft);
        let held = placed.merit(placed.draft.workers(), &prices, room.cluster());
        room.release(placed.shape, placed.draft);
        let better = rivals(placed, room, tries, dice).filter(|(merit, _)| merit.beats(held));
        if let Some((merit, draft)) = better.min_by(|a, b| a.0.total().total_cmp(&b.0.total())) {
            debug!(topology = placed.shape.name(), from = held.cost, to = merit.cost, "rebuilt");
            *placed.draft = draft;
        }
        room.reserve(placed.shape, placed.draft);
    }
}

/// The topology built afresh and annealed, better or not. The room is left as it was.
pub(crate) fn rebuilt(
    placed: &Placed<'_>,
    room: &mut Room,
    pass: Pass,
    dice: &Dice,
) -> Option<Draft> {
    room.release(placed.shape, placed.draft);
    let best = rivals(placed, room, 2, dice).min_by(|a, b| a.0.total().total_cmp(&b.0.total()));
    let draft = best.map(|(_, mut draft)| {
        room.reserve(placed.shape, &draft);
        polish(
            &mut [Placed { draft: &mut draft, anchor: None, ..*placed }],
            room,
            pass,
            dice.clone(),
        );
        room.release(placed.shape, &draft);
        draft
    });
    room.reserve(placed.shape, placed.draft);
    draft
}

/// New constructions that give up no preference, in a room that does not hold the topology.
fn rivals(
    placed: &Placed<'_>,
    room: &Room,
    tries: u64,
    dice: &Dice,
) -> std::vec::IntoIter<(Merit, Draft)> {
    let (shape, affinity) = (placed.shape, placed.affinity);
    let prices = Prices::new(shape, placed.draft);
    let terms = Terms::keeping(shape, room, placed.draft);
    let build = |attempt: u64| {
        let style = Style::default().varied(dice.for_task(shape.name(), attempt));
        let draft =
            affinity.with_leads(placer::attempt(shape, room, &Traffic { affinity, style })?);
        let kept = !terms.is_stricter_than(&Terms::keeping(shape, room, &draft));
        kept.then(|| (placed.merit(draft.workers(), &prices, room.cluster()), draft))
    };
    (0..tries).into_par_iter().filter_map(build).collect::<Vec<_>>().into_iter()
}

/// Anneals the topologies in a few shifts. Fewer at once means more free capacity for each.
pub(crate) fn polish_in_shifts(
    all: &mut [Placed<'_>],
    room: &mut Room,
    pass: Pass,
    mut dice: Dice,
) {
    all.sort_by_key(|placed| std::cmp::Reverse(placed.shape.topology.executors()));
    let size = all.len().div_ceil(SHIFTS).max(SMALLEST_SHIFT);
    all.chunks_mut(size).for_each(|shift| polish(shift, room, pass, dice.fork()));
}

/// Anneals every topology, and keeps what is better.
pub(crate) fn polish(all: &mut [Placed<'_>], room: &mut Room, pass: Pass, dice: Dice) {
    for (index, draft) in anneal_all(all, room, pass, dice) {
        room.replace(all[index].shape, all[index].draft, &draft);
        *all[index].draft = draft;
    }
}

/// Anneals every topology within its lease, in parallel, and gives the drafts that are better,
/// by index. Any number of them fit the room together.
pub(crate) fn anneal_all(
    all: &[Placed<'_>],
    room: &Room,
    pass: Pass,
    mut dice: Dice,
) -> Vec<(usize, Draft)> {
    let turn = dice.below(1 << 16);
    let cluster = room.cluster();
    let cut = |(index, placed): (usize, &Placed<'_>)| match placed.is_perfect(cluster) {
        true => Vec::new(),
        false => lease::cut(index, placed.draft.workers(), cluster, turn),
    };
    let mut pieces: Vec<Piece> = all.par_iter().enumerate().flat_map_iter(cut).collect();
    // Longest first, so that the cores finish together.
    pieces.sort_by_cached_key(|piece| {
        std::cmp::Reverse(steps_for(workers_of(all, piece).iter(), pass))
    });
    let leases = Leases::grant(
        &mut pieces,
        |piece| (all[piece.topology].shape, workers_of(all, piece)),
        room,
        turn,
    );
    let improve = |piece: &Piece| {
        let placed = &all[piece.topology];
        let dice = dice.for_task(placed.shape.name(), piece.workers.start as u64);
        Some((
            piece.topology,
            piece.workers.clone(),
            polish_piece(placed, piece, room, &leases, pass, dice)?,
        ))
    };
    let mut results: Vec<_> = match &pieces[..] {
        // Waking the threads would take longer than a small piece does.
        [] | [_] => pieces.iter().filter_map(improve).collect(),
        _ => pieces.iter().par_bridge().filter_map(improve).collect(),
    };
    results.sort_by_key(|(topology, range, _)| (*topology, std::cmp::Reverse(range.start)));
    let assemble = |changes: &mut [(usize, Range<usize>, Draft)]| {
        let topology = changes[0].0;
        let mut workers = all[topology].draft.workers().to_vec();
        for (_, range, better) in changes {
            workers.splice(range.clone(), std::mem::take(better).into_workers());
        }
        (topology, Draft::new(workers))
    };
    results.chunk_by_mut(|a, b| a.0 == b.0).map(assemble).collect()
}

fn workers_of<'p>(all: &'p [Placed<'_>], piece: &Piece) -> &'p [DraftWorker] {
    &all[piece.topology].draft.workers()[piece.workers.clone()]
}

/// Every topology counts the same in the cluster's cost, so steps grow slower than size.
fn steps_for<'w>(workers: impl Iterator<Item = &'w DraftWorker>, pass: Pass) -> u64 {
    let entries = workers.flat_map(|worker| worker.counts.iter());
    let size: f64 = entries.map(|(_, count)| f64::from(count).sqrt()).sum();
    LEAST_STEPS.max((pass.length * size.sqrt() * size.sqrt().sqrt()) as u64)
}

fn polish_piece(
    placed: &Placed<'_>,
    piece: &Piece,
    room: &Room,
    leases: &Leases,
    pass: Pass,
    mut dice: Dice,
) -> Option<Draft> {
    let workers = &placed.draft.workers()[piece.workers.clone()];
    let terms = Terms::keeping(placed.shape, room, placed.draft);
    let prices = Prices::new(placed.shape, placed.draft);
    let mut sketch = Sketch::new(placed.shape, room, &terms);
    sketch.resume(workers, |node| leases.spare(room, node));
    piece.borrowed.iter().for_each(|&node| _ = sketch.site(node));
    if !piece.is_whole {
        sketch.freeze_quotas();
    }
    let mut board = Board::new(sketch, placed.affinity, &prices);
    let mut steps = steps_for(workers.iter(), pass);
    if let Some(anchor) = placed.anchor {
        let anchored = anchor.workers.keeps(workers);
        if anchor.most_restarts == 0 {
            let loose = workers.iter().zip(&anchored).filter(|&(_, &anchored)| !anchored);
            steps = steps_for(loose.map(|(worker, _)| worker), pass);
        }
        let share = u64::from(anchor.most_restarts) * workers.len() as u64;
        let most_restarts = (share / placed.draft.workers().len() as u64) as u32;
        board.anchor(&Anchor { most_restarts, ..anchor }, anchored);
    }
    anneal(&mut board, &mut dice, steps, pass.heat);
    let mut draft = board.sketch.to_draft();
    if piece.is_whole
        && placed.anchor.is_none()
        && placed.shape.parts[placed.shape.acker()].count > 0
    {
        ackers::even_out(&mut board.sketch);
        if board.sketch.is_complete() {
            draft = board.sketch.to_draft();
        }
    }
    let [before, after] =
        [workers, draft.workers()].map(|all| placed.merit(all, &prices, room.cluster()));
    debug!(topology = placed.shape.name(), from = before.cost, to = after.cost, "annealed");
    after.beats(before).then_some(draft)
}
