//! The rules in force for one attempt at placing a topology.
//!
//! Some rules depend on the cluster as it is (a spread needs the number of places), on a choice
//! (which rack to stay within) or on how much a preference has had to give way.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::draft::Draft;
use super::misfit::Misfit;
use super::nesting::{Allowance, Nesting};
use super::room::Room;
use super::shape::Shape;
use crate::model::{Cluster, Domain, NodeId, NodeState, Spread};

/// The key of a topology file that a quota comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum QuotaSource {
    MaxPerNode,
    MaxPerRack,
    Spread,
    PreferredSpread,
}

/// A bound on one part's executors in each place of a domain.
#[derive(Clone, Debug)]
pub(crate) struct Quota {
    pub part: usize,
    pub domain: Domain,
    pub source: QuotaSource,
    /// What any place may hold.
    pub each: u32,
    /// How many places may hold one more.
    pub extras: u32,
    /// Tighter bounds that differ from place to place.
    pub nesting: Option<Nesting>,
}

/// How far preferred spreads give way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Leniency {
    Even,
    /// A place may hold this many percent above its even share, and at least one more.
    Above(u32),
    Ignored,
}

impl Leniency {
    /// The steps worth trying for this topology, strictest first.
    pub fn ladder(shape: &Shape) -> &'static [Self] {
        let components = &shape.topology.spec().components;
        if components.iter().flat_map(|component| &component.spread).all(|spread| spread.required) {
            return &[Self::Ignored];
        }
        &[Self::Even, Self::Above(0), Self::Above(25), Self::Above(100), Self::Ignored]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Terms {
    /// The place that a `within_one` topology stays in.
    pub within: Option<String>,
    pub quotas: Vec<Quota>,
    /// Indices into `quotas`, by part.
    by_part: Vec<SmallVec<[usize; 1]>>,
}

impl Terms {
    /// With no `within`, a `within_one` topology may use any node that is in some place.
    pub fn new(shape: &Shape, room: &Room, within: Option<&str>, leniency: Leniency) -> Self {
        Self::among(shape, room, within, leniency, room.cluster().node_ids())
    }

    /// As `new`, for a caller that knows that no usable node is outside `nodes`.
    pub fn among(
        shape: &Shape,
        room: &Room,
        within: Option<&str>,
        leniency: Leniency,
        nodes: impl Iterator<Item = NodeId> + Clone,
    ) -> Self {
        let mut terms = Self {
            within: within.map(str::to_owned),
            quotas: Vec::new(),
            by_part: vec![SmallVec::new(); shape.parts.len()],
        };
        // With more places than executors, each holds at most one, however many more there are.
        let widest = shape.parts.iter().map(|part| part.count).max().unwrap_or(0);
        let mut places: FxHashMap<(usize, &[Spread], &Domain), u32> = FxHashMap::default();
        for (part, component) in shape.topology.spec().components.iter().enumerate() {
            let caps = [
                (component.max_per_node, Domain::Node, QuotaSource::MaxPerNode),
                (component.max_per_rack, Domain::Rack, QuotaSource::MaxPerRack),
            ];
            for (cap, domain, source) in caps {
                if let Some(each) = cap {
                    terms.push(Quota { part, domain, source, each, extras: 0, nesting: None });
                }
            }
            let mut evens = Vec::new();
            for spread in &component.spread {
                let alike = (shape.parts[part].filter, &component.spread[..], &spread.over);
                let places = *places.entry(alike).or_insert_with(|| {
                    let usable = terms.usable(shape, room, part, nodes.clone());
                    let places =
                        usable.filter_map(|node| room.cluster().place_of(node, &spread.over));
                    count_up_to(places, widest + 1)
                });
                let count = shape.parts[part].count;
                let (each, extras) =
                    count.checked_div(places).map_or((count, 0), |each| (each, count % places));
                let domain = spread.over.clone();
                let source = if spread.required {
                    QuotaSource::Spread
                } else {
                    QuotaSource::PreferredSpread
                };
                evens.push(Quota { part, domain, source, each, extras, nesting: None });
            }
            let outer = evens.iter().find(|quota| quota.source == QuotaSource::Spread).cloned();
            for even in evens {
                let quota = match (even.source, &outer, leniency) {
                    (QuotaSource::Spread, ..) => Some(even),
                    (_, Some(outer), Leniency::Even) => {
                        let usable = terms.usable(shape, room, part, nodes.clone());
                        Some(even.nested_in(outer, room.cluster(), usable))
                    }
                    _ => even.loosened(leniency),
                };
                quota.into_iter().for_each(|quota| terms.push(quota));
            }
        }
        terms
    }

    /// The strictest terms that `draft` meets, so that changing it gives up no preference.
    pub fn keeping(shape: &Shape, room: &Room, draft: &Draft) -> Self {
        let cluster = room.cluster();
        let within = shape.rules().within_one.as_ref().zip(draft.workers().first());
        let within = within.and_then(|(domain, worker)| cluster.place_of(worker.node, domain));
        let mut terms = Self::new(shape, room, within, Leniency::Even);
        let quotas = std::mem::take(&mut terms.quotas);
        terms.by_part.iter_mut().for_each(SmallVec::clear);
        for quota in quotas.into_iter().filter_map(|quota| quota.widened_to(draft, room)) {
            terms.push(quota);
        }
        terms
    }

    /// Whether `other`, made for the same topology, gives way more on some preference.
    pub fn is_stricter_than(&self, other: &Self) -> bool {
        let preferred = |quota: &&Quota| quota.source == QuotaSource::PreferredSpread;
        self.quotas.iter().filter(preferred).any(|own| {
            let mut theirs = other.quotas_of(own.part).iter().map(|&at| &other.quotas[at]);
            !theirs.any(|quota| {
                let as_strict = match (&quota.nesting, &own.nesting) {
                    (None, None) => (quota.each, quota.extras) <= (own.each, own.extras),
                    (theirs, _) => theirs.is_some(),
                };
                quota.domain == own.domain && as_strict
            })
        })
    }

    pub fn quotas_of(&self, part: usize) -> &[usize] {
        &self.by_part[part]
    }

    /// Why the topology may not use a node whatever runs there, if it may not.
    pub fn bars(&self, shape: &Shape, room: &Room, node: NodeId) -> Option<Misfit> {
        if !room.is_active(node) {
            let exclusion = room.exclusion(node).filter(|_| room.state(node) == NodeState::Active);
            return Some(exclusion.map_or(Misfit::State(room.state(node)), Misfit::Excluded));
        }
        self.excludes(shape, room, node)
    }

    /// As `bars`, but whatever the node's state.
    pub fn excludes(&self, shape: &Shape, room: &Room, node: NodeId) -> Option<Misfit> {
        let cluster = room.cluster();
        if shape.needs_real_rack && !cluster.rack(cluster.rack_of(node)).is_real() {
            return Some(Misfit::NoRack);
        }
        (!self.encloses(shape, room, node)).then_some(Misfit::Outside)
    }

    fn encloses(&self, shape: &Shape, room: &Room, node: NodeId) -> bool {
        shape.rules().within_one.as_ref().is_none_or(|domain| {
            let place = room.cluster().place_of(node, domain);
            place.is_some_and(|place| self.within.as_deref().is_none_or(|within| within == place))
        })
    }

    fn push(&mut self, quota: Quota) {
        self.by_part[quota.part].push(self.quotas.len());
        self.quotas.push(quota);
    }

    /// Those of `nodes` that a part may use, full or not.
    fn usable(
        &self,
        shape: &Shape,
        room: &Room,
        part: usize,
        nodes: impl Iterator<Item = NodeId>,
    ) -> impl Iterator<Item = NodeId> {
        let cluster = room.cluster();
        let spreads = &shape.topology.spec().components[part].spread;
        nodes.filter(move |&node| {
            // As the cluster states it: a passing exclusion must not change what is valid.
            cluster.node(node).state == NodeState::Active
                && self.excludes(shape, room, node).is_none()
                && shape.filters[shape.parts[part].filter].allows(&cluster.node(node).machine)
                && spreads.iter().all(|s| !s.required || cluster.place_of(node, &s.over).is_some())
        })
    }
}

/// The number of distinct places, or `enough` if there are more.
fn count_up_to<'a>(mut places: impl Iterator<Item = &'a str>, enough: u32) -> u32 {
    let mut seen = FxHashSet::default();
    places.any(|place| seen.insert(place) && seen.len() as u32 == enough);
    seen.len() as u32
}

impl Quota {
    /// What the fullest place may hold.
    pub fn most(&self) -> u32 {
        self.each.saturating_add(self.extras.min(1))
    }

    /// What a node's place may hold.
    #[inline]
    pub fn allowance<'a>(&self, cluster: &'a Cluster, node: NodeId) -> Allowance<'a> {
        let nested = self.nesting.as_ref().and_then(|nesting| nesting.allowance(cluster, node));
        nested.unwrap_or(Allowance { group: "", each: self.each, extras: self.extras })
    }

    /// This preference, or as much of it as the required spread `outer` leaves possible.
    fn nested_in(
        self,
        outer: &Self,
        cluster: &Cluster,
        usable: impl Iterator<Item = NodeId>,
    ) -> Self {
        match Nesting::new(cluster, usable, outer, &self) {
            Some(nesting) => {
                Self { each: nesting.most(), extras: 0, nesting: Some(nesting), ..self }
            }
            None => self,
        }
    }

    fn loosened(self, leniency: Leniency) -> Option<Self> {
        match leniency {
            Leniency::Even => Some(self),
            Leniency::Above(percent) => {
                let each = self.each + 1 + ((self.each + 1) * percent).div_ceil(100);
                Some(Self { each, extras: 0, ..self })
            }
            Leniency::Ignored => None,
        }
    }

    /// A preference loosened just enough for `draft` to meet it, or `None` if it cannot be.
    fn widened_to(self, draft: &Draft, room: &Room) -> Option<Self> {
        if self.source != QuotaSource::PreferredSpread {
            return Some(self);
        }
        let cluster = room.cluster();
        let mut held: FxHashMap<&str, (u32, Allowance<'_>)> = FxHashMap::default();
        for worker in draft.workers() {
            let count = worker.counts.of(self.part);
            if count > 0 {
                let place = cluster.place_of(worker.node, &self.domain)?;
                held.entry(place).or_insert((0, self.allowance(cluster, worker.node))).0 += count;
            }
        }
        let mut extras_used: FxHashMap<&str, u32> = FxHashMap::default();
        let met = held.values().all(|&(count, allowance)| {
            let used = extras_used.entry(allowance.group).or_default();
            *used += u32::from(count > allowance.each);
            count <= allowance.each + 1 && *used <= allowance.extras
        });
        let counts = held.values().map(|&(count, _)| count);
        let most = counts.clone().max().unwrap_or(0);
        let fullest = counts.filter(|&count| count == most).count() as u32;
        Some(if met {
            self
        } else {
            Self { each: most - 1, extras: fullest, nesting: None, ..self }
        })
    }
}
