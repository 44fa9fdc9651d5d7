//! The schema of a workload file.

use serde_json::json;

use super::builder::{
    Schema, choice, count, figure, flag, fraction, keyword, map, name, names, number, pair, ratio,
    some, table, text, time,
};
use super::{cluster, topology};
use crate::model::workload::{OutageKind, Victim};

const PLACES: &str = "Nodes, hosts or racks; all if left out.";

pub(super) fn file() -> Schema {
    table()
        .key(
            "duration",
            span().example("7 days"),
            "How long to run; else until the last topology ends.",
        )
        .key("start", time(), "The virtual time of the start, for the nightly schedule.")
        .key("round_every", span(), "Run rounds only on this tick, and not after each event.")
        .key("launch_delay", delay(), "How long a new worker takes to be up.")
        .key("resubmit_delay", delay(), "How long an evicted or lost topology stays away.")
        .key(
            "owners",
            some(cluster::owner()),
            "They replace the cluster's owners of the same names.",
        )
        .required("templates", some(template()), "Topologies, and when copies come and go.")
        .key("outages", some(outage()), "Nodes that go down, fall silent or lag.")
        .key("launch_failures", some(launch_failures()), "Workers that cannot be launched.")
        .key("power", some(power()), "What nodes draw. The last table that covers a node counts.")
}

fn span() -> Schema {
    text().or(figure())
}

fn delay() -> Schema {
    let random = table().key("minimum", span(), "The least that it takes.").key(
        "tail_mean",
        span(),
        "The mean of an exponential time on top of that.",
    );
    span().or(random)
}

fn template() -> Schema {
    let repeat = table()
        .key("times", count(), "How often in all; to the end of the run if left out.")
        .required("period", span(), "From one time to the next.");
    let cancel = table()
        .key("share", fraction().default(1), "The share of the copies that are cancelled.")
        .required("after", delay(), "From a copy's submission.");
    let scale = table().required("after", span(), "From a copy's first start.").required(
        "parallelism",
        map(count()),
        "Executors by component id.",
    );
    let inline = topology::file().with("required", json!(["spouts"]));
    table()
        .key("id", name(), "Its name, and its copies'; the topology's name if left out.")
        .required(
            "topology",
            name().or(inline),
            "A file or a folder, relative to this file; or a table.",
        )
        .key("owner", name(), "In place of the topology's.")
        .key("class", name(), "In place of the topology's.")
        .key("priority", count(), "In place of the topology's.")
        .key("count", count().default(1), "The copies at once; with `arrivals_per_hour`, in all.")
        .key("arrivals_per_hour", number(u32::MAX), "Copies arrive at random, at this mean rate.")
        .key("repeat", repeat, "The copies arrive again and again.")
        .key("earliest", span(), "No copy arrives before this.")
        .key("after", names(), "The templates whose copies must all have ended first.")
        .key("after_delay", span(), "The wait after that.")
        .required("runtime", delay(), "How long a copy runs, or \"endless\".")
        .key("checkpoints", flag(false), "An interrupted copy goes on from where it was.")
        .key("cancel", cancel, "Some copies are cancelled, whether they wait or run.")
        .key("scale", some(scale), "Changes of parallelism.")
        .key(
            "uses",
            pair(ratio(100.0), ratio(100.0)),
            "What it really uses, as multiples of what it reserves.",
        )
}

fn outage() -> Schema {
    table()
        .key("kind", choice::<OutageKind>(), "What happens to the nodes.")
        .key("places", names(), PLACES)
        .key("pick", keyword::<Victim>(), "Strike some of the places' nodes or racks at random.")
        .key("count", count().default(1), "How many to pick.")
        .key("at", span(), "When it first happens.")
        .key("every", delay(), "From one start to the next.")
        .required("lasts", delay(), "How long it lasts, or \"endless\".")
}

fn launch_failures() -> Schema {
    table().key("places", names(), PLACES).required(
        "probability",
        fraction(),
        "For each worker of a topology that starts.",
    )
}

fn power() -> Schema {
    table()
        .key("places", names(), PLACES)
        .required("idle_watts", number(u32::MAX), "With workers that use no CPU.")
        .required("peak_watts", number(u32::MAX), "At full CPU.")
        .key("empty_watts", number(u32::MAX), "With no workers; `idle_watts` if left out.")
}
