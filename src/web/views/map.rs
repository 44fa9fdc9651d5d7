//! The rack map: a cell for each node, shaded by how full it is.
//!
//! A cell carries its level for every colouring, and the style sheet picks the one that is ticked.
//! So a report can switch between them without a script.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::node::{Condition, load};
use crate::model::{Keyword, NodeId, RackId};
use crate::web::address::{Colour, View};
use crate::web::parts::count;
use crate::web::scene::Fill;
use crate::web::sheet::{Sheet, pager};
use crate::wording::counted;

/// A cluster up to this size has cells that are large enough for a name.
const MOST_ROOMY_NODES: usize = 96;
const NODES_ON_A_PAGE: usize = 20_000;
/// Where each level above the lowest begins, and what the legend calls it.
const LEVELS: [(f64, &str); 5] =
    [(f64::MIN_POSITIVE, "<25%"), (0.25, "25%+"), (0.5, "50%+"), (0.75, "75%+"), (0.9, "90%+")];

/// The nodes to draw, rack by rack.
pub(in crate::web) struct Map<'a> {
    racks: Vec<(RackId, Vec<NodeId>)>,
    /// If given, all other nodes are dimmed.
    lit: Option<&'a BTreeSet<NodeId>>,
    is_roomy: bool,
    rest: Markup,
}

impl<'a> Map<'a> {
    pub fn whole(sheet: &Sheet<'_>, lit: Option<&'a BTreeSet<NodeId>>) -> Self {
        Self::new(sheet, sheet.scene.cluster.node_ids().collect(), lit)
    }

    /// The racks that have a lit node.
    pub fn around(sheet: &Sheet<'_>, lit: &'a BTreeSet<NodeId>) -> Self {
        let cluster = &sheet.scene.cluster;
        let racks: BTreeSet<RackId> = lit.iter().map(|&node| cluster.rack_of(node)).collect();
        let nodes = racks.into_iter().flat_map(|rack| cluster.rack(rack).nodes()).collect();
        Self::new(sheet, nodes, Some(lit))
    }

    fn new(sheet: &Sheet<'_>, nodes: Vec<NodeId>, lit: Option<&'a BTreeSet<NodeId>>) -> Self {
        let cluster = &sheet.scene.cluster;
        let (page, rest) = match (sheet.address(), nodes.len().saturating_sub(NODES_ON_A_PAGE)) {
            (Some(address), _) => pager(address, nodes.len().div_ceil(NODES_ON_A_PAGE)),
            (None, 0) => (0, html! {}),
            (None, more) => (0, html! { p.quiet { (count(more)) " more nodes are not drawn." } }),
        };
        let shown = nodes.chunks(NODES_ON_A_PAGE).nth(page).unwrap_or_default();
        let racks = shown.chunk_by(|&a, &b| cluster.rack_of(a) == cluster.rack_of(b));
        let racks = racks.map(|nodes| (cluster.rack_of(nodes[0]), nodes.to_vec())).collect();
        Self { racks, lit, is_roomy: cluster.node_ids().len() <= MOST_ROOMY_NODES, rest }
    }

    /// With its colour switch and its legend.
    pub fn draw(&self, sheet: &Sheet<'_>) -> Markup {
        framed(sheet, self.racks(sheet))
    }

    pub fn racks(&self, sheet: &Sheet<'_>) -> Markup {
        html! {
            div.racks.roomy[self.is_roomy].spotlit[self.lit.is_some()] {
                @for (rack, nodes) in &self.racks { (self.rack(sheet, *rack, nodes)) }
            }
            (self.rest)
        }
    }

    fn rack(&self, sheet: &Sheet<'_>, id: RackId, nodes: &[NodeId]) -> Markup {
        let rack = sheet.scene.cluster.rack(id);
        let is_lit = |node: &NodeId| self.lit.is_none_or(|lit| lit.contains(node));
        let first = nodes.iter().copied().find(is_lit);
        html! {
            section.rack {
                header {
                    h3 { (sheet.rack_link(rack.name())) }
                    span.quiet {
                        @if self.lit.is_some() {
                            (rack.nodes().filter(is_lit).count()) " of "
                            (counted(rack.nodes().len(), "node"))
                        } @else {
                            (shares(&Shares::of(sheet.scene.fill(rack.nodes()), None)))
                        }
                    }
                }
                div.nodes {
                    @for node in nodes {
                        @if is_lit(node) { (self.cell(sheet, *node, first == Some(*node))) }
                        @else { (self.dim_cell(sheet, *node)) }
                    }
                }
            }
        }
    }

    /// On the dashboard Tab stops only at a rack's first node, and the arrow keys do the rest.
    fn cell(&self, sheet: &Sheet<'_>, id: NodeId, is_first: bool) -> Markup {
        let (name, condition) = (&sheet.scene.cluster.node(id).name, Condition::of(sheet, id));
        let (fill, load) =
            (sheet.scene.fill([id]), load(sheet, id).map(|it| it.cpu.max(it.memory)));
        let all = Shares::of(fill, load);
        let mut classes = condition.map_or_else(String::new, |it| format!("marked {it} "));
        let mut title = condition.map_or_else(|| format!("{name}:"), |it| format!("{name}: {it},"));
        for (colour, share) in all.known() {
            classes += &format!("{colour}-{} ", level(share));
            title += &format!(" {} {},", label(colour), rounded(share));
        }
        title.pop();
        let skipped = (!is_first && sheet.address().is_some()).then_some("-1");
        html! {
            a class={ (classes) "node" } href=[sheet.target(View::Node, name)] title=(title)
                tabindex=[skipped] {
                @if self.is_roomy {
                    span.name { (name) }
                    span.shares {
                        @if let Some(condition) = condition { em { (condition) } }
                        @if condition != Some(Condition::Dead) { (shares(&all)) }
                    }
                }
            }
        }
    }

    fn dim_cell(&self, sheet: &Sheet<'_>, id: NodeId) -> Markup {
        let marks = Condition::of(sheet, id).map(|condition| format!("marked {condition}"));
        let name = &sheet.scene.cluster.node(id).name;
        html! { i class=[marks] { @if self.is_roomy { span.name { (name) } } } }
    }
}

/// One colour switch and one legend, for any number of maps.
pub(in crate::web) fn framed(sheet: &Sheet<'_>, maps: Markup) -> Markup {
    let chosen = sheet.address().map(|address| address.colour).unwrap_or_default();
    html! {
        div.map {
            div.controls {
                form data-amends {
                    div.switch role="radiogroup" aria-label="Colour the nodes by" {
                        @for &colour in Colour::ALL {
                            label {
                                input type="radio" name="colour" value=(colour)
                                    checked[colour == chosen];
                                span { (label(colour)) }
                            }
                        }
                    }
                }
                (legend())
            }
            (maps)
        }
    }
}

fn legend() -> Markup {
    html! {
        ul.legend {
            li.only-load { i.unmeasured {} "not measured" }
            li { i."level-0" {} "empty" }
            @for (level, (_, label)) in (1..).zip(LEVELS) {
                li { i class={ "level-" (level) } {} (label) }
            }
            @for condition in Condition::ALL {
                li { i.marked.(condition) {} (condition) }
            }
        }
    }
}

/// In the order of `Colour::ALL`.
struct Shares([Option<f64>; 4]);

impl Shares {
    fn of(Fill { cpu, memory, slots }: Fill, load: Option<f64>) -> Self {
        Self([Some(cpu.share()), Some(memory.share()), Some(slots.share()), load])
    }

    fn known(&self) -> impl Iterator<Item = (Colour, f64)> {
        Colour::ALL.iter().zip(self.0).filter_map(|(&colour, share)| Some((colour, share?)))
    }
}

fn shares(shares: &Shares) -> Markup {
    html! {
        @for (colour, share) in shares.known() { b class={ "only-" (colour) } { (rounded(share)) } }
    }
}

fn rounded(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn level(share: f64) -> usize {
    LEVELS.iter().filter(|&&(from, _)| share >= from).count()
}

fn label(colour: Colour) -> &'static str {
    match colour {
        Colour::Cpu => "CPU",
        Colour::Memory => "Memory",
        Colour::Slots => "Slots",
        Colour::Load => "Measured load",
    }
}
