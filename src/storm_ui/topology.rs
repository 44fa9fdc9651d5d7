//! One topology's pages into the model.

use serde_json::{Map, Value};

use super::answers::{ComponentRow, TopologyPage, generic_resources};
use super::survey::Surveyed;
use super::{UiError, is_carried, streams};
use crate::files::Loaded;
use crate::files::storm::config::{ComponentDescription, Description, affects_scheduling, keys};
use crate::model::{ACKER, Request, Role, Topology, TopologyPlacement, TopologySpec, Worker};

pub(super) fn topology(
    surveyed: &Surveyed,
    running: &TopologyPlacement,
    window: u32,
    notices: &mut Vec<String>,
) -> Result<Topology, UiError> {
    let Surveyed { listed, page, .. } = surveyed;
    let name = &listed.name;
    let mut description = Description {
        source: name.clone(),
        name: name.clone(),
        config: config(surveyed),
        streams: streams::streams(surveyed, window, notices),
        ..Description::default()
    };
    let rows = page.spouts.iter().map(|row| (Role::Spout, row));
    for (role, row) in rows.chain(page.bolts.iter().map(|row| (Role::Bolt, row))) {
        if !row.id.starts_with("__") {
            description.components.push(component(role, row));
        } else if !is_carried(&row.id) && row.executors.count() > Some(0) {
            notices.push(format!(
                "`{name}`: Storm's own `{}` is left out, with what it reserves",
                row.id
            ));
        }
    }
    let heaviest = running
        .workers
        .iter()
        .map(|worker| heap_of(worker, &description, page))
        .fold(0.0, f64::max);
    if heaviest
        > number(&description.config, keys::HEAP_CAP)
            .unwrap_or(TopologySpec::new(name).max_worker_heap_mb.to_f64())
    {
        notices.push(format!(
            "`{name}`: max_worker_heap_mb is raised to {heaviest}, which a running worker has"
        ));
        description.config.insert(keys::HEAP_CAP.to_owned(), heaviest.into());
    }
    note_shared_memory(surveyed, notices);
    let Loaded { value, warnings } =
        description.to_topology().map_err(|report| UiError::Unusable {
            what: format!("`{name}`"),
            cause: format!("leave it out with --skip, or mend it in Storm\n{report}"),
        })?;
    notices.extend(
        warnings.diagnostics().iter().map(|it| format!("`{name}`: {}; {}", it.message, it.fix)),
    );
    Ok(value)
}

/// Only the keys that bear on scheduling, corrected by what really runs.
fn config(Surveyed { listed, page, .. }: &Surveyed) -> Map<String, Value> {
    let wanted = page.configuration.iter().filter(|(key, _)| affects_scheduling(key));
    let mut config: Map<String, Value> =
        wanted.map(|(key, value)| (key.clone(), value.clone())).collect();
    let acker = page.bolts.iter().find(|row| row.id == ACKER);
    let facts = [
        (keys::OWNER, listed.owner.clone().map(Value::from)),
        (keys::ACKERS, Some(acker.and_then(|row| row.executors.count()).unwrap_or(0).into())),
        (keys::ACKER_CPU, acker.and_then(|row| row.requested_cpu.0).map(Value::from)),
        (keys::ACKER_HEAP, acker.and_then(|row| row.requested_mem_on_heap.0).map(Value::from)),
        (keys::ACKER_OFF_HEAP, acker.and_then(|row| row.requested_mem_off_heap.0).map(Value::from)),
    ];
    config.extend(facts.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    config
}

fn component(role: Role, row: &ComponentRow) -> ComponentDescription {
    let custom = generic_resources(row.requested_generic_resources_comp.as_deref());
    let custom: Map<String, Value> =
        custom.map(|(name, units)| (name.to_owned(), units.into())).collect();
    ComponentDescription {
        tasks: row.tasks.count(),
        cpu: row.requested_cpu.0,
        heap_mb: row.requested_mem_on_heap.0,
        off_heap_mb: row.requested_mem_off_heap.0,
        config: Map::from_iter([(keys::RESOURCES.to_owned(), custom.into())]),
        ..ComponentDescription::new(&row.id, role, row.executors.count().unwrap_or(0))
    }
}

fn number(config: &Map<String, Value>, key: &str) -> Option<f64> {
    config.get(key)?.as_f64()
}

fn rows(page: &TopologyPage) -> impl Iterator<Item = &ComponentRow> {
    page.spouts.iter().chain(&page.bolts)
}

fn heap_of(worker: &Worker, description: &Description, page: &TopologyPage) -> f64 {
    let usual =
        number(&description.config, keys::HEAP).unwrap_or(Request::default().heap_mb.to_f64());
    let held = rows(page).filter_map(|row| Some((row, worker.executors.get(&row.id)?.len())));
    held.map(|(row, count)| row.requested_mem_on_heap.0.unwrap_or(usual) * count as f64)
        .sum::<f64>()
        .ceil()
}

/// Shared memory shows only in that workers are assigned more than their executors ask for.
fn note_shared_memory(Surveyed { listed, page, .. }: &Surveyed, notices: &mut Vec<String>) {
    let each = |row: &ComponentRow| {
        Some(
            (row.requested_mem_on_heap.0? + row.requested_mem_off_heap.0.unwrap_or(0.0))
                * row.executors.0?,
        )
    };
    let memory =
        page.workers.iter().flat_map(|it| [it.assigned_mem_on_heap.0, it.assigned_mem_off_heap.0]);
    let assigned: f64 = memory.flatten().sum();
    if let Some(asked) =
        rows(page).map(each).sum::<Option<f64>>().filter(|asked| assigned >= asked + 1.0)
    {
        notices.push(format!(
            "`{}`: Storm assigns it {:.0} MB more than its executors ask for; the UI does not list \
             shared memory, so add any under [[shared_memory]]",
            listed.name,
            assigned - asked
        ));
    }
}
