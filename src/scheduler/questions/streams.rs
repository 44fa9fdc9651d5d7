//! The streams that make up most of a topology's network cost.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Rule;
use crate::model::{Cluster, Grouping, Stream, Topology, Worker};
use crate::placement::{NetworkCost, stream_costs};

const MOST_STREAMS: usize = 5;

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub(crate) struct StreamCost {
    pub from: String,
    pub to: String,
    pub grouping: Grouping,
    /// Its part of the topology's cost, from 0 to 1.
    pub share_of_cost: f64,
    #[serde(flatten)]
    pub network: NetworkCost,
    pub why: Distance,
}

/// Why a stream's tuples leave their worker.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Distance {
    /// The rule keeps its ends in separate workers.
    Rule(Rule),
    /// All of them go to receiver 0.
    OneReceiver,
    /// Each sender reaches every receiver, and those are in this many places.
    EveryReceiver { workers: usize, nodes: usize },
    /// They would stay near, but of the workers that send only some hold a receiver.
    FewNearReceivers { sending_workers: usize, with_receiver: usize },
    /// They would stay near, but workers hold the two ends in unequal proportions.
    Unbalanced,
}

pub(super) fn costliest(
    cluster: &Cluster,
    topology: &Topology,
    workers: &[Worker],
) -> Vec<StreamCost> {
    let costs = stream_costs(cluster, topology, workers).into_iter();
    let mut weighted: Vec<(f64, NetworkCost, &Stream)> = costs
        .zip(&topology.spec().streams)
        .map(|((network, rate), stream)| (network.cost * rate, network, stream))
        .filter(|&(weight, ..)| weight > 0.0)
        .collect();
    let total: f64 = weighted.iter().map(|&(weight, ..)| weight).sum();
    weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let describe = |(weight, network, stream): (f64, NetworkCost, &Stream)| StreamCost {
        from: stream.from.clone(),
        to: stream.to.clone(),
        grouping: stream.grouping,
        share_of_cost: weight / total,
        network,
        why: distance(topology, stream, workers),
    };
    weighted.into_iter().take(MOST_STREAMS).map(describe).collect()
}

fn distance(topology: &Topology, stream: &Stream, workers: &[Worker]) -> Distance {
    if let Some(rule) = parting_rule(topology, stream) {
        return Distance::Rule(rule);
    }
    let receives = |worker: &&Worker| worker.executors.contains_key(&stream.to);
    if stream.grouping == Grouping::Global {
        return Distance::OneReceiver;
    }
    if !stream.grouping.prefers_near() {
        let receiving = workers.iter().filter(receives);
        let nodes: BTreeSet<&String> = receiving.clone().map(|worker| &worker.node).collect();
        return Distance::EveryReceiver { workers: receiving.count(), nodes: nodes.len() };
    }
    let sending = workers.iter().filter(|worker| worker.executors.contains_key(&stream.from));
    match (sending.clone().count(), sending.filter(receives).count()) {
        (all, some) if some == all => Distance::Unbalanced,
        (sending_workers, with_receiver) => {
            Distance::FewNearReceivers { sending_workers, with_receiver }
        }
    }
}

fn parting_rule(topology: &Topology, Stream { from, to, .. }: &Stream) -> Option<Rule> {
    let rules = &topology.spec().rules;
    let joins = |(a, b): &&(String, String)| (a, b) == (from, to) || (b, a) == (from, to);
    if rules.one_executor_per_worker {
        Some(Rule::OneExecutorPerWorker)
    } else if rules.one_component_per_worker && from != to {
        Some(Rule::OneComponentPerWorker)
    } else {
        let pair = rules.incompatible.iter().find(joins)?;
        Some(Rule::Incompatible { components: pair.clone() })
    }
}
