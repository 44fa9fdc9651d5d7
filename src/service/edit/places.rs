//! What admins do to nodes and to the cluster file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Edit, conflict};
use crate::api::{ApiError, WaitingEdit};
use crate::model::{NodeState, counted};
use crate::service::world::{ClusterFile, Contact, Entry, IN_FORCE, WAITING};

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

    /// Accepts that the nodes whose silence paused repair are lost.
    pub fn resume_repair(&mut self) {
        let held = self.world.nodes.iter().filter(|(_, record)| record.contact == Contact::Held);
        let held: Vec<String> = held.map(|(name, _)| name.to_owned()).collect();
        for node in &held {
            self.world.nodes.update(node, |record| record.contact = Contact::Lost);
        }
        if !held.is_empty() {
            let message = format!("{} given up as lost", counted(held.len(), "silent node"));
            self.note("repair_resumed", "cluster", message);
        }
    }

    /// Makes a node one without an agent again, which counts as alive.
    pub fn forget_agent(&mut self, node: &str) {
        if self.world.nodes.update(node, |it| (it.contact, it.ports) = (Contact::NoAgent, None)) {
            self.note("agent_forgotten", node, "counts as alive without an agent");
            self.unsettle();
        }
    }

    /// `broken_rules` says, by topology, what is tolerated until a plan is applied.
    pub fn adopt_cluster_file(
        &mut self,
        file: Arc<ClusterFile>,
        broken_rules: &BTreeMap<String, Vec<String>>,
    ) {
        let nodes = counted(file.cluster.node_ids().len(), "node");
        let racks = counted(file.cluster.rack_ids().len(), "rack");
        self.note(
            "cluster_file_applied",
            &file.source.name,
            format!("in force, with {nodes} in {racks}"),
        );
        self.world.cluster_files.put(IN_FORCE, file);
        self.forget_cluster_edit();
        for (name, entry) in self.world.topologies.clone().iter() {
            let broken = broken_rules.get(name).cloned().unwrap_or_default();
            if entry.broken_rules != broken {
                for rule in broken.iter().filter(|rule| !entry.broken_rules.contains(rule)) {
                    self.note("rule_broken", name, rule);
                }
                self.world.topologies.put(name, Entry { broken_rules: broken, ..entry.clone() });
            }
        }
        self.unsettle();
        self.derive();
    }

    /// The file as saved is the one in force.
    pub fn forget_cluster_edit(&mut self) {
        if self.world.cluster_files.remove(WAITING).is_some() {
            self.outdate_plans();
        }
        let general = self.world.general_mut();
        (general.cluster_error, general.waiting_edit) = (None, None);
    }

    pub fn reject_cluster_file(&mut self, name: &str, error: String) {
        if self.world.general.cluster_error.as_ref() != Some(&error) {
            self.forget_cluster_edit();
            self.note("cluster_file_rejected", name, &error);
            self.world.general_mut().cluster_error = Some(error);
        }
    }

    pub fn hold_cluster_file(&mut self, file: Arc<ClusterFile>, edit: WaitingEdit) {
        if self.world.cluster_files.get(WAITING).is_none_or(|held| held.source != file.source) {
            let workers = counted(edit.restarts, "running worker");
            let message = format!("would displace {workers}, so it waits for a plan to be applied");
            self.note("cluster_file_waiting", &file.source.name, message);
            self.world.cluster_files.put(WAITING, file);
            self.outdate_plans();
        }
        let general = self.world.general_mut();
        (general.cluster_error, general.waiting_edit) = (None, Some(edit));
    }

    /// Takes the edit that waits, and stops tolerating broken rules.
    pub(super) fn confirm_cluster_edit(&mut self) -> Result<(), ApiError> {
        if let Some(file) = self.world.cluster_files.remove(WAITING) {
            self.adopt_cluster_file(file, &BTreeMap::new());
            return Ok(());
        }
        let tolerated = self.world.wanted().filter(|entry| !entry.broken_rules.is_empty());
        let tolerated: Vec<String> = tolerated.map(|entry| entry.name().to_owned()).collect();
        if tolerated.is_empty() {
            return Err(conflict("no edit of the cluster file waits, and no rule is broken"));
        }
        tolerated.iter().for_each(|name| self.stop_tolerating(name));
        Ok(())
    }
}
