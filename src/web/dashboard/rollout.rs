//! A change in progress, wave by wave.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::button::Button;
use super::{Dashboard, Heading};
use crate::api::{RolloutState, RolloutView};
use crate::web::address::{Address, View};
use crate::web::parts::{
    Tone, badge, bar, card, facts, message, moment, nothing, table, text_column,
};
use crate::web::views::map::Map;
use crate::wording::counted;

/// With more waves than this, the bar is not divided.
const MOST_SEGMENTS: usize = 60;

/// A rollout, and what it has still to see done.
pub(crate) struct Outlook<'a> {
    pub rollout: &'a RolloutView,
    /// The plan that it carries out, while that is stored.
    pub plan: Option<u64>,
    /// In order.
    pub steps: Vec<PendingStep<'a>>,
}

pub(crate) struct PendingStep<'a> {
    /// From 1.
    pub wave: usize,
    pub starts: bool,
    /// Whether agents have been told of it.
    pub is_ordered: bool,
    pub topology: &'a str,
    pub node: &'a str,
    pub port: u16,
}

impl Dashboard<'_> {
    pub fn rollout(&self, Outlook { rollout, plan, steps }: &Outlook<'_>) -> Markup {
        let sheet = self.sheet();
        let nodes = steps.iter().filter_map(|step| self.scene.cluster.node_id(step.node));
        let nodes: BTreeSet<_> = nodes.collect();
        let plan =
            plan.map(|id| html! { a href=(Address::numbered(View::Plan, id)) { "Plan " (id) } });
        let started = html! { (moment(rollout.started_at)) " by " (rollout.started_by) };
        let body = html! {
            (facts([
                ("Kind", Some(html! { (rollout.kind) })),
                ("Goal", rollout.rebalance.as_ref().map(|it| html! { (it.goal) })),
                ("Carries out", plan),
                ("Started", Some(started)),
            ]))
            (self.progress(rollout))
            @if !steps.is_empty() {
                (card("Nodes still to change", Map::around(&sheet, &nodes).draw(&sheet)))
                (card("Steps to come", self.pending(steps)))
            }
        };
        self.framed(Heading::new(format!("Rollout {}", rollout.id)), body)
    }

    pub(super) fn progress(&self, rollout: &RolloutView) -> Markup {
        let RolloutView { id, state, waves, waves_done, restarts, restarts_done, .. } = *rollout;
        let steer = |verb: &str| Button::post(format!("v1/rollouts/{id}/{verb}"));
        // A round would take up again any that is not a rebalance.
        let is_steerable = rollout.rebalance.is_some() && !state.is_final();
        let open = self.status.rollouts.iter().find(|open| open.id == id);
        let awaited = open.and_then(|open| open.awaits.as_ref());
        html! {
            section.card.progress {
                div.heading {
                    p role="status" {
                        a href=(Address::numbered(View::Rollout, id)) { "Rollout " (id) } " "
                        (state_badge(state)) " "
                        (waves_done) " of " (counted(waves, "wave")) " and "
                        (restarts_done) " of " (counted(restarts, "restart")) " done"
                    }
                    div.actions {
                        @if is_steerable && self.may_administer() {
                            @if state.is_active() { (steer("pause").labelled("Pause")) }
                            @else { (steer("resume").labelled("Resume")) }
                            (steer("cancel").labelled("Cancel the rest"))
                        }
                    }
                }
                @if (1..=MOST_SEGMENTS).contains(&waves) {
                    ol.segments aria-hidden="true" {
                        @for wave in 0..waves {
                            @let is_current = wave == waves_done && state.is_active();
                            li.done[wave < waves_done].current[is_current] { (wave + 1) }
                        }
                    }
                } @else { (progress_bar(rollout)) }
                @if let Some(awaited) = awaited {
                    p { (message(&format!("It waits for {awaited}."))) }
                }
                @if let Some(note) = &rollout.note { p { (message(note)) } }
                @if rollout.rebalance.is_none() && !state.is_final() {
                    (nothing("Only a rebalance can be paused. To stop a drain, uncordon its nodes."))
                }
            }
        }
    }

    fn pending(&self, steps: &[PendingStep<'_>]) -> Markup {
        let sheet = self.sheet();
        let (shown, rest) = sheet.paged(steps);
        let rows = html! {
            @for step in shown {
                @let action = if step.starts { "start" } else { "stop" };
                tr {
                    td { (step.wave) }
                    td { span.step.(action) { (action) } }
                    td { (sheet.topology_link(step.topology)) }
                    td.slot { (sheet.node_link(step.node)) ":" (step.port) }
                    td { @if step.is_ordered { (badge(Tone::Busy, "ordered")) } }
                }
            }
        };
        html! {
            (table(["Wave", "Step", "Topology", "Slot", "State"].map(text_column), rows)) (rest)
        }
    }
}

pub(super) fn state_badge(state: RolloutState) -> Markup {
    let tone = match state {
        RolloutState::Planning | RolloutState::Running => Tone::Busy,
        RolloutState::Paused => Tone::Warning,
        RolloutState::Halted => Tone::Bad,
        RolloutState::Done => Tone::Good,
        RolloutState::Cancelled => Tone::Plain,
    };
    badge(tone, state)
}

pub(super) fn progress_bar(rollout: &RolloutView) -> Markup {
    bar(rollout.waves_done as f64 / rollout.waves.max(1) as f64)
}
