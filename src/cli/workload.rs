//! The arguments that name a cluster and what should run on it.

use std::path::PathBuf;
use std::sync::Arc;

use super::output;
use crate::files::{Report, read_cluster_and_topologies};
use crate::model::{Cluster, Topology};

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
    /// Reads the files, and shows their warnings.
    pub fn read(&self) -> Result<(Arc<Cluster>, Vec<Arc<Topology>>), Report> {
        let loaded = read_cluster_and_topologies(&self.cluster, &self.paths)?;
        let (cluster, topologies) = output::warned(loaded);
        Ok((Arc::new(cluster), topologies.into_iter().map(Arc::new).collect()))
    }
}
