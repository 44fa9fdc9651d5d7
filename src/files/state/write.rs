//! Writes the state file. Each struct is taken apart whole, so a new field cannot be forgotten.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::VERSION;
use super::load::of_node_load;
use crate::model::{History, State, Time, Tokens, Vitals};

/// The text of a state file, from which [`parse_state`](crate::files::parse_state) reads the same
/// state. What has its default value is left out.
pub fn format_state(state: &State) -> String {
    let State { now, topologies, nodes, cells, last_cell, tokens, owner_tokens } = state;
    let file = table([
        ("now", Some(time(*now))),
        ("last_cell", last_cell.clone().map(Value::from)),
        ("tokens", tokens.as_ref().map(of_tokens).map(Value::from)),
        ("owner_tokens", by_name(owner_tokens, of_tokens)),
        ("topologies", by_name(topologies, of_history)),
        ("nodes", by_name(nodes, of_vitals)),
        ("cells", by_name(cells, of_vitals)),
    ]);
    format!("version = {VERSION}\n{file}")
}

fn of_history(history: &History) -> Table {
    let History {
        submitted_at,
        overtaken,
        failures,
        crashes,
        stable_since,
        cancelled,
        preempted_by,
    } = history;
    table([
        ("submitted_at", submitted_at.map(time)),
        ("overtaken", unless_default(*overtaken)),
        ("failures", unless_default(*failures)),
        ("crashes", times(crashes)),
        ("stable_since", stable_since.map(time)),
        ("cancelled", unless_default(*cancelled)),
        ("preempted_by", preempted_by.clone().map(Value::from)),
    ])
}

fn of_vitals(vitals: &Vitals) -> Table {
    let Vitals { load, heartbeat_at, down, strikes, blacklisted_until, unacknowledged } = vitals;
    let mut all = table([
        ("heartbeat_at", heartbeat_at.map(time)),
        ("down", unless_default(*down)),
        ("strikes", times(strikes)),
        ("blacklisted_until", blacklisted_until.map(time)),
        ("unacknowledged", unless_default(*unacknowledged)),
    ]);
    all.extend(of_node_load(load));
    all
}

fn of_tokens(&Tokens { left, at }: &Tokens) -> Table {
    // Rounding can leave an empty bucket just below zero.
    table([("left", Some(left.max(0.0).into())), ("at", Some(time(at)))])
}

pub(super) fn table<const N: usize>(entries: [(&str, Option<Value>); N]) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn by_name<T>(entries: &BTreeMap<String, T>, write: impl Fn(&T) -> Table) -> Option<Value> {
    let entries = entries.iter().map(|(name, entry)| (name.clone(), write(entry).into()));
    unless_default(entries.collect::<Table>())
}

pub(super) fn unless_default<T: Default + PartialEq + Into<Value>>(value: T) -> Option<Value> {
    (value != T::default()).then(|| value.into())
}

fn times(times: &[Time]) -> Option<Value> {
    unless_default(times.iter().copied().map(time).collect::<Vec<Value>>())
}

pub(super) fn time(time: Time) -> Value {
    time.to_string().into()
}
