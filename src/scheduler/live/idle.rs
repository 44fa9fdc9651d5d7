//! Skips a round that could only repeat the last one.
//!
//! A round is a function of its snapshot and options. If one changed nothing and no event has
//! come since, the next differs only in the time and the vitals. Those reach a round through the
//! excluded nodes and forgiven failures, which `Warm` watches, and through whole tokens,
//! measurements and the dice of eviction, which are checked here.

use std::time::Duration;

use crate::model::{Cluster, Rate, State, Status, StrategyChoice, Time, Tokens};
use crate::placement::Effort;
use crate::scheduler::{Options, Outcome, Snapshot, load};

type Settings = (StrategyChoice, Effort, u64, f64);

/// The knowledge that the last round changed nothing.
#[derive(Clone, Debug)]
pub(super) struct Idle {
    settings: Settings,
    /// When a bucket, or a load that matters, next changes of itself.
    pub deadline: Option<Time>,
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
            && outcome.placement == before.running
            && state
                .topologies
                .iter()
                .all(|(name, it)| before.state.topologies.get(name) == Some(it));
        is_idle.then(|| {
            let wants_room = !outcome.refusals.is_empty() || !outcome.undrained.is_empty();
            let load = wants_room.then(|| load::next_change(&before.state, &policy.load)).flatten();
            let token = (outcome.report.waiting > 0).then(|| next_token(&before.cluster, state));
            let deadline = load.into_iter().chain(token.flatten()).min();
            Self { settings: settings(options), deadline, wants_room }
        })
    }

    pub fn holds(&self, options: &Options, now: Time) -> bool {
        self.settings == settings(options) && self.deadline.is_none_or(|at| now < at)
    }
}

fn settings(options: &Options) -> Settings {
    let Options { strategy, effort, seed, max_down, out_of_time: _, progress: _ } = *options;
    (strategy, effort, seed, max_down)
}

/// Tops up the buckets, as a round would.
pub(super) fn refill(cluster: &Cluster, state: &mut State) {
    let now = state.now;
    let owners = state.owner_tokens.iter_mut().map(|(name, it)| (it, owner_rate(cluster, name)));
    let overall = state.tokens.iter_mut().map(|it| (it, cluster.scheduling().limits.rate));
    for (tokens, rate) in owners.chain(overall) {
        *tokens = rate.map_or(*tokens, |rate| tokens.refilled(rate, now));
    }
}

/// When a bucket next gains a whole token.
fn next_token(cluster: &Cluster, state: &State) -> Option<Time> {
    let owners = state.owner_tokens.iter().map(|(name, it)| (it, owner_rate(cluster, name)));
    let overall = state.tokens.iter().map(|it| (it, cluster.scheduling().limits.rate));
    let next = |(tokens, rate): (&Tokens, Option<Rate>)| {
        let rate = rate.filter(|rate| tokens.whole() < rate.burst)?;
        let seconds = (f64::from(tokens.whole() + 1) - tokens.left) / rate.per_second;
        // Rounded down, since a round too early only finds that it is.
        Some(tokens.at + Duration::try_from_secs_f64(seconds.max(0.001)).ok()?)
    };
    owners.chain(overall).filter_map(next).min()
}

fn owner_rate(cluster: &Cluster, name: &str) -> Option<Rate> {
    let owner = cluster.owners().iter().find(|owner| owner.name == name);
    owner.and_then(|owner| owner.rate).or(cluster.scheduling().limits.owner_rate)
}
