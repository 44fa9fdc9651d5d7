//! What the accounts leave behind: the round's report and the next state.

use super::measure::fair_shares;
use super::{Account, Tenancy, Tenant};
use crate::model::{History, State};
use crate::scheduler::report::{OwnerReport, RoundReport, TopologyReport};

impl Tenancy<'_> {
    /// Without the cells, which the caller knows, and without the owners.
    pub fn report(&self) -> RoundReport {
        let topologies: Vec<TopologyReport> =
            (0..self.tenants.len()).map(|index| self.of_topology(index)).collect();
        let count = |wanted: fn(&&TopologyReport) -> bool| topologies.iter().filter(wanted).count();
        RoundReport {
            started: count(|topology| topology.started),
            preempted: count(|topology| topology.eviction.is_some()),
            waiting: count(|topology| topology.cell.is_none()),
            topologies,
            ..RoundReport::default()
        }
    }

    pub fn owners(&self) -> Vec<OwnerReport> {
        (0..self.pools.len()).flat_map(|pool| self.of_owners(pool)).collect()
    }

    /// The state for the next round, but for the nodes. It forgets the topologies that are gone.
    pub fn next_state(&self) -> State {
        // One that started and gave way again within the round has overtaken nobody.
        let any_started = self.tenants.iter().any(|it| it.cell.is_some() && !it.is_incumbent);
        let now = self.snapshot.state.now;
        let history = |tenant: &Tenant<'_>| {
            (tenant.topology.name().to_owned(), next_history(tenant, any_started))
        };
        let tokens =
            |account: &Account<'_>| Some((account.owner.name.clone(), account.bucket?.tokens));
        let State { cells, last_cell, .. } = &self.snapshot.state;
        State {
            now,
            topologies: self.tenants.iter().map(history).collect(),
            nodes: Default::default(),
            cells: cells.clone(),
            last_cell: last_cell.clone(),
            tokens: self.bucket.map(|bucket| bucket.tokens),
            owner_tokens: self.accounts.iter().filter_map(tokens).collect(),
        }
    }

    fn of_topology(&self, index: usize) -> TopologyReport {
        let tenant = &self.tenants[index];
        TopologyReport {
            name: tenant.topology.name().to_owned(),
            owner: tenant.topology.spec().owner.clone(),
            class: tenant.class.name.clone(),
            cell: tenant.cell.map(|cell| self.cells.cell(cell).name.clone()),
            started: tenant.cell.is_some() && !tenant.is_incumbent,
            guaranteed: tenant.cell.is_some() && self.is_guaranteed(index),
            eviction: tenant.eviction.clone(),
            hold: tenant.hold.clone(),
        }
    }

    fn of_owners(&self, pool: usize) -> Vec<OwnerReport> {
        let cluster = &self.snapshot.cluster;
        let demands = self.demands(pool);
        let calls = self.calls(pool, &demands);
        let fair = fair_shares(&calls);
        let unseen = |account: &Account<'_>| account.bystanders_in(pool).map_or(0, |it| it.running);
        let mut counts: Vec<_> = self.accounts.iter().map(|it| [unseen(it), 0]).collect();
        for tenant in self.tenants_of(pool).map(|index| &self.tenants[index]) {
            counts[tenant.owner][usize::from(tenant.cell.is_none())] += 1;
        }
        let report = |index: usize| {
            let (owner, used) = (&self.accounts[index].owner, &self.pools[pool].used[index]);
            OwnerReport {
                owner: owner.name.clone(),
                pool: self.cells.pools()[pool].to_owned(),
                weight: owner.weight,
                guarantee: owner.guarantee.clone(),
                used: used.to_resources(cluster),
                demand: demands[index].to_resources(cluster),
                guaranteed_share: calls[index].guarantee,
                fair_share: fair[index],
                used_share: self.share(used, pool),
                demand_share: calls[index].demand,
                running: counts[index][0],
                waiting: counts[index][1],
            }
        };
        let is_present =
            |&index: &usize| counts[index] != [0, 0] || !self.accounts[index].guarantee.is_empty();
        (0..self.accounts.len()).filter(is_present).map(report).collect()
    }
}

fn next_history(tenant: &Tenant<'_>, any_started: bool) -> History {
    let history = tenant.history.clone();
    if tenant.cell.is_some() {
        return History { overtaken: 0, preempted_by: None, ..history };
    }
    History {
        overtaken: history.overtaken.saturating_add(u32::from(tenant.was_overtaken && any_started)),
        preempted_by: tenant
            .eviction
            .as_ref()
            .map(|eviction| eviction.by.clone())
            .or(history.preempted_by),
        ..history
    }
}
