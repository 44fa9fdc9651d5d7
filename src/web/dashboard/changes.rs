//! Asking for a preview, and showing one.

use maud::{Markup, html};
use serde_json::json;

use super::button::Button;
use super::rollout::{progress_bar, state_badge};
use super::{Dashboard, Heading};
use crate::api::{Change, Proposal, RolloutState, RolloutView};
use crate::model::{Goal, Keyword, Time};
use crate::web::Scene;
use crate::web::address::{Address, View};
use crate::web::parts::{
    Tone, badge, card, facts, figure_column, message, moment, nothing, notice, table, text_column,
};
use crate::web::views::plan::{self, Progress};
use crate::wording::counted;

/// A stored plan, for the list.
pub(crate) struct PlanEntry<'a> {
    pub id: u64,
    pub change: &'a Change,
    pub made_by: &'a str,
    pub made_at: Time,
    pub restarts: usize,
    pub is_stale: bool,
    pub is_applied: bool,
}

/// A stored plan, with all that its view needs.
pub(crate) struct StoredPlan<'a> {
    pub proposal: Proposal,
    pub change: &'a Change,
    pub is_applied: bool,
    /// What carries it out, while that is remembered.
    pub rollout: Option<&'a RolloutView>,
    /// The cluster before and after, while it can still be applied.
    pub preview: Option<[Scene; 2]>,
    /// Why this visitor may not make its change.
    pub refusal: Option<String>,
}

impl Dashboard<'_> {
    pub fn changes(&self, plans: &[PlanEntry<'_>], rollouts: &[&RolloutView]) -> Markup {
        let body = html! {
            @if self.may_administer() {
                div.sides { (card("Rebalance", rebalance_form())) (card("Drain", drain_form())) }
            } @else {
                (nothing("An admin can preview and apply a rebalance or a drain, on the leader."))
            }
            (self.nightly())
            (card("Rollouts", rollout_list(rollouts)))
            (card("Plans", plan_list(plans)))
        };
        self.framed(Heading::new("Changes"), body)
    }

    fn nightly(&self) -> Markup {
        let Some(nightly) = &self.status.nightly else { return html! {} };
        let (route, label) = match nightly.paused {
            true => ("v1/nightly/resume", "Resume the schedule"),
            false => ("v1/nightly/pause", "Pause the schedule"),
        };
        let next = nightly.next_at.map_or_else(|| badge(Tone::Warning, "paused"), moment);
        let body = html! {
            (facts([
                ("Schedule", Some(html! { code { (nightly.schedule) } })),
                ("Next", Some(next)),
            ]))
            @if self.may_administer() { (Button::post(route).labelled(label)) }
        };
        card("The nightly rebalance", body)
    }

    pub fn plan(&self, stored: &StoredPlan<'_>) -> Markup {
        let (sheet, Proposal { id, plan, .. }) = (self.sheet(), &stored.proposal);
        // A rollout that had to be planned again has other waves than the plan.
        let progress = stored.rollout.filter(|it| it.waves == plan.waves.len()).map(|it| {
            Progress { waves_done: it.waves_done, is_running: it.state == RolloutState::Running }
        });
        let made = html! { (moment(stored.proposal.made_at)) " by " (stored.proposal.made_by) };
        let body = html! {
            (facts([("Change", Some(html! { (stored.change) })), ("Made", Some(made))]))
            (self.next_step(stored))
            @for warning in &stored.proposal.warnings {
                (notice(Tone::Warning, "warning", message(warning)))
            }
            (plan::tiles(plan))
            (plan::shortfalls(&sheet, plan, &stored.proposal.undrained))
            @if let Some(preview) = &stored.preview {
                (plan::maps(&sheet, plan, preview.each_ref()))
            }
            (plan::waves(&sheet, plan, progress))
            (plan::topologies(&sheet, plan))
        };
        let actions = html! {
            @if stored.preview.is_some() {
                button type="button" data-download={ "v1/plans/" (id) "/report" }
                    data-file={ "plan-" (id) ".html" } { "Save as a report" }
            }
        };
        let badges = plan_badge(stored.is_applied, stored.proposal.stale);
        self.framed(Heading { badges, actions, ..Heading::new(format!("Plan {id}")) }, body)
    }

    fn next_step(&self, stored: &StoredPlan<'_>) -> Markup {
        let may_act = stored.refusal.is_none() && self.status.leads;
        if stored.is_applied {
            return stored.rollout.map(|rollout| self.progress(rollout)).unwrap_or_default();
        }
        if stored.proposal.stale {
            let body = html! {
                p { strong { "Things have changed since, " } "so this plan cannot be applied." }
                @if may_act { (Button::preview(json!(stored.change)).labelled("Preview it again")) }
            };
            return notice(Tone::Warning, "stale", body);
        }
        let only_moves = Change { rebalance: stored.change.rebalance.clone(), ..Change::default() };
        if stored.proposal.plan.waves.is_empty() && *stored.change == only_moves {
            return notice(Tone::Plain, "idle", html! { p { "There is nothing to apply." } });
        }
        let why = html! {
            label {
                "Reason" input name="why" size="28" maxlength="500" placeholder="for the history";
            }
        };
        let apply = Button::post(format!("v1/plans/{}/apply", stored.proposal.id)).asking(why);
        let restarts = counted(stored.proposal.plan.restarts.total(), "worker");
        let body = html! {
            p {
                strong { "Nothing has happened yet. " }
                "Applying this plan restarts " (restarts) ". "
                @if let Some(refusal) = &stored.refusal {
                    "You cannot apply it: " (message(refusal)) "."
                }
            }
            @if may_act { (apply.primary().labelled("Apply")) }
        };
        notice(Tone::Busy, "apply", body)
    }
}

fn rebalance_form() -> Markup {
    let fields = html! {
        label {
            "Goal" select name="rebalance.goal" { @for goal in Goal::ALL { option { (goal) } } }
        }
        label {
            "Most restarts"
            input type="number" name="rebalance.max_restarts" min="0" max=(u32::MAX)
                placeholder="no cap";
        }
    };
    html! {
        (nothing("Move workers for less traffic, an even load or fewer nodes."))
        (Button::preview(json!({})).asking(fields).primary().labelled("Preview a rebalance"))
    }
}

fn drain_form() -> Markup {
    let fields = html! {
        label {
            "Nodes, hosts or racks"
            input name="drain" data-list required placeholder="with commas between";
        }
    };
    html! {
        (nothing("Move all workers off, and give them no more."))
        (Button::preview(json!({})).asking(fields).primary().labelled("Preview a drain"))
    }
}

fn plan_badge(is_applied: bool, is_stale: bool) -> Markup {
    match (is_applied, is_stale) {
        (true, _) => badge(Tone::Good, "applied"),
        (_, true) => badge(Tone::Plain, "stale"),
        _ => badge(Tone::Busy, "preview"),
    }
}

fn plan_list(plans: &[PlanEntry<'_>]) -> Markup {
    if plans.is_empty() {
        return nothing("None has been made yet.");
    }
    let headings = ["Plan", "State", "Change", "Made", "By"].map(text_column);
    let rows = html! {
        @for plan in plans {
            tr data-key=(plan.id) {
                td { a href=(Address::numbered(View::Plan, plan.id)) { "Plan " (plan.id) } }
                td { (plan_badge(plan.is_applied, plan.is_stale)) }
                td.prose { (plan.change) }
                td { (moment(plan.made_at)) }
                td { span.name { (plan.made_by) } }
                td.figure { (plan.restarts) }
            }
        }
    };
    table(headings.into_iter().chain([figure_column("Restarts")]), rows)
}

fn rollout_list(rollouts: &[&RolloutView]) -> Markup {
    if rollouts.is_empty() {
        return nothing("No change has needed waves yet.");
    }
    let headings = ["Rollout", "State", "Kind", "Started", "By", "Waves"].map(text_column);
    let rows = html! {
        @for rollout in rollouts {
            tr data-key=(rollout.id) {
                td {
                    a href=(Address::numbered(View::Rollout, rollout.id)) {
                        "Rollout " (rollout.id)
                    }
                }
                td { (state_badge(rollout.state)) }
                td { (rollout.kind) }
                td { (moment(rollout.started_at)) }
                td { span.name { (rollout.started_by) } }
                td {
                    span.meter {
                        (progress_bar(rollout)) span { (rollout.waves_done) " of " (rollout.waves) }
                    }
                }
                td.figure { (rollout.restarts_done) " of " (rollout.restarts) }
            }
        }
    };
    table(headings.into_iter().chain([figure_column("Restarts")]), rows)
}
