//! How the service treats its agents, and when it rebalances. No round depends on any of it.

use std::time::Duration;

use croner::Cron;
use croner::errors::CronError;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Goal, Time};

/// How the service treats its agents, and how much history it keeps.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ServicePolicy {
    /// How often each agent reports.
    pub heartbeat_every: Duration,
    /// A node whose agent is silent this long is dead. At least twice `heartbeat_every`.
    pub lost_after: Duration,
    /// How long a worker may take to start.
    pub launch_timeout: Duration,
    /// Repair pauses while more than this share of the nodes is lost.
    pub pause_repair_above: f64,
    /// The wait between the waves of a rebalance.
    pub wave_pause: Duration,
    /// How many events the history holds.
    pub keep_events: u64,
}

impl Default for ServicePolicy {
    fn default() -> Self {
        Self {
            heartbeat_every: Duration::from_secs(3),
            lost_after: Duration::from_secs(30),
            launch_timeout: Duration::from_secs(180),
            pause_repair_above: 0.5,
            wave_pause: Duration::ZERO,
            keep_events: 100_000,
        }
    }
}

/// A rebalance that the service starts by itself. What is `None` has a rebalance's usual default.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Nightly {
    /// When it starts.
    pub schedule: Timetable,
    /// What it moves workers for.
    pub goal: Goal,
    /// The most running workers that restart by choice.
    pub max_restarts: Option<u32>,
    /// The same for each topology.
    pub max_restarts_per_topology: Option<u32>,
    /// The network cost that restarting all of a topology's workers must save.
    pub min_gain: Option<f64>,
    /// The largest share of a topology's executors to have down at once.
    pub max_down: Option<f64>,
}

impl Nightly {
    /// The first start later than `time`. A local time that the clocks skip starts as they jump,
    /// and one that they repeat starts the first time only.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        self.schedule.next_after(time)
    }

    /// The cron expression and its time zone, as in `0 3 * * * Europe/Oslo`.
    pub fn describe(&self) -> String {
        let Timetable { expression, zone, .. } = &self.schedule;
        format!("{expression} {}", zone.iana_name().unwrap_or("UTC"))
    }
}

/// A cron expression in a time zone, as read from a cluster file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Timetable {
    expression: String,
    cron: Box<Cron>,
    zone: TimeZone,
}

/// Why some text is no timetable.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TimetableError {
    #[error("it needs 5 fields, and has {0}")]
    Fields(usize),
    #[error(transparent)]
    Syntax(#[from] CronError),
    #[error("no date matches it")]
    Never,
}

impl Timetable {
    pub(crate) fn new(expression: &str, zone: TimeZone) -> Result<Self, TimetableError> {
        let fields: Vec<_> = expression.split_whitespace().collect();
        let is_nickname = matches!(fields[..], [only] if only.starts_with('@') && only.len() > 1);
        if fields.len() != 5 && !is_nickname {
            return Err(TimetableError::Fields(fields.len()));
        }
        let expression = fields.join(" ");
        let parser = CronParser::builder().sloppy_ranges(true).fixed_time_rule(FixedTimeRule::All);
        let cron = Box::new(parser.build().parse(&expression)?);
        let timetable = Self { expression, cron, zone };
        timetable.next_after(Time::default()).ok_or(TimetableError::Never)?;
        Ok(timetable)
    }

    fn next_after(&self, time: Time) -> Option<Time> {
        let second = Timestamp::from_second(time.as_millis().div_euclid(1000)).ok()?;
        let start = second.to_zoned_datetime(self.zone.clone());
        let next = self.cron.find_next_occurrence(&start, false).ok()?;
        Some(Time::from_millis(next.timestamp().as_millisecond()))
    }
}
