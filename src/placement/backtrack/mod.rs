//! What is tried when a strategy gets stuck.
//!
//! Two searches take turns, with more steps each time. [`Ejection`] starts from what the strategy
//! managed and is good at finding a placement of any size, but proves nothing. [`Exhaustive`]
//! tries everything, so on a small instance it also proves that there is none.

mod blend;
mod ejection;
mod exhaustive;
mod symmetry;
#[cfg(test)]
mod tests;
mod together;

use std::cmp::Reverse;

pub(crate) use self::blend::blend;
use self::ejection::Ejection;
use self::exhaustive::{Exhaustive, Progress};
use self::symmetry::Lineup;
pub(crate) use self::together::together;
use super::ackers;
use super::bounds::occupied;
use super::draft::Draft;
use super::job::{Job, Scope};
use super::sketch::Sketch;
use super::strategy::Strategy;
use super::terms::Leniency;
use crate::model::NodeId;

/// The steps that each search gets on its first turn.
const FIRST_TURN: u64 = 4_096;
/// With more executors than this, trying everything is a long shot…
const MOST_EXHAUSTIBLE: u32 = 64;
/// …and gets one step for this many of the other search's.
const LONG_SHOT_SHARE: u64 = 6;
/// A search under a preference gets one in this many of the steps that are left.
const PREFERENCE_SHARE: u64 = 8;

/// A budget for search. A step is about one check of whether an executor fits a worker.
#[derive(Debug)]
pub(crate) struct Steps(u64);

impl Steps {
    pub fn new(steps: u64) -> Self {
        Self(steps)
    }

    pub fn left(&self) -> u64 {
        self.0
    }

    /// Runs `work` on at most `share` of the steps, and keeps what it does not use.
    pub fn lend<T>(&mut self, share: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut lent = Self(share.min(self.0));
        self.0 -= lent.0;
        let result = work(&mut lent);
        self.0 += lent.0;
        result
    }

    fn spend(&mut self, steps: usize) {
        self.0 = self.0.saturating_sub(steps as u64);
    }

    fn are_spent(&self) -> bool {
        self.0 == 0
    }
}

/// How a search ended.
#[derive(Debug)]
pub(crate) enum Ending {
    Placed(Draft),
    /// Every way was tried.
    Impossible,
    OutOfSteps,
}

/// Searches one scope, giving up preferred spreads as slowly as the steps allow.
pub(crate) fn search(
    job: &Job<'_>,
    scope: &Scope<'_>,
    strategy: &dyn Strategy,
    steps: &mut Steps,
) -> Ending {
    let mut outcome = Ending::OutOfSteps;
    for &leniency in Leniency::ladder(job.shape) {
        if steps.are_spent() {
            return Ending::OutOfSteps;
        }
        let share = steps.left() / if leniency == Leniency::Ignored { 1 } else { PREFERENCE_SHARE };
        let terms = job.terms_in(scope, leniency);
        let start = job.sketch(&terms);
        outcome = steps.lend(share, |steps| take_turns(job, &start, &scope.nodes, strategy, steps));
        if matches!(outcome, Ending::Placed(_)) {
            break;
        }
    }
    outcome
}

/// Puts what is left wherever it fits. Gives a part that still has executors left, if any does.
pub(crate) fn top_up(sketch: &mut Sketch<'_>, nodes: &[NodeId]) -> Option<usize> {
    let nodes = by_favour(sketch, nodes);
    hardest_first(sketch).into_iter().find(|&part| {
        for &node in &nodes {
            fill_node(sketch, node, part);
        }
        sketch.left(part) > 0
    })
}

/// Adds to a node as many of a part's remaining executors as fit, in as few workers as it can.
pub(crate) fn fill_node(sketch: &mut Sketch<'_>, node: NodeId, part: usize) {
    if sketch.left(part) == 0 || sketch.bars(node).is_some() {
        return;
    }
    let site = sketch.site(node);
    for worker in occupied(sketch, node).map(|(worker, _)| worker).collect::<Vec<_>>() {
        fill_worker(sketch, worker, part);
    }
    loop {
        let vacancy = sketch.vacancy(site);
        if !fill_worker(sketch, vacancy, part) {
            return;
        }
    }
}

fn by_favour(sketch: &Sketch<'_>, nodes: &[NodeId]) -> Vec<NodeId> {
    let mut nodes = nodes.to_vec();
    nodes.sort_by_cached_key(|&node| sketch.shape.favour(sketch.room.cluster().node(node)));
    nodes
}

fn fill_worker(sketch: &mut Sketch<'_>, worker: usize, part: usize) -> bool {
    let count = sketch.most(worker, part, sketch.left(part));
    if count > 0 {
        sketch.add(worker, part, count);
    }
    count > 0
}

fn take_turns(
    job: &Job<'_>,
    start: &Sketch<'_>,
    nodes: &[NodeId],
    strategy: &dyn Strategy,
    steps: &mut Steps,
) -> Ending {
    let mut greedy = start.clone();
    strategy.fill(&mut greedy);
    let lineup = Lineup::new(start, nodes, &[job.shape]);
    // The strategy may look at every node of the cluster, however few are in scope.
    steps.spend(job.room.cluster().node_ids().len());
    let mut ejection = Ejection::new(job, start, greedy, nodes);
    let mut order = hardest_first(start);
    let executors: u32 = start.all_left().map(|(_, left)| left).sum();
    let exhaustive_share = if executors > MOST_EXHAUSTIBLE { LONG_SHOT_SHARE } else { 1 };
    let mut turn = FIRST_TURN;
    while !steps.are_spent() {
        if steps.lend(turn, |steps| ejection.run(steps)) {
            return Ending::Placed(finish(ejection.sketch(), job.running.len()));
        }
        let mut exhaustive = Exhaustive::new(start.clone(), &lineup, order.clone());
        match steps.lend(turn / exhaustive_share, |steps| exhaustive.advance(steps)) {
            Progress::Found => {
                return Ending::Placed(finish(exhaustive.sketch(), job.running.len()));
            }
            Progress::Exhausted => return Ending::Impossible,
            Progress::OutOfSteps => {}
        }
        let acker = job.shape.acker();
        order.sort_by_key(|&part| (part == acker, Reverse(ejection.times_stuck(part))));
        turn = turn.saturating_mul(3);
    }
    Ending::OutOfSteps
}

/// The parts with executors left: those with most rules first, then the largest, ackers last.
fn hardest_first(sketch: &Sketch<'_>) -> Vec<usize> {
    let shape = sketch.shape;
    let rules = |part: usize| {
        let each = &shape.parts[part];
        let picky = !shape.filters[each.filter].selector.is_empty()
            || shape.custom_asked(part).next().is_some();
        (part != shape.acker(), picky, sketch.terms.quotas_of(part).len() + each.incompatible.len())
    };
    let sized = sketch.all_left().map(|(part, _)| (rules(part), size(sketch, part), part));
    let mut parts: Vec<_> = sized.collect();
    parts.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    parts.into_iter().map(|(.., part)| part).collect()
}

/// One executor's shares of all that the cluster has free, summed.
fn size(sketch: &Sketch<'_>, part: usize) -> f64 {
    let (each, all) = (&sketch.shape.parts[part], sketch.room.free_in_all());
    let custom = each.custom.iter().map(|&(column, amount)| amount.share_of(all.custom(column)));
    each.cpu.share_of(all.cpu) + each.memory.share_of(all.memory) + custom.sum::<f64>()
}

/// The draft of a complete sketch, with its ackers evened out over the new workers if they fit so.
fn finish(sketch: &Sketch<'_>, running: usize) -> Draft {
    let mut even = sketch.clone();
    (0..running).for_each(|worker| even.set_sealed(worker, true));
    ackers::even_out(&mut even);
    if even.is_complete() { even.to_draft() } else { sketch.to_draft() }
}
