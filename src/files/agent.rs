//! An agent's configuration file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::disk::read_text;
use super::reader::{Complaint, Document, Table, Value};
use super::{Loaded, MAX_TOML_BYTES, Report};
use crate::model::excess;
use crate::model::limits::{MAX_AMOUNT, MAX_SLOTS_PER_NODE};

pub(crate) const SETTLE: Duration = Duration::from_secs(1);
pub(crate) const GRACE: Duration = Duration::from_secs(10);
pub(crate) const LOG_MB: f64 = 16.0;

/// Any key may be left out. Paths are already joined to the file's folder.
#[derive(Default)]
pub(crate) struct AgentFile {
    pub node: Option<String>,
    pub data: Option<PathBuf>,
    pub servers: Option<Vec<String>>,
    pub token_file: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    pub ports: Option<BTreeSet<u16>>,
    pub command: Option<Vec<String>>,
    pub settle: Option<Duration>,
    pub ready_file: Option<bool>,
    pub grace: Option<Duration>,
    pub log_mb: Option<f64>,
    pub stop_workers: Option<bool>,
}

pub(crate) fn read_agent(path: &Path) -> Result<Loaded<AgentFile>, Report> {
    let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
    let folder = path.parent().unwrap_or(path);
    Document::parse(&name, &text)?.read(|table| read_keys(table, folder), |file, _| Some(file))
}

fn read_keys(table: &mut Table<'_, '_>, folder: &Path) -> AgentFile {
    let path = |value: &Value<'_, '_>| Some(folder.join(&*value.text()?));
    AgentFile {
        node: table.get("node", Value::name),
        data: table.get("data", path),
        servers: table.get("servers", Value::names),
        token_file: table.get("token_file", path),
        ca: table.get("ca", path),
        ports: table.get("ports", read_ports),
        command: table.get("command", read_command),
        settle: table.get("settle", Value::duration),
        ready_file: table.get("ready_file", Value::flag),
        grace: table.get("grace", Value::duration),
        log_mb: table.get("log_mb", |value| value.number(MAX_AMOUNT.into())),
        stop_workers: table.get("stop_workers", Value::flag),
    }
}

fn read_ports(value: &Value<'_, '_>) -> Option<BTreeSet<u16>> {
    let items: Vec<_> = value.items().map(|item| item.text()).collect::<Option<_>>()?;
    parse_ports(&items.join(",")).map_or_else(|complaint| value.reject(complaint), Some)
}

fn read_command(value: &Value<'_, '_>) -> Option<Vec<String>> {
    let words: Vec<_> = value.items().map(|item| item.verbatim()).collect::<Option<_>>()?;
    let is_line = !value.is_list() && words.iter().any(|word| word.contains(' '));
    value.unless((is_line || words.first().is_none_or(String::is_empty)).then(|| {
        let fix = "no shell splits it, so write it as in [\"java\", \"-jar\", \"worker.jar\"]";
        Complaint::new("`command` takes a list of the program and its arguments", fix)
    }))?;
    Some(words)
}

/// Ports and ranges of them, such as `6700-6703,6710`.
pub(crate) fn parse_ports(text: &str) -> Result<BTreeSet<u16>, Complaint> {
    let port = |text: &str| text.trim().parse::<u16>().ok().filter(|&port| port > 0);
    let mut ports = BTreeSet::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let range = port(first).zip(port(last)).filter(|(first, last)| first <= last);
        let (first, last) = range.ok_or_else(|| {
            let fix = "write ports from 1 to 65535, as in 6700-6703,6710";
            Complaint::new(format!("`{}` is not a port or a rising range", part.trim()), fix)
        })?;
        ports.extend(first..=last);
        if let Some(fault) = excess("slots", ports.len() as u64, MAX_SLOTS_PER_NODE) {
            return Err(fault.into());
        }
    }
    Ok(ports)
}
