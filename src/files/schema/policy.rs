//! The schema of a cluster file's `[scheduling]` table.

use super::builder::{
    Schema, amount, choice, count, duration, flag, fraction, map, name, names, number, pair, ratio,
    size, table, whole,
};
use crate::model::limits::{
    MAX_LOAD_FACTOR, MAX_MULTIPLIER, MAX_PROTECTED_FRACTION, MAX_RATE, MAX_SUBSET, MAX_WEIGHT,
};
use crate::model::{
    CpuMemory, DEFAULT_NAME, ExecutorOrder, FairOrder, Fairness, HealthPolicy, LoadPolicy,
    Preemption, QueuePolicy, RackOrder, StrategyName, Weighers,
};

pub(super) fn scheduling() -> Schema {
    let plain = Fairness::default();
    let worths = map(number(MAX_WEIGHT)).default(plain.scarcity);
    with_strategy(table())
        .key("min_worker_cpu", amount().default(0), "The least CPU that a worker is charged.")
        .key("order", choice::<FairOrder>(), "How owners take turns.")
        .key("fair_resources", names().default(plain.resources), "What counts toward a share.")
        .key("scarcity", worths, "For the `scarcity` order: the worth of a unit of each resource.")
        .key("default_class", name().default(DEFAULT_NAME), "For topologies that name no class.")
        .key("weighers", weighers(), "How the `weighted` strategy ranks nodes.")
        .key("load", load(), "How measured load bears on placement.")
        .key("preemption", preemption().or(flag(true)), "When running topologies give way.")
        .key("limits", limits(), "Bounds on what starts.")
        .key("queue", queue(), "How topologies wait.")
        .key("health", health(), "When nodes and cells get no work.")
}

pub(super) fn with_strategy(table: Schema) -> Schema {
    table
        .key("strategy", choice::<StrategyName>(), "How executors are placed.")
        .key("executor_order", choice::<ExecutorOrder>(), "The order of `resource-aware`.")
        .key("rack_order", choice::<RackOrder>(), "How `resource-aware` and `round-robin` rank.")
}

fn weighers() -> Schema {
    let plain = Weighers::default();
    let times = |default: f64| {
        number(MAX_MULTIPLIER).with("minimum", -i64::from(MAX_MULTIPLIER)).default(default)
    };
    let subset = whole(1, MAX_SUBSET).default(plain.subset_size);
    table()
        .key("free_memory", times(plain.free_memory), "The multiplier of a node's free memory.")
        .key("free_cpu", times(plain.free_cpu), "The multiplier of its free CPU.")
        .key("memory_per_core", times(plain.memory_per_core), "That of its memory for each core.")
        .key("workers", times(plain.workers), "The multiplier of its number of workers.")
        .key("cpu_capacity", times(plain.cpu_capacity), "The multiplier of its CPU capacity.")
        .key("load_score", times(plain.load_score), "The multiplier of its load score.")
        .key("subset_size", subset, "How many of the best nodes to pick among.")
}

fn load() -> Schema {
    let plain = LoadPolicy::default();
    let percentages = |most: u32, defaults: CpuMemory<u32>| {
        let one = |default| ratio(f64::from(most) / 100.0).default(format!("{default}%"));
        pair(one(defaults.cpu), one(defaults.memory))
    };
    let weight = |default: u32| whole(0, MAX_MULTIPLIER).default(default);
    let weights = pair(weight(plain.weights.cpu), weight(plain.weights.memory));
    let zero = plain.zero_request;
    let zero = pair(amount().default(zero.cpu), size().default(zero.memory));
    let factors = percentages(MAX_LOAD_FACTOR, plain.factors);
    table()
        .key("thresholds", percentages(100, plain.thresholds), "The use at which a node is hot.")
        .key("factors", factors, "How much of a request is expected to be used.")
        .key("weights", weights, "Each resource's weight in the load score.")
        .key("dominant_weight", weight(plain.dominant_weight), "The most used one's weight.")
        .key("zero_request", zero, "The use expected of an executor that asks for nothing.")
        .key("expiry", duration(plain.expiry), "How long a measurement is believed.")
        .key("report_interval", duration(plain.report_interval), "How often nodes are measured.")
        .key("warm_up", duration(plain.warm_up), "How long a new worker's use is estimated.")
}

fn preemption() -> Schema {
    let plain = Preemption::default();
    let protected = ratio(MAX_PROTECTED_FRACTION).default(plain.protected_fraction);
    let [urgency, fair_share] = [plain.urgency_probability, plain.fair_share_probability]
        .map(|default| fraction().default(default));
    table()
        .key("urgency", flag(plain.urgency), "A more important topology may evict.")
        .key("fair_share", flag(plain.fair_share), "An owner with less may evict one with more.")
        .key("protected_fraction", protected, "The multiple of a fair share that is safe.")
        .key("urgency_probability", urgency, "The chance that a round may evict for urgency.")
        .key("fair_share_probability", fair_share, "The chance that it may evict for fairness.")
}

fn limits() -> Schema {
    table()
        .key("round", fractions(), "The fraction of a pool after which a round starts no more.")
        .key("owner", fractions(), "The most of a pool that an owner holds beyond its guarantee.")
        .key("rate", rate(), "How fast workers start, over all owners.")
        .key("owner_rate", rate(), "How fast each owner's workers start.")
}

/// One fraction for CPU and memory, or one for each resource.
pub(super) fn fractions() -> Schema {
    fraction().or(map(fraction())).example("25%")
}

pub(super) fn rate() -> Schema {
    table()
        .required("per_second", number(MAX_RATE).example(5), "The tokens added each second.")
        .required("burst", count().example(100), "The most tokens that the bucket holds.")
}

fn queue() -> Schema {
    let plain = QueuePolicy::default();
    let overtakes = count().default(plain.max_overtakes);
    let failures = whole(1, u32::MAX).default(plain.max_failures);
    table()
        .key("max_overtakes", overtakes, "The rounds in which others may pass one that waits.")
        .key("max_failures", failures, "The failures at which a topology is terminated.")
}

fn health() -> Schema {
    let plain = HealthPolicy::default();
    let lag = count().default(plain.max_unacknowledged);
    table()
        .key("stale_after", duration(plain.stale_after), "A heartbeat this old stops new work.")
        .key("max_unacknowledged", lag, "More unacknowledged assignments than this stop new work.")
        .key("strikes", count().default(plain.strikes), "This many strikes blacklist a host.")
        .key("strike_window", duration(plain.strike_window), "How long a strike or crash counts.")
        .key("blacklist_for", duration(plain.blacklist_for), "How long a host stays blacklisted.")
        .key("stable_after", duration(plain.stable_after), "Running this long clears failures.")
}
