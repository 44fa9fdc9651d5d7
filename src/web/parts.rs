//! The small pieces that views are made of.

use std::fmt::Display;

use maud::{Markup, Render, html};

use crate::model::{Amount, Status, Time};
use crate::placement::Usage;
use crate::wording::{number, percent};

/// How much something should worry the reader. Each has a sign as well as a colour.
#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Good,
    Busy,
    Warning,
    Bad,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Busy => "busy",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

pub(super) fn badge(tone: Tone, text: impl Display) -> Markup {
    html! { span.badge.(tone.class()) { (text.to_string()) } }
}

pub(super) fn status_badge(status: Status) -> Markup {
    let tone = match status {
        Status::Placed => Tone::Good,
        Status::Degraded => Tone::Bad,
        Status::Unplaced => Tone::Warning,
    };
    badge(tone, status)
}

/// `key` tells it from the others when the page is updated.
pub(super) fn notice(tone: Tone, key: &str, body: Markup) -> Markup {
    html! { div.notice.(tone.class()) data-key=(key) { (body) } }
}

pub(super) fn card(title: &str, body: Markup) -> Markup {
    html! { section.card data-key=(title) { h2 { (title) } (body) } }
}

/// A card whose title is for screen readers alone.
pub(super) fn bare_card(title: &str, body: Markup) -> Markup {
    html! { section.card { h2.unseen { (title) } (body) } }
}

pub(super) fn nothing(text: &str) -> Markup {
    html! { p.quiet { (text) } }
}

pub(super) fn tile(label: &str, value: impl Render, note: impl Render) -> Markup {
    html! { div.tile { dt { (label) } dd.value { (value) } dd.note { (note) } } }
}

pub(super) fn usage_tile(label: &str, usage: Usage, show: fn(Amount) -> String) -> Markup {
    let note = html! { (bar(usage.share())) (show(usage.used)) " of " (show(usage.total)) };
    tile(label, percent(usage.share()), note)
}

/// Drawn as SVG, since the content security policy allows no `style` attribute.
pub(super) fn bar(share: f64) -> Markup {
    html! { svg.bar aria-hidden="true" { rect width=(width(share)) height="100%" {} } }
}

pub(super) fn meter(share: f64) -> Markup {
    html! { span.meter { (bar(share)) span { (percent(share)) } } }
}

pub(super) fn width(share: f64) -> String {
    percent(share.clamp(0.0, 1.0))
}

pub(super) fn table(headings: impl IntoIterator<Item = Markup>, rows: Markup) -> Markup {
    html! {
        div.scroll {
            table { thead { tr { @for heading in headings { (heading) } } } tbody { (rows) } }
        }
    }
}

pub(super) fn text_column(label: &str) -> Markup {
    html! { th scope="col" { (label) } }
}

pub(super) fn figure_column(label: &str) -> Markup {
    html! { th.figure scope="col" { (label) } }
}

/// Label and value pairs. A pair without a value is left out.
pub(super) fn facts<'l>(pairs: impl IntoIterator<Item = (&'l str, Option<Markup>)>) -> Markup {
    html! {
        dl.facts {
            @for (label, value) in pairs {
                @if let Some(value) = value { div { dt { (label) } dd { (value) } } }
            }
        }
    }
}

/// One of the scheduler's messages, with its line breaks kept and its `names` set apart.
pub(super) fn message(text: &str) -> Markup {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    html! {
        span.message {
            @if is_balanced {
                @for (position, piece) in text.split('`').enumerate() {
                    @if position % 2 == 1 { code { (piece) } } @else { (piece) }
                }
            } @else { (text) }
        }
    }
}

/// In UTC; the dashboard's script turns it into the reader's own time.
pub(super) fn moment(time: Time) -> Markup {
    let whole_seconds = Time::from_millis(time.as_millis().div_euclid(1000) * 1000).to_string();
    html! { time datetime=(time) { (whole_seconds.replace('T', " ").replace('Z', " UTC")) } }
}

/// With commas between the thousands.
pub(super) fn count(value: impl Display) -> String {
    let digits: Vec<char> = value.to_string().chars().collect();
    digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(",")
}

pub(super) fn whole(amount: Amount) -> String {
    count(amount.to_f64().round())
}

pub(super) fn cores(cpu: Amount) -> String {
    match cpu.to_f64() / 100.0 {
        1.0 => "1 core".to_owned(),
        cores @ 1000.0.. => format!("{} cores", count(cores.round())),
        cores @ ..1.0 => format!("{} cores", (cores * 100.0).round() / 100.0),
        cores => format!("{} cores", number(cores)),
    }
}

pub(super) fn memory(megabytes: Amount) -> String {
    let units = [(1024.0 * 1024.0, "TiB"), (1024.0, "GiB")];
    let unit = units.into_iter().find(|&(size, _)| megabytes.to_f64() >= size);
    let (size, unit) = unit.unwrap_or((1.0, "MB"));
    format!("{} {unit}", number(megabytes.to_f64() / size))
}
