use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::{Findings, Names, parts};
use crate::model::{
    Ackers, Amount, Cluster, Domain, Fault, Location, Mistake, NodeFilter, Request, SpecPart,
    TopologySpec,
};

/// The names in a cluster that a topology can refer to.
pub(crate) struct Inventory<'c> {
    cluster: &'c Cluster,
    labels: Names<'c>,
    label_values: BTreeMap<&'c str, Names<'c>>,
    taints: Names<'c>,
    resources: Names<'c>,
    /// Gathered on first use: there are many, and few topologies name any.
    hosts: OnceLock<Names<'c>>,
}

impl<'c> Inventory<'c> {
    pub(crate) fn of(cluster: &'c Cluster) -> Self {
        let mut machines: Vec<_> = cluster.node_ids().map(|id| &cluster.node(id).machine).collect();
        machines.dedup_by(|one, next| Arc::ptr_eq(one, next));
        let mut label_values = BTreeMap::<_, Names<'c>>::new();
        for (label, value) in machines.iter().flat_map(|machine| &machine.labels) {
            label_values.entry(label.as_str()).or_default().insert(value);
        }
        Self {
            cluster,
            labels: label_values.keys().copied().collect(),
            label_values,
            taints: machines.iter().flat_map(|each| &each.taints).map(String::as_str).collect(),
            resources: cluster.custom_resources().iter().map(String::as_str).collect(),
            hosts: OnceLock::new(),
        }
    }

    /// The names in a topology that match nothing. Each is legal, and most are typos.
    pub(crate) fn unmatched(&self, spec: &TopologySpec) -> Vec<Mistake> {
        let mut found = Findings::default();
        self.class_and_cell(&mut found, spec);
        self.filter(&mut found, SpecPart::Whole, &spec.rules.nodes);
        if let Some(domain) = &spec.rules.within_one {
            self.domain(&mut found, SpecPart::Whole.key("within_one"), domain);
        }
        for (key, hosts) in spec.rules.host_lists() {
            for host in hosts {
                found.look_up(SpecPart::Whole.key(key), "host", host, self.hosts());
            }
        }
        if spec.ackers != Ackers::Count(0) {
            self.request(&mut found, SpecPart::Acker, &spec.acker);
        }
        for (part, component) in parts(&spec.components, SpecPart::Component) {
            self.filter(&mut found, part, &component.nodes);
            self.request(&mut found, part, &component.request);
            for spread in &component.spread {
                self.domain(&mut found, part.key(spread.key()), &spread.over);
            }
        }
        found.mistakes
    }

    fn class_and_cell(&self, found: &mut Findings, spec: &TopologySpec) {
        let mut look_up = |key, name: &Option<String>, offered: &mut dyn Iterator<Item = &str>| {
            if let Some(name) = name {
                found.look_up(SpecPart::Whole.key(key), key, name, &offered.collect());
            }
        };
        let cells = self.cluster.cells();
        look_up("class", &spec.class, &mut self.cluster.scheduling().class_names());
        look_up("pool", &spec.pool, &mut cells.iter().map(|cell| cell.pool.as_str()));
        look_up("cell", &spec.cell, &mut cells.iter().map(|cell| cell.name.as_str()));
        if let Some(pool) = spec.pool.clone()
            && let Some(cell) = cells.iter().find(|cell| Some(&cell.name) == spec.cell.as_ref())
            && cell.pool != pool
            && cells.iter().any(|other| other.pool == pool)
        {
            let (cell, actual) = (cell.name.clone(), cell.pool.clone());
            found.add(SpecPart::Whole.key("pool"), Fault::CellOutsidePool { cell, pool, actual });
        }
    }

    fn hosts(&self) -> &Names<'c> {
        let cluster = self.cluster;
        self.hosts.get_or_init(|| cluster.node_ids().map(|id| &*cluster.node(id).host).collect())
    }

    fn filter(&self, found: &mut Findings, part: SpecPart, filter: &NodeFilter) {
        for (label, values) in &filter.selector {
            found.look_up(part.key("selector"), "label", label, &self.labels);
            let Some(offered) = self.label_values.get(label.as_str()) else { continue };
            for value in values {
                found.look_up(part.key("selector"), "label value", value, offered);
            }
        }
        for taint in &filter.tolerations {
            found.look_up(part.key("tolerations"), "taint", taint, &self.taints);
        }
    }

    fn request(&self, found: &mut Findings, part: SpecPart, request: &Request) {
        for (name, _) in request.custom.iter().filter(|(_, amount)| **amount > Amount::ZERO) {
            found.look_up(part.key("resources"), "resource", name, &self.resources);
        }
    }

    fn domain(&self, found: &mut Findings, at: Location, domain: &Domain) {
        if let Domain::Label(label) = domain
            && !self.labels.contains(label.as_str())
        {
            let domains = self.labels.iter().copied().chain(["node", "host", "rack"]);
            found.look_up(at, "label", label, &domains.collect());
        }
    }
}
