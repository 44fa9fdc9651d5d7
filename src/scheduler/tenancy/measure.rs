//! Turns amounts into shares of a pool.

use std::collections::BTreeMap;

use crate::model::{Amount, Cluster, FairOrder, Resources};
use crate::placement::{Bundle, Column};

/// The entries of a table by resource that the cluster has the resource for.
pub(super) fn by_column<'t>(
    table: &'t BTreeMap<String, f64>,
    cluster: &Cluster,
) -> Vec<(&'t str, Column, f64)> {
    let entry = |(name, &value): (&'t String, &f64)| {
        Some((name.as_str(), Column::named(name, cluster)?, value))
    };
    table.iter().filter_map(entry).collect()
}

/// The resources of which an amount is stated, with that amount.
pub(super) fn stated(resources: &Resources, cluster: &Cluster) -> Vec<(Column, Amount)> {
    let custom = resources
        .custom
        .iter()
        .filter_map(|(name, &amount)| Some((Column::named(name, cluster)?, amount)));
    let all = [(Column::Cpu, resources.cpu), (Column::Memory, resources.memory_mb)]
        .into_iter()
        .chain(custom);
    all.filter(|&(_, amount)| amount > Amount::ZERO).collect()
}

#[derive(Debug)]
pub(super) enum Measure {
    Dominant(Vec<Column>),
    Scarcity(Vec<(Column, f64)>),
}

impl Measure {
    pub fn new(cluster: &Cluster) -> Self {
        let fairness = &cluster.scheduling().fairness;
        if fairness.order == FairOrder::Scarcity {
            let worths = by_column(&fairness.scarcity, cluster).into_iter();
            let worths: Vec<_> = worths.map(|(_, column, worth)| (column, worth)).collect();
            if worths.iter().any(|&(_, worth)| worth > 0.0) {
                return Self::Scarcity(worths);
            }
        } else {
            let columns = fairness.resources.iter().filter_map(|name| Column::named(name, cluster));
            let columns: Vec<_> = columns.collect();
            if !columns.is_empty() {
                return Self::Dominant(columns);
            }
        }
        // No node has anything that counts, and shares that are all 0 would turn fairness off.
        Self::Dominant(vec![Column::Cpu, Column::Memory])
    }

    pub fn share(&self, bundle: &Bundle, capacity: &Bundle) -> f64 {
        match self {
            Self::Dominant(columns) => columns
                .iter()
                .map(|column| column.of(bundle).share_of(column.of(capacity)))
                .fold(0.0, f64::max),
            Self::Scarcity(worths) => {
                let worth = |bundle| {
                    worths
                        .iter()
                        .map(|(column, each)| column.of(bundle).to_f64() * each)
                        .sum::<f64>()
                };
                if worth(capacity) > 0.0 { worth(bundle) / worth(capacity) } else { 0.0 }
            }
        }
    }
}

/// One owner's call on a pool, in shares.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub weight: f64,
    pub guarantee: f64,
    pub demand: f64,
}

/// Divides a pool by weight, giving nobody less than their guarantee or more than their demand.
pub(super) fn fair_shares(calls: &[Call]) -> Vec<f64> {
    let demands = calls.iter().map(|call| call.demand);
    if demands.clone().sum::<f64>() <= 1.0 {
        return demands.collect();
    }
    let at_level = |level: f64| {
        calls.iter().map(move |call| (level * call.weight).max(call.guarantee).min(call.demand))
    };
    let lightest = calls.iter().map(|call| call.weight).fold(f64::INFINITY, f64::min);
    let (mut low, mut high) = (0.0, 1.0 / lightest);
    // Each step halves the interval, which ends below the precision of a float.
    for _ in 0..100 {
        let level = f64::midpoint(low, high);
        *if at_level(level).sum::<f64>() > 1.0 { &mut high } else { &mut low } = level;
    }
    at_level(low).collect()
}
