//! Families of cases that differ only in size, so that time can be read against it.

use rackwise::model::{ClusterSpec, Node, RackSpec, TopologySpec};

use crate::cases::dice::Dice;
use crate::cases::pipeline::{Appetite, pipeline};
use crate::cases::{Case, fleet, mixed};

const FILL: f64 = 0.75;
/// Gives about 25,000 executors.
const BASE_NODES: u32 = 620;

pub fn cases() -> Vec<Case> {
    let base = mixed::case("base", BASE_NODES, FILL);
    let copies = [1, 10, 41].map(|times| multiplied(&base, times));
    let wide = [10_000, 100_000].map(one_wide_topology);
    let long = [200, 2_000].map(one_long_topology);
    copies.into_iter().chain(wide).chain(long).collect()
}

/// Every rack and every topology repeated under new names.
fn multiplied(case: &Case, times: u32) -> Case {
    let original = case.cluster.to_spec();
    let mut cluster = ClusterSpec::new(format!("scale-x{times}"), Vec::new());
    cluster.scheduling = original.scheduling.clone();
    let mut topologies = Vec::new();
    for copy in 0..times {
        let renamed = |name: &str| format!("x{copy}-{name}");
        for rack in &original.racks {
            let node = |node: &Node| Node::new(renamed(&node.name), node.machine.clone());
            let nodes = rack.nodes.iter().map(node).collect();
            cluster.racks.push(RackSpec::new(renamed(&rack.name), nodes));
        }
        for topology in &case.topologies {
            let mut spec = topology.spec().clone();
            spec.name = renamed(&spec.name);
            topologies.push(spec);
        }
    }
    Case::new(cluster, topologies)
}

fn one_wide_topology(executors: u32) -> Case {
    const PERCENTAGES: [u32; 8] = [10, 20, 5, 25, 10, 15, 10, 5];
    let widths = PERCENTAGES.map(|percent| executors / 100 * percent);
    let topology = pipeline(&mut Dice::new(1), "wide", &widths, Appetite::Balanced);
    alone(&format!("scale-{executors}-executors"), topology)
}

fn one_long_topology(components: u32) -> Case {
    let mut dice = Dice::new(2);
    let widths: Vec<u32> = (0..components).map(|_| dice.between(1, 9)).collect();
    let topology = pipeline(&mut dice, "long", &widths, Appetite::Balanced);
    alone(&format!("scale-{components}-components"), topology)
}

/// The topology on the smallest fleet that it fills no further than `FILL`.
fn alone(name: &str, topology: TopologySpec) -> Case {
    const SAMPLE: u32 = 1_000;
    let [cpu, memory] = fleet::shares(&fleet::cluster(name, SAMPLE, 40), &topology);
    let estimate = (f64::from(SAMPLE) * cpu.max(memory) / FILL).ceil() as u32;
    // A fleet of a rack or two lacks the larger models, and so needs more nodes than estimated.
    let is_roomy =
        |fleet: &ClusterSpec| fleet::shares(fleet, &topology).iter().all(|&share| share <= FILL);
    let fleet = (estimate..).map(|nodes| fleet::cluster(name, nodes, 40)).find(is_roomy);
    Case::new(fleet.expect("some fleet is large enough"), vec![topology])
}
