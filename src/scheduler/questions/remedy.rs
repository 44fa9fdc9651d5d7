//! The smallest changes that get a topology placed. Each is proved by a round that places it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::{Change, Rule, Situation};
use crate::model::{Amount, Cluster, Component, NodeId, NodeState, Status, Topology, TopologySpec};
use crate::placement::{Bundle, Cause, Shape};
use crate::scheduler::{RoomOffer, Snapshot, reschedule};

/// How many are tried of the kinds of node, of the components, and of the rules.
const MOST_MACHINES: usize = 3;
const MOST_COMPONENTS: usize = 3;
const MOST_RULES: usize = 12;
const MOST_NEW_NODES: u32 = 10_000;

/// The variants are in order of rank: what costs least comes first.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Remedy {
    /// Change nothing: the next round starts it.
    NextRound {
        evicts: BTreeSet<String>,
    },
    /// Change nothing until a rate limit has the tokens.
    Wait {
        seconds: u32,
    },
    /// Move these running workers.
    MakeRoom(RoomOffer),
    /// Make these cordoned, draining or dead nodes active.
    Activate {
        nodes: Vec<String>,
    },
    RaiseHeapCap {
        from: Amount,
        to: Amount,
    },
    /// Lower `parallelism`, or a request, of a component.
    Reduce {
        component: String,
        key: String,
        from: Amount,
        to: Amount,
    },
    DropRule(Rule),
    AddNodes {
        count: u32,
        like: String,
    },
    /// Raise each of an owner's limits that is below this fraction to it.
    RaiseOwnerLimit {
        owner: String,
        to: f64,
    },
    ChangeClass {
        class: String,
        evicts: BTreeSet<String>,
    },
}

/// A number in a component's table.
#[derive(Clone, Copy)]
enum Setting<'a> {
    Parallelism,
    Cpu,
    Heap,
    OffHeap,
    Custom(&'a str),
}

/// The search for one topology's remedies.
pub(super) struct Search<'a> {
    pub situation: &'a Situation,
    pub cluster: &'a Cluster,
    pub index: usize,
    pub topology: &'a Topology,
    /// The component that the refusal names.
    blamed: Option<&'a str>,
}

impl Situation {
    pub(super) fn remedies(&self, index: usize) -> Vec<Remedy> {
        let topology = &self.snapshot.topologies[index];
        let refusal = self.outcome.refusals.get(topology.name());
        let blamed = refusal.and_then(|refusal| match &*refusal.cause {
            Cause::Slots { components, .. } => components.first().map(String::as_str),
            Cause::Total { component, .. }
            | Cause::Load { component, .. }
            | Cause::Component { component, .. }
            | Cause::Combination { component, .. } => Some(component.as_str()),
        });
        let cluster = &self.snapshot.cluster;
        let search = Search { situation: self, cluster, index, topology, blamed };
        // If no change is needed, every change would seem to help.
        if let Some(evicts) = search.victims_after(|_| {}) {
            return vec![Remedy::NextRound { evicts }];
        }
        let kinds: [fn(&Search<'_>) -> Vec<Remedy>; 8] = [
            |search| Vec::from_iter(search.wait_for_tokens()),
            |search| Vec::from_iter(search.activate()),
            |search| Vec::from_iter(search.raise_heap_cap()),
            |search| search.reduce(),
            |search| search.drop_rule(),
            |search| Vec::from_iter(search.add_nodes()),
            |search| Vec::from_iter(search.raise_owner_limit()),
            |search| Vec::from_iter(search.change_class()),
        ];
        let offer = self.outcome.offers.get(topology.name()).cloned();
        let mut remedies = Vec::from_iter(offer.map(Remedy::MakeRoom));
        remedies.par_extend(kinds.par_iter().flat_map(|kind| kind(&search)));
        remedies
    }
}

impl Search<'_> {
    /// Whether a round places the topology after an edit, and disturbs no other.
    pub(super) fn admits(&self, edit: impl FnOnce(&mut Snapshot)) -> bool {
        self.victims_after(edit).is_some_and(|victims| victims.is_empty())
    }

    /// The topologies that a round disturbs after an edit, if it places this one.
    pub(super) fn victims_after(
        &self,
        edit: impl FnOnce(&mut Snapshot),
    ) -> Option<BTreeSet<String>> {
        let mut snapshot = self.situation.snapshot.clone();
        edit(&mut snapshot);
        let outcome = reschedule(&snapshot, &self.situation.fast()).ok()?;
        let is_placed = outcome.placement.topologies[self.index].status == Status::Placed;
        is_placed.then(|| self.situation.disturbed_in(&outcome))
    }

    pub(super) fn admits_after(&self, change: Change) -> bool {
        let changed = change.apply(self.cluster);
        changed.is_ok_and(|cluster| self.admits(|snapshot| snapshot.cluster = Arc::new(cluster)))
    }

    fn admits_as(&self, topology: Option<Arc<Topology>>) -> bool {
        topology.is_some_and(|it| self.admits(|snapshot| snapshot.topologies[self.index] = it))
    }

    fn admits_edited(&self, edit: impl FnOnce(&mut TopologySpec)) -> bool {
        let mut spec = self.topology.spec().clone();
        edit(&mut spec);
        self.admits_as(Topology::new(spec).ok().map(Arc::new))
    }

    fn shape(&self) -> Shape {
        Shape::new(Arc::clone(&self.situation.snapshot.topologies[self.index]), self.cluster)
    }

    /// Best first: nodes that most of the topology may use, and then the largest for its needs.
    fn by_usefulness(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        let (shape, mut nodes) = (self.shape(), Vec::from_iter(nodes));
        let blamed = self.blamed.and_then(|id| self.topology.component_id(id));
        let filter = &shape.filters[shape.parts[blamed.map_or(0, |id| id.index())].filter];
        nodes.sort_by_cached_key(|&node| {
            let machine = &self.cluster.node(node).machine;
            let times = shape.demand().times_in(&Bundle::offered_by(machine, self.cluster));
            let is_open = self.cluster.is_open_to(self.cluster.cell_of(node), self.topology.spec());
            Reverse((is_open, filter.allows(machine), Amount::rounded(times)))
        });
        nodes
    }

    fn activate(&self) -> Option<Remedy> {
        let state = |node: NodeId| self.cluster.node(node).state;
        let idle = self.cluster.node_ids().filter(|&node| state(node) != NodeState::Active);
        let mut idle = self.by_usefulness(idle);
        // Uncordoning is easier than reviving.
        idle.sort_by_key(|&node| state(node));
        let works = |nodes: &[NodeId]| {
            self.admits_after(Change::SetState(nodes.to_vec(), NodeState::Active))
        };
        let count = least(idle.len() as u32, |count| works(&idle[..count as usize]))?;
        // The last of these is needed, and the first ones may not be.
        let enough = &idle[..count as usize];
        let last = |count: u32| &enough[enough.len() - count as usize..];
        let mut nodes = last(least(count, |count| works(last(count)))?).to_vec();
        nodes.sort_unstable();
        let nodes = nodes.into_iter().map(|node| self.cluster.node(node).name.clone()).collect();
        Some(Remedy::Activate { nodes })
    }

    fn raise_heap_cap(&self) -> Option<Remedy> {
        let from = self.topology.spec().max_worker_heap_mb;
        let memory = |node| self.cluster.node(node).machine.capacity.memory_mb;
        let most = self.cluster.node_ids().map(memory).max()? - from;
        let raised = |by| from + Amount::whole(by);
        let works = |by| self.admits_edited(|spec| spec.max_worker_heap_mb = raised(by));
        let by = least(most.holds(Amount::whole(1)), works)?;
        Some(Remedy::RaiseHeapCap { from, to: raised(by) })
    }

    /// The least cut in each setting of the likeliest components; the smallest share first.
    fn reduce(&self) -> Vec<Remedy> {
        let mut components: Vec<_> = self.topology.spec().components.iter().enumerate().collect();
        components.sort_by_key(|(_, it)| {
            Reverse((Some(&*it.id) == self.blamed, it.request.cpu * it.executors()))
        });
        let mut trials = Vec::new();
        for &(at, component) in components.iter().take(MOST_COMPONENTS) {
            let custom = component.request.custom.keys().map(|name| Setting::Custom(name));
            let fixed = [Setting::Parallelism, Setting::Cpu, Setting::Heap, Setting::OffHeap];
            trials.extend(fixed.into_iter().chain(custom).map(|setting| (at, component, setting)));
        }
        let cut = |(at, component, setting): (usize, &Component, Setting<'_>)| {
            let (key, from) = setting.read(component);
            let lowered = |by| from - Amount::whole(by);
            let works = |by| {
                self.admits_edited(|spec| setting.write(&mut spec.components[at], lowered(by)))
            };
            // Asking for nothing at all is no remedy.
            let to = lowered(least(from.needs(Amount::whole(1)).saturating_sub(1), works)?);
            Some((
                to.share_of(from),
                Remedy::Reduce { component: component.id.clone(), key, from, to },
            ))
        };
        let mut cuts: Vec<(f64, Remedy)> = trials.into_par_iter().filter_map(cut).collect();
        cuts.sort_by(|a, b| b.0.total_cmp(&a.0));
        cuts.into_iter().map(|(_, remedy)| remedy).collect()
    }

    fn drop_rule(&self) -> Vec<Remedy> {
        let mut rules = Rule::all(self.topology.spec(), self.cluster);
        rules.sort_by_key(|rule| rule.component().is_some_and(|id| Some(id) != self.blamed));
        rules.truncate(MOST_RULES);
        let works = |rule: &Rule| self.admits_as(rule.dropped_from(self.topology));
        rules.into_par_iter().filter(works).map(Remedy::DropRule).collect()
    }

    fn add_nodes(&self) -> Option<Remedy> {
        let mut seen = BTreeSet::new();
        let mut models = self.by_usefulness(self.cluster.node_ids());
        models.retain(|&node| seen.insert(Arc::as_ptr(&self.cluster.node(node).machine)));
        // Others that wait may be served first, and no executor needs more than a node.
        let waiting = self.situation.incomplete().filter_map(|it| self.situation.topology(it).ok());
        let most = waiting.fold(1_u32, |sum, (_, it)| sum.saturating_add(it.executors()));
        let (mut most, mut best) = (most.min(MOST_NEW_NODES), None);
        for &model in models.iter().take(MOST_MACHINES) {
            let like = &self.cluster.node(model).name;
            let works = |count| self.admits_after(Change::AddLike { count, like: like.clone() });
            if let Some(count) = least(most, works) {
                (most, best) = (count - 1, Some(Remedy::AddNodes { count, like: like.clone() }));
            }
        }
        best
    }
}

impl Setting<'_> {
    fn read(self, component: &Component) -> (String, Amount) {
        let request = &component.request;
        match self {
            Self::Parallelism => ("parallelism".into(), Amount::whole(component.executors())),
            Self::Cpu => ("cpu".into(), request.cpu),
            Self::Heap => ("heap_mb".into(), request.heap_mb),
            Self::OffHeap => ("off_heap_mb".into(), request.off_heap_mb),
            Self::Custom(name) => (format!("resources.{name}"), request.custom[name]),
        }
    }

    fn write(self, component: &mut Component, value: Amount) {
        let request = &mut component.request;
        match self {
            Self::Parallelism => component.parallelism = value.holds(Amount::whole(1)),
            Self::Cpu => request.cpu = value,
            Self::Heap => request.heap_mb = value,
            Self::OffHeap => request.off_heap_mb = value,
            Self::Custom(name) => _ = request.custom.insert(name.to_owned(), value),
        }
    }
}

/// The least number from 1 to `most` that works, if `most` does. What it returns was tried.
pub(super) fn least(most: u32, works: impl Fn(u32) -> bool) -> Option<u32> {
    if most == 0 || !works(most) {
        return None;
    }
    let (mut fails, mut enough) = (0_u32, most);
    while fails + 1 < enough {
        // Answers are mostly small, so the gap is halved in ratio before it is in size.
        let by_ratio = (u64::from(fails) * u64::from(enough)).isqrt() as u32;
        let trial = by_ratio.clamp(fails + 1, fails.midpoint(enough));
        *if works(trial) { &mut enough } else { &mut fails } = trial;
    }
    Some(enough)
}
