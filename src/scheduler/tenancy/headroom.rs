//! How much more an owner may start before its limit holds it back.

use super::Tenancy;
use super::limits::TOLERANCE;
use crate::model::Amount;
use crate::scheduler::Hold;

impl Tenancy<'_> {
    /// How many more like a tenant the owner limit allows in a pool, and the hold on the next.
    /// `elsewhere` more are supposed to run in other pools, where they use up the guarantee.
    pub fn headroom(&self, index: usize, pool: usize, elsewhere: u64) -> Option<(u64, Hold)> {
        let tenant = &self.tenants[index];
        let (capacity, used) = (&self.pools[pool].capacity, &self.pools[pool].used[tenant.owner]);
        let binding = self.owner_limits(tenant.owner).filter_map(|(resource, column, fraction)| {
            let [used, each] =
                [used, &tenant.size].map(|it| column.of(it).share_of(column.of(capacity)));
            let left = fraction + TOLERANCE - used;
            let hold = Hold::OwnerLimit { resource: resource.to_owned(), fraction };
            (each > 0.0 || left < 0.0).then(|| ((left / each) as u64, hold))
        });
        let (allowed, hold) = binding.min_by_key(|(allowed, _)| *allowed)?;
        Some((allowed.max(self.guaranteed_copies(index).saturating_sub(elsewhere)), hold))
    }

    /// No limit holds back what the guarantee covers.
    fn guaranteed_copies(&self, index: usize) -> u64 {
        let tenant = &self.tenants[index];
        let account = &self.accounts[tenant.owner];
        let covered = account.running.iter().filter(|&&(_, running)| self.is_guaranteed(running));
        let needed =
            account.guarantee.iter().filter(|(column, _)| column.of(&tenant.size) > Amount::ZERO);
        let copies = needed.map(|&(column, most)| {
            let sizes = covered.clone().map(|&(_, running)| column.of(&self.tenants[running].size));
            (most - sizes.sum()).holds(column.of(&tenant.size))
        });
        copies.min().map_or(0, u64::from)
    }
}
