//! Several runs side by side, with each figure's spread over the seeds.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::Trial;
use super::table::{MEASURES, Measure};
use crate::cli::columns::columns;
use crate::model::StrategyName;

#[derive(Serialize)]
pub(super) struct Comparison<'a> {
    comparison: Vec<Contender<'a>>,
    runs: &'a [Trial],
}

/// One cluster with one strategy.
#[derive(Serialize)]
struct Contender<'a> {
    cluster: &'a str,
    strategy: StrategyName,
    seeds: usize,
    figures: BTreeMap<&'static str, Spread>,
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

impl<'a> Comparison<'a> {
    /// Each contender's runs follow one another, `seeds` of them.
    pub fn new(runs: &'a [Trial], seeds: usize) -> Self {
        let contender = |runs: &'a [Trial]| {
            let spread = |measure: &Measure| {
                let values = runs.iter().filter_map(|run| (measure.of)(&run.summary.overall));
                Some((measure.key, Spread::of(values.collect())?))
            };
            let figures = MEASURES.iter().filter_map(spread).collect();
            Contender { cluster: &runs[0].cluster, strategy: runs[0].strategy, seeds, figures }
        };
        Self { comparison: runs.chunks(seeds).map(contender).collect(), runs }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let all = &self.comparison;
        let row = |label: &str, cell: &dyn Fn(&Contender<'_>) -> String| {
            [label.to_owned()].into_iter().chain(all.iter().map(cell)).collect::<Vec<String>>()
        };
        let figure = |measure: &Measure, it: &Contender<'_>| match it.figures.get(measure.key) {
            None => "-".to_owned(),
            Some(Spread { mean, .. }) if it.seeds == 1 => (measure.show)(*mean),
            Some(Spread { mean, deviation, .. }) => {
                format!("{} ± {}", (measure.show)(*mean), (measure.show)(*deviation))
            }
        };
        let header: Vec<&str> = [""].into_iter().chain(all.iter().map(|it| it.cluster)).collect();
        let figures = MEASURES.iter().map(|measure| row(measure.label, &|it| figure(measure, it)));
        writeln!(
            out,
            "{}",
            columns(
                &header,
                1,
                [row("", &|it| it.strategy.to_string())].into_iter().chain(figures)
            )
        )?;
        match all.first().map(|it| it.seeds) {
            Some(seeds @ 2..) => {
                writeln!(out, "\nThe mean of {seeds} seeds, ± one standard deviation.")
            }
            _ => Ok(()),
        }
    }
}
