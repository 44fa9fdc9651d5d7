//! Emptying nodes and racks.

use rackwise::model::Status;
use rstest::rstest;

use super::{Site, singles};
use crate::placing::rack;

#[rstest]
#[case::a_node("", "rebalance --drain a1", &["a1", "a1"])]
#[case::a_rack("", "rebalance --drain a", &["a1", "a1", "a2"])]
#[case::whatever_the_cap_and_pins("", "rebalance --drain a2 --max-restarts 0 --pin t", &["a2"])]
#[case::marked_draining("state = \"draining\"", "schedule", &["a1", "a1", "a2"])]
#[case::only_cordoned("state = \"cordoned\"", "schedule", &[])]
fn a_drain_moves_nothing_else(#[case] state: &str, #[case] command: &str, #[case] moved: &[&str]) {
    let site =
        Site::new(&[rack("a", "a[1-2]", state), rack("b", "b[1-2]", "")], &[singles("t", 5, "")]);
    let change = site.running(&[("t", "a1 a1 a2 b1 b2")]).change(command, 0);
    assert_eq!(change.restarted(), moved);
    assert!(change.entry("t").workers.iter().all(|worker| !moved.contains(&&*worker.node)));
    assert_eq!(change.json["plan"]["restarts"]["forced"], moved.len());
}

#[test]
fn a_drain_that_does_not_fit_stops_nothing_and_says_what_is_missing() {
    let site = Site::new(&[rack("r", "n[1-2]", "")], &[singles("t", 3, "cpu = 150")]);
    let change = site.running(&[("t", "n1 n2 n2")]).change("rebalance --drain n1", 3);
    assert_eq!((change.entry("t").status, change.restarted()), (Status::Placed, vec![]));
    let why = change.json["undrained"]["t"].as_str().unwrap();
    assert!(why.contains("50 CPU") && why.contains("short"), "{why}");
}

#[test]
fn a_refusal_names_each_node_with_its_own_reason() {
    let cluster = [
        rack("a", "A", "memory_mb = 384"),
        rack("b", "B", "slots = 1"),
        rack("c", "C", "state = \"draining\""),
    ];
    let site = Site::new(&cluster, &[singles("t", 1, "heap_mb = 512"), singles("u", 2, "")]);
    let change = site.running(&[("u", "A B")]).change("schedule", 3);
    let reason = change.entry("t").reason.as_deref().unwrap();
    for words in [["A", "256 MB"], ["B", "slot"], ["C", "draining"]] {
        let names = |clause: &str| words.iter().all(|word| clause.contains(word));
        assert!(reason.split([';', '.']).any(names), "no {words:?} in {reason}");
    }
}
