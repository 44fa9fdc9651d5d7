//! Reads the topologies of one run, ours and Storm's, from any mix of files and folders.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::disk::read_text;
use super::reader::Document;
use super::roster::{Named, Roster};
use super::{MAX_TOML_BYTES, Report, folders, format_topology, json, storm};
use crate::model::{Inventory, Topology};

pub(super) fn gather_topologies(
    paths: &[PathBuf],
    options: &storm::Options,
    except: Option<&Path>,
    inventory: Option<&Inventory<'_>>,
    report: &mut Report,
) -> Vec<Topology> {
    let gathered = gather_with_text(paths, options, except, inventory, report, drop);
    gathered.into_iter().map(|(topology, ())| topology).collect()
}

/// Each topology, with what `keep` makes of its text, which for one of Storm's is our TOML.
pub(super) fn gather_with_text<T: Send>(
    paths: &[PathBuf],
    options: &storm::Options,
    except: Option<&Path>,
    inventory: Option<&Inventory<'_>>,
    report: &mut Report,
    keep: fn(String) -> T,
) -> Vec<(Topology, T)> {
    let read = |path: &PathBuf| {
        let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
        let parse =
            if json::has_extension(path) { Document::parse_json } else { Document::parse_either };
        let loaded = Named::read(&parse(&name, &text)?, inventory)?;
        Ok(loaded.map(|named| (named, keep(text))))
    };
    let mut files = folders::list_files(paths, &["toml"], except, report);
    let mut converted = storm::Converted::read(paths, &mut files, options, report);
    let own: Vec<_> =
        files.par_iter().map(|path| (!converted.holds(path)).then(|| read(path))).collect();
    let with_text = |named: Named| {
        let text = format_topology(&named.topology);
        (named, keep(text))
    };
    let results: Vec<_> = files
        .iter()
        .zip(own)
        .filter_map(|(path, own)| {
            own.or_else(|| {
                Some(converted.take(path, inventory)?.map(|loaded| loaded.map(with_text)))
            })
        })
        .collect();
    let mut roster = Roster::default();
    let enrol = |result| {
        let (named, kept) = report.absorb(result)?;
        Some((roster.enrol(named, report), kept))
    };
    results.into_iter().filter_map(enrol).collect()
}
