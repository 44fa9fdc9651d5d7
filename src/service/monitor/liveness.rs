//! Which nodes are there, and which ports they have.

use std::collections::{BTreeSet, HashMap};

use super::TICK;
use crate::model::{Node, NodeState, Time};
use crate::service::edit::Edit;
use crate::service::fleet::{Fleet, Heard};
use crate::service::world::{Contact, World};
use crate::wording::counted;

#[derive(Default)]
pub(super) struct Liveness {
    surveyed_at: Time,
    /// Silence before this does not count, as it may have been this server's.
    listening_since: Time,
    /// The last time at which most nodes were quiet.
    mostly_quiet_at: Time,
    /// Since when an agent has not reported a port that has a worker.
    missing_ports: HashMap<(String, u16), Time>,
}

pub(super) enum Sighting {
    Contact { node: String, from: Contact, to: Contact },
    Ports { node: String, ports: Option<BTreeSet<u16>> },
}

impl Liveness {
    /// What differs from the world. `since` is when this server began to lead.
    pub fn survey(
        &mut self,
        world: &World,
        fleet: &Fleet,
        since: Time,
        now: Time,
    ) -> Vec<Sighting> {
        let (cluster, policy) = (&world.cluster, world.cluster.service());
        let was_frozen = now.since(self.surveyed_at) > (policy.lost_after / 2).max(2 * TICK);
        self.listening_since = if was_frozen { now } else { self.listening_since.max(since) };
        self.surveyed_at = now;
        let still_missing = std::mem::take(&mut self.missing_ports);
        let (mut sightings, mut overdue) = (Vec::new(), Vec::new());
        let (mut living, mut quiet) = (0_usize, 0_usize);
        for node in cluster.node_ids().map(|id| cluster.node(id)) {
            let (from, heard) = (world.contact(&node.name), fleet.last(&node.name));
            let is_fresh =
                heard.as_ref().is_some_and(|it| now.since(it.at) < policy.lost_after / 2);
            let silence =
                now.since(heard.as_ref().map_or(since, |it| it.at).max(self.listening_since));
            let is_living = node.state != NodeState::Dead;
            living += usize::from(is_living);
            match from {
                _ if is_fresh => {
                    if from != Contact::Heard {
                        sightings.push(Sighting::Contact {
                            node: node.name.clone(),
                            from,
                            to: Contact::Heard,
                        });
                    }
                    sightings
                        .extend(heard.and_then(|it| self.ports(world, node, &it, &still_missing)));
                }
                Contact::NoAgent | Contact::Lost => {}
                Contact::Heard | Contact::Held => {
                    // Nodes that fell silent together are overdue at different times, so those
                    // that are half way there count too.
                    quiet += usize::from(
                        is_living && (from == Contact::Held || silence >= policy.lost_after / 2),
                    );
                    if silence >= policy.lost_after {
                        overdue.push((node, from));
                    }
                }
            }
        }
        let is_mostly_quiet = quiet as f64 > policy.pause_repair_above * living as f64;
        if is_mostly_quiet {
            self.mostly_quiet_at = now;
        }
        // When most come back, the rest have as long again to follow.
        let are_held = is_mostly_quiet || now.since(self.mostly_quiet_at) < policy.lost_after;
        for (node, from) in overdue {
            let to = if are_held && node.state != NodeState::Dead {
                Contact::Held
            } else {
                Contact::Lost
            };
            if from != to {
                sightings.push(Sighting::Contact { node: node.name.clone(), from, to });
            }
        }
        sightings
    }

    /// A port that has a worker must be missing for `lost_after` before it is taken away.
    fn ports(
        &mut self,
        world: &World,
        node: &Node,
        heard: &Heard,
        still_missing: &HashMap<(String, u16), Time>,
    ) -> Option<Sighting> {
        let recorded = world.nodes.get(&node.name).and_then(|record| record.ports.as_ref());
        if heard.heartbeat.ports.as_ref() == recorded {
            return None;
        }
        let mut ports = heard.heartbeat.ports.clone();
        if let Some(ports) = &mut ports {
            for launched in world.workers_on(&node.name).flat_map(|(_, workers)| workers) {
                let port = launched.worker.port;
                if !ports.contains(&port) && node.machine.ports.contains(&port) {
                    let key = (node.name.clone(), port);
                    let since = still_missing.get(&key).copied().unwrap_or(heard.at);
                    self.missing_ports.insert(key, since);
                    if heard.at.since(since) < world.cluster.service().lost_after {
                        ports.insert(port);
                    }
                }
            }
        }
        (ports.as_ref() != recorded).then(|| Sighting::Ports { node: node.name.clone(), ports })
    }
}

pub(super) fn record(edit: &mut Edit, sightings: Vec<Sighting>) {
    let was_paused = edit.world.is_repair_paused();
    for sighting in sightings {
        match sighting {
            // An admin may have had a say since the survey.
            Sighting::Contact { node, from, .. } if edit.world.contact(&node) != from => {}
            Sighting::Contact { node, from, to } => {
                edit.world.nodes.update(&node, |record| record.contact = to);
                if let Some(record) = edit.world.nodes.get(&node).filter(|_| to == Contact::Held) {
                    edit.reconsider_moves_on(&node, record.effect().0);
                }
                match (from, to) {
                    (Contact::NoAgent, _) => {
                        edit.note("agent_joined", node, "its agent has spoken")
                    }
                    (_, Contact::Lost) => {
                        edit.note("node_lost", node, "its agent is silent, so it counts as dead")
                    }
                    (_, Contact::Held) => {
                        edit.note("node_silent", node, "its agent is silent; its workers stay")
                    }
                    _ => edit.note("node_back", node, "its agent has spoken again"),
                }
            }
            Sighting::Ports { node, ports } => {
                let message = ports.as_ref().map_or_else(
                    || "has the ports that the cluster file gives it".to_owned(),
                    |ports| format!("has {}", counted(ports.len(), "slot")),
                );
                edit.world.nodes.update(&node, |record| record.ports = ports);
                edit.note("ports_changed", node, message);
            }
        }
    }
    match (was_paused, edit.world.is_repair_paused()) {
        (false, true) => edit.note("repair_paused", "cluster", "most nodes fell silent at once"),
        (true, false) => edit.note("repair_resumed", "cluster", "most nodes are back"),
        _ => {}
    }
    edit.derive();
}
