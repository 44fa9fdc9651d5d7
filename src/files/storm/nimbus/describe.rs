//! From the decoded files to a topology in Storm's terms, in an order that no hash decides.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use serde_json::{Map, Value};

use super::code::{Code, Declared};
use super::{COPY_AGAIN, MAX_CONF_BYTES};
use crate::files::storm::config::{ComponentDescription, Description, affects_scheduling};
use crate::files::{Diagnostic, Place, Report, Severity};
use crate::model::limits::MAX_AMOUNT;
use crate::model::{Amount, Grouping, Role, SharedMemory, Stream};
use crate::wording::counted;

pub(super) const NAME: &str = "topology.name";

/// The keys of a JSON object that bear on scheduling. The rest may be secrets, and are not kept.
pub(super) fn scheduling_keys(json: &[u8]) -> serde_json::Result<Map<String, Value>> {
    let all: Option<BTreeMap<String, &serde_json::value::RawValue>> = serde_json::from_slice(json)?;
    let kept = all.into_iter().flatten().filter(|(key, _)| key == NAME || affects_scheduling(key));
    kept.map(|(key, value)| Ok((key, serde_json::from_str(value.get())?))).collect()
}

/// Fills in a description's components, streams and shared memory.
pub(super) fn describe(code: Code, description: &mut Description, report: &mut Report) {
    let Code { components, users, regions } = code;
    let mut notes = Notes { place: Place::file(&description.source), report };
    let (system, components): (Vec<_>, Vec<_>) =
        components.into_iter().partition(|each| is_of_system(&each.id));
    if !system.is_empty() {
        let ids: BTreeSet<_> = system.iter().map(|each| each.id.as_str()).collect();
        let message =
            format!("left out Storm's own components: {}", Vec::from_iter(ids).join(", "));
        notes.add(Severity::Warning, &message, "ackers follow `topology.acker.executors`");
    }
    let components = upstream_first(components);
    let positions: Positions<'_> = components.iter().map(|each| &*each.id).zip(0..).collect();
    let mut conf_bytes = 0;
    description.components =
        components.iter().map(|each| component(each, &mut conf_bytes, &mut notes)).collect();
    description.streams = streams(&components, &positions, &mut notes);
    description.shared_memory = shared_memory(users, &regions, &positions, &mut notes);
}

type Positions<'c> = BTreeMap<&'c str, usize>;

struct Notes<'r> {
    place: Place,
    report: &'r mut Report,
}

impl Notes<'_> {
    fn add(&mut self, severity: Severity, message: &str, fix: &str) {
        self.report.add(Diagnostic::new(severity, self.place.clone(), message, fix));
    }
}

fn is_of_system(id: &str) -> bool {
    id.starts_with("__")
}

/// The spouts, then the bolts by their distance from a spout, then those that no spout feeds.
fn upstream_first(mut components: Vec<Declared>) -> Vec<Declared> {
    components.sort_by(|one, other| (one.role, &one.id).cmp(&(other.role, &other.id)));
    let mut receivers = BTreeMap::<&str, Vec<usize>>::new();
    for (index, component) in components.iter().enumerate() {
        for input in &component.inputs {
            receivers.entry(&input.from).or_default().push(index);
        }
    }
    let spouts = components.partition_point(|each| each.role == Role::Spout);
    let (mut queue, mut ranks) = (VecDeque::from_iter(0..spouts), vec![None; components.len()]);
    let mut reached = 0..;
    while let Some(index) = queue.pop_front() {
        if ranks[index].is_none() {
            ranks[index] = reached.next();
            queue.extend(
                receivers.get_mut(&*components[index].id).map(mem::take).unwrap_or_default(),
            );
        }
    }
    let mut ranked: Vec<_> = ranks.into_iter().zip(components).collect();
    ranked.sort_by_key(|(rank, _)| rank.unwrap_or(usize::MAX));
    ranked.into_iter().map(|(_, component)| component).collect()
}

fn component(
    declared: &Declared,
    conf_bytes: &mut u64,
    notes: &mut Notes<'_>,
) -> ComponentDescription {
    let Declared { id, role, parallelism_hint, json_conf, .. } = declared;
    // A hint below 1 becomes 0, which the model refuses.
    let parallelism = parallelism_hint.map_or(1, |hint| hint.try_into().unwrap_or(0));
    let mut component = ComponentDescription::new(id, *role, parallelism);
    let Some(json) = json_conf.as_deref().filter(|json| !json.trim().is_empty()) else {
        return component;
    };
    let config = (json.len() as u64 <= MAX_CONF_BYTES).then(|| scheduling_keys(json.as_bytes()));
    let fault = match config {
        Some(Ok(mut config)) => {
            config.remove(NAME);
            *conf_bytes += config.values().map(|it| it.to_string().len() as u64).sum::<u64>();
            if *conf_bytes <= MAX_CONF_BYTES {
                component.config = config;
                return component;
            }
            too_large()
        }
        Some(Err(error)) => super::not_an_object(&error),
        None => too_large(),
    };
    notes.add(Severity::Error, &format!("the configuration of `{id}` {fault}"), COPY_AGAIN);
    component
}

fn too_large() -> String {
    format!("goes beyond the limit of {} MiB", MAX_CONF_BYTES >> 20)
}

fn streams(
    components: &[Declared],
    positions: &Positions<'_>,
    notes: &mut Notes<'_>,
) -> Vec<Stream> {
    let inputs =
        components.iter().flat_map(|to| to.inputs.iter().map(move |input| (input, &to.id)));
    let (system, mut inputs): (Vec<_>, Vec<_>) =
        inputs.partition(|(input, _)| is_of_system(&input.from) || is_of_system(&input.stream));
    if !system.is_empty() {
        let message = format!("left out {} of Storm's own", counted(system.len(), "stream"));
        notes.add(
            Severity::Warning,
            &message,
            "ticks and acknowledgements do not count as traffic",
        );
    }
    inputs.sort_by_key(|&(input, to)| {
        (positions.get(&*input.from), positions.get(to.as_str()), &input.stream)
    });
    let mut streams = Vec::new();
    for (input, to) in inputs {
        if input.grouping.is_none() {
            let message = format!("the grouping from `{}` to `{to}` is unknown", input.from);
            notes.add(Severity::Warning, &message, "it counts as `custom`");
        }
        streams.push(Stream::new(&input.from, to, input.grouping.unwrap_or(Grouping::Custom)));
    }
    streams
}

/// A region that nothing uses is never charged, so it is left out.
fn shared_memory(
    users: BTreeMap<String, BTreeSet<String>>,
    regions: &BTreeMap<String, [f64; 3]>,
    positions: &Positions<'_>,
    notes: &mut Notes<'_>,
) -> Vec<SharedMemory> {
    let position = |id: &String| positions.get(id.as_str());
    let mut all = Vec::new();
    for (name, users) in users {
        let sizes = regions.get(&name).map(|sizes| sizes.map(Amount::from_f64));
        let Some([Some(heap_mb), Some(off_heap_worker_mb), Some(off_heap_node_mb)]) = sizes else {
            let message = format!("shared memory `{name}` has no size from 0 to {MAX_AMOUNT} MB");
            notes.add(Severity::Error, &message, "correct it in the topology's code");
            continue;
        };
        let mut components = Vec::from_iter(users);
        components.sort_by_key(position);
        all.push(SharedMemory { name, components, heap_mb, off_heap_worker_mb, off_heap_node_mb });
    }
    all.sort_by_cached_key(|region| region.components.iter().map(position).collect::<Vec<_>>());
    all
}
