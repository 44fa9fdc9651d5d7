//! What a simulation comes to, overall and for each owner.

use std::collections::BTreeMap;

use serde::Serialize;

use super::books::{Account, Books, Meter};
use crate::model::{CPU, MEMORY, NodeState, Time};

const JOULES_IN_A_KWH: f64 = 3.6e6;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Summary {
    pub simulated_seconds: f64,
    pub rounds: u64,
    pub outages: u64,
    pub node_down_seconds: f64,
    pub overall: Figures,
    pub owners: Vec<OwnerFigures>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct OwnerFigures {
    pub owner: String,
    #[serde(flatten)]
    pub figures: Figures,
    /// By pool, averaged over time.
    pub shares: BTreeMap<String, Shares>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Shares {
    pub fair: f64,
    pub actual: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Figures {
    #[serde(flatten)]
    pub counts: Counts,
    pub wait_seconds: Waits,
    /// By resource: the share of the cluster that was reserved, averaged over time.
    pub utilisation: BTreeMap<String, f64>,
    /// Summed over topologies, as is the next.
    pub running_seconds: f64,
    pub degraded_seconds: f64,
    /// The mean over the whole topologies, weighted by time.
    pub network_cost: Option<f64>,
    /// For an owner, only what its work adds to idle nodes' draw.
    pub energy_kwh: f64,
}

/// `submitted` is the sum of the next five.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Counts {
    pub submitted: u64,
    pub succeeded: u64,
    pub cancelled: u64,
    pub terminated: u64,
    pub running_at_end: u64,
    pub waiting_at_end: u64,
    pub preemptions: u64,
    pub failed_launches: u64,
    /// The times that a topology lost all its workers, and found no room for new ones.
    pub lost: u64,
    /// Of workers.
    pub forced_restarts: u64,
    pub chosen_restarts: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Waits {
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
    pub max: f64,
}

impl Books {
    pub(super) fn summary(&self, start: Time, end: Time) -> Summary {
        let of_owner = |account: &Account| {
            let mean = |sum: f64| sum / self.samples.max(1) as f64;
            let shares = account.shares.iter().map(|(pool, &[fair, actual])| {
                (pool.clone(), Shares { fair: mean(fair), actual: mean(actual) })
            });
            let figures = self.figures(std::slice::from_ref(account), start, end);
            OwnerFigures { owner: account.name.clone(), figures, shares: shares.collect() }
        };
        let energy_kwh = self.watts.total(end) / JOULES_IN_A_KWH;
        Summary {
            simulated_seconds: end.since(start).as_secs_f64(),
            rounds: self.rounds,
            outages: self.outages,
            node_down_seconds: self.nodes_down.total(end),
            overall: Figures { energy_kwh, ..self.figures(&self.accounts, start, end) },
            owners: self.accounts.iter().map(of_owner).collect(),
        }
    }

    fn figures(&self, accounts: &[Account], start: Time, end: Time) -> Figures {
        let total = |meter: &dyn Fn(&Account) -> &Meter| {
            accounts.iter().map(|it| meter(it).total(end)).sum::<f64>()
        };
        let utilisation = self.capacities().enumerate().map(|(index, (name, capacity))| {
            let offered = capacity * end.since(start).as_secs_f64();
            (
                name.to_owned(),
                if offered > 0.0 { total(&|it| &it.reserved[index]) / offered } else { 0.0 },
            )
        });
        let costed = total(&|it| &it.costed);
        Figures {
            counts: Counts::sum(accounts),
            wait_seconds: Waits::of(accounts.iter().flat_map(|it| &it.waits).copied().collect()),
            utilisation: utilisation.collect(),
            running_seconds: total(&|it| &it.running),
            degraded_seconds: total(&|it| &it.degraded),
            network_cost: (costed > 0.0).then(|| total(&|it| &it.costs) / costed),
            energy_kwh: total(&|it| &it.watts) / JOULES_IN_A_KWH,
        }
    }

    /// In the order of an account's `reserved`, over the nodes that the file does not call dead.
    pub(super) fn capacities(&self) -> impl Iterator<Item = (&str, f64)> {
        let cluster = &self.cluster;
        let names =
            [CPU, MEMORY].into_iter().chain(cluster.custom_resources().iter().map(String::as_str));
        names.map(move |name| {
            let living = cluster
                .node_ids()
                .map(|id| cluster.node(id))
                .filter(|it| it.state != NodeState::Dead);
            let amounts = living.map(|node| &node.machine.capacity).map(|offer| match name {
                CPU => offer.cpu,
                MEMORY => offer.memory_mb,
                custom => offer.custom(custom),
            });
            (name, amounts.map(|amount| amount.to_f64()).sum())
        })
    }
}

impl Counts {
    pub(super) fn sum(accounts: &[Account]) -> Self {
        let sum =
            |count: fn(&Self) -> u64| accounts.iter().map(|account| count(&account.counts)).sum();
        Self {
            submitted: sum(|it| it.submitted),
            succeeded: sum(|it| it.succeeded),
            cancelled: sum(|it| it.cancelled),
            terminated: sum(|it| it.terminated),
            running_at_end: sum(|it| it.running_at_end),
            waiting_at_end: sum(|it| it.waiting_at_end),
            preemptions: sum(|it| it.preemptions),
            failed_launches: sum(|it| it.failed_launches),
            lost: sum(|it| it.lost),
            forced_restarts: sum(|it| it.forced_restarts),
            chosen_restarts: sum(|it| it.chosen_restarts),
        }
    }
}

impl Waits {
    fn of(mut waits: Vec<f32>) -> Self {
        waits.sort_unstable_by(f32::total_cmp);
        let at = |share: f64| {
            let rank = (share * waits.len() as f64).ceil() as usize;
            waits
                .get(rank.saturating_sub(1))
                .map_or(0.0, |&wait| (f64::from(wait) * 1000.0).round() / 1000.0)
        };
        let mean =
            waits.iter().fold(0.0, |sum, &wait| sum + f64::from(wait)) / waits.len().max(1) as f64;
        Self { mean, p50: at(0.5), p95: at(0.95), max: at(1.0) }
    }
}
