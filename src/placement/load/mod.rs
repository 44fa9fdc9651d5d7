//! Estimates of real use, and how much more of it each node may take.
//!
//! While there are measurements, a room has two more columns, right after the cluster's custom
//! resources: the CPU and the memory that are left under each node's thresholds. Each part asks
//! for its estimate in them, so whatever honours a custom resource honours load too.

mod estimate;
mod reading;

pub(super) use estimate::estimate;
pub(crate) use reading::Reading;

use super::bundle::Bundle;
use crate::model::{Cluster, CpuMemory};

/// The columns of CPU and of memory.
pub(super) fn columns(cluster: &Cluster) -> [usize; 2] {
    [0, 1].map(|offset| cluster.custom_resources().len() + offset)
}

impl Bundle {
    /// What the load columns hold.
    pub fn load(&self, cluster: &Cluster) -> CpuMemory {
        CpuMemory::from_fn(|resource| self.custom(columns(cluster)[resource]))
    }

    pub fn set_load(&mut self, cluster: &Cluster, load: CpuMemory) {
        for (column, amount) in columns(cluster).into_iter().zip(load.both()) {
            self.add_custom(column, amount - self.custom(column));
        }
    }
}
