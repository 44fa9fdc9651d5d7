//! Where executors go: the slot ledger, ranking, strategies, network cost and the verifier.

mod ackers;
mod audit;
mod backtrack;
mod bounds;
mod bundle;
mod charge;
mod counts;
mod dice;
mod draft;
mod effort;
mod entrant;
mod job;
mod ledger;
mod misfit;
mod pack;
mod placer;
mod ranking;
mod refusal;
mod room;
mod shape;
mod shortfall;
mod sketch;
mod strategy;
mod tally;
mod terms;
mod traffic;

pub use refusal::{Cause, Confinement, NodeGroup, NodeMiss, Obstacle, Refusal, Verdict};

pub use audit::{
    Comparison, Figures, NetworkCost, Score, Stranded, Summary, TopologyScore, Unevenness,
    UnmetPreference, Usage, Utilisation, Violation, ViolationKind, Violations, score,
    unmet_preferences, verify,
};

pub use ledger::{Executor, Ledger, LedgerError, Slot, SlotCounts, TopologyId};

pub(crate) use draft::Draft;
pub use effort::Effort;
pub(crate) use effort::improve;
pub(crate) use entrant::Entrant;
pub(crate) use pack::{pack, reconsider};
pub(crate) use traffic::Placed;
#[cfg(feature = "cli")]
pub(crate) use {
    bundle::Bundle,
    ranking::{Ranked, Ranker},
};
