//! One node part of the way through a plan: who is on it, and who is in a joiner's way.

use std::sync::Arc;

use smallvec::SmallVec;

use super::diff::Joiner;
use crate::placement::{Bundle, Counts, Shape};

/// A leaver, among those of all topologies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LeaverId {
    pub topology: usize,
    pub index: usize,
}

/// A worker that runs on a node.
pub(super) struct Resident {
    pub topology: usize,
    /// Its index among its topology's leavers, if it is one.
    pub leaver: Option<usize>,
    pub port: u16,
    pub counts: Counts,
}

impl Resident {
    fn id(&self) -> Option<LeaverId> {
        self.leaver.map(|index| LeaverId { topology: self.topology, index })
    }
}

pub(super) struct Site<'a> {
    shapes: &'a [Arc<Shape>],
    capacity: Bundle,
    used: Bundle,
    residents: Vec<Resident>,
    leavers: usize,
}

impl<'a> Site<'a> {
    /// `residents` come topology by topology.
    pub fn new(shapes: &'a [Arc<Shape>], capacity: Bundle, residents: Vec<Resident>) -> Self {
        let mut used = Bundle::default();
        for group in residents.chunk_by(|a, b| a.topology == b.topology) {
            used += &shapes[group[0].topology].charge(group.iter().map(|worker| &worker.counts));
        }
        let leavers = residents.iter().filter(|resident| resident.leaver.is_some()).count();
        Self { shapes, capacity, used, residents, leavers }
    }

    pub fn remove(&mut self, leaver: LeaverId) {
        self.used = self.used_after(&[leaver], None);
        self.residents.retain(|resident| resident.id() != Some(leaver));
        self.leavers -= 1;
    }

    pub fn add(&mut self, topology: usize, joiner: &Joiner) {
        self.used = self.used_after(&[], Some((topology, &joiner.counts)));
        let (port, counts) = (joiner.port, joiner.counts.clone());
        self.residents.push(Resident { topology, leaver: None, port, counts });
    }

    /// The next leaver to stop, beyond `stopping`, before a joiner can start here. Where there is a
    /// choice, it is the one that frees the most for its price.
    pub fn blocker(
        &self,
        topology: usize,
        joiner: &Joiner,
        stopping: &[LeaverId],
        price: impl Fn(LeaverId) -> f64,
    ) -> Option<LeaverId> {
        if self.leavers == 0 {
            return None;
        }
        let shape = &self.shapes[topology];
        let staying = self.staying(stopping);
        let own = staying.clone().filter(|resident| resident.topology == topology);
        let is_crowded = |part: usize| {
            let limit = shape.topology.spec().components.get(part).and_then(|c| c.max_per_node);
            let here = || own.clone().map(|resident| resident.counts.of(part)).sum::<u32>();
            limit.is_some_and(|limit| here() + joiner.counts.of(part) > limit)
        };
        let clashes = |resident: &&Resident| match resident.topology {
            _ if resident.port == joiner.port => true,
            other if other == topology => (joiner.counts.iter())
                .any(|(part, _)| is_crowded(part) && resident.counts.of(part) > 0),
            other => shape.rules().exclusive_nodes || self.shapes[other].rules().exclusive_nodes,
        };
        let clash = staying.filter(|resident| resident.leaver.is_some()).find(clashes);
        clash.and_then(Resident::id).or_else(|| {
            let used = self.used_after(stopping, Some((topology, &joiner.counts)));
            self.relief(used, stopping, price)
        })
    }

    /// The leaver to stop next if the node is over capacity as it stands.
    pub fn overload(&self, price: impl Fn(LeaverId) -> f64) -> Option<LeaverId> {
        self.relief(self.used.clone(), &[], price)
    }

    fn relief(
        &self,
        mut used: Bundle,
        stopping: &[LeaverId],
        price: impl Fn(LeaverId) -> f64,
    ) -> Option<LeaverId> {
        if self.capacity.covers(&used) {
            return None;
        }
        used -= &self.capacity;
        let priced = self.staying(stopping).filter_map(|resident| {
            let id = resident.id()?;
            let freed = self.shapes[resident.topology].charge(std::iter::once(&resident.counts));
            Some((id, price(id) / used.times_in(&freed).clamp(1e-3, 1.0)))
        });
        priced.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id)
    }

    fn staying(&self, stopping: &[LeaverId]) -> impl Iterator<Item = &Resident> + Clone {
        let stays = |resident: &&Resident| resident.id().is_none_or(|id| !stopping.contains(&id));
        self.residents.iter().filter(stays)
    }

    /// Memory shared across a node makes a topology's charge more than the sum of its workers'.
    fn used_after(&self, stopping: &[LeaverId], arrival: Option<(usize, &Counts)>) -> Bundle {
        let mut touched: SmallVec<[usize; 4]> =
            stopping.iter().map(|id| id.topology).chain(arrival.map(|new| new.0)).collect();
        touched.sort_unstable();
        touched.dedup();
        let mut used = self.used.clone();
        for topology in touched {
            let own = |resident: &&Resident| resident.topology == topology;
            let arriving = arrival.filter(|new| new.0 == topology).map(|new| new.1);
            let before = self.residents.iter().filter(own).map(|resident| &resident.counts);
            let after = self.staying(stopping).filter(own).map(|resident| &resident.counts);
            used -= &self.shapes[topology].charge(before);
            used += &self.shapes[topology].charge(after.chain(arriving));
        }
        used
    }
}
