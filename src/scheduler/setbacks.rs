//! Remembers what has failed in the room as it is, so that a long queue costs little.
//!
//! The index and the shapes skip only tries that are known to fail, and so change no result.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::model::{Topology, TopologySpec};
use crate::placement::{Bid, Bundle, Refusal, Room, Shape, Vacancies, Verdict};

/// After this many failures, what needs at least as much as one of them is no longer tried.
const PATIENCE: usize = 48;

/// A topology, compared by all that placing it depends on.
struct Alike(Arc<Topology>);

impl Alike {
    fn key(&self) -> impl Hash + PartialEq {
        let TopologySpec {
            max_worker_heap_mb,
            ackers,
            acker,
            components,
            shared_memory,
            rules,
            strategy,
            class,
            ..
        } = self.0.spec();
        (max_worker_heap_mb, ackers, acker, components, shared_memory, rules, strategy, class)
    }
}

impl Hash for Alike {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(FxBuildHasher.hash_one(self.key()));
    }
}

impl PartialEq for Alike {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key() && self.0.spec().streams == other.0.spec().streams
    }
}

impl Eq for Alike {}

#[derive(Default)]
pub(super) struct Setbacks {
    vacancies: OnceLock<Vacancies>,
    /// It spares a round with room to spare the making of the whole index.
    sample: OnceLock<Vacancies>,
    /// The shapes that did not fit, with the refusal if one was worked out.
    failed: FxHashMap<Alike, Option<Refusal>>,
    /// Of unconstrained topologies: how many failed, and the least that they needed.
    failures: usize,
    least_failed: Vec<Bundle>,
}

impl Setbacks {
    /// Whether a topology of which nothing runs is known not to fit.
    pub fn rules_out(&self, shape: &Shape, room: &Room) -> bool {
        if !room.free_in_all().covers(&shape.demand()) {
            return true;
        }
        let needs_index = self.vacancies.get().is_some()
            || self.sample.get_or_init(|| Vacancies::sample(room)).rules_out(shape);
        needs_index && self.vacancies.get_or_init(|| Vacancies::new(room)).rules_out(shape)
    }

    /// Whether so much has failed that a topology this large is not worth a try.
    pub fn is_hopeless(&self, shape: &Shape) -> bool {
        self.failures >= PATIENCE
            && self.least_failed.iter().any(|failed| size(shape).covers(failed))
    }

    pub fn has_failed(&self, shape: &Shape) -> bool {
        !self.failed.is_empty() && self.failed.contains_key(&alike(shape))
    }

    pub fn refusal_for(&self, shape: &Shape) -> Option<&Refusal> {
        self.failed.get(&alike(shape))?.as_ref()
    }

    pub fn note(&mut self, shape: &Shape, refusal: Option<Refusal>) {
        if !shape.is_constrained() {
            self.failures += 1;
            if !self.least_failed.iter().any(|failed| size(shape).covers(failed)) {
                self.least_failed.retain(|failed| !failed.covers(&size(shape)));
                self.least_failed.push(size(shape));
            }
        }
        let known = self.failed.entry(alike(shape)).or_default();
        *known = refusal.or(known.take());
    }

    /// Something has started. The index stays sound, but refusals no longer have the right figures.
    pub fn room_filled(&mut self) {
        self.failed.clear();
    }
}

/// Refusals from the index alone, for topologies too far back in the queue to be searched for.
#[derive(Default)]
pub(super) struct BriefRefusals {
    /// Of the cluster at its best, and as it is.
    indexes: Option<[Vacancies; 2]>,
}

impl BriefRefusals {
    pub fn refusal(&mut self, bid: &Bid<'_>, room: &Room) -> Refusal {
        let [ever, now] = self.indexes.get_or_insert_with(|| {
            let mut best = room.emptied();
            best.revive();
            [Vacancies::new(&best), Vacancies::new(room)]
        });
        match ever.refusal(bid.shape()) {
            Some(refusal) => Refusal { verdict: Verdict::NeverFits, ..refusal },
            None => now.refusal(bid.shape()).unwrap_or_else(|| bid.glance(room)),
        }
    }
}

/// What it needs, slots aside.
fn size(shape: &Shape) -> Bundle {
    let mut size = shape.demand();
    size.slots = 0;
    size
}

fn alike(shape: &Shape) -> Alike {
    Alike(Arc::clone(&shape.topology))
}
