//! The schemas of placements and plans, whose readers ignore the fields that they do not know.

use super::builder::{
    Schema, count, figure, keyword, list, map, name, open_table, port, text, whole,
};
use crate::model::Status;
use crate::scheduler::{Action, Plan, Reason};

pub(super) fn placement() -> Schema {
    let worker = slot().required("executors", executors(), "Executor numbers by component id.");
    let topology = entry().key("workers", list(worker), "Its workers.");
    open_table().required("topologies", list(topology), "One entry for each topology.")
}

pub(super) fn plan() -> Schema {
    let fingerprint = open_table()
        .required("cluster", text(), "The SHA-256 of the nodes, their racks and the policy.")
        .required("topologies", text(), "The SHA-256 of what should run.")
        .required("placement", text(), "The SHA-256 of what runs.");
    let wave = open_table().required("steps", list(step()), "Stops, then changes, then starts.");
    open_table()
        .required("plan_version", whole(1, Plan::VERSION), "The version of this format.")
        .required("fingerprint", fingerprint, "The only state that the plan applies to.")
        .required("max_down", figure(), "The share of a topology that it aims not to have down.")
        .required("restarts", restarts(), "The running workers that it stops or changes.")
        .required("before", figures(), "The cluster before the first wave.")
        .required("after", figures(), "The cluster after the last wave.")
        .required("by_topology", list(change()), "What becomes of each topology.")
        .key("removed", list(removed()), "The topologies that it stops for good.")
        .required("waves", list(wave), "The steps. A wave ends before the next begins.")
}

fn entry() -> Schema {
    open_table()
        .required("name", name(), "The topology's name.")
        .required("status", keyword::<Status>(), "How much of it runs.")
        .key("reason", text().or_null(), "Why not all of it runs.")
}

fn slot() -> Schema {
    let node = open_table().required("node", name(), "The node's name.");
    node.required("port", port(), "The slot's port.")
}

fn executors() -> Schema {
    map(list(count()))
}

fn restarts() -> Schema {
    open_table()
        .required(
            "forced",
            count(),
            "Those that a loss, a drain or an edit leaves no choice about.",
        )
        .required("chosen", count(), "Those that count toward a cap on restarts.")
}

fn figures() -> Schema {
    open_table()
        .required("whole_topologies", count(), "The topologies of which every executor runs.")
        .key("cost", figure().or_null(), "Their mean network cost.")
        .key("traffic_cost", figure().or_null(), "The same, each weighted by its rate.")
        .required("workers", count(), "The workers that run.")
        .required("nodes", count(), "The nodes that they are on.")
        .required("racks", count(), "The racks that they are in.")
        .required("cpu", figure(), "The share of CPU in use.")
        .required("memory", figure(), "The share of memory in use.")
        .required("slots", figure(), "The share of slots in use.")
}

fn change() -> Schema {
    entry()
        .required("restarts", restarts(), "Its running workers that stop or change.")
        .required("executors", count(), "Its executors, a stated number of ackers included.")
        .required("peak_down", count(), "The most of them that are down at once.")
        .key("cost_before", figure().or_null(), "Its network cost before, if it is whole then.")
        .key("cost_after", figure().or_null(), "Its network cost after, if it is whole then.")
}

fn removed() -> Schema {
    open_table()
        .required("name", name(), "The topology's name.")
        .required("restarts", restarts(), "Its workers, all of which stop.")
        .key("cost_before", figure().or_null(), "Its network cost before, if that is known.")
}

fn step() -> Schema {
    slot()
        .required("action", keyword::<Action>(), "What happens to the worker.")
        .required("topology", name(), "The worker's topology.")
        .required("reason", keyword::<Reason>(), "Why it happens.")
        .key("before", executors(), "The executors that stop, by component id.")
        .key("after", executors(), "The executors that start, by component id.")
}
