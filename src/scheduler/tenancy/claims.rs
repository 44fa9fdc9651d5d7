//! Who may evict whom, least important first.
//!
//! Every claim is strict, so that the evicted cannot claim the room straight back.

use std::cmp::Reverse;

use super::Tenancy;
use super::bystanders::Importance;
use super::limits::TOLERANCE;
use crate::placement::Bundle;
use crate::scheduler::report::Claim;

/// The running tenants of one owner that a claimant might evict.
struct Stack {
    owner: usize,
    /// The least important last.
    tenants: Vec<(usize, Claim)>,
    /// What the owner holds once those taken so far are gone.
    kept: Bundle,
    /// The sizes of those taken for fair share.
    taken: Vec<Bundle>,
}

/// All that a claim depends on of the topology that it is against.
#[derive(Clone, Copy)]
struct Rival {
    owner: usize,
    importance: Importance,
    is_incumbent: bool,
    /// Under Storm's orders: its place in line.
    place: Option<usize>,
}

/// Yields victims, least important first. Evicting any of those yielded, or all, is justified.
pub(crate) struct Victims<'t, 'a> {
    tenancy: &'t Tenancy<'a>,
    pool: usize,
    /// The level of the claimant's owner once the claimant runs.
    level: f64,
    stacks: Vec<Stack>,
    /// Those that may go alone, but not on top of those yielded before them.
    pub passed_over: Vec<(usize, Claim)>,
}

impl<'a> Tenancy<'a> {
    /// Whether a claimant might evict anyone, bystanders included. Only a no is certain.
    pub fn may_have_claim(&self, claimant: usize, cell: usize) -> bool {
        let (pool, ours) = (self.cells.pool_of(cell), &self.tenants[claimant]);
        // Which running topologies a guarantee covers depends on them all.
        let may_be_covered = ours.cell.is_some() && !self.accounts[ours.owner].guarantee.is_empty();
        let is_guaranteed = may_be_covered || self.is_guaranteed(claimant);
        let victims = self.no_victims(claimant, pool);
        self.has_one_line()
            || self.accounts.iter().enumerate().any(|(owner, account)| {
                let has_more = victims.has_more(owner, &self.pools[pool].used[owner]);
                let least = account.bystanders_in(pool).and_then(|it| it.evictable.keys().last());
                let unseen = least.map(|&importance| Rival {
                    owner,
                    importance,
                    is_incumbent: true,
                    place: None,
                });
                let seen = account.running.iter().map(|&(_, victim)| self.rival(victim, pool));
                seen.chain(unseen)
                    .any(|it| self.claim(claimant, is_guaranteed, it, has_more, pool).is_some())
            })
    }

    fn no_victims(&self, claimant: usize, pool: usize) -> Victims<'_, 'a> {
        let level = self.level(self.tenants[claimant].owner, &self.use_with(claimant, pool), pool);
        Victims { tenancy: self, pool, level, stacks: Vec::new(), passed_over: Vec::new() }
    }

    fn rival(&self, index: usize, pool: usize) -> Rival {
        let tenant = &self.tenants[index];
        Rival {
            owner: tenant.owner,
            importance: tenant.importance(),
            is_incumbent: tenant.is_incumbent,
            place: self.pools[pool].standing.get(index).copied(),
        }
    }

    pub fn victims(&self, claimant: usize, cell: usize) -> Victims<'_, 'a> {
        let pool = self.cells.pool_of(cell);
        let mut victims = self.no_victims(claimant, pool);
        let is_guaranteed = self.is_guaranteed(claimant);
        for (owner, account) in self.accounts.iter().enumerate() {
            let kept = &self.pools[pool].used[owner];
            let has_more = victims.has_more(owner, kept);
            let claim = |victim: usize| {
                self.claim(claimant, is_guaranteed, self.rival(victim, pool), has_more, pool)
            };
            // If an owner's least important is out of reach, so are the rest; Storm's orders aside.
            let reachable =
                account.running.iter().rev().map_while(|&(_, victim)| match claim(victim) {
                    None if self.pools[pool].standing.is_empty() => None,
                    claim => Some(claim.map(|claim| (victim, claim))),
                });
            let mut tenants: Vec<(usize, Claim)> = reachable.flatten().collect();
            tenants.retain(|&(victim, claim)| {
                self.tenants[victim].cell == Some(cell) && self.is_exposed(victim, claim)
            });
            tenants.sort_by_key(|&(victim, _)| {
                (self.expendability(victim, pool), self.tenants[victim].rank)
            });
            if !tenants.is_empty() {
                victims.stacks.push(Stack {
                    owner,
                    tenants,
                    kept: kept.clone(),
                    taken: Vec::new(),
                });
            }
        }
        victims
    }

    /// Whether evicting `a` is no worse than evicting `b`, so far as the two can be compared.
    pub fn is_no_dearer(&self, a: usize, b: usize) -> bool {
        let [a, b] = [a, b].map(|index| &self.tenants[index]);
        let priority = |tenant: &super::Tenant<'_>| {
            if a.owner == b.owner { tenant.topology.spec().priority } else { 0 }
        };
        (a.class.priority, priority(a)) >= (b.class.priority, priority(b))
    }

    /// By rank and share alone; see `is_exposed`.
    fn claim(
        &self,
        claimant: usize,
        is_guaranteed: bool,
        theirs: Rival,
        has_more: bool,
        pool: usize,
    ) -> Option<Claim> {
        let policy = &self.snapshot.cluster.scheduling().preemption;
        let (ours, (class, priority)) = (&self.tenants[claimant], theirs.importance);
        let is_later = theirs.place.map(|place| place > self.pools[pool].standing[claimant]);
        let is_own = ours.owner == theirs.owner;
        if !ours.contest.may_evict(is_own) {
            return None;
        }
        // Policy is about stopping workers; what has not started yet always gives way.
        let [urgency, fair_share] =
            [policy.urgency, policy.fair_share].map(|is_on| is_on || !theirs.is_incumbent);
        if !is_own && is_guaranteed && fair_share {
            return Some(Claim::Guarantee);
        }
        if class != ours.class.priority {
            let claim = if is_own { Claim::Priority } else { Claim::Urgency };
            return (urgency && class > ours.class.priority).then_some(claim);
        }
        if is_own {
            let is_lesser = priority > ours.topology.spec().priority;
            let is_fifo =
                self.snapshot.cluster.scheduling().fairness.order == crate::model::FairOrder::Fifo;
            return (urgency && is_later.filter(|_| is_fifo).unwrap_or(is_lesser))
                .then_some(Claim::Priority);
        }
        (fair_share && is_later.unwrap_or(has_more)).then_some(Claim::FairShare)
    }

    /// Whether nothing shields a tenant from a claim in this round.
    fn is_exposed(&self, index: usize, claim: Claim) -> bool {
        let (tenant, policy) =
            (&self.tenants[index], &self.snapshot.cluster.scheduling().preemption);
        let chance = match claim {
            Claim::Guarantee => 1.0,
            Claim::Urgency | Claim::Priority => policy.urgency_probability,
            Claim::FairShare => policy.fair_share_probability,
        };
        let is_drawn =
            || f64::from(self.dice.for_task(tenant.topology.name(), 0).fraction()) < chance;
        // What has not started yet loses nothing by giving way.
        let may_stop =
            !tenant.is_incumbent || (tenant.class.preemptible && (chance >= 1.0 || is_drawn()));
        may_stop && (claim == Claim::Priority || !self.is_guaranteed(index))
    }

    /// Higher goes first.
    fn expendability(&self, index: usize, pool: usize) -> (u32, bool, Option<usize>) {
        let tenant = &self.tenants[index];
        (tenant.class.priority, !tenant.is_incumbent, self.pools[pool].standing.get(index).copied())
    }
}

impl Victims<'_, '_> {
    /// Whether an owner that holds `used` is above both the claimant's owner and its protected
    /// share.
    fn has_more(&self, owner: usize, used: &Bundle) -> bool {
        let (tenancy, pool) = (self.tenancy, self.pool);
        let protected = tenancy.snapshot.cluster.scheduling().preemption.protected_fraction;
        tenancy.level(owner, used, pool) > self.level + TOLERANCE
            && tenancy.share(used, pool) > protected * tenancy.pools[pool].fair[owner] + TOLERANCE
    }

    /// Whether, with one more gone, taking back any single victim would still put the owner above.
    fn can_spare(&self, stack: &Stack, size: &Bundle, claim: Claim) -> bool {
        let own = (claim == Claim::FairShare).then_some(size);
        let is_above_with = |returning: &Bundle| {
            let mut used = stack.kept.clone();
            used -= size;
            used += returning;
            self.has_more(stack.owner, &used)
        };
        !self.tenancy.pools[self.pool].standing.is_empty()
            || stack.taken.iter().chain(own).all(is_above_with)
    }
}

impl Iterator for Victims<'_, '_> {
    type Item = (usize, Claim);

    fn next(&mut self) -> Option<Self::Item> {
        let (tenancy, pool) = (self.tenancy, self.pool);
        loop {
            let urge = |(at, stack): (usize, &Stack)| {
                let level = tenancy.level(stack.owner, &stack.kept, pool).to_bits();
                Some((tenancy.expendability(stack.tenants.last()?.0, pool), level, Reverse(at)))
            };
            let (.., Reverse(at)) = self.stacks.iter().enumerate().filter_map(urge).max()?;
            let (victim, claim) = self.stacks[at].tenants.pop()?;
            let size = &tenancy.tenants[victim].size;
            if self.can_spare(&self.stacks[at], size, claim) {
                let stack = &mut self.stacks[at];
                stack.kept -= size;
                if claim == Claim::FairShare && !stack.taken.contains(size) {
                    stack.taken.push(size.clone());
                }
                return Some((victim, claim));
            }
            self.passed_over.push((victim, claim));
        }
    }
}
