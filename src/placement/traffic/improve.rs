//! Lowers the cost of placed topologies. No step makes any of them worse.

use rayon::prelude::*;
use tracing::debug;

use super::affinity::Affinity;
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

    fn replace(&mut self, draft: Draft, room: &mut Room) {
        room.release(self.shape, self.draft);
        *self.draft = draft;
        room.reserve(self.shape, self.draft);
    }
}

/// Builds each topology afresh in `tries` styles, anywhere that is free, and keeps the best.
pub(crate) fn rebuild(all: &mut [Placed<'_>], room: &mut Room, tries: u64, dice: &Dice) {
    for placed in all {
        if placed.is_perfect(room.cluster()) {
            continue;
        }
        let (shape, affinity) = (placed.shape, placed.affinity);
        let prices = Prices::new(shape, placed.draft);
        let terms = Terms::keeping(shape, room, placed.draft);
        room.release(shape, placed.draft);
        let free: &Room = room;
        let build = |attempt: u64| {
            let style = Style::default().varied(dice.for_task(shape.name(), attempt));
            let draft =
                affinity.with_leads(placer::attempt(shape, free, &Traffic { affinity, style })?);
            let kept = !terms.is_stricter_than(&Terms::keeping(shape, free, &draft));
            kept.then(|| (placed.merit(draft.workers(), &prices, free.cluster()), draft))
        };
        let rivals: Vec<(Merit, Draft)> = (0..tries).into_par_iter().filter_map(build).collect();
        let held = placed.merit(placed.draft.workers(), &prices, free.cluster());
        let better = rivals.into_iter().filter(|(merit, _)| merit.beats(held));
        if let Some((merit, draft)) = better.min_by(|a, b| a.0.total().total_cmp(&b.0.total())) {
            debug!(topology = shape.name(), from = held.cost, to = merit.cost, "rebuilt");
            *placed.draft = draft;
        }
        room.reserve(shape, placed.draft);
    }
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

/// Anneals every topology within its lease, in parallel.
pub(crate) fn polish(all: &mut [Placed<'_>], room: &mut Room, pass: Pass, mut dice: Dice) {
    let turn = dice.below(1 << 16);
    let cluster = room.cluster();
    let cut = |(index, placed): (usize, &Placed<'_>)| match placed.is_perfect(cluster) {
        true => Vec::new(),
        false => lease::cut(index, placed.draft.workers(), cluster, turn),
    };
    let mut pieces: Vec<Piece> = all.par_iter().enumerate().flat_map_iter(cut).collect();
    // Longest first, so that the cores finish together.
    pieces.sort_by_cached_key(|piece| std::cmp::Reverse(steps_for(workers_of(all, piece), pass)));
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
    let mut results: Vec<_> = pieces.iter().par_bridge().filter_map(improve).collect();
    results.sort_by_key(|(topology, range, _)| (*topology, std::cmp::Reverse(range.start)));
    for changes in results.chunk_by_mut(|a, b| a.0 == b.0) {
        let placed = &mut all[changes[0].0];
        let mut workers = placed.draft.workers().to_vec();
        for (_, range, better) in changes {
            workers.splice(range.clone(), std::mem::take(better).into_workers());
        }
        placed.replace(Draft::new(workers), room);
    }
}

fn workers_of<'p>(all: &'p [Placed<'_>], piece: &Piece) -> &'p [DraftWorker] {
    &all[piece.topology].draft.workers()[piece.workers.clone()]
}

/// Every topology counts the same in the cluster's cost, so steps grow slower than size.
fn steps_for(workers: &[DraftWorker], pass: Pass) -> u64 {
    let entries = workers.iter().flat_map(|worker| worker.counts.iter());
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
    anneal(&mut board, &mut dice, steps_for(workers, pass), pass.heat);
    let mut draft = board.sketch.to_draft();
    if piece.is_whole && placed.shape.parts[placed.shape.acker()].count > 0 {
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
