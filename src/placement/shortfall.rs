//! Proofs by counting that a job does not fit, which need no search.

use super::bounds::{clique, joint_capacity, node_capacity, occupied};
use super::bundle::{Bundle, Column};
use super::job::Job;
use super::shape::Shape;
use super::sketch::Sketch;
use crate::model::{Amount, NodeId};

/// Above this many distinct node filters, totals are not taken for each.
const MOST_FILTERS: usize = 16;
/// How many nodes are asked about a part before it is first checked whether they suffice.
const FIRST_NODES: usize = 16;

/// What a count shows to be missing. `filter` is set when only the parts with that filter count.
#[derive(Clone, Debug)]
pub(crate) enum Shortfall {
    Total { column: Column, need: Bundle, free: Amount, filter: Option<usize> },
    Slots { workers: u32, slots: u32, apart: Vec<usize>, filter: Option<usize> },
    Part { part: usize, room_for: u32 },
}

impl Shortfall {
    /// The plainest proof that `nodes` cannot take what the job's own sketch has left.
    pub fn find(job: &Job<'_>, sketch: &mut Sketch<'_>, nodes: &[NodeId]) -> Option<Self> {
        let mut cramped = None;
        for (part, left) in sketch.all_left().collect::<Vec<_>>() {
            match capacity(sketch, nodes, part) {
                0 => return Some(Self::Part { part, room_for: 0 }),
                room_for if room_for < left => {
                    _ = cramped.get_or_insert(Self::Part { part, room_for })
                }
                _ => {}
            }
        }
        Self::in_totals(job, sketch, nodes)
            .or(cramped)
            .or_else(|| Self::behind_filters(job, sketch, nodes))
    }

    fn in_totals(job: &Job<'_>, sketch: &Sketch<'_>, nodes: &[NodeId]) -> Option<Self> {
        let shape = job.shape;
        let mut need = job.demand();
        let (apart, workers) = if job.sealed {
            need.slots = need.slots.max(i64::from(shape.fewest_workers(sketch.all_left())));
            clique(shape, |part| sketch.left(part))
        } else {
            let (apart, workers) = clique(shape, |part| shape.parts[part].count);
            (apart, workers.saturating_sub(job.running.len() as u32))
        };
        let apart = if i64::from(workers) >= need.slots { apart } else { Vec::new() };
        need.slots = need.slots.max(i64::from(workers));
        Self::compare(shape, need, &supply(sketch, nodes, None), apart, None)
    }

    /// Parts that share a selector compete for the nodes that it picks.
    fn behind_filters(job: &Job<'_>, sketch: &Sketch<'_>, nodes: &[NodeId]) -> Option<Self> {
        let shape = job.shape;
        if !job.running.is_empty() || !(2..=MOST_FILTERS).contains(&shape.filters.len()) {
            return None;
        }
        (0..shape.filters.len()).find_map(|filter| {
            let parts = sketch.all_left().filter(|&(part, _)| shape.parts[part].filter == filter);
            let free = supply(sketch, nodes, Some(filter));
            Self::compare(shape, shape.least_charge(parts), &free, Vec::new(), Some(filter))
        })
    }

    fn compare(
        shape: &Shape,
        need: Bundle,
        free: &Bundle,
        apart: Vec<usize>,
        filter: Option<usize>,
    ) -> Option<Self> {
        let custom = |is_load: bool| {
            let all = 0..shape.custom_names.len();
            all.filter(move |&at| shape.load_resource(at).is_some() == is_load).map(Column::Custom)
        };
        let mut columns = custom(false).chain([Column::Cpu, Column::Memory]).chain(custom(true));
        if let Some(column) = columns.find(|column| column.of(&need) > column.of(free)) {
            return Some(Self::Total { column, free: column.of(free), need, filter });
        }
        let (workers, slots) = (need.slots as u32, free.slots as u32);
        (need.slots > free.slots).then_some(Self::Slots { workers, slots, apart, filter })
    }
}

/// Whether what a node has free counts toward the totals of the parts with `filter`, or of all.
pub(crate) fn is_usable(sketch: &Sketch<'_>, node: NodeId, filter: Option<usize>) -> bool {
    let machine = &sketch.room.cluster().node(node).machine;
    let filters = &sketch.shape.filters;
    let filters = filter.map_or(&filters[..], |filter| &filters[filter..=filter]);
    sketch.bars(node).is_none()
        && (sketch.free(node).slots > 0 || occupied(sketch, node).any(|(_, worker)| !worker.sealed))
        && filters.iter().any(|filter| filter.allows(machine))
}

fn supply(sketch: &Sketch<'_>, nodes: &[NodeId], filter: Option<usize>) -> Bundle {
    let mut free = Bundle::default();
    for &node in nodes.iter().filter(|&&node| is_usable(sketch, node, filter)) {
        free += sketch.free(node);
    }
    free
}

/// The joint capacity of `nodes` for a part, or that of the first few if they are enough.
fn capacity(sketch: &mut Sketch<'_>, nodes: &[NodeId], part: usize) -> u32 {
    let mut capacities = Vec::new();
    loop {
        let asked = (capacities.len() * 2).max(FIRST_NODES).min(nodes.len());
        let more = &nodes[capacities.len()..asked];
        capacities.extend(more.iter().map(|&node| node_capacity(sketch, node, part)));
        let room_for = joint_capacity(sketch, nodes, &capacities, part);
        if room_for >= sketch.left(part) || asked == nodes.len() {
            return room_for;
        }
    }
}
