//! The views of topologies and of their owners.

use maud::{Markup, html};

use super::{Dashboard, Heading};
use crate::api::{Event, TopologySummary};
use crate::model::Status;
use crate::scheduler::OwnerReport;
use crate::scheduler::questions::Explanation;
use crate::web::address::{Address, View};
use crate::web::parts::{
    Tone, badge, bare_card, card, facts, message, moment, nothing, status_badge,
};
use crate::web::views::{owners, topologies, topology};
use crate::wording::counted;

impl Dashboard<'_> {
    pub fn topologies(&self) -> Markup {
        let owner = &self.address.owner;
        let residents = self.scene.residents.iter();
        let residents = residents.filter(|it| owner.is_empty() || it.owner() == owner).collect();
        let heading = match owner.is_empty() {
            true => Heading::new("Topologies"),
            false => Heading {
                kind: "Topologies of",
                actions: html! { a.button href=(Address::of(View::Topologies)) { "All owners" } },
                ..Heading::new(owner)
            },
        };
        self.framed(
            heading,
            html! { section.card { (topologies::list(&self.sheet(), residents)) } },
        )
    }

    pub fn topology(&self, summary: &TopologySummary, events: &[Event]) -> Markup {
        let sheet = self.sheet();
        let Some(resident) = self.scene.resident(&summary.name) else {
            return self.missing(&format!("no topology is named `{}`", summary.name));
        };
        let badges = html! {
            (status_badge(summary.status))
            @if summary.terminated { " " (badge(Tone::Bad, "terminated")) }
            @if summary.pinned { " " (badge(Tone::Plain, "pinned")) }
            @if summary.pending_steps > 0 {
                " "
                (badge(Tone::Busy, format!("{} to come", counted(summary.pending_steps, "step"))))
            }
        };
        let submitted = html! { (moment(summary.submitted_at)) " by " (summary.submitted_by) };
        let body = html! {
            (facts([
                ("Owner", Some(sheet.owner_link(&summary.owner))),
                ("Class", summary.class.as_ref().map(|class| html! { (class) })),
                ("Priority", Some(html! { (summary.priority) })),
                ("Workers up", Some(html! { (summary.workers_up_in_words()) })),
                ("Submitted", Some(submitted)),
            ]))
            (topology::overview(&sheet, resident))
            (card("Workers", topology::workers(&sheet, resident)))
            (self.latest_events(events))
        };
        self.framed(Heading { kind: "Topology", badges, ..Heading::new(&summary.name) }, body)
    }

    pub fn waiting(&self) -> Markup {
        let body = bare_card("What waits, and why", topologies::waiting(&self.sheet()));
        self.framed(Heading::new("Waiting"), body)
    }

    /// The search for these is costly, so this view is drawn once and not kept up to date.
    pub fn remedies(&self, answer: &Explanation) -> Markup {
        let remedies = html! {
            @if answer.status == Status::Placed { (nothing("It is placed now.")) }
            @else if answer.remedies.is_empty() { (nothing("No single change that was tried.")) }
            ul { @for remedy in &answer.remedies { li { (message(&remedy.to_string())) } } }
        };
        let body = html! {
            @if let Some(reason) = &answer.reason { (card("Why it waits", message(reason))) }
            (card("Any one of these places it", remedies))
            (nothing("Each was tried when this view was opened. Reload it to try again."))
        };
        let actions = html! {
            a.button href=(Address::named(View::Topology, &answer.topology)) { "Show the topology" }
        };
        self.framed(
            Heading { kind: "What would place", actions, ..Heading::new(&answer.topology) },
            body,
        )
    }

    pub fn owners(&self, shares: &[OwnerReport]) -> Markup {
        let body = html! { section.card { (owners::shares(&self.sheet(), shares)) } };
        self.framed(Heading::new("Owners"), body)
    }
}
