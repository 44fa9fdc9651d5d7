//! How long the search for a cheaper placement goes on.

use super::dice::Dice;
use super::room::Room;
use super::traffic::{self, Pass, Placed};
use crate::model::keywords;

keywords! {
    /// How hard to search. Efforts are counted in steps, not time, and each goes on from where
    /// the one before it ends, so that a higher one never gives a worse result.
    #[derive(Default)]
    pub enum Effort {
        /// For emergencies.
        Fast = "fast",
        /// For everyday use.
        #[default]
        Normal = "normal",
        /// For the nightly job.
        Thorough = "thorough",
    }
}

#[derive(Clone, Copy)]
enum Stage {
    Rebuild { tries: u64 },
    Polish(Pass),
    Exhaust { steps: u64 },
    Regroup { executors: u32, pass: Pass },
}

const fn polish(length: f64, heat: f32) -> Stage {
    Stage::Polish(Pass { length, heat })
}

const fn regroup(executors: u32, length: f64) -> Stage {
    Stage::Regroup { executors, pass: Pass { length, heat: 0.3 } }
}

const FAST: &[Stage] = &[polish(6.0, 0.02)];
const NORMAL: &[Stage] = &[
    Stage::Rebuild { tries: 2 },
    polish(280.0, 0.3),
    polish(100.0, 0.05),
    regroup(400, 60.0),
    Stage::Exhaust { steps: 30_000 },
];
const THOROUGH: &[Stage] =
    &[Stage::Rebuild { tries: 16 }, regroup(5_000, 300.0), Stage::Exhaust { steps: 1_000_000 }];
/// One long anneal suits large topologies; short hot ones are fresh starts for small ones.
const THOROUGH_CYCLE: &[Stage] = &[
    polish(2_400.0, 0.3),
    polish(300.0, 0.6),
    polish(300.0, 0.2),
    polish(300.0, 0.4),
    polish(700.0, 0.1),
];
const THOROUGH_CYCLES: usize = 3;

impl Effort {
    /// The steps that backtracking may spend when a strategy is stuck on this many executors.
    pub(crate) fn search_steps(self, executors: u32) -> u64 {
        let each = match self {
            Self::Fast => 50,
            Self::Normal => 200,
            Self::Thorough => 2_000,
        };
        each * u64::from(executors).clamp(1_000, 50_000)
    }

    fn stages(self) -> Vec<Stage> {
        match self {
            Self::Fast => FAST.to_vec(),
            Self::Normal => [FAST, NORMAL].concat(),
            Self::Thorough => {
                [FAST, NORMAL, THOROUGH, &THOROUGH_CYCLE.repeat(THOROUGH_CYCLES)].concat()
            }
        }
    }
}

/// Lowers the cost of topologies whose drafts are reserved in `room`.
///
/// `progress` is told the share of the work that is done.
pub(crate) fn improve(
    all: &mut [Placed<'_>],
    room: &mut Room,
    effort: Effort,
    seed: u64,
    progress: &dyn Fn(f64),
) {
    let mut dice = Dice::new(seed);
    let stages = effort.stages();
    for (turn, stage) in stages.iter().enumerate() {
        match *stage {
            Stage::Rebuild { tries } => traffic::rebuild(all, room, tries, &dice.fork()),
            Stage::Exhaust { steps } => traffic::exhaust(all, room, steps),
            Stage::Polish(pass) => traffic::polish(all, room, pass, dice.fork()),
            Stage::Regroup { executors, pass } => {
                traffic::regroup(all, room, executors, pass, dice.fork())
            }
        }
        progress((turn + 1) as f64 / stages.len() as f64);
    }
}
