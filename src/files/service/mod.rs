//! The `[service]` and `[rebalance]` tables of a cluster file.

#[cfg(test)]
mod tests;

use jiff::tz::{self, TimeZone};

use super::reader::{Complaint, Table, Value};
use crate::model::limits::MAX_NETWORK_COST;
use crate::model::{Nightly, ServicePolicy, SpecPart, Speller, Timetable};

pub(super) fn read_service(table: &mut Table<'_, '_>) -> ServicePolicy {
    table.becomes(SpecPart::Service);
    let plain = ServicePolicy::default();
    let mut wait = |key, usual| table.get(key, Value::duration).unwrap_or(usual);
    ServicePolicy {
        heartbeat_every: wait("heartbeat_every", plain.heartbeat_every),
        lost_after: wait("lost_after", plain.lost_after),
        launch_timeout: wait("launch_timeout", plain.launch_timeout),
        wave_pause: wait("wave_pause", plain.wave_pause),
        pause_repair_above: table
            .get("pause_repair_above", Value::fraction)
            .unwrap_or(plain.pause_repair_above),
        keep_events: table.get("keep_events", Value::count).map_or(plain.keep_events, u64::from),
    }
}

pub(super) fn read_nightly(table: &mut Table<'_, '_>) -> Option<Nightly> {
    table.becomes(SpecPart::Nightly);
    let zone = table.get("time_zone", read_zone).unwrap_or(TimeZone::UTC);
    let schedule = table.require("schedule", "\"0 3 * * *\"", |value| read_timetable(value, zone));
    let goal = table.get("goal", Value::keyword).unwrap_or_default();
    let max_restarts = table.get("max_restarts", Value::count);
    let max_restarts_per_topology = table.get("max_restarts_per_topology", Value::count);
    let min_gain = table.get("min_gain", |value| value.number(MAX_NETWORK_COST));
    let max_down = table.get("max_down", Value::fraction);
    let schedule = schedule?;
    Some(Nightly { schedule, goal, max_restarts, max_restarts_per_topology, min_gain, max_down })
}

fn read_timetable(value: &Value<'_, '_>, zone: TimeZone) -> Option<Timetable> {
    let text = value.name()?;
    Timetable::new(&text, zone).map(Some).unwrap_or_else(|error| {
        let fix = "write minute, hour, day, month and weekday: \"30 3 * * *\" is 03:30 every day";
        value.reject(Complaint::new(format!("`{text}` is not a cron schedule: {error}"), fix))
    })
}

fn read_zone(value: &Value<'_, '_>) -> Option<TimeZone> {
    let text = value.name()?;
    TimeZone::get(&text).ok().filter(|zone| !zone.is_unknown()).or_else(|| {
        let fix = match near_zone(&text) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "use an IANA name, such as \"Europe/Oslo\" or \"UTC\"".to_owned(),
        };
        value.reject(Complaint::new(format!("unknown time zone `{text}`"), fix))
    })
}

/// The zone of a city that is named alone, or else one that is spelt much like `text`.
fn near_zone(text: &str) -> Option<String> {
    let mut zones: Vec<_> = tz::db().available().map(|zone| zone.as_str().to_owned()).collect();
    zones.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
    let mut zones = zones.iter().map(String::as_str);
    let city = format!("/{}", text.replace(' ', "_").to_lowercase());
    let spelt = Speller::default().near(text, zones.clone());
    zones.find(|zone| zone.to_lowercase().ends_with(&city)).or(spelt).map(str::to_owned)
}
