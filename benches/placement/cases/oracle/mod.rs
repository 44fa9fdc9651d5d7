//! The exact best placement, by plain enumeration. It shares no code with the engine.
//!
//! It knows the rules that `tiny` draws: resources, shared memory, minimum CPU, ackers, the two
//! `one_*` rules, `incompatible`, `max_per_node` and `max_per_rack`.

mod cost;
mod layouts;

use std::collections::BTreeMap;

use rackwise::model::{
    ACKER, Amount, Cluster, FIRST_PORT, NodeId, Placement, Status, TopologyPlacement, TopologySpec,
    Worker,
};

use super::Case;

/// A placement of every topology that no other betters.
pub struct Optimum {
    /// The mean over the topologies.
    pub cost: f64,
    pub placement: Placement,
}

/// One worker: its node, and how many executors of each component it holds, ackers last.
#[derive(Clone)]
struct Seat {
    node: NodeId,
    counts: Vec<u32>,
}

/// One way to run one topology.
struct Layout {
    seats: Vec<Seat>,
    /// For each component, the seat of its executor 0.
    first_seats: Vec<usize>,
    cost: f64,
}

/// What is taken of each resource of each node.
type Footprint<'a> = BTreeMap<(NodeId, Resource<'a>), Amount>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resource<'a> {
    Slots,
    Cpu,
    Memory,
    Custom(&'a str),
}

/// `None` if the topologies cannot all be placed.
pub fn best(case: &Case) -> Option<Optimum> {
    let specs = || case.topologies.iter().map(|topology| topology.spec());
    let choices: Vec<_> =
        specs().map(|spec| layouts::cheapest_first(&case.cluster, spec)).collect();
    let (total, chosen) = combine(&case.cluster, &choices, &Footprint::new(), f64::INFINITY)?;
    let mut next_ports = BTreeMap::new();
    let entry = |(spec, layout)| numbered(&case.cluster, spec, layout, &mut next_ports);
    let entries = specs().zip(chosen.into_iter().rev()).map(entry).collect();
    Some(Optimum { cost: total / choices.len() as f64, placement: Placement::new(entries) })
}

/// The cheapest layouts, last topology first, that fit beside `taken` and cost less than `limit`.
fn combine<'a>(
    cluster: &Cluster,
    choices: &'a [Vec<(Footprint<'a>, Layout)>],
    taken: &Footprint<'a>,
    mut limit: f64,
) -> Option<(f64, Vec<&'a Layout>)> {
    let Some((own, rest)) = choices.split_first() else { return Some((0.0, Vec::new())) };
    let mut best = None;
    for (footprint, layout) in own {
        if layout.cost >= limit {
            break;
        }
        let mut both = taken.clone();
        for (&key, &amount) in footprint {
            *both.entry(key).or_default() += amount;
        }
        if fits(cluster, &both)
            && let Some((cost, mut chosen)) = combine(cluster, rest, &both, limit - layout.cost)
        {
            limit = layout.cost + cost;
            chosen.push(layout);
            best = Some((limit, chosen));
        }
    }
    best
}

fn fits(cluster: &Cluster, footprint: &Footprint<'_>) -> bool {
    footprint.iter().all(|(&(node, resource), &taken)| {
        let machine = &cluster.node(node).machine;
        let offered = match resource {
            Resource::Slots => Amount::whole(machine.ports.len() as u32),
            Resource::Cpu => machine.capacity.cpu,
            Resource::Memory => machine.capacity.memory_mb,
            Resource::Custom(name) => machine.capacity.custom(name),
        };
        taken <= offered
    })
}

/// Gives a layout its ports and its executor numbers.
fn numbered(
    cluster: &Cluster,
    spec: &TopologySpec,
    layout: &Layout,
    next_ports: &mut BTreeMap<NodeId, u16>,
) -> TopologyPlacement {
    let mut workers = Vec::new();
    for seat in &layout.seats {
        let port = next_ports.entry(seat.node).and_modify(|port| *port += 1).or_insert(FIRST_PORT);
        workers.push(Worker::new(&cluster.node(seat.node).name, *port, BTreeMap::new()));
    }
    let ids = spec.components.iter().map(|component| component.id.as_str()).chain([ACKER]);
    for (component, id) in ids.enumerate() {
        let first = layout.first_seats.get(component).copied().unwrap_or_default();
        let mut numbers = 0..;
        for index in (first..workers.len()).chain(0..first) {
            let count = layout.seats[index].counts[component] as usize;
            if count > 0 {
                let held = numbers.by_ref().take(count).collect();
                workers[index].executors.insert(id.to_owned(), held);
            }
        }
    }
    TopologyPlacement::new(&spec.name, Status::Placed, workers)
}

/// Where a component stands in its topology.
fn position(spec: &TopologySpec, id: &str) -> usize {
    spec.components.iter().position(|component| component.id == id).expect("a checked id")
}
