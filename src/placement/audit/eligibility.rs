//! Which nodes a component may use.

use crate::model::{Cluster, Component, Domain, NodeFilter, NodeId, Topology};

/// The domains in which each of a topology's nodes must have a place.
pub(super) fn domains_needed(topology: &Topology) -> Vec<&Domain> {
    let spec = topology.spec();
    let mut domains: Vec<&Domain> = spec.rules.within_one.iter().collect();
    let has_rack_rule = |component: &Component| {
        component.max_per_rack.is_some() || required_spreads(component).any(|d| *d == Domain::Rack)
    };
    if !domains.contains(&&Domain::Rack) && spec.components.iter().any(has_rack_rule) {
        domains.push(&Domain::Rack);
    }
    domains
}

fn required_spreads(component: &Component) -> impl Iterator<Item = &Domain> {
    component.spread.iter().filter(|spread| spread.required).map(|spread| &spread.over)
}

/// What a component asks of a node, beyond [`domains_needed`].
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Eligibility<'a> {
    pub filter: NodeFilter,
    /// The labels that it must be spread over, and so that its nodes must have.
    pub labels: Vec<&'a Domain>,
}

impl<'a> Eligibility<'a> {
    /// For the component at an index, or for the ackers, which go wherever any taint is tolerated.
    pub fn new(topology: &'a Topology, component: usize) -> Self {
        let spec = topology.spec();
        let Some(component) = spec.components.get(component) else {
            let mut filter = spec.rules.nodes.clone();
            let tolerated = spec.components.iter().flat_map(|c| &c.nodes.tolerations);
            filter.tolerations.extend(tolerated.cloned());
            return Self { filter, labels: Vec::new() };
        };
        let labels = required_spreads(component).filter(|over| matches!(over, Domain::Label(_)));
        Self { filter: spec.rules.nodes.and(&component.nodes), labels: labels.collect() }
    }

    pub fn allows(&self, cluster: &Cluster, node: NodeId) -> bool {
        self.filter.allows(&cluster.node(node).machine)
            && self.labels.iter().all(|label| cluster.place_of(node, label).is_some())
    }
}
