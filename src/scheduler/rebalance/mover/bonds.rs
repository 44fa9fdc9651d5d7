//! What a move of one worker does to its topology's network cost.

use rustc_hash::FxHashMap;

use super::Resident;
use crate::model::{Cluster, NodeId, RackId};
use crate::placement::LEVEL_WEIGHTS;
use crate::scheduler::round::Member;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Node(NodeId),
    Rack(RackId),
}

pub(super) struct Bonds<'a> {
    members: &'a [Member],
    cluster: &'a Cluster,
    /// Executors by member, place and column of the member's affinity.
    held: FxHashMap<(usize, Place, usize), f32>,
}

impl<'a> Bonds<'a> {
    pub fn new(members: &'a [Member], cluster: &'a Cluster) -> Self {
        Self { members, cluster, held: FxHashMap::default() }
    }

    /// Counts a worker in (`sign` 1) or out (-1).
    pub fn change(&mut self, resident: &Resident, sign: f32) {
        let Resident { member, worker, .. } = resident;
        for place in self.places(worker.node) {
            for (column, count) in self.members[*member].entrant.affinity.entries(worker) {
                *self.held.entry((*member, place, column)).or_default() += sign * count as f32;
            }
        }
    }

    /// The cost added if the worker goes to `node`.
    pub fn loss(&self, resident: &Resident, node: NodeId) -> f32 {
        let levels = self.places(resident.worker.node).into_iter().zip(self.places(node));
        let changed = levels.zip(&LEVEL_WEIGHTS[1..]).filter(|((from, to), _)| from != to);
        let loss = |((from, to), weight): ((Place, Place), &f32)| {
            -weight * (self.gain(resident, from, -1.0) + self.gain(resident, to, 1.0))
        };
        changed.map(loss).sum()
    }

    fn places(&self, node: NodeId) -> [Place; 2] {
        [Place::Node(node), Place::Rack(self.cluster.rack_of(node))]
    }

    /// The change in the share of tuples that stay in a place, as the worker comes or goes.
    fn gain(&self, resident: &Resident, place: Place, sign: f32) -> f32 {
        let Resident { member, worker, .. } = resident;
        let affinity = &self.members[*member].entrant.affinity;
        let mut gain = 0.0;
        for (done, (column, count)) in affinity.entries(worker).enumerate() {
            let held = |column: usize| {
                let own = affinity.entries(worker).take(done).find(|&(own, _)| own == column);
                let before = self.held.get(&(*member, place, column)).copied().unwrap_or(0.0);
                before + own.map_or(0.0, |(_, count)| sign * count as f32)
            };
            let (x, change, column) =
                (held(column), sign * count as f32, &affinity.columns[column]);
            gain += change * (2.0 * x + change) * column.looped;
            for link in &column.links {
                gain += link.gain(x, change, held(link.other as usize));
            }
        }
        gain
    }
}
