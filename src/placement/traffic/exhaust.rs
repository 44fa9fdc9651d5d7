//! Branch and bound for rounds of a handful of executors, where annealing's moves are too coarse:
//! on a few full nodes, the best placement is often no chain of valid moves away.

use super::improve::Placed;
use super::merit::{Merit, NOISE};
use super::prices::Prices;
use crate::model::NodeId;
use crate::placement::bundle::Bundle;
use crate::placement::draft::Draft;
use crate::placement::room::Room;
use crate::placement::sketch::Sketch;
use crate::placement::terms::Terms;

/// This also bounds the depth of recursion.
const MOST_EXECUTORS: u32 = 14;
/// The roomiest nodes that are tried besides those in use.
const OTHER_NODES: usize = 4;

/// Replaces a tiny round's placement with the best one found within `steps`.
pub(crate) fn exhaust(all: &mut [Placed<'_>], room: &mut Room, steps: u64) {
    let executors = all.iter().map(|placed| placed.shape.topology.executors());
    // The sketches below see each other's charges, but not who made them.
    let exclusive = all.len() > 1 && all.iter().any(|placed| placed.shape.rules().exclusive_nodes);
    if executors.fold(0, u32::saturating_add) > MOST_EXECUTORS
        || exclusive
        || all.iter().all(|placed| placed.is_perfect(room.cluster()))
    {
        return;
    }
    all.iter().for_each(|placed| room.release(placed.shape, placed.draft));
    if let Some(drafts) = best_drafts(all, room, steps) {
        all.iter_mut().zip(drafts).for_each(|(placed, draft)| *placed.draft = draft);
    }
    all.iter().for_each(|placed| room.reserve(placed.shape, placed.draft));
}

fn best_drafts(all: &[Placed<'_>], room: &Room, steps: u64) -> Option<Vec<Draft>> {
    let mut best = Merit::default();
    let mut members = Vec::new();
    for placed in all {
        let prices = Prices::new(placed.shape, placed.draft);
        best += placed.merit(placed.draft.workers(), &prices, room.cluster());
        let terms = Terms::keeping(placed.shape, room, placed.draft);
        members.push(Member {
            placed,
            terms,
            prices,
            at_stake: placed.affinity.stakes_by_column(),
        });
    }
    let nodes = candidate_nodes(all, room);
    let free: Vec<Bundle> = nodes.iter().map(|&node| room.free(node).clone()).collect();
    let mut search =
        Search { members: &members, room, nodes, steps, best, found: None, done: Vec::new() };
    search.begin_member(&free, Merit::default());
    search.found
}

fn candidate_nodes(all: &[Placed<'_>], room: &Room) -> Vec<NodeId> {
    let mut nodes: Vec<NodeId> =
        all.iter().flat_map(|p| p.draft.by_node()).map(|(node, _)| node).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let cluster = room.cluster();
    let mut racks: Vec<_> = cluster.rack_ids().collect();
    racks.sort_by_key(|&rack| !nodes.iter().any(|&node| cluster.rack_of(node) == rack));
    let near = racks.iter().take(OTHER_NODES).flat_map(|&rack| cluster.rack(rack).nodes());
    let mut others: Vec<NodeId> =
        near.filter(|node| room.is_active(*node) && !nodes.contains(node)).collect();
    others.sort_by(|&a, &b| room.roominess(b).total_cmp(&room.roominess(a)));
    nodes.extend(others.into_iter().take(OTHER_NODES));
    nodes
}

struct Member<'a> {
    placed: &'a Placed<'a>,
    terms: Terms,
    prices: Prices,
    at_stake: Vec<f64>,
}

struct Search<'a> {
    members: &'a [Member<'a>],
    room: &'a Room,
    nodes: Vec<NodeId>,
    steps: u64,
    best: Merit,
    found: Option<Vec<Draft>>,
    /// The drafts of the members before the one being placed.
    done: Vec<Draft>,
}

/// Where the search is within one member.
#[derive(Clone, Copy)]
struct Position {
    column: usize,
    /// Executors of a part are interchangeable, so each goes no earlier than the one before.
    first_worker: usize,
    /// Of the members before this one.
    merit: Merit,
}

impl Search<'_> {
    fn begin_member(&mut self, free: &[Bundle], merit: Merit) {
        let Some(member) = self.members.get(self.done.len()) else {
            if merit.beats(self.best) {
                (self.best, self.found) = (merit, Some(self.done.clone()));
            }
            return;
        };
        let mut sketch = Sketch::new(member.placed.shape, self.room, &member.terms);
        for (&node, free) in self.nodes.iter().zip(free) {
            sketch.confine(node, free.clone());
        }
        self.extend(&mut sketch, &mut Vec::new(), Position { column: 0, first_worker: 0, merit });
    }

    /// `open` lists the workers in use, oldest first.
    fn extend(&mut self, sketch: &mut Sketch<'_>, open: &mut Vec<usize>, at: Position) {
        if self.steps == 0 {
            return;
        }
        self.steps -= 1;
        if at.column >= sketch.shape.parts.len() {
            return self.place_lead(sketch, open, at);
        }
        if sketch.left(at.column) == 0 {
            return self.next_column(sketch, open, at);
        }
        for index in at.first_worker..open.len() + self.nodes.len() {
            let is_new = index >= open.len();
            let worker = if is_new { sketch.vacancy(index - open.len()) } else { open[index] };
            if sketch.try_add(worker, at.column, 1) {
                let first_worker = index.min(open.len());
                open.extend(is_new.then_some(worker));
                self.extend(sketch, open, Position { first_worker, ..at });
                open.truncate(open.len() - usize::from(is_new));
                sketch.remove(worker, at.column, 1);
            }
        }
    }

    fn place_lead(&mut self, sketch: &mut Sketch<'_>, open: &mut Vec<usize>, at: Position) {
        let part = self.members[self.done.len()].placed.affinity.columns[at.column].part;
        for index in 0..open.len() {
            if sketch.workers()[open[index]].counts.of(part) > 0 {
                sketch.leads_mut(open[index]).push(part as u32);
                self.next_column(sketch, open, at);
                sketch.leads_mut(open[index]).pop();
            }
        }
    }

    /// Goes on only while the streams between the finished columns cost less than the best so far.
    fn next_column(&mut self, sketch: &mut Sketch<'_>, open: &mut Vec<usize>, at: Position) {
        let member = &self.members[self.done.len()];
        let (draft, cluster) = (sketch.to_draft(), self.room.cluster());
        let kept = member.placed.affinity.locality(draft.workers(), cluster);
        let price = member.prices.of_workers(draft.workers(), member.placed.shape, cluster);
        let mut merit = at.merit;
        merit += Merit { cost: member.at_stake[at.column] - kept, price };
        if merit.cost > self.best.cost + NOISE || merit.total() >= self.best.total() - NOISE {
            return;
        }
        if at.column + 1 < member.at_stake.len() {
            return self.extend(
                sketch,
                open,
                Position { column: at.column + 1, first_worker: 0, ..at },
            );
        }
        let free: Vec<Bundle> = sketch.sites().iter().map(|site| site.free.clone()).collect();
        self.done.push(draft);
        self.begin_member(&free, merit);
        self.done.pop();
    }
}
