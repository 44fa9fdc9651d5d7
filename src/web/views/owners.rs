//! Owners against their shares.

use maud::{Markup, html};

use crate::scheduler::OwnerReport;
use crate::web::parts::{count, figure_column, nothing, table, text_column, width};
use crate::web::sheet::Sheet;
use crate::wording::percent;

pub(in crate::web) fn shares(sheet: &Sheet<'_>, owners: &[OwnerReport]) -> Markup {
    if owners.is_empty() {
        return nothing("No owner has a topology or a guarantee.");
    }
    let has_pools = owners.iter().any(|owner| owner.pool != owners[0].pool);
    let largest = owners.iter().flat_map(figures).fold(0.01, f64::max).min(1.0);
    let (shown, rest) = sheet.paged(owners);
    let headings = has_pools.then_some("Pool").into_iter().chain(["Owner", "Use against share"]);
    let others = ["Use", "Fair share", "Guarantee", "Demand", "Weight", "Running", "Waiting"];
    let rows = html! {
        @for owner in shown {
            tr {
                @if has_pools { td { span.name { (owner.pool) } } }
                td { (sheet.owner_link(&owner.owner)) }
                td.wide { (bullet(figures(owner).map(|share| share / largest / 1.02))) }
                @for share in figures(owner) { td.figure { (percent(share)) } }
                td.figure { (owner.weight) }
                td.figure { (count(owner.running)) }
                td.figure { (count(owner.waiting)) }
            }
        }
    };
    html! {
        (table(headings.map(text_column).chain(others.map(figure_column)), rows))
        (rest)
        ul.legend {
            li { (sample(html! { rect.used width="100%" height="100%" {} })) "use" }
            li { (sample(html! { rect.demand width="100%" height="100%" {} })) "demand" }
            li { (sample(mark("fair", 0.5))) "fair share" }
            li { (sample(mark("guarantee", 0.5))) "guarantee" }
        }
        p.quiet { "A share is an owner's largest part of any one resource of its pool." }
    }
}

fn figures(owner: &OwnerReport) -> [f64; 4] {
    [owner.used_share, owner.fair_share, owner.guaranteed_share, owner.demand_share]
}

fn bullet([used, fair, guaranteed, demand]: [f64; 4]) -> Markup {
    html! {
        svg.bullet aria-hidden="true" {
            rect.demand y="25%" width=(width(demand)) height="50%" {}
            rect.used y="25%" width=(width(used)) height="50%" {}
            @if guaranteed > 0.0 { (mark("guarantee", guaranteed)) }
            @if fair > 0.0 { (mark("fair", fair)) }
        }
    }
}

fn mark(class: &str, share: f64) -> Markup {
    html! { line.(class) x1=(width(share)) x2=(width(share)) y2="100%" {} }
}

fn sample(drawing: Markup) -> Markup {
    html! { svg.sample.bullet aria-hidden="true" { (drawing) } }
}
