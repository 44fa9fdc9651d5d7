//! The state file. A key that is read here is written in `write`.

mod load;
mod write;

use std::collections::BTreeMap;

pub use write::format_state;

use super::reader::{Complaint, Document, Table, Value};
use super::{Kind, Loaded, Report};
use crate::model::limits::MAX_EXECUTORS;
use crate::model::{History, State, Time, Tokens, Vitals};

/// Raised only when a key changes its meaning.
pub(super) const VERSION: u32 = 1;

pub(super) fn read(document: &Document<'_>) -> Result<Loaded<State>, Report> {
    Kind::State.expect(document)?;
    document.read(read_state, |state, _| Some(State { now: latest_time(&state), ..state }))
}

/// The time of the last thing that is known to have happened. Deadlines do not belong here.
fn latest_time(state: &State) -> Time {
    let submissions = state.topologies.values().filter_map(|history| history.submitted_at);
    let vitals = state.nodes.values().chain(state.cells.values());
    let heartbeats = vitals.filter_map(|vitals| vitals.heartbeat_at);
    let measurements = state.nodes.values().filter_map(|it| Some(it.load.measured.as_ref()?.at));
    let refills = state.tokens.iter().chain(state.owner_tokens.values()).map(|tokens| tokens.at);
    let strikes = state.nodes.values().flat_map(|vitals| &vitals.strikes);
    let crashes = state.topologies.values().flat_map(|history| &history.crashes);
    let mishaps = strikes.chain(crashes).copied();
    submissions
        .chain(mishaps)
        .chain(heartbeats)
        .chain(measurements)
        .chain(refills)
        .fold(state.now, Time::max)
}

fn read_state(file: &mut Table<'_, '_>) -> State {
    file.require("version", "1", read_version);
    State {
        now: file.get("now", Value::time).unwrap_or_default(),
        last_cell: file.get("last_cell", Value::name),
        tokens: file.get("tokens", read_tokens),
        owner_tokens: by_name(file, "owner_tokens", read_tokens),
        topologies: by_name(file, "topologies", |value| value.table(read_history)),
        nodes: by_name(file, "nodes", |value| value.table(read_vitals)),
        cells: by_name(file, "cells", |value| value.table(read_vitals)),
    }
}

fn read_version(value: &Value<'_, '_>) -> Option<()> {
    let version = value.count()?;
    value.unless((version != VERSION).then(|| {
        Complaint::new(
            format!("this state file has version {version}, and only {VERSION} can be read"),
            "use the release of rackwise that wrote it, or a later one",
        )
    }))
}

fn by_name<T>(
    file: &mut Table<'_, '_>,
    key: &'static str,
    read: impl Fn(&Value<'_, '_>) -> Option<T>,
) -> BTreeMap<String, T> {
    // No run has more topologies or owners than executors, or as many nodes.
    file.get(key, |value| value.map(key, MAX_EXECUTORS as usize, read)).unwrap_or_default()
}

fn read_history(table: &mut Table<'_, '_>) -> History {
    History {
        submitted_at: table.get("submitted_at", Value::time),
        overtaken: table.get("overtaken", Value::count).unwrap_or_default(),
        failures: table.get("failures", Value::count).unwrap_or_default(),
        crashes: table.get("crashes", read_times).unwrap_or_default(),
        stable_since: table.get("stable_since", Value::time),
        cancelled: table.get("cancelled", Value::flag).unwrap_or_default(),
        preempted_by: table.get("preempted_by", Value::name),
    }
}

fn read_vitals(table: &mut Table<'_, '_>) -> Vitals {
    Vitals {
        load: load::read_node_load(table),
        heartbeat_at: table.get("heartbeat_at", Value::time),
        down: table.get("down", Value::flag).unwrap_or_default(),
        strikes: table.get("strikes", read_times).unwrap_or_default(),
        blacklisted_until: table.get("blacklisted_until", Value::time),
        unacknowledged: table.get("unacknowledged", Value::count).unwrap_or_default(),
    }
}

fn read_times(value: &Value<'_, '_>) -> Option<Vec<Time>> {
    Some(value.items().filter_map(|item| item.time()).collect())
}

fn read_tokens(value: &Value<'_, '_>) -> Option<Tokens> {
    value.table(|table| {
        let left = table.require("left", "20", |value| value.number(u32::MAX.into()));
        let at = table.require("at", "2031-05-04T09:30:00Z", Value::time);
        Some(Tokens::new(left?, at?))
    })?
}
