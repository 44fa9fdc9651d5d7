//! The topology file.

use super::hosts::read_hosts;
use super::load::read_pair;
use super::reader::{Complaint, Document, Table, Value};
use super::strategy::read_strategy;
use super::{Kind, Loaded, Report, Severity};
use crate::model::limits::{MAX_AMOUNT, MAX_EXECUTORS, MAX_LABELS, MAX_LISTED_HOSTS, MAX_RATE};
use crate::model::{
    Ackers, Amount, Component, Domain, Inventory, NodeFilter, Request, Role, Rules, SharedMemory,
    SpecPart, Spread, Stream, Topology, TopologySpec,
};

/// Reads a topology, and warns of what it names that is not in `inventory`.
pub(super) fn read(
    document: &Document<'_>,
    inventory: Option<&Inventory<'_>>,
) -> Result<Loaded<Topology>, Report> {
    Kind::Topology.expect(document)?;
    document.read(
        |file| read_spec(file, None),
        |spec, reader| {
            if let Some(inventory) = inventory {
                reader.trace(Severity::Warning, &inventory.unmatched(&spec));
            }
            reader.accept(Topology::new(spec))
        },
    )
}

/// A topology that is a table of another file. It needs no `name` if it is given one.
pub(super) fn read_inline(table: &mut Table<'_, '_>, name: Option<&str>) -> Option<Topology> {
    table.becomes(SpecPart::Whole);
    let spec = read_spec(table, name);
    table.accept(Topology::new(spec))
}

fn read_spec(file: &mut Table<'_, '_>, usual_name: Option<&str>) -> TopologySpec {
    let name = match usual_name {
        Some(usual) => file.get("name", Value::name).or_else(|| Some(usual.to_owned())),
        None => file.require("name", "\"word-count\"", Value::name),
    };
    let mut spec = read_settings(file, name.unwrap_or_default());
    let read_defaults = |table: &mut Table<'_, '_>| read_request(table, &Request::default());
    let defaults = file.get("defaults", |value| value.table(read_defaults)).unwrap_or_default();
    let read_acker = |table: &mut Table<'_, '_>| {
        table.becomes(SpecPart::Acker);
        read_request(table, &defaults)
    };
    spec.acker = file.get("acker", |value| value.table(read_acker)).unwrap_or(defaults.clone());
    for (key, role) in [("spouts", Role::Spout), ("bolts", Role::Bolt)] {
        file.each(key, |table| {
            table.becomes(SpecPart::Component(spec.components.len()));
            spec.components.push(read_component(table, role, &defaults));
        });
    }
    file.each("streams", |table| {
        table.becomes(SpecPart::Stream(spec.streams.len()));
        spec.streams.push(read_stream(table));
    });
    file.each("shared_memory", |table| {
        table.becomes(SpecPart::SharedMemory(spec.shared_memory.len()));
        spec.shared_memory.push(read_shared_memory(table));
    });
    spec
}

fn read_settings(file: &mut Table<'_, '_>, name: String) -> TopologySpec {
    let plain = TopologySpec::new(name);
    // A cap that cannot be read must not make every large executor a mistake as well.
    let cap = |value: &Value<'_, '_>| value.amount().or(Some(Amount::whole(MAX_AMOUNT)));
    TopologySpec {
        owner: file.get("owner", Value::name).unwrap_or(plain.owner),
        priority: file.get("priority", Value::count).unwrap_or(plain.priority),
        class: file.get("class", Value::name),
        pool: file.get("pool", Value::name),
        cell: file.get("cell", Value::name),
        pinned: file.get("pinned", Value::flag).unwrap_or(plain.pinned),
        max_worker_heap_mb: file.get("max_worker_heap_mb", cap).unwrap_or(plain.max_worker_heap_mb),
        ackers: file.get("ackers", count).map_or(plain.ackers, Ackers::Count),
        rules: read_rules(file),
        strategy: read_strategy(file),
        ..plain
    }
}

fn count(value: &Value<'_, '_>) -> Option<u32> {
    value.whole(MAX_EXECUTORS)
}

fn read_rules(file: &mut Table<'_, '_>) -> Rules {
    let hosts = |value: &Value<'_, '_>| read_hosts(value, "hosts", 0, MAX_LISTED_HOSTS);
    Rules {
        one_executor_per_worker: file.get("one_executor_per_worker", Value::flag) == Some(true),
        one_component_per_worker: file.get("one_component_per_worker", Value::flag) == Some(true),
        incompatible: file.get("incompatible", read_pairs).unwrap_or_default(),
        nodes: read_filter(file),
        favoured_hosts: file.get("favoured_hosts", hosts).unwrap_or_default(),
        unfavoured_hosts: file.get("unfavoured_hosts", hosts).unwrap_or_default(),
        exclusive_nodes: file.get("exclusive_nodes", Value::flag) == Some(true),
        within_one: file.get("within_one", Value::name).map(|word| Domain::named(&word)),
    }
}

fn read_pairs(list: &Value<'_, '_>) -> Option<Vec<(String, String)>> {
    if let Some(wrong) = list.items().find(|pair| pair.items().len() != 2) {
        let fix = "write a list of pairs, as in [[\"split\", \"count\"], [\"count\", \"count\"]]";
        wrong.reject::<()>(Complaint::new("this is not a pair of component ids", fix));
    }
    let pair = |pair: Value<'_, '_>| <[String; 2]>::try_from(pair.names::<Vec<_>>()?).ok();
    Some(list.items().filter_map(pair).map(Into::into).collect())
}

fn read_filter(table: &mut Table<'_, '_>) -> NodeFilter {
    let selector = table.get("selector", |value| value.map("labels", MAX_LABELS, Value::names));
    NodeFilter {
        selector: selector.unwrap_or_default(),
        tolerations: table.get("tolerations", Value::names).unwrap_or_default(),
    }
}

fn read_request(table: &mut Table<'_, '_>, defaults: &Request) -> Request {
    Request {
        cpu: table.get("cpu", Value::amount).unwrap_or(defaults.cpu),
        heap_mb: table.get("heap_mb", Value::amount).unwrap_or(defaults.heap_mb),
        off_heap_mb: table.get("off_heap_mb", Value::amount).unwrap_or(defaults.off_heap_mb),
        custom: table.get("resources", Value::amounts).unwrap_or_else(|| defaults.custom.clone()),
        limits: read_pair(table, "limits", defaults.limits, Value::amount),
    }
}

fn read_component(table: &mut Table<'_, '_>, role: Role, defaults: &Request) -> Component {
    let id = table.require("id", "\"split\"", Value::name).unwrap_or_default();
    let parallelism = table.get("parallelism", count).unwrap_or(1);
    Component {
        id,
        role,
        parallelism,
        tasks: table.get("tasks", |value| read_tasks(value, parallelism)),
        request: read_request(table, defaults),
        max_per_node: table.get("max_per_node", count),
        max_per_rack: table.get("max_per_rack", count),
        spread: read_spreads(table),
        nodes: read_filter(table),
    }
}

fn read_tasks(value: &Value<'_, '_>, parallelism: u32) -> Option<u32> {
    let tasks = value.count()?;
    if (1..parallelism).contains(&tasks) {
        value.warn(Complaint::new(
            format!("only {tasks} of {parallelism} executors will run: each needs a task"),
            format!("raise `tasks` to {parallelism}, or lower `parallelism` to {tasks}"),
        ));
    }
    Some(tasks)
}

fn read_spreads(table: &mut Table<'_, '_>) -> Vec<Spread> {
    let mut spreads = Vec::new();
    for (key, required) in [("spread", true), ("prefer_spread", false)] {
        let words: Vec<_> = table.get(key, Value::names).unwrap_or_default();
        spreads.extend(words.iter().map(|word| Spread { over: Domain::named(word), required }));
    }
    spreads
}

fn read_stream(table: &mut Table<'_, '_>) -> Stream {
    Stream {
        from: table.require("from", "\"split\"", Value::name).unwrap_or_default(),
        to: table.require("to", "\"count\"", Value::name).unwrap_or_default(),
        grouping: table.get("grouping", Value::keyword).unwrap_or_default(),
        rate: table.get("rate", |value| value.number(MAX_RATE)),
    }
}

fn read_shared_memory(table: &mut Table<'_, '_>) -> SharedMemory {
    SharedMemory {
        name: table.require("name", "\"lookup\"", Value::name).unwrap_or_default(),
        components: table.require("components", "[\"count\"]", Value::names).unwrap_or_default(),
        heap_mb: table.get("heap_mb", Value::amount).unwrap_or_default(),
        off_heap_worker_mb: table.get("off_heap_worker_mb", Value::amount).unwrap_or_default(),
        off_heap_node_mb: table.get("off_heap_node_mb", Value::amount).unwrap_or_default(),
    }
}
