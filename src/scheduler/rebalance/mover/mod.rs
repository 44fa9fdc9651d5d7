//! Rehearses moves of whole workers, so that a goal can try, measure and take back.
//!
//! Each topology's sketch judges its own rules, and the mover keeps what they share: the nodes.
//! A move costs the same whatever the size of its topology. The round changes only when the
//! result passes the budget.

mod bonds;
mod gauge;

use std::collections::BTreeSet;

use super::budget::Allowance;
use crate::model::{Cluster, NodeId, RackId};
use crate::placement::{Bundle, Draft, DraftWorker, Room, Shape, Sketch, Terms};
use crate::scheduler::round::{Member, Round};
use bonds::Bonds;
pub(super) use gauge::Gauge;

/// The most nodes that one scan for a destination looks at, which keeps a pass linear.
pub(super) const MOST_SCANNED: usize = 1024;

/// A worker, where the rehearsal has it now.
#[derive(Clone)]
pub(super) struct Resident {
    pub member: usize,
    /// Empty once it has merged into another.
    pub worker: DraftWorker,
    /// What it takes of a node, memory shared across the node aside.
    pub charge: Bundle,
    /// Where it was when the rehearsal began.
    pub origin: NodeId,
    /// Whether changing it counts as a restart.
    is_settled: bool,
    /// Its index in its topology's sketch.
    seat: usize,
}

pub(super) struct Mover<'a> {
    pub members: &'a [Member],
    pub cluster: &'a Cluster,
    /// The room as it was when the rehearsal began.
    pub room: &'a Room,
    /// The nodes in their states, with nothing on them.
    pub bare: &'a Room,
    pub gauge: Gauge<'a>,
    sketches: Vec<Sketch<'a>>,
    residents: Vec<Resident>,
    by_node: Vec<Vec<usize>>,
    bonds: Bonds<'a>,
    allowance: Allowance,
    /// By member: the rack that one of its workers last moved to.
    landings: Vec<Option<RackId>>,
    /// Each step's residents as they were before it.
    log: Vec<Vec<(usize, Resident)>>,
}

impl Round<'_> {
    pub(super) fn rehearse<T>(
        &self,
        allowance: Allowance,
        act: impl FnOnce(&mut Mover<'_>) -> T,
    ) -> T {
        let bare = self.room.emptied();
        let keeping = |member: &Member| Terms::keeping(member.shape(), &bare, &member.draft);
        let terms: Vec<Terms> = self.members.iter().map(keeping).collect();
        let cluster = &**bare.cluster();
        let mut mover = Mover {
            members: &self.members,
            cluster,
            room: &self.room,
            bare: &bare,
            gauge: Gauge::new(&self.room, &bare),
            sketches: Vec::new(),
            residents: Vec::new(),
            by_node: vec![Vec::new(); cluster.node_ids().len()],
            bonds: Bonds::new(&self.members, cluster),
            allowance,
            landings: vec![None; self.members.len()],
            log: Vec::new(),
        };
        terms.iter().for_each(|terms| mover.enrol(terms));
        act(&mut mover)
    }
}

impl<'a> Mover<'a> {
    pub fn residents(&self) -> &[Resident] {
        &self.residents
    }

    /// The residents of a node.
    pub fn on(&self, node: NodeId) -> &[usize] {
        &self.by_node[node.index()]
    }

    pub fn shape_of(&self, id: usize) -> &'a Shape {
        self.members[self.residents[id].member].shape()
    }

    /// Whether pins and caps let all of these change.
    pub fn can_afford(&self, ids: &[usize]) -> bool {
        let residents = ids.iter().map(|&id| &self.residents[id]);
        self.allowance.covers(residents.map(|resident| (resident.member, resident.is_settled)))
    }

    /// Whether a member could share the node with the others that are there.
    pub fn is_welcome(&self, member: usize, node: NodeId) -> bool {
        let is_exclusive = |member: usize| self.members[member].shape().rules().exclusive_nodes;
        let tenants = self.on(node).iter().map(|&id| self.residents[id].member);
        // An exclusive tenant is alone, so the first stranger tells.
        let stranger = tenants.into_iter().find(|&tenant| tenant != member);
        stranger.is_none_or(|stranger| !is_exclusive(member) && !is_exclusive(stranger))
    }

    /// A quick test that rules out most of the nodes that a move would fail on.
    pub fn might_fit(&self, id: usize, node: NodeId) -> bool {
        let Resident { member, worker, charge, .. } = &self.residents[id];
        let shape = self.shape_of(id);
        let allows = |(part, _): (usize, u32)| {
            shape.filters[shape.parts[part].filter].allows(&self.cluster.node(node).machine)
        };
        self.gauge.free(node).covers(charge)
            && node != worker.node
            && self.is_welcome(*member, node)
            && worker.counts.iter().all(allows)
            && self.sketches[*member].bars(node).is_none()
            && self.keeps_favour(id, node)
    }

    /// Where to look for a worker's next node: in its rack, in the rack that its topology last
    /// moved to, so that workers which must leave stay together, and anywhere.
    pub fn racks_to_search(&self, id: usize) -> impl Iterator<Item = Option<RackId>> + use<> {
        let resident = &self.residents[id];
        let own = self.cluster.rack_of(resident.worker.node);
        let last = self.landings[resident.member].filter(|&rack| rack != own);
        [own].into_iter().chain(last).map(Some).chain([None])
    }

    /// How much the move would add to its topology's network cost.
    pub fn traffic_added(&self, id: usize, node: NodeId) -> f32 {
        self.bonds.loss(&self.residents[id], node)
    }

    /// Moves a worker if the caps, its rules and the node allow it, and says whether they did.
    pub fn try_move(&mut self, id: usize, node: NodeId) -> bool {
        let moved = DraftWorker { node, ..self.residents[id].worker.clone() };
        self.might_fit(id, node) && self.try_step(&[id], moved)
    }

    /// As `try_move`, but the worker's executors join another worker of its topology.
    pub fn try_merge(&mut self, id: usize, host: usize) -> bool {
        let (guest, mut merged) = (&self.residents[id].worker, self.residents[host].worker.clone());
        guest.counts.iter().for_each(|(part, count)| merged.counts.add(part, count));
        merged.leads.extend_from_slice(&guest.leads);
        merged.leads.sort_unstable();
        self.keeps_favour(id, merged.node) && self.try_step(&[host, id], merged)
    }

    /// Does all of `act`, or none of it if it answers false.
    pub fn all_or_nothing(&mut self, act: impl FnOnce(&mut Self) -> bool) -> bool {
        let mark = self.log.len();
        let done = act(self);
        while !done && self.log.len() > mark {
            let before = self.log.pop().unwrap_or_default();
            self.lift(before[0].0);
            for (_, resident) in before.iter().filter(|(_, resident)| resident.is_settled) {
                self.allowance.refund(resident.member);
            }
            self.restore(before);
        }
        done
    }

    /// The new draft of each member that has changed.
    pub fn drafts(&self) -> Vec<(usize, Draft)> {
        let changed: BTreeSet<usize> = self.log.iter().map(|step| step[0].1.member).collect();
        changed.into_iter().map(|member| (member, self.sketches[member].to_draft())).collect()
    }

    /// Adds the next member's workers.
    fn enrol(&mut self, terms: &'a Terms) {
        let member = self.sketches.len();
        let Member { entrant, draft, settled, .. } = &self.members[member];
        let mut sketch = Sketch::new(&entrant.shape, self.bare, terms);
        for (worker, is_settled) in draft.workers().iter().zip(settled.keeps(draft.workers())) {
            let (charge, seat) = (own_charge(&entrant.shape, worker), sketch.insert(worker));
            let (origin, worker) = (worker.node, worker.clone());
            let resident = Resident { member, worker, charge, origin, is_settled, seat };
            self.by_node[origin.index()].push(self.residents.len());
            self.bonds.change(&resident, 1.0);
            self.residents.push(resident);
        }
        self.sketches.push(sketch);
    }

    fn keeps_favour(&self, id: usize, node: NodeId) -> bool {
        let shape = self.shape_of(id);
        let favour = |node: NodeId| shape.favour(self.cluster.node(node));
        !shape.has_host_preferences() || favour(node) <= favour(self.residents[id].worker.node)
    }

    /// Replaces these residents with one worker, which the first of them becomes.
    fn try_step(&mut self, ids: &[usize], worker: DraftWorker) -> bool {
        if !self.can_afford(ids) {
            return false;
        }
        let before: Vec<_> = ids.iter().map(|&id| (id, self.residents[id].clone())).collect();
        ids.iter().for_each(|&id| self.lift(id));
        if !self.admits(before[0].1.member, &worker) {
            self.restore(before);
            return false;
        }
        for &id in ids {
            let resident = &mut self.residents[id];
            resident.worker.counts = Default::default();
            if std::mem::take(&mut resident.is_settled) {
                self.allowance.spend(resident.member);
            }
        }
        self.residents[ids[0]].charge = own_charge(self.shape_of(ids[0]), &worker);
        self.landings[before[0].1.member] = Some(self.cluster.rack_of(worker.node));
        self.residents[ids[0]].worker = worker;
        self.land(ids[0]);
        self.log.push(before);
        true
    }

    fn admits(&mut self, member: usize, worker: &DraftWorker) -> bool {
        let sketch = &mut self.sketches[member];
        sketch.confine(worker.node, self.gauge.free(worker.node).clone());
        let site = sketch.site(worker.node);
        let seat = sketch.vacancy(site);
        let fits = worker.counts.iter().all(|(part, count)| sketch.try_add(seat, part, count));
        vacate(sketch, seat);
        fits
    }

    fn restore(&mut self, before: Vec<(usize, Resident)>) {
        for (id, resident) in before {
            self.residents[id] = resident;
            self.land(id);
        }
    }

    fn lift(&mut self, id: usize) {
        let resident = &self.residents[id];
        let (node, sketch) = (resident.worker.node, &mut self.sketches[resident.member]);
        sketch.confine(node, self.gauge.free(node).clone());
        vacate(sketch, resident.seat);
        self.gauge.follow(resident, sketch.free(node).clone());
        self.by_node[node.index()].retain(|&other| other != id);
        self.bonds.change(resident, -1.0);
    }

    fn land(&mut self, id: usize) {
        let resident = &mut self.residents[id];
        let (node, sketch) = (resident.worker.node, &mut self.sketches[resident.member]);
        sketch.confine(node, self.gauge.free(node).clone());
        resident.seat = sketch.insert(&resident.worker);
        self.gauge.follow(resident, sketch.free(node).clone());
        let here = &mut self.by_node[node.index()];
        here.insert(here.partition_point(|&other| other < id), id);
        self.bonds.change(resident, 1.0);
    }
}

fn vacate(sketch: &mut Sketch<'_>, seat: usize) {
    let counts = sketch.workers()[seat].counts.clone();
    counts.iter().for_each(|(part, count)| sketch.remove(seat, part, count));
}

fn own_charge(shape: &Shape, worker: &DraftWorker) -> Bundle {
    let counts = worker.counts_with_acker(shape);
    let mut charge = shape.charge([&counts].into_iter());
    charge.memory = shape.load_of(&counts).memory;
    charge
}
