//! A cluster file's `[rack_map]`, and what it gives for the file's hosts.

use std::collections::BTreeSet;
use std::path::Path;

use super::machines::MappedMachine;
use super::script::Script;
use super::{Dependencies, Lookup, MapOptions, RackMap, read_rack_map};
use crate::files::reader::{Complaint, Table, Value};
use crate::files::{Loaded, Report, Severity};
use crate::model::{ClusterSpec, DEFAULT_RACK};

/// Where a cluster file says that its racks come from.
pub(in crate::files) enum MapSource {
    File(String, MapOptions),
    Script(Script),
}

impl MapSource {
    pub fn read(value: &Value<'_, '_>) -> Option<Self> {
        value.table(Self::read_table)?
    }

    fn read_table(table: &mut Table<'_, '_>) -> Option<Self> {
        let path = |value: &Value<'_, '_>| {
            let path = value.text()?;
            value.unless(path.is_empty().then(|| Complaint::new("no path", "name a file")))?;
            Some(path.into_owned())
        };
        match (table.value("file"), table.value("script")) {
            (Some(file), None) => {
                let options = MapOptions {
                    format: table.get("format", Value::keyword),
                    rack_label: table.get("rack_label", Value::name),
                    roles: table.get("roles", Value::names).unwrap_or_default(),
                    keep_first: table.get("keep_first", Value::flag).unwrap_or_default(),
                };
                Some(Self::File(path(&file)?, options))
            }
            (None, Some(script)) => Script::read(path(&script), table).map(Self::Script),
            _ => {
                let fix = "give one of the two, as in `file = \"topology.conf\"`";
                let complaint = Complaint::new("a rack map is a `file` or a `script`", fix);
                table.complain(Severity::Error, complaint);
                None
            }
        }
    }

    /// Finds the racks of the hosts that `spec` has in no rack. Paths start at `folder`.
    pub fn look_up(
        &self,
        folder: &Path,
        spec: &ClusterSpec,
        dependencies: &mut Dependencies,
    ) -> Result<Loaded<Lookup>, Report> {
        let hosts_of = |only_unknown: bool| -> BTreeSet<&str> {
            let racks = spec.racks.iter().filter(|it| !only_unknown || it.name == DEFAULT_RACK);
            racks.flat_map(|rack| &rack.nodes).map(|node| node.host.as_str()).collect()
        };
        let wanted = Vec::from_iter(hosts_of(true));
        match self {
            Self::File(path, options) => {
                let loaded = read_rack_map(&folder.join(path), options, dependencies)?;
                Ok(loaded.map(|map| {
                    let pair = |host: &str| Some((host.to_owned(), map.rack_of(host)?.to_owned()));
                    let racks = wanted.into_iter().filter_map(pair).collect();
                    Lookup { racks, unknown_hosts: map.hosts_not_among(&hosts_of(false)) }
                }))
            }
            Self::Script(script) => {
                let racks = script.look_up(folder, &wanted, dependencies)?;
                Report::default().conclude(Some(Lookup { racks, unknown_hosts: Vec::new() }))
            }
        }
    }
}

impl RackMap {
    /// One name for each machine that is none of `hosts`. Where a lookup table's rack was found by
    /// name alone, its bare addresses are taken to be of the same machines, and the reverse.
    fn hosts_not_among(&self, hosts: &BTreeSet<&str>) -> Vec<String> {
        let used: BTreeSet<_> = hosts.iter().filter_map(|host| self.position_of(host)).collect();
        let is_used = |it: &MappedMachine<'_>| it.positions.iter().any(|it| used.contains(it));
        let (known, mut unknown): (Vec<_>, Vec<_>) =
            self.machines(true).into_iter().partition(is_used);
        let found_by: BTreeSet<_> =
            known.iter().map(|it| (&it.first.rack, it.is_nameless())).collect();
        unknown.retain(|machine| {
            let was_found = |by_address| found_by.contains(&(&machine.first.rack, by_address));
            let is_nameless = machine.is_nameless();
            !self.is_lookup_table() || was_found(is_nameless) || !was_found(!is_nameless)
        });
        unknown.iter().map(|machine| machine.names[0].to_owned()).collect()
    }
}
