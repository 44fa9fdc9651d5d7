//! The two kinds of time.

use std::sync::LazyLock;
use std::time::Instant;

use crate::model::Time;

/// For silences and deadlines. It runs evenly from the start of the process, so setting the
/// machine's clock makes no node look dead.
pub(super) fn now() -> Time {
    static START: LazyLock<(Time, Instant)> = LazyLock::new(|| (wall(), Instant::now()));
    START.0 + START.1.elapsed()
}

/// For the history and the nightly schedule.
pub(super) fn wall() -> Time {
    Time::from_millis(jiff::Timestamp::now().as_millisecond())
}
