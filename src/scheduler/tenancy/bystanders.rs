//! What the owners hold through the running topologies that a round leaves out.

use std::collections::BTreeMap;

use super::Tenancy;
use crate::placement::Bundle;

/// The priority of a topology's class, and then its own. Higher gives way first.
pub(super) type Importance = (u32, u32);

/// What one running topology adds to its owner's account.
#[derive(Clone, Debug)]
pub(in crate::scheduler) struct Stake {
    owner: String,
    pool: usize,
    size: Bundle,
    /// `None` if its class cannot be evicted.
    importance: Option<Importance>,
}

/// One owner's stakes in one pool.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Holding {
    pub used: Bundle,
    pub running: usize,
    /// How many can be evicted, by importance.
    pub evictable: BTreeMap<Importance, usize>,
}

/// Sums of stakes, by owner and then by pool. None is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::scheduler) struct Bystanders(BTreeMap<String, BTreeMap<usize, Holding>>);

impl Bystanders {
    pub const NONE: &Self = &Self(BTreeMap::new());

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, stake: &Stake) {
        let holding = self.0.entry(stake.owner.clone()).or_default().entry(stake.pool).or_default();
        holding.used += &stake.size;
        holding.running += 1;
        if let Some(importance) = stake.importance {
            *holding.evictable.entry(importance).or_default() += 1;
        }
    }

    /// Undoes `add`.
    pub fn remove(&mut self, stake: &Stake) {
        let Some(pools) = self.0.get_mut(&stake.owner) else { return };
        let Some(holding) = pools.get_mut(&stake.pool) else { return };
        holding.used -= &stake.size;
        holding.running -= 1;
        holding.evictable.retain(|&importance, count| {
            *count -= usize::from(Some(importance) == stake.importance);
            *count > 0
        });
        pools.retain(|_, holding| holding.running > 0);
        if pools.is_empty() {
            self.0.remove(&stake.owner);
        }
    }

    pub(super) fn owners(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn of(&self, owner: &str) -> Option<&BTreeMap<usize, Holding>> {
        self.0.get(owner)
    }
}

impl Tenancy<'_> {
    pub fn has_bystanders(&self) -> bool {
        self.has_bystanders
    }

    /// The stake of a tenant that runs in a cell.
    pub fn stake(&self, index: usize, cell: usize) -> Stake {
        let tenant = &self.tenants[index];
        Stake {
            owner: tenant.topology.spec().owner.clone(),
            pool: self.cells.pool_of(cell),
            size: tenant.size.clone(),
            importance: tenant.class.preemptible.then(|| tenant.importance()),
        }
    }
}
