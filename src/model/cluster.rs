use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::check::check_cluster;
use super::{
    Cell, DEFAULT_NAME, Domain, Invalid, Nightly, Node, Owner, Scheduling, ServicePolicy,
    TopologySpec,
};

/// Where nodes of unknown rack are shown. It is not a real rack, so rack rules avoid it.
pub const DEFAULT_RACK: &str = "default-rack";

/// A rack as written, not yet checked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RackSpec {
    /// Unique in the cluster.
    pub name: String,
    /// Its nodes; it may have none.
    pub nodes: Vec<Node>,
    /// Its cell; `default` if unset. A cell that is not listed has the default settings.
    pub cell: Option<String>,
}

impl RackSpec {
    /// A rack with these nodes.
    pub fn new(name: impl Into<String>, nodes: Vec<Node>) -> Self {
        Self { name: name.into(), nodes, cell: None }
    }
}

/// A cluster as written, not yet checked.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClusterSpec {
    /// Shown in output.
    pub name: String,
    /// Cluster-wide policy.
    pub scheduling: Scheduling,
    /// Its racks.
    pub racks: Vec<RackSpec>,
    /// The owners that differ from the default.
    pub owners: Vec<Owner>,
    /// The cells that differ from the default.
    pub cells: Vec<Cell>,
    /// How the service treats its agents.
    pub(crate) service: ServicePolicy,
    /// The rebalance that the service starts by itself.
    pub(crate) nightly: Option<Nightly>,
}

impl ClusterSpec {
    /// A cluster of these racks, with the default policy.
    pub fn new(name: impl Into<String>, racks: Vec<RackSpec>) -> Self {
        Self { name: name.into(), racks, ..Self::default() }
    }
}

/// A node's position in its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);

impl NodeId {
    pub(crate) fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A rack's position in its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RackId(u32);

impl RackId {
    pub(crate) fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A rack of a checked cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Rack {
    name: String,
    nodes: Range<usize>,
    cell: usize,
}

impl Rack {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its nodes, in the order written.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        self.nodes.clone().map(NodeId::at)
    }

    /// An index into [`Cluster::cells`].
    pub(crate) fn cell(&self) -> usize {
        self.cell
    }

    /// False for [`DEFAULT_RACK`].
    pub fn is_real(&self) -> bool {
        self.name != DEFAULT_RACK
    }
}

/// A checked cluster. Its lookups panic on an id taken from another cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    name: String,
    scheduling: Scheduling,
    owners: Vec<Owner>,
    cells: Vec<Cell>,
    racks: Vec<Rack>,
    nodes: Vec<Node>,
    rack_of: Vec<RackId>,
    node_ids: FxHashMap<String, NodeId>,
    custom_resources: Vec<String>,
    service: ServicePolicy,
    nightly: Option<Nightly>,
}

impl Cluster {
    /// Checks a spec, and refuses it with every mistake that it holds.
    pub fn new(spec: ClusterSpec) -> Result<Self, Invalid> {
        check_cluster(&spec)?;
        Ok(Self::assemble(spec))
    }

    /// One cell's racks as a cluster of their own.
    pub(crate) fn only_cell(self: &Arc<Self>, cell: usize) -> Arc<Self> {
        if self.cells.len() == 1 {
            return Arc::clone(self);
        }
        let racks = self.racks.iter().filter(|rack| rack.cell == cell);
        Arc::new(Self::assemble(ClusterSpec {
            cells: vec![self.cells[cell].clone()],
            ..self.spec_of(racks)
        }))
    }

    /// Every `stride`th node, each of them active.
    pub(crate) fn revived(&self, stride: usize) -> Self {
        let (mut spec, mut numbers) = (self.to_spec(), 0_usize..);
        for rack in &mut spec.racks {
            rack.nodes.retain(|_| numbers.next().is_some_and(|it| it.is_multiple_of(stride)));
            rack.nodes.iter_mut().for_each(|node| node.state = super::NodeState::Active);
        }
        spec.racks.retain(|rack| stride == 1 || !rack.nodes.is_empty());
        Self::assemble(spec)
    }

    /// A cluster with no nodes, which no file can give.
    pub(crate) fn empty() -> Self {
        Self::assemble(ClusterSpec::default())
    }

    /// The same cluster with other states or ports. Nothing else may change, since it is not
    /// checked.
    pub(crate) fn with_nodes(&self, change: impl FnMut(&mut Node)) -> Self {
        let mut cluster = self.clone();
        cluster.nodes.iter_mut().for_each(change);
        cluster
    }

    /// The same for the states of these nodes. Other names are passed over.
    pub(crate) fn with_states(&self, states: &[(&str, super::NodeState)]) -> Self {
        let states: FxHashMap<_, _> = states.iter().copied().collect();
        self.with_nodes(|node| node.state = states.get(&*node.name).copied().unwrap_or(node.state))
    }

    /// The names of its racks, nodes and hosts.
    pub(crate) fn places(&self) -> impl Iterator<Item = &str> {
        let nodes = self.nodes.iter().flat_map(|node| [&*node.name, &*node.host]);
        self.racks.iter().map(Rack::name).chain(nodes)
    }

    fn assemble(spec: ClusterSpec) -> Self {
        let mut cells = spec.cells;
        let mut cell_ids: FxHashMap<String, usize> =
            cells.iter().enumerate().map(|(index, cell)| (cell.name.clone(), index)).collect();
        let (mut racks, mut nodes, mut rack_of) = (Vec::new(), Vec::new(), Vec::new());
        for rack in spec.racks {
            let first = nodes.len();
            nodes.extend(rack.nodes);
            rack_of.resize(nodes.len(), RackId::at(racks.len()));
            let cell = *cell_ids
                .entry(rack.cell.unwrap_or_else(|| DEFAULT_NAME.to_owned()))
                .or_insert_with_key(|name| {
                    cells.push(Cell::new(name));
                    cells.len() - 1
                });
            racks.push(Rack { name: rack.name, nodes: first..nodes.len(), cell });
        }
        if cells.is_empty() {
            cells.push(Cell::new(DEFAULT_NAME));
        }
        let node_ids = nodes
            .iter()
            .enumerate()
            .map(|(index, node)| (node.name.clone(), NodeId::at(index)))
            .collect();
        let custom: BTreeSet<&String> =
            nodes.iter().flat_map(|node| node.machine.capacity.custom.keys()).collect();
        let custom_resources = custom.into_iter().cloned().collect();
        let ClusterSpec { name, scheduling, owners, service, nightly, .. } = spec;
        Self {
            name,
            scheduling,
            owners,
            cells,
            racks,
            nodes,
            rack_of,
            node_ids,
            custom_resources,
            service,
            nightly,
        }
    }

    /// A spec that gives this cluster again, to be edited.
    pub fn to_spec(&self) -> ClusterSpec {
        self.spec_of(self.racks.iter())
    }

    fn spec_of<'r>(&self, racks: impl Iterator<Item = &'r Rack>) -> ClusterSpec {
        let rack = |rack: &Rack| RackSpec {
            cell: Some(self.cells[rack.cell].name.clone()).filter(|cell| cell != DEFAULT_NAME),
            ..RackSpec::new(&rack.name, self.nodes[rack.nodes.clone()].to_vec())
        };
        ClusterSpec {
            name: self.name.clone(),
            scheduling: self.scheduling.clone(),
            racks: racks.map(rack).collect(),
            owners: self.owners.clone(),
            cells: self.cells.clone(),
            service: self.service.clone(),
            nightly: self.nightly.clone(),
        }
    }

    /// Its cells, listed or only named by a rack. There is at least one.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its policy.
    pub fn scheduling(&self) -> &Scheduling {
        &self.scheduling
    }

    /// How the service treats its agents.
    pub(crate) fn service(&self) -> &ServicePolicy {
        &self.service
    }

    /// The rebalance that the service starts by itself.
    pub(crate) fn nightly(&self) -> Option<&Nightly> {
        self.nightly.as_ref()
    }

    /// The owners that it lists.
    pub fn owners(&self) -> &[Owner] {
        &self.owners
    }

    /// Its racks, in the order written.
    pub fn rack_ids(&self) -> impl ExactSizeIterator<Item = RackId> + Clone + use<> {
        (0..self.racks.len()).map(RackId::at)
    }

    /// Its nodes, rack by rack.
    pub fn node_ids(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len()).map(NodeId::at)
    }

    /// One rack.
    pub fn rack(&self, id: RackId) -> &Rack {
        &self.racks[id.index()]
    }

    /// One node.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// The rack that a node is in.
    pub fn rack_of(&self, id: NodeId) -> RackId {
        self.rack_of[id.index()]
    }

    /// The cell that a node is in.
    pub(crate) fn cell_of(&self, id: NodeId) -> &Cell {
        &self.cells[self.rack(self.rack_of(id)).cell]
    }

    /// Whether a topology may run in a cell. A `cell` or `pool` that matches none confines nothing,
    /// so that a misspelt name does not stop what runs.
    pub(crate) fn is_open_to(&self, cell: &Cell, topology: &TopologySpec) -> bool {
        cell.suits(topology) || !self.cells.iter().any(|other| other.suits(topology))
    }

    /// Finds a node by name.
    pub fn node_id(&self, name: &str) -> Option<NodeId> {
        self.node_ids.get(name).copied()
    }

    /// The nodes that a name stands for as a node's, a host's or a rack's, if it is any of them.
    pub(crate) fn nodes_named(&self, name: &str) -> Option<Vec<NodeId>> {
        let named = |&id: &NodeId| {
            let Node { name: own, host, .. } = self.node(id);
            own == name || host == name || self.rack(self.rack_of(id)).name == name
        };
        let nodes: Vec<NodeId> = self.node_ids().filter(named).collect();
        (!nodes.is_empty() || self.racks.iter().any(|rack| rack.name == name)).then_some(nodes)
    }

    /// The names of the custom resources that any node offers, sorted.
    pub(crate) fn custom_resources(&self) -> &[String] {
        &self.custom_resources
    }

    /// The name of the place that a node is in, if it is in one.
    pub(crate) fn place_of(&self, id: NodeId, domain: &Domain) -> Option<&str> {
        let node = self.node(id);
        match domain {
            Domain::Node => Some(&node.name),
            Domain::Host => Some(&node.host),
            Domain::Rack => {
                Some(self.rack(self.rack_of(id))).filter(|r| r.is_real()).map(Rack::name)
            }
            Domain::Label(label) => node.machine.labels.get(label).map(String::as_str),
        }
    }
}
