//! The history.

use maud::{Markup, html};

use super::{Dashboard, Heading};
use crate::api::{Event, Page};
use crate::web::address::{Address, View};
use crate::web::parts::{card, message, moment, nothing, table, text_column};

const MOST_LATEST: usize = 6;

impl Dashboard<'_> {
    pub fn events(&self, events: &Page<Event>) -> Markup {
        let Address { name, kind, id, .. } = self.address;
        let before = |id| Address { id, ..self.address.clone() };
        let rows = html! {
            @for event in &events.items {
                tr data-key=(event.id) {
                    td { (moment(event.at)) }
                    td {
                        a href=(Address { kind: event.kind.clone(), ..before(0) }) { (event.kind) }
                    }
                    td { (self.subject(event)) }
                    td.prose { (story(event)) }
                    td { span.name { (event.actor) } }
                }
            }
        };
        let headings = ["When", "Kind", "Subject", "What happened", "By"].map(text_column);
        let body = html! { section.card.events {
            @if events.items.is_empty() { (nothing("No events.")) }
            @else { (table(headings, rows)) }
            nav.pager aria-label="Pages" {
                @if *id > 0 { a href=(before(0)) { "Newest" } }
                @if let Some(last) = events.next.as_ref().and(events.items.last()) {
                    a href=(before(last.id)) { "Older" }
                }
            }
        } };
        let actions = html! {
            form.action {
                input type="hidden" name="view" value=(View::Events);
                label { "Kind" input name="kind" value=(kind) size="14" placeholder="any"; }
                label { "Subject" input name="name" value=(name) size="18" placeholder="any"; }
                button { "Filter" }
            }
        };
        self.framed(Heading { actions, ..Heading::new("Events") }, body)
    }

    /// Of the whole cluster, or of the node or topology that is shown.
    pub(super) fn latest_events(&self, events: &[Event]) -> Markup {
        // Other events sum these up.
        let is_news = |event: &&Event| !matches!(&*event.kind, "round" | "wave_done");
        let is_of_all = self.address.view == View::Racks;
        let subject = if is_of_all { "" } else { &self.address.name };
        let body = html! {
            ul.entries.compact {
                @for event in events.iter().filter(is_news).take(MOST_LATEST) {
                    li data-key=(event.id) {
                        @let kind = event.kind.trim_start_matches("rollout_").replace('_', " ");
                        p.clamped {
                            @if is_of_all { (self.subject(event)) " " }
                            @if !event.message.starts_with(&kind) { (kind) ": " }
                            (story(event))
                        }
                        span.quiet { (moment(event.at)) }
                    }
                }
            }
            a href=(Address::named(View::Events, subject)) { "The whole history" }
        };
        html! { @if !events.is_empty() { (card("Latest events", body)) } }
    }

    fn subject(&self, Event { kind, subject, .. }: &Event) -> Markup {
        let numbered = match kind.as_str() {
            "planned" | "applied" => Some(View::Plan),
            kind if kind == "wave_done" || kind.starts_with("rollout_") => Some(View::Rollout),
            _ => None,
        };
        match (numbered, subject.parse()) {
            (Some(view), Ok(id)) => {
                html! { a href=(Address::numbered(view, id)) { (view) " " (id) } }
            }
            _ if self.scene.resident(subject).is_some() => self.sheet().topology_link(subject),
            _ => self.sheet().node_link(subject),
        }
    }
}

fn story(event: &Event) -> Markup {
    html! { (message(&event.message)) @if let Some(why) = &event.why { " " q.name { (why) } } }
}
