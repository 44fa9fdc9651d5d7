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
            && self.least_failed.iter().any(|failed| shape.size().covers(failed))
    }

    pub fn has_failed(&self, shape: &Shape) -> bool {
        !self.failed.is_empty() && self.failed.contains_key(&alike(shape))
    }

    pub fn refusal_for(&self, shape: &Shape) -> Option<&Refusal> {
        self.failed.get(&alike(shape))?.as_ref()
    }

    pub fn note(&mut self, bid: &Bid<'_>, room: &Room, refusal: Option<Refusal>) {
        let shape = bid.shape();
        if !shape.is_constrained() {
            self.failures += 1;
            if !self.least_failed.iter().any(|failed| shape.size().covers(failed)) {
                self.least_failed.retain(|failed| !failed.covers(&shape.size()));
                self.least_failed.push(shape.size());
            }
        }
        // Bad luck says nothing of a twin that has dice of its own, but a proof does.
        let is_proved = refusal.as_ref().is_some_and(|it| it.verdict != Verdict::GaveUp);
        if is_proved || !bid.entrant.draws_by_name(room.cluster()) {
            let known = self.failed.entry(alike(shape)).or_default();
            *known = refusal.or(known.take());
        }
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

fn alike(shape: &Shape) -> Alike {
    Alike(Arc::clone(&shape.topology))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::{
        Ackers, Amount, Cluster, ClusterSpec, Component, Machine, Node, RackSpec, Request,
        Resources, StrategyName,
    };
    use crate::placement::{Draft, Effort, Entrant, Style};

    /// A try works only if `large` goes to the small node, which is never the best.
    #[rstest]
    #[case::the_best_node(1, false)]
    #[case::one_of_the_best_two(2, true)]
    fn a_twin_is_skipped_only_if_it_would_fail(#[case] subset_size: u32, #[case] by_luck: bool) {
        let node = |cpu: u32| {
            let capacity = Resources::new(Amount::whole(cpu), Amount::whole(4096));
            Node::new(format!("n{cpu}"), Machine::new(capacity, 2))
        };
        let mut cluster =
            ClusterSpec::new("c", vec![RackSpec::new("r", vec![node(60), node(100)])]);
        cluster.scheduling.weighers.subset_size = subset_size;
        let room = Room::new(Arc::new(Cluster::new(cluster).unwrap()));
        let (mut setbacks, mut fitted, mut skipped) = (Setbacks::default(), 0, 0);
        for twin in 0..20 {
            let shape = Arc::new(room.shape_of(&twin_named(format!("t{twin}"))));
            let entrant = Entrant::new(shape, Default::default(), Effort::Fast, 0);
            let bid = Bid { entrant: &entrant, running: &Draft::default() };
            skipped += u32::from(setbacks.has_failed(bid.shape()));
            match bid.attempt(&room, &Style::default()) {
                Some(_) => fitted += 1,
                None => setbacks.note(&bid, &room, None),
            }
        }
        assert_eq!((0 < fitted && fitted < 20, skipped), (by_luck, if by_luck { 0 } else { 19 }));
    }

    fn twin_named(name: String) -> Arc<Topology> {
        let spout = |id, executors, cpu| Component {
            request: Request::new(Amount::whole(cpu), Amount::whole(64)),
            ..Component::spout(id, executors)
        };
        let mut spec = TopologySpec::new(name);
        spec.components = vec![spout("large", 1, 60), spout("small", 2, 50)];
        (spec.ackers, spec.strategy.name) = (Ackers::Count(0), Some(StrategyName::Weighted));
        Arc::new(Topology::new(spec).unwrap())
    }
}
