//! The distance between `traffic` and the exact best, over a batch of cases.

use rackwise::placement::{Effort, verify};
use rackwise::scheduler::ScheduleError;

use super::oracle::Optimum;
use super::{Case, at_effort};

const ROUNDING: f64 = 1e-9;

#[derive(Debug, Default)]
pub struct Gap {
    /// The cases that can be placed whole, and were not.
    pub missed: Vec<String>,
    /// The cases placed at more than the best cost, and by how much, worst first.
    pub dearer: Vec<(String, f64)>,
    /// The sum over the cases placed whole.
    pub cost: f64,
    /// The least that `cost` could be.
    pub exact_cost: f64,
}

impl Gap {
    /// Panics if the oracle is shown wrong, by the verifier, the score or a better placement.
    pub fn measure(
        cases: &[Case],
        optima: &[Option<Optimum>],
        effort: Effort,
    ) -> Result<Self, ScheduleError> {
        let mut gap = Self::default();
        for (case, optimum) in cases.iter().zip(optima) {
            let name = case.name().to_owned();
            let summary = case.score(&case.schedule(&at_effort(effort))?).summary;
            let is_whole = summary.placed == case.topologies.len();
            let Some(optimum) = optimum else {
                assert!(!is_whole, "{name}: the oracle missed a placement");
                continue;
            };
            confirm(case, optimum);
            if !is_whole {
                gap.missed.push(name);
                continue;
            }
            let excess = summary.network.cost - optimum.cost;
            assert!(excess > -ROUNDING, "{name}: the oracle missed a cheaper placement");
            if excess > ROUNDING {
                gap.dearer.push((name, excess));
            }
            gap.cost += summary.network.cost;
            gap.exact_cost += optimum.cost;
        }
        gap.dearer.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(gap)
    }

    pub fn cost_ratio(&self) -> f64 {
        self.cost / self.exact_cost
    }
}

fn confirm(case: &Case, optimum: &Optimum) {
    let name = case.name();
    if let Err(violations) = verify(&case.cluster, &case.topologies, &optimum.placement) {
        panic!("{name}: the oracle's placement is invalid: {violations}");
    }
    let scored = case.score(&optimum.placement).summary.network.cost;
    assert!((scored - optimum.cost).abs() < ROUNDING, "{name}: {scored} is not {}", optimum.cost);
}
