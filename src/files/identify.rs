//! Reads files of any kind, telling them apart by their content.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::disk::{read_text, start_if_larger, too_large};
use super::folders::{identity, list_files};
use super::rack_map::Dependencies;
use super::reader::Document;
use super::roster::{Named, Roster};
use super::{
    Diagnostic, Kind, Loaded, MAX_JSON_BYTES, MAX_STATE_BYTES, MAX_TOML_BYTES, Place, Report,
};
use super::{agent, cluster, json, placement, plan, state, storm, tokens};
use crate::model::{Cluster, Inventory, Placement, State, Topology};
use crate::scheduler::Plan;

/// What a valid file holds.
pub(crate) enum Content {
    Cluster(Box<Cluster>),
    Topology(Box<Topology>),
    Placement(Placement),
    Plan(Box<Plan>),
    State(Box<State>),
    Workload(Box<crate::model::workload::Workload>),
    Agent,
    /// How many there are.
    Tokens(usize),
}

/// One file, and its content if it is valid.
pub(crate) struct Identified {
    pub path: PathBuf,
    /// `None` if the file is too broken to tell.
    pub kind: Option<Kind>,
    pub content: Option<Content>,
}

/// Reads every file. If just one is a cluster, the topologies are checked against it.
pub(crate) fn identify(paths: &[PathBuf], options: &storm::Options) -> (Vec<Identified>, Report) {
    let mut report = Report::default();
    let mut files = list_files(paths, &["toml", "json"], None, &mut report);
    let mut converted = storm::Converted::read(paths, &mut files, options, &mut report);
    let first = |path: &PathBuf| {
        let mut maps = Dependencies::default();
        let first =
            if converted.holds(path) { Ok(First::Converted) } else { first_pass(path, &mut maps) };
        (first, maps)
    };
    let firsts: Vec<_> = files.par_iter().map(first).collect();
    let (files, firsts) = without_rack_maps(files, firsts);
    let mut clusters = firsts.iter().filter_map(|first| match first {
        Ok(First::Read(Kind::Cluster, result)) => Some(result),
        _ => None,
    });
    let inventory = match (clusters.next(), clusters.next()) {
        (Some(Ok(Loaded { value: Content::Cluster(only), .. })), None) => Some(Inventory::of(only)),
        _ => None,
    };
    let read_topology = |(path, first): (&PathBuf, &Result<First, Report>)| {
        let Ok(First::Topology(text)) = first else { return None };
        let name = path.to_string_lossy();
        Some(
            Document::parse_either(&name, text)
                .and_then(|file| Named::read(&file, inventory.as_ref())),
        )
    };
    let mut topologies: Vec<_> = files.par_iter().zip(&firsts).map(read_topology).collect();
    for (path, topology) in files.iter().zip(&mut topologies).filter(|(_, own)| own.is_none()) {
        *topology = converted.take(path, inventory.as_ref());
    }

    let mut roster = Roster::default();
    let mut identified = Vec::new();
    for ((path, first), topology) in files.into_iter().zip(firsts).zip(topologies) {
        let errors_before = report.errors();
        let (kind, content) = match first {
            Err(wrong) => (None, report.absorb(Err(wrong))),
            Ok(First::Read(kind, result)) => (Some(kind), report.absorb(result)),
            Ok(First::Topology(_) | First::Converted) => {
                let named = topology.and_then(|result| report.absorb(result));
                let topology = named.map(|named| roster.enrol(named, &mut report));
                (Some(Kind::Topology), topology.map(Box::new).map(Content::Topology))
            }
        };
        let content = content.filter(|_| report.errors() == errors_before);
        identified.push(Identified { path, kind, content });
    }
    (identified, report)
}

/// A file after the first pass. Topologies wait for the second, when the cluster is known.
enum First {
    Read(Kind, Result<Loaded<Content>, Report>),
    Topology(String),
    /// One of Storm's topologies.
    Converted,
}

/// A rack map is checked with the cluster file that names it, and is not one of our own files.
fn without_rack_maps(
    files: Vec<PathBuf>,
    firsts: Vec<(Result<First, Report>, Dependencies)>,
) -> (Vec<PathBuf>, Vec<Result<First, Report>>) {
    let maps = firsts.iter().flat_map(|(_, maps)| &maps.files);
    let maps: BTreeSet<PathBuf> = maps.map(|(path, _)| identity(path)).collect();
    let all = files.into_iter().zip(firsts).map(|(path, (first, _))| (path, first));
    all.filter(|(path, first)| {
        matches!(first, Ok(First::Read(Kind::Cluster, _))) || !maps.contains(&identity(path))
    })
    .unzip()
}

/// The size limit of a file that begins so, and is neither a placement nor a plan. It is needed
/// before parsing, so a state file is told by the `version` above its first table.
fn document_limit(start: &str) -> u64 {
    let top = start.lines().map(str::trim_start).take_while(|line| !line.starts_with('['));
    let mut keys = top.filter_map(|line| Some(line.split_once('=')?.0));
    let is_state = keys.any(|key| key.trim().trim_matches(['"', '\'']) == "version");
    if is_state { MAX_STATE_BYTES } else { MAX_TOML_BYTES }
}

fn first_pass(path: &Path, maps: &mut Dependencies) -> Result<First, Report> {
    let name = path.to_string_lossy();
    let is_json = json::has_extension(path);
    let start = start_if_larger(path, MAX_TOML_BYTES);
    let written = start.filter(|start| !is_json && !json::opens_object(start));
    let text = read_text(path, written.map_or(MAX_JSON_BYTES, |start| document_limit(&start)))?;
    let is_printed = || !matches!(Kind::of_json(&text), Some(Kind::Topology | Kind::Cluster));
    if (is_json || json::opens_object(&text)) && is_printed() {
        if plan::is_plan(&text) {
            let result = plan::parse_plan(&name, &text)
                .map(|loaded| loaded.map(Box::new).map(Content::Plan));
            return Ok(First::Read(Kind::Plan, result));
        }
        let result =
            placement::parse_placement(&name, &text).map(|loaded| loaded.map(Content::Placement));
        return Ok(First::Read(Kind::Placement, result));
    }
    let limit = document_limit(&text);
    if text.len() as u64 > limit {
        return Err(too_large(&name, limit).into());
    }
    let document = Document::parse_either(&name, &text)?;
    match Kind::of(&document) {
        Some((Kind::Cluster, _)) => {
            let result = cluster::read_local(&document, path, maps);
            let result = result.map(|loaded| loaded.map(Box::new).map(Content::Cluster));
            Ok(First::Read(Kind::Cluster, result))
        }
        Some((Kind::State, _)) => {
            let result =
                state::read(&document).map(|loaded| loaded.map(Box::new).map(Content::State));
            Ok(First::Read(Kind::State, result))
        }
        Some((Kind::Workload, _)) => {
            let result = super::workload::read(&document, path);
            Ok(First::Read(
                Kind::Workload,
                result.map(|it| it.map(Box::new).map(Content::Workload)),
            ))
        }
        Some((Kind::Agent, _)) => {
            let result = agent::read_agent(path).map(|loaded| loaded.map(|_| Content::Agent));
            Ok(First::Read(Kind::Agent, result))
        }
        Some((Kind::Tokens, _)) => {
            let result = tokens::read(path).map(|entries| Loaded {
                value: Content::Tokens(entries.len()),
                warnings: Report::default(),
            });
            Ok(First::Read(Kind::Tokens, result))
        }
        Some(_) => Ok(First::Topology(text.clone())),
        None => {
            let message = "cannot tell whether this is a cluster file or a topology file";
            let fix = "give it either [[racks]] tables or [[spouts]] tables; \
                       a state file has `version = 1`";
            Err(Diagnostic::error(Place::file(&name), message, fix).into())
        }
    }
}
