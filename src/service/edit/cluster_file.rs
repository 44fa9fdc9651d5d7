//! What becomes of a cluster file that has been saved.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Edit, conflict};
use crate::api::{ApiError, WaitingEdit};
use crate::model::{Cluster, Fault, Inventory, Topology};
use crate::service::world::{ClusterFile, Entry, IN_FORCE, WAITING};
use crate::wording::counted;

/// The most lost names that are kept for a topology, which may list thousands of hosts.
const LOST_NAMES_KEPT: usize = 10;

impl Edit {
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
        self.note_lost_names(&file.cluster);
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

    /// A class, a host or a label that goes moves no worker, so nothing else would tell of it.
    fn note_lost_names(&mut self, edited: &Cluster) {
        let (earlier, entries) = (Arc::clone(&self.world.cluster), self.world.topologies.clone());
        let (before, after) = (Inventory::of(&earlier), Inventory::of(edited));
        for entry in entries.values() {
            let never_there = names_lacking(&before, entry.topology());
            let is_lost = |it: &String| entry.lost_names.contains(it) || !never_there.contains(it);
            let lacking = names_lacking(&after, entry.topology()).into_iter();
            let lost_names: Vec<_> = lacking.filter(is_lost).take(LOST_NAMES_KEPT).collect();
            if lost_names != entry.lost_names {
                let changed = Entry { lost_names, ..entry.clone() };
                for loss in changed.losses().filter(|loss| !entry.losses().any(|it| it == *loss)) {
                    self.note("name_lost", entry.name(), loss);
                }
                self.world.topologies.put(entry.name(), changed);
            }
        }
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

/// What a topology names that is not in the inventory, each as its kind and its name.
pub(super) fn names_lacking(inventory: &Inventory<'_>, topology: &Topology) -> BTreeSet<String> {
    let named = |fault| match fault {
        Fault::NotInCluster { kind, name, .. } => Some(format!("{kind} `{name}`")),
        _ => None,
    };
    inventory.unmatched(topology.spec()).into_iter().filter_map(|it| named(it.fault)).collect()
}
