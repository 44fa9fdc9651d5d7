//! A preferred spread inside a required one, such as over nodes within a spread over racks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::terms::Quota;
use crate::model::{Cluster, Domain, NodeId};

/// What the places of a quota may hold, in one group of them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance<'a> {
    /// The outer place that they are in; empty if the quota is the same everywhere.
    pub group: &'a str,
    pub each: u32,
    /// How many places of the group may hold one more.
    pub extras: u32,
}

/// Spreads the share of each outer place evenly over the inner places that it has.
#[derive(Clone, Debug)]
pub(crate) struct Nesting {
    outer: Domain,
    share: u32,
    inner_places: FxHashMap<String, u32>,
}

impl Nesting {
    /// `None` unless `outer` keeps `inner` from being even over all of the `usable` nodes.
    pub fn new(
        cluster: &Cluster,
        usable: impl Iterator<Item = NodeId>,
        outer: &Quota,
        inner: &Quota,
    ) -> Option<Self> {
        let pair =
            |node| cluster.place_of(node, &outer.domain).zip(cluster.place_of(node, &inner.domain));
        let mut counts = FxHashMap::<&str, u32>::default();
        for (place, _) in usable.filter_map(pair).collect::<FxHashSet<_>>() {
            *counts.entry(place).or_default() += 1;
        }
        let conflicts = |&places: &u32| {
            places * inner.each > outer.most() || places * inner.most() < outer.each
        };
        counts.values().any(conflicts).then(|| Self {
            outer: outer.domain.clone(),
            share: outer.most(),
            inner_places: counts.iter().map(|(&place, &count)| (place.to_owned(), count)).collect(),
        })
    }

    /// The most that any inner place may hold.
    pub fn most(&self) -> u32 {
        self.inner_places.values().map(|&places| self.share.div_ceil(places)).max().unwrap_or(0)
    }

    pub fn allowance<'a>(&self, cluster: &'a Cluster, node: NodeId) -> Option<Allowance<'a>> {
        let group = cluster.place_of(node, &self.outer)?;
        let places = self.inner_places.get(group)?;
        Some(Allowance { group, each: self.share / places, extras: self.share % places })
    }
}
