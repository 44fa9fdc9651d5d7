//! Instances small enough to enumerate, from roomy to impossible.

use rackwise::model::{
    Ackers, Amount, ClusterSpec, Component, Machine, Node, RackSpec, Request, Resources,
    SharedMemory, TopologySpec,
};

use super::Case;
use super::dice::Dice;
use super::pipeline::{id, stream};

/// The most executors in each topology, stated ackers aside, for one, two and three topologies.
const MOST_EXECUTORS: [u32; 3] = [7, 5, 3];
const GPU: &str = "gpu";

pub fn case(seed: u64) -> Case {
    let mut dice = Dice::new(seed);
    let count = dice.between(1, 3) as usize;
    let cluster = cluster(&mut dice, &format!("tiny-{seed}"), count);
    let topology = |index| topology(&mut dice, &format!("t{index}"), MOST_EXECUTORS[count - 1]);
    Case::new(cluster, (0..count).map(topology).collect())
}

fn cluster(dice: &mut Dice, name: &str, topologies: usize) -> ClusterSpec {
    let mut cluster = ClusterSpec::new(name, Vec::new());
    cluster.scheduling.min_worker_cpu = dice.amount(&[0, 0, 40, 60]);
    let racks = dice.between(1, 3) as usize;
    cluster.racks.extend((0..racks).map(|rack| RackSpec::new(format!("r{rack}"), Vec::new())));
    for index in 0..(dice.between(2, 4) as usize).max(racks).max(topologies) {
        let mut capacity = Resources::new(
            dice.amount(&[80, 100, 150, 200, 300]),
            dice.amount(&[768, 1024, 1536, 2048, 3072]),
        );
        if dice.chance(50) {
            capacity.custom.insert(GPU.to_owned(), dice.amount(&[1, 2, 4]));
        }
        let machine = Machine::new(capacity, dice.pick(&[1, 2, 3, 4]));
        cluster.racks[index % racks].nodes.push(Node::new(format!("n{index}"), machine));
    }
    cluster
}

fn topology(dice: &mut Dice, name: &str, most_executors: u32) -> TopologySpec {
    let mut topology = TopologySpec::new(name);
    topology.max_worker_heap_mb = dice.amount(&[512, 768, 1024, 2048]);
    topology.ackers = match dice.between(0, 4) {
        0 | 1 => Ackers::OnePerWorker,
        2 | 3 => Ackers::Count(0),
        _ => Ackers::Count(dice.between(1, 2)),
    };
    let executors = dice.between(most_executors.div_ceil(2), most_executors);
    let count = dice.between(2, executors.min(4)) as usize;
    topology.components.extend((0..count).map(|index| component(dice, index)));
    for _ in count as u32..executors {
        topology.components[dice.index(count)].parallelism += 1;
    }
    add_streams(dice, &mut topology);
    if dice.chance(25) {
        add_shared_memory(dice, &mut topology);
    }
    match dice.between(0, 11) {
        0 => topology.rules.one_executor_per_worker = true,
        1 => topology.rules.one_component_per_worker = true,
        2 | 3 => topology.rules.incompatible.push((id(dice.index(count)), id(dice.index(count)))),
        _ => {}
    }
    topology
}

fn component(dice: &mut Dice, index: usize) -> Component {
    let make = if index == 0 { Component::spout } else { Component::bolt };
    let mut component = make(id(index), 1);
    component.request =
        Request::new(dice.amount(&[10, 20, 30, 50, 70]), dice.amount(&[64, 128, 256, 384, 448]));
    component.request.off_heap_mb = dice.amount(&[0, 0, 0, 256]);
    if dice.chance(6) {
        component.request.custom.insert(GPU.to_owned(), Amount::whole(1));
    }
    component.max_per_node = dice.chance(12).then(|| dice.between(1, 2));
    component.max_per_rack = dice.chance(8).then(|| dice.between(1, 2));
    component
}

/// A tree, and perhaps one more stream, which may repeat another or close a cycle.
fn add_streams(dice: &mut Dice, topology: &mut TopologySpec) {
    let count = topology.components.len();
    let mut ends: Vec<_> = (1..count).map(|receiver| (dice.index(receiver), receiver)).collect();
    if dice.chance(40) {
        ends.push((dice.index(count), 1 + dice.index(count - 1)));
    }
    let measured = dice.chance(40);
    for (sender, receiver) in ends {
        let mut stream = stream(dice, sender, receiver);
        stream.rate = measured.then(|| dice.rate());
        topology.streams.push(stream);
    }
}

fn add_shared_memory(dice: &mut Dice, topology: &mut TopologySpec) {
    let first = dice.index(topology.components.len());
    let mut region = SharedMemory::default();
    region.name = "cache".to_owned();
    region.components = (first..topology.components.len()).take(2).map(id).collect();
    region.heap_mb = dice.amount(&[0, 64]);
    region.off_heap_worker_mb = dice.amount(&[0, 128]);
    region.off_heap_node_mb = dice.amount(&[0, 256, 512]);
    topology.shared_memory.push(region);
}
