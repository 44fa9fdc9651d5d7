//! The keys about real use: `[scheduling.load]`, `[scheduling.weighers]`, `limits` and `raw`.

use super::reader::{Complaint, Table, Value};
use crate::model::limits::{MAX_LOAD_FACTOR, MAX_MULTIPLIER, MAX_SUBSET};
use crate::model::{CPU, CpuMemory, LoadPolicy, MEMORY, SpecPart, Weighers};

pub(super) fn read_load(table: &mut Table<'_, '_>) -> LoadPolicy {
    table.becomes(SpecPart::Load);
    let plain = LoadPolicy::default();
    let weight = |value: &Value<'_, '_>| {
        let weight = value.plain_number(MAX_MULTIPLIER.into())?;
        whole(value, weight, "weights are whole numbers")
    };
    LoadPolicy {
        thresholds: read_pair(table, "thresholds", plain.thresholds, |it| percent(it, 100)),
        factors: read_pair(table, "factors", plain.factors, |it| percent(it, MAX_LOAD_FACTOR)),
        weights: read_pair(table, "weights", plain.weights, weight),
        dominant_weight: table.get("dominant_weight", weight).unwrap_or(plain.dominant_weight),
        zero_request: read_pair(table, "zero_request", plain.zero_request, Value::amount),
        expiry: table.get("expiry", Value::duration).unwrap_or(plain.expiry),
        report_interval: table
            .get("report_interval", Value::duration)
            .unwrap_or(plain.report_interval),
        warm_up: table.get("warm_up", Value::duration).unwrap_or(plain.warm_up),
    }
}

pub(super) fn read_weighers(table: &mut Table<'_, '_>) -> Weighers {
    table.becomes(SpecPart::Weighers);
    let plain = Weighers::default();
    let mut multiplier =
        |key, plain| table.get(key, |value| value.signed(MAX_MULTIPLIER.into())).unwrap_or(plain);
    Weighers {
        free_memory: multiplier("free_memory", plain.free_memory),
        free_cpu: multiplier("free_cpu", plain.free_cpu),
        memory_per_core: multiplier("memory_per_core", plain.memory_per_core),
        workers: multiplier("workers", plain.workers),
        cpu_capacity: multiplier("cpu_capacity", plain.cpu_capacity),
        load_score: multiplier("load_score", plain.load_score),
        subset_size: table
            .get("subset_size", |it| it.whole(MAX_SUBSET))
            .unwrap_or(plain.subset_size),
    }
}

/// A table of `cpu` and `memory_mb`. What it leaves out is taken from `plain`.
pub(super) fn read_pair<'r, 'd, T: Copy>(
    table: &mut Table<'r, 'd>,
    key: &'static str,
    plain: CpuMemory<T>,
    read: impl Fn(&Value<'r, 'd>) -> Option<T>,
) -> CpuMemory<T> {
    let both = |table: &mut Table<'r, 'd>| {
        let (cpu, memory) = (table.get(CPU, &read), table.get(MEMORY, &read));
        CpuMemory::new(cpu.unwrap_or(plain.cpu), memory.unwrap_or(plain.memory))
    };
    table.get(key, |value| value.table(both)).unwrap_or(plain)
}

/// Written as `0.65` or `"65%"`.
fn percent(value: &Value<'_, '_>, most: u32) -> Option<u32> {
    let percent = value.ratio(f64::from(most) / 100.0)? * 100.0;
    whole(value, percent, "load is counted in whole percentages")
}

fn whole(value: &Value<'_, '_>, number: f64, rule: &str) -> Option<u32> {
    let is_whole = (number - number.round()).abs() < 1e-6;
    value.unless((!is_whole).then(|| Complaint::new(rule, "round it up or down")))?;
    Some(number.round() as u32)
}
