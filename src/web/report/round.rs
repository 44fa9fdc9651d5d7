//! The report of a placement, and of the plan that leads to it.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::{Origin, document};
use crate::model::{Exclusion, State};
use crate::scheduler::{HealthReport, OwnerReport, Plan};
use crate::web::address::View;
use crate::web::parts::{card, nothing, status_badge};
use crate::web::sheet::{Medium, Sheet, anchor};
use crate::web::views::map::Map;
use crate::web::views::{node, owners, plan, summary, topologies, topology};
use crate::web::{Gauges, NodeReading, Scene};

/// Beyond these a report has only the map and the table, and stays small enough to attach.
const MOST_TOPOLOGIES_OPENED: usize = 500;
const MOST_NODES_AND_WORKERS_OPENED: usize = 15_000;

/// What a round decided.
pub(crate) struct Decided<'a> {
    pub scene: &'a Scene,
    /// The plan that leads to `scene`, and what it starts from.
    pub plan: Option<(&'a Plan, &'a Scene)>,
    /// By topology: why it stays on draining nodes.
    pub undrained: &'a BTreeMap<String, String>,
    pub owners: &'a [OwnerReport],
    pub gauges: &'a dyn Gauges,
}

/// The readings that a round had.
pub(crate) struct Recorded<'a> {
    state: &'a State,
    excluded: BTreeMap<&'a str, Exclusion>,
}

impl<'a> Recorded<'a> {
    pub fn new(state: &'a State, health: &'a HealthReport) -> Self {
        Self { state, excluded: health.excluded.iter().map(|it| (&*it.node, it.reason)).collect() }
    }
}

impl Gauges for Recorded<'_> {
    fn node(&self, name: &str) -> NodeReading {
        let vitals = self.state.nodes.get(name);
        NodeReading {
            excluded: self.excluded.get(name).copied(),
            blacklisted_until: vitals.and_then(|it| it.blacklisted_until),
            measured: vitals.and_then(|it| Some(it.load.measured.as_ref()?.used)),
            is_marked: false,
        }
    }
}

pub(crate) fn of_round(origin: &Origin, decided: &Decided<'_>) -> String {
    let Decided { scene, gauges, .. } = *decided;
    let sizes = [
        (View::Topology, scene.residents.len(), MOST_TOPOLOGIES_OPENED),
        (
            View::Node,
            scene.cluster.node_ids().len() + scene.worker_count(),
            MOST_NODES_AND_WORKERS_OPENED,
        ),
    ];
    let opened: Vec<View> = sizes.into_iter().filter(|it| it.1 <= it.2).map(|it| it.0).collect();
    let sheet = Sheet { scene, gauges, medium: Medium::Report(&opened) };
    let change = html! {
        @if let Some((plan, before)) = decided.plan {
            (plan::tiles(plan))
            (plan::shortfalls(&sheet, plan, decided.undrained))
            (plan::maps(&sheet, plan, [before, scene]))
            (plan::topologies(&sheet, plan))
            (plan::waves(&sheet, plan, None))
            h2.part { "Afterwards" }
        }
    };
    let waiting = html! {
        @if scene.waiting().next().is_some() { (card("Not placed", topologies::waiting(&sheet))) }
    };
    let listed = topologies::list(&sheet, scene.residents.iter().collect());
    let sections = [
        ("plan", "Plan", change),
        ("summary", "Summary", summary::cluster(scene)),
        ("waiting", "Not placed", waiting),
        ("racks", "Racks", racks(&sheet)),
        ("topologies", "Topologies", card("Topologies", listed)),
        ("owners", "Owners", card("Owners", owners::shares(&sheet, decided.owners))),
        ("panels", "", panels(&sheet, &opened)),
    ];
    document(origin, scene.cluster.name(), &sections)
}

pub(super) fn racks(sheet: &Sheet<'_>) -> Markup {
    let unavailable = node::unavailable(sheet);
    let (shown, rest) = sheet.paged(&unavailable);
    let body = html! {
        (Map::whole(sheet, None).draw(sheet))
        @if !shown.is_empty() {
            details { summary { "Nodes that take no work" } (node::list(sheet, shown)) (rest) }
        }
    };
    card("Racks", body)
}

/// One for each topology and node. The style sheet shows the one that a link leads to.
fn panels(sheet: &Sheet<'_>, opened: &[View]) -> Markup {
    let cluster = &sheet.scene.cluster;
    html! {
        @if opened.contains(&View::Topology) {
            @for it in &sheet.scene.residents {
                @let about = html! {
                    (status_badge(it.entry.status)) " " small.name { "of " (it.owner()) }
                };
                (panel(View::Topology, it.name(), about, topology::overview(sheet, it)))
            }
        } @else { (nothing("With so many topologies, their graphs are left out.")) }
        @if opened.contains(&View::Node) {
            @for id in cluster.node_ids() {
                (panel(View::Node, &cluster.node(id).name, node::badges(sheet, id), html! {
                    (node::description(sheet, id)) (node::tiles(sheet, id))
                    (node::workers(sheet, id))
                }))
            }
        } @else { (nothing("With so many nodes and workers, the lists of workers are left out.")) }
    }
}

fn panel(view: View, name: &str, badges: Markup, body: Markup) -> Markup {
    html! {
        article.panel id=(anchor(view, name)) {
            header.heading {
                h2 { span.name { (name) } " " (badges) } a.button href="#closed" { "Close" }
            }
            (body)
        }
    }
}
