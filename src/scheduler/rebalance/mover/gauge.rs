//! How full each node is, with the active nodes kept in that order.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Resident;
use crate::model::{NodeId, RackId};
use crate::placement::{Bundle, Room};

/// Nodes by the bits of their utilisation, which sort as non-negative floats do.
type Order = BTreeSet<(u64, NodeId)>;

pub(in crate::scheduler::rebalance) struct Gauge<'a> {
    bare: &'a Room,
    free: Vec<Bundle>,
    levels: Vec<f64>,
    in_all: Order,
    by_rack: Vec<Order>,
}

impl<'a> Gauge<'a> {
    pub fn new(room: &Room, bare: &'a Room) -> Self {
        let cluster = room.cluster();
        let mut gauge = Self {
            bare,
            free: vec![Bundle::default(); cluster.node_ids().len()],
            levels: vec![0.0; cluster.node_ids().len()],
            in_all: Order::new(),
            by_rack: vec![Order::new(); cluster.rack_ids().len()],
        };
        cluster.node_ids().for_each(|node| gauge.set_free(node, room.free(node).clone()));
        gauge
    }

    pub fn free(&self, node: NodeId) -> &Bundle {
        &self.free[node.index()]
    }

    /// The node's utilisation now.
    pub fn level(&self, node: NodeId) -> f64 {
        self.levels[node.index()]
    }

    /// The node's utilisation with `free` left: the largest share in use of any resource or of
    /// its slots. Every goal's idea of a full node comes from here.
    pub fn utilisation(&self, node: NodeId, free: &Bundle) -> f64 {
        let capacity = self.bare.free(node);
        let mut used = capacity.clone();
        used -= free;
        if self.bare.is_metered() {
            used.set_load(self.bare.cluster(), Default::default());
        }
        used.dominant_share(capacity).max(used.slots as f64 / capacity.slots.max(1) as f64)
    }

    /// Notes what a node has free after a worker came or went. One that was running gives back no
    /// headroom: only the next measurement shows what it used.
    pub(super) fn follow(&mut self, resident: &Resident, mut free: Bundle) {
        let (node, cluster) = (resident.worker.node, self.bare.cluster());
        if resident.is_settled && self.bare.is_metered() {
            free.set_load(cluster, self.free(node).load(cluster));
        }
        self.set_free(node, free);
    }

    pub fn set_free(&mut self, node: NodeId, free: Bundle) {
        let (old, new) = (self.level(node), self.utilisation(node, &free));
        (self.free[node.index()], self.levels[node.index()]) = (free, new);
        if self.bare.is_active(node) {
            let rack = self.bare.cluster().rack_of(node);
            for order in [&mut self.in_all, &mut self.by_rack[rack.index()]] {
                order.remove(&(old.to_bits(), node));
                order.insert((new.to_bits(), node));
            }
        }
    }

    /// The active nodes, of one rack or of all, with a utilisation in `levels`, emptiest first.
    pub fn between(
        &self,
        rack: Option<RackId>,
        levels: Range<f64>,
    ) -> impl DoubleEndedIterator<Item = NodeId> {
        let order = rack.map_or(&self.in_all, |rack| &self.by_rack[rack.index()]);
        let key = |level: f64| (level.to_bits(), NodeId::at(0));
        order.range(key(levels.start)..key(levels.end.max(levels.start))).map(|&(_, node)| node)
    }
}
