//! How long the search for a cheaper placement goes on.

use super::dice::Dice;
use super::room::Room;
use super::traffic::{self, Pass, Placed, knob};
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
    Regroup { executors: u32, pass: Pass },
}

impl Effort {
    fn stages(self) -> Vec<Stage> {
        let polish = |length: f32, heat| Stage::Polish(Pass { length: length as f64, heat });
        let regroup = |executors: f32, length: f32| Stage::Regroup {
            executors: executors as u32,
            pass: Pass { length: length as f64, heat: knob("HG", 0.2) },
        };
        let mut stages = vec![polish(knob("L0", 10.0), knob("H0", 0.02))];
        if self >= Self::Normal {
            stages.push(Stage::Rebuild { tries: knob("TRIES", 2.0) as u64 });
            stages.push(polish(knob("L1", 300.0), knob("H1", 0.2)));
            stages.push(polish(knob("L2", 100.0), knob("H2", 0.05)));
            stages.push(regroup(knob("G", 200.0), knob("LG", 100.0)));
        }
        if self >= Self::Thorough {
            stages.push(Stage::Rebuild { tries: 16 });
            stages.push(regroup(5000.0, 300.0));
            for (length, heat) in
                [(3000.0, 0.3), (400.0, 0.6), (400.0, 0.2), (400.0, 0.4), (800.0, 0.1)].repeat(3)
            {
                stages.push(polish(length, heat * knob("H3", 1.0)));
            }
        }
        stages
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
        let t = std::time::Instant::now();
        match *stage {
            Stage::Rebuild { tries } => traffic::rebuild(all, room, tries, &dice.fork()),
            Stage::Polish(pass) => traffic::polish(all, room, pass, dice.fork()),
            Stage::Regroup { executors, pass } => {
                traffic::regroup(all, room, executors, pass, dice.fork())
            }
        }
        if knob("TRACE", 0.0) > 0.0 {
            eprintln!(
                "stage {turn} {:?} {:.3}",
                t.elapsed(),
                all.iter().map(|p| p.affinity.cost(p.draft.workers(), room.cluster())).sum::<f64>()
            );
        }
        progress((turn + 1) as f64 / stages.len() as f64);
    }
}
