//! Remedies that answer the sharing policy rather than a lack of room.

use std::cmp::Reverse;

use super::remedy::{Search, least};
use super::{Change, Remedy};
use crate::model::{Cluster, Owner, Time, Topology};
use crate::scheduler::Hold;

/// Thirty days.
const LONGEST_WAIT_SECONDS: u32 = 30 * 24 * 60 * 60;
const MOST_CLASSES: usize = 8;

impl Search<'_> {
    fn hold(&self) -> Option<&Hold> {
        self.situation.outcome.report.topologies[self.index].hold.as_ref()
    }

    /// Only the buckets age in this trial, since heartbeats would go on arriving.
    pub(super) fn wait_for_tokens(&self) -> Option<Remedy> {
        self.hold().filter(|hold| matches!(hold, Hold::Rate { .. }))?;
        let works = |seconds: u32| {
            self.admits(|snapshot| {
                let state = &mut snapshot.state;
                for tokens in state.tokens.iter_mut().chain(state.owner_tokens.values_mut()) {
                    let earlier = tokens.at.as_millis().saturating_sub(i64::from(seconds) * 1000);
                    tokens.at = Time::from_millis(earlier);
                }
            })
        };
        Some(Remedy::Wait { seconds: least(LONGEST_WAIT_SECONDS, works)? })
    }

    pub(super) fn raise_owner_limit(&self) -> Option<Remedy> {
        self.hold().filter(|hold| matches!(hold, Hold::OwnerLimit { .. }))?;
        let owner = &self.topology.spec().owner;
        let fraction = |percent: u32| f64::from(percent) / 100.0;
        let works = |percent| {
            let raised = with_limit_raised(self.cluster, owner, fraction(percent));
            raised.is_some_and(|cluster| self.admits_after(Change::Replace(cluster.into())))
        };
        Some(Remedy::RaiseOwnerLimit { owner: owner.clone(), to: fraction(least(100, works)?) })
    }

    /// The least urgent class that will do. This alone may evict, and it says whom.
    pub(super) fn change_class(&self) -> Option<Remedy> {
        let policy = self.cluster.scheduling();
        let own = policy.class(self.topology.spec().class.as_deref());
        let mut classes: Vec<_> =
            policy.class_names().filter_map(|it| policy.class(Some(it))).collect();
        classes.retain(|class| own.is_none_or(|own| class.priority < own.priority));
        classes.sort_by_key(|class| Reverse(class.priority));
        classes.into_iter().take(MOST_CLASSES).find_map(|class| {
            let mut spec = self.topology.spec().clone();
            spec.class = Some(class.name.clone());
            let edited = Topology::new(spec).ok()?.into();
            let evicts = self.victims_after(|snapshot| snapshot.topologies[self.index] = edited)?;
            Some(Remedy::ChangeClass { class: class.name.clone(), evicts })
        })
    }
}

/// The cluster with each of an owner's limits at `fraction` or above.
fn with_limit_raised(cluster: &Cluster, name: &str, fraction: f64) -> Option<Cluster> {
    let mut spec = cluster.to_spec();
    let listed = spec.owners.iter().position(|owner| owner.name == name);
    let mut owner = listed.map_or_else(|| Owner::new(name), |at| spec.owners.remove(at));
    let limits = spec.scheduling.limits.owner.clone().into_iter().chain(owner.limit);
    owner.limit = limits.map(|(resource, limit)| (resource, limit.max(fraction))).collect();
    spec.owners.push(owner);
    Cluster::new(spec).ok()
}
