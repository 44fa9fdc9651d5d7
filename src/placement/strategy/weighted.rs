//! Each new worker goes to one of the nodes that the cluster's weighers rank best.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Strategy;
use super::by_worker::{self, NodeQueue, workers_on};
use crate::model::{NodeId, Weighers};
use crate::placement::dice::Dice;
use crate::placement::sketch::Sketch;

/// Weights are compared as whole numbers of this many to the unit, so that equals tie.
const WEIGHT_STEPS: f64 = 1e9;

/// One for each of `Weighers::multipliers`.
type Values = [f64; 6];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Weighted {
    pub seed: u64,
}

impl Strategy for Weighted {
    fn fill(&self, sketch: &mut Sketch<'_>) {
        let weighers = sketch.room.cluster().scheduling().weighers;
        by_worker::fill(sketch, |sketch, nodes| {
            let dice = Dice::new(self.seed).for_task(sketch.shape.name(), 0);
            let mut scales = Scales::new(&weighers, dice);
            scales.reweigh(sketch, nodes);
            scales
        });
    }
}

/// Nodes by weight. All are weighed again only when one leaves the range of some weigher, or
/// after as many changes as there are nodes.
struct Scales {
    multipliers: Values,
    subset_size: usize,
    /// The least and the most of each weigher.
    ranges: [(f64, f64); 6],
    /// The best few, best last. They are out of `rest`.
    best: Vec<Weighed>,
    rest: BinaryHeap<Weighed>,
    changes_left: usize,
    dice: Dice,
}

type Weighed = (i64, Reverse<NodeId>);

impl Scales {
    fn new(weighers: &Weighers, dice: Dice) -> Self {
        Self {
            multipliers: weighers.multipliers().map(|(_, multiplier)| multiplier),
            subset_size: weighers.subset_size as usize,
            ranges: Default::default(),
            best: Vec::new(),
            rest: BinaryHeap::new(),
            changes_left: 0,
            dice,
        }
    }

    fn reweigh(&mut self, sketch: &Sketch<'_>, nodes: Vec<NodeId>) {
        let values: Vec<Values> = nodes.iter().map(|&node| values(sketch, node)).collect();
        self.ranges = std::array::from_fn(|at| {
            let widen = |(least, most): (f64, f64), values: &Values| {
                (least.min(values[at]), most.max(values[at]))
            };
            values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
        });
        self.changes_left = nodes.len();
        self.rest = values.iter().zip(nodes).map(|(it, node)| self.weigh(it, node)).collect();
    }

    fn weigh(&self, values: &Values, node: NodeId) -> Weighed {
        let term = |at: usize| match self.ranges[at] {
            (least, most) if most > least => {
                self.multipliers[at] * (values[at] - least) / (most - least)
            }
            _ => 0.0,
        };
        (((0..values.len()).map(term).sum::<f64>() * WEIGHT_STEPS).round() as i64, Reverse(node))
    }

    fn is_in_range(&self, values: &Values) -> bool {
        (values.iter().zip(self.ranges).zip(self.multipliers))
            .all(|((value, (least, most)), by)| by == 0.0 || (least..=most).contains(value))
    }
}

impl NodeQueue for Scales {
    fn pop(&mut self, sketch: &Sketch<'_>) -> Option<NodeId> {
        if self.changes_left == 0 {
            let all = self.best.drain(..).chain(self.rest.drain());
            let nodes = all.map(|(_, Reverse(node))| node).collect();
            self.reweigh(sketch, nodes);
        }
        while let Some(&next) = self.rest.peek()
            && (self.best.len() < self.subset_size || next > self.best[0])
        {
            self.rest.pop();
            self.best.insert(self.best.partition_point(|&other| other < next), next);
            if self.best.len() > self.subset_size {
                self.rest.push(self.best.remove(0));
            }
        }
        let at = (!self.best.is_empty()).then(|| self.dice.below(self.best.len()))?;
        Some(self.best.remove(at).1.0)
    }

    fn push(&mut self, sketch: &Sketch<'_>, node: NodeId) {
        let values = values(sketch, node);
        self.changes_left =
            if self.is_in_range(&values) { self.changes_left.saturating_sub(1) } else { 0 };
        self.rest.push(self.weigh(&values, node));
    }
}

fn values(sketch: &Sketch<'_>, node: NodeId) -> Values {
    let (free, cpu) = (sketch.free(node), sketch.room.cluster().node(node).machine.capacity.cpu);
    [
        free.memory.to_f64(),
        free.cpu.to_f64(),
        free.memory.share_of(cpu),
        workers_on(sketch, node) as f64,
        cpu.to_f64(),
        f64::from(sketch.load_score(node)),
    ]
}
