//! What a view is drawn from and on: all that differs between the dashboard and a report.

use maud::{Markup, html};

use super::address::{Address, View, encoded};
use super::parts::count;
use super::scene::Scene;
use crate::api::WorkerReport;
use crate::model::{CpuMemory, Exclusion, NodeId, Time, Worker};

const ROWS_ON_A_PAGE: usize = 100;
const ROWS_IN_A_REPORT: usize = 2000;

/// What is known of a node beyond the cluster file and the placement.
#[derive(Clone, Copy, Default)]
pub(crate) struct NodeReading {
    pub excluded: Option<Exclusion>,
    pub blacklisted_until: Option<Time>,
    pub measured: Option<CpuMemory>,
    /// Whether an admin has cordoned or drained it, rather than the cluster file.
    pub is_marked: bool,
}

/// The source of readings: agents, or a state file.
pub(crate) trait Gauges {
    fn node(&self, name: &str) -> NodeReading;

    /// What a worker's agent last said of it.
    fn worker(&self, _topology: &str, _worker: &Worker) -> Option<WorkerReport> {
        None
    }
}

#[derive(Clone, Copy)]
pub(super) enum Medium<'a> {
    Dashboard(&'a Address),
    /// It has a section for each of these kinds of view, which links lead to.
    Report(&'a [View]),
}

#[derive(Clone, Copy)]
pub(super) struct Sheet<'a> {
    pub scene: &'a Scene,
    pub gauges: &'a dyn Gauges,
    pub medium: Medium<'a>,
}

impl Sheet<'_> {
    /// The view that is being drawn, on the dashboard.
    pub fn address(&self) -> Option<&Address> {
        match self.medium {
            Medium::Dashboard(address) => Some(address),
            Medium::Report(_) => None,
        }
    }

    pub fn reading(&self, node: NodeId) -> NodeReading {
        self.gauges.node(&self.scene.cluster.node(node).name)
    }

    pub fn target(&self, view: View, name: &str) -> Option<String> {
        match self.medium {
            Medium::Dashboard(_) => Some(Address::named(view, name).to_string()),
            Medium::Report(views) => {
                views.contains(&view).then(|| format!("#{}", anchor(view, name)))
            }
        }
    }

    pub fn topology_link(&self, name: &str) -> Markup {
        link(self.scene.resident(name).and_then(|_| self.target(View::Topology, name)), name)
    }

    pub fn node_link(&self, name: &str) -> Markup {
        link(self.scene.cluster.node_id(name).and_then(|_| self.target(View::Node, name)), name)
    }

    pub fn rack_link(&self, name: &str) -> Markup {
        link(self.target(View::Rack, name), name)
    }

    pub fn owner_link(&self, owner: &str) -> Markup {
        let owned = || Address { owner: owner.to_owned(), ..Address::of(View::Topologies) };
        link(self.address().map(|_| owned().to_string()), owner)
    }

    /// The rows to show now, and the way to the rest.
    pub fn paged<'r, T>(&self, rows: &'r [T]) -> (&'r [T], Markup) {
        let Some(address) = self.address() else {
            let (shown, rest) = rows.split_at(rows.len().min(ROWS_IN_A_REPORT));
            return (shown, left_out(rest.len()));
        };
        let (page, links) = pager(address, rows.len().div_ceil(ROWS_ON_A_PAGE));
        (rows.chunks(ROWS_ON_A_PAGE).nth(page).unwrap_or_default(), links)
    }
}

/// The id of a section of a report.
pub(super) fn anchor(view: View, name: &str) -> String {
    format!("{view}-{}", encoded(name))
}

/// The position of the page that is asked for, and links to its neighbours.
pub(super) fn pager(address: &Address, pages: usize) -> (usize, Markup) {
    let page = address.page.clamp(1, pages.max(1));
    let to = |page| Address { page, ..address.clone() };
    let links = html! {
        @if pages > 1 {
            nav.pager aria-label="Pages" {
                @if page > 1 { a data-key="previous" href=(to(page - 1)) { "Previous" } }
                span { "Page " (page) " of " (count(pages)) }
                @if page < pages { a data-key="next" href=(to(page + 1)) { "Next" } }
            }
        }
    };
    (page - 1, links)
}

pub(super) fn left_out(rest: usize) -> Markup {
    html! { @if rest > 0 { p.quiet { "And " (count(rest)) " more." } } }
}

fn link(target: Option<String>, name: &str) -> Markup {
    html! {
        @if let Some(target) = target { a.name href=(target) { (name) } }
        @else { span.name { (name) } }
    }
}
