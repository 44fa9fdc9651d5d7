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
    PolishInShifts(Pass),
    Exhaust { steps: u64 },
    Regroup { executors: u32, pass: Pass },
}

impl Stage {
    /// Roughly how long it takes, for showing progress.
    fn weight(&self) -> f64 {
        match self {
            Self::Polish(pass) | Self::PolishInShifts(pass) => pass.length,
            _ => 100.0,
        }
    }
}

const fn polish(length: f64, heat: f32) -> Stage {
    Stage::Polish(Pass { length, heat })
}

const fn in_shifts(length: f64, heat: f32) -> Stage {
    Stage::PolishInShifts(Pass { length, heat })
}

const fn regroup(executors: u32, length: f64) -> Stage {
    Stage::Regroup { executors, pass: Pass { length, heat: 0.3 } }
}

const FAST: &[Stage] = &[polish(6.0, 0.02)];
const NORMAL: &[Stage] = &[
    Stage::Rebuild { tries: 2 },
    in_shifts(260.0, 0.3),
    polish(80.0, 0.05),
    regroup(200, 60.0),
    Stage::Exhaust { steps: 30_000 },
];
const THOROUGH: &[Stage] =
    &[Stage::Rebuild { tries: 16 }, regroup(5_000, 300.0), Stage::Exhaust { steps: 1_000_000 }];
/// One long anneal suits large topologies; short hot ones are fresh starts for small ones.
const THOROUGH_CYCLE: &[Stage] = &[
    in_shifts(2_400.0, 0.3),
    in_shifts(300.0, 0.6),
    polish(300.0, 0.2),
    in_shifts(300.0, 0.4),
    polish(700.0, 0.1),
];
const THOROUGH_CYCLES: usize = 3;

impl Effort {
    /// One anneal of about this effort's length.
    pub(crate) fn pass(self) -> Pass {
        let length = match self {
            Self::Fast => 30.0,
            Self::Normal => 250.0,
            Self::Thorough => 2_000.0,
        };
        Pass { length, heat: 0.3 }
    }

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
    let (mut done, work) = (0.0, stages.iter().map(Stage::weight).sum::<f64>());
    for stage in &stages {
        match *stage {
            Stage::Rebuild { tries } => traffic::rebuild(all, room, tries, &dice.fork()),
            Stage::Exhaust { steps } => traffic::exhaust(all, room, steps),
            Stage::PolishInShifts(pass) => traffic::polish_in_shifts(all, room, pass, dice.fork()),
            Stage::Polish(pass) => traffic::polish(all, room, pass, dice.fork()),
            Stage::Regroup { executors, pass } => {
                traffic::regroup(all, room, executors, pass, dice.fork())
            }
        }
        done += stage.weight();
        progress(done / work);
    }
}
