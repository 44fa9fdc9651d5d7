use std::collections::BTreeMap;

use super::{Plan, RoundReport};
use crate::model::{Placement, State};
use crate::placement::{LedgerError, Refusal, Violations};

/// What a round decided.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// An entry for every topology, in the order given.
    pub placement: Placement,
    /// Why a topology is not wholly placed, by its name.
    pub refusals: BTreeMap<String, Refusal>,
    /// The moves that would make a topology whole, by its name, if only fragments are in the way.
    pub offers: BTreeMap<String, super::RoomOffer>,
    /// Why a topology still has workers on draining nodes, by its name.
    pub undrained: BTreeMap<String, Refusal>,
    /// The way to `placement` from what ran; `None` if the round began with an empty cluster.
    pub plan: Option<Plan>,
    /// Who started, who was evicted, who waits and why, and each owner's share.
    pub report: RoundReport,
    /// The state to give the next round.
    pub state: State,
}

/// A round that could not be run. A topology that does not fit is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScheduleError {
    /// Two topologies have one name.
    #[error("two topologies are named `{0}`; rename one")]
    DuplicateName(String),
    /// What runs has two entries for this topology.
    #[error("the placement lists `{0}` twice; keep one entry")]
    RepeatedEntry(String),
    /// A field of [`Options`](super::Options) or [`Rebalance`](super::Rebalance) is negative, too
    /// large or not a number.
    #[error("`{setting}` is {value}; use a number from 0 to {most}")]
    #[non_exhaustive]
    OutOfRange {
        /// The field's name.
        setting: &'static str,
        /// What it is.
        value: f64,
        /// The most that it may be.
        most: f64,
    },
    /// Something to drain is not in the cluster.
    #[error("no node, host or rack is named `{0}`")]
    UnknownPlace(String),
    /// A topology to pin is not among those given.
    #[error("no topology is named `{0}`")]
    UnknownTopology(String),
    /// The ledger refused what the search found. This is a bug.
    #[error("internal error: the ledger refused the placement")]
    Refused(#[from] LedgerError),
    /// The verifier refused what the search found. This is a bug.
    #[error("internal error: the placement breaks a rule")]
    Invalid(#[from] Violations),
}

impl ScheduleError {
    pub(super) fn check_range(setting: &'static str, value: f64, most: f64) -> Result<(), Self> {
        let is_within = (0.0..=most).contains(&value);
        is_within.then_some(()).ok_or(Self::OutOfRange { setting, value, most })
    }
}
