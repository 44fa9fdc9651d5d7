//! What is to be placed: a whole topology, or the rest of one that already runs in part.

use rustc_hash::FxHashMap;

use super::bundle::Bundle;
use super::draft::DraftWorker;
use super::room::Room;
use super::shape::{Favour, Shape};
use super::sketch::Sketch;
use super::terms::{Leniency, Terms};
use crate::model::{Domain, NodeId};

/// A topology to complete in a room.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Job<'a> {
    pub shape: &'a Shape,
    pub room: &'a Room,
    /// The workers that it keeps, grouped by node. `room` has booked them.
    pub running: &'a [DraftWorker],
    /// Whether the running workers are closed to more executors.
    pub sealed: bool,
}

/// The nodes that one try may use: a place to stay within, or the whole cluster.
#[derive(Debug)]
pub(crate) struct Scope<'a> {
    pub within: Option<&'a str>,
    /// Those that the topology is barred from too, so that a refusal can name them.
    pub nodes: Vec<NodeId>,
    /// The largest share of anything free here that the job needs.
    pub strain: f64,
}

/// What one place of a `within_one` domain has free for a job.
#[derive(Default)]
struct Supply {
    free: Bundle,
    /// Of `free`, what is not on unfavoured hosts.
    welcome: Bundle,
    has_favoured_host: bool,
}

impl<'a> Job<'a> {
    /// A topology of which nothing runs.
    pub fn new(shape: &'a Shape, room: &'a Room) -> Self {
        Self { shape, room, running: &[], sealed: true }
    }

    pub fn terms(&self, within: Option<&str>, leniency: Leniency) -> Terms {
        Terms::new(self.shape, self.room, within, leniency)
    }

    /// A sketch that holds the running workers and nothing else.
    pub fn sketch<'t>(&self, terms: &'t Terms) -> Sketch<'t>
    where
        'a: 't,
    {
        let mut sketch = Sketch::new(self.shape, self.room, terms);
        sketch.resume(self.running, |node| self.room.free(node).clone());
        for worker in 0..sketch.workers().len() {
            sketch.set_sealed(worker, self.sealed);
        }
        sketch
    }

    /// The least that what does not run yet can be charged.
    pub fn demand(&self) -> Bundle {
        let mut demand = self.shape.demand();
        for on_node in self.running.chunk_by(|a, b| a.node == b.node) {
            let counts: Vec<_> = on_node.iter().map(|w| w.counts_with_acker(self.shape)).collect();
            demand -= &self.shape.charge(counts.iter());
        }
        demand
    }

    /// The places to stay within whose free totals cover the demand, best first: those with
    /// favoured hosts, then the tightest fit. Just `None` for a topology without `within_one`.
    pub fn places(&self) -> Vec<Option<&'a str>> {
        let places = self.ranked_places().into_iter();
        places.filter(|&(_, strain)| strain <= 1.0).map(|(place, _)| place).collect()
    }

    /// The scope of each of `places`. If there is none, that of the place that comes closest.
    pub fn scopes(&self) -> Vec<Scope<'a>> {
        let cluster = self.room.cluster();
        let mut places = self.ranked_places();
        let least = places.iter().map(|&(_, strain)| strain).fold(f64::INFINITY, f64::min);
        places.retain(|&(_, strain)| strain <= least.max(1.0));
        if least > 1.0 {
            places.truncate(1);
        }
        let confined = places.first().is_some_and(|(place, _)| place.is_some());
        let Some(domain) = self.shape.rules().within_one.as_ref().filter(|_| confined) else {
            return vec![Scope { within: None, nodes: cluster.node_ids().collect(), strain: 0.0 }];
        };
        let mut nodes: FxHashMap<Option<&str>, Vec<NodeId>> = FxHashMap::default();
        for node in cluster.node_ids() {
            nodes.entry(cluster.place_of(node, domain)).or_default().push(node);
        }
        let scope = |(within, strain)| Scope {
            within,
            nodes: nodes.remove(&within).unwrap_or_default(),
            strain,
        };
        places.into_iter().map(scope).collect()
    }

    pub fn terms_in(&self, scope: &Scope<'_>, leniency: Leniency) -> Terms {
        Terms::among(self.shape, self.room, scope.within, leniency, scope.nodes.iter().copied())
    }

    /// Every place with a usable node, best first, with the strain that the job would put on it.
    fn ranked_places(&self) -> Vec<(Option<&'a str>, f64)> {
        let Some(domain) = &self.shape.rules().within_one else {
            return vec![(None, 0.0)];
        };
        if let Some(worker) = self.running.first() {
            return vec![(self.room.cluster().place_of(worker.node, domain), 0.0)];
        }
        let demand = self.demand();
        let rank = |(place, supply): (&'a str, Supply)| {
            let wish = (!supply.has_favoured_host, !supply.welcome.covers(&demand));
            (wish, self.strain(&demand, &supply.free), place)
        };
        let mut ranked: Vec<_> = self.supplies(domain).into_iter().map(rank).collect();
        ranked.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(b.2)));
        ranked.into_iter().map(|(_, strain, place)| (Some(place), strain)).collect()
    }

    /// The largest ratio of what is needed to what is free: above 1 when something is short.
    fn strain(&self, need: &Bundle, free: &Bundle) -> f64 {
        let custom =
            (0..self.shape.custom_names.len()).map(|at| (need.custom(at), free.custom(at)));
        let amounts = [(need.cpu, free.cpu), (need.memory, free.memory)].into_iter().chain(custom);
        let pairs = amounts.map(|(need, free)| (need.to_f64(), free.to_f64()));
        let pairs = pairs.chain([(need.slots as f64, free.slots as f64)]);
        pairs.filter(|&(need, _)| need > 0.0).map(|(need, free)| need / free).fold(0.0, f64::max)
    }

    fn supplies(&self, domain: &Domain) -> FxHashMap<&'a str, Supply> {
        let cluster = self.room.cluster();
        let terms = self.terms(None, Leniency::Ignored);
        let sketch = self.sketch(&terms);
        let mut supplies: FxHashMap<&str, Supply> = FxHashMap::default();
        for id in cluster.node_ids().filter(|&id| sketch.bars(id).is_none()) {
            let node = cluster.node(id);
            let usable = self.shape.filters.iter().any(|filter| filter.allows(&node.machine));
            if let Some(place) = cluster.place_of(id, domain).filter(|_| usable) {
                let (supply, favour) =
                    (supplies.entry(place).or_default(), self.shape.favour(node));
                supply.free += self.room.free(id);
                supply.has_favoured_host |= favour == Favour::Favoured;
                if favour != Favour::Unfavoured {
                    supply.welcome += self.room.free(id);
                }
            }
        }
        supplies
    }
}
