//! Where to draw a topology's components: in columns, so that tuples flow from left to right.
//!
//! A stream that passes over a column gets a waypoint in it, which keeps it clear of the boxes.

use petgraph::Direction;
use petgraph::algo::has_path_connecting;
use petgraph::graph::DiGraph;
use petgraph::visit::{Topo, Walker};

use crate::model::Topology;

pub(super) const BOX_HEIGHT: f64 = 46.0;
const BOX_ROOM: f64 = BOX_HEIGHT + 20.0;
const WAYPOINT_ROOM: f64 = 9.0;
const SWEEPS: usize = 12;

/// A component, or a waypoint of a stream.
#[derive(Clone, Debug, Default)]
pub(super) struct Spot {
    pub column: usize,
    /// Of its middle.
    pub y: f64,
    room: f64,
    /// Its neighbours in the column before and in the one after.
    neighbours: [Vec<usize>; 2],
}

pub(super) struct Layout {
    /// The components in their order, and then the waypoints.
    pub spots: Vec<Spot>,
    /// For each stream, its spots from left to right, whichever way it flows.
    pub routes: Vec<Vec<usize>>,
    pub columns: usize,
    pub height: f64,
}

impl Layout {
    pub fn of(topology: &Topology) -> Self {
        let spot = |column| Spot { column, room: BOX_ROOM, ..Spot::default() };
        let spots: Vec<Spot> = columns_of(topology).into_iter().map(spot).collect();
        let columns = spots.iter().map(|spot| spot.column + 1).max().unwrap_or(0);
        let mut layout = Self { spots, routes: Vec::new(), columns, height: 0.0 };
        topology.flows().for_each(|flow| layout.route(flow.from, flow.to));
        layout.arrange();
        layout
    }

    fn route(&mut self, from: usize, to: usize) {
        let mut ends = [from, to];
        ends.sort_by_key(|&end| self.spots[end].column);
        let mut route = vec![ends[0]];
        for column in self.spots[ends[0]].column + 1..self.spots[ends[1]].column {
            route.push(self.spots.len());
            self.spots.push(Spot { column, room: WAYPOINT_ROOM, ..Spot::default() });
        }
        route.extend((from != to).then_some(ends[1]));
        for &[left, right] in route.array_windows() {
            self.spots[left].neighbours[1].push(right);
            self.spots[right].neighbours[0].push(left);
        }
        self.routes.push(route);
    }

    /// Sweeps to and fro, drawing each spot level with its neighbours, which also uncrosses
    /// streams.
    fn arrange(&mut self) {
        let mut columns = vec![Vec::new(); self.columns];
        self.spots.iter().enumerate().for_each(|(index, spot)| columns[spot.column].push(index));
        for sweep in 0..=SWEEPS {
            columns.iter_mut().for_each(|column| self.level(column, sweep % 2));
            columns.reverse();
        }
        let top = self.spots.iter().map(|it| it.y - it.room / 2.0).fold(f64::INFINITY, f64::min);
        self.spots.iter_mut().for_each(|spot| spot.y -= top);
        self.height = self.spots.iter().map(|it| it.y + it.room / 2.0).fold(0.0, f64::max);
    }

    /// Puts a column's spots as near to the mean of their neighbours on one side as room allows.
    fn level(&mut self, column: &mut [usize], side: usize) {
        for &index in column.iter() {
            let neighbours = &self.spots[index].neighbours[side];
            if !neighbours.is_empty() {
                let sum: f64 = neighbours.iter().map(|&other| self.spots[other].y).sum();
                self.spots[index].y = sum / neighbours.len() as f64;
            }
        }
        column.sort_by(|&a, &b| self.spots[a].y.total_cmp(&self.spots[b].y));
        // Spots that would overlap move as one stack: the sum of their wanted shifts, and their
        // number.
        let (mut stacks, mut packed, mut end) = (Vec::<(f64, usize)>::new(), Vec::new(), 0.0);
        for &index in column.iter() {
            let Spot { y, room, .. } = self.spots[index];
            packed.push(end + room / 2.0);
            let mut stack = (y - (end + room / 2.0), 1);
            end += room;
            while let Some(above) =
                stacks.pop_if(|above| above.0 / above.1 as f64 > stack.0 / stack.1 as f64)
            {
                stack = (stack.0 + above.0, stack.1 + above.1);
            }
            stacks.push(stack);
        }
        let shifts = stacks.iter().flat_map(|&(sum, n)| std::iter::repeat_n(sum / n as f64, n));
        for ((&index, packed), shift) in column.iter().zip(packed).zip(shifts) {
            self.spots[index].y = packed + shift;
        }
    }
}

/// Each component is right of all that feed it. In a cycle, the slightest stream runs backwards.
fn columns_of(topology: &Topology) -> Vec<usize> {
    let mut columns = vec![0; topology.spec().components.len()];
    let mut forward = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = columns.iter().map(|_| forward.add_node(())).collect();
    let mut flows: Vec<_> = topology.flows().filter(|flow| flow.from != flow.to).collect();
    flows.sort_by(|a, b| b.rate.total_cmp(&a.rate));
    for (from, to) in flows.iter().map(|flow| (nodes[flow.from], nodes[flow.to])) {
        match has_path_connecting(&forward, to, from, None) {
            true => forward.add_edge(to, from, ()),
            false => forward.add_edge(from, to, ()),
        };
    }
    for node in Topo::new(&forward).iter(&forward) {
        for next in forward.neighbors(node) {
            columns[next.index()] = columns[next.index()].max(columns[node.index()] + 1);
        }
    }
    // A source stands next to the first that it feeds.
    for source in forward.externals(Direction::Incoming) {
        let fed = forward.neighbors(source).map(|next| columns[next.index()] - 1);
        columns[source.index()] = fed.min().unwrap_or(0);
    }
    columns
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::model::{Component, Grouping, Stream, TopologySpec};

    #[test]
    fn no_spots_overlap_and_every_stream_steps_one_column_at_a_time() {
        for seed in 0..200 {
            let mut dice = ChaCha8Rng::seed_from_u64(seed);
            let bolts = dice.random_range(1..15);
            let mut spec = TopologySpec::new("tangle");
            spec.components = (1..=bolts).map(|id| Component::bolt(id.to_string(), 1)).collect();
            spec.components.push(Component::spout("0", 1));
            let mut pairs = std::collections::BTreeSet::new();
            for _ in 0..dice.random_range(0..30) {
                pairs.insert((dice.random_range(0..=bolts), dice.random_range(1..=bolts)));
            }
            let stream = |(from, to): (i32, i32)| {
                Stream::new(from.to_string(), to.to_string(), Grouping::Shuffle)
            };
            spec.streams = pairs.into_iter().map(stream).collect();

            let Layout { spots, routes, height, .. } = Layout::of(&Topology::new(spec).unwrap());

            for (index, one) in spots.iter().enumerate() {
                assert!(one.y > 0.0 && one.y < height, "seed {seed}");
                for other in spots[..index].iter().filter(|other| other.column == one.column) {
                    let apart = (one.y - other.y).abs();
                    assert!(apart + 1e-6 >= (one.room + other.room) / 2.0, "seed {seed}");
                }
            }
            for &[left, right] in routes.iter().flat_map(|route| route.array_windows()) {
                assert_eq!(spots[left].column + 1, spots[right].column, "seed {seed}");
            }
        }
    }
}
