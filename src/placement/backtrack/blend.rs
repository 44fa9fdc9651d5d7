//! Fills each node with the blend of several topologies' executors that wastes least of it.
//!
//! Packing one topology after another fails when nodes fill up only with executors of several.
//! This pays little heed to traffic, so it is the last resort.

use super::Steps;
use super::together::even_out_ackers;
use crate::model::NodeId;
use crate::placement::bounds::occupied;
use crate::placement::bundle::Bundle;
use crate::placement::dice::Dice;
use crate::placement::draft::Draft;
use crate::placement::room::Room;
use crate::placement::shape::Shape;
use crate::placement::sketch::Sketch;
use crate::placement::terms::{Leniency, Terms};

/// How many blends are tried for each node, in the passes that keep components in step…
const TRIALS_IN_STEP: [u32; 4] = [1, 4, 8, 16];
/// …and in those that seek only to fit.
const TRIALS: [u32; 9] = [1, 4, 8, 8, 16, 16, 32, 32, 32];
/// A node chooses among this many kinds, so that the time is linear in the size of the round.
const KINDS_IN_VIEW: usize = 192;
/// A kind that one pass leaves over is worth this much more in the next.
const LEFT_OVER_BONUS: f64 = 1.15;
/// A topology that is on the node already needs no new slot, and keeps its traffic there.
const NEIGHBOUR_BONUS: f64 = 1.3;
/// Small executors are added in batches of about this share of what is free.
const BATCH_SHARE: f64 = 0.2;

/// Places all of some topologies that are not `Shape::is_constrained`.
///
/// Gives one draft for each shape, and leaves the room as it was. `None` proves nothing.
pub(crate) fn blend(shapes: &[&Shape], room: &mut Room, steps: &mut Steps) -> Option<Vec<Draft>> {
    let terms = |shape: &&Shape| Terms::new(shape, room, None, Leniency::Ignored);
    let terms: Vec<Terms> = shapes.iter().map(terms).collect();
    let (mut kinds, mut dice) = (Kind::all(shapes, room), Dice::new(0));
    let in_step = TRIALS_IN_STEP.map(|trials| (trials, true));
    for (trials, in_step) in in_step.into_iter().chain(TRIALS.map(|trials| (trials, false))) {
        let sketches = shapes.iter().zip(&terms).map(|(s, terms)| Sketch::new(s, room, terms));
        let mut pass = Pass { sketches: sketches.collect(), kinds: &kinds, room, steps, in_step };
        pass.run(trials, &mut dice)?;
        let sketches = pass.sketches;
        if sketches.iter().all(Sketch::is_complete) {
            let mut drafts: Vec<Draft> = sketches.iter().map(Sketch::to_draft).collect();
            drop(sketches);
            even_out_ackers(shapes, room, &mut drafts);
            return Some(drafts);
        }
        for kind in kinds.iter_mut().filter(|kind| sketches[kind.topology].left(kind.part) > 0) {
            kind.bonus *= LEFT_OVER_BONUS;
        }
    }
    None
}

/// The executors of one component.
struct Kind {
    topology: usize,
    part: usize,
    each: Bundle,
    /// One executor's CPU and memory in typical nodes, weighted by how scarce each is.
    size: [f64; 2],
    bonus: f64,
}

impl Kind {
    fn all(shapes: &[&Shape], room: &Room) -> Vec<Self> {
        let mut demand = Bundle::default();
        shapes.iter().for_each(|shape| demand += &shape.demand());
        let scarcity = shares(&demand, room.free_in_all());
        let mut kinds = Vec::new();
        for (topology, shape) in shapes.iter().enumerate() {
            for (part, about) in shape.parts.iter().enumerate() {
                let each = Bundle::new(about.cpu, about.memory, 0);
                let size = shares(&each, room.typical_node());
                let size = [0, 1].map(|at| size[at] * scarcity[at]);
                // Few nodes have a custom resource, so those that need it choose first.
                let bonus = if shape.custom_asked(part).next().is_none() { 1.0 } else { 100.0 };
                kinds.push(Self { topology, part, each, size, bonus });
            }
        }
        kinds
    }

    /// How well it suits what a node has free: large, and large in what is most plentiful.
    fn appeal(&self, free: [f64; 2]) -> f64 {
        (self.size[0] * free[0] + self.size[1] * free[1]) * self.bonus
    }

    /// Large executors count for more than their size, since small ones can still fill gaps later.
    fn worth(&self) -> f64 {
        let size = self.size[0] + self.size[1];
        size * (1.0 + 0.2 * size) * self.bonus
    }
}

fn shares(part: &Bundle, whole: &Bundle) -> [f64; 2] {
    [part.cpu.share_of(whole.cpu), part.memory.share_of(whole.memory)]
}

/// Executors of one kind in one worker.
struct Helping<'a> {
    kind: &'a Kind,
    worker: usize,
    count: u32,
}

/// One walk over the nodes.
struct Pass<'a, 's> {
    sketches: Vec<Sketch<'s>>,
    kinds: &'a [Kind],
    room: &'s Room,
    steps: &'a mut Steps,
    /// Use up all components at one pace, so that each rack gets senders with their receivers.
    in_step: bool,
}

impl<'a> Pass<'a, '_> {
    /// `None` if the steps run out.
    fn run(&mut self, trials: u32, dice: &mut Dice) -> Option<()> {
        let (mut waiting, mut in_view) = (self.kinds.iter(), Vec::<&Kind>::new());
        for node in self.room.cluster().node_ids() {
            in_view.retain(|kind| self.left(kind) > 0);
            let vacancies = KINDS_IN_VIEW - in_view.len();
            in_view.extend(waiting.by_ref().filter(|kind| self.left(kind) > 0).take(vacancies));
            let blends = (0..trials).map(|trial| self.try_blend(node, &in_view, trial > 0, dice));
            let (_, best) = blends.max_by(|a, b| a.0.total_cmp(&b.0))?;
            for Helping { kind, worker, count } in best {
                self.sketches[kind.topology].add(worker, kind.part, count);
            }
            if self.steps.are_spent() {
                return None;
            }
        }
        Some(())
    }

    /// Lower for a kind that is further ahead.
    fn pace(&self, kind: &Kind) -> f64 {
        if !self.in_step {
            return 1.0;
        }
        let count = self.sketches[kind.topology].shape.parts[kind.part].count;
        f64::from(self.left(kind)) / f64::from(count.max(1))
    }

    fn left(&self, kind: &Kind) -> u32 {
        self.sketches[kind.topology].left(kind.part)
    }

    /// Fills a node greedily and empties it again. Gives what it held, and the worth of that.
    fn try_blend(
        &mut self,
        node: NodeId,
        kinds: &[&'a Kind],
        noisy: bool,
        dice: &mut Dice,
    ) -> (f64, Vec<Helping<'a>>) {
        let mut liking = || if noisy { (1 + dice.below(100)) as f64 } else { 1.0 };
        let mut open: Vec<(&Kind, f64)> = kinds.iter().map(|&kind| (kind, liking())).collect();
        let (mut free, mut helpings) = (self.room.free(node).clone(), Vec::<Helping<'_>>::new());
        loop {
            self.steps.spend(open.len());
            open.retain(|(kind, _)| free.cpu >= kind.each.cpu && free.memory >= kind.each.memory);
            let plenty = shares(&free, self.room.typical_node());
            let appeals =
                open.iter().map(|(kind, liking)| kind.appeal(plenty) * liking * self.pace(kind));
            let Some((best, _)) = appeals.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else {
                break;
            };
            let Some(helping) = self.serve(node, open[best].0, &mut free) else {
                open.swap_remove(best);
                continue;
            };
            let topology = helping.kind.topology;
            if helpings.iter().all(|earlier| earlier.kind.topology != topology) {
                let neighbours = open.iter_mut().filter(|(kind, _)| kind.topology == topology);
                neighbours.for_each(|(_, liking)| *liking *= NEIGHBOUR_BONUS);
            }
            helpings.push(helping);
        }
        for Helping { kind, worker, count } in helpings.iter().rev() {
            self.sketches[kind.topology].remove(*worker, kind.part, *count);
        }
        (helpings.iter().map(|it| it.kind.worth() * f64::from(it.count)).sum(), helpings)
    }

    /// Adds some of a kind to a node that has `free` left: to a worker there, or else a new one.
    fn serve(&mut self, node: NodeId, kind: &'a Kind, free: &mut Bundle) -> Option<Helping<'a>> {
        /// Checking a node's workers takes about as long as weighing this many kinds.
        const STEPS: usize = 16;
        self.steps.spend(STEPS);
        let batch = ((kind.each.times_in(free) * BATCH_SHARE) as u32).max(1).min(self.left(kind));
        let sketch = &mut self.sketches[kind.topology];
        sketch.confine(node, free.clone());
        let site = sketch.site(node);
        let vacancy = sketch.vacancy(site);
        let (worker, count) = (occupied(sketch, node).map(|(worker, _)| worker).chain([vacancy]))
            .map(|worker| (worker, sketch.most(worker, kind.part, batch)))
            .find(|&(_, count)| count > 0)?;
        sketch.add(worker, kind.part, count);
        free.clone_from(sketch.free(node));
        Some(Helping { kind, worker, count })
    }
}
