//! The arguments that name a cluster and what should run on it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::output;
use crate::files::{Report, read_cluster_and_topologies, read_placement};
use crate::model::{Cluster, Topology};
use crate::scheduler::Snapshot;

#[derive(clap::Args)]
pub(super) struct Workload {
    /// The cluster file
    #[arg(long, value_name = "FILE")]
    cluster: PathBuf,
    /// Topology files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Workload {
    /// The files and folders as they were given.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().chain([&self.cluster])
    }

    /// Reads the files, and shows their warnings.
    pub fn read(&self) -> Result<(Arc<Cluster>, Vec<Arc<Topology>>), Report> {
        let loaded = read_cluster_and_topologies(&self.cluster, &self.paths)?;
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
