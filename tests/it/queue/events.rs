//! Submissions, removals and failures.

use rackwise::model::Exclusion;
use rackwise::scheduler::{EventError, RemovalCause, Scheduler, SubmitError};
use rstest::rstest;

use super::{at, cluster, nodes, removals, round, scheduler, singles};
use crate::placing::rack;

#[rstest]
#[case::too_large("", 9, "", "can never fit")]
#[case::no_such_node("", 1, "selector = { disk = \"ssd\" }", "can never fit")]
#[case::no_such_class("", 1, "class = \"gold\"", "no class `gold`")]
#[case::no_such_cell("", 1, "cell = \"mars\"", "no cell `mars`")]
#[case::over_the_burst(
    "[scheduling.limits]\nrate = { per_second = 1, burst = 2 }\n",
    3,
    "",
    "burst"
)]
#[case::over_the_owner_limit("[scheduling.limits]\nowner = 0.01\n", 3, "", "owner limit")]
#[case::below_the_minimum(
    "[[cells]]\nname = \"default\"\nmin_topology.cpu = 50\n",
    1,
    "",
    "min_topology"
)]
fn what_could_never_start_is_refused_at_once(
    #[case] policy: &str,
    #[case] workers: u32,
    #[case] keys: &str,
    #[case] reason: &str,
) {
    let mut scheduler = scheduler(cluster(&[policy, &rack("r", "a,b", "")]), &[]);
    let error = scheduler.submit(singles("t", workers, keys), at(0)).unwrap_err();
    assert!(error.to_string().contains(reason), "{error}");
    let counters = scheduler.counters();
    assert_eq!((counters.submitted, counters.refused, counters.waiting), (1, 1, 0));
}

#[rstest]
#[case::cordoned("a,b", "state = \"cordoned\"", 8)]
#[case::dead("a,b", "state = \"dead\"", 8)]
#[case::more_than_a_sample_holds("n[1-100]", "slots = 1", 100)]
fn what_fits_the_cluster_at_its_best_is_accepted(
    #[case] hosts: &str,
    #[case] keys: &str,
    #[case] workers: u32,
) {
    let mut scheduler = scheduler(cluster(&[&rack("r", hosts, keys)]), &[]);
    assert_eq!(scheduler.submit(singles("t", workers, ""), at(0)), Ok(()));
    assert!(scheduler.submit(singles("u", workers + 1, ""), at(0)).is_err());
}

#[test]
fn an_update_keeps_the_workers_and_a_refused_one_replaces_nothing() {
    let mut scheduler = scheduler(cluster(&[&rack("r", "a", "")]), &[singles("t", 1, "")]);
    let before = round(&mut scheduler, 1).placement.topologies.remove(0).workers;
    scheduler.submit(singles("t", 2, ""), at(2)).unwrap();
    let refused = scheduler.submit(singles("t", 5, ""), at(3));
    assert!(matches!(refused, Err(SubmitError::NeverFits(_))));
    let after = round(&mut scheduler, 4).placement.topologies.remove(0).workers;
    assert!(after.len() == 2 && after.contains(&before[0]));
    assert_eq!((scheduler.counters().submitted, scheduler.counters().launches), (2, 1));
}

#[test]
fn a_cancelled_request_is_never_placed() {
    let both = ["first", "second"].map(|name| singles(name, 4, ""));
    let mut scheduler = scheduler(cluster(&[&rack("r", "a", "")]), &both);
    round(&mut scheduler, 1);
    assert_eq!(scheduler.cancel("first", at(2)), Err(EventError::NotWaiting("first".into())));
    scheduler.cancel("second", at(2)).unwrap();
    scheduler.finish("first", at(3)).unwrap();
    assert_eq!(scheduler.kill("first", at(3)), Err(EventError::UnknownTopology("first".into())));
    assert!(round(&mut scheduler, 4).placement.topologies.is_empty());
    assert_eq!(
        removals(&mut scheduler),
        [(RemovalCause::Cancelled, 0), (RemovalCause::Finished, 4)]
    );
    assert_eq!(removals(&mut scheduler), []);
}

#[test]
fn a_failed_launch_keeps_its_place_until_the_cap() {
    let site = cluster(&["[scheduling.queue]\nmax_failures = 2\n", &rack("r", "a", "")]);
    let mut scheduler = scheduler(site, &[singles("old", 4, "")]);
    scheduler.submit(singles("new", 4, ""), at(1)).unwrap();
    for (seconds, cause) in [(2, RemovalCause::LaunchFailed), (3, RemovalCause::Terminated)] {
        round(&mut scheduler, seconds);
        scheduler.launch_failed("old", "a", at(seconds)).unwrap();
        assert!(scheduler.launch_failed("old", "a", at(seconds)).is_err());
        assert_eq!(removals(&mut scheduler), [(cause, 4)]);
    }
    round(&mut scheduler, 4);
    assert_eq!(nodes(&scheduler, "new").len(), 4);
    let counters = scheduler.counters();
    assert_eq!((counters.launches, counters.failed_launches, counters.terminated), (3, 2, 1));
}

#[test]
fn a_node_that_fails_three_launches_is_blacklisted() {
    let site = cluster(&[&rack("r1", "a,b", "slots = 1"), &rack("r2", "c", "")]);
    let mut scheduler = scheduler(site, &[singles("t", 2, "")]);
    for seconds in [10, 20, 30] {
        round(&mut scheduler, seconds);
        scheduler.launch_failed("t", "c", at(seconds)).unwrap();
    }
    let excluded = round(&mut scheduler, 40).report.health.excluded;
    assert_eq!(nodes(&scheduler, "t"), ["a", "b"]);
    let shown: Vec<_> =
        excluded.iter().map(|it| (&*it.node, it.reason, it.blacklisted_until)).collect();
    assert_eq!(shown, [("c", Exclusion::Blacklisted, Some(at(1830)))]);
}

#[test]
fn crashes_count_against_the_topology_and_never_the_node() {
    let both = ["bad", "good"].map(|name| singles(name, 4, ""));
    let mut scheduler = scheduler(cluster(&[&rack("r", "a,b,c,d", "slots = 2")]), &both);
    let before = round(&mut scheduler, 0).placement;
    for seconds in [10, 100, 290] {
        (0..4).for_each(|_| scheduler.worker_crashed("bad", at(seconds)).unwrap());
    }
    let after = round(&mut scheduler, 300);
    assert_eq!(after.placement, before);
    assert!(after.report.health.excluded.is_empty() && after.state.nodes.is_empty());
    let flagged = after.report.health.flagged.iter().map(|it| (&*it.topology, it.crashes));
    assert_eq!(flagged.collect::<Vec<_>>(), [("bad", 3)]);
}

#[rstest]
#[case::too_soon(599, 1)]
#[case::after_stable_running(600, 0)]
fn stable_running_resets_the_failures(#[case] gap: u32, #[case] terminated: u64) {
    let mut scheduler = scheduler(cluster(&[&rack("r", "a", "")]), &[singles("t", 1, "")]);
    round(&mut scheduler, 0);
    (1..=10).for_each(|crash| scheduler.worker_crashed("t", at(crash * gap)).unwrap());
    assert_eq!(scheduler.counters().terminated, terminated);
}

#[test]
fn a_new_scheduler_carries_on_from_a_snapshot() {
    let all = ["kept", "dropped", "waits"].map(|name| singles(name, 2, ""));
    let mut first = scheduler(cluster(&[&rack("r", "a", "")]), &all);
    round(&mut first, 1);
    let mut snapshot = first.snapshot().clone();
    snapshot.running.topologies.reverse();
    snapshot.state.topologies.get_mut("dropped").unwrap().cancelled = true;
    let mut second = Scheduler::new(snapshot).unwrap();
    assert_eq!(removals(&mut second), [(RemovalCause::Cancelled, 2)]);
    let outcome = round(&mut second, 2);
    assert_eq!(outcome.placement.topology("kept"), first.snapshot().running.topology("kept"));
    assert_eq!((second.counters().running, second.counters().launches), (2, 3));
}

/// `small` starts ahead of `large`, and then gives way to the repair of `grown`.
#[test]
fn a_round_that_starts_nothing_counts_no_overtaking() {
    let cluster = cluster(&[&crate::placing::rack("r", "n1", "slots = 3")]);
    let running = [singles("grown", 1, "priority = 0"), singles("victim", 1, "priority = 2")];
    let mut scheduler = scheduler(cluster, &running);
    round(&mut scheduler, 1);
    for (name, workers, priority) in [("grown", 3, 0), ("large", 3, 1), ("small", 1, 2)] {
        scheduler.submit(singles(name, workers, &format!("priority = {priority}")), at(2)).unwrap();
    }
    let outcome = round(&mut scheduler, 2);
    assert_eq!((outcome.report.started, outcome.report.preempted), (0, 1));
    assert_eq!(outcome.state.topologies["large"].overtaken, 0);
}
