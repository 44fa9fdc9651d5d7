//! The network cost: a model of how much traffic leaves its worker, its node and its rack.

use serde::Serialize;

use super::census::{Census, Tally, common_places};
use crate::model::Grouping;

/// The shares of tuples that cross each boundary, and their price. A model, not a measurement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct NetworkCost {
    /// `cross_worker + cross_node + 2 x cross_rack`, from 0 to 4.
    pub cost: f64,
    /// The share that leaves its worker.
    pub cross_worker: f64,
    /// The share that leaves its node.
    pub cross_node: f64,
    /// The share that leaves its rack.
    pub cross_rack: f64,
}

impl NetworkCost {
    fn new([cross_worker, cross_node, cross_rack]: [f64; 3]) -> Self {
        let cost = cross_worker + cross_node + 2.0 * cross_rack;
        Self { cost, cross_worker, cross_node, cross_rack }
    }

    /// The cost of a topology whose every executor is in the census.
    pub(super) fn of(census: &Census) -> Self {
        Self::mean(Self::of_streams(census))
    }

    /// Each stream's cost, with its rate.
    fn of_streams(census: &Census) -> impl Iterator<Item = (Self, f64)> {
        let receiver_zero = workers_of_executor_zero(census);
        let levels = [
            Level::new(census, &receiver_zero, |worker| worker),
            Level::new(census, &receiver_zero, |worker| census.node_of(worker)),
            Level::new(census, &receiver_zero, |worker| census.rack_of(worker)),
        ];
        census.topology.flows().map(move |flow| {
            let crossing = |level: &Level| level.crossing(flow.from, flow.to, flow.grouping);
            (Self::new(levels.each_ref().map(crossing)), flow.rate)
        })
    }

    /// The weighted mean, summed in the order given; nothing if there is no weight.
    pub(super) fn mean(weighted: impl Iterator<Item = (Self, f64)>) -> Self {
        let (mut sums, mut total) = ([0.0; 3], 0.0);
        for (part, weight) in weighted {
            sums[0] += weight * part.cross_worker;
            sums[1] += weight * part.cross_node;
            sums[2] += weight * part.cross_rack;
            total += weight;
        }
        if total > 0.0 { Self::new(sums.map(|sum| sum / total)) } else { Self::default() }
    }
}

/// The cost and the rate of each stream of a wholly placed topology, in the order written.
pub(crate) fn stream_costs(
    cluster: &crate::model::Cluster,
    topology: &crate::model::Topology,
    workers: &[crate::model::Worker],
) -> Vec<(NetworkCost, f64)> {
    NetworkCost::of_streams(&Census::new(cluster, topology, workers)).collect()
}

fn workers_of_executor_zero(census: &Census) -> Vec<Option<usize>> {
    let mut workers = vec![None; census.acker() + 1];
    for (index, worker) in census.workers.iter().enumerate() {
        for holding in census.held_by(worker).iter().filter(|held| held.numbers.contains(&0)) {
            workers[holding.component] = Some(index);
        }
    }
    workers
}

/// Where each component is, among workers, nodes or racks.
struct Level(Vec<Presence>);

struct Presence {
    tallies: Vec<Tally>,
    executors: u64,
    place_of_zero: Option<usize>,
}

impl Level {
    fn new(census: &Census, zero: &[Option<usize>], place_of: impl Fn(usize) -> usize) -> Self {
        let presence = |component| Presence {
            tallies: census.regroup(component, &place_of),
            executors: census.executors(component).max(1),
            place_of_zero: zero[component].map(&place_of),
        };
        Self((0..census.acker()).map(presence).collect())
    }

    /// The share of a stream that leaves its place. It is counted in whole pairs of a sender and a
    /// receiver, so that a stream which stays local crosses exactly nothing.
    fn crossing(&self, from: usize, to: usize, grouping: Grouping) -> f64 {
        let (senders, receivers) = (&self.0[from], &self.0[to]);
        let local_pairs = |(place, sending, receiving): (usize, u32, u32)| {
            let (sending, receiving) = (u64::from(sending), u64::from(receiving));
            match grouping {
                Grouping::Global if receivers.place_of_zero != Some(place) => 0,
                Grouping::Global => sending * receivers.executors,
                _ if grouping.prefers_near() => {
                    (sending * receivers.executors).min(receiving * senders.executors)
                }
                _ => sending * receiving,
            }
        };
        let local: u64 = common_places(&senders.tallies, &receivers.tallies).map(local_pairs).sum();
        let pairs = senders.executors * receivers.executors;
        (pairs - local) as f64 / pairs as f64
    }
}
