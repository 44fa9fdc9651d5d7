//! Finds another node for a worker that must leave its own.

use super::mover::{MOST_SCANNED, Mover};
use crate::model::NodeId;

/// How many nodes that fit each scan contributes.
const DESTINATIONS: usize = 8;

impl Mover<'_> {
    /// Moves a worker to a node that `is_open` accepts, and says whether it could.
    ///
    /// It prefers a node in use, then the least traffic, then the tightest fit.
    pub(super) fn rehouse(&mut self, id: usize, is_open: impl Fn(&Self, NodeId) -> bool) -> bool {
        if !self.can_afford(&[id]) {
            return false;
        }
        let gauge = &self.gauge;
        // Typical nodes below this level surely have room; those above may, in other resources.
        let snug = (1.0 - self.bulk(id)).max(f64::MIN_POSITIVE);
        let mut found = Vec::new();
        let mut scan = |nodes: &mut dyn Iterator<Item = NodeId>| {
            let fits = |&node: &NodeId| self.might_fit(id, node) && is_open(self, node);
            found.extend(nodes.take(MOST_SCANNED).filter(fits).take(DESTINATIONS));
        };
        for rack in self.racks_to_search(id) {
            scan(&mut gauge.between(rack, snug..1.0));
            scan(&mut gauge.between(rack, f64::MIN_POSITIVE..snug).rev());
            scan(&mut gauge.between(rack, 0.0..snug));
        }
        found.sort_unstable();
        found.dedup();
        let rank = |node: NodeId| {
            (self.on(node).is_empty(), self.traffic_added(id, node), gauge.level(node), node)
        };
        let mut ranked: Vec<_> = found.into_iter().map(rank).collect();
        ranked.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(b.2.total_cmp(&a.2)));
        ranked.into_iter().any(|(.., node)| self.try_move(id, node))
    }

    /// The share of a typical node that a worker takes.
    pub(super) fn bulk(&self, id: usize) -> f64 {
        self.residents()[id].charge.dominant_share(self.bare.typical_node())
    }
}
