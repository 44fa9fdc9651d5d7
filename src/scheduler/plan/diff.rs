//! One topology's workers before and after: which stay, which leave and which join.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Executors, tidied};
use crate::model::{ACKER, Cluster, ComponentId, Grouping, NodeId, NodeState, Worker};
use crate::placement::{Counts, Shape};
use crate::scheduler::Reason;
use crate::scheduler::reason::Reasons;

/// A part of a shape, and a number.
pub(super) type Executor = (usize, u32);

/// A running worker that stops. A changed worker is a leaver and a joiner in one slot.
pub(super) struct Leaver<'a> {
    pub worker: &'a Worker,
    pub reason: Reason,
    /// Its node, or `None` if it cannot stay beyond the first wave.
    pub node: Option<NodeId>,
    /// Its executors that any joiner may take.
    pub gives: Vec<Executor>,
    /// The same by count, without ackers that come with each worker.
    pub supply: Counts,
    /// How many executors its stop takes down by the plan's doing.
    pub weight: u32,
    /// The joiner in its slot.
    pub successor: Option<usize>,
}

/// A worker that starts.
pub(super) struct Joiner {
    /// Its position among the target's workers.
    pub position: usize,
    pub node: NodeId,
    pub port: u16,
    pub counts: Counts,
    /// Its executors whose numbers are settled.
    pub held: Vec<Executor>,
    /// How many of those are part of a leaver's weight.
    pub revives: u32,
    /// The rest by count, without ackers that come with each worker.
    pub needs: Counts,
    /// The leavers that have its slot or its settled executors.
    pub after: SmallVec<[usize; 2]>,
    /// The leaver in its slot.
    pub predecessor: Option<usize>,
    /// Why the plan stopped the executors that it takes over; a forced reason before a chosen one.
    pub inherited: Option<Reason>,
}

pub(super) struct Diff<'a> {
    pub stayers: Vec<&'a Worker>,
    pub leavers: Vec<Leaver<'a>>,
    pub joiners: Vec<Joiner>,
    /// The joiners' executors that do not run at all, highest first.
    pub unheld: Vec<Executor>,
}

/// What becomes of an executor that the target has in a joiner.
#[derive(Clone, Copy)]
enum Claim {
    Open,
    Joiner(usize),
}

impl<'a> Diff<'a> {
    /// A target worker that would keep every number of the one in its slot is made equal to it.
    pub fn new(
        cluster: &Cluster,
        shape: &Shape,
        running: &'a [Worker],
        target: &mut [Worker],
        reasons: &Reasons,
    ) -> Self {
        let mut diff =
            Self { stayers: vec![], leavers: vec![], joiners: vec![], unheld: Vec::new() };
        let anchored = anchored_parts(shape);
        let mut slots: FxHashMap<(&str, u16), usize> =
            running.iter().enumerate().map(|(at, old)| ((&*old.node, old.port), at)).collect();
        let mut stays = vec![false; running.len()];
        let mut moving = Vec::new();
        for (position, new) in target.iter().enumerate() {
            match slots.remove(&(&*new.node, new.port)) {
                Some(old) if running[old].executors == new.executors => stays[old] = true,
                old => moving.push((position, old)),
            }
        }
        let wanted = moving.iter().flat_map(|&(position, _)| executors(shape, &target[position]));
        let mut claims: FxHashMap<Executor, Claim> =
            wanted.filter(|&(part, _)| !is_given(shape, part)).map(|e| (e, Claim::Open)).collect();
        let mut successors = vec![None; running.len()];
        for (position, old) in moving {
            let (new, before) = (&target[position], old.map(|old| &running[old]));
            let Some(node) = cluster.node_id(&new.node) else { continue };
            let mut joiner = Joiner::new(shape, new, position, node);
            joiner.settle(shape, new, before, &anchored, &claims);
            if let Some(old) = old.filter(|&old| joiner.is_just(shape, &running[old])) {
                stays[old] = true;
                joiner.held.iter().for_each(|executor| _ = claims.remove(executor));
                target[position].executors = tidied(&running[old].executors);
                continue;
            }
            claims.extend(joiner.held.iter().map(|&e| (e, Claim::Joiner(diff.joiners.len()))));
            old.inspect(|&old| successors[old] = Some(diff.joiners.len()));
            diff.joiners.push(joiner);
        }
        for ((worker, stays), successor) in running.iter().zip(stays).zip(successors) {
            if stays {
                diff.stayers.push(worker);
            } else {
                let (reason, node) =
                    fate(cluster, worker, reasons.for_restart(shape.name(), worker));
                let (gives, supply) = Default::default();
                let leaver = Leaver { worker, reason, node, gives, supply, weight: 0, successor };
                diff.add_leaver(shape, leaver, &mut claims);
            }
        }
        let open = claims.into_iter().filter(|(_, claim)| matches!(claim, Claim::Open));
        diff.unheld = open.map(|(executor, _)| executor).collect();
        diff.unheld.sort_unstable_by(|a, b| b.cmp(a));
        diff
    }

    fn add_leaver(
        &mut self,
        shape: &Shape,
        mut leaver: Leaver<'a>,
        claims: &mut FxHashMap<Executor, Claim>,
    ) {
        let index = self.leavers.len();
        if let Some(successor) = leaver.successor {
            self.joiners[successor].predecessor = Some(index);
            self.joiners[successor].after.push(index);
        }
        for executor @ (part, _) in executors(shape, leaver.worker) {
            let weight = u32::from(leaver.node.is_some() && !is_given(shape, part));
            match claims.remove(&executor) {
                Some(Claim::Open) => {
                    leaver.gives.push(executor);
                    leaver.supply.add(part, 1);
                    leaver.weight += weight;
                }
                Some(Claim::Joiner(joiner)) => {
                    let joiner = &mut self.joiners[joiner];
                    if !joiner.after.contains(&index) {
                        joiner.after.push(index);
                    }
                    joiner.revives += weight;
                    if weight > 0 {
                        joiner.inherit(leaver.reason);
                    }
                    leaver.weight += weight;
                }
                None if is_given(shape, part) => leaver.gives.push(executor),
                None => {}
            }
        }
        self.leavers.push(leaver);
    }
}

impl Joiner {
    fn new(shape: &Shape, worker: &Worker, position: usize, node: NodeId) -> Self {
        let counts = counts_of(shape, worker);
        Self {
            position,
            node,
            port: worker.port,
            needs: counts.clone(),
            counts,
            held: Vec::new(),
            revives: 0,
            after: SmallVec::new(),
            predecessor: None,
            inherited: None,
        }
    }

    /// Settles the anchored executors that the target has here, then what the slot can keep.
    fn settle(
        &mut self,
        shape: &Shape,
        new: &Worker,
        old: Option<&Worker>,
        anchored: &[bool],
        claims: &FxHashMap<Executor, Claim>,
    ) {
        let is_anchored = |&(part, number): &Executor| number == 0 && anchored[part];
        let can_keep = |executor: &Executor| {
            !is_anchored(executor)
                && (is_given(shape, executor.0)
                    || matches!(claims.get(executor), Some(Claim::Open)))
        };
        let kept = old.into_iter().flat_map(|old| executors(shape, old)).filter(can_keep);
        for executor @ (part, _) in executors(shape, new).filter(is_anchored).chain(kept) {
            if self.needs.of(part) > 0 {
                self.needs.remove(part, 1);
                self.held.push(executor);
            }
        }
        if shape.acker_in_each_worker {
            self.needs.remove(shape.acker(), u32::MAX);
        }
    }

    /// Whether it is settled to be that worker over again.
    fn is_just(&self, shape: &Shape, old: &Worker) -> bool {
        let size: usize = old.executors.values().map(Vec::len).sum();
        let total: u32 = self.counts.iter().map(|(_, count)| count).sum();
        size == self.held.len()
            && size == total as usize
            && executors(shape, old).collect::<FxHashSet<_>>()
                == self.held.iter().copied().collect()
    }

    pub fn inherit(&mut self, reason: Reason) {
        if self.inherited.is_none_or(Reason::is_chosen) {
            self.inherited = Some(reason);
        }
    }

    /// Its executors by name, once all are settled.
    pub fn executors(&mut self, shape: &Shape) -> Executors {
        self.held.sort_unstable();
        let by_part = self.held.chunk_by(|a, b| a.0 == b.0).map(|run| {
            let name = shape.topology.component_name(ComponentId::at(run[0].0));
            (name.to_owned(), run.iter().map(|&(_, number)| number).collect())
        });
        by_part.collect()
    }
}

/// Why a worker leaves, and its node if it can stay there for a while.
fn fate(cluster: &Cluster, worker: &Worker, noted: Reason) -> (Reason, Option<NodeId>) {
    let live =
        cluster.node_id(&worker.node).filter(|&id| cluster.node(id).state != NodeState::Dead);
    match live {
        _ if noted.is_urgent() => (noted, None),
        None => (Reason::NodeLost, None),
        Some(id) if cluster.node(id).machine.ports.contains(&worker.port) => (noted, live),
        _ => (Reason::NodeShrunk, None),
    }
}

/// For each part, whether a global stream makes its executor 0 unlike the others.
fn anchored_parts(shape: &Shape) -> Vec<bool> {
    let mut anchored = vec![false; shape.parts.len()];
    for flow in shape.topology.flows().filter(|flow| flow.grouping == Grouping::Global) {
        anchored[flow.to] = true;
    }
    anchored
}

/// Whether a part is the ackers that come with each worker, for which any unused number will do.
pub(super) fn is_given(shape: &Shape, part: usize) -> bool {
    shape.acker_in_each_worker && part == shape.acker()
}

pub(super) fn acker_numbers(workers: &[Worker]) -> FxHashSet<u32> {
    workers.iter().filter_map(|worker| worker.executors.get(ACKER)).flatten().copied().collect()
}

pub(super) fn counts_of(shape: &Shape, worker: &Worker) -> Counts {
    holdings(shape, worker).map(|(part, numbers)| (part, numbers.len() as u32)).collect()
}

fn executors(shape: &Shape, worker: &Worker) -> impl Iterator<Item = Executor> {
    holdings(shape, worker).flat_map(|(part, numbers)| numbers.iter().map(move |&n| (part, n)))
}

/// Components that the topology no longer has are left out.
fn holdings<'w>(shape: &Shape, worker: &'w Worker) -> impl Iterator<Item = (usize, &'w [u32])> {
    let part = |id: &str| shape.topology.component_id(id).map(ComponentId::index);
    worker.executors.iter().filter_map(move |(id, numbers)| Some((part(id)?, &numbers[..])))
}
