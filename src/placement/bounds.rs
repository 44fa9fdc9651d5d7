//! Bounds that no placement can beat. They prove refusals and prune the search.

use std::cmp::Reverse;
use std::iter::once;

use rustc_hash::FxHashMap;

use super::bundle::Bundle;
use super::shape::Shape;
use super::sketch::{Sketch, SketchWorker};
use crate::model::{Amount, NodeId};

/// How many components a set of mutually incompatible ones is grown from.
const CLIQUE_SEEDS: usize = 16;

/// An upper bound on the executors of `part` that a node can still take, up to those left.
pub(crate) fn node_capacity(sketch: &mut Sketch<'_>, node: NodeId, part: usize) -> u32 {
    if sketch.bars(node).is_some() {
        return 0;
    }
    let limit = sketch.left(part).min(by_resources(sketch, node, part));
    let limit = limit.min(by_quotas(sketch, node, part));
    if limit == 0 {
        return 0;
    }
    let site = sketch.site(node);
    let vacancy = sketch.vacancy(site);
    let in_one = limit.min(sketch.shape.most_in_a_worker(part));
    let free = &sketch.sites()[site].free;
    let in_new = sketch.most(vacancy, part, in_one).saturating_mul(free.slots.max(0) as u32);
    let in_old = occupied(sketch, node).map(|(worker, _)| sketch.most(worker, part, in_one));
    let limit = limit.min(in_old.fold(in_new, u32::saturating_add));
    if occupied(sketch, node).next().is_some() {
        return limit;
    }
    largest(limit, |count| free.covers(&charge_alone(sketch.shape, part, count)))
}

/// An upper bound on the executors of `part` that `nodes` can take together, given each one's
/// `node_capacity`.
pub(crate) fn joint_capacity(
    sketch: &Sketch<'_>,
    nodes: &[NodeId],
    capacities: &[u32],
    part: usize,
) -> u32 {
    let under_quota = |&index: &usize| {
        let quota = &sketch.terms.quotas[index];
        let mut places: FxHashMap<&str, (u32, u32)> = FxHashMap::default();
        for (&node, &capacity) in nodes.iter().zip(capacities).filter(|&(_, &most)| most > 0) {
            if let Some(place) = sketch.room.cluster().place_of(node, &quota.domain) {
                let (_, room) = places.entry(place).or_insert((sketch.held(index, node), 0));
                *room = room.saturating_add(capacity);
            }
        }
        let (mut within_share, mut able_to_exceed) = (0_u32, 0);
        for &(held, room) in places.values() {
            let share = quota.each.saturating_sub(held);
            within_share = within_share.saturating_add(room.min(share));
            able_to_exceed += u32::from(room > share);
        }
        within_share.saturating_add(quota.extras.min(able_to_exceed))
    };
    let total = capacities.iter().copied().fold(0, u32::saturating_add);
    sketch.terms.quotas_of(part).iter().map(under_quota).fold(total, u32::min)
}

/// The CPU that more executors could use on a node: what is free, and what its open workers are
/// charged beyond their needs to reach the minimum.
pub(crate) fn usable_cpu(sketch: &Sketch<'_>, node: NodeId) -> Amount {
    let shape = sketch.shape;
    let open = occupied(sketch, node).filter(|(_, worker)| !worker.sealed);
    let loads = open.map(|(_, worker)| shape.with_acker(worker.load));
    sketch.free(node).cpu + loads.map(|load| shape.cpu_charged(&load) - load.cpu).sum()
}

/// The sketch's workers on a node that hold anything, with their indices.
pub(crate) fn occupied<'s>(
    sketch: &'s Sketch<'_>,
    node: NodeId,
) -> impl Iterator<Item = (usize, &'s SketchWorker)> {
    let indices = sketch.find_site(node).into_iter().flat_map(|site| &site.workers);
    let workers = indices.map(|&index| (index as usize, &sketch.workers()[index as usize]));
    workers.filter(|(_, worker)| !worker.counts.is_empty())
}

/// Parts of which no two may share a worker, chosen to need many, and how many workers they need.
pub(crate) fn clique(shape: &Shape, count: impl Fn(usize) -> u32) -> (Vec<usize>, u32) {
    let rivals = |part: usize| &shape.parts[part].incompatible;
    let workers = |part: usize| count(part).div_ceil(shape.most_in_a_worker(part));
    let mut order: Vec<usize> =
        (0..shape.acker()).filter(|&part| count(part) > 0 && !rivals(part).is_empty()).collect();
    order.sort_by_cached_key(|&part| Reverse((rivals(part).len(), workers(part))));
    let grow = |&seed: &usize| {
        let mut members = vec![seed];
        for &part in order.iter().filter(|&&part| part != seed) {
            if members.iter().all(|member| rivals(part).binary_search(member).is_ok()) {
                members.push(part);
            }
        }
        members.sort_unstable();
        let needed = members.iter().map(|&part| workers(part)).sum::<u32>();
        (members, needed)
    };
    order.iter().take(CLIQUE_SEEDS).map(grow).max_by_key(|&(_, needed)| needed).unwrap_or_default()
}

fn by_resources(sketch: &Sketch<'_>, node: NodeId, part: usize) -> u32 {
    let (each, free) = (&sketch.shape.parts[part], sketch.free(node));
    let custom = each.custom.iter().map(|&(column, amount)| free.custom(column).holds(amount));
    custom.fold(
        usable_cpu(sketch, node).holds(each.cpu).min(free.memory.holds(each.memory)),
        u32::min,
    )
}

fn by_quotas(sketch: &Sketch<'_>, node: NodeId, part: usize) -> u32 {
    let headroom = |&index: &usize| {
        let quota = &sketch.terms.quotas[index];
        quota.most().saturating_sub(sketch.held(index, node))
    };
    sketch.terms.quotas_of(part).iter().map(headroom).min().unwrap_or(u32::MAX)
}

/// The least that `count` executors of `part` take of a node that holds nothing else of theirs.
fn charge_alone(shape: &Shape, part: usize, count: u32) -> Bundle {
    let mut charge = shape.least_charge(once((part, count)));
    let shared_in_worker = shape.load_alone(part).memory - shape.parts[part].memory;
    charge.memory += shared_in_worker * (charge.slots as u32).saturating_sub(1);
    charge
}

/// The largest count up to `limit` that `fits`, where every smaller one does too.
fn largest(limit: u32, fits: impl Fn(u32) -> bool) -> u32 {
    let (mut most, mut too_many, mut trial) = (0, limit + 1, limit);
    while most + 1 < too_many {
        *if fits(trial) { &mut most } else { &mut too_many } = trial;
        trial = most.midpoint(too_many);
    }
    most
}
