//! Completes a partial placement by letting executors that are left out push others out.
//!
//! Each part has a price, which rises whenever it finds no room. An executor pushes out the
//! cheapest set that it can, so hard parts settle and easy ones move round them.

use smallvec::SmallVec;

use super::{Steps, by_favour, fill_node, size};
use crate::model::{Amount, NodeId};
use crate::placement::bounds::{node_capacity, occupied};
use crate::placement::dice::Dice;
use crate::placement::draft::DraftWorker;
use crate::placement::job::Job;
use crate::placement::misfit::Misfit;
use crate::placement::shape::Part;
use crate::placement::sketch::Sketch;

/// How many workers are priced before the cheapest is taken.
const TRIALS: usize = 24;
/// The most batches of executors that one executor pushes out.
const MOST_BATCHES: usize = 8;
/// How often a random executor is taken out too, which breaks cycles.
const KICK_PERCENT: usize = 6;
/// Prices vary by up to this share, for the same reason.
const NOISE: f64 = 0.3;

/// Executors of one part in one worker.
#[derive(Clone, Copy, Debug)]
struct Batch {
    worker: usize,
    part: usize,
    count: u32,
}

type Batches = SmallVec<[Batch; MOST_BATCHES]>;

pub(super) struct Ejection<'a> {
    sketch: Sketch<'a>,
    /// Holds only the running workers.
    bare: Sketch<'a>,
    /// The sketch's first workers as they ran. Those executors stay.
    running: &'a [DraftWorker],
    nodes: &'a [NodeId],
    /// By part, once asked for: the nodes that it would fit if nothing else were being placed.
    homes: Vec<Option<Vec<NodeId>>>,
    /// Where there may be room: every node, then each node again whenever something leaves it.
    openings: Vec<NodeId>,
    /// By part: how many of the openings are known to take no more of it.
    openings_tried: Vec<usize>,
    sizes: Vec<f64>,
    times_stuck: Vec<u32>,
    dice: Dice,
}

impl<'a> Ejection<'a> {
    /// `bare` is the job's own sketch, and `sketch` the same after a strategy has filled it.
    pub fn new(job: &Job<'a>, bare: &Sketch<'a>, sketch: Sketch<'a>, nodes: &'a [NodeId]) -> Self {
        let parts = job.shape.parts.len();
        let sizes: Vec<f64> = (0..parts).map(|part| size(bare, part)).collect();
        // An executor that asks for nothing still takes some room in a worker.
        let least = sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max) / 100.0;
        Self {
            sketch,
            bare: bare.clone(),
            running: job.running,
            nodes,
            homes: vec![None; parts],
            openings: by_favour(bare, nodes),
            openings_tried: vec![0; parts],
            sizes: sizes.into_iter().map(|size| size.max(least)).collect(),
            times_stuck: vec![0; parts],
            dice: Dice::new(0),
        }
    }

    pub fn sketch(&self) -> &Sketch<'a> {
        &self.sketch
    }

    pub fn times_stuck(&self, part: usize) -> u32 {
        self.times_stuck[part]
    }

    /// Goes on from where it last stopped, and says whether the sketch is complete.
    pub fn run(&mut self, steps: &mut Steps) -> bool {
        while let Some(part) = self.dearest_left() {
            if steps.are_spent() {
                return false;
            }
            steps.spend(1 + self.sizes.len() / 16);
            let homes = self.homes[part].take().unwrap_or_else(|| self.find_homes(part, steps));
            if !homes.is_empty() && !self.slip_in(part, steps) {
                self.times_stuck[part] += 1;
                if !self.push_in(part, &homes, steps) || self.dice.chance(KICK_PERCENT) {
                    self.kick();
                }
            }
            self.homes[part] = Some(homes);
        }
        true
    }

    fn price(&self, part: usize) -> f64 {
        self.sizes[part] * f64::from(1 + self.times_stuck[part])
    }

    fn noise(&mut self) -> f64 {
        1.0 + NOISE * f64::from(self.dice.fraction())
    }

    fn dearest_left(&self) -> Option<usize> {
        let left = self.sketch.all_left().map(|(part, _)| part);
        left.max_by(|&a, &b| self.price(a).total_cmp(&self.price(b)))
    }

    fn find_homes(&mut self, part: usize, steps: &mut Steps) -> Vec<NodeId> {
        steps.spend(self.nodes.len());
        let nodes = self.nodes.iter().copied();
        nodes.filter(|&node| node_capacity(&mut self.bare, node, part) > 0).collect()
    }

    /// A node's workers, then a new one.
    fn workers_on(&mut self, node: NodeId) -> SmallVec<[usize; 8]> {
        let site = self.sketch.site(node);
        let vacancy = self.sketch.vacancy(site);
        occupied(&self.sketch, node).map(|(worker, _)| worker).chain([vacancy]).collect()
    }

    /// Places executors of `part` where there is room as things are, and says whether it did.
    fn slip_in(&mut self, part: usize, steps: &mut Steps) -> bool {
        let shape = self.sketch.shape;
        let (each, left) = (&shape.parts[part], self.sketch.left(part));
        while let Some(&node) = self.openings.get(self.openings_tried[part]) {
            steps.spend(usize::from(self.openings_tried[part].is_multiple_of(4)));
            let free = self.sketch.free(node);
            if free.memory >= each.memory && free.cpu + shape.min_cpu >= each.cpu {
                steps.spend(4);
                fill_node(&mut self.sketch, node, part);
                if self.sketch.left(part) == 0 {
                    break;
                }
            }
            self.openings_tried[part] += 1;
        }
        self.sketch.left(part) < left
    }

    fn take_out(&mut self, batch: Batch) {
        self.sketch.remove(batch.worker, batch.part, batch.count);
        let site = self.sketch.workers()[batch.worker].site;
        self.openings.push(self.sketch.sites()[site].node);
    }

    /// Places one executor of `part` at the expense of others, and says whether it did.
    fn push_in(&mut self, part: usize, homes: &[NodeId], steps: &mut Steps) -> bool {
        let mut best: Option<(f64, usize, Batches)> = None;
        for _ in 0..TRIALS.min(4 * homes.len()) {
            let node = self.dice.pick(homes);
            let workers = self.workers_on(node);
            let worker = self.dice.pick(&workers);
            let Some(out) = self.try_push(worker, part, steps) else { continue };
            let price: f64 = out.iter().map(|it| self.price(it.part) * f64::from(it.count)).sum();
            let price = price * self.noise();
            if best.as_ref().is_none_or(|(least, ..)| price < *least) {
                best = Some((price, worker, out));
            }
        }
        let Some((_, worker, out)) = best else { return false };
        out.into_iter().for_each(|batch| self.take_out(batch));
        self.sketch.try_add(worker, part, 1)
    }

    /// What must leave for one executor of `part` to join a worker. Leaves the sketch as it was.
    fn try_push(&mut self, worker: usize, part: usize, steps: &mut Steps) -> Option<Batches> {
        let mut out = Batches::new();
        let fits = loop {
            steps.spend(3);
            let Err(misfit) = self.sketch.check(worker, part, 1) else { break true };
            match self.victim(worker, part, misfit).filter(|_| out.len() < MOST_BATCHES) {
                Some(batch) => {
                    self.sketch.remove(batch.worker, batch.part, batch.count);
                    out.push(batch);
                }
                None => break false,
            }
        };
        if fits && out.len() > 1 {
            // A later batch may have made an earlier one needless.
            self.sketch.add(worker, part, 1);
            for batch in &mut out {
                let back = self.sketch.most(batch.worker, batch.part, batch.count);
                if back > 0 {
                    self.sketch.add(batch.worker, batch.part, back);
                    batch.count -= back;
                }
            }
            self.sketch.remove(worker, part, 1);
            out.retain(|batch| batch.count > 0);
        }
        out.iter().for_each(|batch| self.sketch.add(batch.worker, batch.part, batch.count));
        fits.then_some(out)
    }

    /// The executors whose leaving does most for its price against what keeps `part` out.
    fn victim(&mut self, worker: usize, part: usize, misfit: Misfit) -> Option<Batch> {
        let shape = self.sketch.shape;
        let on_node =
            matches!(misfit, Misfit::Cpu { .. } | Misfit::Memory { .. } | Misfit::Custom { .. });
        let site = &self.sketch.sites()[self.sketch.workers()[worker].site];
        let holders =
            site.workers.iter().map(|&at| at as usize).filter(|&at| on_node || at == worker);
        let batches: Batches = holders.flat_map(|holder| self.movable(holder)).collect();
        let mut best: Option<(f64, Batch)> = None;
        for batch in batches.into_iter().filter(|batch| batch.part != part) {
            let (count, share) = match (misfit, relief(misfit, &shape.parts[batch.part])) {
                (_, Some((each, short))) if each > Amount::ZERO => {
                    (short.holds(each).clamp(1, batch.count), each.share_of(short).min(1.0))
                }
                (Misfit::Incompatible { with }, _) if with == batch.part => (batch.count, 1.0),
                (Misfit::OneExecutorPerWorker | Misfit::OneComponentPerWorker, _)
                    if batch.part != shape.acker() =>
                {
                    (batch.count, 1.0)
                }
                _ => continue,
            };
            let price = self.price(batch.part) / share * self.noise();
            if best.is_none_or(|(least, _)| price < least) {
                best = Some((price, Batch { count, ..batch }));
            }
        }
        best.map(|(_, batch)| batch)
    }

    /// What a worker holds beyond what was running in it.
    fn movable(&self, worker: usize) -> impl Iterator<Item = Batch> {
        let kept =
            move |part| self.running.get(worker).map_or(0, |running| running.counts.of(part));
        let held = self.sketch.workers()[worker].counts.iter();
        held.map(move |(part, count)| Batch {
            worker,
            part,
            count: count.saturating_sub(kept(part)),
        })
        .filter(|batch| batch.count > 0)
    }

    fn kick(&mut self) {
        let worker = self.dice.below(self.sketch.workers().len());
        let batches: Batches = self.movable(worker).collect();
        if !batches.is_empty() {
            let batch = self.dice.pick(&batches);
            self.take_out(Batch { count: 1, ..batch });
        }
    }
}

/// For a shortage: what one executor of a part frees of the resource, and how much is short.
fn relief(misfit: Misfit, part: &Part) -> Option<(Amount, Amount)> {
    match misfit {
        Misfit::HeapCap { short } => Some((part.heap, short)),
        Misfit::Cpu { short, .. } => Some((part.cpu, short)),
        Misfit::Memory { short } => Some((part.memory, short)),
        Misfit::Custom { column, short } => {
            part.custom.iter().find(|&&(own, _)| own == column).map(|&(_, each)| (each, short))
        }
        _ => None,
    }
}
