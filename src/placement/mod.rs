//! Where executors go: the slot ledger, ranking, strategies, network cost and the verifier.

mod ackers;
mod audit;
mod bundle;
mod charge;
mod counts;
mod draft;
mod job;
mod ledger;
mod misfit;
mod placer;
mod refusal;
mod room;
mod shape;
mod sketch;
mod strategy;
mod tally;
mod terms;

pub use refusal::{Refusal, Verdict};

pub use audit::{
    Comparison, Figures, NetworkCost, Score, Stranded, Summary, TopologyScore, Unevenness,
    UnmetPreference, Usage, Utilisation, Violation, ViolationKind, Violations, score,
    unmet_preferences, verify,
};

pub use ledger::{Executor, Ledger, LedgerError, Slot, SlotCounts, TopologyId};
