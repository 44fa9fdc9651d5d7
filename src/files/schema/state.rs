//! The schema of a state file.

use serde_json::json;

use super::builder::{
    Schema, amount, count, cpu_and_memory, flag, map, name, number, size, some, table, time, whole,
};
use crate::files::state::VERSION;
use crate::model::{CPU, MEMORY};

pub(super) fn file() -> Schema {
    table()
        .required("version", whole(VERSION, VERSION), "The version of this format.")
        .key("now", time(), "The time of the last round.")
        .key("last_cell", name(), "The last cell that a round finished.")
        .key("tokens", bucket(), "The overall rate limit's bucket; full if left out.")
        .key("owner_tokens", map(bucket()), "Each owner's bucket, by name.")
        .key("topologies", map(history()), "Each topology's history, by name.")
        .key("nodes", map(vitals()), "What is known of each node, by name.")
        .key("cells", map(vitals()), "What is known of each cell, by name.")
}

fn bucket() -> Schema {
    table().required("left", number(u32::MAX), "The tokens left.").required(
        "at",
        time(),
        "When they were counted.",
    )
}

fn history() -> Schema {
    table()
        .key("submitted_at", time(), "When it was submitted; its age survives evictions.")
        .key("cancelled", flag(false), "It is stopped if it runs, and is never placed.")
        .key("overtaken", count().default(0), "The rounds in which later ones started first.")
        .key("failures", count().default(0), "Its failed launches and crashes.")
        .key("crashes", some(time()), "The times of its recent crashes.")
        .key("stable_since", time(), "Since when it has run without a failure.")
        .key("preempted_by", name(), "The topology that evicted it, while it waits.")
}

fn vitals() -> Schema {
    let measured = used().required("at", time(), "When it was measured.").key(
        "workers",
        by_port(used()),
        "What each worker used, by port.",
    );
    let shift = table()
        .required("at", time(), "When the work moved.")
        .key("shed", cpu_and_memory(), "The use that left the node.")
        .key("gained", cpu_and_memory(), "The use that came to it.");
    table()
        .key("heartbeat_at", time(), "Its last heartbeat; none is expected if left out.")
        .key("unacknowledged", count().default(0), "The assignments it has not acknowledged.")
        .key("down", flag(false), "Whether it was dead or stale when last seen.")
        .key("strikes", some(time()), "When it recently dropped out or failed a launch.")
        .key("blacklisted_until", time(), "When the blacklisting of its host ends.")
        .key("measured", measured, "Its measured use.")
        .key("started", by_port(time()), "When each recent worker started, by port.")
        .key("shifts", some(shift), "The moves that a measurement may have missed.")
}

fn used() -> Schema {
    let cpu = table().required(CPU, amount(), "The points in use.");
    cpu.required(MEMORY, size(), "The memory in use.")
}

fn by_port(value: Schema) -> Schema {
    map(value).with("propertyNames", json!({ "pattern": "^[0-9]+$" }))
}
