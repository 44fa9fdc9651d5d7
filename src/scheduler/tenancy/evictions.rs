//! Keeps the books of a round's evictions, and stops them from going round in circles.
//!
//! Claims between owners even out shares, but a topology that evicts its owner's smaller ones
//! raises that owner's share, and may so hand the room to a rival, from whom the smaller ones take
//! it back. One that loses the room in this way is barred from evicting its owner's.

use super::Tenancy;
use crate::scheduler::report::{Claim, Eviction};

/// A tenant that has lost its place this often in a round evicts no more, so every round ends.
const MOST_DEFEATS: u32 = 3;

/// One tenant's part in the evictions of a round.
#[derive(Default)]
pub(super) struct Contest {
    /// Those that ran before the round, and whose room it has.
    victims: Vec<usize>,
    evicted_for: Option<usize>,
    has_evicted_own: bool,
    is_barred: bool,
    defeats: u32,
}

impl Contest {
    pub fn may_evict(&self, is_own: bool) -> bool {
        self.defeats < MOST_DEFEATS && !(is_own && self.is_barred)
    }
}

impl Tenancy<'_> {
    /// Takes a running tenant off the books, and says whether it ran before the round.
    pub fn evict(&mut self, victim: usize, cell: usize, by: usize, claim: Claim) -> bool {
        self.withdraw(victim, cell);
        let tenant = &mut self.tenants[victim];
        tenant.size += &std::mem::take(&mut tenant.uncounted);
        tenant.contest.defeats += 1;
        tenant.contest.is_barred |= tenant.contest.has_evicted_own && claim != Claim::Priority;
        let ran = std::mem::take(&mut tenant.is_incumbent);
        if ran {
            tenant.eviction = Some(Eviction { by: String::new(), claim });
            tenant.contest.victims.push(victim);
        }
        self.hand_over(victim, by);
        self.tenants[by].contest.has_evicted_own |= claim == Claim::Priority;
        ran
    }

    /// Room that changes hands again is reported as taken by whoever ends up with it.
    fn hand_over(&mut self, from: usize, to: usize) {
        let name = self.tenants[to].topology.name();
        for victim in std::mem::take(&mut self.tenants[from].contest.victims) {
            self.tenants[to].contest.victims.push(victim);
            let tenant = &mut self.tenants[victim];
            if let Some(eviction) = tenant.eviction.as_mut().filter(|_| victim != to) {
                name.clone_into(&mut eviction.by);
                tenant.contest.evicted_for = Some(to);
            }
        }
    }

    /// Undoes an eviction that turned out to be needless.
    pub fn reinstate(&mut self, index: usize, cell: usize) {
        if let Some(restarted_in) = self.tenants[index].cell {
            self.withdraw(index, restarted_in);
        }
        let tenant = &mut self.tenants[index];
        (tenant.is_incumbent, tenant.eviction) = (true, None);
        if let Some(by) = tenant.contest.evicted_for.take() {
            self.hand_over(index, by);
        }
        self.start(index, cell);
    }

    /// The tenants that may not evict their owner's.
    pub fn barred(&self) -> Vec<usize> {
        (0..self.tenants.len()).filter(|&index| self.tenants[index].contest.is_barred).collect()
    }

    pub fn bar(&mut self, tenants: &[usize]) {
        tenants.iter().for_each(|&index| self.tenants[index].contest.is_barred = true);
    }
}
