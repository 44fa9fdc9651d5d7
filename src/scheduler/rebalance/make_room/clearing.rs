//! Places a topology roughly, largest executors first, moving others' workers where none fits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::model::NodeId;
use crate::placement::{Bundle, Draft, Job, Leniency, Sketch};
use crate::scheduler::rebalance::mover::Mover;

/// The most workers that one search tries to move. Beyond it, an offer would not be of a few.
const MOST_TRIES: usize = 256;

/// The waiting topology's sketch, whose workers the mover sees only as room that is gone.
struct Clearing<'s> {
    member: usize,
    sketch: Sketch<'s>,
    /// What the sketch has taken of each node.
    taken: BTreeMap<NodeId, Bundle>,
    tries_left: usize,
}

impl<'a> Mover<'a> {
    /// The places that a member might stay within, roomiest first; just `None` if it need not.
    pub(super) fn places_for(&self, member: usize) -> Vec<Option<&'a str>> {
        let mut places = self.job(member).places();
        if let Some(domain) = &self.members[member].shape().rules().within_one {
            let mut free: BTreeMap<Option<&str>, f64> = BTreeMap::new();
            for node in self.gauge.between(None, 0.0..1.0) {
                let place = self.cluster.place_of(node, domain);
                *free.entry(place).or_default() += 1.0 - self.gauge.level(node);
            }
            places.sort_by_key(|place| Reverse(free.get(place).map(|free| free.to_bits())));
        }
        places
    }

    /// Moves workers until the member fits, and gives a draft that does. Or moves nothing.
    pub(super) fn clear_for(&mut self, member: usize, place: Option<&str>) -> Option<Draft> {
        let job = self.job(member);
        let terms = job.terms(place, Leniency::Ignored);
        let (sketch, taken) = (job.sketch(&terms), BTreeMap::new());
        let mut clearing = Clearing { member, sketch, taken, tries_left: MOST_TRIES };
        let mut parts: Vec<usize> = clearing.sketch.all_left().map(|(part, _)| part).collect();
        let bulk =
            |part: usize| job.shape.one_executor(part).dominant_share(job.room.typical_node());
        parts.sort_by(|&a, &b| bulk(b).total_cmp(&bulk(a)));
        let fits = self.all_or_nothing(|mover| {
            let fits = parts.into_iter().all(|part| clearing.place(mover, part));
            for (&node, taken) in &clearing.taken {
                let mut free = mover.gauge.free(node).clone();
                free += taken;
                mover.gauge.set_free(node, free);
            }
            fits
        });
        fits.then(|| clearing.sketch.to_draft())
    }

    /// The residents that are not where they were.
    pub(super) fn displaced(&self) -> Vec<usize> {
        let all = self.residents().iter().enumerate();
        all.filter(|(_, it)| it.worker.node != it.origin).map(|(id, _)| id).collect()
    }

    fn job(&self, member: usize) -> Job<'a> {
        self.members[member].bid().job(self.bare)
    }
}

impl Clearing<'_> {
    /// Places all of a part: where there is room, then on the nodes that are cheapest to clear.
    fn place(&mut self, mover: &mut Mover<'_>, part: usize) -> bool {
        let used: Vec<NodeId> = self.taken.keys().copied().collect();
        for node in used.into_iter().chain(mover.cluster.node_ids()) {
            self.fill(mover, node, part);
            if self.sketch.left(part) == 0 {
                return true;
            }
        }
        let nodes = mover.cluster.node_ids();
        let mut cheapest: BinaryHeap<_> =
            nodes.filter_map(|node| self.price(mover, node, part)).collect();
        while let Some(Reverse((.., node))) = cheapest.pop().filter(|_| self.tries_left > 0) {
            if self.price(mover, node, part).is_some()
                && mover.all_or_nothing(|mover| self.clear(mover, node, part))
            {
                if self.sketch.left(part) == 0 {
                    return true;
                }
                cheapest.extend(self.price(mover, node, part));
            }
        }
        false
    }

    /// Adds as many executors as the node takes now, and says whether it took any.
    fn fill(&mut self, mover: &mut Mover<'_>, node: NodeId, part: usize) -> bool {
        let (free, left) = (mover.gauge.free(node).clone(), self.sketch.left(part));
        if free.memory < self.sketch.shape.parts[part].memory
            || !mover.is_welcome(self.member, node)
        {
            return false;
        }
        self.sketch.confine(node, free.clone());
        let site = self.sketch.site(node);
        for worker in self.sketch.sites()[site].workers.clone() {
            self.top_up(worker as usize, part);
        }
        loop {
            let worker = self.sketch.vacancy(site);
            if !self.top_up(worker, part) {
                break;
            }
        }
        if self.sketch.left(part) == left {
            return false;
        }
        let taken = self.taken.entry(node).or_default();
        *taken += &free;
        *taken -= self.sketch.free(node);
        mover.gauge.set_free(node, self.sketch.free(node).clone());
        true
    }

    fn top_up(&mut self, worker: usize, part: usize) -> bool {
        let count = self.sketch.most(worker, part, self.sketch.left(part));
        count > 0 && self.sketch.try_add(worker, part, count)
    }

    /// Roughly how many workers must leave for one more executor, and their bulk. `None` if the
    /// node could not take it anyway.
    fn price(
        &mut self,
        mover: &Mover<'_>,
        node: NodeId,
        part: usize,
    ) -> Option<Reverse<(usize, u64, NodeId)>> {
        let site = self.sketch.site(node);
        let worker = self.sketch.vacancy(site);
        self.sketch
            .check_rules(worker, part, 1)
            .ok()
            .filter(|_| self.sketch.bars(node).is_none())?;
        let (mut short, mut leavers) = (self.shortage(mover, node, part), mover.on(node).to_vec());
        let must_empty = !mover.is_welcome(self.member, node);
        let (mut moves, mut bulk) = (0, 0.0);
        leavers.retain(|&id| mover.can_afford(&[id]));
        while !Bundle::default().covers(&short) || must_empty && !leavers.is_empty() {
            most_helpful_last(mover, &mut leavers, &short);
            let id = leavers.pop()?;
            short -= &mover.residents()[id].charge;
            (moves, bulk) = (moves + 1, bulk + mover.bulk(id));
        }
        Some(Reverse((moves, f64::to_bits(bulk), node)))
    }

    /// Moves workers off the node until it takes an executor, and says whether it did.
    fn clear(&mut self, mover: &mut Mover<'_>, node: NodeId, part: usize) -> bool {
        let mut leavers = mover.on(node).to_vec();
        leavers.retain(|&id| mover.can_afford(&[id]));
        let is_exclusive = self.sketch.shape.rules().exclusive_nodes;
        while !self.fill(mover, node, part) {
            most_helpful_last(mover, &mut leavers, &self.shortage(mover, node, part));
            let Some(id) = leavers.pop().filter(|_| self.tries_left > 0) else { return false };
            self.tries_left -= 1;
            mover.rehouse(id, |_, to| !(is_exclusive && self.taken.contains_key(&to)));
        }
        true
    }

    /// What the node lacks for a new worker with one executor. What it has enough of is negative.
    fn shortage(&self, mover: &Mover<'_>, node: NodeId, part: usize) -> Bundle {
        let mut short = self.sketch.shape.least_charge([(part, 1)].into_iter());
        short -= mover.gauge.free(node);
        short
    }
}

/// Last comes the smallest worker whose leaving is enough, or else the one that helps most.
fn most_helpful_last(mover: &Mover<'_>, leavers: &mut [usize], short: &Bundle) {
    leavers.sort_by_cached_key(|&id| {
        let relief = short.times_in(&mover.residents()[id].charge).min(1.0);
        (relief.to_bits(), Reverse(mover.bulk(id).to_bits()))
    });
}
