//! An index of nodes by what they have free, which rules topologies out without trying them.

use super::bundle::Bundle;
use super::refusal::Refusal;
use super::room::Room;
use super::shape::{Part, Shape};
use crate::model::{Amount, NodeId};

const SAMPLE: usize = 100;

/// The active nodes that have a free slot, those with most CPU first.
///
/// It stays sound while the room only fills: it then promises too much, never too little.
#[derive(Debug)]
pub(crate) struct Vacancies {
    /// CPU and memory.
    free: Vec<(Amount, Amount)>,
    /// For each node, over it and those before it: the sum of what is free, and the most memory.
    so_far: Vec<(Bundle, Amount)>,
}

enum Shortage {
    Part {
        part: usize,
        room_for: u32,
    },
    /// What is free where the topology can use it.
    Total(Bundle),
}

impl Vacancies {
    pub fn new(room: &Room) -> Self {
        Self::among(room, room.cluster().node_ids())
    }

    /// Of a few nodes of the roomiest rack. What they do not rule out, the whole index does not.
    pub fn sample(room: &Room) -> Self {
        let cluster = room.cluster();
        let rack = cluster.rack_ids().max_by_key(|&rack| room.free_in_rack(rack).cpu);
        Self::among(room, rack.into_iter().flat_map(|it| cluster.rack(it).nodes()).take(SAMPLE))
    }

    fn among(room: &Room, nodes: impl Iterator<Item = NodeId>) -> Self {
        let open = nodes.filter(|&node| room.is_active(node) && room.free(node).slots > 0);
        let mut nodes: Vec<&Bundle> = open.map(|node| room.free(node)).collect();
        nodes.sort_by_key(|free| std::cmp::Reverse(free.cpu));
        let accumulate = |(sum, most): &mut (Bundle, Amount), free: &&Bundle| {
            *sum += free;
            *most = free.memory.max(*most);
            Some((sum.clone(), *most))
        };
        Self {
            free: nodes.iter().map(|free| (free.cpu, free.memory)).collect(),
            so_far: nodes.iter().scan(Default::default(), accumulate).collect(),
        }
    }

    /// Whether the topology provably cannot start in new workers.
    pub fn rules_out(&self, shape: &Shape) -> bool {
        self.shortage(shape).is_some()
    }

    /// Why it is ruled out, without naming nodes.
    pub fn refusal(&self, shape: &Shape) -> Option<Refusal> {
        Some(match self.shortage(shape)? {
            Shortage::Part { part, room_for } => Refusal::of_part(shape, part, room_for),
            Shortage::Total(usable) => Refusal::at_a_glance(shape, &shape.demand(), &usable),
        })
    }

    fn shortage(&self, shape: &Shape) -> Option<Shortage> {
        let mut reach = 0;
        for part in (0..shape.parts.len()).filter(|&part| shape.parts[part].count > 0) {
            let alone = shape.with_acker(shape.load_alone(part));
            let nodes = self.free.partition_point(|&(cpu, _)| cpu >= shape.cpu_charged(&alone));
            let fits_anywhere = nodes > 0 && self.so_far[nodes - 1].1 >= alone.memory;
            let room_for = if fits_anywhere { self.room_for(&shape.parts[part], nodes) } else { 0 };
            if room_for < shape.parts[part].count {
                return Some(Shortage::Part { part, room_for });
            }
            reach = reach.max(nodes);
        }
        let usable = &self.so_far[reach.checked_sub(1)?].0;
        (!usable.covers(&shape.size())).then(|| Shortage::Total(usable.clone()))
    }

    /// How many of a part the first nodes have room for, counting no further than it has.
    fn room_for(&self, part: &Part, nodes: usize) -> u32 {
        let mut room_for = 0_u32;
        for &(cpu, memory) in &self.free[..nodes] {
            room_for = room_for.saturating_add(cpu.holds(part.cpu).min(memory.holds(part.memory)));
            if room_for >= part.count {
                break;
            }
        }
        room_for
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{
        Ackers, Cluster, ClusterSpec, Component, Machine, Node, RackSpec, Request, Resources,
        Topology, TopologySpec,
    };
    use crate::placement::{Bid, Dice, Draft, Effort, Entrant, Style};

    #[test]
    fn the_index_rules_out_only_what_a_complete_search_refuses() {
        let mut dice = Dice::new(1);
        let mut ruled_out = 0;
        for _ in 0..400 {
            let (room, shape) = instance(&mut dice);
            if Vacancies::new(&room).rules_out(&shape) {
                ruled_out += 1;
                let entrant = Entrant::new(Arc::new(shape), Default::default(), Effort::Fast, 0);
                let bid = Bid { entrant: &entrant, running: &Draft::default() };
                assert!(bid.insist(&room, &Style::default()).is_err(), "{bid:?}");
            }
        }
        assert!((80..320).contains(&ruled_out), "{ruled_out}");
    }

    fn instance(dice: &mut Dice) -> (Room, Shape) {
        let mut amount = |choices: &[u32]| Amount::whole(dice.pick(choices));
        let mut node = |name| {
            Node::new(
                name,
                Machine::new(Resources::new(amount(&[40, 100, 200]), amount(&[300, 1024])), 2),
            )
        };
        let mut cluster = ClusterSpec::new(
            "c",
            vec![RackSpec::new("r", ["a", "b", "c"].map(&mut node).to_vec())],
        );
        cluster.scheduling.min_worker_cpu = amount(&[0, 50]);
        let mut topology = TopologySpec::new("t");
        for id in ["x", "y"] {
            let request = Request::new(
                Amount::whole(dice.pick(&[0, 20, 60])),
                Amount::whole(dice.pick(&[64, 256, 700])),
            );
            topology
                .components
                .push(Component { request, ..Component::spout(id, 1 + dice.below(3) as u32) });
        }
        topology.ackers = dice.pick(&[Ackers::OnePerWorker, Ackers::Count(0), Ackers::Count(1)]);
        let cluster = Arc::new(Cluster::new(cluster).unwrap());
        let shape = Shape::new(Arc::new(Topology::new(topology).unwrap()), &cluster);
        (Room::new(cluster), shape)
    }
}
