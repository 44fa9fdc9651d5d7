//! Clusters of mixed hardware, and filling them.

use std::sync::Arc;

use rackwise::model::{
    Ackers, Amount, ClusterSpec, Machine, Node, RackSpec, Request, Resources, TopologySpec,
};

use super::Case;
use super::pipeline::Appetite;

/// Cores, GiB and slots: an old model, a standard one, one for computing and one for memory.
const MODELS: [(u32, u32, u16); 4] = [(8, 32, 8), (16, 64, 16), (32, 64, 24), (16, 128, 24)];
/// Filling ends when this many topologies have been too large for what is left.
const OVERSIZED_DRAWS: u32 = 50;

/// Each rack holds two models, half and half.
pub fn cluster(name: &str, nodes: u32, per_rack: u32) -> ClusterSpec {
    let machines = MODELS.map(|(cores, gibibytes, slots)| {
        let capacity = Resources::new(Amount::whole(cores * 100), Amount::whole(gibibytes * 1024));
        Arc::new(Machine::new(capacity, slots))
    });
    let rack = |rack: u32| {
        let node = |index: u32| {
            let model = (rack + index * 2 / per_rack) as usize % machines.len();
            Node::new(format!("r{rack:03}-n{index:02}"), Arc::clone(&machines[model]))
        };
        let size = per_rack.min(nodes - rack * per_rack);
        RackSpec::new(format!("r{rack:03}"), (0..size).map(node).collect())
    };
    ClusterSpec::new(name, (0..nodes.div_ceil(per_rack)).map(rack).collect())
}

/// Adds topologies until the scarcer resource is just short of `fill`.
///
/// `draw` is given a name, and the appetite that would bring CPU and memory closer together.
pub fn filled(
    cluster: ClusterSpec,
    fill: f64,
    mut draw: impl FnMut(&str, Appetite) -> TopologySpec,
) -> Case {
    let (mut topologies, mut cpu, mut memory, mut oversized) = (Vec::new(), 0.0, 0.0, 0);
    while oversized < OVERSIZED_DRAWS {
        let wanted = if cpu < memory { Appetite::Cpu } else { Appetite::Memory };
        let topology = draw(&format!("topology-{:03}", topologies.len()), wanted);
        let [more_cpu, more_memory] = shares(&cluster, &topology);
        if f64::max(cpu + more_cpu, memory + more_memory) > fill {
            oversized += 1;
        } else {
            (cpu, memory) = (cpu + more_cpu, memory + more_memory);
            topologies.push(topology);
        }
    }
    Case::new(cluster, topologies)
}

/// The shares of the cluster's CPU and memory that a topology asks for, in its fewest workers.
pub fn shares(cluster: &ClusterSpec, topology: &TopologySpec) -> [f64; 2] {
    let own = |part: fn(&Request) -> Amount| -> Amount {
        topology.components.iter().map(|each| part(&each.request) * each.executors()).sum()
    };
    let ackers = match topology.ackers {
        Ackers::Count(count) => count,
        _ => own(|request| request.heap_mb).share_of(topology.max_worker_heap_mb).ceil() as u32,
    };
    let share = |asked: fn(&Request) -> Amount, offered: fn(&Resources) -> Amount| {
        let nodes = cluster.racks.iter().flat_map(|rack| &rack.nodes);
        let offer = nodes.map(|node| offered(&node.machine.capacity)).sum();
        (own(asked) + asked(&topology.acker) * ackers).share_of(offer)
    };
    [
        share(|request| request.cpu, |offer| offer.cpu),
        share(|request| request.heap_mb + request.off_heap_mb, |offer| offer.memory_mb),
    ]
}
