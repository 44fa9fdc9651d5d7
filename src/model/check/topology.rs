use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Findings, excess, name_fault, parts, range_fault};
use crate::model::limits::{
    MAX_COMPONENTS, MAX_CUSTOM_RESOURCES, MAX_EXECUTORS, MAX_LISTED_HOSTS, MAX_RATE, MAX_STREAMS,
};
use crate::model::{
    ACKER, Ackers, Amount, Component, Domain, Fault, Invalid, Location, NodeFilter, Request, Role,
    Rules, SpecPart, TopologySpec,
};

const RESERVED_PREFIX: &str = "__";

pub(in crate::model) fn check_topology(spec: &TopologySpec) -> Result<(), Invalid> {
    let mut found = Findings::default();
    found.names(SpecPart::Whole.key("name"), [&spec.name]);
    found.names(SpecPart::Whole.key("owner"), [&spec.owner]);
    for (key, name) in [("class", &spec.class), ("pool", &spec.pool), ("cell", &spec.cell)] {
        found.names(SpecPart::Whole.key(key), name);
    }
    found.totals(spec);
    found.unique_names(
        "component",
        parts(&spec.components, SpecPart::Component).map(|(part, each)| (part.key("id"), &each.id)),
    );
    for (part, component) in parts(&spec.components, SpecPart::Component) {
        found.component(part, component);
    }
    if !spec.components.iter().any(|component| component.role == Role::Spout) {
        found.add(SpecPart::Whole.key("spouts"), Fault::NoSpout);
    }
    for (part, stream) in parts(&spec.streams, SpecPart::Stream) {
        found.add(part.key("rate"), stream.rate.and_then(|r| range_fault("rate", r, MAX_RATE)));
    }
    found.request(SpecPart::Acker, &spec.acker);
    found.shared_memory(spec);
    found.references(spec);
    found.heap_cap(spec);
    found.rules(&spec.rules);
    found.finish()
}

impl Findings {
    fn totals(&mut self, spec: &TopologySpec) {
        let whole = |key| SpecPart::Whole.key(key);
        let (components, streams) = (spec.components.len() as u64, spec.streams.len() as u64);
        self.add(whole("bolts"), excess("components", components, MAX_COMPONENTS));
        self.add(whole("streams"), excess("streams", streams, MAX_STREAMS));

        let requests = spec.components.iter().map(|each| &each.request).chain([&spec.acker]);
        let custom: BTreeSet<_> = requests.flat_map(|request| request.custom.keys()).collect();
        let fault = excess("custom resources", custom.len() as u64, MAX_CUSTOM_RESOURCES);
        self.add(whole("resources"), fault);

        let mut counts: Vec<_> = parts(&spec.components, SpecPart::Component)
            .map(|(part, component)| (component.executors(), part.key("parallelism")))
            .collect();
        if let Ackers::Count(count) = spec.ackers {
            counts.push((count, whole("ackers")));
        }
        let total = counts.iter().map(|&(count, _)| u64::from(count)).sum();
        if let Some(&(_, largest)) = counts.iter().max() {
            self.add(largest, excess("executors", total, MAX_EXECUTORS as usize));
        }
    }

    fn component(&mut self, part: SpecPart, component: &Component) {
        if component.id.starts_with(RESERVED_PREFIX) {
            self.add(part.key("id"), Fault::ReservedId { id: component.id.clone() });
        }
        for (key, count) in [
            ("parallelism", Some(component.parallelism)),
            ("tasks", component.tasks),
            ("max_per_node", component.max_per_node),
            ("max_per_rack", component.max_per_rack),
        ] {
            self.add(part.key(key), (count == Some(0)).then_some(Fault::Zero { key }));
        }
        self.request(part, &component.request);
        self.filter(part, &component.nodes);
        let mut domains = BTreeSet::new();
        for spread in &component.spread {
            let at = part.key(spread.key());
            self.domain(at, &spread.over);
            if !domains.insert(&spread.over) {
                self.add(at, Fault::Duplicate { kind: "spread", name: spread.over.to_string() });
            }
        }
    }

    fn request(&mut self, part: SpecPart, request: &Request) {
        let Request { cpu, heap_mb, off_heap_mb, ref custom, limits } = *request;
        self.cpu_and_memory(part.key("limits"), limits);
        self.amounts(part, &[("cpu", cpu), ("heap_mb", heap_mb), ("off_heap_mb", off_heap_mb)]);
        self.custom_resources(part.key("resources"), custom);
    }

    fn filter(&mut self, part: SpecPart, filter: &NodeFilter) {
        self.names(part.key("tolerations"), &filter.tolerations);
        for (label, values) in &filter.selector {
            self.names(part.key("selector"), values.iter().chain([label]));
            if values.is_empty() {
                self.add(part.key("selector"), Fault::Empty { key: label.clone() });
            }
        }
    }

    fn domain(&mut self, at: Location, domain: &Domain) {
        if let Domain::Label(label) = domain {
            self.add(at, name_fault(label));
        }
    }

    fn shared_memory(&mut self, spec: &TopologySpec) {
        let regions = || parts(&spec.shared_memory, SpecPart::SharedMemory);
        let names = regions().map(|(part, region)| (part.key("name"), &region.name));
        self.unique_names("shared memory", names);
        for (part, region) in regions() {
            if region.components.is_empty() {
                self.add(part.key("components"), Fault::Empty { key: "components".into() });
            }
            let amounts = [
                ("heap_mb", region.heap_mb),
                ("off_heap_worker_mb", region.off_heap_worker_mb),
                ("off_heap_node_mb", region.off_heap_node_mb),
            ];
            self.amounts(part, &amounts);
        }
    }

    fn references(&mut self, spec: &TopologySpec) {
        let ids = || spec.components.iter().map(|component| component.id.as_str());
        let known: FxHashSet<_> = ids().collect();
        let ends = parts(&spec.streams, SpecPart::Stream).flat_map(|(part, stream)| {
            [(part.key("from"), &stream.from), (part.key("to"), &stream.to)]
        });
        let users =
            parts(&spec.shared_memory, SpecPart::SharedMemory).flat_map(|(part, region)| {
                region.components.iter().map(move |id| (part.key("components"), id))
            });
        let kept_apart = spec.rules.incompatible.iter().flat_map(|(one, other)| [one, other]);
        let kept_apart = kept_apart.map(|id| (SpecPart::Whole.key("incompatible"), id));
        for (at, id) in ends.chain(users).chain(kept_apart) {
            if known.contains(id.as_str()) {
                continue;
            }
            let fault = if id.starts_with(RESERVED_PREFIX) {
                Fault::ReservedId { id: id.clone() }
            } else {
                let near = self.speller.near(id, ids()).map(str::to_owned);
                Fault::UnknownComponent { id: id.clone(), near }
            };
            self.add(at, fault);
        }
    }

    fn heap_cap(&mut self, spec: &TopologySpec) {
        let (key, cap_mb) = ("max_worker_heap_mb", spec.max_worker_heap_mb);
        self.amounts(SpecPart::Whole, &[(key, cap_mb)]);
        if cap_mb == Amount::ZERO {
            return self.add(SpecPart::Whole.key(key), Fault::Zero { key });
        }
        let mut shared = FxHashMap::<&str, Amount>::default();
        for region in &spec.shared_memory {
            for id in region.components.iter().collect::<BTreeSet<_>>() {
                *shared.entry(id).or_default() += region.heap_mb;
            }
        }
        let acker =
            (spec.ackers != Ackers::Count(0)).then_some((SpecPart::Acker, ACKER, &spec.acker));
        let components = parts(&spec.components, SpecPart::Component)
            .map(|(part, component)| (part, component.id.as_str(), &component.request));
        for (part, id, request) in components.chain(acker) {
            let shared_mb = shared.get(id).copied().unwrap_or_default();
            let heap_mb = request.heap_mb + shared_mb;
            if heap_mb > cap_mb {
                let fault = Fault::AboveHeapCap { id: id.to_owned(), heap_mb, shared_mb, cap_mb };
                self.add(part.key("heap_mb"), fault);
            }
        }
    }

    fn rules(&mut self, rules: &Rules) {
        self.filter(SpecPart::Whole, &rules.nodes);
        if let Some(domain) = &rules.within_one {
            self.domain(SpecPart::Whole.key("within_one"), domain);
        }
        for (key, hosts) in rules.host_lists() {
            self.names(SpecPart::Whole.key(key), hosts);
            self.add(
                SpecPart::Whole.key(key),
                excess("hosts", hosts.len() as u64, MAX_LISTED_HOSTS),
            );
        }
        let favoured: FxHashSet<_> = rules.favoured_hosts.iter().collect();
        for host in rules.unfavoured_hosts.iter().filter(|host| favoured.contains(host)) {
            let fault = Fault::FavouredAndUnfavoured { host: host.clone() };
            self.clash(
                SpecPart::Whole.key("unfavoured_hosts"),
                SpecPart::Whole.key("favoured_hosts"),
                fault,
            );
        }
    }
}
