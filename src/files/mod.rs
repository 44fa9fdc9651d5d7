//! Reads cluster, topology, state, placement and plan files into the model.
//!
//! | File | From text | From the disk |
//! |---|---|---|
//! | Cluster | [`parse_cluster`] | [`read_cluster`], [`read_cluster_and_topologies`] |
//! | Topology | [`parse_topology`] | [`read_topologies`] |
//! | State | [`parse_state`] | [`read_state`] |
//! | Placement | [`parse_placement`] | [`read_placement`] |
//! | Plan | [`parse_plan`] | [`read_plan`] |
//!
//! A `parse_` function touches no file and runs nothing, so its text may come from anyone.
//! To write, use [`format_state`] for a state, and any JSON serialiser for a placement or a plan.
//!
//! Each gives the value with its warnings, as [`Loaded`], or a [`Report`] of every mistake in every
//! file, each with its line and its fix.
//!
//! ```
//! let text = "name = 'clicks'\n[[spouts]]\nid = 'log'\nparalelism = 4";
//! let report = rackwise::files::parse_topology("clicks.toml", text).unwrap_err();
//! assert_eq!(report.diagnostics()[0].fix, "did you mean `parallelism`?");
//! ```

#[cfg(feature = "cli")]
pub(crate) mod agent;
#[cfg(feature = "cli")]
mod atomic;
mod cluster;
mod disk;
mod folders;
mod gather;
mod health;
mod hosts;
#[cfg(feature = "cli")]
pub(crate) mod identify;
mod json;
mod kind;
mod load;
mod lookup;
mod placement;
mod plan;
#[cfg(feature = "import")]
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
#[cfg(feature = "cli")]
pub(crate) mod stamp;
mod state;
pub(crate) mod storm;
mod strategy;
#[cfg(feature = "cli")]
pub(crate) mod tokens;
mod topology;
#[cfg(not(feature = "import"))]
mod without_import;
#[cfg(feature = "cli")]
mod workload;
mod write;

use std::path::{Path, PathBuf};

#[cfg(feature = "cli")]
pub(crate) use atomic::write_atomically;
pub(crate) use disk::decode_text;
use disk::read_text;
use gather::gather_topologies;
pub(crate) use kind::Kind;
use lookup::{Dependencies, Lookup};
pub use placement::parse_placement;
pub use plan::parse_plan;
use reader::Document;
pub(crate) use reader::{parse_duration, parse_megabytes, parse_time};
pub(crate) use report::printable;
pub use report::{Diagnostic, Excerpt, Loaded, Place, Report, Severity};
pub use state::format_state;
#[cfg(feature = "cli")]
pub(crate) use workload::{MAX_OCCURRENCES, MAX_SPAN, read_workload};
pub(crate) use write::cluster::format_cluster;
pub(crate) use write::topology::format_topology;

use crate::model::{Cluster, Inventory, Placement, State, Topology};
use crate::scheduler::Plan;

/// Bytes in a cluster file or a topology file.
const MAX_TOML_BYTES: u64 = 32 << 20;
/// Bytes in a state file.
const MAX_STATE_BYTES: u64 = 256 << 20;
/// Bytes in a placement file or a plan file.
const MAX_JSON_BYTES: u64 = 768 << 20;

/// Reads a cluster from TOML, or from JSON with the same keys if the text opens with a brace.
///
/// `name` stands for the file in messages. A `[rack_map]` is an error here.
pub fn parse_cluster(name: &str, text: &str) -> Result<Loaded<Cluster>, Report> {
    cluster::read(&Document::parse_either(name, text)?)
}

/// The same for text that is said to be JSON.
pub(crate) fn parse_cluster_json(name: &str, text: &str) -> Result<Loaded<Cluster>, Report> {
    cluster::read(&Document::parse_json(name, text)?)
}

/// Reads a topology from TOML, or from JSON with the same keys if the text opens with a brace.
///
/// `name` stands for the file in messages.
pub fn parse_topology(name: &str, text: &str) -> Result<Loaded<Topology>, Report> {
    topology::read(&Document::parse_either(name, text)?, None)
}

/// The same for text that is said to be TOML. It warns of what is not in `inventory`.
pub(crate) fn parse_topology_toml(
    name: &str,
    text: &str,
    inventory: Option<&Inventory<'_>>,
) -> Result<Loaded<Topology>, Report> {
    topology::read(&Document::parse(name, text)?, inventory)
}

/// The same for text that is said to be JSON.
pub(crate) fn parse_topology_json(
    name: &str,
    text: &str,
    inventory: Option<&Inventory<'_>>,
) -> Result<Loaded<Topology>, Report> {
    topology::read(&Document::parse_json(name, text)?, inventory)
}

/// Reads a state from TOML; `name` stands for the file in messages. Its `now` is the latest time
/// in the text.
pub fn parse_state(name: &str, text: &str) -> Result<Loaded<State>, Report> {
    state::read(&Document::parse(name, text)?)
}

/// Reads a state file, as [`parse_state`] does. [`format_state`] gives the text of one.
pub fn read_state(path: impl AsRef<Path>) -> Result<Loaded<State>, Report> {
    let path = path.as_ref();
    parse_state(&path.to_string_lossy(), &read_text(path, MAX_STATE_BYTES)?)
}

/// Reads a cluster file.
///
/// If it has a `[rack_map]`, this reads that map or **runs that script**. Without the `import`
/// feature, such a file is an error.
pub fn read_cluster(path: impl AsRef<Path>) -> Result<Loaded<Cluster>, Report> {
    let path = path.as_ref();
    let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
    cluster::read_local(&Document::parse_either(&name, &text)?, path, &mut Dependencies::default())
}

/// The decoded text of a cluster file and what its map says, for [`parse_mapped_cluster`].
pub(crate) fn read_cluster_text(
    path: &Path,
    dependencies: &mut Dependencies,
) -> Result<(String, Option<Loaded<Lookup>>), Report> {
    dependencies.add(path);
    let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
    let lookup = cluster::look_up(&Document::parse_either(&name, &text)?, path, dependencies)?;
    Ok((text, lookup))
}

/// Reads what [`read_cluster_text`] gave, without touching the disk.
pub(crate) fn parse_mapped_cluster(
    name: &str,
    text: &str,
    lookup: Option<&Lookup>,
) -> Result<Loaded<Cluster>, Report> {
    cluster::read_mapped(&Document::parse_either(name, text)?, lookup)
}

/// Reads any mix of topology files and folders of them, in the order of their paths.
///
/// With the `import` feature this reads Storm's Flux and `stormcode.ser` files too; without it,
/// each is an error. Flux files get their includes, but no properties and no environment.
pub fn read_topologies(paths: &[impl AsRef<Path>]) -> Result<Loaded<Vec<Topology>>, Report> {
    read_topologies_with(&owned(paths), &storm::Options::default())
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
    cluster_path: impl AsRef<Path>,
    topology_paths: &[impl AsRef<Path>],
) -> Result<Loaded<(Cluster, Vec<Topology>)>, Report> {
    read_inputs(cluster_path.as_ref(), &owned(topology_paths), &storm::Options::default())
}

/// The same with options for Storm's files.
pub(crate) fn read_inputs(
    cluster_path: &Path,
    topology_paths: &[PathBuf],
    options: &storm::Options,
) -> Result<Loaded<(Cluster, Vec<Topology>)>, Report> {
    let mut report = Report::default();
    let cluster = report.absorb(read_cluster(cluster_path));
    let inventory = cluster.as_ref().map(Inventory::of);
    let topologies = gather_topologies(
        topology_paths,
        options,
        Some(cluster_path),
        inventory.as_ref(),
        &mut report,
    );
    report.conclude(cluster.map(|cluster| (cluster, topologies)))
}

/// Reads a placement file, as [`parse_placement`] does.
pub fn read_placement(path: impl AsRef<Path>) -> Result<Loaded<Placement>, Report> {
    let path = path.as_ref();
    parse_placement(&path.to_string_lossy(), &read_text(path, MAX_JSON_BYTES)?)
}

/// Reads a plan file, as [`parse_plan`] does.
pub fn read_plan(path: impl AsRef<Path>) -> Result<Loaded<Plan>, Report> {
    let path = path.as_ref();
    parse_plan(&path.to_string_lossy(), &read_text(path, MAX_JSON_BYTES)?)
}

/// Reads a placement file as it stands, for the verifier to list all that is wrong with it.
pub(crate) fn read_placement_unchecked(path: &Path) -> Result<Placement, Report> {
    placement::parse_unchecked(&path.to_string_lossy(), &read_text(path, MAX_JSON_BYTES)?)
}

fn owned(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    paths.iter().map(|path| path.as_ref().to_owned()).collect()
}
