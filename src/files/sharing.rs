//! The keys of a cluster file that say who runs: owners, fairness, classes, limits and cells.

use std::collections::BTreeMap;

use super::reader::{Table, Value};
use crate::model::limits::{
    MAX_AMOUNT, MAX_CUSTOM_RESOURCES, MAX_NODES, MAX_PROTECTED_FRACTION, MAX_RATE, MAX_WEIGHT,
};
use crate::model::{
    Amount, CPU, Cell, Fairness, Limits, MEMORY, Owner, Preemption, PriorityClass, QueuePolicy,
    Rate, Resources, SpecPart,
};

/// The custom resources, CPU and memory.
const MAX_RESOURCES: usize = MAX_CUSTOM_RESOURCES + 2;

/// These keys are in `[scheduling]` itself.
pub(super) fn read_fairness(table: &mut Table<'_, '_>) -> Fairness {
    let plain = Fairness::default();
    let worths = |value: &Value<'_, '_>| {
        value.map("resources", MAX_RESOURCES, |worth| worth.plain_number(MAX_WEIGHT))
    };
    Fairness {
        order: table.get("order", Value::keyword).unwrap_or(plain.order),
        resources: table.get("fair_resources", Value::names).unwrap_or(plain.resources),
        scarcity: table.get("scarcity", worths).unwrap_or(plain.scarcity),
    }
}

/// A table, or one flag for both kinds of eviction.
pub(super) fn read_preemption(value: &Value<'_, '_>) -> Option<Preemption> {
    let plain = Preemption::default();
    if !value.is_table() {
        return value.flag().map(|on| Preemption { urgency: on, fair_share: on, ..plain });
    }
    value.table(|table| {
        table.becomes(SpecPart::Preemption);
        Preemption {
            urgency: table.get("urgency", Value::flag).unwrap_or(plain.urgency),
            fair_share: table.get("fair_share", Value::flag).unwrap_or(plain.fair_share),
            protected_fraction: table
                .get("protected_fraction", |value| value.ratio(MAX_PROTECTED_FRACTION))
                .unwrap_or(plain.protected_fraction),
            urgency_probability: table
                .get("urgency_probability", Value::fraction)
                .unwrap_or(plain.urgency_probability),
            fair_share_probability: table
                .get("fair_share_probability", Value::fraction)
                .unwrap_or(plain.fair_share_probability),
        }
    })
}

pub(super) fn read_limits(table: &mut Table<'_, '_>) -> Limits {
    table.becomes(SpecPart::Limits);
    Limits {
        round: table.get("round", read_fractions).unwrap_or_default(),
        owner: table.get("owner", read_fractions).unwrap_or_default(),
        rate: table.get("rate", read_rate),
        owner_rate: table.get("owner_rate", read_rate),
    }
}

pub(super) fn read_queue(table: &mut Table<'_, '_>) -> QueuePolicy {
    table.becomes(SpecPart::Queue);
    let plain = QueuePolicy::default();
    QueuePolicy {
        max_overtakes: table.get("max_overtakes", Value::count).unwrap_or(plain.max_overtakes),
        max_failures: table.get("max_failures", Value::count).unwrap_or(plain.max_failures),
    }
}

pub(super) fn read_class(table: &mut Table<'_, '_>) -> PriorityClass {
    let name = table.require("name", "\"production\"", Value::name).unwrap_or_default();
    let priority = table.require("priority", "10", Value::count).unwrap_or_default();
    let plain = PriorityClass::new(name, priority);
    PriorityClass {
        preemptible: table.get("preemptible", Value::flag).unwrap_or(plain.preemptible),
        tier: table.get("tier", Value::keyword).unwrap_or(plain.tier),
        ..plain
    }
}

pub(super) fn read_cell(table: &mut Table<'_, '_>) -> Cell {
    let plain = Cell::new(table.require("name", "\"east\"", Value::name).unwrap_or_default());
    Cell {
        pool: table.get("pool", Value::name).unwrap_or(plain.pool),
        min_topology: table.get("min_topology", read_total).unwrap_or_default(),
        ..plain
    }
}

pub(super) fn read_owner(table: &mut Table<'_, '_>) -> Owner {
    let plain = Owner::new(table.require("name", "\"analytics\"", Value::name).unwrap_or_default());
    Owner {
        weight: table.get("weight", |value| value.number(MAX_WEIGHT)).unwrap_or(plain.weight),
        guarantee: table.get("guarantee", read_total).unwrap_or_default(),
        limit: table.get("limit", read_fractions).unwrap_or_default(),
        rate: table.get("rate", read_rate),
        ..plain
    }
}

/// Resources over many nodes, which may be far above what one node has.
fn read_total(value: &Value<'_, '_>) -> Option<Resources> {
    let total = |value: &Value<'_, '_>| {
        value.number(f64::from(MAX_AMOUNT) * MAX_NODES as f64).map(Amount::rounded)
    };
    value.table(|table| Resources {
        cpu: table.get("cpu", total).unwrap_or_default(),
        memory_mb: table.get("memory_mb", total).unwrap_or_default(),
        custom: table.get("resources", Value::amounts).unwrap_or_default(),
    })
}

/// A table of fractions by resource, or one fraction for CPU and memory.
fn read_fractions(value: &Value<'_, '_>) -> Option<BTreeMap<String, f64>> {
    if value.is_table() {
        return value.map("resources", MAX_RESOURCES, Value::fraction);
    }
    let fraction = value.fraction()?;
    Some([CPU, MEMORY].map(|name| (name.to_owned(), fraction)).into())
}

fn read_rate(value: &Value<'_, '_>) -> Option<Rate> {
    value.table(|table| {
        let per_second = table.require("per_second", "5", |value| value.number(MAX_RATE));
        let burst = table.require("burst", "100", Value::count);
        Some(Rate::new(per_second?, burst?))
    })?
}
