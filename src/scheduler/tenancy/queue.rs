//! The order in which waiting topologies get their turn. It changes as shares do.

use std::collections::BTreeSet;

use super::Tenancy;

/// Earlier sorts first; the order of the fields is the policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    is_beyond_guarantee: bool,
    class: u32,
    /// The owner's level once the tenant runs, as the bits of a float that is not negative;
    /// or the tenant's place in one of Storm's orders.
    share: u64,
    /// Among equals, the one that has waited longest.
    submitted_at: Option<crate::model::Time>,
    owner: usize,
}

/// One queue for each owner, and the turn of each one's head.
pub(crate) struct Queue {
    pool: usize,
    /// By owner: position and tenant.
    waiting: Vec<BTreeSet<((u32, usize), usize)>>,
    turns: Vec<Option<Turn>>,
    heads: BTreeSet<Turn>,
    /// The owner whose head was taken last, and whose share may since have changed.
    last: Option<usize>,
}

impl Queue {
    pub fn new(tenancy: &Tenancy<'_>, cell: usize, tenants: impl Iterator<Item = usize>) -> Self {
        let owners = tenancy.accounts.len();
        let mut queue = Self {
            pool: tenancy.cells.pool_of(cell),
            waiting: vec![BTreeSet::new(); owners],
            turns: vec![None; owners],
            heads: BTreeSet::new(),
            last: None,
        };
        tenants.for_each(|tenant| _ = queue.enter(tenancy, tenant));
        (0..owners).for_each(|owner| queue.refresh(tenancy, owner));
        queue
    }

    /// Queues a tenant that has just been evicted.
    pub fn push(&mut self, tenancy: &Tenancy<'_>, tenant: usize) {
        let owner = self.enter(tenancy, tenant);
        self.refresh(tenancy, owner);
    }

    pub fn pop(&mut self, tenancy: &Tenancy<'_>) -> Option<usize> {
        if let Some(owner) = self.last.take() {
            self.refresh(tenancy, owner);
        }
        let owner = self.heads.first()?.owner;
        self.last = Some(owner);
        self.waiting[owner].pop_first().map(|(_, tenant)| tenant)
    }

    fn enter(&mut self, tenancy: &Tenancy<'_>, index: usize) -> usize {
        let tenant = &tenancy.tenants[index];
        let place = tenancy.pools[self.pool].standing.get(index).copied().unwrap_or(tenant.rank);
        self.waiting[tenant.owner].insert(((tenant.class.priority, place), index));
        tenant.owner
    }

    fn refresh(&mut self, tenancy: &Tenancy<'_>, owner: usize) {
        let turn = self.waiting[owner].first().map(|&(_, index)| {
            let level =
                || tenancy.level(owner, &tenancy.use_with(index, self.pool), self.pool).to_bits();
            let tenant = &tenancy.tenants[index];
            Turn {
                is_beyond_guarantee: !tenancy.is_guaranteed(index),
                class: tenant.class.priority,
                share: tenancy.pools[self.pool]
                    .standing
                    .get(index)
                    .map_or_else(level, |&place| place as u64),
                submitted_at: tenant.history.submitted_at,
                owner,
            }
        });
        if let Some(old) = std::mem::replace(&mut self.turns[owner], turn) {
            self.heads.remove(&old);
        }
        self.heads.extend(turn);
    }
}
