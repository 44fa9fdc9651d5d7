//! A placement's figures, for each topology and for the cluster.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::census::{Census, by_name};
use super::usage::{Charges, add};
use super::utilisation::Taken;
use super::{NetworkCost, Stranded, UnmetPreference, Utilisation, preferences};
use crate::model::{Ackers, Cluster, NodeId, Placement, Status, Topology, TopologyPlacement};

/// A placement's figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// One for each entry of the placement, in its order.
    pub topologies: Vec<TopologyScore>,
    /// The cluster as a whole.
    pub summary: Summary,
}

/// How one topology fares.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TopologyScore {
    /// The topology's name.
    pub name: String,
    /// Its size and its network cost.
    pub figures: Figures,
    /// The preferences that its workers do not meet.
    pub unmet_preferences: Vec<UnmetPreference>,
}

/// One topology's figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Figures {
    /// The executors that run. Ackers count only where their number is stated.
    pub executors: u64,
    /// Its workers.
    pub workers: usize,
    /// The nodes that they are on.
    pub nodes: usize,
    /// The racks that they are in.
    pub racks: usize,
    /// The sum of its streams' rates.
    pub rate: f64,
    /// Its network cost, if it is wholly placed.
    #[serde(flatten)]
    pub network: Option<NetworkCost>,
}

/// The figures of a whole placement.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The topologies with the status `placed`.
    pub placed: usize,
    /// Those with the status `degraded`.
    pub degraded: usize,
    /// Those with the status `unplaced`.
    pub unplaced: usize,
    /// The executors of all topologies.
    pub executors: u64,
    /// The workers of all topologies.
    pub workers: usize,
    /// The plain mean over the wholly placed topologies that have traffic.
    #[serde(flatten)]
    pub network: NetworkCost,
    /// The mean cost with each topology weighted by its rate: the cost of the average tuple.
    pub traffic_cost: f64,
    /// What is in use.
    pub utilisation: Utilisation,
    /// What is free but out of a new worker's reach.
    pub stranded: Stranded,
}

/// Works out a placement's figures. It need not be valid: what does not resolve is left out.
pub fn score(cluster: &Cluster, topologies: &[Arc<Topology>], placement: &Placement) -> Score {
    let known = by_name(topologies);
    let score_entry = |entry: &TopologyPlacement| {
        let recount = |topology: &&Topology| {
            let census = Census::new(cluster, topology, &entry.workers);
            (
                Figures::new(&census, entry.status),
                preferences::in_census(&census),
                node_loads(&census),
            )
        };
        let (figures, unmet_preferences, loads) =
            known.get(entry.name.as_str()).map(recount).unwrap_or_default();
        (TopologyScore { name: entry.name.clone(), figures, unmet_preferences }, loads)
    };
    let (scores, taken): (Vec<_>, Vec<_>) =
        placement.topologies.par_iter().map(score_entry).unzip();

    let mut loads = vec![Taken::default(); cluster.node_ids().len()];
    for (node, load) in taken.iter().flatten() {
        add(&mut loads[node.index()].resources, &load.resources);
        loads[node.index()].workers += load.workers;
    }
    let with = |status| placement.topologies.iter().filter(|e| e.status == status).count();
    let figures = scores.iter().map(|score| score.figures);
    let talking =
        figures.clone().filter(|f| f.rate > 0.0).filter_map(|f| Some((f.network?, f.rate)));
    let summary = Summary {
        placed: with(Status::Placed),
        degraded: with(Status::Degraded),
        unplaced: with(Status::Unplaced),
        executors: figures.clone().map(|figures| figures.executors).sum(),
        workers: figures.map(|figures| figures.workers).sum(),
        network: NetworkCost::mean(talking.clone().map(|(network, _)| (network, 1.0))),
        traffic_cost: NetworkCost::mean(talking).cost,
        utilisation: Utilisation::new(cluster, &loads),
        stranded: Stranded::new(cluster, topologies, &loads),
    };
    Score { topologies: scores, summary }
}

fn node_loads(census: &Census) -> Vec<(NodeId, Taken)> {
    let charged = Charges::new(census).nodes.into_iter().zip(census.nodes());
    charged
        .map(|((node, resources), there)| (node, Taken { resources, workers: there.len() }))
        .collect()
}

impl Figures {
    /// Its network cost, if it is whole and has traffic.
    pub(crate) fn cost(&self) -> Option<f64> {
        self.network.filter(|_| self.rate > 0.0).map(|network| network.cost)
    }

    fn new(census: &Census, status: Status) -> Self {
        let Census { cluster, topology, workers, .. } = census;
        let mut components = topology.spec().components.iter().enumerate();
        let is_whole = status == Status::Placed
            && components.all(|(index, c)| census.executors(index) == u64::from(c.executors()));
        let states_ackers = topology.spec().ackers != Ackers::OnePerWorker;
        let counted = 0..census.acker() + usize::from(states_ackers);
        let racks = workers.chunk_by(|a, b| cluster.rack_of(a.node) == cluster.rack_of(b.node));
        Self {
            executors: counted.map(|component| census.executors(component)).sum(),
            workers: workers.len(),
            nodes: census.nodes().count(),
            racks: racks.count(),
            rate: topology.flows().fold(0.0, |sum, flow| sum + flow.rate),
            network: is_whole.then(|| NetworkCost::of(census)),
        }
    }
}

/// One placement against another, over the topologies that both place wholly. A ratio below 1
/// favours the first, and is `None` when the other's figure is 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The number of topologies compared.
    pub compared: usize,
    /// The ratio of their summed costs.
    pub cost_ratio: Option<f64>,
    /// The same, with each cost weighted by its topology's rate.
    pub traffic_cost_ratio: Option<f64>,
    /// The ratio of their workers.
    pub workers_ratio: Option<f64>,
    /// The most by which one topology costs more than in the other; negative if all cost less.
    pub worst_excess: f64,
}

impl Score {
    /// Compares this with another placement of the same topologies.
    pub fn against(&self, other: &Self) -> Comparison {
        let theirs: FxHashMap<&str, _> = other.costed().map(|s| (s.0.name.as_str(), s)).collect();
        let pairs: Vec<_> =
            self.costed().filter_map(|ours| Some((ours, *theirs.get(&*ours.0.name)?))).collect();
        let ratio = |figure: fn((&TopologyScore, f64)) -> f64| {
            let theirs: f64 = pairs.iter().map(|pair| figure(pair.1)).sum();
            (theirs > 0.0).then(|| pairs.iter().map(|pair| figure(pair.0)).sum::<f64>() / theirs)
        };
        let excesses = pairs.iter().map(|((_, ours), (_, theirs))| ours - theirs);
        Comparison {
            compared: pairs.len(),
            cost_ratio: ratio(|(_, cost)| cost),
            traffic_cost_ratio: ratio(|(score, cost)| cost * score.figures.rate),
            workers_ratio: ratio(|(score, _)| score.figures.workers as f64),
            worst_excess: excesses.reduce(f64::max).unwrap_or(0.0),
        }
    }

    fn costed(&self) -> impl Iterator<Item = (&TopologyScore, f64)> {
        self.topologies.iter().filter_map(|score| Some((score, score.figures.network?.cost)))
    }
}

/// What one topology takes of each node, and its figures.
pub(crate) fn holdings(
    cluster: &Cluster,
    topology: &Topology,
    entry: &TopologyPlacement,
) -> (Vec<(NodeId, crate::model::Resources)>, Figures) {
    let census = Census::new(cluster, topology, &entry.workers);
    (Charges::new(&census).nodes, Figures::new(&census, entry.status))
}
