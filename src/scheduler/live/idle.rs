//! Skips a round that could only repeat the last one.
//!
//! A round is a function of its snapshot and options. If one changed nothing and no event has
//! come since, the next differs only in the time and the vitals. Those reach a round through the
//! excluded nodes, whole tokens, forgiven failures, measurements and the dice of eviction, each
//! checked here.

use crate::model::{Cluster, Rate, State, Status, StrategyChoice, Time, Tokens};
use crate::placement::Effort;
use crate::scheduler::health::Health;
use crate::scheduler::{Options, Outcome, Snapshot, load};

type Settings = (StrategyChoice, Effort, u64, f64);

/// The knowledge that the last round changed nothing.
#[derive(Clone, Debug)]
pub(super) struct Idle {
    settings: Settings,
    /// When a topology's history, or a load that matters, next changes of itself.
    deadline: Option<Time>,
    /// Whether anything waits for room, which a change in load could bring.
    pub wants_room: bool,
}

impl Idle {
    /// `None` unless the round that led from `before` to `outcome` would do the same again.
    pub fn after(before: &Snapshot, options: &Options, outcome: &Outcome) -> Option<Self> {
        let (policy, state) = (before.cluster.scheduling(), &outcome.state);
        let chances =
            [policy.preemption.urgency_probability, policy.preemption.fair_share_probability];
        let rolls_dice = chances.iter().any(|&chance| 0.0 < chance && chance < 1.0)
            && outcome.placement.topologies.iter().any(|entry| entry.status != Status::Placed);
        let is_idle = !rolls_dice
            && outcome.report.cells_skipped.is_empty()
            && state.last_cell == before.state.last_cell
            && state.topologies == before.state.topologies
            && outcome.placement == before.running;
        let deadlines =
            state.topologies.values().filter_map(|it| policy.health.next_forgiveness(it));
        let wants_room = !outcome.refusals.is_empty() || !outcome.undrained.is_empty();
        let deadline = deadlines
            .chain(wants_room.then(|| load::next_change(state, &policy.load)).flatten())
            .min();
        is_idle.then(|| Self { settings: settings(options), deadline, wants_room })
    }

    /// Brings the last outcome and the snapshot up to date, if that is all that a round would do.
    pub fn repeat(&self, snapshot: &mut Snapshot, options: &Options, last: &mut Outcome) -> bool {
        let Snapshot { cluster, state, .. } = snapshot;
        if self.settings != settings(options) || self.deadline.is_some_and(|at| at <= state.now) {
            return false;
        }
        let health = Health::assess(cluster, state);
        if health.excluded != last.report.health.excluded
            || !refill(cluster, &mut last.state, state.now)
        {
            return false;
        }
        state.nodes = health.vitals;
        if let Some(plan) = &last.plan {
            // It has no steps, so this only forgets old starts.
            load::record_starts(state, plan, &cluster.scheduling().load);
        }
        state.tokens = last.state.tokens;
        state.owner_tokens.clone_from(&last.state.owner_tokens);
        last.state.now = state.now;
        last.state.nodes.clone_from(&state.nodes);
        last.state.cells.clone_from(&state.cells);
        true
    }
}

fn settings(options: &Options) -> Settings {
    let Options { strategy, effort, seed, max_down, out_of_time: _, progress: _ } = *options;
    (strategy, effort, seed, max_down)
}

/// Tops up the buckets, and says whether each still has as many whole tokens as before.
fn refill(cluster: &Cluster, state: &mut State, now: Time) -> bool {
    let limits = &cluster.scheduling().limits;
    let rate_of = |name: &str| {
        let owner = cluster.owners().iter().find(|owner| owner.name == name);
        owner.and_then(|owner| owner.rate).or(limits.owner_rate)
    };
    let owners = state.owner_tokens.iter_mut().map(|(name, tokens)| (tokens, rate_of(name)));
    let overall = state.tokens.iter_mut().map(|tokens| (tokens, limits.rate));
    owners.chain(overall).all(|(tokens, rate): (&mut Tokens, Option<Rate>)| {
        let before = tokens.whole();
        *tokens = rate.map_or(*tokens, |rate| tokens.refilled(rate, now));
        tokens.whole() == before
    })
}
