//! Fills one node at a time, growing each worker by whatever gains most for its size.

use super::affinity::{Affinity, LEVEL_WEIGHTS};
use super::pull::Pull;
use super::style::{BULKY_SHARE, Style};
use crate::model::{Amount, Domain};
use crate::placement::ackers::AckerDealer;
use crate::placement::bundle::Bundle;
use crate::placement::sketch::Sketch;

/// A gain below this is rounding noise.
const NO_GAIN: f32 = 1e-9;
/// A node's remainder is worth a worker only if it holds this share of the previous one.
const DECENT_WORKER: f64 = 0.7;

/// How far one visit to a node goes.
#[derive(Clone, Default)]
pub(super) struct Visit {
    /// Open workers in the node's last scraps too.
    pub scraps: bool,
    /// What to leave free.
    pub leave: Bundle,
}

pub(super) struct Grower<'a> {
    affinity: &'a Affinity,
    trim: bool,
    /// In the worker, the node and the rack that are being filled.
    pulls: [Pull<'a>; 3],
    rack_weight: f32,
    /// By part: one over the share of a worker or a node that an executor takes.
    lightness: Vec<f32>,
    /// The parts to start a worker with, most promising first.
    seeds: Vec<usize>,
    /// The parts that few nodes can take, so that each node is offered them first.
    awkward: Vec<usize>,
    least_heap: Amount,
    /// By part: the last growth in which it did not fit.
    refused_in: Vec<u32>,
    growth: u32,
    dealer: AckerDealer,
}

impl<'a> Grower<'a> {
    /// `typical` is the size of the nodes that the topology is likely to get.
    pub fn new(
        sketch: &Sketch<'_>,
        affinity: &'a Affinity,
        style: &Style,
        typical: &Bundle,
    ) -> Self {
        let shape = sketch.shape;
        let mut noise = style.noise.clone();
        let mut jitter =
            |width: f32| noise.as_mut().map_or(1.0, |dice| 1.0 + width * dice.fraction());
        let bulk: Vec<f64> = (0..shape.parts.len())
            .map(|part| shape.one_executor(part).dominant_share(typical))
            .collect();
        let lightness: Vec<f32> = (shape.parts.iter().zip(&bulk))
            .map(|(part, bulk)| (part.heap.share_of(shape.heap_cap) + bulk).max(1e-6) as f32)
            .map(|size| jitter(0.5) / size)
            .collect();
        let promise: Vec<f32> = (0..shape.parts.len())
            .map(|part| promise(sketch, affinity, part) * jitter(3.0))
            .collect();
        let mut seeds: Vec<usize> =
            (0..shape.acker()).filter(|&part| sketch.left(part) > 0).collect();
        seeds.sort_by(|&a, &b| promise[b].total_cmp(&promise[a]));
        let mut awkward = seeds.clone();
        awkward.retain(|&part| bulk[part] > BULKY_SHARE || is_choosy(sketch, part, typical));
        awkward.sort_by(|&a, &b| bulk[b].total_cmp(&bulk[a]));
        Self {
            affinity,
            trim: style.trim,
            pulls: std::array::from_fn(|_| Pull::new(affinity)),
            rack_weight: 0.0,
            lightness,
            least_heap: seeds.iter().map(|&part| shape.parts[part].heap).min().unwrap_or_default(),
            seeds,
            awkward,
            refused_in: vec![0; shape.parts.len()],
            growth: 0,
            dealer: AckerDealer::new(sketch),
        }
    }

    /// The largest part that each node is offered first, if any is left.
    pub fn most_awkward(&self) -> Option<usize> {
        self.awkward.first().copied()
    }

    /// Whether every executor, ackers aside, has a worker.
    pub fn is_done(&self) -> bool {
        self.seeds.is_empty()
    }

    /// Starts on another rack. What is in it matters only if the rest will not all fit there.
    pub fn enter_rack(&mut self, holds_the_rest: bool) {
        self.pulls[2].clear();
        self.rack_weight = if holds_the_rest { 0.0 } else { LEVEL_WEIGHTS[2] };
    }

    pub fn fill_node(&mut self, sketch: &mut Sketch<'_>, site: usize, visit: &Visit) {
        self.pulls[1].clear();
        for &worker in &sketch.sites()[site].workers {
            for (part, count) in sketch.workers()[worker as usize].counts.iter() {
                self.pulls[1].shift(part, count as f32);
            }
        }
        self.seat_awkward(sketch, site, visit);
        for worker in sketch.sites()[site].workers.clone() {
            let held = &sketch.workers()[worker as usize];
            if held.load.executors > 0 && !held.sealed {
                self.grow(sketch, worker as usize, visit);
            }
        }
        loop {
            let worker = sketch.vacancy(site);
            self.grow(sketch, worker, visit);
            let load = sketch.workers()[worker].load;
            if load.is_empty() || self.is_done() {
                return;
            }
            let last = Bundle::new(sketch.shape.cpu_charged(&load), load.memory, 1);
            let free = &sketch.sites()[site].free;
            if !visit.scraps
                && last.times_in(free) < DECENT_WORKER
                && !free.covers(&sketch.shape.least_charge(sketch.all_left()))
            {
                return;
            }
        }
    }

    /// Gives awkward parts workers of their own, half empty so that their partners can join.
    fn seat_awkward(&mut self, sketch: &mut Sketch<'_>, site: usize, visit: &Visit) {
        for index in 0..self.awkward.len() {
            let part = self.awkward[index];
            let batch = sketch.shape.most_in_a_worker(part).div_ceil(2);
            let mut worker = sketch.vacancy(site);
            while sketch.left(part) > 0 && fits(sketch, worker, part, visit) {
                self.add(sketch, worker, part);
                if sketch.workers()[worker].load.executors >= batch {
                    worker = sketch.vacancy(site);
                }
            }
        }
        self.awkward.retain(|&part| sketch.left(part) > 0);
    }

    fn grow(&mut self, sketch: &mut Sketch<'_>, worker: usize, visit: &Visit) {
        self.growth += 1;
        self.pulls[0].clear();
        for (part, count) in sketch.workers()[worker].counts.iter() {
            self.pulls[0].shift(part, count as f32);
        }
        // The executors added since the last one that gained anything in this worker.
        let mut padding = Vec::new();
        while let Some(part) = self.choose(sketch, worker, visit) {
            if self.pulls[0].on(part) > NO_GAIN {
                padding.clear();
            } else {
                padding.push(part);
            }
            self.add(sketch, worker, part);
        }
        if self.trim && !visit.scraps && sketch.all_left().next().is_some() {
            self.take_back(sketch, worker, &padding);
        }
        self.seeds.retain(|&part| sketch.left(part) > 0);
    }

    /// Returns the padding that could still gain in a later worker, if this one stays half full.
    fn take_back(&mut self, sketch: &mut Sketch<'_>, worker: usize, padding: &[usize]) {
        if padding.len() * 2 > sketch.workers()[worker].load.executors as usize {
            return;
        }
        for &part in padding.iter().rev() {
            let mut links = self.affinity.columns[part].links.iter();
            if links.any(|link| link.own > 0.0 && sketch.left(link.other as usize) > 0) {
                sketch.remove(worker, part, 1);
                self.pulls[1..].iter_mut().for_each(|pull| pull.shift(part, -1.0));
            }
        }
    }

    fn choose(&mut self, sketch: &Sketch<'_>, worker: usize, visit: &Visit) -> Option<usize> {
        let shape = sketch.shape;
        let load = sketch.workers()[worker].load;
        if load.heap + self.least_heap > shape.heap_cap {
            return None;
        }
        let levels = if load.is_empty() && self.rack_weight > 0.0 { 1..3 } else { 1..2 };
        for level in levels {
            while let Some(part) = self.most_pulled(sketch, level) {
                if fits(sketch, worker, part, visit) {
                    return Some(part);
                }
                self.refused_in[part] = self.growth;
            }
        }
        for &part in &self.seeds {
            if self.refused_in[part] != self.growth && sketch.left(part) > 0 {
                if fits(sketch, worker, part, visit) {
                    return Some(part);
                }
                self.refused_in[part] = self.growth;
            }
        }
        None
    }

    fn most_pulled(&self, sketch: &Sketch<'_>, level: usize) -> Option<usize> {
        let [worker, node, rack] = &self.pulls;
        let mut best = (NO_GAIN, None);
        for &part in self.pulls[level].frontier() {
            if part >= sketch.shape.acker() || self.refused_in[part] == self.growth {
                continue;
            }
            let gain = worker.on(part) + node.on(part) + self.rack_weight * rack.on(part);
            let worth = gain * self.lightness[part];
            if gain > NO_GAIN && worth > best.0 && sketch.left(part) > 0 {
                best = (worth, Some(part));
            }
        }
        best.1
    }

    fn add(&mut self, sketch: &mut Sketch<'_>, worker: usize, part: usize) {
        let opens = sketch.workers()[worker].load.is_empty();
        sketch.add(worker, part, 1);
        let levels = if self.rack_weight > 0.0 { 3 } else { 2 };
        self.pulls[..levels].iter_mut().for_each(|pull| pull.shift(part, 1.0));
        if opens {
            self.dealer.deal(sketch, worker);
        }
    }
}

#[inline]
fn fits(sketch: &Sketch<'_>, worker: usize, part: usize, visit: &Visit) -> bool {
    let (each, held) = (&sketch.shape.parts[part], &sketch.workers()[worker]);
    let free = &sketch.sites()[held.site].free;
    let leaves_enough = (visit.leave.cpu == Amount::ZERO || free.cpu - each.cpu >= visit.leave.cpu)
        && free.memory - each.memory >= visit.leave.memory;
    leaves_enough
        && held.load.heap + each.heap <= sketch.shape.heap_cap
        && sketch.check(worker, part, 1).is_ok()
}

/// The share of the topology's traffic that passes through one executor of a part.
fn promise(sketch: &Sketch<'_>, affinity: &Affinity, part: usize) -> f32 {
    let size = |column: u32| sketch.shape.parts.get(column as usize).map_or(1, |part| part.count);
    let links = affinity.columns[part].links.iter();
    links.map(|link| link.own + link.paired * size(link.other) as f32).sum()
}

/// Whether something other than CPU and memory limits the nodes that can take a part.
fn is_choosy(sketch: &Sketch<'_>, part: usize, typical: &Bundle) -> bool {
    let shape = sketch.shape;
    let mut quotas = sketch.terms.quotas_of(part).iter().map(|&quota| &sketch.terms.quotas[quota]);
    let each = &shape.parts[part];
    let plain = Bundle::new(each.cpu, each.memory, 0);
    quotas.any(|quota| matches!(quota.domain, Domain::Node | Domain::Host))
        || shape.filters[each.filter].selector != shape.rules().nodes.selector
        || shape.one_executor(part).times_in(typical) < plain.times_in(typical)
}
