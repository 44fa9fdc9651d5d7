//! Merges a Flux file with its includes, and describes the topology that Flux would build.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::sheet::Field;
use crate::files::Report;
use crate::files::storm::config::{
    ComponentDescription, Description, Spot, affects_scheduling, keys,
};
use crate::files::storm::yaml::Node;
use crate::model::{Grouping, Keyword, Role, SpecPart, Stream};

const FILE_KEYS: [&str; 9] = [
    "name",
    "config",
    "includes",
    "components",
    "spouts",
    "bolts",
    "streams",
    "topologySource",
    "workerHooks",
];
const COMPONENT_KEYS: [&str; 13] = [
    "id",
    "className",
    "constructorArgs",
    "properties",
    "configMethods",
    "factory",
    "factoryArgs",
    "parallelism",
    "numTasks",
    "onHeapMemoryLoad",
    "offHeapMemoryLoad",
    "cpuLoad",
    "config",
];

/// Entries in the order in which their keys first came.
struct Listed<K, V> {
    positions: BTreeMap<K, usize>,
    entries: Vec<(K, V)>,
}

impl<K, V> Default for Listed<K, V> {
    fn default() -> Self {
        Self { positions: BTreeMap::new(), entries: Vec::new() }
    }
}

impl<K: Ord + Copy, V> Listed<K, V> {
    /// Adds an entry, or replaces one if `overrides`. Returns whether the key was there.
    fn put(&mut self, key: K, value: V, overrides: bool) -> bool {
        let position = *self.positions.entry(key).or_insert(self.entries.len());
        let was_there = position < self.entries.len();
        if !was_there {
            self.entries.push((key, value));
        } else if overrides {
            self.entries[position].1 = value;
        }
        was_there
    }
}

/// What the files state between them.
#[derive(Default)]
pub(super) struct Graph<'s> {
    pub name: Option<Field<'s>>,
    config: Listed<&'s str, Field<'s>>,
    spouts: Listed<&'s str, Field<'s>>,
    bolts: Listed<&'s str, Field<'s>>,
    /// By sender, receiver and stream id.
    streams: Listed<[&'s str; 3], Field<'s>>,
}

impl<'s> Graph<'s> {
    pub fn is_empty(&self) -> bool {
        self.spouts.entries.is_empty() && self.bolts.entries.is_empty()
    }

    pub fn merge(&mut self, file: Field<'s>, overrides: bool, report: &mut Report) {
        if !file.node.is_null() && file.node.map().is_none() {
            file.error(
                report,
                "this is not a Flux file",
                "start it with keys such as `name:` or `config:`",
            );
        }
        file.warn_of_unknown_keys(&FILE_KEYS, report);
        let objects = ["components", "workerHooks"].into_iter().filter_map(|key| file.get(key));
        for field in objects.filter(|field| !field.node.is_null()) {
            let message = format!("`{}` is left out: these Java objects are not placed", field.key);
            field.warn(report, &message, "count what they use in the spouts' and bolts' requests");
        }
        self.name =
            if overrides { file.get("name").or(self.name) } else { self.name.or(file.get("name")) };
        for entry in file.entries("config", report) {
            self.config.put(entry.key, entry, overrides);
        }
        for (key, merged) in [("spouts", &mut self.spouts), ("bolts", &mut self.bolts)] {
            let mut own = Listed::default();
            for component in file.maps(key, report) {
                let Some(id) = required_text(component, "id", report) else { continue };
                if own.put(id, component, true) {
                    let message = format!("`{id}` is listed again, and replaces the earlier entry");
                    component.warn(report, &message, "remove one of the two, or change its id");
                }
            }
            own.entries
                .into_iter()
                .for_each(|(id, component)| _ = merged.put(id, component, overrides));
        }
        for stream in file.maps("streams", report) {
            stream.warn_of_unknown_keys(&["name", "from", "to", "grouping"], report);
            let ends = ["from", "to"].map(|key| required_text(stream, key, report));
            let id =
                stream.node.get("grouping").and_then(|grouping| grouping.get("streamId")?.text());
            if let [Some(from), Some(to)] = ends {
                self.streams.put([from, to, id.unwrap_or("default")], stream, true);
            }
        }
    }

    /// Adds the configuration, the components and the streams.
    pub fn describe(&self, description: &mut Description, report: &mut Report) {
        let config = self.config.entries.iter().map(|&(_, entry)| entry);
        description.config = read_config(config, SpecPart::Whole, description, report);
        let fed: BTreeSet<_> = self.streams.entries.iter().map(|([_, to, _], _)| *to).collect();
        let spouts = self.spouts.entries.iter().map(|entry| (Role::Spout, entry));
        let bolts = self.bolts.entries.iter().map(|entry| (Role::Bolt, entry));
        for (role, &(id, field)) in spouts.chain(bolts) {
            if role == Role::Spout || fed.contains(id) || self.spouts.positions.contains_key(id) {
                add_component(id, role, field, description, report);
            } else {
                let message =
                    format!("no stream enters the bolt `{id}`, so it is left out, as in Flux");
                field.warn(report, &message, "add a stream to it, or remove it");
            }
        }
        for &([from, to, _], field) in &self.streams.entries {
            if self.spouts.positions.contains_key(to) {
                field.error(
                    report,
                    &format!("a stream cannot enter the spout `{to}`"),
                    "send it to a bolt",
                );
            } else if self.bolts.positions.contains_key(from) && !fed.contains(from) {
                let message =
                    format!("this stream leaves the bolt `{from}`, which no stream enters");
                field.error(report, &message, "add a stream to that bolt, or remove this one");
            }
            let part = SpecPart::Stream(description.streams.len());
            note_places(field, part, &[("from", "from"), ("to", "to")], description);
            description.streams.push(Stream::new(
                from,
                to,
                grouping(field, report).unwrap_or_default(),
            ));
        }
    }
}

fn required_text<'s>(map: Field<'s>, key: &'s str, report: &mut Report) -> Option<&'s str> {
    map.require(key, report)?.text(report)
}

/// `fields` pairs our name for each field with Flux's.
fn note_places<'s>(
    map: Field<'s>,
    part: SpecPart,
    fields: &[(&'static str, &'s str)],
    description: &mut Description,
) {
    let stated = fields.iter().filter_map(|&(ours, key)| Some((ours, map.get(key)?)));
    for (ours, field) in stated.chain([(Spot::WHOLE, map)]) {
        description.places.insert(Spot::Field(part, ours), field.place());
    }
}

/// Of the keys that do not bear on scheduling, only the names are kept.
fn read_config<'s>(
    entries: impl IntoIterator<Item = Field<'s>>,
    part: SpecPart,
    description: &mut Description,
    report: &mut Report,
) -> Map<String, Value> {
    let read = |entry: Field<'s>| {
        if keys::USED.contains(&entry.key) {
            entry.is_resolved(report);
        }
        description.places.insert(Spot::Key(part, entry.key.to_owned()), entry.place());
        let value = affects_scheduling(entry.key).then(|| entry.node.to_json());
        (entry.key.to_owned(), value.unwrap_or_default())
    };
    entries.into_iter().map(read).collect()
}

fn add_component(
    id: &str,
    role: Role,
    field: Field<'_>,
    description: &mut Description,
    report: &mut Report,
) {
    field.warn_of_unknown_keys(&COMPONENT_KEYS, report);
    let part = SpecPart::Component(description.components.len());
    let fields =
        [("parallelism", "parallelism"), ("tasks", "numTasks"), ("heap_mb", "onHeapMemoryLoad")];
    note_places(field, part, &fields, description);
    let whole = |node: &Node| node.number().filter(|&number| f64::from(number as i32) == number);
    let positive = |node: &Node| whole(node).filter(|&number| number >= 1.0);
    let parallelism =
        field.get("parallelism").and_then(|it| it.read("a whole number above 0", report, positive));
    let tasks = field.get("numTasks").and_then(|it| it.read("a whole number", report, whole));
    let [cpu, heap_mb, off_heap_mb] =
        ["cpuLoad", "onHeapMemoryLoad", "offHeapMemoryLoad"].map(|key| {
            field.get(key)?.read("a number", report, Node::number).filter(|&load| load >= 0.0)
        });
    if off_heap_mb.is_some() && heap_mb.is_none() {
        let message = format!("the `offHeapMemoryLoad` of `{id}` is left out, as in Flux");
        field.warn(report, &message, "set `onHeapMemoryLoad` too");
    }
    let config = read_config(field.entries("config", report), part, description, report);
    description.components.push(ComponentDescription {
        tasks: tasks.filter(|&tasks| tasks >= 1.0).map(|tasks| tasks as u32),
        cpu,
        heap_mb,
        off_heap_mb: heap_mb.and(off_heap_mb),
        config,
        ..ComponentDescription::new(id, role, parallelism.map_or(1, |hint| hint as u32))
    });
}

fn grouping(stream: Field<'_>, report: &mut Report) -> Option<Grouping> {
    let grouping = stream.require("grouping", report)?;
    grouping.read("a map with a `type`", report, Node::map)?;
    grouping.warn_of_unknown_keys(&["type", "streamId", "args", "customClass"], report);
    let wanted = "one of SHUFFLE, LOCAL_OR_SHUFFLE, FIELDS, ALL, GLOBAL, DIRECT, NONE and CUSTOM";
    grouping.require("type", report)?.read(wanted, report, |node| Grouping::from_word(node.text()?))
}
