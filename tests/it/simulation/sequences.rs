//! What happens, and when.

use rstest::rstest;

use super::{job, nodes, simulate};

fn three_cells() -> String {
    let rack = |name: &str| nodes(name, 1).replace("nodes =", &format!("cell = '{name}'\nnodes ="));
    let cell = |name: &str| format!("[[cells]]\nname = '{name}'\n");
    ["x", "y", "z"].map(|name| cell(name) + &rack(name)).concat()
}

fn late_third_owner() -> String {
    job("b", "b", "") + &job("c", "c", "count = 2") + &job("a", "a", "earliest = '30s'")
}

/// Submitted, leased, preempted and done, each with its owner.
#[rstest]
#[case::room_for_both(nodes("r", 2), job("a", "a", "count = 2"), "Sa Sa La La Da Da")]
#[case::one_after_the_other(nodes("r", 1), job("a", "a", "count = 2"), "Sa Sa La Da La Da")]
#[case::dependent(nodes("r", 3), job("a", "a", "count = 2") + &job("next", "a", "after = 'a'"), "Sa Sa La La Da Da Sa La Da")]
#[case::preempted(nodes("r", 2), job("a", "a", "count = 2") + &job("b", "b", "earliest = '30s'"), "Sa Sa La La Sb Pa Lb Sa Da La Db Da")]
// Armada evicts from whichever cell comes first, and so evicts `b`, which then evicts `c`.
#[case::no_cascade_over_cells(
    three_cells(),
    late_third_owner(),
    "Sb Sc Sc Lb Lc Lc Sa Pc La Sc Db Dc Lc Da Dc"
)]
#[case::no_cascade_in_one(
    nodes("r", 3),
    late_third_owner(),
    "Sb Sc Sc Lb Lc Lc Sa Pc La Sc Db Dc Lc Da Dc"
)]
fn owners_share_nodes_in_this_order(
    #[case] cluster: String,
    #[case] workload: String,
    #[case] expected: &str,
) {
    let letters = [("submitted", 'S'), ("placed", 'L'), ("preempted", 'P'), ("succeeded", 'D')];
    let events = simulate(&cluster, &workload).events;
    let words = events.iter().filter_map(|event| {
        let (_, letter) = letters.iter().find(|(kind, _)| event["event"] == *kind)?;
        Some(format!("{letter}{}", event["owner"].as_str()?))
    });
    assert_eq!(words.collect::<Vec<_>>().join(" "), expected);
}

fn outage(more: &str) -> String {
    format!("[[outages]]\nplaces = 'r-n1'\nat = '10s'\n{more}\n")
}

#[rstest]
#[case::launch_delay("launch_delay = 7\n".to_owned() + &job("a", "a", ""), "succeeded", &[67.0])]
#[case::repeated(job("a", "a", "earliest = 5\nrepeat = { times = 3, period = '2m' }"), "submitted", &[5.0, 125.0, 245.0])]
#[case::rounds_on_a_tick("round_every = 10\n".to_owned() + &job("a", "a", "earliest = 11"), "placed", &[20.0])]
#[case::after_a_delay(job("a", "a", "") + &job("b", "a", "after = 'a'\nafter_delay = 9"), "submitted", &[0.0, 69.0])]
#[case::not_before_its_time(job("a", "a", "") + &job("b", "a", "after = 'a'\nearliest = '5m'"), "submitted", &[0.0, 300.0])]
#[case::cancelled_running_or_waiting(job("a", "a", "count = 2\ncancel = { after = 20 }"), "cancelled", &[20.0, 20.0])]
#[case::starts_again(job("a", "a", "") + &outage("lasts = 100"), "succeeded", &[170.0])]
#[case::goes_on_from_a_checkpoint(job("a", "a", "checkpoints = true") + &outage("lasts = 100"), "succeeded", &[130.0])]
#[case::too_short_to_notice(job("a", "a", "") + &outage("lasts = 5"), "recovered", &[15.0])]
#[case::resubmit_delay("resubmit_delay = 500\n".to_owned() + &job("a", "a", "") + &outage("lasts = 100"), "submitted", &[0.0, 540.0])]
#[case::lagging(job("a", "a", "earliest = 20") + &outage("kind = 'lagging'\nlasts = 100"), "placed", &[110.0])]
#[case::silent_and_not_yet_stale(job("a", "a", "earliest = '9m'") + &outage("kind = 'silent'\nlasts = '1h'"), "placed", &[540.0])]
#[case::silent_and_stale(job("a", "a", "earliest = '11m'") + &outage("kind = 'silent'\nlasts = '1h'"), "placed", &[3610.0])]
#[case::at_the_failure_cap("launch_delay = 7\n".to_owned() + &job("a", "a", "") + "[[launch_failures]]\nprobability = 1", "terminated", &[70.0])]
fn on_one_node_it_happens_at(
    #[case] workload: String,
    #[case] kind: &str,
    #[case] seconds: &[f64],
) {
    assert_eq!(simulate(&nodes("r", 1), &workload).times(kind), seconds);
}

const WIDE: &str = "[[templates]]\nid = 'wide'\nruntime = 'endless'\n\
    topology = { ackers = 0, one_executor_per_worker = true, spouts = [{ id = 's', parallelism = 4, cpu = 700 }] }\n";

#[test]
fn a_lost_rack_degrades_a_topology_until_its_new_workers_are_up() {
    let spread = WIDE.replace("cpu = 700", "cpu = 700, prefer_spread = 'rack'");
    let workload = format!(
        "duration = '1h'\nlaunch_delay = 8\n{spread}[[outages]]\npick = 'rack'\nat = 100\nlasts = 'endless'"
    );
    let run = simulate(&(nodes("r", 2) + &nodes("q", 2)), &workload);
    assert_eq!(
        (run.times("node_down"), run.times("moved"), run.times("recovered")),
        (vec![100.0; 2], vec![130.0], vec![138.0])
    );
    assert_eq!((run.overall("/degraded_seconds"), run.overall("/forced_restarts")), (38.0, 2.0));
}

#[test]
fn a_scale_up_takes_more_room() {
    let run = simulate(
        &nodes("r", 2),
        &format!("duration = 200\n{WIDE}scale = [{{ after = 100, parallelism = {{ s = 8 }} }}]"),
    );
    assert_eq!(run.times("scaled"), [100.0]);
    assert_eq!(run.overall("/utilisation/cpu"), 6.0 * 700.0 / 6400.0);
}

#[test]
fn the_nightly_rebalance_uses_a_node_that_has_come_back() {
    let cluster =
        nodes("r", 2) + "[rebalance]\nschedule = '0 3 * * *'\ngoal = 'balance'\nmax_restarts = 1";
    let workload =
        format!("duration = '3 days'\n{WIDE}earliest = '1m'\n{}", outage("lasts = '1h'"));
    let run = simulate(&cluster, &workload);
    assert_eq!(run.times("rebalanced").len(), 3);
    assert_eq!(
        (run.times("moved"), run.overall("/chosen_restarts")),
        (vec![10_800.0, 97_200.0], 2.0)
    );
}

#[rstest]
#[case::cool("uses = { cpu = 0.5 }", &[0.0, 300.0])]
#[case::hot("uses = { cpu = 3 }", &[0.0])]
fn real_use_decides_whether_a_node_takes_more(#[case] uses: &str, #[case] placed: &[f64]) {
    let small = |id, more| job(id, "a", more).replace("cpu = 3200", "cpu = 800");
    let workload = format!(
        "duration = '1h'\n{}{}",
        small("first", &format!("runtime = 'endless'\n{uses}")),
        small("second", "earliest = '5m'")
    );
    assert_eq!(simulate(&nodes("r", 1), &workload).times("placed"), placed);
}

#[test]
fn idle_years_take_no_rounds() {
    let run = simulate(
        &nodes("r", 1),
        &("duration = '3650 days'\n".to_owned() + &job("a", "a", "runtime = 'endless'")),
    );
    assert!(run.summary["rounds"].as_u64() <= Some(2), "{}", run.summary);
}

#[test]
fn topologies_that_come_back_after_a_delay_do_not_evict_each_other_for_ever() {
    let cluster = "scheduling.order = 'fifo'\n".to_owned() + &nodes("r", 1);
    let workload = "resubmit_delay = 10\n".to_owned()
        + &job("old", "a", "")
        + &job("new", "a", "earliest = 5");
    let run = simulate(&cluster, &workload);
    assert_eq!((run.times("preempted"), run.times("succeeded")), (vec![5.0], vec![65.0, 125.0]));
}
