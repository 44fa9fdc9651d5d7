//! Cuts placed topologies into pieces, and shares out the free capacity among them, so that
//! all the pieces can be improved at once and in any order.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::model::{Cluster, NodeId, RackId};
use crate::placement::bundle::Bundle;
use crate::placement::draft::DraftWorker;
use crate::placement::room::Room;
use crate::placement::shape::Shape;

/// A piece holds at most about this many workers, which keeps its rows in the cache.
const PIECE_WORKERS: usize = 1_500;
/// A piece borrows this many nodes in its own racks, and one more for each `HELD_PER_LOAN` held.
const LOANS: usize = 3;
const HELD_PER_LOAN: usize = 8;
/// While the cluster has this few racks, pieces also borrow nodes outside their own.
const FEW_RACKS: usize = 8;

/// Some of a topology's workers: those in whole racks, or some nodes of one rack. Either way no
/// other piece can change what a move within it gains.
#[derive(Debug)]
pub(super) struct Piece {
    pub topology: usize,
    pub workers: Range<usize>,
    pub is_whole: bool,
    /// Nodes that it does not use, and that no other piece may.
    pub borrowed: Vec<NodeId>,
}

/// `turn` varies where the cuts fall.
pub(super) fn cut(
    topology: usize,
    workers: &[DraftWorker],
    cluster: &Cluster,
    turn: usize,
) -> Vec<Piece> {
    let piece = |range: Range<usize>| Piece {
        topology,
        is_whole: range.len() == workers.len(),
        workers: range,
        borrowed: Vec::new(),
    };
    if workers.len() <= PIECE_WORKERS {
        return vec![piece(0..workers.len())];
    }
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut limit = PIECE_WORKERS / (1 + turn % 2);
    let (mut end, mut is_open) = (0, false);
    for rack in workers.chunk_by(|a, b| cluster.rack_of(a.node) == cluster.rack_of(b.node)) {
        let divided = rack.len() > PIECE_WORKERS;
        is_open &= !divided;
        for unit in rack.chunk_by(|a, b| !divided || a.node == b.node) {
            match ranges.last_mut().filter(|last| is_open && last.len() + unit.len() <= limit) {
                Some(last) => last.end += unit.len(),
                None => {
                    limit = if ranges.is_empty() { limit } else { PIECE_WORKERS };
                    ranges.push(end..end + unit.len());
                }
            }
            (end, is_open) = (end + unit.len(), true);
        }
        is_open &= !divided;
    }
    ranges.into_iter().map(piece).collect()
}

/// Who may use the free capacity of each node.
pub(super) struct Leases {
    sharers: FxHashMap<NodeId, u32>,
}

impl Leases {
    /// Lends the nodes that no piece uses, roomiest first, one at a time to each piece in turn.
    pub fn grant<'d>(
        pieces: &mut [Piece],
        about: impl Fn(&Piece) -> (&'d Shape, &'d [DraftWorker]),
        room: &Room,
        turn: usize,
    ) -> Self {
        let cluster = room.cluster();
        let mut sharers: FxHashMap<NodeId, u32> = FxHashMap::default();
        let mut wishes: Vec<(Vec<RackId>, usize)> = Vec::new();
        for piece in pieces.iter() {
            let nodes: Vec<NodeId> =
                about(piece).1.chunk_by(|a, b| a.node == b.node).map(|on| on[0].node).collect();
            nodes.iter().for_each(|&node| *sharers.entry(node).or_default() += 1);
            let mut racks: Vec<RackId> = nodes.iter().map(|&node| cluster.rack_of(node)).collect();
            racks.dedup();
            wishes.push((racks, LOANS + nodes.len() / HELD_PER_LOAN));
        }
        let mut idle: BTreeMap<RackId, Vec<NodeId>> = BTreeMap::new();
        let mut lend = |piece: &mut Piece, rack: RackId| {
            let nodes = idle.entry(rack).or_insert_with(|| idle_nodes(room, rack, &sharers));
            let filters = &about(piece).0.filters;
            let suits =
                |&node: &NodeId| filters.iter().any(|f| f.allows(&cluster.node(node).machine));
            piece.borrowed.extend(nodes.iter().rposition(suits).map(|at| nodes.remove(at)));
        };
        let order = || (0..wishes.len()).map(|index| (index + turn) % wishes.len());
        for round in 0..wishes.iter().map(|wish| wish.1).max().unwrap_or(0) {
            for index in order().filter(|&index| round < wishes[index].1) {
                let racks = &wishes[index].0;
                lend(&mut pieces[index], racks[(round + turn) % racks.len()]);
            }
        }
        if cluster.rack_ids().len() <= FEW_RACKS {
            for index in order().cycle().take(LOANS * wishes.len()) {
                if pieces[index].is_whole {
                    let foreign = cluster.rack_ids().filter(|rack| !wishes[index].0.contains(rack));
                    foreign.for_each(|rack| lend(&mut pieces[index], rack));
                }
            }
        }
        Self { sharers }
    }

    /// What one piece may take of a node that it uses, besides what it holds.
    pub fn spare(&self, room: &Room, node: NodeId) -> Bundle {
        room.free(node).split(self.sharers.get(&node).copied().unwrap_or(1))
    }
}

/// A rack's nodes that no piece uses and that have room, roomiest last.
fn idle_nodes(room: &Room, rack: RackId, used: &FxHashMap<NodeId, u32>) -> Vec<NodeId> {
    let idle = |node: &NodeId| {
        room.is_active(*node) && room.free(*node).slots > 0 && !used.contains_key(node)
    };
    let nodes = room.cluster().rack(rack).nodes().filter(idle);
    let mut nodes: Vec<(f64, NodeId)> = nodes.map(|node| (room.roominess(node), node)).collect();
    nodes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
    nodes.into_iter().map(|(_, node)| node).collect()
}
