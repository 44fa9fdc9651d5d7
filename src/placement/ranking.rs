//! Ranks racks, then the hosts in each, then the nodes on each, by what they have free.

use std::cmp::Ordering;
use std::fmt;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::bundle::Bundle;
use super::room::Room;
use super::shape::Favour;
use super::sketch::Sketch;
use crate::model::{CpuMemory, NodeId, RackId, RackOrder};

/// What a rack, host or node is ranked by. A share is of what it and its siblings have free.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing<'a> {
    pub presence: Presence,
    /// See `Room::load_score`.
    pub load_score: u32,
    /// The resource of which it has the smallest share.
    pub scarcest: &'a str,
    pub scarcest_share: f64,
    pub average_share: f64,
}

impl fmt::Display for Standing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.presence.own_executors > 0 {
            write!(f, "runs {} of its executors; ", self.presence.own_executors)?;
        }
        if self.presence.favoured_host {
            f.write_str("has a favoured host; ")?;
        }
        if self.load_score > 0 {
            write!(f, "load score {}; ", self.load_score)?;
        }
        let (scarcest, average) = (100.0 * self.scarcest_share, 100.0 * self.average_share);
        write!(f, "scarcest share {scarcest:.2}% ({}), average {average:.2}%", self.scarcest)
    }
}

/// What draws a topology to a place, whatever is free there. More is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Presence {
    pub own_executors: u32,
    pub favoured_host: bool,
}

impl Presence {
    fn join(&mut self, other: Self) {
        self.own_executors += other.own_executors;
        self.favoured_host |= other.favoured_host;
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ranked<'a, T> {
    pub id: T,
    pub standing: Standing<'a>,
}

/// A rack, host or node before it is ranked.
#[derive(Default)]
struct Candidate<T> {
    id: T,
    free: Bundle,
    presence: Presence,
    load_score: u32,
}

/// The nodes of one host: nearly always just one.
type OnHost = SmallVec<[Candidate<NodeId>; 1]>;

/// Ranks a room as one topology sees it. Ties keep the order of the cluster.
pub(crate) struct Ranker<'a> {
    room: &'a Room,
    order: RackOrder,
    /// The custom columns that count. A rack is none the worse for lacking what nobody asks for.
    custom: Vec<(usize, &'a str)>,
    presence: FxHashMap<NodeId, Presence>,
    /// What one more worker is expected to use.
    incoming: CpuMemory,
}

impl<'a> Ranker<'a> {
    /// For a topology that runs nowhere yet, and asks for no custom resource.
    pub fn new(room: &'a Room, order: RackOrder) -> Self {
        let (custom, presence, incoming) = Default::default();
        Self { room, order, custom, presence, incoming }
    }

    pub fn for_sketch(sketch: &Sketch<'a>, order: RackOrder) -> Self {
        let (shape, cluster) = (sketch.shape, sketch.room.cluster());
        let mut ranker = Self::new(sketch.room, order);
        ranker.incoming = shape.worker_estimate(cluster);
        let asked = (0..shape.parts.len()).flat_map(|part| shape.custom_asked(part));
        ranker.custom.extend(asked.map(|column| (column, &*shape.custom_names[column])));
        ranker.custom.sort_unstable();
        ranker.custom.dedup();
        for worker in sketch.workers() {
            let node = sketch.sites()[worker.site].node;
            ranker.presence.entry(node).or_default().own_executors += worker.load.executors;
        }
        if shape.has_host_preferences() {
            let favoured = |&node: &NodeId| shape.favour(cluster.node(node)) == Favour::Favoured;
            for node in cluster.node_ids().filter(favoured) {
                ranker.presence.entry(node).or_default().favoured_host = true;
            }
        }
        ranker
    }

    /// Every rack, best first.
    pub fn racks(&self) -> Vec<Ranked<'a, RackId>> {
        let cluster = self.room.cluster();
        let candidate = |id| {
            let free = self.room.free_in_rack(id).clone();
            let load_score = self.room.rack_load_score(id, self.incoming);
            Candidate { id, free, presence: Presence::default(), load_score }
        };
        let mut racks: Vec<_> = cluster.rack_ids().map(candidate).collect();
        for (&node, &presence) in &self.presence {
            racks[cluster.rack_of(node).index()].presence.join(presence);
        }
        self.rank(racks)
    }

    /// Every node of a rack, best first, a host at a time. Each has the standing of its host.
    pub fn nodes(&self, rack: RackId) -> Vec<Ranked<'a, NodeId>> {
        let mut nodes = Vec::new();
        for Ranked { id: on_host, standing } in self.rank(self.hosts(rack)) {
            if let [only] = &on_host[..] {
                nodes.push(Ranked { id: only.id, standing });
            } else {
                let ranked = self.rank(on_host.into_vec());
                nodes.extend(ranked.iter().map(|node| Ranked { id: node.id, standing }));
            }
        }
        nodes
    }

    fn hosts(&self, rack: RackId) -> Vec<Candidate<OnHost>> {
        let cluster = self.room.cluster();
        let size = cluster.rack(rack).nodes().len();
        let mut hosts: Vec<Candidate<OnHost>> = Vec::with_capacity(size);
        let mut positions = FxHashMap::with_capacity_and_hasher(size, FxBuildHasher);
        for id in cluster.rack(rack).nodes() {
            let position = *positions.entry(&cluster.node(id).host).or_insert_with(|| {
                hosts.push(Candidate::default());
                hosts.len() - 1
            });
            let active = self.room.is_active(id);
            let free = if active { self.room.free(id).clone() } else { Bundle::default() };
            let presence = self.presence.get(&id).copied().unwrap_or_default();
            let host = &mut hosts[position];
            host.free += &free;
            host.presence.join(presence);
            let load_score = self.room.load_score(id, self.room.free(id), self.incoming);
            host.load_score = host.load_score.max(load_score);
            host.id.push(Candidate { id, free, presence, load_score });
        }
        hosts
    }

    fn rank<T>(&self, siblings: Vec<Candidate<T>>) -> Vec<Ranked<'a, T>> {
        let mut all = Bundle::default();
        siblings.iter().for_each(|sibling| all += &sibling.free);
        let rate = |one: Candidate<T>| Ranked { standing: self.standing(&one, &all), id: one.id };
        let mut ranked: Vec<_> = siblings.into_iter().map(rate).collect();
        ranked.sort_by(|a, b| self.compare(&b.standing, &a.standing));
        ranked
    }

    fn standing<T>(&self, candidate: &Candidate<T>, all: &Bundle) -> Standing<'a> {
        let amounts = self.amounts(&candidate.free).zip(self.amounts(all));
        let shares = amounts
            .filter(|&(_, (_, all))| all > 0.0)
            .map(|((name, free), (_, all))| (name, free.max(0.0) / all));
        let (sum, count) = shares.clone().fold((0.0, 0), |(sum, n), share| (sum + share.1, n + 1));
        let (scarcest, scarcest_share) =
            shares.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(("cpu", 0.0));
        let average_share = sum / f64::from(count.max(1));
        let &Candidate { presence, load_score, .. } = candidate;
        Standing { presence, load_score, scarcest, scarcest_share, average_share }
    }

    fn amounts(&self, bundle: &Bundle) -> impl Iterator<Item = (&'a str, f64)> + Clone {
        let basic = [
            ("cpu", bundle.cpu.to_f64()),
            ("memory", bundle.memory.to_f64()),
            ("slots", bundle.slots as f64),
        ];
        let custom = self.custom.iter().map(|&(at, name)| (name, bundle.custom(at).to_f64()));
        basic.into_iter().chain(custom)
    }

    fn compare(&self, a: &Standing<'_>, b: &Standing<'_>) -> Ordering {
        let scarcest = a.scarcest_share.total_cmp(&b.scarcest_share);
        let average = a.average_share.total_cmp(&b.average_share);
        (a.presence, a.load_score).cmp(&(b.presence, b.load_score)).then(match self.order {
            RackOrder::Scarcest => scarcest.then(average),
            RackOrder::Average => average.then(scarcest),
        })
    }
}
