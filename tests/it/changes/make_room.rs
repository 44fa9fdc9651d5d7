//! Topologies that wait only because free capacity is in fragments.

use rackwise::model::Status;
use rstest::rstest;
use serde_json::json;

use super::{Site, singles};
use crate::placing::{rack, topology};

/// `t1` runs on the only node with memory enough for `t2`, and takes all its CPU.
fn stranded(cpu_of_b: u32) -> Site {
    let b = format!("cpu = {cpu_of_b}; memory_mb = 1024");
    let topologies = [
        singles("t1", 1, "cpu = 100; heap_mb = 512"),
        singles("t2", 1, "cpu = 50; heap_mb = 3072"),
    ];
    let site = Site::new(&[rack("r", "A", "cpu = 100"), rack("s", "B", &b)], &topologies);
    site.running(&[("t1", "A")]);
    site
}

#[test]
fn schedule_offers_the_move_and_makes_none() {
    let site = stranded(400);
    let table = site.preview("schedule").exits(3).stdout;
    assert!(
        table.contains("To make room for t2, move:\n  a worker of `t1` from A to B"),
        "{table}"
    );
    let change = site.change("schedule", 3);
    change.refuses("t2", Status::Unplaced, "fragmentation, not shortage");
    let offer = json!({ "moves": [{ "topology": "t1", "from": "A", "to": "B" }], "nodes": ["A"] });
    assert_eq!(change.json["make_room"]["t2"], offer);
    assert!(change.restarted().is_empty());
}

#[rstest]
fn rebalance_makes_the_move(#[values("traffic", "balance", "pack")] goal: &str) {
    let (site, command) = (stranded(400), format!("rebalance --goal {goal} --max-restarts 1"));
    let change = site.change(&command, 0);
    assert_eq!(change.entry("t2").workers[0].node, "A");
    assert_eq!((change.restarted(), change.reasons()), (vec!["A"], vec!["made_room"]));
    assert!(site.change(&command, 0).restarted().is_empty());
}

#[rstest]
#[case::over_the_cap(400, "--max-restarts 0", true)]
#[case::pinned(400, "--pin t1", false)]
#[case::nowhere_to_go(60, "", false)]
#[case::shortage(10, "", false)]
fn room_is_not_made(#[case] cpu_of_b: u32, #[case] flags: &str, #[case] is_offered: bool) {
    let change = stranded(cpu_of_b).change(&format!("rebalance {flags}"), 3);
    assert!(change.restarted().is_empty());
    assert_eq!(change.json.get("make_room").is_some(), is_offered);
}

#[rstest]
#[case::one_large_executor(singles("t", 1, "cpu = 400"), &["n3"])]
#[case::two_large_executors(singles("t", 2, "cpu = 300"), &["n1"])]
#[case::a_node_to_itself(topology("exclusive_nodes = true", &[("s", 1, "")]), &["n3"])]
fn the_cheapest_nodes_are_cleared(#[case] waiting: String, #[case] restarted: &[&str]) {
    let site = Site::new(&[rack("r", "n[1-4]", "")], &[waiting, singles("u", 7, "cpu = 100")]);
    site.running(&[("u", "n1 n1 n2 n2 n3 n4 n4")]);
    let offer = site.change("schedule", 3).json["make_room"]["t"]["moves"].clone();
    let from: Vec<_> = offer.as_array().unwrap().iter().map(|step| &step["from"]).collect();
    assert_eq!(from, restarted);
    assert_eq!(site.change("rebalance", 0).restarted(), restarted);
}

#[test]
fn room_is_made_for_a_degraded_topology() {
    let topologies = [singles("t", 2, "cpu = 400"), singles("u", 2, "cpu = 100")];
    let site = Site::new(&[rack("r", "n[1-3]", "")], &topologies);
    site.running(&[("t", "n1 lost"), ("u", "n2 n3")]);
    site.change("schedule", 3).refuses("t", Status::Degraded, "fragmentation");
    let change = site.change("rebalance", 0);
    assert_eq!((change.executors("t", "s"), change.restarted().len()), (2, 1));
}
