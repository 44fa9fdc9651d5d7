//! Emptying nodes and racks.

use rackwise::model::Status;
use rstest::rstest;
use serde_json::json;

use super::{Site, singles};
use crate::placing::{group, rack, topology};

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

#[test]
fn a_drain_uses_the_slots_that_merging_new_workers_frees() {
    let small = "cpu = 200; memory_mb = 2000";
    let cluster = [
        rack("r0", "n00", &format!("{small}; slots = 2")),
        rack("r1", "n10", "memory_mb = 2000") + "[[racks.nodes]]\n" + &group("n11", small),
        rack("r2", "n21", small),
    ];
    let loose = topology(
        "name = 't1'; owner = 'o0'",
        &[("s", 1, "cpu = 100; spread = 'rack'"), ("b", 5, "cpu = 60; heap_mb = 256")],
    );
    let strict = topology(
        "name = 't2'; owner = 'o2'; one_component_per_worker = true",
        &[("s", 1, "spread = 'rack'"), ("b", 6, "heap_mb = 256")],
    );
    let site = Site::new(&cluster, &[loose, strict.replace("ackers = 0\n", "")]);
    let running = json!({ "topologies": [
        { "name": "t1", "status": "placed", "workers": [
            { "node": "n00", "port": 6700, "executors": { "b": [0] } },
            { "node": "n10", "port": 6700, "executors": { "b": [1] } },
            { "node": "n11", "port": 6700, "executors": { "b": [2] } },
            { "node": "n21", "port": 6700, "executors": { "b": [4] } },
        ] },
        { "name": "t2", "status": "placed", "workers": [
            { "node": "n00", "port": 6701, "executors": { "__acker": [0], "b": [0] } },
            { "node": "n10", "port": 6701, "executors": { "__acker": [1], "b": [1] } },
            { "node": "n11", "port": 6701, "executors": { "__acker": [2], "b": [2] } },
            { "node": "n21", "port": 6701, "executors": { "__acker": [3], "b": [4, 5] } },
        ] },
    ] });
    site.0.write("now.json", running.to_string());
    assert_eq!(site.change("rebalance --drain n11", 0).restarted(), ["n11", "n11"]);
}
