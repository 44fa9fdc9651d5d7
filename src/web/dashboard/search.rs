//! Finding things by a part of their name.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{Dashboard, Heading};
use crate::model::{Keyword, NodeId};
use crate::web::parts::{card, nothing};
use crate::web::scene::Resident;
use crate::web::sheet::left_out;
use crate::web::views::{node, topologies};

/// Of each kind.
const MOST_FOUND: usize = 50;

impl Dashboard<'_> {
    pub fn search(&self) -> Markup {
        let (sheet, cluster) = (self.sheet(), &self.scene.cluster);
        let wanted = self.address.search.trim().to_lowercase();
        let matches = |text: &str| !wanted.is_empty() && text.to_lowercase().contains(&wanted);
        let is_resident = |it: &&Resident| {
            matches(it.name()) || it.topology.spec().components.iter().any(|it| matches(&it.id))
        };
        let is_node = |&id: &NodeId| {
            let (node, machine) = (cluster.node(id), &cluster.node(id).machine);
            matches(&node.name)
                || machine.labels.iter().any(|(key, value)| matches(&format!("{key}={value}")))
                || node.state.word() == wanted
                || sheet.reading(id).excluded.is_some_and(|it| it.word() == wanted)
        };
        let residents: Vec<_> = self.scene.residents.iter().filter(is_resident).collect();
        let owners = self.scene.residents.iter().map(Resident::owner).filter(|it| matches(it));
        let owners: Vec<_> = owners.collect::<BTreeSet<_>>().into_iter().collect();
        let racks = cluster.rack_ids().map(|id| cluster.rack(id).name()).filter(|it| matches(it));
        let racks: Vec<_> = racks.collect();
        let nodes: Vec<_> = cluster.node_ids().filter(is_node).collect();
        let (shown, rest) = sheet.paged(&nodes);
        let body = html! {
            (found("Topologies", &residents, |it| topologies::in_brief(&sheet, it)))
            (found("Owners", &owners, |it| sheet.owner_link(it)))
            (found("Racks", &racks, |it| sheet.rack_link(it)))
            @if !nodes.is_empty() { (card("Nodes", html! { (node::list(&sheet, shown)) (rest) })) }
            @if residents.len() + owners.len() + racks.len() + nodes.len() == 0 {
                (nothing("Nothing matches. Give a part of the name of a topology, component, \
                    owner, rack or node; a label such as zone=east; or a state such as dead."))
            }
        };
        self.framed(Heading { kind: "Search for", ..Heading::new(&self.address.search) }, body)
    }
}

fn found<T>(title: &str, all: &[T], link: impl Fn(&T) -> Markup) -> Markup {
    let body = html! {
        ul.found { @for it in all.iter().take(MOST_FOUND) { li { (link(it)) } } }
        (left_out(all.len().saturating_sub(MOST_FOUND)))
    };
    html! { @if !all.is_empty() { (card(title, body)) } }
}
