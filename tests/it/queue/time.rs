//! Heartbeats, the round's budget, and idle rounds.

use std::sync::Arc;

use rackwise::scheduler::{HeartbeatSource, Hold, Options};
use rstest::rstest;

use super::{at, cell, cluster, nodes, round, scheduler, singles};
use crate::placing::rack;

#[rstest]
#[case::healthy(600, 0, 40.0, 0.05)]
#[case::lagging(600, 2501, 40.0, 0.05)]
#[case::stale(0, 0, 20.0, 0.05)]
fn only_a_stale_node_leaves_the_shares(
    #[case] heard: u32,
    #[case] unacknowledged: u32,
    #[case] used_cpu: f64,
    #[case] share: f64,
) {
    let site =
        cluster(&["[scheduling]\nfair_resources = [\"cpu\"]\n", &rack("r", "a,b", "slots = 2")]);
    let mut scheduler = scheduler(site, &[singles("t", 4, "")]);
    round(&mut scheduler, 0);
    scheduler.heartbeat(HeartbeatSource::Node("b"), unacknowledged, at(heard)).unwrap();
    let owner = round(&mut scheduler, 600).report.owners.remove(0);
    assert_eq!((owner.used.cpu.to_f64(), owner.used_share), (used_cpu, share));
    assert_eq!(nodes(&scheduler, "t"), ["a", "a", "b", "b"]);
    assert_eq!(scheduler.counters().nodes_down, u64::from(heard == 0));
}

#[test]
fn drop_outs_between_rounds_are_strikes() {
    let site = cluster(&["[scheduling.health]\nstale_after = 30\n", &rack("r", "a", "")]);
    let mut scheduler = scheduler(site, &[]);
    for seconds in [0, 40, 80, 120] {
        scheduler.heartbeat(HeartbeatSource::Node("a"), 0, at(seconds)).unwrap();
    }
    let excluded = round(&mut scheduler, 120).report.health.excluded;
    assert_eq!(excluded[0].blacklisted_until, Some(at(1920)));
}

#[test]
fn a_round_that_is_out_of_time_resumes_after_the_last_cell_that_it_finished() {
    let names = ["a", "b", "c"];
    let work = names.map(|name| singles(name, 1, &format!("cell = \"{name}\"")));
    let mut scheduler = scheduler(cluster(&[&names.map(|name| cell(name, "")).concat()]), &work);
    let mut hurried = Options::default();
    hurried.out_of_time = Some(Arc::new(|| true));
    for (done, name) in [(1, "a"), (2, "b"), (3, "c"), (3, "a"), (3, "b")] {
        let report = &scheduler.round(at(1), &hurried).unwrap().report;
        assert_eq!(report.cells_visited, [name]);
        let unreached = report.topologies.iter().filter(|it| it.hold == Some(Hold::NotReached));
        assert_eq!(unreached.count(), 3 - done);
        assert_eq!(scheduler.counters().running, done as u64);
    }
    assert_eq!(round(&mut scheduler, 2).report.cells_visited, ["c", "a", "b"]);
}

#[test]
fn a_refilled_token_ends_the_idle_rounds() {
    let policy = "[scheduling.limits]\nrate = { per_second = 0.01, burst = 1 }\n";
    let both = ["first", "second"].map(|name| singles(name, 1, ""));
    let mut scheduler = scheduler(cluster(&[policy, &rack("r", "a", "")]), &both);
    let starts = (0..20).filter(|step| round(&mut scheduler, 10 * step).report.started > 0);
    assert_eq!(starts.collect::<Vec<_>>(), [0, 10]);
}
