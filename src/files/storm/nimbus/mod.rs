//! Reads the `stormcode.ser` and `stormconf.ser` files in which Storm keeps a submitted topology.

mod blob;
mod code;
mod describe;

use std::path::Path;

use serde_json::{Map, Value};

use super::config::{Description, asks_for_nothing};
use super::layout::{CODE, CONF, Id, sibling};
use crate::files::disk::read_bytes;
use crate::files::{Diagnostic, Loaded, Place, Report, Severity};
use crate::model::Topology;

/// Storm's own limit, before and after decompression.
const MAX_CODE_BYTES: u64 = 100 << 20;
/// Bytes in a topology's configuration, and in a component's.
const MAX_CONF_BYTES: u64 = 8 << 20;

const COPY_AGAIN: &str = "copy the file again from Storm's `stormdist` folder, in binary mode";

/// Reads a topology from either of its two files. `defaults` is the cluster's storm.yaml.
pub(in crate::files) fn read(
    path: &Path,
    defaults: Map<String, Value>,
) -> Result<Loaded<Topology>, Report> {
    let code_path = sibling(path, CODE).unwrap_or_else(|| path.to_owned());
    if path.exists() && !code_path.exists() {
        let message = format!("this holds only settings; `{}` is missing", code_path.display());
        return Err(refusal(path, &message, "copy that file too: it holds the components"));
    }
    let code = code::decode(&read_blob(&code_path, MAX_CODE_BYTES)?)
        .map_err(|error| refusal(&code_path, &error.to_string(), COPY_AGAIN))?;

    let mut report = Report::default();
    let source = code_path.to_string_lossy().into_owned();
    let mut name = Id::of(path).name;
    let mut config = match sibling(path, CONF).filter(|conf| conf == path || conf.exists()) {
        Some(conf) => read_conf(&conf)?,
        None => {
            report.add(without_conf(&source, &name));
            Map::new()
        }
    };
    if let Some(Value::String(stated)) = config.remove(describe::NAME) {
        name = stated.trim().to_owned();
    }
    let mut description = Description { source, name, config, defaults, ..Description::default() };
    describe::describe(code, &mut description, &mut report);
    let topology = report.absorb(description.to_topology());
    report.conclude(topology)
}

fn read_blob(path: &Path, most: u64) -> Result<Vec<u8>, Report> {
    blob::expand(read_bytes(path, most)?, most)
        .map_err(|error| refusal(path, &error.to_string(), error.fix()))
}

fn read_conf(path: &Path) -> Result<Map<String, Value>, Report> {
    let mut config =
        describe::scheduling_keys(&read_blob(path, MAX_CONF_BYTES)?).map_err(|error| {
            refusal(path, &format!("the configuration {}", not_an_object(&error)), COPY_AGAIN)
        })?;
    // Nimbus merges in Storm's defaults, which are not wishes that would be lost.
    config.retain(|key, value| {
        !(asks_for_nothing(key, value) || key == "topology.workers" && *value == 1)
    });
    Ok(config)
}

/// The error's own text may quote a value, which may be a secret.
fn not_an_object(error: &serde_json::Error) -> String {
    format!("is not a JSON object (line {}, column {})", error.line(), error.column())
}

fn without_conf(source: &str, name: &str) -> Diagnostic {
    let message = format!(
        "there is no `{CONF}` for this file, so the topology is named `{name}`, has no \
         constraints, and takes the default owner, priority, heap cap, ackers and requests"
    );
    let fix = format!("put `ID-{CONF}` beside `ID-{CODE}`, or `{CONF}` beside `{CODE}`");
    Diagnostic::new(Severity::Warning, Place::file(source), &message, &fix)
}

fn refusal(path: &Path, message: &str, fix: &str) -> Report {
    Diagnostic::error(Place::file(&path.to_string_lossy()), message, fix).into()
}
