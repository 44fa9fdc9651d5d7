//! The schema of a cluster file.

use std::time::Duration;

use serde_json::json;

use super::builder::{
    Schema, amount, amounts, choice, count, cpu_and_memory, duration, figure, flag, fraction,
    keyword, map, name, names, number, port, size, size_of, some, table, text, whole,
};
use super::policy::{fractions, rate, scheduling};
use crate::files::rack_map::MapFormat;
use crate::model::limits::{MAX_NETWORK_COST, MAX_SLOTS_PER_NODE, MAX_WEIGHT};
use crate::model::{DEFAULT_NAME, Goal, NodeState, ServicePolicy, Tier};

pub(super) fn file() -> Schema {
    table()
        .key("name", name(), "Shown in output; the file's name if left out.")
        .key("scheduling", scheduling(), "Cluster-wide policy.")
        .key("racks", some(rack()), "Racks, each with groups of nodes.")
        .key("nodes", some(group("n[01-20]")), "Groups of nodes that are listed without a rack.")
        .key("rack_map", rack_map(), "A map or a script that gives the racks of `nodes`.")
        .key("owners", some(owner()), "The teams that submit topologies.")
        .key("classes", some(class()), "Priority classes.")
        .key("cells", some(cell()), "Groups of racks that are scheduled apart.")
        .key("service", service(), "How `rackwise serve` treats its agents.")
        .key("rebalance", nightly(), "The rebalance that `rackwise serve` starts by itself.")
}

fn with_traits(table: Schema) -> Schema {
    table
        .key("labels", map(name()), "Facts for selectors and spread rules.")
        .key("taints", names(), "Only work that tolerates all of these runs here.")
        .key("state", choice::<NodeState>(), "Whether the nodes take work, and keep it.")
}

fn rack() -> Schema {
    with_traits(table())
        .required("name", name().example("r01"), "Unique in the cluster.")
        .key("cell", name().default(DEFAULT_NAME), "The cell that it belongs to.")
        .key("nodes", some(group("r01-n[01-20]")), "Its groups of identical machines.")
}

fn group(example: &str) -> Schema {
    let slots = whole(0, MAX_SLOTS_PER_NODE as u32).example(2);
    with_traits(table())
        .required("hosts", some(text()).example(example), "A name, a pattern, or a list of those.")
        .required("cpu", amount().example(3200), "Points on each node; 100 is one core.")
        .required("memory_mb", size().example("128 GiB"), "Memory on each node.")
        .key("slots", slots, "Workers on each node, on ports from 6700. Give this or `ports`.")
        .key("ports", some(port()).example([6700, 6705]), "The ports of each node's slots.")
        .key("raw", cpu_and_memory(), "The real size of an overcommitted node, for measured load.")
        .key("resources", amounts(), "Custom resources on each node, such as `gpu`.")
        .key("instance", name(), "Tells apart several nodes on one host.")
}

fn rack_map() -> Schema {
    table()
        .with("oneOf", json!([{ "required": ["file"] }, { "required": ["script"] }]))
        .key("file", text(), "A rack map in any format that can be imported.")
        .key("format", keyword::<MapFormat>(), "Its format; told from the content if left out.")
        .key("rack_label", name(), "The Kubernetes label that holds a node's rack.")
        .key("roles", names(), "Only the machines with these roles.")
        .key("keep_first", flag(false), "A host in two racks stays in the first.")
        .key("script", text(), "A topology script, as for Hadoop. No shell runs it.")
        .key("hosts_per_call", whole(1, 5_000).default(100), "Hosts in one call of the script.")
        .key("timeout", duration(Duration::from_secs(10)), "For each call of the script.")
        .key("refresh", duration(Duration::from_mins(3)), "How often the service asks it again.")
}

fn total() -> Schema {
    table()
        .key("cpu", figure(), "Points; 100 is one core.")
        .key("memory_mb", size_of(figure()), "Memory.")
        .key("resources", amounts(), "Custom resources.")
}

pub(super) fn owner() -> Schema {
    table()
        .required("name", name().example("analytics"), "What topologies give as their `owner`.")
        .key("weight", number(MAX_WEIGHT).default(1), "Its claim, relative to other owners'.")
        .key("guarantee", total(), "What it gets before anyone gets more than theirs.")
        .key("limit", fractions(), "Replaces `scheduling.limits.owner`.")
        .key("rate", rate(), "Replaces `scheduling.limits.owner_rate`.")
}

fn class() -> Schema {
    table()
        .required("name", name().example(DEFAULT_NAME), "What topologies give as their `class`.")
        .required("priority", count().example(10), "Lower is more important, across owners.")
        .key("preemptible", flag(true), "Whether its topologies can be evicted.")
        .key("tier", choice::<Tier>(), "Which requests predict its real use.")
}

fn cell() -> Schema {
    table()
        .required("name", name().example(DEFAULT_NAME), "What racks give as their `cell`.")
        .key("pool", name().default(DEFAULT_NAME), "Shares are counted over one pool's cells.")
        .key("min_topology", total(), "A topology starts here only if it needs at least this.")
}

fn service() -> Schema {
    let plain = ServicePolicy::default();
    let pause = fraction().default(plain.pause_repair_above);
    table()
        .key("heartbeat_every", duration(plain.heartbeat_every), "How often each agent reports.")
        .key("lost_after", duration(plain.lost_after), "A node that is silent this long is dead.")
        .key("launch_timeout", duration(plain.launch_timeout), "How long a start may take.")
        .key("wave_pause", duration(plain.wave_pause), "The wait between a rebalance's waves.")
        .key("pause_repair_above", pause, "Repair pauses while more of the nodes are lost.")
        .key("keep_events", whole(1, u32::MAX).default(plain.keep_events), "Events in the history.")
}

fn nightly() -> Schema {
    let cron = name().example("0 3 * * *");
    let gain = number(MAX_NETWORK_COST);
    table()
        .required("schedule", cron, "A cron expression: minute, hour, day, month and weekday.")
        .key("time_zone", name().default("UTC"), "An IANA name, such as Europe/Oslo.")
        .key("goal", choice::<Goal>(), "What the rebalance is for.")
        .key("max_restarts", count(), "The most running workers to restart by choice in one run.")
        .key("max_restarts_per_topology", count(), "The most to restart in each topology.")
        .key("min_gain", gain, "The network cost that restarting a whole topology must save.")
        .key("max_down", fraction(), "The most of a topology's executors to have down at once.")
}
