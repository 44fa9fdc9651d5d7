//! A node's measurement in the state file, and what rounds keep beside it.

use std::collections::BTreeMap;

use super::write::{table, time, unless_default};
use crate::files::load::read_pair;
use crate::files::reader::{Complaint, Table, Value};
use crate::model::limits::MAX_SLOTS_PER_NODE;
use crate::model::{Amount, CPU, CpuMemory, MEMORY, Measurement, NodeLoad, Shift};

const EXAMPLE_TIME: &str = "2031-05-04T09:30:00Z";

pub(super) fn read_node_load(node: &mut Table<'_, '_>) -> NodeLoad {
    let mut shifts = Vec::new();
    node.each("shifts", |table| shifts.extend(read_shift(table)));
    NodeLoad {
        measured: node.get("measured", |value| value.table(read_measurement)?),
        started: node.get("started", |value| by_port(value, Value::time)).unwrap_or_default(),
        shifts,
    }
}

fn read_measurement(table: &mut Table<'_, '_>) -> Option<Measurement> {
    let (at, used) = (table.require("at", EXAMPLE_TIME, Value::time), read_use(table));
    let workers = table.get("workers", |value| by_port(value, |worker| worker.table(read_use)?));
    Some(Measurement { at: at?, used: used?, workers: workers.unwrap_or_default() })
}

/// Both are needed: one that was left out would pass for an idle resource.
fn read_use(table: &mut Table<'_, '_>) -> Option<CpuMemory> {
    let cpu = table.require(CPU, "700", Value::amount);
    let memory = table.require(MEMORY, "\"14 GiB\"", Value::amount);
    Some(CpuMemory::new(cpu?, memory?))
}

fn read_shift(table: &mut Table<'_, '_>) -> Option<Shift> {
    let [shed, gained] =
        ["shed", "gained"].map(|key| read_pair(table, key, CpuMemory::default(), Value::amount));
    Some(Shift { at: table.require("at", EXAMPLE_TIME, Value::time)?, shed, gained })
}

fn by_port<'r, 'd, T>(
    value: &Value<'r, 'd>,
    read: impl Fn(&Value<'r, 'd>) -> Option<T>,
) -> Option<BTreeMap<u16, T>> {
    let entry = |(key, entry): (String, T)| match key.parse() {
        Ok(port) => Some((port, entry)),
        Err(_) => value.reject(Complaint::new(
            format!("`{key}` is not a port"),
            "name each worker by its port, such as 6700",
        )),
    };
    value.map("workers", MAX_SLOTS_PER_NODE, read)?.into_iter().map(entry).collect()
}

pub(super) fn of_node_load(NodeLoad { measured, started, shifts }: &NodeLoad) -> toml::Table {
    let of_shift = |&Shift { at, shed, gained }: &Shift| {
        let amounts = |amounts| (amounts != CpuMemory::default()).then(|| of_use(amounts).into());
        table([("at", Some(time(at))), ("shed", amounts(shed)), ("gained", amounts(gained))])
    };
    table([
        ("measured", measured.as_ref().map(of_measurement).map(Into::into)),
        ("started", of_ports(started, time)),
        ("shifts", unless_default(shifts.iter().map(of_shift).collect::<Vec<_>>())),
    ])
}

fn of_measurement(Measurement { at, used, workers }: &Measurement) -> toml::Table {
    let workers = of_ports(workers, |used| of_use(used).into());
    let mut all = table([("at", Some(time(*at))), ("workers", workers)]);
    all.extend(of_use(*used));
    all
}

fn of_use(used: CpuMemory) -> toml::Table {
    let number = |amount: Amount| Some(amount.to_f64().into());
    table([(CPU, number(used.cpu)), (MEMORY, number(used.memory))])
}

fn of_ports<T: Copy>(
    entries: &BTreeMap<u16, T>,
    write: impl Fn(T) -> toml::Value,
) -> Option<toml::Value> {
    let entries = entries.iter().map(|(port, &entry)| (port.to_string(), write(entry)));
    unless_default(entries.collect::<toml::Table>())
}
