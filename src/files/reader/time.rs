//! Times and durations that are written as text.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp};

use super::Complaint;
use crate::model::Time;

/// RFC 3339, or seconds since the Unix epoch.
pub(crate) fn parse_time(text: &str) -> Result<Time, Complaint> {
    let text = text.trim();
    let refuse = |fix| Complaint::new(format!("`{text}` is not a time"), fix);
    let timestamp = match text.parse::<f64>() {
        Ok(seconds) => Timestamp::from_millisecond((seconds * 1000.0).round() as i64)
            .ok()
            .filter(|_| seconds >= 0.0)
            .ok_or_else(|| refuse("write seconds since 1970; divide milliseconds by 1000")),
        Err(_) => text.parse().map_err(|_| {
            refuse("write a date, a time and a zone, as in 2031-05-04T09:30:00Z, or Unix seconds")
        }),
    };
    Ok(Time::from_millis(timestamp?.as_millisecond()))
}

/// Such as `10m` or `1h 30m`, or a number of seconds. A day is 24 hours.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, Complaint> {
    let text = text.trim();
    let with_units = || {
        let span: Span = text.parse().ok()?;
        span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => with_units(),
    };
    duration.ok_or_else(|| {
        let fix = "write seconds, or units from ms to weeks, as in \"90s\", \"10m\" or \"1h 30m\"";
        Complaint::new(format!("`{text}` is not a duration"), fix)
    })
}
