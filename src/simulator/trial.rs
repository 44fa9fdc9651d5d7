//! Finished runs, and each figure's spread over the seeds.

use std::collections::BTreeMap;

use serde::Serialize;

use super::measures::{Measure, measures};
use super::{Recording, Summary};
use crate::model::StrategyName;
use crate::wording::{counted, span};

/// One cluster, strategy and seed, and what came of them.
#[derive(Serialize)]
pub(crate) struct Trial {
    pub cluster: String,
    pub strategy: StrategyName,
    pub seed: u64,
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(skip)]
    pub recording: Option<Recording>,
}

impl Trial {
    pub fn headline(&self) -> String {
        let Self { cluster, strategy, seed, summary, .. } = self;
        let (rounds, outages) = (
            counted(summary.rounds as usize, "round"),
            counted(summary.outages as usize, "outage"),
        );
        let length = span(summary.simulated_seconds);
        format!("{length} on {cluster} with {strategy}, seed {seed}: {rounds}, {outages}")
    }
}

/// One cluster with one strategy.
#[derive(Serialize)]
pub(crate) struct Contender<'a> {
    pub cluster: &'a str,
    pub strategy: StrategyName,
    pub seeds: usize,
    figures: BTreeMap<String, Spread>,
}

#[derive(Serialize)]
struct Spread {
    mean: f64,
    /// The sample's standard deviation.
    deviation: f64,
    min: f64,
    max: f64,
}

impl Spread {
    fn of(values: Vec<f64>) -> Option<Self> {
        let (min, max) =
            (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Some(Self {
            mean,
            deviation: (squares / (values.len() - 1).max(1) as f64).sqrt(),
            min,
            max,
        })
    }
}

impl<'a> Contender<'a> {
    /// Each contender's runs follow one another, `seeds` of them.
    pub fn all(runs: &'a [Trial], seeds: usize) -> Vec<Self> {
        let measures = measures(runs);
        let contender = |runs: &'a [Trial]| {
            let spread = |measure: &Measure| {
                let values = runs.iter().filter_map(|run| (measure.of)(&run.summary.overall));
                Some((measure.key.clone(), Spread::of(values.collect())?))
            };
            let figures = measures.iter().filter_map(spread).collect();
            Self { cluster: &runs[0].cluster, strategy: runs[0].strategy, seeds, figures }
        };
        runs.chunks(seeds).map(contender).collect()
    }

    pub fn cell(&self, measure: &Measure) -> String {
        match self.figures.get(&measure.key) {
            None => "-".to_owned(),
            Some(Spread { mean, .. }) if self.seeds == 1 => (measure.show)(*mean),
            Some(Spread { mean, deviation, .. }) => {
                format!("{} ± {}", (measure.show)(*mean), (measure.show)(*deviation))
            }
        }
    }
}
