//! The cluster file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::health::read_health;
use super::hosts::read_hosts;
use super::load::{read_load, read_pair, read_weighers};
use super::lookup::{Dependencies, Lookup};
#[cfg(feature = "import")]
use super::rack_map::MapSource;
use super::reader::{Complaint, Document, Table, Value};
use super::report::printable;
use super::service::{read_nightly, read_service};
use super::sharing::{
    read_cell, read_class, read_fairness, read_limits, read_owner, read_preemption, read_queue,
};
use super::strategy::read_strategy;
#[cfg(not(feature = "import"))]
use super::without_import::MapSource;
use super::{Diagnostic, Kind, Loaded, Report, Severity};
use crate::model::limits::{MAX_LABELS, MAX_NODES, MAX_SLOTS, MAX_SLOTS_PER_NODE};
use crate::model::{
    Cluster, ClusterSpec, DEFAULT_RACK, FIRST_PORT, Fault, Machine, Node, NodeState, RackSpec,
    Resources, Scheduling, SpecPart, excess, unlisted_resources,
};

const RACK_MAP: &str = "rack_map";

/// Reads text of any origin, which may therefore name no map and no script.
pub(super) fn read(document: &Document<'_>) -> Result<Loaded<Cluster>, Report> {
    read_mapped(document, None)
}

/// Reads the file at `path`, and asks its map if it names one.
pub(super) fn read_local(
    document: &Document<'_>,
    path: &Path,
    dependencies: &mut Dependencies,
) -> Result<Loaded<Cluster>, Report> {
    let mut report = Report::default();
    let lookup = look_up(document, path, dependencies)?.and_then(|it| report.absorb(Ok(it)));
    let cluster = report.absorb(read_mapped(document, lookup.as_ref()));
    report.conclude(cluster)
}

/// What the map of the file at `path` says about its hosts; `None` if it names no map.
pub(super) fn look_up(
    document: &Document<'_>,
    path: &Path,
    dependencies: &mut Dependencies,
) -> Result<Option<Loaded<Lookup>>, Report> {
    if !document.has(RACK_MAP) {
        return Ok(None);
    }
    Kind::Cluster.expect(document)?;
    let read = |file: &mut Table<'_, '_>| read_spec(file, String::new(), None);
    let (spec, source) = document.read(read, |both, _| Some(both))?.value;
    let folder = path.parent().unwrap_or(path);
    source.map(|source| source.look_up(folder, &spec, dependencies)).transpose()
}

/// Reads a cluster whose map, if it names one, has been asked already.
pub(super) fn read_mapped(
    document: &Document<'_>,
    lookup: Option<&Lookup>,
) -> Result<Loaded<Cluster>, Report> {
    Kind::Cluster.expect(document)?;
    if lookup.is_none() && document.has(RACK_MAP) {
        let message = "only a cluster file on the local disk may name a rack map or a script";
        let fix = "list the nodes under [[racks]]; `rackwise import racks` writes that from a map";
        return Err(Diagnostic::error(document.place_of(RACK_MAP), message, fix).into());
    }
    let stem = Path::new(document.name).file_stem().and_then(|stem| stem.to_str());
    let default_name = printable(stem.unwrap_or("cluster"), 40);
    document.read(
        |file| read_spec(file, default_name, lookup).0,
        |spec, reader| {
            reader.trace(Severity::Warning, &unlisted_resources(&spec));
            reader.accept(Cluster::new(spec))
        },
    )
}

fn read_spec(
    file: &mut Table<'_, '_>,
    default_name: String,
    lookup: Option<&Lookup>,
) -> (ClusterSpec, Option<MapSource>) {
    let name = file.get("name", Value::name).unwrap_or(default_name);
    let scheduling = file.get("scheduling", |value| value.table(read_scheduling));
    let mut racks = Racks::new(lookup);
    file.each("racks", |table| racks.read_rack(table));
    file.each("nodes", |table| racks.read_group(table, None));
    let source = file.get(RACK_MAP, |value| {
        lookup.iter().flat_map(|it| it.mismatches(&racks.unmapped)).for_each(|it| value.warn(it));
        MapSource::read(value)
    });
    if racks.groups == 0 {
        let fix = "add a [[racks.nodes]] table; if there was one, the file was cut off";
        file.complain(Severity::Error, Complaint::new("the cluster has no nodes", fix));
    }
    let owners = file.list("owners", SpecPart::Owner, read_owner);
    let classes = file.list("classes", SpecPart::Class, read_class);
    let spec = ClusterSpec {
        name,
        scheduling: Scheduling { classes, ..scheduling.unwrap_or_default() },
        racks: racks.racks,
        owners,
        cells: file.list("cells", SpecPart::Cell, read_cell),
        service: file.get("service", |value| value.table(read_service)).unwrap_or_default(),
        nightly: file.get("rebalance", |value| value.table(read_nightly)?),
    };
    (spec, source)
}

fn read_scheduling(table: &mut Table<'_, '_>) -> Scheduling {
    table.becomes(SpecPart::Scheduling);
    Scheduling {
        min_worker_cpu: table.get("min_worker_cpu", Value::amount).unwrap_or_default(),
        strategy: read_strategy(table),
        weighers: table.get("weighers", |value| value.table(read_weighers)).unwrap_or_default(),
        load: table.get("load", |value| value.table(read_load)).unwrap_or_default(),
        fairness: read_fairness(table),
        default_class: table.get("default_class", Value::name),
        preemption: table.get("preemption", read_preemption).unwrap_or_default(),
        limits: table.get("limits", |value| value.table(read_limits)).unwrap_or_default(),
        queue: table.get("queue", |value| value.table(read_queue)).unwrap_or_default(),
        health: table.get("health", |value| value.table(read_health)).unwrap_or_default(),
        ..Scheduling::default()
    }
}

/// What a rack passes on to its groups.
#[derive(Clone, Default)]
struct Traits {
    labels: BTreeMap<String, String>,
    taints: BTreeSet<String>,
    state: NodeState,
}

impl Traits {
    fn read(table: &mut Table<'_, '_>) -> Self {
        let labels = table.get("labels", |value| value.map("labels", MAX_LABELS, Value::name));
        let taints = table.get("taints", |value| {
            value.unless(excess("taints", value.items().len() as u64, MAX_LABELS))?;
            value.names()
        });
        let state = table.get("state", Value::keyword).unwrap_or_default();
        Self { labels: labels.unwrap_or_default(), taints: taints.unwrap_or_default(), state }
    }

    /// These traits, with a group's own on top.
    fn with(&self, own: &Self) -> Self {
        let mut all = self.clone();
        all.labels.extend(own.labels.clone());
        all.taints.extend(own.taints.clone());
        all.state = all.state.max(own.state);
        all
    }
}

/// The racks read so far, with the totals that are checked before each group is expanded.
#[derive(Default)]
struct Racks<'l> {
    racks: Vec<RackSpec>,
    /// Of each rack.
    traits: Vec<Traits>,
    positions: BTreeMap<String, usize>,
    lookup: Option<&'l Lookup>,
    /// The racks in which the map puts a node.
    mapped_racks: BTreeSet<&'l str>,
    /// The hosts that are in no rack, in the file or in its map.
    unmapped: BTreeSet<String>,
    groups: usize,
    nodes: usize,
    slots: u64,
}

impl<'l> Racks<'l> {
    fn new(lookup: Option<&'l Lookup>) -> Self {
        let mapped = lookup.into_iter().flat_map(|lookup| lookup.racks.values());
        Self { lookup, mapped_racks: mapped.map(String::as_str).collect(), ..Self::default() }
    }

    fn read_rack(&mut self, table: &mut Table<'_, '_>) {
        let groups_before = self.groups;
        table.becomes(SpecPart::Rack(self.racks.len()));
        let name = table.require("name", "\"r01\"", Value::name).unwrap_or_default();
        let cell = table.get("cell", Value::name);
        let rack = self.add(&name, Traits::read(table));
        self.racks[rack].cell = cell;
        table.each("nodes", |group| self.read_group(group, Some(rack)));
        let is_filled_later = self.mapped_racks.contains(name.as_str())
            || self.lookup.is_some() && name == DEFAULT_RACK;
        if self.groups == groups_before && !is_filled_later {
            let fix = match self.lookup {
                Some(_) => "name it as the rack map does, with any leading slash, or remove it",
                None => "add a [[racks.nodes]] table below it, or remove it",
            };
            let message = format!("rack `{name}` has no nodes");
            table.complain(Severity::Warning, Complaint::new(message, fix));
        }
    }

    fn add(&mut self, name: &str, traits: Traits) -> usize {
        self.positions.entry(name.to_owned()).or_insert(self.racks.len());
        self.racks.push(RackSpec::new(name, Vec::new()));
        self.traits.push(traits);
        self.racks.len() - 1
    }

    /// The rack of a host that is listed outside any.
    fn rack_of(&mut self, host: &str) -> usize {
        let mapped = self.lookup.and_then(|lookup| lookup.racks.get(host));
        if mapped.is_none() && self.lookup.is_some() {
            self.unmapped.insert(host.to_owned());
        }
        let name = mapped.map_or(DEFAULT_RACK, String::as_str);
        self.positions.get(name).copied().unwrap_or_else(|| self.add(name, Traits::default()))
    }

    fn read_group(&mut self, table: &mut Table<'_, '_>, rack: Option<usize>) {
        self.groups += 1;
        let hosts = table.require("hosts", "\"n[01-20]\"", |value| {
            value
                .unless((value.items().len() == 0).then(|| Fault::Empty { key: "hosts".into() }))?;
            read_hosts(value, "nodes", self.nodes, MAX_NODES)
        });
        let hosts = hosts.unwrap_or_default();
        self.nodes += hosts.len();
        let instance = table.get("instance", Value::name);
        let capacity = Resources {
            cpu: table.require("cpu", "3200", Value::amount).unwrap_or_default(),
            memory_mb: table.require("memory_mb", "\"128 GiB\"", Value::amount).unwrap_or_default(),
            custom: table.get("resources", Value::amounts).unwrap_or_default(),
        };
        let raw = read_pair(table, "raw", Default::default(), Value::amount);
        let ports = self.read_ports(table, hosts.len()).unwrap_or_default();
        let own = Traits::read(table);
        let mut by_rack = BTreeMap::new();
        for host in hosts {
            let rack = rack.unwrap_or_else(|| self.rack_of(&host));
            let (machine, state) = by_rack.entry(rack).or_insert_with(|| {
                table.becomes(SpecPart::Node(rack, self.racks[rack].nodes.len()));
                let Traits { labels, taints, state } = self.traits[rack].with(&own);
                let (capacity, ports) = (capacity.clone(), ports.clone());
                (Arc::new(Machine { capacity, raw, ports, labels, taints }), state)
            });
            let name = instance.as_ref().map_or_else(|| host.clone(), |it| format!("{host}/{it}"));
            let node = Node { name, host, state: *state, machine: Arc::clone(machine) };
            self.racks[rack].nodes.push(node);
        }
    }

    fn read_ports(&mut self, table: &mut Table<'_, '_>, nodes: usize) -> Option<BTreeSet<u16>> {
        let read_slots = |value: &Value<'_, '_>| value.whole(MAX_SLOTS_PER_NODE as u32);
        let Some(list) = table.value("ports") else {
            return table.require("slots", "4", |value| {
                let slots = read_slots(value)? as usize;
                self.count_slots(value, nodes, slots)?;
                (nodes > 0).then(|| (FIRST_PORT..).take(slots).collect())
            });
        };
        let listed = list.items().len();
        if let Some(slots) = table.get("slots", read_slots).filter(|&n| n as usize != listed) {
            let message = format!("`slots` is {slots}, but `ports` lists {listed}");
            return list.reject(Complaint::new(message, "keep `slots` or `ports`, not both"));
        }
        self.count_slots(&list, nodes, listed)?;
        Some(read_port_list(&list))
    }

    fn count_slots(&mut self, value: &Value<'_, '_>, nodes: usize, each: usize) -> Option<()> {
        let total = self.slots + nodes as u64 * each as u64;
        value.unless(excess("slots", total, MAX_SLOTS))?;
        self.slots = total;
        if each == 0 {
            let fix = "give them slots, or set `state = \"cordoned\"` to keep new work away";
            value.warn(Complaint::new("these nodes have no slots, so they run nothing", fix));
        }
        Some(())
    }
}

fn read_port_list(list: &Value<'_, '_>) -> BTreeSet<u16> {
    let mut ports = BTreeSet::new();
    for item in list.items() {
        match item.whole(u16::MAX.into()) {
            Some(0) => item.reject(Complaint::new("0 is not a port", "use 1 to 65535")),
            Some(port) if !ports.insert(port as u16) => {
                item.reject(Fault::Duplicate { kind: "port", name: port.to_string() })
            }
            _ => Some(()),
        };
    }
    ports
}
