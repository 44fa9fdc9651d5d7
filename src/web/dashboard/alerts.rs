//! What an operator must not miss, at the top of every view.

use maud::{Markup, html};
use serde_json::json;

use super::Dashboard;
use super::button::Button;
use crate::api::{ClusterFileStatus, RolloutState, RolloutView};
use crate::web::address::{Address, View};
use crate::web::parts::{Tone, message, notice};
use crate::web::sheet::left_out;
use crate::wording::{counted, some_of};

const MOST_LISTED: usize = 5;

impl Dashboard<'_> {
    pub(super) fn alerts(&self) -> Markup {
        let status = self.status;
        let is_shown = matches!(self.address.view, View::Changes | View::Plan | View::Rollout);
        html! {
            @if let Some(trouble) = &status.trouble {
                (notice(Tone::Bad, "trouble", html! {
                    p { strong { "The service is in trouble. " } (message(trouble)) }
                }))
            }
            @if !status.leads {
                (notice(Tone::Plain, "standby", html! { p {
                    strong { "This server stands by, " }
                    "so it changes nothing and hears no agents. "
                    @if let Some(leader) = &status.leader { "The leader is " code { (leader) } "." }
                } }))
            }
            (self.cluster_file_alerts(&status.cluster_file))
            @if status.repair_paused {
                (notice(Tone::Bad, "repair", html! {
                    p {
                        strong { "Repair is paused. " }
                        "Most nodes fell silent at once, so their workers are left where they are."
                    }
                    @if self.may_administer() {
                        (Button::post("v1/repair/resume").labelled("Give them up and repair"))
                    }
                }))
            }
            @if status.settled { (self.stuck_drain()) }
            @if !is_shown {
                @for rollout in status.rollouts.iter().take(MOST_LISTED) {
                    (rollout_alert(rollout))
                }
            }
        }
    }

    /// The rollout of such a drain is done, and whoever saw only that might switch the nodes off.
    fn stuck_drain(&self) -> Markup {
        let nodes = &self.status.undrained;
        let named: Vec<&String> = nodes.keys().take(MOST_LISTED).collect();
        let body = html! {
            p {
                strong { "A drain is unfinished. " } "There is nowhere else yet for "
                (counted(nodes.values().sum(), "worker")) " on "
                @for (position, name) in named.iter().enumerate() {
                    @if position > 0 { ", " }
                    (self.sheet().node_link(name))
                }
                @if nodes.len() > named.len() { " and " (nodes.len() - named.len()) " more" } "."
            }
            @if self.may_administer() {
                (Button::preview(json!({ "drain": named })).labelled("Show what is missing"))
            }
        };
        html! { @if !nodes.is_empty() { (notice(Tone::Warning, "undrained", body)) } }
    }

    fn cluster_file_alerts(&self, file: &ClusterFileStatus) -> Markup {
        let preview = |label| {
            let action = Button::preview(json!({ "cluster_edit": true }));
            html! { @if self.may_administer() { (action.labelled(label)) } }
        };
        html! {
            @if let Some(error) = &file.error {
                (notice(Tone::Bad, "file error", html! {
                    p {
                        strong { "The cluster file has a mistake. " }
                        "The last good one stays in force."
                    }
                    pre tabindex="0" { (error) }
                }))
            }
            @if let Some(edit) = &file.waiting_edit {
                (notice(Tone::Warning, "file edit", html! {
                    p {
                        strong { "An edit of the cluster file waits. " } "It would restart "
                        (counted(edit.restarts, "worker")) " of " (some_of(&edit.topologies)) "."
                    }
                    (preview("Preview the edit"))
                }))
            }
            @if !file.broken_rules.is_empty() {
                (notice(Tone::Warning, "broken rules", html! {
                    p { strong { "Since an edit of the cluster file, running work breaks rules." } }
                    (preview("Preview the repair"))
                    (lines(&file.broken_rules))
                }))
            }
            @if !file.warnings.is_empty() && self.address.view == View::Racks {
                (notice(Tone::Plain, "file warnings", html! { details {
                    summary { "The cluster file has " (counted(file.warnings.len(), "warning")) }
                    (lines(&file.warnings))
                } }))
            }
        }
    }
}

fn lines(all: &[String]) -> Markup {
    html! {
        ul { @for line in all.iter().take(MOST_LISTED) { li { (message(line)) } } }
        (left_out(all.len().saturating_sub(MOST_LISTED)))
    }
}

fn rollout_alert(rollout: &RolloutView) -> Markup {
    let RolloutView { id, state, waves, waves_done, .. } = *rollout;
    let tone = if state == RolloutState::Halted { Tone::Bad } else { Tone::Busy };
    let body = html! { p {
        a href=(Address::numbered(View::Rollout, id)) { "Rollout " (id) } " is " (state) ": "
        (waves_done) " of " (counted(waves, "wave")) " done. "
        @if let Some(note) = &rollout.note { (message(note)) }
    } };
    notice(tone, &format!("rollout {id}"), body)
}
