//! What a round knows of time and of the past. All of it is optional.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Add;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{NodeLoad, Rate};

/// A moment, to the millisecond. The engine reads no clock: it is told the time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// Milliseconds since the Unix epoch, or since the start of a simulation.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// See [`Time::from_millis`].
    pub const fn as_millis(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is; nothing if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

/// RFC 3339, in UTC. A time beyond the year 9999 is written as the last that can be read.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nearest = if self.0 < 0 { Timestamp::MIN } else { Timestamp::MAX };
        Timestamp::from_millisecond(self.0).unwrap_or(nearest).fmt(f)
    }
}

/// As its `Display` text.
impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time: Timestamp =
            String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)?;
        Ok(Self(time.as_millisecond()))
    }
}

impl Add<Duration> for Time {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)))
    }
}

/// What is carried from round to round besides the placement. Each round returns the next state.
///
/// It also holds what only rounds use, such as the buckets of rate limits. To keep all of it
/// between runs, use [`format_state`](crate::files::format_state) and
/// [`parse_state`](crate::files::parse_state).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct State {
    /// The time of the round.
    pub now: Time,
    /// By topology name.
    pub topologies: BTreeMap<String, History>,
    /// By node name. A node that is not listed is healthy and unmeasured.
    pub nodes: BTreeMap<String, Vitals>,
    /// By cell name. Only the heartbeat and the unacknowledged assignments count.
    pub cells: BTreeMap<String, Vitals>,
    /// The last cell that a round finished; the next round starts after it.
    pub(crate) last_cell: Option<String>,
    /// The overall rate limit's bucket; full if unset.
    pub(crate) tokens: Option<Tokens>,
    /// Each owner's bucket; full if absent.
    pub(crate) owner_tokens: BTreeMap<String, Tokens>,
}

/// What has happened to a topology.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct History {
    /// It keeps this through evictions and failures. If unset, the first round sets it.
    pub submitted_at: Option<Time>,
    /// The rounds, since it last ran, in which later topologies started ahead of it.
    pub overtaken: u32,
    /// Its failed launches and crashes.
    pub failures: u32,
    /// When its workers crashed, as far as that still counts.
    pub crashes: Vec<Time>,
    /// While it has failures: since when it has run without one.
    pub stable_since: Option<Time>,
    /// A cancelled topology is never placed.
    pub cancelled: bool,
    /// The topology that evicted it, while it waits.
    pub preempted_by: Option<String>,
}

/// What is known of a node or a cell.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Vitals {
    /// For a node: what it really uses.
    pub load: NodeLoad,
    /// Its last heartbeat. With none, it is not expected to send any.
    pub heartbeat_at: Option<Time>,
    /// Whether a node was dead or stale when last seen, so that one drop-out is one strike.
    pub down: bool,
    /// When a node dropped out or failed a launch, as far as that still counts.
    pub strikes: Vec<Time>,
    /// When the blacklisting that a node has brought on its host ends.
    pub blacklisted_until: Option<Time>,
    /// The assignments that it has not acknowledged.
    pub unacknowledged: u32,
}

/// What a rate limit's bucket held at some time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tokens {
    /// The tokens left.
    pub left: f64,
    /// When that was.
    pub at: Time,
}

impl Tokens {
    /// `left` tokens at a time.
    pub fn new(left: f64, at: Time) -> Self {
        Self { left, at }
    }

    pub(crate) fn refilled(self, rate: Rate, now: Time) -> Self {
        let left = self.left + rate.per_second * now.since(self.at).as_secs_f64();
        Self::new(left.min(f64::from(rate.burst)), now)
    }

    /// The tokens that can be spent, allowing for the rounding of many small refills.
    pub(crate) fn whole(self) -> u32 {
        (self.left + 1e-9) as u32
    }
}
