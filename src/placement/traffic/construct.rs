//! The `traffic` strategy's first placement: rack by rack, node by node, worker by worker.

use tracing::debug;

use super::affinity::Affinity;
use super::grow::{Grower, Visit};
use super::route::Route;
use super::style::Style;
use crate::model::{Amount, NodeId, RackId};
use crate::placement::ackers;
use crate::placement::bundle::Bundle;
use crate::placement::shape::Favour;
use crate::placement::sketch::Sketch;
use crate::placement::strategy::Strategy;

/// Skimming takes a node if bulky executors use this share of what it has free.
const SKIMMED_FILL: f64 = 0.74;

pub(crate) struct Traffic<'a> {
    pub affinity: &'a Affinity,
    pub style: Style,
}

/// What a sweep over the cluster leaves alone.
#[derive(Clone, Copy, PartialEq)]
enum Restraint {
    /// The nodes that bulky executors would fill badly.
    Skim,
    /// Part of each node.
    Holdback,
    None,
}

impl Strategy for Traffic<'_> {
    fn fill(&self, sketch: &mut Sketch<'_>) {
        let mut grower =
            Grower::new(sketch, self.affinity, &self.style, sketch.room.typical_node());
        let tiers: &[Favour] = if sketch.shape.has_host_preferences() {
            &[Favour::Favoured, Favour::Neutral, Favour::Unfavoured]
        } else {
            &[Favour::Neutral]
        };
        for &favour in tiers {
            if self.style.skim && grower.most_awkward().is_some() {
                self.sweep(sketch, &mut grower, favour, Restraint::Skim);
            }
            if self.style.holdback > 0.0 {
                self.sweep(sketch, &mut grower, favour, Restraint::Holdback);
            }
            self.sweep(sketch, &mut grower, favour, Restraint::None);
        }
        if grower.is_done() {
            ackers::even_out(sketch);
            seat_spare_ackers(sketch, tiers);
        }
    }
}

impl Traffic<'_> {
    fn sweep(
        &self,
        sketch: &mut Sketch<'_>,
        grower: &mut Grower<'_>,
        favour: Favour,
        restraint: Restraint,
    ) {
        let goes_on = |grower: &Grower<'_>| {
            !grower.is_done() && (restraint != Restraint::Skim || grower.most_awkward().is_some())
        };
        if !goes_on(grower) {
            return;
        }
        let mut route = Route::new(sketch, favour, &self.style);
        while let Some((rack, holds_all)) = route.next_rack(sketch, &demand_left(sketch)) {
            grower.enter_rack(holds_all);
            for scraps in [false, true].into_iter().skip(usize::from(self.style.thrifty)) {
                let mut nodes = self.nodes_to_visit(sketch, grower, &route, rack, restraint);
                while let Some(node) = route.next_node(sketch, &mut nodes, &demand_left(sketch)) {
                    let leave = self.leave(sketch, node, restraint);
                    let site = sketch.site(node);
                    grower.fill_node(sketch, site, &Visit { scraps, leave });
                    let name = &sketch.room.cluster().node(node).name;
                    debug!(topology = sketch.shape.name(), node = name, left = ?sketch.free(node),
                        "node filled");
                    if !goes_on(grower) {
                        return;
                    }
                }
            }
        }
    }

    fn nodes_to_visit(
        &self,
        sketch: &Sketch<'_>,
        grower: &Grower<'_>,
        route: &Route,
        rack: RackId,
        restraint: Restraint,
    ) -> Vec<NodeId> {
        let mut nodes = route.nodes(sketch, rack, &demand_left(sketch));
        if let Some(part) = grower.most_awkward().filter(|_| restraint == Restraint::Skim) {
            let each = sketch.shape.one_executor(part);
            nodes.retain(|&node| {
                let times = each.times_in(sketch.free(node));
                times.floor() >= times * SKIMMED_FILL && times >= 1.0
            });
        }
        nodes
    }

    /// What to leave on a node: some of the resource that the topology would use up first,
    /// unless the node holds all the rest.
    fn leave(&self, sketch: &Sketch<'_>, node: NodeId, restraint: Restraint) -> Bundle {
        let mut leave = Bundle::default();
        if restraint == Restraint::Holdback {
            let (demand, free) = (demand_left(sketch), sketch.room.free(node));
            let (cpu, memory) =
                (demand.cpu.share_of(free.cpu), demand.memory.share_of(free.memory));
            let share = |amount: Amount, unused: f64| {
                Amount::rounded(amount.to_f64() * self.style.holdback * unused)
            };
            if cpu > memory.max(1.0) {
                leave.cpu = share(free.cpu, 1.0 - memory / cpu);
            } else if memory > 1.0 {
                leave.memory = share(free.memory, 1.0 - cpu / memory);
            }
        }
        leave
    }
}

fn demand_left(sketch: &Sketch<'_>) -> Bundle {
    sketch.shape.least_charge(sketch.all_left())
}

/// Gives the ackers that found no room beside executors workers of their own, nearby if possible.
fn seat_spare_ackers(sketch: &mut Sketch<'_>, tiers: &[Favour]) {
    let (shape, cluster) = (sketch.shape, sketch.room.cluster());
    let acker = shape.acker();
    if sketch.left(acker) == 0 {
        return;
    }
    let own: Vec<NodeId> = sketch.sites().iter().map(|site| site.node).collect();
    let of_tier =
        |&tier| cluster.node_ids().filter(move |&n| shape.favour(cluster.node(n)) == tier);
    for node in own.into_iter().chain(tiers.iter().flat_map(of_tier)) {
        let site = sketch.site(node);
        loop {
            let worker = sketch.vacancy(site);
            match sketch.most(worker, acker, sketch.left(acker)) {
                0 => break,
                count => sketch.add(worker, acker, count),
            }
        }
        if sketch.left(acker) == 0 {
            return;
        }
    }
}
