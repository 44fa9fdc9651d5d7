//! The network cost of one layout, straight from its definition.

use std::collections::BTreeSet;

use rackwise::model::{Cluster, Grouping, Stream, TopologySpec};

use super::{Layout, Seat, position};

/// What crossing out of a worker, a node and a rack costs.
const LEVEL_COSTS: [f64; 3] = [1.0, 1.0, 2.0];

/// Prices these seats, with each executor 0 where its global streams cost least.
pub fn priced(cluster: &Cluster, spec: &TopologySpec, seats: &[Seat]) -> Layout {
    let rate = |stream: &Stream| {
        let senders = spec.components[position(spec, &stream.from)].executors();
        stream.rate.unwrap_or(f64::from(senders))
    };
    let (mut total, mut first_seats) = (0.0, Vec::new());
    for (index, receiver) in spec.components.iter().enumerate() {
        let cost_with = |first: usize| -> f64 {
            let inbound = spec.streams.iter().filter(|stream| stream.to == receiver.id);
            inbound.map(|each| rate(each) * tuple_cost(cluster, spec, seats, each, first)).sum()
        };
        let holders = (0..seats.len()).filter(|&seat| seats[seat].counts[index] > 0);
        let choices = holders.map(|first| (cost_with(first), first));
        let (cost, first) = choices.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a whole layout");
        total += cost;
        first_seats.push(first);
    }
    let cost = total / spec.streams.iter().map(rate).sum::<f64>();
    Layout { seats: seats.to_vec(), first_seats, cost }
}

/// The mean cost of a stream's tuples when receiver 0 is in the seat `first`.
fn tuple_cost(
    cluster: &Cluster,
    spec: &TopologySpec,
    seats: &[Seat],
    stream: &Stream,
    first: usize,
) -> f64 {
    let crossing = |level: usize| {
        // A place goes by the first seat in it.
        let place_of = |seat: usize| {
            let node = seats[seat].node;
            let together = |other: usize| match level {
                0 => other == seat,
                1 => seats[other].node == node,
                _ => cluster.rack_of(seats[other].node) == cluster.rack_of(node),
            };
            (0..seat).find(|&other| together(other)).unwrap_or(seat)
        };
        let share = |id: &str, place: usize| {
            let component = position(spec, id);
            let there = (0..seats.len()).filter(|&seat| place_of(seat) == place);
            let held: u32 = there.map(|seat| seats[seat].counts[component]).sum();
            f64::from(held) / f64::from(spec.components[component].executors())
        };
        let staying = |place: usize| {
            let (senders, receivers) = (share(&stream.from, place), share(&stream.to, place));
            match stream.grouping {
                Grouping::Shuffle | Grouping::LocalOrShuffle | Grouping::None => {
                    senders.min(receivers)
                }
                Grouping::Global if place == place_of(first) => senders,
                Grouping::Global => 0.0,
                _ => senders * receivers,
            }
        };
        let places: BTreeSet<usize> = (0..seats.len()).map(place_of).collect();
        1.0 - places.into_iter().map(staying).sum::<f64>()
    };
    LEVEL_COSTS.iter().enumerate().map(|(level, cost)| cost * crossing(level)).sum()
}
