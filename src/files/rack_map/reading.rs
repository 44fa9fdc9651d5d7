//! What the readers of all formats share: their files, their findings, and hosts listed twice.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Dependencies, Entry, Facts, MapFormat, MapOptions, RackMap, is_real_rack, is_subnet};
use crate::files::disk::{read_text, too_large};
use crate::files::hosts::{expand_hosts, is_host_name};
use crate::files::reader::Complaint;
use crate::files::{Diagnostic, Loaded, Place, Report, Severity};
use crate::model::limits::MAX_NODES;
use crate::model::{excess, name_fault};

/// Bytes in a map, with all that it includes. Kubernetes takes about 20 KB for a node.
const MAX_MAP_BYTES: u64 = 256 << 20;
/// Names and addresses in a map.
pub(super) const MAX_NAMES: usize = 4 * MAX_NODES;

/// One file of a map.
pub(super) struct MapFile {
    pub path: PathBuf,
    pub text: String,
}

/// Some text in a file.
#[derive(Clone)]
pub(super) struct Spot {
    file: Rc<MapFile>,
    span: Range<usize>,
}

impl MapFile {
    pub fn whole(&self) -> Place {
        Place::file(&self.path.to_string_lossy())
    }

    pub fn spot(self: &Rc<Self>, span: Range<usize>) -> Spot {
        Spot { file: Rc::clone(self), span }
    }

    /// Where a slice of its own text is.
    pub fn spot_of(self: &Rc<Self>, slice: &str) -> Spot {
        let start = slice.as_ptr().addr() - self.text.as_ptr().addr();
        self.spot(start..start + slice.len())
    }

    /// Its trimmed lines, without blank ones and those that start with one of `comments`.
    pub fn lines(&self, comments: &'static [char]) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().map(str::trim);
        lines.filter(move |line| !line.is_empty() && !line.starts_with(comments))
    }
}

impl Spot {
    fn place(&self) -> Place {
        Place::span(&self.file.path.to_string_lossy(), &self.file.text, &self.span)
    }
}

pub(super) struct Reading<'r> {
    pub options: &'r MapOptions,
    pub notices: Vec<String>,
    dependencies: &'r mut Dependencies,
    report: Report,
    entries: Vec<(Entry, Spot)>,
    no_facts: Arc<Facts>,
    bytes: u64,
    names: usize,
    expanded: usize,
}

impl<'r> Reading<'r> {
    pub fn new(options: &'r MapOptions, dependencies: &'r mut Dependencies) -> Self {
        let (notices, report, entries, no_facts, bytes, names, expanded) = Default::default();
        Self { options, notices, dependencies, report, entries, no_facts, bytes, names, expanded }
    }

    pub fn open(&mut self, path: &Path) -> Result<Rc<MapFile>, Report> {
        self.dependencies.add(path);
        let mut text = read_text(path, MAX_MAP_BYTES)?;
        self.bytes += text.len() as u64;
        if self.bytes > MAX_MAP_BYTES {
            return Err(too_large(&path.to_string_lossy(), MAX_MAP_BYTES).into());
        }
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        Ok(Rc::new(MapFile { path: path.to_owned(), text: without_fences(text) }))
    }

    /// Whether there are so many errors, or names, that reading on would only waste time.
    pub fn is_hopeless(&self) -> bool {
        self.names > MAX_NAMES || self.report.errors() > 100 || self.report.warnings() > MAX_NAMES
    }

    pub fn error(&mut self, at: &Spot, complaint: impl Into<Complaint>) {
        self.note(Severity::Error, at, &complaint.into(), None);
    }

    pub fn warn(&mut self, at: &Spot, complaint: Complaint) {
        self.note(Severity::Warning, at, &complaint, None);
    }

    pub fn note(&mut self, severity: Severity, at: &Spot, it: &Complaint, earlier: Option<&Spot>) {
        self.report.add_with(severity, || Diagnostic {
            earlier: earlier.map(Spot::place),
            ..Diagnostic::new(severity, at.place(), &it.message, &it.fix)
        });
    }

    pub fn fail(&mut self, report: impl Into<Report>) {
        self.report.absorb::<()>(Err(report.into()));
    }

    /// The names of a range pattern. All of a map's patterns share one limit.
    pub fn expand(&mut self, at: &Spot, pattern: &str) -> Vec<String> {
        let names = expand_hosts(pattern, "names in ranges", self.expanded, MAX_NAMES);
        let names = names.map_err(|wrong| self.error(at, wrong)).unwrap_or_default();
        self.expanded += names.len();
        names
    }

    /// Adds a machine of which only the rack is known.
    pub fn add(&mut self, at: &Spot, names: &[&str], rack: &str) {
        if let Some(subnet) = names.iter().find(|name| is_subnet(name)) {
            let message = format!("this entry is skipped: `{subnet}` is a subnet, not a machine");
            let fix = "list its machines, or name the script that matches subnets as `script` \
                       under [rack_map]";
            return self.warn(at, Complaint::new(message, fix));
        }
        let names = names.iter().map(|&name| name.to_owned()).collect();
        let facts = Arc::clone(&self.no_facts);
        self.add_entry(at, Entry { names, rack: Some(rack.to_owned()), facts });
    }

    pub fn add_entry(&mut self, at: &Spot, mut entry: Entry) {
        if self.names > MAX_NAMES {
            return;
        }
        self.names += entry.names.len();
        entry.rack = entry.rack.filter(|rack| is_real_rack(rack));
        let fault = excess("names and addresses", self.names as u64, MAX_NAMES);
        if let Some(fault) = fault.or_else(|| entry.rack.as_deref().and_then(name_fault)) {
            self.error(at, fault);
        } else if let Some(wrong) = entry.names.iter().find(|name| !is_host_name(name)) {
            let fix = "write one name or address, without spaces, commas or brackets";
            self.error(at, Complaint::new(format!("`{wrong}` is not a host name"), fix));
        } else {
            self.entries.push((entry, at.clone()));
        }
    }

    /// Puts the value of a label, such as the site, before each rack name that occurs with several.
    pub fn tell_racks_apart(&mut self, label: &str) {
        let mut places: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (entry, _) in &self.entries {
            if let (Some(rack), Some(place)) = (&entry.rack, entry.facts.labels.get(label)) {
                places.entry(rack.clone()).or_default().insert(place.clone());
            }
        }
        places.retain(|_, places| places.len() > 1);
        for (entry, _) in &mut self.entries {
            let rack = entry.rack.as_mut().filter(|rack| places.contains_key(*rack));
            if let (Some(rack), Some(place)) = (rack, entry.facts.labels.get(label)) {
                let (outer, own) = rack.split_at(rack.rfind('/').map_or(0, |slash| slash + 1));
                *rack = format!("{outer}{place}/{own}");
            }
        }
        if !places.is_empty() {
            let racks = super::word_list(places.keys());
            self.notices.push(format!("the {label} was added to rack names that repeat: {racks}"));
        }
    }

    pub fn finish(mut self, file: &MapFile, format: MapFormat) -> Result<Loaded<RackMap>, Report> {
        if self.report.errors() > 0 {
            return Err(self.report);
        }
        if self.entries.is_empty() {
            let message = format!("the rack map lists no hosts, read as `{format}`");
            self.fail(Diagnostic::error(file.whole(), &message, "restore its content"));
        }
        let listed = std::mem::take(&mut self.entries);
        let winners = self.settle_repeats(&listed, format);
        let (mut entries, mut positions) = (Vec::new(), FxHashMap::default());
        for (position, (mut entry, _)) in listed.into_iter().enumerate() {
            entry.names.retain(|name| {
                let key = format.key(name);
                winners[&key] == position && positions.insert(key, entries.len()).is_none()
            });
            entries.extend((!entry.names.is_empty()).then_some(entry));
        }
        self.report.conclude(Some(RackMap { format, entries, positions, notices: self.notices }))
    }

    /// The entry that counts for each name.
    fn settle_repeats(
        &mut self,
        listed: &[(Entry, Spot)],
        format: MapFormat,
    ) -> FxHashMap<String, usize> {
        let is_inventory =
            matches!(format, MapFormat::Slurm | MapFormat::Csv | MapFormat::Kubernetes);
        let (severity, outcome) = match (self.options.keep_first, is_inventory) {
            (true, _) => (Severity::Warning, "the first counts; remove the other"),
            (false, false) => (Severity::Warning, "the last counts; remove the other"),
            (false, true) => (
                Severity::Error,
                "a host is in one rack: remove it from one of the two, or keep the first with \
                 --keep-first (`keep_first = true` under [rack_map])",
            ),
        };
        let (mut winners, mut repeated) = (FxHashMap::default(), Vec::new());
        for (position, (entry, at)) in listed.iter().enumerate() {
            // Rows may share an address, as those of separate networks do.
            let identities = if is_inventory { 1 } else { usize::MAX };
            for (index, name) in entry.names.iter().enumerate() {
                let winner = winners.entry(format.key(name)).or_insert(position);
                if *winner == position || index >= identities {
                    continue;
                }
                let (earlier, earlier_at) = &listed[*winner];
                if earlier.rack == entry.rack {
                    repeated.push(name);
                } else {
                    let [one, other] = [earlier, entry].map(Entry::rack_name);
                    let message = format!("`{name}` is under both `{one}` and `{other}`");
                    self.note(severity, at, &Complaint::new(message, outcome), Some(earlier_at));
                }
                if !self.options.keep_first {
                    *winner = position;
                }
            }
        }
        if !repeated.is_empty() {
            let hosts = super::host_list(&repeated);
            self.notices.push(format!("listed more than once in a rack, and taken once: {hosts}"));
        }
        winners
    }
}

/// Whether a line opens or closes a block of code in Markdown.
pub(in crate::files) fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|it| line.trim_start().starts_with(it))
}

/// Blanks the Markdown fences of a map that was pasted from a wiki. Lines keep their numbers.
fn without_fences(text: String) -> String {
    if !text.lines().any(is_fence) {
        return text;
    }
    text.split_inclusive('\n').map(|line| if is_fence(line) { "\n" } else { line }).collect()
}

impl Entry {
    pub(super) fn rack_name(&self) -> &str {
        self.rack.as_deref().unwrap_or(crate::model::DEFAULT_RACK)
    }
}
