//! What changes to the cluster would do to the work on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::{Change, NodeChanges, QuestionError, Situation};
use crate::model::{NodeState, RackId, Status};
use crate::placement::{Score, Summary, Violation, ViolationKind, score, verify};
use crate::scheduler::{Action, Options, Reason};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Impact {
    pub nodes: NodeChanges,
    /// What the running workers would break if they stayed, nodes that are gone aside.
    pub broken: Vec<Violation>,
    /// The running workers that stop or change, by reason.
    pub restarts: BTreeMap<Reason, usize>,
    /// Those that restart a worker, change status or are not wholly placed.
    pub topologies: Vec<Affected>,
    /// The mean network cost of the topologies that are whole both before and after.
    pub cost_before: Option<f64>,
    pub cost_after: Option<f64>,
    pub before: Summary,
    pub after: Summary,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Affected {
    pub name: String,
    pub status_before: Status,
    pub status: Status,
    pub workers_before: usize,
    pub restarts: usize,
    pub cost_before: Option<f64>,
    pub cost_after: Option<f64>,
    /// Why it is not wholly placed, or cannot leave a draining node.
    pub reason: Option<String>,
}

/// What the loss of one rack would do.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RackLoss {
    pub rack: String,
    /// Its nodes that are alive.
    pub nodes: usize,
    pub restarts: usize,
    /// The topologies that are whole now, and would not be.
    pub harmed: Vec<String>,
    /// The mean network cost afterwards, if none is harmed.
    pub cost: Option<f64>,
}

impl Situation {
    /// The situation after these changes, made in order, and the round that follows them.
    pub fn after(&self, changes: &[Change]) -> Result<Self, QuestionError> {
        self.after_with(changes, &self.options)
    }

    fn after_with(&self, changes: &[Change], options: &Options) -> Result<Self, QuestionError> {
        let mut snapshot = self.snapshot.clone();
        for change in changes {
            snapshot.cluster = Arc::new(change.apply(&snapshot.cluster)?);
        }
        Ok(Self::new(snapshot, options)?)
    }

    /// Compares this with a situation that [`Situation::after`] gave.
    pub fn impact(&self, after: &Self) -> Impact {
        let (now, then) = (&self.snapshot, &after.snapshot);
        let [old, new] = [now, then].map(|it| score(&it.cluster, &it.topologies, &it.running));
        let (mut restarts, mut by_topology) = (BTreeMap::new(), BTreeMap::new());
        for (topology, reason) in after.restarts() {
            *restarts.entry(reason).or_default() += 1;
            *by_topology.entry(topology).or_default() += 1;
        }
        let affected = |index: usize| {
            let [was, is] = [now, then].map(|it| &it.running.topologies[index]);
            let [cost_before, cost_after] =
                [&old, &new].map(|it| it.topologies[index].figures.network.map(|it| it.cost));
            let undrained = after.outcome.undrained.get(&is.name);
            let undrained = undrained.map(|why| format!("it cannot leave a draining node: {why}"));
            Affected {
                name: is.name.clone(),
                status_before: was.status,
                status: is.status,
                workers_before: was.workers.len(),
                restarts: by_topology.get(&*is.name).copied().unwrap_or(0),
                cost_before,
                cost_after,
                reason: is.reason.clone().or(undrained),
            }
        };
        let topologies = (0..now.topologies.len()).map(affected);
        let topologies = topologies
            .filter(|it| it.restarts > 0 || it.status != it.status_before || it.reason.is_some())
            .collect();
        let violations = verify(&then.cluster, &now.topologies, &now.running).err();
        let mut broken = violations.map_or_else(Vec::new, |all| all.as_slice().to_vec());
        broken
            .retain(|it| !matches!(it.kind, ViolationKind::UnknownNode | ViolationKind::DeadNode));
        let nodes = NodeChanges::between(&now.cluster, &then.cluster);
        let (cost_before, cost_after) = (mean_cost(&old, &new), mean_cost(&new, &old));
        Impact {
            nodes,
            broken,
            restarts,
            topologies,
            cost_before,
            cost_after,
            before: old.summary,
            after: new.summary,
        }
    }

    /// Loses each rack that has a live node, in a round of its own at fast effort.
    pub fn rack_losses(&self) -> Result<Vec<RackLoss>, QuestionError> {
        let cluster = &self.snapshot.cluster;
        let live = |rack: RackId| {
            cluster.rack(rack).nodes().filter(|&it| cluster.node(it).state != NodeState::Dead)
        };
        let lose = |rack: RackId| {
            let change = Change::SetState(live(rack).collect(), NodeState::Dead);
            let after = self.after_with(&[change], &self.fast())?;
            let then = &after.snapshot;
            let harmed: Vec<String> = self.harmed_in(&after.outcome).map(str::to_owned).collect();
            let summary = || score(&then.cluster, &then.topologies, &then.running).summary;
            Ok(RackLoss {
                rack: cluster.rack(rack).name().to_owned(),
                nodes: live(rack).count(),
                restarts: after.restarts().count(),
                cost: harmed.is_empty().then(|| summary().network.cost),
                harmed,
            })
        };
        let racks = cluster.rack_ids().filter(|&rack| live(rack).next().is_some());
        racks.collect::<Vec<_>>().into_par_iter().map(lose).collect()
    }

    /// The workers that restarted in the round that led here: their topologies, and why.
    pub fn restarts(&self) -> impl Iterator<Item = (&str, Reason)> {
        let steps = self.outcome.plan.iter().flat_map(|plan| plan.steps());
        steps.filter(|step| step.action != Action::Start).map(|step| (&*step.topology, step.reason))
    }
}

/// Leaves out what is not whole in `other`, since losing a costly topology is no saving.
fn mean_cost(own: &Score, other: &Score) -> Option<f64> {
    let pairs = own.topologies.iter().zip(&other.topologies);
    let comparable = pairs.filter(|(_, it)| it.figures.network.is_some() && it.figures.rate > 0.0);
    let costs: Vec<f64> = comparable.filter_map(|(it, _)| Some(it.figures.network?.cost)).collect();
    (!costs.is_empty()).then(|| costs.iter().sum::<f64>() / costs.len() as f64)
}
