//! Moves running workers by choice, within a budget of restarts.

mod balance;
mod budget;
mod cool;
mod make_room;
mod mover;
mod pack;
mod rehouse;
mod traffic;

use std::collections::BTreeSet;

use super::round::Round;
use super::run::run_with_plan;
use super::tenancy::Tenancy;
use super::{Options, Outcome, Reason, ScheduleError, Snapshot};
use crate::model::limits::MAX_NETWORK_COST;
use crate::model::{Goal, NodeState};
use budget::Budget;
pub use make_room::{RoomOffer, WorkerMove};
use mover::Mover;

/// What a rebalance may do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rebalance {
    /// `None` moves only what must be repaired or drained.
    pub goal: Option<Goal>,
    /// The most running workers that restart by choice.
    pub max_restarts: Option<u32>,
    /// The same for each topology.
    pub max_restarts_per_topology: Option<u32>,
    /// The network cost that restarting all of a topology's workers must save. Restarting fewer
    /// must save less in proportion, down to a tenth. For `balance`, the share by which a
    /// worker's new node must stay less utilised than its old one was. From 0 to 4.
    pub min_gain: f64,
    /// Topologies to leave alone, besides those whose files say so.
    pub pinned: BTreeSet<String>,
    /// Nodes, hosts and racks to empty, besides those that the cluster marks as draining.
    pub drain: Vec<String>,
}

impl Default for Rebalance {
    fn default() -> Self {
        Self {
            goal: Some(Goal::default()),
            max_restarts: None,
            max_restarts_per_topology: None,
            min_gain: 0.03,
            pinned: BTreeSet::new(),
            drain: Vec::new(),
        }
    }
}

/// Does all that [`reschedule`](super::reschedule) does, and then moves workers toward a goal.
///
/// Without caps it goes on until nothing is worth moving, so a second run moves nothing.
pub fn rebalance(
    snapshot: &Snapshot,
    options: &Options,
    request: &Rebalance,
) -> Result<Outcome, ScheduleError> {
    ScheduleError::check_range("min_gain", request.min_gain, MAX_NETWORK_COST)?;
    let is_known =
        |name: &&String| snapshot.topologies.iter().any(|topology| topology.name() == *name);
    if let Some(name) = request.pinned.iter().find(|name| !is_known(name)) {
        return Err(ScheduleError::UnknownTopology(name.clone()));
    }
    let mut request = request.clone();
    run_with_plan(snapshot, options, &drained_nodes(snapshot, &request)?, |round, tenancy| {
        if let Some(goal) = request.goal {
            let mut budget = Budget::new(round, &request);
            // Each pass depends on the state alone, so the last one, which finds nothing, is also
            // the first of a second run.
            while round.pursue(goal, &mut budget) {
                round.use_freed_room(&mut budget, tenancy);
            }
            request.max_restarts = budget.left_in_all();
        }
        round.offer_room(&request);
    })
}

impl Round<'_> {
    /// One pass toward the goal. Says whether anything moved.
    fn pursue(&mut self, goal: Goal, budget: &mut Budget) -> bool {
        self.members
            .iter_mut()
            .for_each(|member| member.draft = std::mem::take(&mut member.draft).canonical());
        self.meter();
        if self.make_room(budget) {
            return true;
        }
        let min_gain = budget.min_gain;
        match goal {
            Goal::Traffic => self.lower_traffic(budget),
            Goal::Balance => {
                self.cool(budget) || self.move_workers(budget, |mover| mover.balance(min_gain))
            }
            Goal::Pack => self.move_workers(budget, |mover| mover.pack()),
        }
    }

    /// Rehearses moves of whole workers, then makes them. Says whether there were any.
    fn move_workers(&mut self, budget: &mut Budget, act: impl FnOnce(&mut Mover<'_>)) -> bool {
        let drafts = self.rehearse(budget.allowance(), |mover| {
            act(mover);
            mover.drafts()
        });
        !drafts.is_empty() && budget.try_moves(self, drafts, Reason::Rebalanced)
    }

    /// Tries again whatever was refused before workers moved.
    fn use_freed_room(&mut self, budget: &mut Budget, tenancy: &mut Tenancy<'_>) {
        self.meter();
        self.repair();
        self.drain();
        self.admit(tenancy, true);
        budget.recount(self);
    }
}

fn drained_nodes<'s>(
    snapshot: &'s Snapshot,
    request: &Rebalance,
) -> Result<Vec<&'s str>, ScheduleError> {
    let cluster = &snapshot.cluster;
    let mut nodes = Vec::new();
    for name in &request.drain {
        let named = cluster.nodes_named(name);
        nodes.extend(named.ok_or_else(|| ScheduleError::UnknownPlace(name.clone()))?);
    }
    nodes.retain(|&node| cluster.node(node).state != NodeState::Dead);
    Ok(nodes.into_iter().map(|node| cluster.node(node).name.as_str()).collect())
}
