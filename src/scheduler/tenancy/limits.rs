//! Limits on what starts: fractions of a pool, rates, and a cell's minimum size.

use super::Tenancy;
use super::measure::{by_column, stated};
use crate::model::{Rate, Time, Tokens};
use crate::placement::Column;
use crate::scheduler::Hold;

/// Shares that differ by less than this are equal.
pub(super) const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bucket {
    burst: u32,
    pub tokens: Tokens,
}

impl Bucket {
    pub fn new(rate: Rate, saved: Option<Tokens>, now: Time) -> Self {
        let full = Tokens::new(f64::from(rate.burst), now);
        Self { burst: rate.burst, tokens: saved.map_or(full, |saved| saved.refilled(rate, now)) }
    }

    fn hold(self, needed: u32, of_owner: bool) -> Option<Hold> {
        let left = self.tokens.whole();
        (left < needed).then_some(Hold::Rate { of_owner, needed, left, burst: self.burst })
    }
}

impl Tenancy<'_> {
    /// The limit that keeps a tenant from starting in a cell now. Repairs are exempt.
    pub fn limit_on(&self, index: usize, cell: usize) -> Option<Hold> {
        let tenant = &self.tenants[index];
        if tenant.is_incumbent {
            return None;
        }
        let (cluster, pool) = (&*self.snapshot.cluster, self.cells.pool_of(cell));
        if let Some(hold) = self.below_minimum(index, cell) {
            return Some(hold);
        }
        let (limits, account) = (&cluster.scheduling().limits, &self.accounts[tenant.owner]);
        let capacity = &self.pools[pool].capacity;
        for (resource, column, fraction) in self.owner_limits(tenant.owner) {
            let share = column.of(&self.use_with(index, pool)).share_of(column.of(capacity));
            if share > fraction + TOLERANCE && !self.is_guaranteed(index) {
                return Some(Hold::OwnerLimit { resource: resource.to_owned(), fraction });
            }
        }
        let needed = tenant.size.slots as u32;
        let buckets = [(account.bucket, true), (self.bucket, false)].into_iter();
        let short = buckets.filter_map(|(bucket, of_owner)| bucket?.hold(needed, of_owner));
        short.max_by_key(Hold::is_final).or_else(|| {
            // Tested before the tenant is counted, so that one larger than the limit can still
            // start.
            let reached =
                by_column(&limits.round, cluster).into_iter().find(|&(_, column, fraction)| {
                    column.of(&self.pools[pool].started).share_of(column.of(capacity))
                        >= fraction - TOLERANCE
                });
            reached.map(|(resource, _, fraction)| Hold::RoundLimit {
                resource: resource.to_owned(),
                fraction,
            })
        })
    }

    pub fn below_minimum(&self, index: usize, cell: usize) -> Option<Hold> {
        let (size, cell) = (&self.tenants[index].size, self.cells.cell(cell));
        let minimum = stated(&cell.min_topology, &self.snapshot.cluster);
        let is_below = minimum.iter().any(|&(column, least)| column.of(size) < least);
        is_below.then(|| Hold::BelowMinimum { cell: cell.name.clone() })
    }

    /// An owner's own limits, and the general ones for the other resources.
    pub(super) fn owner_limits(&self, owner: usize) -> impl Iterator<Item = (&str, Column, f64)> {
        let (cluster, own) = (&*self.snapshot.cluster, &self.accounts[owner].owner.limit);
        let general = by_column(&cluster.scheduling().limits.owner, cluster).into_iter();
        general.filter(|entry| !own.contains_key(entry.0)).chain(by_column(own, cluster))
    }

    /// Counts a tenant as running, and against the limits unless it is being repaired.
    pub fn start(&mut self, index: usize, cell: usize) {
        self.set_cell(index, Some(cell));
        self.tenants[index].hold = None;
        self.spend(index, cell, 1);
    }

    /// Undoes `start`.
    pub fn withdraw(&mut self, index: usize, cell: usize) {
        self.set_cell(index, None);
        self.spend(index, cell, -1);
    }

    fn spend(&mut self, index: usize, cell: usize, sign: i32) {
        let tenant = &self.tenants[index];
        if tenant.is_incumbent {
            return;
        }
        let started = &mut self.pools[self.cells.pool_of(cell)].started;
        if sign > 0 {
            *started += &tenant.size
        } else {
            *started -= &tenant.size
        }
        for bucket in
            [&mut self.bucket, &mut self.accounts[tenant.owner].bucket].into_iter().flatten()
        {
            bucket.tokens.left -= f64::from(sign) * tenant.size.slots as f64;
        }
    }
}
