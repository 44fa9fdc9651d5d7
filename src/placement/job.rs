//! What is to be placed: a whole topology, or the rest of one that already runs in part.

use rustc_hash::FxHashMap;

use super::bundle::Bundle;
use super::draft::DraftWorker;
use super::room::Room;
use super::shape::{Favour, Shape};
use super::sketch::Sketch;
use super::terms::{Leniency, Terms};
use crate::model::Domain;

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

/// What one place of a `within_one` domain has free for a job.
#[derive(Default)]
struct Offer {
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
        let Some(domain) = &self.shape.rules().within_one else {
            return vec![None];
        };
        if let Some(worker) = self.running.first() {
            return vec![self.room.cluster().place_of(worker.node, domain)];
        }
        let demand = self.demand();
        let mut offers: Vec<_> =
            self.offers(domain).into_iter().filter(|(_, o)| o.free.covers(&demand)).collect();
        offers.sort_by(|(a_name, a), (b_name, b)| {
            let wish = |offer: &Offer| (!offer.has_favoured_host, !offer.welcome.covers(&demand));
            let tightness = |offer: &Offer| demand.dominant_share(&offer.free);
            wish(a)
                .cmp(&wish(b))
                .then(tightness(b).total_cmp(&tightness(a)))
                .then(a_name.cmp(b_name))
        });
        offers.into_iter().map(|(place, _)| Some(place)).collect()
    }

    fn offers(&self, domain: &Domain) -> FxHashMap<&'a str, Offer> {
        let cluster = self.room.cluster();
        let terms = self.terms(None, Leniency::Ignored);
        let sketch = self.sketch(&terms);
        let mut offers: FxHashMap<&str, Offer> = FxHashMap::default();
        for id in cluster.node_ids().filter(|&id| sketch.bars(id).is_none()) {
            let node = cluster.node(id);
            let usable = self.shape.filters.iter().any(|filter| filter.allows(&node.machine));
            if let Some(place) = cluster.place_of(id, domain).filter(|_| usable) {
                let (offer, favour) = (offers.entry(place).or_default(), self.shape.favour(node));
                offer.free += self.room.free(id);
                offer.has_favoured_host |= favour == Favour::Favoured;
                if favour != Favour::Unfavoured {
                    offer.welcome += self.room.free(id);
                }
            }
        }
        offers
    }
}
