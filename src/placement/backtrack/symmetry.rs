//! Which nodes are interchangeable, so that the search tries only one of each arrangement.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::model::{Amount, Domain, NodeId};
use crate::placement::bounds::occupied;
use crate::placement::shape::{Favour, Shape};
use crate::placement::shortfall::is_usable;
use crate::placement::sketch::Sketch;

/// The nodes worth trying, best first, with interchangeable ones side by side.
pub(super) struct Lineup {
    pub nodes: Vec<NodeId>,
    /// For each, whether it is interchangeable with the one before.
    pub is_twin: Vec<bool>,
}

/// All that any rule can tell about a node.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Traits<'a> {
    favour: Favour,
    free: Reverse<(Amount, Amount, i64, Vec<Amount>)>,
    places: Vec<Option<&'a str>>,
    allowed_by: Vec<bool>,
    in_real_rack: bool,
    is_shared: bool,
    /// Set for a node that holds running workers, which has no twin.
    identity: Option<NodeId>,
}

impl Lineup {
    /// Twins look the same to every one of `shapes`, which includes the sketch's own.
    pub fn new(sketch: &Sketch<'_>, nodes: &[NodeId], shapes: &[&Shape]) -> Self {
        let domains: BTreeSet<&Domain> = shapes.iter().flat_map(|shape| domains(shape)).collect();
        let usable = nodes.iter().filter(|&&node| is_usable(sketch, node, None));
        let mut sorted: Vec<_> =
            usable.map(|&node| (Traits::of(sketch, node, &domains, shapes), node)).collect();
        sorted.sort_unstable();
        // More twins than executors are never needed.
        let executors = sketch.all_left().map(|(_, left)| left as usize).sum();
        let runs = sorted.chunk_by(|a, b| a.0 == b.0);
        let kept = runs.flat_map(|twins| twins.iter().take(executors).enumerate());
        let (nodes, is_twin) = kept.map(|(rank, &(_, node))| (node, rank > 0)).unzip();
        Self { nodes, is_twin }
    }
}

impl<'a> Traits<'a> {
    fn of(sketch: &Sketch<'a>, id: NodeId, domains: &BTreeSet<&Domain>, shapes: &[&Shape]) -> Self {
        let cluster = sketch.room.cluster();
        let (node, free) = (cluster.node(id), sketch.free(id));
        let custom = (0..cluster.custom_resources().len()).map(|column| free.custom(column));
        let custom = custom.chain(free.load(cluster).both());
        let filters = shapes.iter().flat_map(|shape| &shape.filters);
        Self {
            favour: sketch.shape.favour(node),
            free: Reverse((free.cpu, free.memory, free.slots, custom.collect())),
            places: domains.iter().map(|domain| cluster.place_of(id, domain)).collect(),
            allowed_by: filters.map(|filter| filter.allows(&node.machine)).collect(),
            in_real_rack: cluster.rack(cluster.rack_of(id)).is_real(),
            is_shared: sketch.room.tenants(id) > 0,
            identity: occupied(sketch, id).next().map(|_| id),
        }
    }
}

/// The domains that a topology's rules refer to, but for nodes: each of those is like any other.
fn domains(shape: &Shape) -> impl Iterator<Item = &Domain> {
    let of_components = shape.topology.spec().components.iter().flat_map(|component| {
        let spreads = component.spread.iter().map(|spread| &spread.over);
        spreads.chain(component.max_per_rack.map(|_| &Domain::Rack))
    });
    of_components.chain(&shape.rules().within_one).filter(|&domain| *domain != Domain::Node)
}
