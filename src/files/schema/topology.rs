//! The schema of a topology file.

use super::builder::{
    Schema, amount, amounts, choice, count, cpu_and_memory, flag, list, map, name, names, number,
    size, some, table, text, whole,
};
use super::policy::with_strategy;
use crate::model::limits::{MAX_EXECUTORS, MAX_RATE};
use crate::model::{Grouping, Request, TopologySpec};

pub(super) fn file() -> Schema {
    let plain = TopologySpec::new("");
    let cap = size().default(plain.max_worker_heap_mb);
    let ackers = whole(0, MAX_EXECUTORS);
    with_rules(with_strategy(table()))
        .required("name", name().example("word-count"), "Unique among the topologies.")
        .key("owner", name().default(plain.owner), "The team that it is counted against.")
        .key("priority", count().default(plain.priority), "Lower is more important.")
        .key("class", name(), "Its priority class; the cluster's default if left out.")
        .key("pool", name(), "The only pool that it may run in.")
        .key("cell", name(), "The only cell that it may run in.")
        .key("pinned", flag(plain.pinned), "A rebalance restarts none of its workers by choice.")
        .key("max_worker_heap_mb", cap, "The most heap in one worker.")
        .key("ackers", ackers, "Ackers to spread over the workers; if left out, one in each.")
        .key("acker", request(), "What each acker needs.")
        .key("defaults", request(), "The request of components and ackers that state none.")
        .required("spouts", some(component("read")), "The sources of tuples.")
        .key("bolts", some(component("count")), "The components that receive tuples.")
        .key("streams", some(stream()), "Tuples that flow from one component to another.")
        .key("shared_memory", some(region()), "Memory that several executors share.")
}

fn with_rules(table: Schema) -> Schema {
    let pair = list(name()).with("minItems", 2).with("maxItems", 2);
    let pairs = list(pair).example([["read", "count"]]);
    let [near, far] = ["n[01-04]", "old[1-2]"].map(|pattern| some(text()).example(pattern));
    with_filter(table)
        .key("one_executor_per_worker", flag(false), "No worker holds two executors, ackers aside.")
        .key("one_component_per_worker", flag(false), "No worker mixes components, ackers aside.")
        .key("incompatible", pairs, "Pairs of components that never share a worker.")
        .key("favoured_hosts", near.clone(), "Hosts to use before any other.")
        .key("favored_hosts", near, "Another spelling of `favoured_hosts`.")
        .key("unfavoured_hosts", far.clone(), "Hosts to use only when no other has room.")
        .key("unfavored_hosts", far, "Another spelling of `unfavoured_hosts`.")
        .key("exclusive_nodes", flag(false), "Its nodes run no other topology.")
        .key("within_one", domain(), "All of it runs in one node, host, rack or value of a label.")
}

fn with_filter(table: Schema) -> Schema {
    table
        .key("selector", map(names()), "Only nodes that have, for every label, one of its values.")
        .key("tolerations", names(), "The taints that do not keep it off a node.")
}

fn domain() -> Schema {
    name().with("examples", ["rack", "host", "node"])
}

fn request() -> Schema {
    let plain = Request::default();
    table()
        .key("cpu", amount().default(plain.cpu), "Points for each executor; 100 is one core.")
        .key("heap_mb", size().default(plain.heap_mb), "Counts toward the heap cap and the node.")
        .key("off_heap_mb", size().default(plain.off_heap_mb), "Counts toward the node only.")
        .key("resources", amounts(), "Custom resources for each executor, such as `gpu`.")
        .key("limits", cpu_and_memory(), "The most that it is expected to use, for load estimates.")
}

fn component(example: &str) -> Schema {
    let executors = || whole(1, MAX_EXECUTORS);
    with_filter(request())
        .required("id", name().example(example), "Unique among the spouts and bolts.")
        .key("parallelism", executors().default(1), "Executors, numbered from 0.")
        .key("tasks", whole(1, u32::MAX), "Tasks to share; executors never outnumber them.")
        .key("max_per_node", executors(), "The most executors on one node.")
        .key("max_per_rack", executors(), "The most executors in one rack.")
        .key("spread", some(domain()), "Spread evenly over node, host, rack or a label: a rule.")
        .key("prefer_spread", some(domain()).example("node"), "As `spread`, but a preference.")
}

fn stream() -> Schema {
    table()
        .required("from", name().example("read"), "The sender's id.")
        .required("to", name().example("count"), "The receiver's id.")
        .key("grouping", choice::<Grouping>(), "How tuples choose their receiver.")
        .key("rate", number(MAX_RATE), "Tuples a second; if left out, the sender's executors.")
}

fn region() -> Schema {
    table()
        .required("name", name().example("lookup"), "Unique in the topology.")
        .required("components", names().example(["count"]), "The ids of those that use it.")
        .key("heap_mb", size().default(0), "Once for each worker; counts toward the heap cap.")
        .key("off_heap_worker_mb", size().default(0), "Once for each worker that holds a user.")
        .key("off_heap_node_mb", size().default(0), "Once for each node that holds a user.")
}
