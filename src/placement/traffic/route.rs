//! The order in which construction visits racks, and the nodes in each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tracing::debug;

use super::style::Style;
use crate::model::{Domain, NodeId, RackId};
use crate::placement::bundle::Bundle;
use crate::placement::dice::Dice;
use crate::placement::shape::Favour;
use crate::placement::sketch::Sketch;

/// How many of the tightest, and of the roomiest, racks have their nodes looked at.
const RACKS_INSPECTED: usize = 8;
/// Nodes needed that differ by less than this share count as the same.
const SAME_SPAN: f64 = 0.1;
/// A cooler node goes before the largest if it holds this share of what that one does.
const NEARLY_AS_LARGE: f64 = 0.75;

/// The nodes that one sweep over the cluster may use.
pub(super) struct Route {
    favour: Favour,
    margin: f64,
    racks: Vec<RackId>,
    /// A node with less than this free can take no new worker.
    least_worker: Bundle,
    /// Set when the route is to be random.
    dice: Option<Dice>,
}

impl Route {
    pub fn new(sketch: &Sketch<'_>, favour: Favour, style: &Style) -> Self {
        let room = sketch.room;
        let own_racks = sketch.sites().iter().map(|site| room.cluster().rack_of(site.node));
        let mut racks: Vec<RackId> = room.cluster().rack_ids().collect();
        racks.retain(|&rack| room.free_in_rack(rack).slots > 0);
        racks.extend(own_racks.filter(|&rack| room.free_in_rack(rack).slots <= 0));
        racks.sort_unstable();
        racks.dedup();
        if let Some(within) = &sketch.terms.within
            && sketch.shape.rules().within_one == Some(Domain::Rack)
        {
            racks.retain(|&rack| room.cluster().rack(rack).name() == within);
        }
        let dice = style.noise.clone().filter(|_| style.wanders).map(|mut dice| dice.fork());
        Self { favour, margin: style.margin, racks, least_worker: least_worker(sketch), dice }
    }

    /// The next rack for `demand`, and whether it should hold all of it.
    ///
    /// That is the rack where it spans the fewest nodes, and the coolest and then the tightest of
    /// those. If no rack holds it, the roomiest takes what it can.
    pub fn next_rack(&mut self, sketch: &Sketch<'_>, demand: &Bundle) -> Option<(RackId, bool)> {
        let mut by_room: Vec<(f64, RackId)> =
            self.racks.iter().map(|&r| (demand.times_in(sketch.room.free_in_rack(r)), r)).collect();
        by_room.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
        let roomy = &by_room[by_room.partition_point(|&(times, _)| times < 1.0)..];
        let skipped = RACKS_INSPECTED..roomy.len().saturating_sub(RACKS_INSPECTED);
        let mut spans: Vec<(f64, RackId)> = Vec::new();
        let unbeatable = self.unbeatable_span(sketch, demand);
        for (_, &(_, rack)) in roomy.iter().enumerate().filter(|(at, _)| !skipped.contains(at)) {
            spans.extend(self.span(sketch, rack, demand).map(|span| (span, rack)));
            if spans.last().is_some_and(|&(span, _)| span <= unbeatable) {
                break;
            }
        }
        let fewest = spans.iter().map(|&(span, _)| span).fold(f64::INFINITY, f64::min);
        let whole = match &mut self.dice {
            Some(dice) => spans.get(dice.below(spans.len())),
            None => {
                let incoming = sketch.shape.worker_estimate(sketch.room.cluster());
                let shortest =
                    spans.iter().filter(|&&(span, _)| span <= fewest * (1.0 + SAME_SPAN));
                shortest
                    .min_by_key(|&&(_, rack)| Reverse(sketch.room.rack_load_score(rack, incoming)))
            }
        };
        let home = self.home(sketch).map(|rack| (0.0, rack));
        let whole = whole.filter(|_| home.is_none());
        let rack = home.as_ref().or(whole).or(by_room.last())?.1;
        self.racks.retain(|&other| other != rack);
        let name = sketch.room.cluster().rack(rack).name();
        debug!(
            topology = sketch.shape.name(),
            rack = name,
            holds_all = whole.is_some(),
            "rack chosen"
        );
        Some((rack, whole.is_some()))
    }

    /// The span of a rack that no roomier one can be preferred to; 0 if load or dice have a say.
    fn unbeatable_span(&self, sketch: &Sketch<'_>, demand: &Bundle) -> f64 {
        if self.dice.is_some() || sketch.room.is_metered() {
            return 0.0;
        }
        // The nudge allows for the rounding in a sum of shares.
        ((1.0 + self.margin) / demand.times_in(sketch.room.largest_node()) - 1e-9).ceil().max(1.0)
    }

    /// The unvisited rack that has most of the topology's running workers, if any has one.
    fn home(&self, sketch: &Sketch<'_>) -> Option<RackId> {
        let mut held: BTreeMap<RackId, usize> = BTreeMap::new();
        for worker in sketch.workers().iter().filter(|worker| worker.sealed) {
            let rack = sketch.room.cluster().rack_of(sketch.sites()[worker.site].node);
            *held.entry(rack).or_default() += 1;
        }
        held.retain(|rack, _| self.racks.binary_search(rack).is_ok());
        held.into_iter().max_by_key(|&(_, workers)| workers).map(|(rack, _)| rack)
    }

    /// A rack's usable nodes, the one that holds the most of `demand` last.
    pub fn nodes(&self, sketch: &Sketch<'_>, rack: RackId, demand: &Bundle) -> Vec<NodeId> {
        let mut nodes: Vec<(f64, NodeId)> = self.shares(sketch, rack, demand).collect();
        nodes.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
        nodes.into_iter().map(|(_, node)| node).collect()
    }

    /// Takes the smallest of `nodes` that holds all of `demand`, or else the largest. Measured load
    /// comes before size.
    pub fn next_node(
        &mut self,
        sketch: &Sketch<'_>,
        nodes: &mut Vec<NodeId>,
        demand: &Bundle,
    ) -> Option<NodeId> {
        if let Some(dice) = self.dice.as_mut().filter(|_| !nodes.is_empty())
            && dice.chance(50)
        {
            return Some(nodes.remove(dice.below(nodes.len())));
        }
        let too_small = |&node: &NodeId| demand.times_in(sketch.free(node)) < 1.0 + self.margin;
        if sketch.room.is_metered() {
            return coolest(sketch, nodes, demand, too_small).map(|at| nodes.remove(at));
        }
        if too_small(nodes.last()?) {
            return nodes.pop();
        }
        let smallest = nodes.iter().position(|node| !too_small(node))?;
        Some(nodes.remove(smallest))
    }

    /// The number of a rack's nodes that `demand` needs, if it has enough.
    fn span(&self, sketch: &Sketch<'_>, rack: RackId, demand: &Bundle) -> Option<f64> {
        let mut shares = Vec::with_capacity(sketch.room.cluster().rack(rack).nodes().len());
        for (share, _) in self.shares(sketch, rack, demand) {
            if share >= 1.0 + self.margin {
                return Some(1.0);
            }
            shares.push(share);
        }
        shares.sort_unstable_by(|a, b| b.total_cmp(a));
        let mut held = 0.0;
        let needed = shares.iter().position(|share| {
            held += share;
            held >= 1.0 + self.margin
        });
        // A rack that is only just large enough still beats two racks.
        let barely = (held >= 1.0).then_some(2 * shares.len() + 1);
        needed.map(|last| last + 1).or(barely).map(|nodes| nodes as f64)
    }

    /// Each usable node of a rack, with the share of `demand` that it holds.
    fn shares(
        &self,
        sketch: &Sketch<'_>,
        rack: RackId,
        demand: &Bundle,
    ) -> impl Iterator<Item = (f64, NodeId)> {
        let (shape, cluster) = (sketch.shape, sketch.room.cluster());
        let usable = move |&node: &NodeId| {
            let about = cluster.node(node);
            let has_workers =
                || sketch.find_site(node).is_some_and(|site| !site.workers.is_empty());
            (sketch.free(node).covers(&self.least_worker) || has_workers())
                && sketch.bars(node).is_none()
                && shape.favour(about) == self.favour
                && shape.filters.iter().any(|filter| filter.allows(&about.machine))
        };
        cluster
            .rack(rack)
            .nodes()
            .filter(usable)
            .map(|node| (demand.times_in(sketch.free(node)), node))
    }
}

fn least_worker(sketch: &Sketch<'_>) -> Bundle {
    let shape = sketch.shape;
    let alone = sketch.all_left().map(|(part, _)| shape.with_acker(shape.load_alone(part)));
    let (cpu, memory) = (
        alone.clone().map(|load| shape.cpu_charged(&load)).min(),
        alone.map(|load| load.memory).min(),
    );
    Bundle::new(cpu.unwrap_or_default(), memory.unwrap_or_default(), 1)
}

/// The position of the coolest node that holds all of `demand`, or else of the coolest large one.
fn coolest(
    sketch: &Sketch<'_>,
    nodes: &[NodeId],
    demand: &Bundle,
    too_small: impl Fn(&NodeId) -> bool,
) -> Option<usize> {
    let heat = |&at: &usize| Reverse(sketch.load_score(nodes[at]));
    let size = |at: usize| demand.times_in(sketch.free(nodes[at]));
    let least = size(nodes.len().checked_sub(1)?) * NEARLY_AS_LARGE;
    let whole = (0..nodes.len()).filter(|&at| !too_small(&nodes[at])).min_by_key(heat);
    whole.or_else(|| (0..nodes.len()).rev().filter(|&at| size(at) >= least).min_by_key(heat))
}
