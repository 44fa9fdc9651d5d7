//! Asks each node why it takes no more, and groups the answers.

use std::cmp::Reverse;

use super::cause::{CPU, MEMORY, column_name, part_name};
use super::{NodeGroup, NodeMiss, Obstacle};
use crate::model::{Amount, Cluster, CpuMemory, Domain, NodeId};
use crate::placement::backtrack::fill_node;
use crate::placement::bounds::occupied;
use crate::placement::bundle::Column;
use crate::placement::misfit::Misfit;
use crate::placement::shortfall::is_usable;
use crate::placement::sketch::Sketch;
use crate::placement::terms::QuotaSource;

/// The most groups in a refusal.
const MOST_GROUPS: usize = 12;
/// The most nodes that a group names.
const MOST_NAMED: usize = 10;
/// Obstacles beyond this many, such as a taint of each node's own, are only counted.
const MOST_TRACKED: usize = 64;

/// The fields of a `NodeMiss`, in the order that ranks them.
type Miss = (Option<u32>, Option<Amount>, NodeId);

#[derive(Default)]
pub(super) struct Survey {
    groups: Vec<(Obstacle, Vec<Miss>)>,
    untracked: usize,
}

impl Survey {
    /// Fills the nodes with `part`, noting what then stops each.
    pub fn of_part(sketch: &mut Sketch<'_>, nodes: &[NodeId], part: usize) -> Self {
        let mut survey = Self::default();
        for &node in nodes {
            fill_node(sketch, node, part);
            survey.ask(sketch, node, part);
        }
        survey
    }

    /// The nodes that do not count toward a total, with what keeps `part` off each.
    pub fn of_unusable(
        sketch: &mut Sketch<'_>,
        nodes: &[NodeId],
        part: usize,
        filter: Option<usize>,
    ) -> Self {
        let mut survey = Self::default();
        for &node in nodes {
            if !is_usable(sketch, node, filter) {
                survey.ask(sketch, node, part);
            }
        }
        survey
    }

    /// The largest groups, and how many nodes are in none of them.
    pub fn into_groups(mut self, cluster: &Cluster) -> (Vec<NodeGroup>, usize) {
        self.groups.sort_by_key(|(_, misses)| Reverse(misses.len()));
        let unlisted: usize = self.groups.iter().skip(MOST_GROUPS).map(|(_, it)| it.len()).sum();
        let group = |(obstacle, mut misses): (Obstacle, Vec<Miss>)| {
            misses.sort_unstable();
            let name = |&(load_percent, short, node): &Miss| NodeMiss {
                node: cluster.node(node).name.clone(),
                short,
                load_percent,
            };
            let nearest = misses.iter().take(MOST_NAMED).map(name).collect();
            NodeGroup { obstacle, count: misses.len(), nearest }
        };
        (self.groups.into_iter().take(MOST_GROUPS).map(group).collect(), unlisted + self.untracked)
    }

    fn ask(&mut self, sketch: &mut Sketch<'_>, node: NodeId, part: usize) {
        let Some(misfit) = misfit_on(sketch, node, part) else { return };
        let (obstacle, miss) = overload(sketch, node, part, misfit)
            .unwrap_or_else(|| (obstacle(sketch, node, part, misfit), (None, short(misfit), node)));
        match self.groups.iter().position(|(known, _)| *known == obstacle) {
            Some(group) => self.groups[group].1.push(miss),
            None if self.groups.len() < MOST_TRACKED => self.groups.push((obstacle, vec![miss])),
            None => self.untracked += 1,
        }
    }
}

/// Why a new worker cannot take one executor; with no slot for one, why the others cannot.
fn misfit_on(sketch: &mut Sketch<'_>, node: NodeId, part: usize) -> Option<Misfit> {
    if let Some(misfit) = sketch.bars(node) {
        return Some(misfit);
    }
    let site = sketch.site(node);
    let vacancy = sketch.vacancy(site);
    let in_new = sketch.check(vacancy, part, 1).err()?;
    let in_old =
        occupied(sketch, node).filter_map(|(worker, _)| sketch.check(worker, part, 1).err());
    let telling = in_old.filter(|&misfit| in_new == Misfit::NoSlot && misfit != Misfit::Sealed);
    // A node that lacks a resource would not be helped by a change to the rules for workers.
    let rank = |misfit: &Misfit| match misfit {
        Misfit::Cpu { .. } | Misfit::Memory { .. } | Misfit::Custom { .. } => (0, short(*misfit)),
        Misfit::HeapCap { short } => (1, Some(*short)),
        _ => (2, None),
    };
    Some(telling.min_by_key(rank).unwrap_or(in_new))
}

/// The obstacle and the miss, if measured load is what keeps `part` off the node.
fn overload(
    sketch: &Sketch<'_>,
    node: NodeId,
    part: usize,
    misfit: Misfit,
) -> Option<(Obstacle, Miss)> {
    let reading = sketch.room.reading(node)?;
    let (resource, used) = match misfit {
        Misfit::Overloaded => {
            let incoming = sketch.shape.one_executor(part).load(sketch.room.cluster());
            (usize::from(reading.used.cpu <= reading.limit.cpu), reading.used.plus(incoming))
        }
        Misfit::Custom { column, short } => {
            (sketch.shape.load_resource(column)?, reading.limit.plus(CpuMemory::new(short, short)))
        }
        _ => return None,
    };
    Some((
        load_obstacle(sketch, resource),
        (Some(reading.percent(used).both()[resource]), None, node),
    ))
}

fn load_obstacle(sketch: &Sketch<'_>, resource: usize) -> Obstacle {
    let threshold = sketch.room.cluster().scheduling().load.thresholds.both()[resource];
    Obstacle::Load { resource: [CPU, MEMORY][resource].to_owned(), threshold }
}

fn short(misfit: Misfit) -> Option<Amount> {
    match misfit {
        Misfit::HeapCap { short }
        | Misfit::Cpu { short, .. }
        | Misfit::Memory { short }
        | Misfit::Custom { short, .. } => Some(short),
        _ => None,
    }
}

fn obstacle(sketch: &Sketch<'_>, node: NodeId, part: usize, misfit: Misfit) -> Obstacle {
    let shape = sketch.shape;
    let filter = &shape.filters[shape.parts[part].filter];
    let machine = &sketch.room.cluster().node(node).machine;
    let named = |name: Option<&str>| name.unwrap_or_default().to_owned();
    let resource = |column| Obstacle::Resource(column_name(shape, column));
    match misfit {
        Misfit::State(state) => Obstacle::State(state),
        Misfit::Excluded(exclusion) => Obstacle::Excluded(exclusion),
        Misfit::Overloaded => load_obstacle(sketch, 0),
        Misfit::HeldExclusively => Obstacle::HeldExclusively,
        Misfit::Shared => Obstacle::ExclusiveNodes,
        Misfit::NoRack => Obstacle::NoPlace(Domain::Rack.to_string()),
        // A scope holds no node of another place.
        Misfit::Outside => {
            Obstacle::NoPlace(shape.rules().within_one.iter().map(Domain::to_string).collect())
        }
        Misfit::NoPlace { quota } => {
            Obstacle::NoPlace(sketch.terms.quotas[quota].domain.to_string())
        }
        Misfit::Selector => Obstacle::Selector(named(filter.unmatched_label(machine))),
        Misfit::Taint => Obstacle::Taint(named(filter.untolerated_taint(machine))),
        Misfit::Sealed | Misfit::NoSlot => Obstacle::NoSlot,
        Misfit::OneExecutorPerWorker => Obstacle::OneExecutorPerWorker,
        Misfit::OneComponentPerWorker => Obstacle::OneComponentPerWorker,
        Misfit::Incompatible { with } => Obstacle::Incompatible(part_name(shape, with)),
        Misfit::HeapCap { .. } => Obstacle::MaxWorkerHeap(shape.heap_cap),
        Misfit::Quota { quota } => {
            let quota = &sketch.terms.quotas[quota];
            match quota.source {
                QuotaSource::MaxPerNode => Obstacle::MaxPerNode(quota.each),
                QuotaSource::MaxPerRack => Obstacle::MaxPerRack(quota.each),
                QuotaSource::Spread | QuotaSource::PreferredSpread => {
                    Obstacle::Spread(quota.domain.to_string())
                }
            }
        }
        Misfit::Cpu { minimum: true, .. } => Obstacle::MinWorkerCpu(shape.min_cpu),
        Misfit::Cpu { .. } => resource(Column::Cpu),
        Misfit::Memory { .. } => resource(Column::Memory),
        Misfit::Custom { column, .. } => resource(Column::Custom(column)),
    }
}
