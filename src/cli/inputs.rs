//! The arguments that name a cluster and what should run on it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::delivery::{is_same_file, resolved};
use super::exit::Usage;
use super::flux::Flux;
use super::output;
use crate::files::storm::EXTENSIONS;
use crate::files::{Report, read_inputs, read_placement};
use crate::model::{Cluster, Topology};
use crate::scheduler::Snapshot;

#[derive(clap::Args)]
pub(super) struct Inputs {
    /// The cluster file
    #[arg(long, value_name = "FILE")]
    cluster: PathBuf,
    /// Topology files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    flux: Flux,
}

impl Inputs {
    /// Refuses a file to write that is one of these or of `others`, or would be read as a topology.
    pub fn keep_apart<'p>(
        &'p self,
        flag: &str,
        written: Option<&PathBuf>,
        others: impl IntoIterator<Item = &'p PathBuf>,
    ) -> Result<(), Usage> {
        let Some(written) = written else { return Ok(()) };
        let mut taken = self.paths.iter().chain([&self.cluster]).chain(others);
        let is_read_as_topology =
            written.extension().is_some_and(|it| {
                ["toml"].iter().chain(&EXTENSIONS).any(|read| it.eq_ignore_ascii_case(read))
            }) && self.paths.iter().any(|folder| resolved(written).starts_with(resolved(folder)));
        let clash = match taken.any(|other| is_same_file(written, other)) {
            true => "is another file of this command; give it a file of its own",
            false if is_read_as_topology => "is among the topologies; keep it in another folder",
            false => return Ok(()),
        };
        Err(Usage(format!("{flag} `{}` {clash}", written.display())))
    }

    /// Reads the files, and shows their warnings.
    pub fn read(&self) -> Result<(Arc<Cluster>, Vec<Arc<Topology>>), Report> {
        let loaded = read_inputs(&self.cluster, &self.paths, &self.flux.options())?;
        let (cluster, topologies) = output::warned(loaded);
        Ok((Arc::new(cluster), topologies.into_iter().map(Arc::new).collect()))
    }

    /// The same with what runs now, which is nothing if no file is given.
    pub fn snapshot(&self, running: Option<&Path>) -> Result<Snapshot, Report> {
        let (cluster, topologies) = self.read()?;
        let running = running.map(read_placement).transpose()?.map(output::warned);
        Ok(Snapshot::new(cluster, topologies, running.unwrap_or_default()))
    }
}
