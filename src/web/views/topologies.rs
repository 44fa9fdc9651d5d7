//! Many topologies: all in a table, or those that wait with their reasons.

use std::cmp::{Ordering, Reverse};

use maud::{Markup, html};

use super::reach;
use crate::web::address::{Address, Sort, View};
use crate::web::parts::{
    cores, count, figure_column, memory, message, nothing, status_badge, table, text_column,
};
use crate::web::scene::Resident;
use crate::web::sheet::Sheet;
use crate::wording::{counted, decimal};

const MOST_LARGEST: usize = 8;

pub(in crate::web) fn list(sheet: &Sheet<'_>, mut residents: Vec<&Resident>) -> Markup {
    if residents.is_empty() {
        return nothing("No topologies.");
    }
    let sort = sheet.address().map(|address| address.sort).unwrap_or_default();
    residents.sort_by(|a, b| compare(sort, a, b));
    let (shown, rest) = sheet.paged(&residents);
    let heading = |label, sort| sortable(sheet, label, sort);
    let headings = [
        heading("Topology", Sort::Name),
        heading("Owner", Sort::Owner),
        heading("Status", Sort::Status),
        heading("Executors", Sort::Executors),
        heading("Workers", Sort::Workers),
        figure_column("Nodes"),
        figure_column("Racks"),
        heading("CPU", Sort::Cpu),
        heading("Memory", Sort::Memory),
        heading("Cost", Sort::Cost),
        text_column("How far tuples travel"),
    ];
    html! {
        (table(headings, html! { @for it in shown { (row(sheet, it)) } })) (rest) (reach::legend())
    }
}

fn compare(sort: Sort, a: &Resident, b: &Resident) -> Ordering {
    let figure = |it: &Resident| match sort {
        Sort::Executors => f64::from(it.topology.executors()),
        Sort::Workers => it.figures.workers as f64,
        Sort::Cpu => it.reserved.cpu.to_f64(),
        Sort::Memory => it.reserved.memory.to_f64(),
        _ => it.figures.cost().unwrap_or(-1.0),
    };
    match sort {
        Sort::Name => a.name().cmp(b.name()),
        Sort::Owner => a.owner().cmp(b.owner()),
        Sort::Status => Reverse(a.entry.status).cmp(&Reverse(b.entry.status)),
        _ => figure(b).total_cmp(&figure(a)),
    }
}

fn sortable(sheet: &Sheet<'_>, label: &str, sort: Sort) -> Markup {
    let is_figure = !matches!(sort, Sort::Name | Sort::Owner | Sort::Status);
    let order = if is_figure { "descending" } else { "ascending" };
    let in_force = sheet.address().filter(|address| address.sort == sort).map(|_| order);
    html! {
        th.figure[is_figure] scope="col" aria-sort=[in_force] {
            @if let Some(address) = sheet.address() {
                a href=(Address { sort, page: 0, ..address.clone() }) { (label) }
            } @else { (label) }
        }
    }
}

fn row(sheet: &Sheet<'_>, resident: &Resident) -> Markup {
    let Resident { figures, reserved, .. } = resident;
    html! {
        tr data-key=(resident.name()) {
            (identity(sheet, resident))
            td.figure { (count(resident.topology.executors())) }
            @for figure in [figures.workers, figures.nodes, figures.racks] {
                td.figure { (count(figure)) }
            }
            td.figure { (cores(reserved.cpu)) }
            td.figure { (memory(reserved.memory)) }
            (traffic(resident))
        }
    }
}

fn identity(sheet: &Sheet<'_>, resident: &Resident) -> Markup {
    html! {
        td { (sheet.topology_link(resident.name())) }
        td { (sheet.owner_link(resident.owner())) }
        td { (status_badge(resident.entry.status)) }
    }
}

fn traffic(Resident { figures, .. }: &Resident) -> Markup {
    html! {
        td.figure { (decimal(figures.cost())) }
        td { @if let Some(network) = figures.cost().and(figures.network) { (reach::bar(network)) } }
    }
}

/// Those that reserve the most CPU, each with a link that lights it on the map at `address`.
pub(in crate::web) fn largest(sheet: &Sheet<'_>, address: &Address) -> Markup {
    let mut residents: Vec<_> = sheet.scene.residents.iter().collect();
    residents.sort_by(|a, b| compare(Sort::Cpu, a, b));
    let headings = (["Topology", "Owner", "Status"].map(text_column).into_iter())
        .chain(["Workers", "CPU", "Cost"].map(figure_column))
        .chain(["How far tuples travel", "Footprint"].map(text_column));
    let rows = html! {
        @for it in residents.iter().take(MOST_LARGEST) {
            @let lit = Address { name: it.name().to_owned(), ..address.clone() };
            tr data-key=(it.name()) {
                (identity(sheet, it))
                td.figure { (count(it.figures.workers)) }
                td.figure { (cores(it.reserved.cpu)) }
                (traffic(it))
                td {
                    @if !it.nodes.is_empty() { a href=(lit) { (counted(it.nodes.len(), "node")) } }
                }
            }
        }
    };
    html! { (table(headings, rows)) (reach::legend()) }
}

/// Those that are not wholly placed, each with its reason.
pub(in crate::web) fn waiting(sheet: &Sheet<'_>) -> Markup {
    let waiting: Vec<_> = sheet.scene.waiting().collect();
    if waiting.is_empty() {
        return nothing("Nothing waits.");
    }
    let (shown, rest) = sheet.paged(&waiting);
    html! {
        ul.entries {
            @for resident in shown {
                li data-key=(resident.name()) {
                    h3 {
                        (sheet.topology_link(resident.name())) " "
                        (status_badge(resident.entry.status))
                    }
                    p.quiet {
                        (counted(resident.topology.executors() as usize, "executor")) " of "
                        (sheet.owner_link(resident.owner()))
                    }
                    (reason(sheet, resident))
                }
            }
        }
        (rest)
    }
}

pub(super) fn reason(sheet: &Sheet<'_>, resident: &Resident) -> Markup {
    html! {
        p { (message(resident.entry.reason.as_deref().unwrap_or("No round has tried it yet."))) }
        @if sheet.address().is_some() {
            p {
                a href=(Address::named(View::Remedies, resident.name())) { "What would place it?" }
            }
        }
    }
}

pub(in crate::web) fn in_brief(sheet: &Sheet<'_>, resident: &Resident) -> Markup {
    html! { (sheet.topology_link(resident.name())) (status_badge(resident.entry.status)) }
}
