//! The views of the whole cluster, of a rack and of a node.

use maud::{Markup, html};
use serde_json::json;

use super::button::Button;
use super::{Dashboard, Heading};
use crate::api::{Event, NodeSummary};
use crate::model::{NodeId, NodeState, RackId, Speller};
use crate::web::address::{Address, View};
use crate::web::parts::{Tone, badge, bare_card, card, facts, moment, notice};
use crate::web::sheet::left_out;
use crate::web::views::map::Map;
use crate::web::views::{node, summary, topologies};

/// Beside the map.
const MOST_BESIDE: usize = 6;

impl Dashboard<'_> {
    pub fn racks(&self, events: &[Event]) -> Markup {
        let sheet = self.sheet();
        let lit = self.scene.resident(&self.address.name);
        let actions = html! {
            @if self.may_administer() && self.scene.worker_count() > 0 {
                a.button href=(Address::of(View::Changes)) { "Rebalance or drain…" }
            }
        };
        let map = html! {
            @if lit.is_none() && !self.address.name.is_empty() {
                p { "No topology is named " span.name { (self.address.name) } "." }
            }
            @if let Some(lit) = lit {
                p {
                    "The footprint of " (sheet.topology_link(lit.name())) " is lit. "
                    a href=(Address { name: String::new(), ..self.address.clone() }) { "Light all" }
                }
            }
            (Map::whole(&sheet, lit.map(|lit| &lit.nodes)).draw(&sheet))
        };
        let body = html! {
            @if self.scene.residents.is_empty() {
                (notice(Tone::Plain, "empty", html! { p {
                    "Nothing has been submitted yet. Try "
                    code { "rackwise submit topologies/" } "."
                } }))
            }
            (summary::cluster(self.scene))
            div.columns {
                div.stack {
                    (bare_card("The rack map", map))
                    @if !self.scene.residents.is_empty() {
                        (card("The largest topologies", topologies::largest(&sheet, self.address)))
                    }
                }
                aside {
                    (self.waiting_in_brief())
                    (self.unavailable_in_brief())
                    (self.latest_events(events))
                }
            }
        };
        self.framed(Heading { actions, ..Heading::new("Racks") }, body)
    }

    fn waiting_in_brief(&self) -> Markup {
        let rows = self.scene.waiting().map(|it| topologies::in_brief(&self.sheet(), it));
        let body = html! {
            ul.brief { @for row in rows.take(MOST_BESIDE) { li { (row) } } }
            a href=(Address::of(View::Waiting)) { "All that wait, and why" }
        };
        html! { @if self.scene.waiting().next().is_some() { (card("Waiting", body)) } }
    }

    fn unavailable_in_brief(&self) -> Markup {
        let (sheet, nodes) = (self.sheet(), node::unavailable(&self.sheet()));
        let body = html! {
            ul.brief {
                @for &id in nodes.iter().take(MOST_BESIDE) {
                    li {
                        (sheet.node_link(&self.scene.cluster.node(id).name))
                        span { (node::badges(&sheet, id)) }
                    }
                }
            }
            (left_out(nodes.len().saturating_sub(MOST_BESIDE)))
        };
        html! { @if !nodes.is_empty() { (card("Nodes that take no work", body)) } }
    }

    pub fn rack(&self) -> Markup {
        let (sheet, cluster, name) = (self.sheet(), &self.scene.cluster, &self.address.name);
        let is_it = |&id: &RackId| cluster.rack(id).name() == name;
        let Some(id) = cluster.rack_ids().find(is_it) else {
            let hint = Speller::hint(name, cluster.rack_ids().map(|id| cluster.rack(id).name()));
            return self.missing(&format!("no rack is named `{name}`{hint}"));
        };
        let nodes: Vec<NodeId> = cluster.rack(id).nodes().collect();
        let (shown, rest) = sheet.paged(&nodes);
        let body = html! {
            dl.tiles { (summary::fill_tiles(self.scene.fill(nodes.iter().copied()))) }
            (card("Nodes", html! { (node::list(&sheet, shown)) (rest) }))
        };
        let actions = self.place_actions(name, &nodes);
        self.framed(Heading { kind: "Rack", actions, ..Heading::new(name) }, body)
    }

    pub fn node(&self, id: NodeId, summary: &NodeSummary, events: &[Event]) -> Markup {
        let sheet = self.sheet();
        let agent = html! {
            @if !summary.has_agent { "none has spoken for it" }
            @if summary.silent { (badge(Tone::Bad, "silent")) " " }
            @if let Some(at) = summary.heartbeat_at { "last heard " (moment(at)) }
            @else if summary.has_agent { "not heard by this server yet" }
        };
        let is_by_file =
            summary.state != NodeState::Active && !summary.silent && !sheet.reading(id).is_marked;
        let state = is_by_file.then(|| html! { (summary.state) " in the cluster file" });
        let body = html! {
            div.about {
                (node::description(&sheet, id)) (facts([("State", state), ("Agent", Some(agent))]))
            }
            (node::tiles(&sheet, id))
            (card("Workers", node::workers(&sheet, id)))
            (self.latest_events(events))
        };
        let (badges, actions) =
            (node::badges(&sheet, id), self.place_actions(&summary.name, &[id]));
        self.framed(Heading { kind: "Node", badges, actions, ..Heading::new(&summary.name) }, body)
    }

    /// An uncordon can restart workers for a spread, but must also be able to stop a drain at once.
    fn place_actions(&self, place: &str, nodes: &[NodeId]) -> Markup {
        let any = |wanted: &[NodeState]| {
            nodes.iter().any(|&id| wanted.contains(&self.scene.cluster.node(id).state))
        };
        html! {
            @if self.may_administer() {
                @if any(&[NodeState::Active]) {
                    (Button::mark("v1/cordon", place).labelled("Cordon"))
                }
                @if nodes.iter().any(|&id| self.sheet().reading(id).is_marked) {
                    (Button::mark("v1/uncordon", place).labelled("Uncordon now"))
                    (Button::preview(json!({ "uncordon": [place] })).labelled("Preview an uncordon"))
                }
                @if any(&[NodeState::Active, NodeState::Cordoned]) {
                    (Button::preview(json!({ "drain": [place] })).primary()
                        .labelled("Preview a drain"))
                }
            }
        }
    }
}
