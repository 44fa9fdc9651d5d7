//! The cluster's nodes in the order that a ranking strategy tries them, and first fit on one.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tracing::{Level, debug, enabled, trace};

use crate::model::{ComponentId, NodeId, RackId, RackOrder};
use crate::placement::ackers::{AckerDealer, even_out};
use crate::placement::ranking::{Ranked, Ranker};
use crate::placement::shape::Favour;
use crate::placement::sketch::Sketch;

/// How far a search for room has got. Room only shrinks, so it never has to look back.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor {
    /// A position in the lineup.
    pub node: usize,
    /// A position among that node's workers.
    pub worker: usize,
}

impl Cursor {
    pub fn at(node: usize) -> Self {
        Self { node, worker: 0 }
    }
}

/// A sketch and every node, best first. A rack's nodes are ranked only once they are reached.
pub(super) struct Lineup<'s, 'a> {
    pub sketch: &'s mut Sketch<'a>,
    ranker: Ranker<'a>,
    racks: Vec<Ranked<'a, RackId>>,
    racks_reached: usize,
    nodes: Vec<Ranked<'a, NodeId>>,
    dealer: AckerDealer,
    racks_logged: FxHashSet<RackId>,
}

impl<'s, 'a> Lineup<'s, 'a> {
    pub fn new(sketch: &'s mut Sketch<'a>, order: RackOrder) -> Self {
        let ranker = Ranker::for_sketch(sketch, order);
        let mut lineup = Self {
            racks: ranker.racks(),
            ranker,
            racks_reached: 0,
            nodes: Vec::new(),
            dealer: AckerDealer::new(sketch),
            racks_logged: FxHashSet::default(),
            sketch,
        };
        if lineup.sketch.shape.has_host_preferences() {
            lineup.sort_by_favour();
        }
        lineup
    }

    /// The positions of the favoured nodes, of the neutral ones and of the unfavoured ones.
    pub fn tiers(&self) -> [Range<usize>; 3] {
        let (shape, cluster) = (self.sketch.shape, self.sketch.room.cluster());
        let count = |favour: Favour| {
            self.nodes.iter().filter(|node| shape.favour(cluster.node(node.id)) == favour).count()
        };
        let (first, last) = (count(Favour::Favoured), self.len() - count(Favour::Unfavoured));
        [0..first, first..last, last..self.len()]
    }

    /// Puts one executor in the first place from `cursor` on that has room, if there is one.
    pub fn seat_first(&mut self, cursor: &mut Cursor, part: usize) -> bool {
        while cursor.node < self.len() {
            if self.seat(cursor, part) {
                return true;
            }
            *cursor = Cursor::at(cursor.node + 1);
        }
        false
    }

    /// Puts one executor on the cursor's node: in a worker that has room, or else in a new one.
    pub fn seat(&mut self, cursor: &mut Cursor, part: usize) -> bool {
        let node = self.node(cursor.node);
        if self.sketch.find_site(node).is_none() && !is_worth_a_look(self.sketch, node, part) {
            return false;
        }
        let site = self.sketch.site(node);
        while let Some(&worker) = self.sketch.sites()[site].workers.get(cursor.worker) {
            if self.sketch.workers()[worker as usize].counts.is_empty() {
                return self.open_worker(cursor.node, worker as usize, part);
            }
            if self.join(worker as usize, part) {
                return true;
            }
            cursor.worker += 1;
        }
        let worker = self.sketch.vacancy(site);
        self.open_worker(cursor.node, worker, part)
    }

    /// Spreads the ackers over the workers, and gives those that are left workers of their own.
    pub fn finish(mut self) {
        even_out(self.sketch);
        let (acker, mut cursor) = (self.sketch.shape.acker(), Cursor::default());
        while self.sketch.left(acker) > 0 && self.seat_first(&mut cursor, acker) {}
    }

    fn len(&self) -> usize {
        self.sketch.room.cluster().node_ids().len()
    }

    fn node(&mut self, position: usize) -> NodeId {
        self.rank_at_least(position + 1);
        self.nodes[position].id
    }

    fn rank_at_least(&mut self, count: usize) {
        while self.nodes.len() < count {
            self.nodes.extend(self.ranker.nodes(self.racks[self.racks_reached].id));
            self.racks_reached += 1;
        }
    }

    /// Favoured hosts go first, as listed, and unfavoured ones last.
    fn sort_by_favour(&mut self) {
        self.rank_at_least(self.len());
        let (shape, cluster) = (self.sketch.shape, self.sketch.room.cluster());
        let listed: FxHashMap<&String, usize> =
            shape.rules().favoured_hosts.iter().enumerate().rev().map(|(at, h)| (h, at)).collect();
        self.nodes.sort_by_cached_key(|ranked| {
            let node = cluster.node(ranked.id);
            (shape.favour(node), listed.get(&node.host).copied())
        });
    }

    fn join(&mut self, worker: usize, part: usize) -> bool {
        let joined = self.sketch.try_add(worker, part, 1);
        if joined {
            trace!(component = self.component(part), worker, "executor joined a worker");
        }
        joined
    }

    fn open_worker(&mut self, position: usize, worker: usize, part: usize) -> bool {
        if let Err(misfit) = self.sketch.check(worker, part, 1) {
            let node = self.sketch.room.cluster().node(self.nodes[position].id);
            trace!(component = self.component(part), node = node.name, ?misfit, "node passed over");
            return false;
        }
        self.sketch.add(worker, part, 1);
        if part != self.sketch.shape.acker() {
            self.dealer.deal(self.sketch, worker);
        }
        if enabled!(Level::DEBUG) {
            self.log_opening(position, worker, part);
        }
        true
    }

    fn component(&self, part: usize) -> &'a str {
        self.sketch.shape.topology.component_name(ComponentId::at(part))
    }

    #[cold]
    fn log_opening(&mut self, position: usize, worker: usize, part: usize) {
        let (cluster, topology) = (self.sketch.room.cluster(), self.sketch.shape.name());
        let Ranked { id, standing } = self.nodes[position];
        let (node, rack) = (cluster.node(id), cluster.rack_of(id));
        if self.racks_logged.insert(rack) {
            let ranks = self.racks.iter().zip(1..);
            for (ranked, rank) in ranks.filter(|(ranked, _)| ranked.id == rack) {
                let (rack, why) = (cluster.rack(rack).name(), ranked.standing);
                debug!(topology, rack, rank, %why, "rack chosen");
            }
        }
        if self.sketch.find_site(id).is_some_and(|site| site.workers.len() == 1) {
            debug!(topology, node = node.name, rank = position + 1, why = %standing, "node chosen");
        }
        let component = self.component(part);
        debug!(topology, node = node.name, worker, component, "worker opened");
    }
}

/// Saves making a site for a node that is plainly full.
pub(super) fn is_worth_a_look(sketch: &Sketch<'_>, node: NodeId, part: usize) -> bool {
    let (free, part) = (sketch.room.free(node), &sketch.shape.parts[part]);
    free.slots > 0
        && free.cpu >= part.cpu.max(sketch.shape.min_cpu)
        && free.memory >= part.memory
        && part.custom.iter().all(|&(column, amount)| free.custom(column) >= amount)
}
