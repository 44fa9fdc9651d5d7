//! The long-lived scheduler, through the library.

mod events;
mod sequences;
mod time;
mod warm;

use std::sync::Arc;

use rackwise::files::{parse_cluster, parse_topology};
use rackwise::model::{Cluster, Placement, Time, Topology};
use rackwise::scheduler::{Options, Outcome, RemovalCause, Scheduler, Snapshot};

use crate::placing::topology;

fn at(seconds: u32) -> Time {
    Time::from_millis(1000 * i64::from(seconds))
}

fn cluster(parts: &[&str]) -> Arc<Cluster> {
    Arc::new(parse_cluster("cluster.toml", &parts.concat()).unwrap().value)
}

/// A topology of one-executor workers.
fn singles(name: &str, workers: u32, keys: &str) -> Arc<Topology> {
    let keys = format!("name = \"{name}\"; one_executor_per_worker = true; {keys}");
    Arc::new(parse_topology("t.toml", &topology(&keys, &[("s", workers, "")])).unwrap().value)
}

/// A scheduler to which these were submitted at time 0.
fn scheduler(cluster: Arc<Cluster>, topologies: &[Arc<Topology>]) -> Scheduler {
    let empty = Snapshot::new(cluster, Vec::new(), Placement::default());
    let mut scheduler = Scheduler::new(empty).unwrap();
    topologies.iter().for_each(|it| scheduler.submit(Arc::clone(it), at(0)).unwrap());
    scheduler
}

fn round(scheduler: &mut Scheduler, seconds: u32) -> Outcome {
    scheduler.round(at(seconds), &Options::default()).unwrap().clone()
}

/// Compares all but the plan's figures, which may be of only the topologies that were looked at.
#[track_caller]
fn assert_same(outcome: &Outcome, expected: &Outcome) {
    let parts = |it: &Outcome| {
        let plan = it.plan.as_ref().map(|plan| (&plan.waves, plan.restarts));
        let why = (&it.refusals, &it.offers, &it.undrained);
        [format!("{plan:?}"), format!("{why:?}"), format!("{:?}", it.report)]
    };
    assert_eq!(outcome.placement, expected.placement);
    assert_eq!(outcome.state, expected.state);
    parts(outcome).iter().zip(&parts(expected)).for_each(|(own, theirs)| assert_eq!(own, theirs));
}

/// The node of each worker, sorted.
fn nodes(scheduler: &Scheduler, name: &str) -> Vec<String> {
    let workers =
        scheduler.snapshot().running.topology(name).into_iter().flat_map(|it| &it.workers);
    let mut nodes: Vec<String> = workers.map(|worker| worker.node.clone()).collect();
    nodes.sort_unstable();
    nodes
}

/// The cause of each removal, and the workers that it freed.
fn removals(scheduler: &mut Scheduler) -> Vec<(RemovalCause, usize)> {
    scheduler.take_removals().into_iter().map(|it| (it.cause, it.workers.len())).collect()
}

/// A rack of one node, in a cell of the node's name.
fn cell(name: &str, keys: &str) -> String {
    let rack = crate::placing::rack(&format!("r-{name}"), name, keys);
    rack.replacen("[[racks]]\n", &format!("[[racks]]\ncell = \"{name}\"\n"), 1)
}
