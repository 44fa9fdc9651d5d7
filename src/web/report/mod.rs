//! Reports: the shared views in one page that needs nothing else, and runs no script.

mod plot;
mod round;
mod simulation;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

pub(crate) use round::{Decided, Recorded, of_round};
pub(crate) use simulation::of_simulation;

use super::STYLE;
use super::parts::{facts, moment};
use crate::model::Time;

/// Where a report comes from, for whoever finds it in a ticket.
pub(crate) struct Origin {
    /// What it is a report of, such as `Rebalance`.
    pub kind: &'static str,
    /// The command as typed, or the change that was planned.
    pub request: String,
    pub made_at: Time,
}

/// `sections` have an id, a label for the list of contents, and a body; empty ones are left out.
fn document(origin: &Origin, subject: &str, sections: &[(&str, &str, Markup)]) -> String {
    let style = [STYLE, include_str!("../assets/report.css")].concat();
    let hash = BASE64_STANDARD.encode(Sha256::digest(&style));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'"
    );
    let sections = sections.iter().filter(|(.., body)| !body.0.is_empty());
    let made = html! { (moment(origin.made_at)) " by rackwise " (env!("CARGO_PKG_VERSION")) };
    let request = html! { code { (origin.request) } };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (origin.kind) " · " (subject) " · rackwise" }
                style { (PreEscaped(&style)) }
            }
            body {
                header.masthead {
                    span.brand { "rackwise" span { "report" } }
                    nav aria-label="Contents" {
                        @for (id, label, _) in sections.clone().filter(|it| !it.1.is_empty()) {
                            a href={ "#" (id) } { (label) }
                        }
                    }
                }
                main {
                    header.heading { div { p.kind { (origin.kind) } h1.name { (subject) } } }
                    (facts([("Made", Some(made)), ("For", Some(request))]))
                    @for (id, _, body) in sections { div id=(id) { (body) } }
                }
            }
        }
    };
    page.into_string() + "\n"
}
