//! Makes the plan that leads from what runs to a target.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::diff::{Diff, counts_of};
use super::figures::End;
use super::handover::Handover;
use super::sequence::Sequence;
use super::site::{Resident, Site};
use super::{
    Action, Fingerprint, Plan, RemovedTopology, Restarts, Step, TopologyChange, Wave, tidied,
};
use crate::model::{NodeId, Placement, TopologyPlacement, Worker};
use crate::placement::Shape;
use crate::scheduler::backdrop::Backdrop;
use crate::scheduler::cells::Cells;
use crate::scheduler::reason::Reasons;
use crate::scheduler::{Reason, Snapshot};

/// Where a plan starts from, and what its round knows of the way.
///
/// A target must be valid and have an entry for each of the snapshot's topologies, in their order.
/// The executors of its new and changed workers are renumbered to follow the waves. No count
/// changes, and so no cost.
pub(in crate::scheduler) struct Transition<'a> {
    snapshot: &'a Snapshot,
    shapes: &'a [Arc<Shape>],
    backdrop: &'a Backdrop,
    reasons: &'a Reasons,
    max_down: f64,
}

impl<'a> Transition<'a> {
    pub fn new(
        cells: &'a Cells<'a>,
        backdrop: &'a Backdrop,
        reasons: &'a Reasons,
        max_down: f64,
    ) -> Self {
        Self { snapshot: cells.snapshot, shapes: &cells.shapes, backdrop, reasons, max_down }
    }

    /// The waves of the plan, without its figures.
    pub fn waves(&self, target: &mut Placement) -> Vec<Wave> {
        lay_out(self, target).0
    }

    pub fn plan(&self, target: &mut Placement) -> Plan {
        let Self { snapshot, max_down, .. } = *self;
        let Snapshot { cluster, topologies, running, .. } = snapshot;
        let ((fingerprint, before), (waves, mut changes, after)) = rayon::join(
            || (Fingerprint::of(snapshot), End::of(cluster, topologies, running)),
            || {
                let (waves, changes) = lay_out(self, target);
                (waves, changes, End::of(cluster, topologies, target))
            },
        );
        for change in &mut changes {
            change.cost_before = before.cost(&change.name);
            change.cost_after = after.cost(&change.name);
        }
        let removal = |entry: &TopologyPlacement| RemovedTopology {
            name: entry.name.clone(),
            restarts: Restarts::of(entry.workers.iter().map(|_| Reason::Removed)),
            cost_before: None,
        };
        Plan {
            plan_version: Plan::VERSION,
            fingerprint,
            max_down,
            restarts: Restarts::in_waves(&waves),
            before: before.figures,
            after: after.figures,
            by_topology: changes,
            removed: removed(snapshot).map(removal).collect(),
            waves,
        }
    }
}

/// The waves, and each topology's change without its costs.
fn lay_out(
    transition: &Transition<'_>,
    target: &mut Placement,
) -> (Vec<Wave>, Vec<TopologyChange>) {
    let Transition { snapshot, shapes, reasons, max_down, .. } = *transition;
    let Snapshot { cluster, topologies, running, .. } = snapshot;
    let names = target.topologies.iter().map(|entry| &*entry.name);
    debug_assert!(names.eq(topologies.iter().map(|topology| topology.name())));
    let by_name: FxHashMap<&str, &[Worker]> =
        running.topologies.iter().map(|entry| (&*entry.name, &*entry.workers)).collect();
    let ran = |shape: &Shape| by_name.get(shape.name()).copied().unwrap_or_default();
    let diffs: Vec<Diff> = (shapes.par_iter().zip(&mut target.topologies))
        .map(|(shape, entry)| Diff::new(cluster, shape, ran(shape), &mut entry.workers, reasons))
        .collect();
    let sites = sites(transition, &diffs);
    let handover = |(shape, diff)| Handover::new(shape, ran(shape), diff, max_down);
    let handovers =
        Sequence::run(shapes.iter().map(Arc::as_ref).zip(diffs).map(handover).collect(), sites);
    let (steps, changes): (Vec<_>, Vec<_>) =
        (handovers.into_par_iter().zip(&mut target.topologies))
            .map(|(mut handover, entry)| {
                (steps_of(&mut handover, entry, reasons), change_of(&handover, entry))
            })
            .unzip();
    (into_waves(removals(snapshot).chain(steps.into_iter().flatten())), changes)
}

/// The nodes on which a leaver may linger, with all that runs on them.
fn sites<'a>(transition: &Transition<'a>, diffs: &[Diff]) -> BTreeMap<NodeId, Site<'a>> {
    let Transition { snapshot: Snapshot { cluster, .. }, shapes, backdrop, .. } = *transition;
    let nodes = diffs.iter().flat_map(|diff| &diff.leavers).filter_map(|leaver| leaver.node);
    let mut residents: BTreeMap<NodeId, Vec<Resident>> = nodes.map(|it| (it, Vec::new())).collect();
    if residents.is_empty() {
        return BTreeMap::new();
    }
    for (topology, diff) in diffs.iter().enumerate() {
        let stayers = diff.stayers.iter().map(|&old| (cluster.node_id(&old.node), old, None));
        let leavers = diff.leavers.iter().enumerate().map(|(at, l)| (l.node, l.worker, Some(at)));
        for (node, worker, leaver) in stayers.chain(leavers) {
            if let Some(list) = node.and_then(|node| residents.get_mut(&node)) {
                let counts = counts_of(&shapes[topology], worker);
                list.push(Resident { topology, leaver, port: worker.port, counts });
            }
        }
    }
    let names = shapes.iter().map(|shape| shape.name()).collect();
    let site = |(node, residents)| {
        (node, Site::new(shapes, backdrop.left_to(&names, cluster, node), residents))
    };
    residents.into_iter().map(site).collect()
}

/// One topology's steps, each with its wave. The entry's workers are given their final numbers.
fn steps_of(
    handover: &mut Handover,
    entry: &mut TopologyPlacement,
    reasons: &Reasons,
) -> Vec<(usize, Step)> {
    let stops = handover.leavers.iter().zip(&handover.stopped).map(|(leaver, wave)| {
        (wave.unwrap_or_default(), Step::stop(&entry.name, leaver.worker, leaver.reason))
    });
    let mut steps: Vec<_> = stops.collect();
    for (joiner, wave) in handover.joiners.iter_mut().zip(&handover.started) {
        let (wave, worker) = (wave.unwrap_or_default(), &mut entry.workers[joiner.position]);
        worker.executors = joiner.executors(handover.shape);
        match joiner.predecessor.map(|leaver| &mut steps[leaver]) {
            Some((stopped, step)) if *stopped == wave => {
                step.action = Action::Change;
                step.after = worker.executors.clone();
            }
            earlier => {
                let reason = earlier.map(|(_, stop)| stop.reason).or(joiner.inherited);
                let reason = reason.unwrap_or_else(|| reasons.for_start(&entry.name));
                let step = Step::new(Action::Start, &entry.name, worker, reason);
                steps.push((wave, Step { after: worker.executors.clone(), ..step }));
            }
        }
    }
    steps
}

fn change_of(handover: &Handover, entry: &TopologyPlacement) -> TopologyChange {
    TopologyChange {
        name: entry.name.clone(),
        status: entry.status,
        reason: entry.reason.clone(),
        restarts: Restarts::of(handover.leavers.iter().map(|leaver| leaver.reason)),
        executors: handover.shape.topology.executors(),
        peak_down: handover.peak,
        cost_before: None,
        cost_after: None,
    }
}

/// The topologies that run, and are not among those that should.
fn removed(snapshot: &Snapshot) -> impl Iterator<Item = &TopologyPlacement> {
    let wanted: FxHashSet<&str> = snapshot.topologies.iter().map(|own| own.name()).collect();
    let running = snapshot.running.topologies.iter().filter(|entry| !entry.workers.is_empty());
    running.filter(move |entry| !wanted.contains(&*entry.name))
}

/// Their stops.
fn removals(snapshot: &Snapshot) -> impl Iterator<Item = (usize, Step)> {
    removed(snapshot).flat_map(|entry| {
        entry.workers.iter().map(|worker| (0, Step::stop(&entry.name, worker, Reason::Removed)))
    })
}

fn into_waves(steps: impl Iterator<Item = (usize, Step)>) -> Vec<Wave> {
    let mut waves: BTreeMap<usize, Wave> = BTreeMap::new();
    for (wave, step) in steps {
        waves.entry(wave).or_default().steps.push(step);
    }
    waves.values_mut().for_each(|wave| wave.steps.sort_by_key(|step| step.action));
    waves.into_values().collect()
}

impl Step {
    fn new(action: Action, topology: &str, worker: &Worker, reason: Reason) -> Self {
        let (topology, node, port) = (topology.to_owned(), worker.node.clone(), worker.port);
        Self { action, topology, node, port, reason, before: <_>::default(), after: <_>::default() }
    }

    fn stop(topology: &str, worker: &Worker, reason: Reason) -> Self {
        let step = Self::new(Action::Stop, topology, worker, reason);
        Self { before: tidied(&worker.executors), ..step }
    }
}
