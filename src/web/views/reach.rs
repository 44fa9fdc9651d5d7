//! How far tuples travel, as a colour and as a bar.

use maud::{Markup, html};

use crate::model::Keyword;
use crate::placement::{NetworkCost, Reach};
use crate::web::parts::width;
use crate::wording::percent;

pub(super) fn class(reach: Option<Reach>) -> String {
    format!("reach-{}", reach.map_or("unknown", Keyword::word))
}

pub(super) fn legend() -> Markup {
    html! {
        ul.legend {
            @for &reach in Reach::ALL {
                li {
                    svg.sample aria-hidden="true" {
                        g.stream.(class(Some(reach))) { path d="M0 5H26" stroke-width="3" {} }
                    }
                    (reach.in_words())
                }
            }
        }
    }
}

/// The shares of the tuples that go each distance, the nearest on the left.
pub(super) fn bar(network: NetworkCost) -> Markup {
    let words =
        network.by_reach().map(|(reach, share)| format!("{} {}", percent(share), reach.in_words()));
    let parts = network.by_reach().scan(0.0, |left, (reach, share)| {
        Some((reach, std::mem::replace(left, *left + share), share))
    });
    html! {
        svg.bar.reach role="img" {
            title { (words.collect::<Vec<_>>().join(", ")) }
            @for (reach, left, share) in parts {
                rect.(class(Some(reach))) x=(width(left)) width=(width(share)) height="100%" {}
            }
        }
    }
}
