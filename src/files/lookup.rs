//! What a cluster file got from its rack map, and what that depended on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::hosts::host_list;
use super::reader::Complaint;
use crate::wording::counted;

/// All that a cluster took from its map. With it, the cluster file can be read again anywhere.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lookup {
    /// By host. A host that the map lacks is not here.
    pub(super) racks: BTreeMap<String, String>,
    /// The map's hosts that the cluster file lacks.
    pub(super) unknown_hosts: Vec<String>,
}

impl Lookup {
    /// The warnings for where the map and the cluster file disagree.
    pub(super) fn mismatches(&self, unmapped: &BTreeSet<String>) -> Vec<Complaint> {
        let complaint = |hosts: Vec<&String>, noun, what, fix| {
            let (count, list) = (counted(hosts.len(), noun), host_list(&hosts));
            (!hosts.is_empty()).then(|| Complaint::new(format!("{count}, {what}: {list}"), fix))
        };
        let unmapped = complaint(
            unmapped.iter().collect(),
            "unmapped node",
            "put in `default-rack`, which work with a rack rule avoids",
            "add them to the map, or correct their spelling there or here",
        );
        let unknown = complaint(
            self.unknown_hosts.iter().collect(),
            "unknown host",
            "in the rack map but not in this file",
            "correct their spelling, or list them under [[nodes]] if they should take work",
        );
        unmapped.into_iter().chain(unknown).collect()
    }
}

/// What a reading depended on, whether it succeeded or not.
#[derive(Debug, Default)]
pub(crate) struct Dependencies {
    /// Each file as it was just before it was used; `None` if it was missing.
    pub files: Vec<(PathBuf, Option<Metadata>)>,
    /// How soon the result may differ although no file has changed.
    pub refresh: Option<Duration>,
}

impl Dependencies {
    pub(crate) fn add(&mut self, path: &Path) {
        self.files.push((path.to_owned(), path.metadata().ok()));
    }
}
