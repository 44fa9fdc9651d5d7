//! When nodes and cells are given no work, and when topologies are trusted again.

use std::time::Duration;

use super::{History, Time, Vitals, keywords};

/// What counts as unhealthy, and for how long.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HealthPolicy {
    /// A node or cell whose last heartbeat is this old is stale.
    pub stale_after: Duration,
    /// A node or cell with more unacknowledged assignments than this is lagging.
    pub max_unacknowledged: u32,
    /// This many strikes against a node blacklist its host; as many crashes flag a topology.
    pub strikes: u32,
    /// How long a strike or a crash counts.
    pub strike_window: Duration,
    /// How long a host stays blacklisted after the last of its strikes.
    pub blacklist_for: Duration,
    /// A topology that runs this long without a crash has its failures forgotten.
    pub stable_after: Duration,
}

impl Default for HealthPolicy {
    fn default() -> Self {
        Self {
            stale_after: Duration::from_secs(600),
            max_unacknowledged: 2500,
            strikes: 3,
            strike_window: Duration::from_secs(300),
            blacklist_for: Duration::from_secs(1800),
            stable_after: Duration::from_secs(600),
        }
    }
}

keywords! {
    /// Why a node gets no work for now, whatever its state. Its running workers stay.
    pub enum Exclusion {
        /// Its heartbeat, or its cell's, is too old.
        Stale = "stale",
        /// It, or its cell, has too many unacknowledged assignments.
        Lagging = "lagging",
        /// A node of its host has had too many strikes.
        Blacklisted = "blacklisted",
    }
}

impl HealthPolicy {
    /// What a node's or a cell's own reports say of it.
    pub(crate) fn exclusion(&self, vitals: &Vitals, now: Time) -> Option<Exclusion> {
        if self.is_stale(vitals, now) {
            return Some(Exclusion::Stale);
        }
        (vitals.unacknowledged > self.max_unacknowledged).then_some(Exclusion::Lagging)
    }

    pub(crate) fn is_stale(&self, vitals: &Vitals, now: Time) -> bool {
        vitals.heartbeat_at.is_some_and(|at| now >= at + self.stale_after)
    }

    /// Strikes a node that has just dropped out, and turns enough strikes into a blacklisting.
    pub(crate) fn observe(&self, vitals: &mut Vitals, is_dead: bool, now: Time) {
        let is_down = is_dead || self.is_stale(vitals, now);
        if is_down && !vitals.down {
            vitals.strikes.push(now);
        }
        vitals.down = is_down;
        vitals.strikes.sort_unstable();
        let runs = vitals.strikes.windows(self.strikes.max(1) as usize);
        let mut runs = runs.map(|run| (run[0], run[run.len() - 1]));
        if let Some((_, last)) = runs.rfind(|&(first, last)| self.still_counts(first, last)) {
            vitals.blacklisted_until =
                vitals.blacklisted_until.max(Some(last + self.blacklist_for));
            vitals.strikes.retain(|&strike| strike > last);
        }
        vitals.strikes.retain(|&strike| self.still_counts(strike, now));
        vitals.blacklisted_until.take_if(|until| *until <= now);
    }

    /// Forgets old crashes, and the failures of a topology that has run long enough since.
    pub(crate) fn forgive(&self, history: &mut History, runs: bool, now: Time) {
        history.crashes.retain(|&crash| self.still_counts(crash, now));
        let since = history.stable_since.unwrap_or(now);
        let since = history.crashes.iter().copied().fold(since, Time::max);
        if runs && now >= since + self.stable_after {
            history.failures = 0;
        }
        history.stable_since = (runs && history.failures > 0).then_some(since);
    }

    /// When `forgive` will next change a history that it has seen.
    pub(crate) fn next_forgiveness(&self, history: &History) -> Option<Time> {
        let crashes = history.crashes.iter().map(|&crash| crash + self.strike_window);
        crashes.chain(history.stable_since.map(|since| since + self.stable_after)).min()
    }

    pub(crate) fn still_counts(&self, event: Time, now: Time) -> bool {
        now < event + self.strike_window
    }
}
