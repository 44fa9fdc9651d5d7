//! Why a topology is where it is, or why it waits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Arc;

use serde::Serialize;

use super::{Bound, Narrowing, QuestionError, Remedy, Situation, StreamCost};
use super::{fewest, narrowing, streams};
use crate::model::{Cluster, Placement, Status, StrategyName, Worker};
use crate::placement::{Figures, Refusal, Shape, TopologyScore, UnmetPreference, score};
use crate::scheduler::cells::Cells;
use crate::scheduler::{Eviction, Hold, ScheduleError, TopologyReport, reschedule};

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub(crate) struct Explanation {
    pub topology: String,
    pub status: Status,
    pub owner: String,
    pub class: String,
    /// Where it runs, if it does.
    pub cell: Option<String>,
    /// Whether it runs within its owner's guarantee.
    pub guaranteed: bool,
    /// The policy that keeps it waiting.
    #[serde(skip_deserializing)]
    pub hold: Option<Hold>,
    /// Its eviction in the round that led here.
    pub eviction: Option<Eviction>,
    /// The topology that evicted it in that round or an earlier one, while it waits.
    pub preempted_by: Option<String>,
    /// What places its new workers.
    pub strategy: StrategyName,
    pub figures: Figures,
    /// The racks that it runs in, those with most workers first.
    pub racks: Vec<RackShare>,
    pub fewest_workers: Bound,
    /// `None` if all the nodes that it may use are too few.
    pub fewest_nodes: Option<Bound>,
    pub cluster_nodes: usize,
    pub narrowed_by: Vec<Narrowing>,
    pub costliest_streams: Vec<StreamCost>,
    pub unmet_preferences: Vec<UnmetPreference>,
    /// Its figures if it alone were stopped and placed again.
    pub fresh: Option<Figures>,
    pub reason: Option<String>,
    pub refusal: Option<Refusal>,
    /// Why it still has workers on draining nodes.
    pub undrained: Option<Refusal>,
    /// Changes of which any one gets it wholly placed, the least drastic first.
    pub remedies: Vec<Remedy>,
}

/// A topology's share of one rack.
#[derive(Clone, Debug, Default, Serialize, serde::Deserialize)]
pub(crate) struct RackShare {
    pub rack: String,
    pub nodes: BTreeSet<String>,
    pub workers: usize,
}

impl Situation {
    pub fn explain(&self, name: &str) -> Result<Explanation, QuestionError> {
        let (index, topology) = self.topology(name)?;
        let cluster = &self.snapshot.cluster;
        let entry = &self.snapshot.running.topologies[index];
        let is_whole = entry.status == Status::Placed;
        let shape = Shape::new(Arc::clone(topology), cluster);
        let choice = topology.spec().strategy.or(self.options.strategy);
        let TopologyScore { figures, unmet_preferences, .. } =
            self.score_one(index, &self.snapshot.running);
        let (fewest_workers, fewest_nodes) = self.bounds(index);
        let TopologyReport { owner, class, cell, guaranteed, hold, eviction, .. } =
            self.outcome.report.topologies[index].clone();
        let history = self.snapshot.state.topologies.get(name);
        let (costliest_streams, fresh, remedies) = if is_whole {
            (streams::costliest(cluster, topology, &entry.workers), self.fresh(index)?, Vec::new())
        } else {
            (Vec::new(), None, self.remedies(index))
        };
        Ok(Explanation {
            topology: name.to_owned(),
            status: entry.status,
            owner,
            class,
            cell,
            guaranteed,
            hold,
            eviction,
            preempted_by: history.and_then(|history| history.preempted_by.clone()),
            strategy: choice.or(cluster.scheduling().strategy).name.unwrap_or_default(),
            figures,
            racks: rack_shares(cluster, &entry.workers),
            fewest_workers,
            fewest_nodes,
            cluster_nodes: cluster.node_ids().len(),
            narrowed_by: narrowing::all(&self.snapshot, index, &shape),
            costliest_streams,
            unmet_preferences,
            fresh,
            reason: entry.reason.clone(),
            refusal: self.outcome.refusals.get(name).cloned(),
            undrained: self.outcome.undrained.get(name).cloned(),
            remedies,
        })
    }

    /// The bounds in the cell that it runs in or, if it waits, the lowest in any that it may use.
    fn bounds(&self, index: usize) -> (Bound, Option<Bound>) {
        let (cells, topology) = (Cells::new(&self.snapshot), &self.snapshot.topologies[index]);
        let within =
            |cluster: &Cluster| fewest::bounds(&Shape::new(Arc::clone(topology), cluster), cluster);
        let home = cells.home(index);
        let open = cells.in_visiting_order().into_iter().filter(|&cell| {
            home.map_or_else(|| cells.may_use(topology, cell), |home| home == cell)
        });
        open.map(|cell| within(&cells.cluster(cell)))
            .min_by_key(|(_, nodes)| nodes.as_ref().map_or(u32::MAX, |nodes| nodes.at_least))
            .unwrap_or_else(|| within(&self.snapshot.cluster))
    }

    fn score_one(&self, index: usize, placement: &Placement) -> TopologyScore {
        let alone = Placement::new(vec![placement.topologies[index].clone()]);
        let topology = slice::from_ref(&self.snapshot.topologies[index]);
        score(&self.snapshot.cluster, topology, &alone).topologies.swap_remove(0)
    }

    fn fresh(&self, index: usize) -> Result<Option<Figures>, ScheduleError> {
        let mut snapshot = self.snapshot.clone();
        snapshot.running.topologies.remove(index);
        // The question is where it would go, so it need not wait for tokens.
        snapshot.state.tokens = None;
        snapshot.state.owner_tokens.clear();
        let outcome = reschedule(&snapshot, &self.options)?;
        let fresh = self.score_one(index, &outcome.placement).figures;
        Ok((fresh.network.is_some() && self.disturbed_in(&outcome).is_empty()).then_some(fresh))
    }
}

fn rack_shares(cluster: &Cluster, workers: &[Worker]) -> Vec<RackShare> {
    let mut by_rack: BTreeMap<&str, RackShare> = BTreeMap::new();
    for node in workers.iter().filter_map(|worker| cluster.node_id(&worker.node)) {
        let rack = cluster.rack(cluster.rack_of(node)).name();
        let share = by_rack
            .entry(rack)
            .or_insert_with(|| RackShare { rack: rack.into(), ..RackShare::default() });
        share.nodes.insert(cluster.node(node).name.clone());
        share.workers += 1;
    }
    let mut rack_shares: Vec<RackShare> = by_rack.into_values().collect();
    rack_shares.sort_by_key(|share| Reverse(share.workers));
    rack_shares
}
