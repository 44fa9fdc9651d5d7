//! An index of nodes by what they have free, which rules topologies out without trying them.

use super::bundle::Bundle;
use super::room::Room;
use super::shape::Shape;
use crate::model::Amount;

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

impl Vacancies {
    pub fn new(room: &Room) -> Self {
        let open = room
            .cluster()
            .node_ids()
            .filter(|&node| room.is_active(node) && room.free(node).slots > 0);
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
        let mut reach = 0;
        for (index, part) in shape.parts.iter().enumerate().filter(|(_, part)| part.count > 0) {
            let alone = shape.with_acker(shape.load_alone(index));
            let nodes = self.free.partition_point(|&(cpu, _)| cpu >= shape.cpu_charged(&alone));
            if nodes == 0 || self.so_far[nodes - 1].1 < alone.memory {
                return true;
            }
            let mut room_for = 0_u32;
            let has_room = self.free[..nodes].iter().any(|&(cpu, memory)| {
                room_for =
                    room_for.saturating_add(cpu.holds(part.cpu).min(memory.holds(part.memory)));
                room_for >= part.count
            });
            if !has_room {
                return true;
            }
            reach = reach.max(nodes);
        }
        let usable = |free: &(Amount, Amount)| {
            shape.parts.iter().any(|p| p.count > 0 && p.cpu <= free.0 && p.memory <= free.1)
        };
        let demand = shape.demand();
        if reach == 0 || !self.so_far[reach - 1].0.covers(&demand) {
            return reach > 0;
        }
        // A node is of use only as far as both its CPU and its memory are.
        let mut cpu = Amount::ZERO;
        let wanted: Amount = shape.parts.iter().map(|part| part.cpu * part.count).sum();
        let densest =
            shape.parts.iter().filter(|part| part.count > 0).map(|part| match part.memory {
                Amount::ZERO => f64::INFINITY,
                memory => part.cpu.share_of(memory),
            });
        let cpu_per_mb = densest.fold(0.0, f64::max) * (1.0 + 1e-9);
        !self.free[..reach].iter().filter(|free| usable(free)).any(|&(free_cpu, memory)| {
            let backed = memory.to_f64() * cpu_per_mb;
            cpu +=
                if backed < free_cpu.to_f64() { Amount::rounded(backed + 1e-6) } else { free_cpu };
            cpu >= wanted
        })
    }
}
