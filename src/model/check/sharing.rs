//! The rules for the policy that shares a cluster: fairness, classes, limits and cells.

use std::collections::BTreeMap;

use super::{Findings, Names, parts, range_fault};
use crate::model::limits::{MAX_PROTECTED_FRACTION, MAX_RATE, MAX_WEIGHT};
use crate::model::{
    CPU, ClusterSpec, DEFAULT_NAME, Fairness, Fault, Location, MEMORY, Mistake, Preemption, Rate,
    Scheduling, SpecPart,
};

/// The resources that the policy names and no node lists. They are legal, so that a cluster can
/// lose its last node of a kind, but most are typos.
pub(crate) fn unlisted_resources(spec: &ClusterSpec) -> Vec<Mistake> {
    let nodes = spec.racks.iter().flat_map(|rack| &rack.nodes);
    let mut listed = Names::from([CPU, MEMORY]);
    listed.extend(nodes.flat_map(|node| node.machine.capacity.custom.keys()).map(String::as_str));

    let mut found = Findings::default();
    let mut look_up = |at, names: &mut dyn Iterator<Item = &String>| {
        names.for_each(|name| found.look_up(at, "resource", name, &listed));
    };
    let Scheduling { fairness, limits, .. } = &spec.scheduling;
    look_up(SpecPart::Scheduling.key("fair_resources"), &mut fairness.resources.iter());
    look_up(SpecPart::Scheduling.key("scarcity"), &mut fairness.scarcity.keys());
    look_up(SpecPart::Limits.key("round"), &mut limits.round.keys());
    look_up(SpecPart::Limits.key("owner"), &mut limits.owner.keys());
    for (part, owner) in parts(&spec.owners, SpecPart::Owner) {
        look_up(part.key("limit"), &mut owner.limit.keys());
        look_up(part.key("guarantee"), &mut owner.guarantee.custom.keys());
    }
    for (part, cell) in parts(&spec.cells, SpecPart::Cell) {
        look_up(part.key("min_topology"), &mut cell.min_topology.custom.keys());
    }
    found.mistakes
}

impl Findings {
    pub(super) fn sharing(&mut self, spec: &ClusterSpec) {
        let Scheduling { fairness, preemption, limits, queue, .. } = &spec.scheduling;
        self.fairness(fairness);
        self.preemption(preemption);
        self.by_resource(SpecPart::Limits.key("round"), &limits.round, 1.0);
        self.by_resource(SpecPart::Limits.key("owner"), &limits.owner, 1.0);
        self.rate(SpecPart::Limits.key("rate"), limits.rate);
        self.rate(SpecPart::Limits.key("owner_rate"), limits.owner_rate);
        for (part, owner) in parts(&spec.owners, SpecPart::Owner) {
            self.by_resource(part.key("limit"), &owner.limit, 1.0);
            self.rate(part.key("rate"), owner.rate);
        }
        let key = "max_failures";
        self.add(
            SpecPart::Queue.key(key),
            (queue.max_failures == 0).then_some(Fault::Zero { key }),
        );
        self.classes(&spec.scheduling);
        self.cells(spec);
    }

    fn fairness(&mut self, fairness: &Fairness) {
        let at = SpecPart::Scheduling.key("fair_resources");
        self.add(at, fairness.resources.is_empty().then(|| Fault::Empty { key: at.key.into() }));
        self.unique_names("resource", fairness.resources.iter().map(|name| (at, name)));
        let at = SpecPart::Scheduling.key("scarcity");
        self.by_resource(at, &fairness.scarcity, MAX_WEIGHT);
        let is_worthless = fairness.scarcity.values().all(|&worth| worth == 0.0);
        self.add(at, is_worthless.then_some(Fault::Zero { key: at.key }));
    }

    fn preemption(&mut self, preemption: &Preemption) {
        for (key, value, most) in [
            ("protected_fraction", preemption.protected_fraction, MAX_PROTECTED_FRACTION),
            ("urgency_probability", preemption.urgency_probability, 1.0),
            ("fair_share_probability", preemption.fair_share_probability, 1.0),
        ] {
            self.add(SpecPart::Preemption.key(key), range_fault(key, value, most));
        }
    }

    fn by_resource(&mut self, at: Location, table: &BTreeMap<String, f64>, most: f64) {
        for (name, &value) in table {
            self.add(at, range_fault(name, value, most));
        }
    }

    fn rate(&mut self, at: Location, rate: Option<Rate>) {
        let Some(Rate { per_second, burst }) = rate else { return };
        self.add(at, range_fault("per_second", per_second, MAX_RATE));
        self.add(at, (burst == 0).then_some(Fault::Zero { key: "burst" }));
    }

    fn classes(&mut self, scheduling: &Scheduling) {
        let classes = parts(&scheduling.classes, SpecPart::Class);
        self.unique_names("class", classes.map(|(part, class)| (part.key("name"), &class.name)));
        match &scheduling.default_class {
            Some(name) => {
                let at = SpecPart::Scheduling.key("default_class");
                self.look_up(at, "class", name, &scheduling.class_names().collect());
            }
            None if scheduling.class(None).is_none() => {
                self.add(SpecPart::Class(0).key("name"), Fault::NoDefaultClass);
            }
            None => {}
        }
    }

    fn cells(&mut self, spec: &ClusterSpec) {
        let cells = || parts(&spec.cells, SpecPart::Cell);
        self.unique_names("cell", cells().map(|(part, cell)| (part.key("name"), &cell.name)));
        for (part, cell) in cells() {
            self.names(part.key("pool"), [&cell.pool]);
            self.total(part.key("min_topology"), &cell.min_topology);
        }
        let listed = cells().map(|(_, cell)| cell.name.as_str()).chain([DEFAULT_NAME]).collect();
        for (part, rack) in parts(&spec.racks, SpecPart::Rack) {
            self.names(part.key("cell"), &rack.cell);
            if let Some(cell) = rack.cell.as_ref().filter(|_| !spec.cells.is_empty()) {
                self.look_up(part.key("cell"), "cell", cell, &listed);
            }
        }
    }
}
