//! One topology: its figures, its graph and where it runs.

use maud::{Markup, html};

use super::map::Map;
use super::{graph, node, reach, topologies};
use crate::model::Status;
use crate::placement::{NetworkCost, stream_costs};
use crate::web::address::{Address, View};
use crate::web::parts::{
    Tone, card, cores, count, figure_column, memory, notice, table, text_column, tile,
};
use crate::web::scene::Resident;
use crate::web::sheet::{Sheet, left_out};
use crate::wording::{counted, decimal, percent};

const MOST_STREAMS_LISTED: usize = 200;

pub(in crate::web) fn overview(sheet: &Sheet<'_>, resident: &Resident) -> Markup {
    let Resident { topology, entry, figures, .. } = resident;
    // A stream's cost means something only while both of its ends run in full.
    let costs =
        figures.network.map(|_| stream_costs(&sheet.scene.cluster, topology, &entry.workers));
    html! {
        @if entry.status != Status::Placed {
            (notice(Tone::Warning, "reason", topologies::reason(sheet, resident)))
        }
        (tiles(resident))
        (card("Streams", html! {
            (graph::draw(topology, costs.as_deref()))
            @if let Some(costs) = costs.filter(|costs| !costs.is_empty()) {
                (reach::legend())
                details {
                    summary { "Each stream, the costliest first" } (streams(resident, &costs))
                }
            }
        }))
        @if !resident.nodes.is_empty() { (card("Footprint", footprint(sheet, resident))) }
    }
}

fn tiles(Resident { topology, figures, reserved, .. }: &Resident) -> Markup {
    let components = counted(topology.spec().components.len(), "component");
    let spread =
        format!("on {} in {}", counted(figures.nodes, "node"), counted(figures.racks, "rack"));
    let travel = html! { @if let Some(network) = figures.cost().and(figures.network) {
        (reach::bar(network)) (percent(network.cross_rack)) " of tuples cross racks"
    } };
    html! {
        dl.tiles {
            (tile("Executors", count(topology.executors()), format!("of {components}")))
            (tile("Workers", count(figures.workers), spread))
            (tile("CPU reserved", cores(reserved.cpu), ""))
            (tile("Memory reserved", memory(reserved.memory), ""))
            (tile("Network cost", decimal(figures.cost()), travel))
        }
    }
}

/// `costs` has each stream's cost and rate.
fn streams(resident: &Resident, costs: &[(NetworkCost, f64)]) -> Markup {
    let weight = |&(network, rate): &(NetworkCost, f64)| network.cost * rate;
    let total: f64 = costs.iter().map(weight).sum();
    let mut streams: Vec<_> = resident.topology.spec().streams.iter().zip(costs).collect();
    streams.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
    let figures = ["Leave their worker", "Their node", "Their rack", "Share of the cost"];
    let headings = ["From", "To", "Grouping", "How far"].map(text_column);
    let rows = html! {
        @for &(stream, own @ &(network, _)) in streams.iter().take(MOST_STREAMS_LISTED) {
            @let share = if total > 0.0 { weight(own) / total } else { 0.0 };
            tr {
                td { span.name { (stream.from) } }
                td { span.name { (stream.to) } }
                td { (stream.grouping) }
                td { (reach::bar(network)) }
                @let NetworkCost { cross_worker, cross_node, cross_rack, .. } = network;
                @for share in [cross_worker, cross_node, cross_rack, share] {
                    td.figure { (percent(share)) }
                }
            }
        }
    };
    html! {
        (table(headings.into_iter().chain(figures.map(figure_column)), rows))
        (left_out(streams.len().saturating_sub(MOST_STREAMS_LISTED)))
    }
}

fn footprint(sheet: &Sheet<'_>, resident: &Resident) -> Markup {
    html! {
        (Map::around(sheet, &resident.nodes).draw(sheet))
        @if sheet.address().is_some() {
            p {
                a href=(Address::named(View::Racks, resident.name())) {
                    "Light it on the whole map"
                }
            }
        }
    }
}

pub(in crate::web) fn workers(sheet: &Sheet<'_>, resident: &Resident) -> Markup {
    let workers: Vec<_> = resident.entry.workers.iter().map(|worker| (resident, worker)).collect();
    node::worker_table(sheet, &workers, "Node", |(_, worker)| sheet.node_link(&worker.node))
}
