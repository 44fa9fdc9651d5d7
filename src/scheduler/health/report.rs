//! What a round says of health.

use serde::Serialize;

use crate::model::{Exclusion, Time};

/// The nodes that a round kept work off, the exceptions that it made, and what keeps crashing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HealthReport {
    /// In the cluster's order.
    pub excluded: Vec<ExcludedNode>,
    /// By cell, and then by host.
    pub released: Vec<ReleasedHost>,
    /// By name.
    pub flagged: Vec<FlaggedTopology>,
}

impl HealthReport {
    /// Whether all is well.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A node that gets no work for now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExcludedNode {
    /// Its name.
    pub node: String,
    /// Its host.
    pub host: String,
    /// Why; of several reasons, the gravest.
    pub reason: Exclusion,
    /// Its cell, if the reason is true of the whole cell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<String>,
    /// When its host comes off the blacklist, if it is on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blacklisted_until: Option<Time>,
}

/// A blacklisted host that was given workers of a topology that did not fit without it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ReleasedHost {
    /// Its name.
    pub host: String,
    /// The topology. The host stays closed to the others.
    pub topology: String,
}

/// A topology whose workers keep crashing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FlaggedTopology {
    /// Its name.
    pub topology: String,
    /// Its crashes within the strike window.
    pub crashes: usize,
    /// Its count toward the failure cap.
    pub failures: u32,
}
