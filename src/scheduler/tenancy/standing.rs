//! Storm's two orders, which put all topologies in one line, running or not.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::Tenancy;
use crate::model::{Amount, FairOrder};
use crate::placement::Bundle;

impl Tenancy<'_> {
    /// Each tenant's place in line; empty under the orders that go by shares.
    pub(super) fn standings(&self, pool: usize) -> Vec<usize> {
        if !self.has_one_line() {
            return Vec::new();
        }
        let mut tenants: Vec<usize> = self.tenants_of(pool).collect();
        tenants.sort_by_key(|&index| self.tenants[index].rank);
        let mut line = self.by_guarantee(&tenants, pool);
        if self.snapshot.cluster.scheduling().fairness.order == FairOrder::Fifo {
            let newest_first = |&(is_beyond, index): &(bool, usize)| {
                let tenant = &self.tenants[index];
                is_beyond.then_some((Reverse(tenant.history.submitted_at), tenant.is_waiting()))
            };
            line.sort_by_key(newest_first);
        }
        let mut standings = vec![usize::MAX; self.tenants.len()];
        line.into_iter().enumerate().for_each(|(place, (_, index))| standings[index] = place);
        standings
    }

    /// Takes, again and again, the head of the owner that it would put least far beyond its
    /// guarantee, as a share of what is not yet taken. Says for each whether it is beyond.
    fn by_guarantee(&self, tenants: &[usize], pool: usize) -> Vec<(bool, usize)> {
        let mut queues = vec![VecDeque::new(); self.accounts.len()];
        tenants.iter().for_each(|&index| queues[self.tenants[index].owner].push_back(index));
        let mut beyond = vec![Bundle::default(); self.accounts.len()];
        let mut guarantees = Vec::with_capacity(beyond.len());
        for (beyond, account) in beyond.iter_mut().zip(&self.accounts) {
            let guarantee = Bundle::of(&account.owner.guarantee, &self.snapshot.cluster);
            *beyond -= &guarantee;
            guarantees.push((guarantee.cpu, guarantee.memory));
        }
        let capacity = &self.pools[pool].capacity;
        let mut available = capacity.clone();
        let mut line = Vec::with_capacity(tenants.len());
        loop {
            // Storm stops telling owners apart once a resource runs out; the whole pool still does.
            let scale = if available.cpu.min(available.memory) > Amount::ZERO {
                &available
            } else {
                capacity
            };
            let score = |&index: &usize| {
                let (size, beyond) =
                    (&self.tenants[index].size, &beyond[self.tenants[index].owner]);
                let cpu = (beyond.cpu + size.cpu).share_of(scale.cpu);
                (cpu.max((beyond.memory + size.memory).share_of(scale.memory)), index)
            };
            // Of two that are equally far beyond, the larger guarantee is exceeded by the smaller
            // part.
            let tie = |index: usize| {
                let tenant = &self.tenants[index];
                (tenant.is_waiting(), Reverse(guarantees[tenant.owner]), tenant.owner)
            };
            let heads = queues.iter().filter_map(VecDeque::front).map(score);
            let Some((score, index)) =
                heads.min_by(|a, b| a.0.total_cmp(&b.0).then(tie(a.1).cmp(&tie(b.1))))
            else {
                return line;
            };
            let tenant = &self.tenants[index];
            queues[tenant.owner].pop_front();
            beyond[tenant.owner] += &tenant.size;
            available -= &tenant.size;
            line.push((score > 0.0, index));
        }
    }
}
