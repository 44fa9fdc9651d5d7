//! The files in which other systems say which host is in which rack.

mod cassandra;
mod detect;
mod hadoop;
#[cfg(feature = "cli")]
pub(crate) mod import;
mod kubernetes;
mod machines;
mod reading;
mod script;
mod slurm;
mod source;
mod spreadsheet;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(super) use self::reading::is_fence;
use super::hosts::host_list;
pub(crate) use super::lookup::{Dependencies, Lookup};
use super::{Loaded, Report};
use crate::model::{Amount, DEFAULT_RACK, NodeState, keywords};
use reading::Reading;
pub(super) use source::MapSource;

keywords! {
    /// How a rack map is written.
    pub(crate) enum MapFormat {
        HadoopTable = "hadoop-table",
        HadoopData = "hadoop-data",
        Ambari = "ambari",
        Cloudera = "cloudera",
        Slurm = "slurm",
        Cassandra = "cassandra",
        Kubernetes = "kubernetes",
        Csv = "csv",
    }
}

/// The choices that a map's content leaves open.
#[derive(Clone, Debug, Default)]
pub(crate) struct MapOptions {
    /// `None` to tell from the content.
    pub format: Option<MapFormat>,
    /// The Kubernetes label that names the rack.
    pub rack_label: Option<String>,
    /// The roles of the CSV rows to take; if none, all but network and power equipment.
    pub roles: Vec<String>,
    /// A host in two racks stays in the first.
    pub keep_first: bool,
}

/// One line, row or item of a map.
#[derive(Clone, Debug)]
struct Entry {
    /// The names and addresses that the format gives as one machine's. There is at least one.
    names: Vec<String>,
    rack: Option<String>,
    facts: Arc<Facts>,
}

/// What a map says about a machine, beside its rack.
#[derive(Clone, Debug, Default)]
struct Facts {
    cpu: Option<Amount>,
    memory_mb: Option<Amount>,
    slots: Option<u16>,
    resources: BTreeMap<String, Amount>,
    labels: BTreeMap<String, String>,
    taints: BTreeSet<String>,
    state: NodeState,
}

/// Which rack each host is in.
#[derive(Debug)]
pub(crate) struct RackMap {
    pub format: MapFormat,
    /// No name is in two of them.
    entries: Vec<Entry>,
    positions: FxHashMap<String, usize>,
    /// What an import leaves out or assumes.
    notices: Vec<String>,
}

impl RackMap {
    /// The rack of a host, looked up as the format's own system would. A fallback is not a rack.
    pub(crate) fn rack_of(&self, host: &str) -> Option<&str> {
        self.entries[self.position_of(host)?].rack.as_deref()
    }

    fn position_of(&self, host: &str) -> Option<usize> {
        let find = |host: &str| self.positions.get(&self.format.key(host)).copied();
        let cut = || host.split(['/', ':']).next().filter(|_| self.format == MapFormat::Ambari);
        find(host).or_else(|| find(cut()?))
    }
}

impl MapFormat {
    /// The form in which two spellings of a host are equal.
    fn key(self, host: &str) -> String {
        match host.parse::<IpAddr>() {
            Ok(address) => address.to_string(),
            _ if matches!(self, Self::Ambari | Self::Csv) => host.to_lowercase(),
            _ => host.to_owned(),
        }
    }
}

/// Reads a rack map of any format, which it tells from the content.
pub(crate) fn read_rack_map(
    path: &Path,
    options: &MapOptions,
    dependencies: &mut Dependencies,
) -> Result<Loaded<RackMap>, Report> {
    let mut reading = Reading::new(options, dependencies);
    let file = reading.open(path)?;
    let format = options.format.map_or_else(|| detect::format_of(&file), Ok)?;
    match format {
        MapFormat::HadoopTable => hadoop::read_table(&mut reading, &file),
        MapFormat::HadoopData => hadoop::read_data(&mut reading, &file),
        MapFormat::Ambari => hadoop::read_ambari(&mut reading, &file),
        MapFormat::Cloudera => hadoop::read_cloudera(&mut reading, &file),
        MapFormat::Slurm => slurm::read(&mut reading, &file),
        MapFormat::Cassandra => cassandra::read(&mut reading, &file),
        MapFormat::Kubernetes => kubernetes::read(&mut reading, &file),
        MapFormat::Csv => spreadsheet::read(&mut reading, &file),
    }
    reading.finish(&file, format)
}

fn is_address(host: &str) -> bool {
    host.parse::<IpAddr>().is_ok()
}

/// As scripts' tables write one: `10.1.0.0/16`, `10.1.*.*`, `10.1.2.` or `10.1.2`.
fn is_subnet(word: &str) -> bool {
    let is_byte = |text: &str| text.parse::<u8>().is_ok();
    if let Some((address, bits)) = word.split_once('/') {
        return is_byte(bits) && (is_address(address) || is_subnet(address));
    }
    let prefix = word.trim_end_matches(['.', '*']);
    word.contains('.') && prefix.split('.').all(is_byte) && prefix.split('.').count() < 4
}

/// False for Hadoop's word for an unknown rack, at any depth.
fn is_real_rack(rack: &str) -> bool {
    rack.rsplit('/').next() != Some(DEFAULT_RACK)
}

/// Other words for a message.
fn word_list(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| format!("`{}`", word.as_ref())).collect::<Vec<_>>().join(", ")
}
