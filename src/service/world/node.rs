//! What the service knows of a node, beyond the cluster file.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Exclusion, Node, NodeState, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::service) enum Contact {
    /// No agent has spoken for it, so it counts as alive.
    #[default]
    NoAgent,
    Heard,
    /// Silent together with most others. Its workers stay, and it gets no more.
    Held,
    Lost,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::service) struct NodeRecord {
    /// Cordoned or draining, by an admin's word.
    pub mark: NodeState,
    pub contact: Contact,
    /// The slots that its agent reports.
    pub ports: Option<BTreeSet<u16>>,
    pub health: NodeHealth,
    /// Since when the cluster file has not had it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_at: Option<Time>,
}

/// The part of a node's vitals that outlasts a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::service) struct NodeHealth {
    pub down: bool,
    pub strikes: Vec<Time>,
    pub blacklisted_until: Option<Time>,
    pub excluded: Option<Exclusion>,
}

impl NodeRecord {
    /// All of it that changes the node as the cluster file gives it.
    pub fn effect(&self) -> (NodeState, Option<&BTreeSet<u16>>) {
        let by_contact = match self.contact {
            Contact::NoAgent | Contact::Heard => NodeState::Active,
            Contact::Held => NodeState::Cordoned,
            Contact::Lost => NodeState::Dead,
        };
        (self.mark.max(by_contact), self.ports.as_ref())
    }

    pub fn change(&self, node: &mut Node) {
        let (state, ports) = self.effect();
        node.state = node.state.max(state);
        if let Some(ports) = ports.filter(|&ports| *ports != node.machine.ports) {
            Arc::make_mut(&mut node.machine).ports.clone_from(ports);
        }
    }
}
