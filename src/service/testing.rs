//! What the service's unit tests share.

use std::sync::Arc;

use crate::files::parse_cluster;
use crate::model::Cluster;

/// One rack of nodes that have 4 slots, 400 CPU and 4096 MB each.
pub(super) fn cluster_text(hosts: &str) -> String {
    format!(
        "[[racks]]\nname = 'r1'\n\
         nodes = [{{ hosts = '{hosts}', cpu = 400, memory_mb = 4096, slots = 4 }}]\n"
    )
}

pub(super) fn cluster(hosts: &str) -> Arc<Cluster> {
    Arc::new(parse_cluster("racks.toml", &cluster_text(hosts)).unwrap().value)
}
