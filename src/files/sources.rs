//! Files whose text is sent to a service.

use std::path::{Path, PathBuf};

use super::gather::gather_with_text;
use super::{Loaded, Report, json, read_text, storm};

const MAX_TOKEN_BYTES: u64 = 1 << 20;

/// A topology as the service takes it.
pub(crate) struct Source {
    pub name: String,
    /// TOML or JSON.
    pub text: String,
}

impl Source {
    pub fn is_json(&self) -> bool {
        json::opens_object(&self.text)
    }
}

/// Reads and checks any mix of topology files and folders. Every topology that a command sends
/// passes through here, and Storm's become TOML: the service must never follow an include, or
/// fill a placeholder from its own environment.
pub(crate) fn read_sources(
    paths: &[PathBuf],
    options: &storm::Options,
) -> Result<Loaded<Vec<Source>>, Report> {
    let mut report = Report::default();
    let read = gather_with_text(paths, options, None, None, &mut report, |text| text).into_iter();
    let sources = read.map(|(topology, text)| Source { name: topology.name().to_owned(), text });
    report.conclude(Some(sources.collect()))
}

/// The text of a token file, without the space around it.
pub(crate) fn read_token(path: &Path) -> Result<String, Report> {
    Ok(read_text(path, MAX_TOKEN_BYTES)?.trim().to_owned())
}
