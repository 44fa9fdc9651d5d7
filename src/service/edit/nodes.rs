//! What admins do to nodes.

use super::{Edit, conflict};
use crate::api::ApiError;
use crate::model::NodeState;
use crate::service::world::{Contact, IN_FORCE};
use crate::wording::counted;

impl Edit {
    /// Cordons, drains or, with `Active`, uncordons. Gives the nodes.
    pub fn mark(&mut self, places: &[String], mark: NodeState) -> Result<Vec<String>, ApiError> {
        let nodes = self.world.nodes_at(places)?;
        for node in &nodes {
            if mark == NodeState::Active {
                self.check_unmarked_in_file(node, places)?;
            }
            if self.world.nodes.update(node, |record| record.mark = mark) {
                let (kind, message) = match mark {
                    NodeState::Active => ("uncordoned", "takes work again"),
                    NodeState::Cordoned => ("cordoned", "keeps its workers and takes no more"),
                    _ => ("draining", "gives up its workers as they find somewhere to go"),
                };
                self.note(kind, node, message);
                self.reconsider_moves_on(node, mark);
            }
        }
        Ok(nodes.into_iter().collect())
    }

    /// Uncordoning a node by name would be accepted and do nothing, if the file holds it back.
    fn check_unmarked_in_file(&self, node: &str, places: &[String]) -> Result<(), ApiError> {
        let is_marked = self.world.nodes.get(node).is_some_and(|it| it.mark != NodeState::Active);
        let written = self.world.cluster_files.get(IN_FORCE).map(|file| &file.cluster);
        let state = written.and_then(|cluster| Some(cluster.node(cluster.node_id(node)?).state));
        match state.filter(|&state| state != NodeState::Active) {
            Some(state) if !is_marked && places.iter().any(|place| place.trim() == node) => {
                Err(conflict(format!("`{node}` is {state} in the cluster file; change it there")))
            }
            _ => Ok(()),
        }
    }

    /// Accepts that the nodes whose silence paused repair are lost. Gives them.
    pub fn resume_repair(&mut self) -> Vec<String> {
        let held = self.world.nodes.iter().filter(|(_, record)| record.contact == Contact::Held);
        let held: Vec<String> = held.map(|(name, _)| name.to_owned()).collect();
        for node in &held {
            self.world.nodes.update(node, |record| record.contact = Contact::Lost);
        }
        if !held.is_empty() {
            let message = format!("{} given up as lost", counted(held.len(), "silent node"));
            self.note("repair_resumed", "cluster", message);
        }
        held
    }

    /// Makes a node one without an agent again, which counts as alive. Says whether it had one.
    pub fn forget_agent(&mut self, node: &str) -> bool {
        let had_agent =
            self.world.nodes.update(node, |it| (it.contact, it.ports) = (Contact::NoAgent, None));
        if had_agent {
            self.note("agent_forgotten", node, "counts as alive without an agent");
            self.unsettle();
        }
        had_agent
    }
}
