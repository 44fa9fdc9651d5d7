//! Tells rackwise's own files from Flux, where the name does not.

use std::path::Path;

use super::layout::is_storms;
use crate::files::disk::read_text;
use crate::files::rack_map::is_fence;
use crate::files::{Diagnostic, Loaded, MAX_TOML_BYTES, Place, Report, Severity};
use crate::files::{json, parse_topology};
use crate::model::Topology;

/// Flux may be written as JSON, and shares `name`, `spouts`, `bolts` and `streams` with our files.
const FLUX_KEYS: [&str; 5] = ["className", "config", "includes", "topologySource", "type"];

/// `None` if the file is for Storm's readers, as is a pipe, which can be read only once.
pub(super) fn read(path: &Path) -> Option<Result<Loaded<Topology>, Report>> {
    if is_storms(path) || !path.is_file() {
        return None;
    }
    let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES).ok()?);
    match parse_topology(&name, &text) {
        Ok(mut loaded) => {
            let message = "this is a rackwise topology already, and needs no import";
            let fix = "give it to `rackwise schedule` or `rackwise submit` as it is";
            let place = Place::file(&name);
            loaded.warnings.add(Diagnostic::new(Severity::Warning, place, message, fix));
            Some(Ok(loaded))
        }
        Err(report) => (opens_as_toml(&text) || is_json_without_flux(&text)).then_some(Err(report)),
    }
}

fn opens_as_toml(text: &str) -> bool {
    let says_nothing = |line: &&str| line.is_empty() || line.starts_with('#') || is_fence(line);
    text.split(['\n', '\r']).map(str::trim).find(|line| !says_nothing(line)).is_some_and(|line| {
        line.starts_with('[') || line.split_once('=').is_some_and(|(key, _)| !key.contains(':'))
    })
}

fn is_json_without_flux(text: &str) -> bool {
    !json::top_level_keys(text).is_empty()
        && !FLUX_KEYS.iter().any(|key| text.contains(&format!("\"{key}\"")))
}
