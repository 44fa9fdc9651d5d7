//! Why a topology is where it is, or why it waits.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Arc;

use serde::Serialize;

use super::{Bound, Narrowing, QuestionError, Remedy, Situation, StreamCost};
use super::{footprint, narrowing, streams};
use crate::model::{Cluster, Placement, Status, StrategyName, Worker};
use crate::placement::{Figures, Refusal, Shape, TopologyScore, UnmetPreference, score};
use crate::scheduler::{ScheduleError, reschedule};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Explanation {
    pub topology: String,
    pub status: Status,
    /// What places its new workers.
    pub strategy: StrategyName,
    pub figures: Figures,
    /// The racks that it runs in, those with most workers first.
    pub racks: Vec<Site>,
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
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Site {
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
        let (fewest_workers, fewest_nodes) = footprint::bounds(&shape, cluster);
        let (costliest_streams, fresh, remedies) = if is_whole {
            (streams::costliest(cluster, topology, &entry.workers), self.fresh(index)?, Vec::new())
        } else {
            (Vec::new(), None, self.remedies(index))
        };
        Ok(Explanation {
            topology: name.to_owned(),
            status: entry.status,
            strategy: choice.or(cluster.scheduling().strategy).name.unwrap_or_default(),
            figures,
            racks: sites(cluster, &entry.workers),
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

    fn score_one(&self, index: usize, placement: &Placement) -> TopologyScore {
        let alone = Placement::new(vec![placement.topologies[index].clone()]);
        let topology = slice::from_ref(&self.snapshot.topologies[index]);
        score(&self.snapshot.cluster, topology, &alone).topologies.swap_remove(0)
    }

    fn fresh(&self, index: usize) -> Result<Option<Figures>, ScheduleError> {
        let mut snapshot = self.snapshot.clone();
        snapshot.running.topologies.remove(index);
        let placement = reschedule(&snapshot, &self.options)?.placement;
        Ok(Some(self.score_one(index, &placement).figures).filter(|fresh| fresh.network.is_some()))
    }
}

fn sites(cluster: &Cluster, workers: &[Worker]) -> Vec<Site> {
    let mut by_rack: BTreeMap<&str, Site> = BTreeMap::new();
    for node in workers.iter().filter_map(|worker| cluster.node_id(&worker.node)) {
        let rack = cluster.rack(cluster.rack_of(node)).name();
        let site =
            by_rack.entry(rack).or_insert_with(|| Site { rack: rack.into(), ..Site::default() });
        site.nodes.insert(cluster.node(node).name.clone());
        site.workers += 1;
    }
    let mut sites: Vec<Site> = by_rack.into_values().collect();
    sites.sort_by_key(|site| Reverse(site.workers));
    sites
}
