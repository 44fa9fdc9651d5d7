//! Who holds what, and who is due more: the accounts behind admission and eviction.
//!
//! A topology counts for the least that it can be charged, wherever it is placed, so that moving
//! workers never changes anyone's share.

mod bystanders;
mod claims;
mod evictions;
#[cfg(feature = "cli")]
mod headroom;
mod limits;
mod measure;
mod queue;
mod standing;
mod summary;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

pub(super) use bystanders::{Bystanders, Stake};
pub(super) use queue::Queue;

use super::cells::Cells;
use super::report::Eviction;
use super::{Hold, Snapshot};
use crate::model::{Amount, FairOrder, History, Owner, Placement, PriorityClass, Topology};
use crate::placement::{Bundle, Column, Dice};
use bystanders::{Holding, Importance};
use evictions::Contest;
use limits::Bucket;
use measure::{Call, Measure, fair_shares, stated};

/// One topology, by its index in the snapshot.
pub(super) struct Tenant<'a> {
    pub topology: &'a Topology,
    pub history: History,
    /// The cell that it runs in.
    pub cell: Option<usize>,
    /// Whether it had workers before the round, and has not been evicted since.
    pub is_incumbent: bool,
    pub hold: Option<Hold>,
    pub eviction: Option<Eviction>,
    /// Whether a later topology started ahead of it in this round.
    pub was_overtaken: bool,
    /// Its place among all tenants by class, priority and age. It orders one owner's queue.
    pub rank: usize,
    contest: Contest,
    owner: usize,
    class: &'a PriorityClass,
    /// What it counts for: its demand, less `uncounted`.
    size: Bundle,
    /// What it holds on stale nodes.
    uncounted: Bundle,
}

impl Tenant<'_> {
    /// Among equals, what runs comes first.
    fn is_waiting(&self) -> bool {
        self.cell.is_none() && !self.is_incumbent
    }

    fn importance(&self) -> Importance {
        (self.class.priority, self.topology.spec().priority)
    }
}

struct Account<'a> {
    owner: Owner,
    /// By pool.
    bystanders: Option<&'a BTreeMap<usize, Holding>>,
    guarantee: Vec<(Column, Amount)>,
    /// Its running tenants, as rank and index.
    running: BTreeSet<(usize, usize)>,
    /// Those of them that the guarantee covers.
    guaranteed: OnceCell<BTreeSet<usize>>,
    bucket: Option<Bucket>,
}

impl Account<'_> {
    fn bystanders_in(&self, pool: usize) -> Option<&Holding> {
        self.bystanders?.get(&pool)
    }

    fn used_by_bystanders(&self, pool: usize) -> Bundle {
        self.bystanders_in(pool).map(|holding| holding.used.clone()).unwrap_or_default()
    }
}

struct Pool {
    capacity: Bundle,
    /// What has started in this round.
    started: Bundle,
    /// The rest are by owner.
    used: Vec<Bundle>,
    fair: Vec<f64>,
    /// By tenant, under Storm's orders: its place in line.
    standing: Vec<usize>,
}

pub(super) struct Tenancy<'a> {
    pub tenants: Vec<Tenant<'a>>,
    /// Set once the round turns out to depend on more of the bystanders than their sums.
    pub needs_everyone: bool,
    has_bystanders: bool,
    snapshot: &'a Snapshot,
    cells: &'a Cells<'a>,
    measure: Measure,
    accounts: Vec<Account<'a>>,
    pools: Vec<Pool>,
    bucket: Option<Bucket>,
    dice: Dice,
}

impl<'a> Tenancy<'a> {
    pub fn new(snapshot: &'a Snapshot, cells: &'a Cells<'a>, seed: u64) -> Self {
        Self::beside(Bystanders::NONE, snapshot, cells, seed)
    }

    /// For a snapshot that leaves out the bystanders.
    pub fn beside(
        bystanders: &'a Bystanders,
        snapshot: &'a Snapshot,
        cells: &'a Cells<'a>,
        seed: u64,
    ) -> Self {
        let (cluster, state) = (&*snapshot.cluster, &snapshot.state);
        let (accounts, has_bystanders) = (accounts(snapshot, bystanders), !bystanders.is_empty());
        let pool = |pool: usize| Pool {
            capacity: cells.capacity(pool),
            started: Bundle::default(),
            used: accounts.iter().map(|account| account.used_by_bystanders(pool)).collect(),
            fair: Vec::new(),
            standing: Vec::new(),
        };
        let rate = cluster.scheduling().limits.rate;
        let mut tenancy = Self {
            tenants: tenants(snapshot, cells, &accounts),
            needs_everyone: false,
            has_bystanders,
            snapshot,
            cells,
            measure: Measure::new(cluster),
            pools: (0..cells.pools().len()).map(pool).collect(),
            accounts,
            bucket: rate.map(|rate| Bucket::new(rate, state.tokens, state.now)),
            dice: Dice::new(seed ^ state.now.as_millis() as u64),
        };
        for tenant in 0..tenancy.tenants.len() {
            if tenancy.tenants[tenant].hold.is_none() {
                tenancy.set_cell(tenant, cells.home(tenant));
            }
        }
        tenancy.needs_everyone =
            has_bystanders && tenancy.has_one_line() && tenancy.tenants.len() > 1;
        tenancy.revise();
        tenancy
    }

    /// Whether the order is one of Storm's, in which a place in line depends on every topology.
    fn has_one_line(&self) -> bool {
        let order = self.snapshot.cluster.scheduling().fairness.order;
        matches!(order, FairOrder::Guarantee | FairOrder::Fifo)
    }

    /// Works out ranks, fair shares and standings from what runs now, as the next round would.
    /// Says whether that may change anyone's claim.
    pub fn revise(&mut self) -> bool {
        let covered = |this: &Self| -> Vec<bool> {
            (0..this.tenants.len()).map(|index| this.is_guaranteed(index)).collect()
        };
        let before = covered(self);
        self.rank();
        let mut changed = before != covered(self);
        for pool in 0..self.pools.len() {
            let fair = fair_shares(&self.calls(pool, &self.demands(pool)));
            let standing = self.standings(pool);
            let pool = &mut self.pools[pool];
            changed |= pool.fair != fair || pool.standing != standing;
            (pool.fair, pool.standing) = (fair, standing);
        }
        changed
    }

    fn rank(&mut self) {
        let mut ranked: Vec<usize> = (0..self.tenants.len()).collect();
        ranked.sort_by_cached_key(|&index| {
            let tenant = &self.tenants[index];
            let (spec, age) = (tenant.topology.spec(), tenant.history.submitted_at);
            (tenant.class.priority, spec.priority, age, tenant.is_waiting(), &spec.name)
        });
        for account in &mut self.accounts {
            account.running.clear();
            account.guaranteed.take();
        }
        for (rank, index) in ranked.into_iter().enumerate() {
            let tenant = &mut self.tenants[index];
            tenant.rank = rank;
            self.accounts[tenant.owner].running.extend(tenant.cell.map(|_| (rank, index)));
        }
    }

    /// Counts the workers that the round leaves on stale nodes, as the next round would.
    pub fn recount(&mut self, placement: &Placement) {
        let (cells, cluster) = (self.cells, &self.snapshot.cluster);
        for (index, (shape, entry)) in cells.shapes.iter().zip(&placement.topologies).enumerate() {
            let (size, cell) =
                (cells.health.counted(shape, Some(entry), cluster), self.tenants[index].cell);
            if size != self.tenants[index].size {
                self.set_cell(index, None);
                self.tenants[index].size = size;
                self.set_cell(index, cell);
            }
        }
    }

    /// Counts a tenant as running in a cell, or nowhere.
    pub fn set_cell(&mut self, index: usize, cell: Option<usize>) {
        let tenant = &mut self.tenants[index];
        let account = &mut self.accounts[tenant.owner];
        if let Some(before) = std::mem::replace(&mut tenant.cell, cell) {
            self.pools[self.cells.pool_of(before)].used[tenant.owner] -= &tenant.size;
            account.running.remove(&(tenant.rank, index));
        }
        if let Some(cell) = cell {
            self.pools[self.cells.pool_of(cell)].used[tenant.owner] += &tenant.size;
            account.running.insert((tenant.rank, index));
        }
        account.guaranteed.take();
    }

    /// Whether the tenant runs within its owner's guarantee, or would if it started.
    ///
    /// The guarantee covers an owner's most important running topologies, as far as they fit whole.
    /// It is a floor: one that waits must fit in it beside all that its owner runs, covered or not.
    pub fn is_guaranteed(&self, index: usize) -> bool {
        let tenant = &self.tenants[index];
        let account = &self.accounts[tenant.owner];
        if account.guarantee.is_empty() {
            return false;
        }
        let has_room = |sum: &Bundle, size: &Bundle| {
            account.guarantee.iter().all(|&(column, most)| column.of(sum) + column.of(size) <= most)
                && account.guarantee.iter().any(|&(column, _)| column.of(size) > Amount::ZERO)
        };
        if tenant.cell.is_none() {
            let mut used = Bundle::default();
            self.pools.iter().for_each(|pool| used += &pool.used[tenant.owner]);
            return has_room(&used, &tenant.size);
        }
        let covered = account.guaranteed.get_or_init(|| {
            let (mut covered, mut sum) = (BTreeSet::new(), Bundle::default());
            for &(_, running) in &account.running {
                if has_room(&sum, &self.tenants[running].size) {
                    sum += &self.tenants[running].size;
                    covered.insert(running);
                }
            }
            covered
        });
        covered.contains(&index)
    }

    /// What a tenant's owner holds in a pool once the tenant runs there.
    fn use_with(&self, index: usize, pool: usize) -> Bundle {
        let tenant = &self.tenants[index];
        let mut used = self.pools[pool].used[tenant.owner].clone();
        if tenant.cell.is_none() {
            used += &tenant.size;
        }
        used
    }

    fn share(&self, bundle: &Bundle, pool: usize) -> f64 {
        self.measure.share(bundle, &self.pools[pool].capacity)
    }

    /// An owner's share over its weight: what fairness evens out.
    fn level(&self, owner: usize, used: &Bundle, pool: usize) -> f64 {
        self.share(used, pool) / self.accounts[owner].owner.weight
    }

    /// The tenants that run in a pool, or wait and may use it.
    fn tenants_of(&self, pool: usize) -> impl Iterator<Item = usize> {
        (0..self.tenants.len()).filter(move |&index| {
            let tenant = &self.tenants[index];
            match tenant.cell {
                Some(cell) => self.cells.pool_of(cell) == pool,
                None => {
                    !tenant.hold.as_ref().is_some_and(Hold::is_final)
                        && self.cells.may_use_pool(tenant.topology, pool)
                }
            }
        })
    }

    /// By owner.
    fn demands(&self, pool: usize) -> Vec<Bundle> {
        let mut demands: Vec<Bundle> =
            self.accounts.iter().map(|account| account.used_by_bystanders(pool)).collect();
        for tenant in self.tenants_of(pool).map(|index| &self.tenants[index]) {
            demands[tenant.owner] += &tenant.size;
        }
        demands
    }

    fn calls(&self, pool: usize, demands: &[Bundle]) -> Vec<Call> {
        let call = |(account, demand): (&Account<'_>, &Bundle)| Call {
            weight: account.owner.weight,
            guarantee: self
                .share(&Bundle::of(&account.owner.guarantee, &self.snapshot.cluster), pool),
            demand: self.share(demand, pool),
        };
        self.accounts.iter().zip(demands).map(call).collect()
    }
}

/// The listed owners and those that topologies name, sorted by name.
fn accounts<'a>(snapshot: &Snapshot, bystanders: &'a Bystanders) -> Vec<Account<'a>> {
    let (cluster, state) = (&*snapshot.cluster, &snapshot.state);
    let mut owners: BTreeMap<&str, Owner> =
        cluster.owners().iter().map(|o| (&*o.name, o.clone())).collect();
    let named = snapshot.topologies.iter().map(|topology| &*topology.spec().owner);
    for name in named.chain(bystanders.owners()) {
        owners.entry(name).or_insert_with_key(|name| Owner::new(*name));
    }
    let account = |owner: Owner| {
        let rate = owner.rate.or(cluster.scheduling().limits.owner_rate);
        Account {
            bystanders: bystanders.of(&owner.name),
            guarantee: stated(&owner.guarantee, cluster),
            running: BTreeSet::new(),
            guaranteed: OnceCell::new(),
            bucket: rate.map(|rate| {
                Bucket::new(rate, state.owner_tokens.get(&owner.name).copied(), state.now)
            }),
            owner,
        }
    };
    owners.into_values().map(account).collect()
}

fn tenants<'a>(
    snapshot: &'a Snapshot,
    cells: &Cells<'_>,
    accounts: &[Account<'_>],
) -> Vec<Tenant<'a>> {
    let (cluster, state) = (&*snapshot.cluster, &snapshot.state);
    let policy = cluster.scheduling();
    let tenant = |(index, topology): (usize, &'a std::sync::Arc<Topology>)| {
        let spec = topology.spec();
        let mut history = state.topologies.get(&spec.name).cloned().unwrap_or_default();
        history.submitted_at.get_or_insert(state.now);
        let class = policy.class(spec.class.as_deref());
        let is_incumbent = cells.running(index).is_some();
        let undefined_class = spec.class.clone().filter(|_| class.is_none());
        let hold = if history.cancelled {
            Some(Hold::Cancelled)
        } else if history.failures >= policy.queue.max_failures {
            Some(Hold::Terminated { failures: history.failures })
        } else {
            // A misspelt name must not stop what runs.
            let undefined = undefined_class.map(|name| Hold::Undefined { key: "class", name });
            undefined.or_else(|| cells.undefined_for(topology)).filter(|_| !is_incumbent)
        };
        let shape = &cells.shapes[index];
        let mut uncounted = shape.demand();
        let size = cells.health.counted(shape, cells.running(index), cluster);
        uncounted -= &size;
        Tenant {
            topology,
            history,
            cell: None,
            is_incumbent,
            hold,
            eviction: None,
            was_overtaken: false,
            rank: 0,
            contest: Contest::default(),
            owner: accounts.partition_point(|account| account.owner.name < spec.owner),
            class: class.unwrap_or_else(|| policy.fallback_class()),
            size,
            uncounted,
        }
    };
    snapshot.topologies.iter().enumerate().map(tenant).collect()
}
