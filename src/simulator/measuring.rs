//! Tells the scheduler what nodes really use, if the workload says that this differs.

use std::slice;

use super::run::Run;
use crate::model::{Amount, CpuMemory, Measurement, Time};
use crate::placement::footprint;

impl Run<'_> {
    /// When the next measurement is due. There is none once one has seen every worker settled.
    pub fn next_measurement(&self) -> Option<Time> {
        self.scenario.workload.templates.iter().find_map(|template| template.uses)?;
        let interval = self.books.cluster.scheduling().load.report_interval;
        let Some(last) = self.measured_at else { return Some(self.now) };
        (last <= self.books.changed_at + interval).then(|| last + interval)
    }

    /// Only rounds read measurements, so they are taken before one.
    pub fn measure(&mut self) {
        if self.next_measurement().is_none_or(|due| self.now < due) {
            return;
        }
        let cluster = &self.books.cluster;
        self.measured_at = Some(self.now);
        let mut by_node =
            vec![Measurement::new(self.now, CpuMemory::default()); cluster.node_ids().len()];
        for job in self.jobs.values().filter(|job| job.has_workers()) {
            for worker in self.scheduler.workers_of(job.name()) {
                let Some(node) = cluster.node_id(&worker.node) else { continue };
                let (reserved, _) = footprint(cluster, &job.topology, slice::from_ref(worker));
                let reserved = CpuMemory::new(reserved.cpu, reserved.memory_mb);
                let used = reserved
                    .zip(job.uses, |amount, times| Amount::rounded(amount.to_f64() * times));
                let measurement = &mut by_node[node.index()];
                measurement.used = measurement.used.plus(used);
                measurement.workers.insert(worker.port, used);
            }
        }
        for (node, measurement) in
            cluster.node_ids().zip(by_node).filter(|&(node, _)| self.faults.is_heard(node))
        {
            _ = self.scheduler.measure(&cluster.node(node).name, measurement);
        }
    }
}
