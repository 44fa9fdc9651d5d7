//! The encoding of the policy that shares a cluster.

use std::collections::BTreeMap;

use super::Encoder;
use crate::model::{
    Cell, CpuMemory, DEFAULT_NAME, Fairness, HealthPolicy, Limits, LoadPolicy, Owner, Preemption,
    PriorityClass, QueuePolicy, Rate, Scheduling,
};

impl Encoder {
    pub(super) fn scheduling(&mut self, scheduling: &Scheduling) {
        let Scheduling {
            // These two have places of their own, from the first version.
            min_worker_cpu: _,
            strategy: _,
            fairness,
            preemption,
            classes,
            default_class,
            limits,
            queue,
            health,
            load,
            weighers,
        } = scheduling;
        let mut fairness = fairness.clone();
        fairness.resources.sort();
        self.unless_default("fairness", &fairness, Self::fairness);
        self.unless_default("preemption", preemption, Self::preemption);
        let is_implicit = classes[..] == [PriorityClass::new(DEFAULT_NAME, 0)];
        let classes = if is_implicit { &[] } else { &classes[..] };
        self.unless_default("classes", &classes, |out, classes| out.bag(*classes, Self::class));
        self.name_if_set(
            "default_class",
            default_class.as_deref().filter(|it| *it != DEFAULT_NAME),
        );
        self.unless_default("limits", limits, Self::limits);
        self.unless_default("queue", queue, |out, QueuePolicy { max_overtakes, max_failures }| {
            out.list([*max_overtakes, *max_failures], Self::number);
        });
        self.unless_default("health", health, Self::health);
        self.unless_default("load", load, Self::load);
        self.unless_default("weighers", weighers, |out, weighers| {
            out.list(weighers.multipliers().map(|(_, multiplier)| multiplier), Self::float);
            out.number(weighers.subset_size);
        });
    }

    pub(super) fn owner(&mut self, Owner { name, weight, guarantee, limit, rate }: &Owner) {
        self.text(name);
        self.float(*weight);
        self.resources(guarantee);
        self.unless_default("limit", limit, Self::by_resource);
        self.unless_default("rate", rate, Self::rate);
    }

    pub(super) fn cells(&mut self, cells: &[Cell]) {
        let cells: Vec<_> = cells.iter().filter(|it| **it != Cell::new(DEFAULT_NAME)).collect();
        self.unless_default("cells", &cells, |out, cells| {
            out.bag(cells, |out, Cell { name, pool, min_topology }| {
                out.text(name);
                out.text(pool);
                out.resources(min_topology);
            });
        });
    }

    pub(super) fn cpu_and_memory(&mut self, amounts: &CpuMemory) {
        self.list(amounts.both(), Self::amount);
    }

    fn load(&mut self, policy: &LoadPolicy) {
        let LoadPolicy {
            thresholds,
            factors,
            weights,
            dominant_weight,
            zero_request,
            expiry,
            report_interval,
            warm_up,
        } = *policy;
        let pairs = [thresholds, factors, weights].into_iter().flat_map(CpuMemory::both);
        self.list(pairs.chain([dominant_weight]), Self::number);
        self.cpu_and_memory(&zero_request);
        self.list([expiry, report_interval, warm_up].map(|it| it.as_secs_f64()), Self::float);
    }

    fn fairness(&mut self, Fairness { order, resources, scarcity }: &Fairness) {
        self.word(*order);
        self.names(resources);
        self.by_resource(scarcity);
    }

    fn preemption(&mut self, preemption: &Preemption) {
        let Preemption {
            urgency,
            fair_share,
            protected_fraction,
            urgency_probability,
            fair_share_probability,
        } = *preemption;
        self.list([urgency, fair_share], Self::number);
        self.list([protected_fraction, urgency_probability, fair_share_probability], Self::float);
    }

    fn health(&mut self, health: &HealthPolicy) {
        let HealthPolicy {
            stale_after,
            max_unacknowledged,
            strikes,
            strike_window,
            blacklist_for,
            stable_after,
        } = *health;
        self.list([max_unacknowledged, strikes], Self::number);
        let durations = [stale_after, strike_window, blacklist_for, stable_after];
        self.list(durations.map(|duration| duration.as_secs_f64()), Self::float);
    }

    fn class(&mut self, PriorityClass { name, priority, preemptible, tier }: &PriorityClass) {
        self.text(name);
        self.number(*priority);
        self.number(*preemptible);
        self.word(*tier);
    }

    fn limits(&mut self, Limits { round, owner, rate, owner_rate }: &Limits) {
        self.list([round, owner], Self::by_resource);
        self.list([rate, owner_rate], Self::rate);
    }

    fn by_resource(&mut self, table: &BTreeMap<String, f64>) {
        self.list(table, |out, (resource, value)| {
            out.text(resource);
            out.float(*value);
        });
    }

    fn rate(&mut self, rate: &Option<Rate>) {
        self.list(*rate, |out, Rate { per_second, burst }| {
            out.float(per_second);
            out.number(burst);
        });
    }
}
