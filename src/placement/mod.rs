//! Where executors go: the slot ledger, the verifier, the score, and why a topology did not fit.
//!
//! | To | Use |
//! |---|---|
//! | Check a placement against every rule | [`verify`], which gives [`Violations`] |
//! | Work out its network cost and utilisation | [`score`], and [`Score::against`] to compare two |
//! | Learn why a topology was not placed | The [`Refusal`] in a round's [`Outcome`](crate::scheduler::Outcome) |
//! | Book slots yourself, for a scheduler or a tool of your own | [`Ledger`] |
//!
//! The strategies themselves are private. A [`StrategyChoice`](crate::model::StrategyChoice) and an
//! [`Effort`] choose among them for a round of the [`scheduler`](crate::scheduler).

mod ackers;
mod audit;
mod backtrack;
mod bid;
mod bounds;
mod breakers;
mod bundle;
mod charge;
mod counts;
mod dice;
mod draft;
mod effort;
mod entrant;
mod job;
mod ledger;
mod load;
mod misfit;
mod nesting;
mod pack;
mod placer;
mod ranking;
mod refusal;
mod room;
mod searches;
mod shape;
mod shortfall;
mod sketch;
mod strategy;
mod tally;
mod terms;
mod traffic;
mod vacancies;

pub use refusal::{Cause, Confinement, NodeGroup, NodeMiss, Obstacle, Refusal, Verdict};

pub use audit::{
    Comparison, Figures, NetworkCost, Score, Stranded, Summary, TopologyScore, Unevenness,
    UnmetPreference, Usage, Utilisation, Violation, ViolationKind, Violations, score, verify,
};

pub use ledger::{Executor, Ledger, LedgerError, Slot, SlotCounts, TopologyId};

pub(crate) use audit::Audit;
pub(crate) use audit::{Reach, footprint, holdings, stream_costs};
pub(crate) use bid::Bid;
pub(crate) use breakers::obey_rules;
pub(crate) use bundle::{Bundle, Column};
pub(crate) use counts::Counts;
pub(crate) use dice::Dice;
pub(crate) use draft::{Draft, DraftWorker};
pub use effort::Effort;
pub(crate) use effort::improve;
pub(crate) use entrant::Entrant;
pub(crate) use job::Job;
pub(crate) use load::Reading;
pub(crate) use pack::pack;
pub(crate) use ranking::{Ranked, Ranker};
pub(crate) use room::Room;
pub(crate) use searches::Searches;
pub(crate) use shape::Shape;
pub(crate) use sketch::Sketch;
pub(crate) use terms::{Leniency, Terms};
pub(crate) use traffic::{Anchor, LEVEL_WEIGHTS, Pass, Placed, Style, anneal_all, polish, rebuilt};
pub(crate) use vacancies::Vacancies;
