//! Reads cluster, topology, state, placement and plan files into the model.
//!
//! A reader returns the value with its warnings, or a [`Report`] of every mistake in every file,
//! each with its line and its fix.
//!
//! ```
//! let text = "name = 'clicks'\n[[spouts]]\nid = 'log'\nparalelism = 4";
//! let report = rackwise::files::parse_topology("clicks.toml", text).unwrap_err();
//! assert_eq!(report.diagnostics()[0].fix, "did you mean `parallelism`?");
//! ```

#[cfg(feature = "cli")]
pub(crate) mod agent;
mod cluster;
mod disk;
mod folders;
mod health;
mod hosts;
mod json;
mod kind;
mod load;
mod placement;
mod plan;
pub(crate) mod rack_map;
mod reader;
mod report;
mod roster;
#[cfg(feature = "cli")]
pub(crate) mod schema;
mod service;
mod sharing;
#[cfg(feature = "cli")]
pub(crate) mod sources;
mod state;
pub(crate) mod storm;
mod strategy;
#[cfg(feature = "cli")]
pub(crate) mod survey;
#[cfg(feature = "cli")]
pub(crate) mod tokens;
mod topology;
#[cfg(feature = "cli")]
mod workload;
mod write;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

#[cfg(feature = "cli")]
pub(crate) use disk::decode_text;
use disk::read_text;
pub use disk::write_atomically;
pub(crate) use kind::Kind;
pub(crate) use placement::parse_placement;
use rack_map::Dependencies;
use reader::Document;
#[cfg(feature = "cli")]
pub(crate) use reader::{parse_duration, parse_megabytes, parse_time};
#[cfg(feature = "cli")]
pub(crate) use report::printable;
pub use report::{Diagnostic, Excerpt, Loaded, Place, Report, Severity};
use roster::{Named, Roster};
pub use state::format_state;
#[cfg(feature = "cli")]
pub(crate) use workload::{MAX_OCCURRENCES, MAX_SPAN, read_workload};
#[cfg(feature = "cli")]
pub(crate) use write::cluster::format_cluster;
pub(crate) use write::topology::format_topology;

use crate::model::{Cluster, Offer, Placement, State, Topology};
use crate::scheduler::Plan;

/// Bytes in a cluster file or a topology file.
const MAX_TOML_BYTES: u64 = 32 << 20;
/// Bytes in a state file.
const MAX_STATE_BYTES: u64 = 256 << 20;
/// Bytes in a placement file or a plan file.
const MAX_JSON_BYTES: u64 = 768 << 20;

/// Reads a cluster from TOML, or from JSON if the text opens with a brace; `name` stands for the
/// file in messages. The text may come from anyone, so a `[rack_map]` in it is an error.
pub fn parse_cluster(name: &str, text: &str) -> Result<Loaded<Cluster>, Report> {
    cluster::read(&Document::parse_either(name, text)?)
}

/// Reads a cluster from JSON, with the keys and checks of the TOML file. A null counts as absent.
pub fn parse_cluster_json(name: &str, text: &str) -> Result<Loaded<Cluster>, Report> {
    cluster::read(&Document::parse_json(name, text)?)
}

/// Reads a topology from TOML; `name` stands for the file in messages.
pub fn parse_topology(name: &str, text: &str) -> Result<Loaded<Topology>, Report> {
    topology::read(&Document::parse(name, text)?, None)
}

/// Reads a topology from JSON, with the keys and checks of the TOML file. A null counts as absent.
pub fn parse_topology_json(name: &str, text: &str) -> Result<Loaded<Topology>, Report> {
    topology::read(&Document::parse_json(name, text)?, None)
}

/// Reads a state from TOML; `name` stands for the file in messages. Its `now` is the latest time
/// in the text.
pub fn parse_state(name: &str, text: &str) -> Result<Loaded<State>, Report> {
    state::read(&Document::parse(name, text)?)
}

/// Reads a state file, as [`parse_state`] does. [`format_state`] gives the text of one.
pub fn read_state(path: &Path) -> Result<Loaded<State>, Report> {
    parse_state(&path.to_string_lossy(), &read_text(path, MAX_STATE_BYTES)?)
}

/// Reads a cluster file. If it has a `[rack_map]`, this reads that map or runs that script.
pub fn read_cluster(path: &Path) -> Result<Loaded<Cluster>, Report> {
    let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
    cluster::read_local(&Document::parse_either(&name, &text)?, path, &mut Dependencies::default())
}

/// The decoded text of a cluster file and what its map says, for [`parse_mapped_cluster`].
#[cfg(feature = "cli")]
pub(crate) fn read_cluster_text(
    path: &Path,
    dependencies: &mut Dependencies,
) -> Result<(String, Option<Loaded<rack_map::Lookup>>), Report> {
    dependencies.add(path);
    let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
    let lookup = cluster::look_up(&Document::parse_either(&name, &text)?, path, dependencies)?;
    Ok((text, lookup))
}

/// Reads what [`read_cluster_text`] gave, without touching the disk.
#[cfg(feature = "cli")]
pub(crate) fn parse_mapped_cluster(
    name: &str,
    text: &str,
    lookup: Option<&rack_map::Lookup>,
) -> Result<Loaded<Cluster>, Report> {
    cluster::read_mapped(&Document::parse_either(name, text)?, lookup)
}

/// Reads any mix of topology files and folders of them, in the order of their paths. Flux files
/// are read with their includes, but with no properties and nothing from the environment.
pub fn read_topologies(paths: &[PathBuf]) -> Result<Loaded<Vec<Topology>>, Report> {
    read_topologies_with(paths, &storm::Options::default())
}

/// The same with options for Storm's files.
pub(crate) fn read_topologies_with(
    paths: &[PathBuf],
    options: &storm::Options,
) -> Result<Loaded<Vec<Topology>>, Report> {
    let mut report = Report::default();
    let topologies = gather_topologies(paths, options, None, None, &mut report);
    report.conclude(Some(topologies))
}

/// Reads a cluster file and topologies, and reports the mistakes of both at once. It also warns of
/// the labels, taints, hosts and resources that a topology names and the cluster lacks.
pub fn read_cluster_and_topologies(
    cluster_path: &Path,
    topology_paths: &[PathBuf],
) -> Result<Loaded<(Cluster, Vec<Topology>)>, Report> {
    read_inputs(cluster_path, topology_paths, &storm::Options::default())
}

/// The same with options for Storm's files.
pub(crate) fn read_inputs(
    cluster_path: &Path,
    topology_paths: &[PathBuf],
    options: &storm::Options,
) -> Result<Loaded<(Cluster, Vec<Topology>)>, Report> {
    let mut report = Report::default();
    let cluster = report.absorb(read_cluster(cluster_path));
    let offer = cluster.as_ref().map(Offer::of);
    let topologies =
        gather_topologies(topology_paths, options, Some(cluster_path), offer.as_ref(), &mut report);
    report.conclude(cluster.map(|cluster| (cluster, topologies)))
}

/// Reads a placement file, and refuses one that lists a topology, a slot or an executor twice.
pub fn read_placement(path: &Path) -> Result<Loaded<Placement>, Report> {
    parse_placement(&path.to_string_lossy(), &read_text(path, MAX_JSON_BYTES)?)
}

/// Reads a plan file, or the plan in the JSON that a command printed. Only
/// [`Plan::apply`] can tell whether its steps are sound.
pub fn read_plan(path: &Path) -> Result<Loaded<Plan>, Report> {
    plan::parse(&path.to_string_lossy(), &read_text(path, MAX_JSON_BYTES)?)
}

/// Reads a placement file as it stands, for the verifier to list all that is wrong with it.
#[cfg(feature = "cli")]
pub(crate) fn read_placement_unchecked(path: &Path) -> Result<Placement, Report> {
    placement::parse_unchecked(&path.to_string_lossy(), &read_text(path, MAX_JSON_BYTES)?)
}

fn gather_topologies(
    paths: &[PathBuf],
    options: &storm::Options,
    except: Option<&Path>,
    offer: Option<&Offer<'_>>,
    report: &mut Report,
) -> Vec<Topology> {
    let gathered = gather_with_text(paths, options, except, offer, report, drop);
    gathered.into_iter().map(|(topology, ())| topology).collect()
}

/// Each topology, with what `keep` makes of its text, which for one of Storm's is our TOML.
fn gather_with_text<T: Send>(
    paths: &[PathBuf],
    options: &storm::Options,
    except: Option<&Path>,
    offer: Option<&Offer<'_>>,
    report: &mut Report,
    keep: fn(String) -> T,
) -> Vec<(Topology, T)> {
    let read = |path: &PathBuf| {
        let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
        let parse =
            if json::has_extension(path) { Document::parse_json } else { Document::parse_either };
        let loaded = Named::read(&parse(&name, &text)?, offer)?;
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
            own.or_else(|| Some(converted.take(path, offer)?.map(|loaded| loaded.map(with_text))))
        })
        .collect();
    let mut roster = Roster::default();
    let enrol = |result| {
        let (named, kept) = report.absorb(result)?;
        Some((roster.enrol(named, report), kept))
    };
    results.into_iter().filter_map(enrol).collect()
}
