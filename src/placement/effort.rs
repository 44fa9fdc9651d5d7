//! How long the search for a cheaper placement goes on.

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
}

impl Effort {
    fn stages(self) -> Vec<Stage> {
        let polish = |length: f32, heat| Stage::Polish(Pass { length: length as f64, heat });
        let mut stages = vec![polish(knob("L0", 40.0), knob("H0", 0.02))];
        if self >= Self::Normal {
            stages.push(Stage::Rebuild { tries: knob("TRIES", 6.0) as u64 });
            stages.push(polish(knob("L1", 800.0), knob("H1", 0.2)));
            stages.push(polish(knob("L2", 400.0), knob("H2", 0.05)));
        }
        if self >= Self::Thorough {
            stages.push(Stage::Rebuild { tries: 32 });
            for heat in [0.4, 0.2, 0.3, 0.1] {
                stages.push(polish(knob("L3", 10000.0), heat * knob("H3", 1.0)));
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
    let stages = effort.stages();
    for (turn, stage) in stages.iter().enumerate() {
        let t = std::time::Instant::now();
        match *stage {
            Stage::Rebuild { tries } => traffic::rebuild(all, room, tries, seed, turn),
            Stage::Polish(pass) => traffic::polish(all, room, pass, seed, turn),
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
