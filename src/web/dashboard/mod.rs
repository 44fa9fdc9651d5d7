//! The dashboard: the shared views in a frame, with what only a running service has.

mod alerts;
mod assets;
mod button;
mod changes;
mod events;
mod places;
mod rollout;
mod search;
mod topologies;

use maud::{Markup, html};

pub(crate) use assets::{POLICY, SHELL, asset};
pub(crate) use changes::{PlanEntry, StoredPlan};
pub(crate) use rollout::{Outlook, PendingStep};

use super::address::{Address, View};
use super::parts::{count, message};
use super::scene::Scene;
use super::sheet::{Gauges, Medium, Sheet};
use crate::api::ServiceStatus;

/// The tabs, each with the views that belong under it.
const TABS: [(&str, &[View]); 6] = [
    ("Racks", &[View::Racks, View::Rack, View::Node]),
    ("Topologies", &[View::Topologies, View::Topology]),
    ("Waiting", &[View::Waiting, View::Remedies]),
    ("Owners", &[View::Owners]),
    ("Changes", &[View::Changes, View::Plan, View::Rollout]),
    ("Events", &[View::Events]),
];

/// Whom a page is for. The API checks every action again; this only decides what is offered.
pub(crate) struct Visitor {
    /// The token's name and role, on a service that has tokens.
    pub token: Option<String>,
    pub is_admin: bool,
}

/// Each of its public methods draws one view, frame and all.
pub(crate) struct Dashboard<'a> {
    pub scene: &'a Scene,
    pub gauges: &'a dyn Gauges,
    pub address: &'a Address,
    pub status: &'a ServiceStatus,
    pub visitor: &'a Visitor,
}

/// The top of a view.
#[derive(Default)]
struct Heading {
    title: String,
    /// What kind of thing the title names.
    kind: &'static str,
    badges: Markup,
    actions: Markup,
}

impl Heading {
    fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

impl Dashboard<'_> {
    /// For what is not there, or is there no longer.
    pub fn missing(&self, why: &str) -> Markup {
        self.framed(Heading::new("Nothing to show"), html! { p { (message(why)) } })
    }

    fn sheet(&self) -> Sheet<'_> {
        Sheet { scene: self.scene, gauges: self.gauges, medium: Medium::Dashboard(self.address) }
    }

    /// A standby takes no writes.
    fn may_administer(&self) -> bool {
        self.visitor.is_admin && self.status.leads
    }

    fn framed(&self, heading: Heading, body: Markup) -> Markup {
        let Heading { title, kind, badges, actions } = heading;
        let Address { view, name, id, .. } = self.address;
        let is_still = *view == View::Remedies;
        html! {
            (self.masthead())
            main #main tabindex="-1" data-key={ (view) " " (name) " " (id) } data-still[is_still]
                data-title={ (title) " · " (self.scene.cluster.name()) " · rackwise" } {
                div.alerts { (self.alerts()) }
                header.heading {
                    div { p.kind { (kind) } h1 { span.name { (title) } " " (badges) } }
                    div.actions { (actions) }
                }
                (body)
            }
        }
    }

    fn masthead(&self) -> Markup {
        let waiting = self.scene.waiting().count();
        html! {
            header.masthead {
                a.brand href="?" { "rackwise" span.name { (self.scene.cluster.name()) } }
                nav aria-label="Views" {
                    @for (label, views) in TABS {
                        a href=(Address::of(views[0]))
                            aria-current=[views.contains(&self.address.view).then_some("page")] {
                            (label)
                            @if views[0] == View::Waiting && waiting > 0 {
                                " " span.tally { (count(waiting)) }
                            }
                        }
                    }
                }
                form role="search" {
                    input type="hidden" name="view" value=(View::Search);
                    input #search type="search" name="search" value=(self.address.search)
                        placeholder="Search (press /)" aria-label="Search" autocomplete="off";
                }
                button.subtle type="button" data-command="theme" { "Light/dark" }
                @if let Some(token) = &self.visitor.token {
                    span.quiet.name { (token) }
                    button.subtle type="button" data-command="sign-out" { "Sign out" }
                }
            }
        }
    }
}
