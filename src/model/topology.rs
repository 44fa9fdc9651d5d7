use petgraph::Direction;
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef};
use rustc_hash::FxHashMap;

use super::check::check_topology;
use super::{Amount, Component, Invalid, Request, Rules, SharedMemory, StrategyChoice, Stream};

/// The component id of ackers in a placement.
pub const ACKER: &str = "__acker";

/// How many ackers a topology runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ackers {
    /// One in each worker, unless its single executor leaves no heap for one; at least one in all.
    #[default]
    OnePerWorker,
    /// This many, spread over the workers.
    Count(u32),
}

/// A topology as written, not yet checked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TopologySpec {
    /// Unique in the cluster.
    pub name: String,
    /// The team that it is counted against.
    pub owner: String,
    /// Lower is more important.
    pub priority: u32,
    /// Its priority class; the cluster's default if unset.
    pub class: Option<String>,
    /// The only pool that it may run in.
    pub pool: Option<String>,
    /// The only cell that it may run in.
    pub cell: Option<String>,
    /// The most heap that one worker holds.
    pub max_worker_heap_mb: Amount,
    /// How many ackers it runs.
    pub ackers: Ackers,
    /// What each acker needs.
    pub acker: Request,
    /// Its spouts and bolts.
    pub components: Vec<Component>,
    /// The streams between them. Cycles and repeats are legal.
    pub streams: Vec<Stream>,
    /// Regions of memory that components share.
    pub shared_memory: Vec<SharedMemory>,
    /// Its constraints and preferences.
    pub rules: Rules,
    /// A rebalance leaves it alone; only repairs and drains move it.
    pub pinned: bool,
    /// How it wants to be placed.
    pub strategy: StrategyChoice,
}

impl TopologySpec {
    /// A topology with no components yet, and the default for everything else.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            owner: "default".to_owned(),
            priority: 29,
            class: None,
            pool: None,
            cell: None,
            max_worker_heap_mb: Amount::whole(768),
            ackers: Ackers::default(),
            acker: Request::default(),
            components: Vec::new(),
            streams: Vec::new(),
            shared_memory: Vec::new(),
            rules: Rules::default(),
            pinned: false,
            strategy: StrategyChoice::default(),
        }
    }
}

/// A component's position in its topology. The ackers come after the last bolt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(u32);

impl ComponentId {
    pub(crate) fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A checked topology.
#[derive(Clone, Debug)]
pub struct Topology {
    spec: TopologySpec,
    /// Node `i` is component `i`; an edge holds the index of its stream.
    graph: DiGraph<(), usize>,
    ids: FxHashMap<String, ComponentId>,
}

impl Topology {
    /// Checks a spec, and refuses it with every mistake that it holds.
    pub fn new(spec: TopologySpec) -> Result<Self, Invalid> {
        check_topology(&spec)?;
        let mut graph = DiGraph::with_capacity(spec.components.len(), spec.streams.len());
        let mut ids = FxHashMap::default();
        for component in &spec.components {
            ids.insert(component.id.clone(), ComponentId::at(graph.add_node(()).index()));
        }
        for (index, stream) in spec.streams.iter().enumerate() {
            let [from, to] = [&stream.from, &stream.to].map(|id| NodeIndex::new(ids[id].index()));
            graph.add_edge(from, to, index);
        }
        ids.insert(ACKER.to_owned(), ComponentId::at(spec.components.len()));
        Ok(Self { spec, graph, ids })
    }

    /// What it was made from.
    pub fn spec(&self) -> &TopologySpec {
        &self.spec
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// Finds a spout, a bolt or [`ACKER`].
    pub fn component_id(&self, id: &str) -> Option<ComponentId> {
        self.ids.get(id).copied()
    }

    /// The id of a spout, of a bolt, or [`ACKER`].
    pub fn component_name(&self, id: ComponentId) -> &str {
        self.spec.components.get(id.index()).map_or(ACKER, |component| &component.id)
    }

    /// Its executors, a stated number of ackers included.
    pub fn executors(&self) -> u32 {
        let ackers = match self.spec.ackers {
            Ackers::OnePerWorker => 0,
            Ackers::Count(count) => count,
        };
        self.spec.components.iter().map(Component::executors).sum::<u32>() + ackers
    }

    /// Each stream with its ends and its rate resolved.
    pub(crate) fn flows(&self) -> impl Iterator<Item = Flow> {
        self.graph.edge_references().map(|edge| self.flow(edge))
    }

    /// The streams that a component sends.
    pub(crate) fn flows_from(&self, component: usize) -> impl Iterator<Item = Flow> {
        self.graph.edges(NodeIndex::new(component)).map(|edge| self.flow(edge))
    }

    /// The other components that one sends to or receives from, once for each stream.
    pub(crate) fn neighbours(&self, component: usize) -> impl Iterator<Item = usize> {
        let neighbours = self.graph.neighbors_undirected(NodeIndex::new(component));
        neighbours.map(NodeIndex::index).filter(move |&other| other != component)
    }

    /// Every component, each before its receivers except where a stream closes a cycle.
    pub(crate) fn upstream_first(&self) -> Vec<usize> {
        let sources = self.graph.externals(Direction::Incoming);
        let (mut walk, mut order) = (DfsPostOrder::empty(&self.graph), Vec::new());
        // What is walked last comes first, so the sources are taken from the end.
        let starts = sources.collect::<Vec<_>>().into_iter().rev().chain(self.graph.node_indices());
        for start in starts {
            walk.move_to(start);
            order.extend(std::iter::from_fn(|| walk.next(&self.graph)).map(NodeIndex::index));
        }
        order.reverse();
        order
    }

    fn flow(&self, edge: EdgeReference<'_, usize>) -> Flow {
        let stream = &self.spec.streams[*edge.weight()];
        let (from, to) = (edge.source().index(), edge.target().index());
        let senders = f64::from(self.spec.components[from].executors());
        Flow { from, to, grouping: stream.grouping, rate: stream.rate.unwrap_or(senders) }
    }
}

impl Topology {
    /// A copy under a name that is known to be sound.
    pub(crate) fn renamed(&self, name: String) -> Self {
        let mut copy = self.clone();
        copy.spec.name = name;
        copy
    }

    /// The same topology without its rules about which nodes it may use.
    pub(crate) fn anywhere_in(&self, cluster: &super::Cluster) -> Self {
        let mut relaxed = self.clone();
        let TopologySpec { rules, components, pool, cell, .. } = &mut relaxed.spec;
        (*pool, *cell, rules.within_one) = (None, None, None);
        rules.nodes.selector.clear();
        let taints = cluster.node_ids().flat_map(|id| &cluster.node(id).machine.taints);
        rules.nodes.tolerations.extend(taints.cloned());
        for component in components {
            component.max_per_rack = None;
            component.nodes.selector.clear();
            component.spread.retain(|spread| !spread.required);
        }
        relaxed
    }

    /// Whether these workers hold as many executors as it has.
    pub(crate) fn is_whole_in<'w>(&self, workers: impl Iterator<Item = &'w super::Worker>) -> bool {
        let is_counted = |id: &str| id != ACKER || self.spec.ackers != Ackers::OnePerWorker;
        let held = workers.flat_map(|worker| &worker.executors).filter(|(id, _)| is_counted(id));
        held.map(|(_, numbers)| numbers.len()).sum::<usize>() == self.executors() as usize
    }
}

impl PartialEq for Topology {
    fn eq(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}

/// A stream between two component indices.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub from: usize,
    pub to: usize,
    pub grouping: super::Grouping,
    pub rate: f64,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Grouping;

    #[test]
    fn what_a_cycle_feeds_comes_after_the_cycle() {
        let mut spec = TopologySpec::new("loop");
        spec.components = ["sink", "retry", "work"].map(|id| Component::bolt(id, 1)).into();
        spec.components.push(Component::spout("read", 1));
        let streams = [("read", "work"), ("work", "retry"), ("retry", "work"), ("retry", "sink")];
        spec.streams = streams.map(|(from, to)| Stream::new(from, to, Grouping::Shuffle)).into();
        assert_eq!(Topology::new(spec).unwrap().upstream_first(), [3, 2, 1, 0]);
    }
}
