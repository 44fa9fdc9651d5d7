//! What keeps a topology waiting when it is not a lack of room.

use std::fmt;

use serde::Serialize;

/// The policy that keeps a topology from starting.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hold {
    /// It was cancelled.
    Cancelled,
    /// It reached the failure cap.
    #[non_exhaustive]
    Terminated {
        /// How often it failed.
        failures: u32,
    },
    /// It names a class, a pool or a cell that the cluster does not define.
    #[non_exhaustive]
    Undefined {
        /// `class`, `pool` or `cell`.
        key: &'static str,
        /// The name that it gives.
        name: String,
    },
    /// It is smaller than a cell's minimum.
    #[non_exhaustive]
    BelowMinimum {
        /// The cell.
        cell: String,
    },
    /// The round has started as much as it may.
    #[non_exhaustive]
    RoundLimit {
        /// The resource whose limit was reached.
        resource: String,
        /// The limit, as a fraction of the pool.
        fraction: f64,
    },
    /// Its owner would hold more than it may.
    #[non_exhaustive]
    OwnerLimit {
        /// The resource whose limit it would pass.
        resource: String,
        /// The limit, as a fraction of the pool.
        fraction: f64,
    },
    /// A rate limit has too few tokens left.
    #[non_exhaustive]
    Rate {
        /// Whether it is the owner's limit, not the overall one.
        of_owner: bool,
        /// The tokens that it needs.
        needed: u32,
        /// The whole tokens left.
        left: u32,
        /// The most that the bucket holds.
        burst: u32,
    },
    /// An earlier topology has been overtaken as often as it may be.
    #[non_exhaustive]
    Behind {
        /// The one that must start first.
        topology: String,
    },
    /// The round ran out of time before it came to a cell that could take it.
    NotReached,
}

impl Hold {
    /// Whether waiting cannot end it: the topology or the policy must change.
    pub fn is_final(&self) -> bool {
        match self {
            Self::Rate { needed, burst, .. } => needed > burst,
            Self::RoundLimit { .. }
            | Self::OwnerLimit { .. }
            | Self::Behind { .. }
            | Self::NotReached => false,
            _ => true,
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |fraction: &f64| (fraction * 1e4).round() / 100.0;
        match self {
            Self::Cancelled => write!(
                f,
                "cancelled in the state file: remove its topology file to be rid of it, \
                 or delete `cancelled` to run it"
            ),
            Self::Terminated { failures } => {
                write!(f, "terminated after {failures} failures (`max_failures`)")
            }
            Self::Undefined { key, name } => {
                write!(f, "the cluster has no {key} `{name}` for it to use")
            }
            Self::BelowMinimum { cell } => {
                write!(f, "smaller than the `min_topology` of cell `{cell}`")
            }
            Self::RoundLimit { resource, fraction } => write!(
                f,
                "held by the round limit: this round has already started {}% of the pool's \
                 {resource}",
                percent(fraction)
            ),
            Self::OwnerLimit { resource, fraction } => write!(
                f,
                "held by the owner limit: its owner would have more than {}% of the pool's \
                 {resource}",
                percent(fraction)
            ),
            Self::Rate { of_owner, needed, left, burst } => {
                let whose = if *of_owner { "its owner's" } else { "the overall" };
                write!(
                    f,
                    "held by {whose} rate limit: it needs {needed} tokens, one for each worker, \
                     and "
                )?;
                if self.is_final() {
                    write!(f, "can never start, because the burst is {burst}")
                } else {
                    write!(f, "{left} are left")
                }
            }
            Self::Behind { topology } => {
                write!(
                    f,
                    "waits behind `{topology}`, which may not be overtaken again (`max_overtakes`)"
                )
            }
            Self::NotReached => {
                write!(f, "the round ran out of time before it reached a cell for it")
            }
        }
    }
}
