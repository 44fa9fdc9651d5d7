//! One topology's placement in the making, and the one place where fit is decided.
//!
//! A sketch copies what it needs from the [`Room`] and never changes it, so a failed attempt
//! needs no undoing and attempts can run side by side.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bundle::Bundle;
use super::charge::Load;
use super::counts::Counts;
use super::draft::{Draft, DraftWorker};
use super::misfit::Misfit;
use super::room::Room;
use super::shape::Shape;
use super::tally::Tally;
use super::terms::Terms;
use crate::model::{Amount, NodeId};

/// A node as one sketch sees it.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub node: NodeId,
    /// What is left after the sketch's own workers.
    pub free: Bundle,
    /// Indices into the sketch's workers, empty ones included.
    pub workers: SmallVec<[u32; 8]>,
    /// Why the topology may add nothing here.
    pub barred: Option<Misfit>,
    /// Whether the node passes every part's selector and tolerations.
    allows_all: bool,
    /// The executors here that use each region of shared memory.
    region_users: SmallVec<[u32; 2]>,
}

/// A worker of a sketch. An empty one takes no slot.
#[derive(Clone, Debug)]
pub(crate) struct SketchWorker {
    pub site: usize,
    pub counts: Counts,
    /// Of `counts`, so without the acker that it may be given.
    pub load: Load,
    /// See `DraftWorker::leads`.
    pub leads: SmallVec<[u32; 2]>,
    /// A running worker, which takes no more executors.
    pub sealed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Sketch<'a> {
    pub shape: &'a Shape,
    pub room: &'a Room,
    pub terms: &'a Terms,
    sites: Vec<Site>,
    site_of: FxHashMap<NodeId, usize>,
    workers: Vec<SketchWorker>,
    placed: Vec<u32>,
    tally: Tally<'a>,
}

impl<'a> Sketch<'a> {
    /// A sketch with nothing placed, for a topology that holds nothing in `room`.
    pub fn new(shape: &'a Shape, room: &'a Room, terms: &'a Terms) -> Self {
        Self {
            shape,
            room,
            terms,
            sites: Vec::new(),
            site_of: FxHashMap::default(),
            workers: Vec::new(),
            placed: vec![0; shape.parts.len()],
            tally: Tally::new(terms, room.cluster()),
        }
    }

    /// Adds workers that `room` has already booked, with `spare(node)` free beside them.
    pub fn resume(&mut self, workers: &[DraftWorker], spare: impl Fn(NodeId) -> Bundle) {
        for on_node in workers.chunk_by(|a, b| a.node == b.node) {
            let node = on_node[0].node;
            let site = self.site(node);
            on_node.iter().for_each(|worker| _ = self.insert(worker));
            self.sites[site].barred = self.bars_even_a_tenant(node);
            self.sites[site].free = spare(node);
        }
    }

    /// Adds a whole worker without checking it.
    pub fn insert(&mut self, draft: &DraftWorker) -> usize {
        let site = self.site(draft.node);
        let worker = self.vacancy(site);
        for (part, count) in draft.counts.iter() {
            self.add(worker, part, count);
        }
        self.workers[worker].leads.clone_from(&draft.leads);
        worker
    }

    /// The index of a node's site, made on first use.
    pub fn site(&mut self, node: NodeId) -> usize {
        if let Some(&site) = self.site_of.get(&node) {
            return site;
        }
        let machine = &self.room.cluster().node(node).machine;
        self.sites.push(Site {
            node,
            free: self.room.free(node).clone(),
            workers: SmallVec::new(),
            barred: self.bars(node),
            allows_all: self.shape.filters.iter().all(|filter| filter.allows(machine)),
            region_users: SmallVec::from_elem(0, self.shape.topology.spec().shared_memory.len()),
        });
        self.site_of.insert(node, self.sites.len() - 1);
        self.sites.len() - 1
    }

    /// Makes a node's site, with only `free` to use there.
    pub fn confine(&mut self, node: NodeId, free: Bundle) {
        let site = self.site(node);
        self.sites[site].free = free;
    }

    /// A node's site, if the sketch has looked at it.
    pub fn find_site(&self, node: NodeId) -> Option<&Site> {
        self.site_of.get(&node).map(|&site| &self.sites[site])
    }

    /// What a node has left after the sketch's own workers.
    pub fn free(&self, node: NodeId) -> &Bundle {
        self.find_site(node).map_or_else(|| self.room.free(node), |site| &site.free)
    }

    /// Why the topology may add nothing to a node, if it may not.
    pub fn bars(&self, node: NodeId) -> Option<Misfit> {
        if let Some(site) = self.find_site(node) {
            return site.barred;
        }
        self.bars_even_a_tenant(node).or_else(|| {
            if self.room.is_held_exclusively(node) {
                return Some(Misfit::HeldExclusively);
            }
            let shared = self.shape.rules().exclusive_nodes && self.room.tenants(node) > 0;
            shared.then_some(Misfit::Shared)
        })
    }

    fn bars_even_a_tenant(&self, node: NodeId) -> Option<Misfit> {
        let overloaded = || self.room.is_overloaded(node).then_some(Misfit::Overloaded);
        self.terms.bars(self.shape, self.room, node).or_else(overloaded)
    }

    /// How cool a node would be with one more worker of the topology, from 0 to 100.
    pub fn load_score(&self, node: NodeId) -> u32 {
        if !self.room.is_metered() {
            return 0;
        }
        self.room.load_score(node, self.free(node), self.shape.worker_estimate(self.room.cluster()))
    }

    /// The index of an empty worker on the site, made if need be.
    pub fn vacancy(&mut self, site: usize) -> usize {
        let mut here = self.sites[site].workers.iter().rev().map(|&worker| worker as usize);
        here.find(|&worker| self.workers[worker].counts.is_empty())
            .unwrap_or_else(|| self.open(site))
    }

    /// Adds an empty worker to the site.
    pub fn open(&mut self, site: usize) -> usize {
        self.sites[site].workers.push(self.workers.len() as u32);
        let (counts, load, leads) = Default::default();
        self.workers.push(SketchWorker { site, counts, load, leads, sealed: false });
        self.workers.len() - 1
    }

    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// Every worker, empty ones included.
    pub fn workers(&self) -> &[SketchWorker] {
        &self.workers
    }

    /// The executors of `part` that have no worker yet.
    pub fn left(&self, part: usize) -> u32 {
        self.shape.parts[part].count.saturating_sub(self.placed[part])
    }

    /// Each part with executors left, and how many.
    pub fn all_left(&self) -> impl Iterator<Item = (usize, u32)> + Clone {
        (0..self.placed.len()).map(|part| (part, self.left(part))).filter(|&(_, left)| left > 0)
    }

    pub fn is_complete(&self) -> bool {
        self.all_left().next().is_none()
    }

    pub fn set_sealed(&mut self, worker: usize, sealed: bool) {
        self.workers[worker].sealed = sealed;
    }

    pub fn leads_mut(&mut self, worker: usize) -> &mut SmallVec<[u32; 2]> {
        &mut self.workers[worker].leads
    }

    /// See `Tally::held`.
    pub fn held(&self, quota: usize, node: NodeId) -> u32 {
        self.tally.held(quota, node)
    }

    /// See `Tally::freeze`.
    pub fn freeze_quotas(&mut self) {
        self.tally.freeze();
    }

    /// Whether `count` more executors of `part` may join a worker.
    pub fn check(&self, index: usize, part: usize, count: u32) -> Result<(), Misfit> {
        let worker = &self.workers[index];
        let site = &self.sites[worker.site];
        site.barred.map_or(Ok(()), Err)?;
        let after = self.check_rules(index, part, count)?;
        self.check_resources(site, part, count, &self.shape.with_acker(worker.load), &after)
    }

    /// As `check`, but whatever the node's state and room. Gives the worker's new load.
    #[inline]
    pub fn check_rules(&self, index: usize, part: usize, count: u32) -> Result<Load, Misfit> {
        let (shape, worker) = (self.shape, &self.workers[index]);
        let site = &self.sites[worker.site];
        self.check_node(site, part)?;
        self.check_company(worker, part, count)?;
        let after = shape.with_acker(shape.joined(worker.load, &worker.counts, part, count));
        if after.heap > shape.heap_cap {
            return Err(Misfit::HeapCap { short: after.heap - shape.heap_cap });
        }
        self.tally.check(site.node, part, count)?;
        Ok(after)
    }

    /// The most executors of `part`, up to `limit`, that may join a worker.
    pub fn most(&self, worker: usize, part: usize, limit: u32) -> u32 {
        if limit == 0 || self.check(worker, part, 1).is_err() {
            return 0;
        }
        let (mut fits, mut too_many) = (1, limit.saturating_add(1));
        let mut trial = limit;
        while fits + 1 < too_many {
            *if self.check(worker, part, trial).is_ok() { &mut fits } else { &mut too_many } =
                trial;
            trial = fits + (too_many - fits) / 2;
        }
        fits
    }

    /// Adds executors if they fit, and says whether they did.
    pub fn try_add(&mut self, worker: usize, part: usize, count: u32) -> bool {
        let fits = self.check(worker, part, count).is_ok();
        if fits {
            self.add(worker, part, count);
        }
        fits
    }

    /// Adds executors without checking them.
    pub fn add(&mut self, index: usize, part: usize, count: u32) {
        let worker = &mut self.workers[index];
        let load = self.shape.joined(worker.load, &worker.counts, part, count);
        worker.counts.add(part, count);
        self.placed[part] += count;
        self.tally.add(self.sites[worker.site].node, part, count);
        self.book(index, load, part, i64::from(count));
    }

    /// Takes back executors that the worker holds. Exactly undoes `add`.
    pub fn remove(&mut self, index: usize, part: usize, count: u32) {
        let worker = &mut self.workers[index];
        worker.counts.remove(part, count);
        let load = if self.shape.parts[part].regions.is_empty() {
            self.shape.minus(worker.load, part, count)
        } else {
            self.shape.load_of(&worker.counts)
        };
        self.placed[part] -= count;
        self.tally.remove(self.sites[worker.site].node, part, count);
        self.book(index, load, part, -i64::from(count));
    }

    pub fn to_draft(&self) -> Draft {
        let used = self.workers.iter().filter(|worker| !worker.counts.is_empty());
        let draft = |worker: &SketchWorker| {
            let mut leads = worker.leads.clone();
            leads.retain(|&mut part| worker.counts.of(part as usize) > 0);
            leads.sort_unstable();
            DraftWorker { node: self.sites[worker.site].node, counts: worker.counts.clone(), leads }
        };
        Draft::new(used.map(draft).collect())
    }

    #[inline]
    fn check_node(&self, site: &Site, part: usize) -> Result<(), Misfit> {
        if site.allows_all {
            return Ok(());
        }
        let filter = &self.shape.filters[self.shape.parts[part].filter];
        let machine = &self.room.cluster().node(site.node).machine;
        if filter.unmatched_label(machine).is_some() {
            return Err(Misfit::Selector);
        }
        filter.untolerated_taint(machine).map_or(Ok(()), |_| Err(Misfit::Taint))
    }

    #[inline]
    fn check_company(&self, worker: &SketchWorker, part: usize, count: u32) -> Result<(), Misfit> {
        if worker.sealed {
            return Err(Misfit::Sealed);
        }
        if part == self.shape.acker() {
            let second = self.shape.acker_in_each_worker && !worker.counts.is_empty();
            return if second { Err(Misfit::Sealed) } else { Ok(()) };
        }
        let rules = self.shape.rules();
        if rules.one_executor_per_worker && worker.load.executors + count > 1 {
            return Err(Misfit::OneExecutorPerWorker);
        }
        if rules.one_component_per_worker && worker.load.executors > worker.counts.of(part) {
            return Err(Misfit::OneComponentPerWorker);
        }
        let clashes =
            |&&other: &&usize| worker.counts.of(other) > 0 || (other == part && count > 1);
        let clash = self.shape.parts[part].incompatible.iter().find(clashes);
        clash.map_or(Ok(()), |&with| Err(Misfit::Incompatible { with }))
    }

    #[inline]
    fn check_resources(
        &self,
        site: &Site,
        part: usize,
        count: u32,
        before: &Load,
        after: &Load,
    ) -> Result<(), Misfit> {
        let shape = self.shape;
        if before.is_empty() && site.free.slots <= 0 {
            return Err(Misfit::NoSlot);
        }
        let short = shape.cpu_charged(after) - shape.cpu_charged(before) - site.free.cpu;
        if short > Amount::ZERO {
            return Err(Misfit::Cpu { short, minimum: after.cpu < shape.min_cpu });
        }
        let new_regions = shape.parts[part].regions.iter().filter(|&&r| site.region_users[r] == 0);
        let shared: Amount = new_regions.map(|&r| shape.region(r).off_heap_node_mb).sum();
        let short = after.memory - before.memory + shared - site.free.memory;
        if short > Amount::ZERO {
            return Err(Misfit::Memory { short });
        }
        let given = if part == shape.acker() { 0 } else { after.ackers - before.ackers };
        let (own, acker) = (&shape.parts[part].custom, &shape.parts[shape.acker()].custom);
        if own.is_empty() && acker.is_empty() {
            return Ok(());
        }
        let mut need = Bundle::default();
        shape.add_custom(&mut need, part, count);
        shape.add_custom(&mut need, shape.acker(), given);
        own.iter().chain(acker).try_for_each(|&(column, _)| {
            let short = need.custom(column) - site.free.custom(column);
            if short > Amount::ZERO { Err(Misfit::Custom { column, short }) } else { Ok(()) }
        })
    }

    /// Gives a worker its new load after `change` executors of `part` came or went.
    #[inline]
    fn book(&mut self, index: usize, load: Load, part: usize, change: i64) {
        let shape = self.shape;
        let worker = &mut self.workers[index];
        let site = &mut self.sites[worker.site];
        let (before, after) = (shape.with_acker(worker.load), shape.with_acker(load));
        let given =
            i64::from(after.ackers - load.ackers) - i64::from(before.ackers - worker.load.ackers);
        worker.load = load;
        site.free.cpu -= shape.cpu_charged(&after) - shape.cpu_charged(&before);
        site.free.memory -= after.memory - before.memory;
        site.free.slots -= i64::from(before.is_empty()) - i64::from(after.is_empty());
        for (part, change) in [(part, change), (shape.acker(), given)] {
            for &(column, each) in &shape.parts[part].custom {
                let amount = each * change.unsigned_abs() as u32;
                site.free.add_custom(column, if change > 0 { -amount } else { amount });
            }
        }
        for &region in &shape.parts[part].regions {
            let users = &mut site.region_users[region];
            let was_used = *users > 0;
            *users = users.saturating_add_signed(change as i32);
            match (was_used, *users > 0) {
                (false, true) => site.free.memory -= shape.region(region).off_heap_node_mb,
                (true, false) => site.free.memory += shape.region(region).off_heap_node_mb,
                _ => {}
            }
        }
    }
}
