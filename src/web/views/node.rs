//! Nodes: one with its workers, or many in a table.

use maud::{Markup, html};

use super::summary::fill_tiles;
use crate::api::{WorkerReport, WorkerState};
use crate::model::{Amount, CpuMemory, Exclusion, Node, NodeId, NodeState, Worker, keywords};
use crate::placement::footprint;
use crate::web::parts::{
    Tone, badge, bar, cores, facts, figure_column, memory, message, meter, moment, nothing, table,
    text_column, tile,
};
use crate::web::scene::Resident;
use crate::web::sheet::Sheet;
use crate::wording::{counted, held, percent};

keywords! {
    /// Why a node takes no work, the gravest first.
    pub(in crate::web) enum Condition {
        Dead = "dead",
        Draining = "draining",
        Blacklisted = "blacklisted",
        Stale = "stale",
        Lagging = "lagging",
        Cordoned = "cordoned",
    }
}

impl Condition {
    pub fn of(sheet: &Sheet<'_>, node: NodeId) -> Option<Self> {
        Self::all_of(sheet, node).min()
    }

    fn all_of(sheet: &Sheet<'_>, node: NodeId) -> impl Iterator<Item = Self> {
        let by_state = match sheet.scene.cluster.node(node).state {
            NodeState::Active => None,
            NodeState::Cordoned => Some(Self::Cordoned),
            NodeState::Draining => Some(Self::Draining),
            NodeState::Dead => Some(Self::Dead),
        };
        let by_health = sheet.reading(node).excluded.map(|exclusion| match exclusion {
            Exclusion::Stale => Self::Stale,
            Exclusion::Lagging => Self::Lagging,
            Exclusion::Blacklisted => Self::Blacklisted,
        });
        by_state.into_iter().chain(by_health)
    }

    fn tone(self) -> Tone {
        match self {
            Self::Dead | Self::Blacklisted => Tone::Bad,
            Self::Stale | Self::Lagging | Self::Draining => Tone::Warning,
            Self::Cordoned => Tone::Plain,
        }
    }
}

pub(in crate::web) fn badges(sheet: &Sheet<'_>, node: NodeId) -> Markup {
    html! {
        @for condition in Condition::all_of(sheet, node) {
            span.condition.(condition) { (badge(condition.tone(), condition)) } " "
        }
        @if Condition::of(sheet, node).is_none() { (badge(Tone::Good, NodeState::Active)) }
    }
}

/// The shares of what the machine really has that were last measured in use.
pub(super) fn load(sheet: &Sheet<'_>, id: NodeId) -> Option<CpuMemory<f64>> {
    let node = Some(sheet.scene.cluster.node(id)).filter(|it| it.state != NodeState::Dead)?;
    Some(sheet.reading(id).measured?.zip(node.machine.real(), Amount::share_of))
}

pub(in crate::web) fn tiles(sheet: &Sheet<'_>, id: NodeId) -> Markup {
    let Node { state, machine, .. } = sheet.scene.cluster.node(id);
    if *state == NodeState::Dead {
        let (cpu, memory) = (cores(machine.capacity.cpu), memory(machine.capacity.memory_mb));
        let slots = counted(machine.ports.len(), "slot");
        return nothing(&format!(
            "While it is dead, the cluster lacks its {cpu}, {memory} and {slots}."
        ));
    }
    let measured = sheet.reading(id).measured.zip(load(sheet, id));
    html! {
        dl.tiles {
            (fill_tiles(sheet.scene.fill([id])))
            @if let Some((used, load)) = measured {
                (tile("CPU measured", percent(load.cpu),
                    html! { (bar(load.cpu)) (cores(used.cpu)) }))
                (tile("Memory measured", percent(load.memory),
                    html! { (bar(load.memory)) (memory(used.memory)) }))
            }
        }
    }
}

/// What the cluster file says of it, and why it is blacklisted if it is.
pub(in crate::web) fn description(sheet: &Sheet<'_>, id: NodeId) -> Markup {
    let cluster = &sheet.scene.cluster;
    let (node, machine) = (cluster.node(id), &cluster.node(id).machine);
    let chips = |words: Vec<String>| {
        (!words.is_empty()).then(|| html! { @for word in &words { code { (word) } " " } })
    };
    let labels = machine.labels.iter().map(|(key, value)| format!("{key}={value}"));
    let resources = machine.capacity.custom.iter().map(|(name, amount)| format!("{amount} {name}"));
    let reading = sheet.reading(id);
    let blacklisting = html! {
        "for its host's drop-outs and failed launches"
        @if let Some(until) = reading.blacklisted_until { ", until " (moment(until)) }
    };
    facts([
        ("Rack", Some(sheet.rack_link(cluster.rack(cluster.rack_of(id)).name()))),
        ("Cell", (cluster.cells().len() > 1).then(|| html! { (cluster.cell_of(id).name) })),
        ("Host", (node.host != node.name).then(|| html! { (node.host) })),
        ("Labels", chips(labels.collect())),
        ("Taints", chips(machine.taints.iter().cloned().collect())),
        ("Also offers", chips(resources.collect())),
        ("Blacklisted", (reading.excluded == Some(Exclusion::Blacklisted)).then_some(blacklisting)),
    ])
}

pub(in crate::web) fn workers(sheet: &Sheet<'_>, id: NodeId) -> Markup {
    let mut workers: Vec<_> = sheet.scene.workers_on(id).collect();
    workers.sort_by_key(|(_, worker)| worker.port);
    worker_table(sheet, &workers, "Topology", |worker| sheet.topology_link(worker.0.name()))
}

/// `named` gives each worker's first cell, under `heading`.
pub(super) fn worker_table(
    sheet: &Sheet<'_>,
    workers: &[(&Resident, &Worker)],
    heading: &str,
    named: impl Fn(&(&Resident, &Worker)) -> Markup,
) -> Markup {
    if workers.is_empty() {
        return nothing("No workers.");
    }
    let (shown, rest) = sheet.paged(workers);
    let reports: Vec<_> = shown
        .iter()
        .map(|(resident, worker)| sheet.gauges.worker(resident.name(), worker))
        .collect();
    let has_reports = reports.iter().any(Option::is_some);
    let headings = [text_column(heading)]
        .into_iter()
        .chain(["Port", "CPU", "Memory"].map(figure_column))
        .chain(has_reports.then(|| text_column("State")))
        .chain([text_column("Executors")]);
    let rows = html! {
        @for (pair @ (resident, worker), report) in shown.iter().zip(&reports) {
            @let alone = std::slice::from_ref(*worker);
            @let (reserved, _) = footprint(&sheet.scene.cluster, &resident.topology, alone);
            tr {
                td { (named(pair)) }
                td.figure { (worker.port) }
                td.figure { (cores(reserved.cpu)) }
                td.figure { (memory(reserved.memory_mb)) }
                @if has_reports { td { @if let Some(report) = report { (worker_state(report)) } } }
                td.executors { (held(&worker.executors)) }
            }
        }
    };
    html! { (table(headings, rows)) (rest) }
}

fn worker_state(report: &WorkerReport) -> Markup {
    let (tone, word) = match report.state {
        WorkerState::Starting => (Tone::Busy, "starting"),
        WorkerState::Running => (Tone::Good, "running"),
        WorkerState::Failed => (Tone::Bad, "failed"),
        WorkerState::Stopping => (Tone::Busy, "stopping"),
    };
    html! {
        (badge(tone, word))
        @if report.crashes > 0 { " crashed " (counted(report.crashes as usize, "time")) }
        @if let Some(error) = &report.error { br; (message(error)) }
    }
}

pub(in crate::web) fn list(sheet: &Sheet<'_>, nodes: &[NodeId]) -> Markup {
    let has_load = nodes.iter().any(|&id| sheet.reading(id).measured.is_some());
    let measured = ["CPU measured", "Memory measured"].into_iter().filter(|_| has_load);
    let headings = ["Node", "State", "CPU", "Memory"].into_iter().chain(measured).map(text_column);
    let rows = html! {
        @for &id in nodes {
            @let (node, fill) = (sheet.scene.cluster.node(id), sheet.scene.fill([id]));
            tr data-key=(node.name) {
                td { (sheet.node_link(&node.name)) }
                td { (badges(sheet, id)) }
                td { (meter(fill.cpu.share())) }
                td { (meter(fill.memory.share())) }
                @if let Some(load) = load(sheet, id) {
                    td { (meter(load.cpu)) } td { (meter(load.memory)) }
                } @else if has_load { td {} td {} }
                td.figure { (sheet.scene.workers_on(id).len()) " of " (node.machine.ports.len()) }
            }
        }
    };
    table(headings.chain([figure_column("Slots in use")]), rows)
}

/// The nodes that take no work, the gravest first.
pub(in crate::web) fn unavailable(sheet: &Sheet<'_>) -> Vec<NodeId> {
    let nodes = sheet.scene.cluster.node_ids();
    let mut found: Vec<_> = nodes.filter_map(|id| Some((Condition::of(sheet, id)?, id))).collect();
    found.sort_unstable();
    found.into_iter().map(|(_, id)| id).collect()
}
