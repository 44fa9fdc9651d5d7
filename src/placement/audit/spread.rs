//! Whether a component is spread evenly over a domain.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::census::Census;
use super::eligibility::{Eligibility, domains_needed};
use crate::model::{Component, Domain, NodeId, NodeState};

/// How a spread fails: more places are above a level than an even spread allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Unevenness {
    /// The places that hold more than `level` executors, each with what it holds.
    pub places: Vec<(String, u32)>,
    /// The number of executors that those places exceed.
    pub level: u32,
    /// How many places may exceed it.
    pub allowed: u32,
}

impl fmt::Display for Unevenness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = self.places.iter().map(|(place, count)| format!("{place} holds {count}"));
        let (places, level) = (super::violation::abridged(places), self.level);
        match self.allowed {
            0 => write!(f, "{places}, and none may hold more than {level}"),
            allowed => write!(f, "{places}, and only {allowed} may hold more than {level}"),
        }
    }
}

/// A place with so few nodes that its share loads them far more than any other place's.
pub(super) struct Crowding<'a> {
    pub place: &'a str,
    /// What the other places' usable nodes would hold, if each place shared evenly among its own.
    pub elsewhere: (u32, u32),
}

/// Checks one topology's spreads, counting the places open to alike components only once.
pub(super) struct Spreads<'a> {
    census: &'a Census<'a>,
    domains_needed: Vec<&'a Domain>,
    /// With this many places each executor has its own, so more change nothing.
    enough_places: usize,
    open_places: FxHashMap<(Eligibility<'a>, &'a Domain), u32>,
}

impl<'a> Spreads<'a> {
    pub fn new(census: &'a Census<'a>) -> Self {
        let spread = census.topology.spec().components.iter().filter(|c| !c.spread.is_empty());
        Self {
            census,
            domains_needed: domains_needed(census.topology),
            enough_places: spread.map(Component::executors).max().unwrap_or(0) as usize,
            open_places: FxHashMap::default(),
        }
    }

    pub fn unevenness(&mut self, component: usize, over: &'a Domain) -> Option<Unevenness> {
        let held = self.by_place(component, over);
        if held.values().all(|count| *count <= 1) {
            return None;
        }
        let executors = self.census.topology.spec().components[component].executors();
        let places = Some(self.open_places(component, over)).filter(|places| *places > 0)?;
        let bounds = [(executors.div_ceil(places), 0), (executors / places, executors % places)];
        bounds.into_iter().find_map(|(level, allowed)| {
            let above = held.iter().filter(|(_, count)| **count > level);
            (above.clone().count() > allowed as usize).then(|| Unevenness {
                places: above.map(|(place, count)| ((*place).to_owned(), *count)).collect(),
                level,
                allowed,
            })
        })
    }

    pub fn crowding(&self, component: usize, over: &Domain) -> Option<Crowding<'a>> {
        /// Below this gap, twice as many is only rounding.
        const LEAST_GAP: u32 = 3;
        let held = self.by_place(component, over);
        if matches!(over, Domain::Node | Domain::Host) || held.values().all(|n| *n <= LEAST_GAP) {
            return None;
        }
        let nodes = self.usable_nodes(component, over);
        let even = |(&place, &count): (&&'a str, &u32)| {
            nodes.get(place).map(|&nodes| (count.div_ceil(nodes), count / nodes, place))
        };
        let loads: Vec<_> = held.iter().filter_map(even).collect();
        let &(forced, _, place) = loads.iter().rev().max_by_key(|load| load.0)?;
        // Other places that are just as small are no comparison.
        let others = loads.iter().filter(|load| load.0 + 1 < forced);
        let fewest = others.clone().map(|load| load.1).min()?;
        let most = others.map(|load| load.0).max()?;
        (forced - most >= most.max(LEAST_GAP))
            .then_some(Crowding { place, elsewhere: (fewest, most) })
    }

    fn usable_nodes(&self, component: usize, over: &Domain) -> FxHashMap<&'a str, u32> {
        let cluster = self.census.cluster;
        let eligibility = Eligibility::new(self.census.topology, component);
        let active = cluster.node_ids().filter(|id| cluster.node(*id).state == NodeState::Active);
        let usable =
            active.filter(|id| eligibility.allows(cluster, *id) && self.topology_may_use(*id));
        let mut nodes = FxHashMap::default();
        for place in usable.filter_map(|id| cluster.place_of(id, over)) {
            *nodes.entry(place).or_default() += 1;
        }
        nodes
    }

    fn by_place(&self, component: usize, over: &Domain) -> BTreeMap<&'a str, u32> {
        let mut held = BTreeMap::<&str, u32>::new();
        for tally in self.census.by_node(component) {
            if let Some(place) = self.census.cluster.place_of(NodeId::at(tally.place), over) {
                let count = held.entry(place).or_default();
                *count = count.saturating_add(tally.count);
            }
        }
        held
    }

    fn open_places(&mut self, component: usize, over: &'a Domain) -> u32 {
        let key = (Eligibility::new(self.census.topology, component), over);
        if let Some(known) = self.open_places.get(&key) {
            return *known;
        }
        let places = self.count_open_places(&key.0, over);
        self.open_places.insert(key, places);
        places
    }

    fn count_open_places(&self, eligibility: &Eligibility, over: &Domain) -> u32 {
        let cluster = self.census.cluster;
        let confined_to = self.census.topology.spec().rules.within_one.as_ref();
        let tells_nodes_apart = |domain| matches!(domain, &Domain::Node | &Domain::Host);
        let skips_alike = !tells_nodes_apart(over) && !confined_to.is_some_and(tells_nodes_apart);
        let (mut places, mut previous) = (FxHashSet::default(), None);
        for id in cluster.node_ids().filter(|id| cluster.node(*id).state == NodeState::Active) {
            let kind = Some((Arc::as_ptr(&cluster.node(id).machine), cluster.rack_of(id)));
            if skips_alike && std::mem::replace(&mut previous, kind) == kind {
                continue;
            }
            if eligibility.allows(cluster, id) && self.topology_may_use(id) {
                places.extend(cluster.place_of(id, over));
            }
            if places.len() >= self.enough_places {
                break;
            }
        }
        places.len() as u32
    }

    fn topology_may_use(&self, node: NodeId) -> bool {
        let Census { cluster, topology, workers, .. } = self.census;
        let beside_the_rest = |(domain, first): (&Domain, NodeId)| {
            cluster.place_of(node, domain) == cluster.place_of(first, domain)
        };
        let home = topology.spec().rules.within_one.as_ref().zip(workers.first().map(|w| w.node));
        let cell = |node: NodeId| cluster.rack(cluster.rack_of(node)).cell();
        workers.first().is_none_or(|first| cell(first.node) == cell(node))
            && self.domains_needed.iter().all(|domain| cluster.place_of(node, domain).is_some())
            && home.is_none_or(beside_the_rest)
    }
}
