//! A plan: the cluster before and after, what each topology goes through, and the waves.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use super::map::{Map, framed};
use crate::model::Status;
use crate::scheduler::{Action, Plan, PlanFigures, RemovedTopology, Step, TopologyChange, Wave};
use crate::web::parts::{
    Tone, badge, card, count, figure_column, message, notice, status_badge, table, text_column,
    tile,
};
use crate::web::scene::Scene;
use crate::web::sheet::{Sheet, left_out};
use crate::wording::{counted, decimal, held, percent};

/// Over all waves. A longer plan lists the first steps of each.
const MOST_STEPS_LISTED: usize = 3000;
const MOST_WAVES_LISTED: usize = 300;
const MOST_NOTICES: usize = 20;

/// How far a plan that was applied has come.
#[derive(Clone, Copy)]
pub(in crate::web) struct Progress {
    pub waves_done: usize,
    pub is_running: bool,
}

pub(in crate::web) fn tiles(plan: &Plan) -> Markup {
    let (restarts, ends) = (plan.restarts, [plan.before, plan.after]);
    let change = |figure: fn(PlanFigures) -> String| {
        let [before, after] = ends.map(figure);
        html! { @if before != after { small { (before) " → " } } (after) }
    };
    let costs = plan.before.cost.zip(plan.after.cost).filter(|&(before, _)| before > 0.0);
    let gain = costs.map(|(before, after)| match after / before - 1.0 {
        rise if rise.abs() < 5e-4 => "unchanged".to_owned(),
        rise @ 0.0.. => format!("{} higher", percent(rise)),
        rise => format!("{} lower", percent(-rise)),
    });
    let kinds = format!("{} forced, {} chosen", count(restarts.forced), count(restarts.chosen));
    html! {
        dl.tiles {
            (tile("Restarts", count(restarts.total()), kinds))
            (tile("Waves", count(plan.waves.len()), counted(plan.steps().count(), "step")))
            (tile("Network cost", change(|it| decimal(it.cost)), gain.unwrap_or_default()))
            (tile("Whole topologies", change(|it| count(it.whole_topologies)), ""))
            (tile("Workers", change(|it| count(it.workers)), ""))
            (tile("Nodes in use", change(|it| count(it.nodes)), ""))
        }
    }
}

/// What the plan leaves undone. `undrained` gives, by topology, why it stays on draining nodes.
pub(in crate::web) fn shortfalls(
    sheet: &Sheet<'_>,
    plan: &Plan,
    undrained: &BTreeMap<String, String>,
) -> Markup {
    let over = plan.over_max_down().count();
    html! {
        @for (name, why) in undrained.iter().take(MOST_NOTICES) {
            (notice(Tone::Warning, name, html! {
                p { (sheet.topology_link(name)) strong { " stays on draining nodes." } }
                p { (message(why)) }
            }))
        }
        (left_out(undrained.len().saturating_sub(MOST_NOTICES)))
        @if over > 0 {
            (notice(Tone::Warning, "most down", html! { p {
                "In " (counted(over, "topology")) " more than " (percent(plan.max_down))
                " of the executors are down at once, as no smaller step was found."
            } }))
        }
    }
}

/// The racks that it touches, with the nodes lit that change or that it fails to drain.
pub(in crate::web) fn maps(sheet: &Sheet<'_>, plan: &Plan, [before, after]: [&Scene; 2]) -> Markup {
    let side = |title: &str, scene: &Scene| {
        let sheet = Sheet { scene, ..*sheet };
        let lit = plan.steps().filter_map(|step| scene.cluster.node_id(&step.node));
        let stuck = after.undrained().map(|id| &after.cluster.node(id).name);
        let lit: BTreeSet<_> =
            lit.chain(stuck.filter_map(|name| scene.cluster.node_id(name))).collect();
        html! { div { h3 { (title) } (Map::around(&sheet, &lit).racks(&sheet)) } }
    };
    let both = html! { div.sides { (side("Before", before)) (side("After", after)) } };
    let has_lit = !plan.waves.is_empty() || after.undrained().next().is_some();
    html! { @if has_lit { (card("Nodes affected", framed(sheet, both))) } }
}

enum Affected<'p> {
    Removed(&'p RemovedTopology),
    Changed(&'p TopologyChange),
}

/// Those that it removes, touches or leaves short.
pub(in crate::web) fn topologies(sheet: &Sheet<'_>, plan: &Plan) -> Markup {
    let touched: BTreeSet<&String> = plan.steps().map(|step| &step.topology).collect();
    let matters = |it: &&TopologyChange| touched.contains(&it.name) || it.status != Status::Placed;
    let mut changes: Vec<_> = plan.by_topology.iter().filter(matters).collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.restarts.total()));
    let removed = plan.removed.iter().map(Affected::Removed);
    let affected: Vec<_> = removed.chain(changes.into_iter().map(Affected::Changed)).collect();
    let (shown, rest) = sheet.paged(&affected);
    let figures = ["Forced restarts", "Chosen restarts", "Most down", "Cost before", "Cost after"];
    let headings = ["Topology", "Afterwards"].map(text_column);
    let rows = html! {
        @for topology in shown {
            @match topology {
                Affected::Removed(removed) => { (removed_row(sheet, removed)) }
                Affected::Changed(change) => { (changed_row(sheet, change)) }
            }
        }
    };
    let table = table(headings.into_iter().chain(figures.map(figure_column)), rows);
    html! { @if !affected.is_empty() { (card("Topologies affected", html! { (table) (rest) })) } }
}

fn removed_row(sheet: &Sheet<'_>, removed: &RemovedTopology) -> Markup {
    html! {
        tr {
            td { (sheet.topology_link(&removed.name)) }
            td { (badge(Tone::Plain, "removed")) }
            td.figure { (removed.restarts.forced) }
            td.figure { (removed.restarts.chosen) }
            td.figure { "-" }
            td.figure { (decimal(removed.cost_before)) }
            td.figure { (decimal(None)) }
        }
    }
}

fn changed_row(sheet: &Sheet<'_>, change: &TopologyChange) -> Markup {
    html! {
        tr {
            td { (sheet.topology_link(&change.name)) }
            td {
                (status_badge(change.status))
                @if let Some(reason) = &change.reason {
                    details { summary { "Why" } (message(reason)) }
                }
            }
            td.figure { (change.restarts.forced) }
            td.figure { (change.restarts.chosen) }
            td.figure { (count(change.peak_down)) " of " (count(change.executors)) }
            td.figure { (decimal(change.cost_before)) }
            td.figure { (decimal(change.cost_after)) }
        }
    }
}

pub(in crate::web) fn waves(sheet: &Sheet<'_>, plan: &Plan, progress: Option<Progress>) -> Markup {
    if plan.waves.is_empty() {
        return notice(
            Tone::Plain,
            "no waves",
            html! { p { "No worker stops, changes or starts." } },
        );
    }
    let listed = &plan.waves[..plan.waves.len().min(MOST_WAVES_LISTED)];
    let is_short = plan.steps().count() <= MOST_STEPS_LISTED;
    let most = if is_short { usize::MAX } else { MOST_STEPS_LISTED / listed.len() };
    let state = |position: usize, Progress { waves_done, is_running }| match position {
        _ if position < waves_done => badge(Tone::Good, "done"),
        _ if position == waves_done && is_running => badge(Tone::Busy, "under way"),
        _ if position == waves_done => badge(Tone::Warning, "interrupted"),
        _ => badge(Tone::Plain, if is_running { "not begun" } else { "dropped" }),
    };
    let body = html! {
        @for (position, wave) in listed.iter().enumerate() {
            details.wave open[position == 0 && wave.steps.len() <= 20] {
                summary {
                    strong { "Wave " (position + 1) } " "
                    @if let Some(progress) = progress { (state(position, progress)) " " }
                    span.quiet { (Step::tally(wave.steps.iter())) }
                }
                (steps(sheet, wave, most))
            }
        }
        (left_out(plan.waves.len() - listed.len()))
    };
    card("Waves", body)
}

fn steps(sheet: &Sheet<'_>, wave: &Wave, most: usize) -> Markup {
    let headings = ["Step", "Topology", "Slot", "Why", "Executors"].map(text_column);
    let rows = html! {
        @for step in wave.steps.iter().take(most) {
            tr {
                td { span.step.(step.action) { (step.action) } }
                td { (sheet.topology_link(&step.topology)) }
                td.slot { (sheet.node_link(&step.node)) ":" (step.port) }
                td { (step.reason.to_string().replace('_', " ")) }
                td.executors {
                    (held(&step.before))
                    @if step.action == Action::Change { " → " }
                    (held(&step.after))
                }
            }
        }
    };
    html! { (table(headings, rows)) (left_out(wave.steps.len().saturating_sub(most))) }
}
