//! What only a caller of the library can do, or get wrong.

use std::sync::Arc;

use rackwise::files::{Report, parse_cluster, parse_placement, parse_plan, parse_topology};
use rackwise::model::{Invalid, Placement};
use rackwise::placement::{Ledger, LedgerError, Violations};
use rackwise::scheduler::{
    ApplyError, EventError, Options, Outcome, Rebalance, ScheduleError, Scheduler, Snapshot,
    SubmitError, rebalance, reschedule,
};
use rstest::rstest;

fn waiting() -> Snapshot {
    let racks = "nodes = [{ hosts = 'n[1-2]', cpu = 400, memory_mb = 4096, slots = 2 }]";
    let cluster = parse_cluster("c", racks).unwrap().value;
    let topology = parse_topology("t", "name = 't'\nspouts = [{ id = 's' }]").unwrap().value;
    Snapshot::new(Arc::new(cluster), vec![Arc::new(topology)], Placement::default())
}

#[test]
fn what_a_round_gives_is_read_back_from_json() {
    let snapshot = waiting();
    let outcome = reschedule(&snapshot, &Options::default()).unwrap();
    let plan = parse_plan("p", &serde_json::to_string(&outcome.plan).unwrap()).unwrap().value;
    let placement = serde_json::to_string(&plan.apply(&snapshot).unwrap()).unwrap();
    assert_eq!(parse_placement("p", &placement).unwrap().value, outcome.placement);
}

#[rstest]
#[case::negative(-0.1)]
#[case::too_large(4.1)]
#[case::not_a_number(f64::NAN)]
fn a_setting_out_of_range_is_refused(#[case] value: f64) {
    let (mut options, mut request) = (Options::default(), Rebalance::default());
    (options.max_down, request.min_gain) = (value, value);
    let refused = |result: Result<Outcome, ScheduleError>| result.unwrap_err().to_string();
    assert_eq!(
        refused(reschedule(&waiting(), &options)),
        format!("`max_down` is {value}; use a number from 0 to 1")
    );
    assert_eq!(
        refused(rebalance(&waiting(), &Options::default(), &request)),
        format!("`min_gain` is {value}; use a number from 0 to 4")
    );
}

#[test]
fn a_placement_that_lists_a_topology_twice_is_refused() {
    let mut snapshot = waiting();
    snapshot.running = reschedule(&snapshot, &Options::default()).unwrap().placement;
    snapshot.running.topologies.extend_from_within(..);
    let by_round = reschedule(&snapshot, &Options::default()).unwrap_err();
    for error in [by_round, Scheduler::new(snapshot).unwrap_err()] {
        assert!(matches!(&error, ScheduleError::RepeatedEntry(name) if name == "t"), "{error}");
    }
}

/// Callers rely on these traits, which a private field could take away unnoticed.
const _: () = {
    const fn crosses_threads<T: Send + Sync + 'static>() {}
    crosses_threads::<(Snapshot, Options, Outcome, Scheduler, Ledger)>();
    crosses_threads::<(Report, Invalid, Violations, LedgerError)>();
    crosses_threads::<(ScheduleError, ApplyError, SubmitError, EventError)>();
};
