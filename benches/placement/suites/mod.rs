//! The suites. To add one, give it a row in `SUITES`.

mod changes;
mod optimum;
mod queue;
mod scale;
pub mod service;
mod simulation;

use anyhow::Result;
use rackwise::placement::Effort;

use crate::cases::{Case, mixed, rates, tiny};
use crate::{Arguments, EFFORTS, comparison};

pub struct Suite {
    pub name: &'static str,
    pub about: &'static str,
    /// Measured unless `--effort` says otherwise.
    pub efforts: &'static [Effort],
    pub cases: fn() -> Vec<Case>,
    pub measure: fn(&[Case], &[Effort], &Arguments) -> Result<()>,
}

pub const SUITES: &[Suite] = &[
    Suite {
        name: "mixed",
        about: "CPU-heavy and memory-heavy topologies on a roomy cluster and a 90% full one",
        efforts: &EFFORTS,
        cases: || vec![mixed::case("mixed-roomy", 320, 0.6), mixed::case("mixed-tight", 320, 0.9)],
        measure: |cases, efforts, _| comparison::of_each(cases, efforts),
    },
    Suite {
        name: "rates",
        about: "random pipelines with measured rates, on mixed hardware that is 85% full",
        efforts: &EFFORTS,
        cases: || (1..=6).map(|seed| rates::case(seed, 60)).collect(),
        measure: |cases, efforts, _| comparison::with_mean(cases, efforts),
    },
    Suite {
        name: "optimum",
        about: "instances small enough to enumerate, against the exact best",
        efforts: &EFFORTS,
        cases: || (0..600).map(tiny::case).collect(),
        measure: |cases, efforts, _| optimum::measure(cases, efforts),
    },
    Suite {
        name: "scale",
        about: "up to a million executors, 100,000 in one topology, and 2,000 components",
        efforts: &[Effort::Fast, Effort::Normal],
        cases: scale::cases,
        measure: |cases, efforts, _| comparison::of_each(cases, efforts),
    },
    Suite {
        name: "changes",
        about: "a lost rack, a drain and each rebalance goal, from a running placement",
        efforts: &[Effort::Normal],
        cases: changes::cases,
        measure: |cases, efforts, _| changes::measure(cases, efforts),
    },
    Suite {
        name: "queue",
        about: "rounds on a full cluster, with 10,000 topologies of 100 owners waiting",
        efforts: &[Effort::Normal],
        cases: queue::cases,
        measure: |cases, efforts, _| queue::measure(cases, efforts),
    },
    Suite {
        name: "service",
        about: "`rackwise serve` over loopback: submitting, heartbeats, reads, memory and restarts",
        efforts: &[Effort::Normal],
        cases: service::cases,
        measure: service::measure,
    },
    Suite {
        name: "simulate",
        about: "`rackwise simulate` on workloads/month.toml: 30 days and 100,000 arrivals",
        efforts: &[Effort::Fast],
        cases: simulation::cases,
        measure: |cases, efforts, _| simulation::measure(cases, efforts),
    },
];

pub fn help() -> String {
    let lines = SUITES.iter().map(|suite| format!("\n  {:9}{}", suite.name, suite.about));
    format!("Suites:{}", lines.collect::<String>())
}
