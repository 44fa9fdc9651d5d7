//! `balance` and `pack`, and the caps and pins that hold under every goal.

use rstest::rstest;

use super::{Site, singles};
use crate::placing::{rack, topology};

const BALANCE: &str = "rebalance --goal balance";
const PACK: &str = "rebalance --goal pack";

fn lopsided(node: &str, topology: String) -> Site {
    let site = Site::new(&[rack("r", "n[1-3]", node)], &[topology]);
    site.running(&[("t", "n1 n1 n1 n2 n2 n2")]);
    site
}

#[rstest]
#[case::small_nodes("")]
#[case::huge_nodes("slots = 200; cpu = 12800; memory_mb = 1000000")]
fn a_node_that_came_back_is_filled_with_the_fewest_moves(#[case] node: &str) {
    let site = lopsided(node, singles("t", 6, ""));
    let change = site.change(BALANCE, 0);
    assert_eq!((&*change.layout(), change.restarted()), ("n1:2 n2:2 n3:2", vec!["n1", "n2"]));
    assert_eq!(change.reasons(), ["rebalanced"]);
    assert!(site.change(BALANCE, 0).restarted().is_empty());
}

#[rstest]
#[case::in_all("--max-restarts 1")]
#[case::for_each_topology("--max-restarts-per-topology 1")]
fn a_cap_counts_once_and_holds_up_no_missing_worker(#[case] cap: &str) {
    let site = Site::new(&[rack("r", "n[1-4]", "")], &[singles("t", 7, "")]);
    let change = site.running(&[("t", "n1 n1 n1 n2 n2 n2")]).change(&format!("{BALANCE} {cap}"), 0);
    assert_eq!((change.restarted().len(), change.executors("t", "s")), (1, 7));
}

#[rstest]
#[case::cpu("cpu = 100")]
#[case::memory("heap_mb = 1024")]
#[case::custom("resources = { gpu = 1 }")]
fn balance_follows_the_dominant_resource(#[case] request: &str) {
    let cluster = [rack("r", "n[1-2]", "slots = 40; resources = { gpu = 4 }")];
    let site = Site::new(&cluster, &[singles("big", 2, request), singles("small", 2, "")]);
    let change = site.running(&[("big", "n1 n1"), ("small", "n2 n2")]).change(BALANCE, 0);
    assert_ne!(change.entry("big").workers[0].node, change.entry("big").workers[1].node);
}

#[test]
fn of_equal_nodes_balance_takes_the_one_in_the_same_rack() {
    let keys = "one_executor_per_worker = true";
    let chatty = topology(keys, &[("s", 2, "")])
        + "[[streams]]\nfrom = \"s\"\nto = \"s\"\ngrouping = \"fields\"\n";
    let site = Site::new(&[rack("a", "a1", ""), rack("b", "b[1-2]", "")], &[chatty]);
    assert_eq!(site.running(&[("t", "b2 b2")]).change(BALANCE, 0).layout(), "b1:1 b2:1");
}

#[rstest]
#[case::pinned_by_flag("", "--pin t", 0)]
#[case::pinned_by_file("pinned = true", "", 0)]
#[case::favoured_hosts("favoured_hosts = \"n[1-2]\"", "", 0)]
#[case::unfavoured_host("unfavoured_hosts = \"n3\"", "", 0)]
#[case::only_wide_gaps("", "--min-gain 0.5", 1)]
#[case::no_gap_is_wide_enough("", "--min-gain 0.9", 0)]
fn balance_holds_back(#[case] keys: &str, #[case] flags: &str, #[case] moves: usize) {
    let site = lopsided("", topology(keys, &[("s", 6, "")]));
    assert_eq!(site.change(&format!("{BALANCE} {flags}"), 0).restarted().len(), moves);
}

#[rstest]
#[case::merges_workers("", "", "n1 n1 n2", 1, 1)]
#[case::keeps_workers_apart("one_executor_per_worker = true", "", "n1 n1 n2", 3, 1)]
#[case::keeps_a_cap("", "max_per_node = 2", "n1 n2 n3", 2, 2)]
#[case::keeps_a_preference("", "prefer_spread = \"node\"", "n1 n2 n3", 3, 3)]
fn pack_uses_as_little_as_the_rules_allow(
    #[case] keys: &str,
    #[case] component: &str,
    #[case] layout: &str,
    #[case] workers: usize,
    #[case] nodes: usize,
) {
    let site = Site::new(&[rack("r", "n[1-3]", "")], &[topology(keys, &[("s", 3, component)])]);
    let change = site.running(&[("t", layout)]).change(PACK, 0);
    let used = change.layout().split(' ').count();
    assert_eq!((change.entry("t").workers.len(), used), (workers, nodes));
}

#[rstest]
#[case::too_few_to_empty_one(1, &[])]
#[case::the_cheapest_node(2, &["n3", "n3"])]
#[case::spare_restarts_stay_unspent(3, &["n3", "n3"])]
fn pack_leaves_a_node_only_to_empty_it(#[case] cap: u32, #[case] restarted: &[&str]) {
    let site = Site::new(&[rack("r", "n[1-3]", "")], &[singles("t", 8, "")]);
    site.running(&[("t", "n1 n1 n1 n2 n2 n2 n3 n3")]);
    assert_eq!(site.change(&format!("{PACK} --max-restarts {cap}"), 0).restarted(), restarted);
}

#[test]
fn pack_empties_a_rack_onto_idle_nodes_of_another() {
    let cluster = [rack("a", "a[1-3]", "slots = 1"), rack("b", "b1", "slots = 1")];
    let site = Site::new(&cluster, &[singles("t", 3, "")]);
    let change = site.running(&[("t", "a1 a2 b1")]).change(PACK, 0);
    assert_eq!((&*change.layout(), change.restarted()), ("a1:1 a2:1 a3:1", vec!["b1"]));
}

#[test]
fn pack_leaves_exclusive_nodes_to_their_tenant() {
    let alone = topology("exclusive_nodes = true", &[("s", 1, "")]);
    let site = Site::new(&[rack("r", "n[1-2]", "")], &[alone, singles("u", 1, "")]);
    assert!(site.running(&[("t", "n1"), ("u", "n2")]).change(PACK, 0).restarted().is_empty());
}

/// Topologies with assorted rules, dealt round six nodes, and three more nodes that came later.
fn scattered() -> Site {
    let shared = "[[shared_memory]]\nname = \"m\"\ncomponents = [\"b\"]\noff_heap_node_mb = 300\n";
    let topologies = [
        topology("ackers = 2", &[("s", 5, "cpu = 30"), ("b", 9, "max_per_node = 3")]),
        topology("name = \"u\"", &[("s", 4, "spread = \"rack\""), ("b", 7, "heap_mb = 300")])
            + shared,
        topology("name = \"v\"", &[("s", 3, ""), ("b", 6, "cpu = 45")]).replace("ackers = 0\n", ""),
    ];
    let racks = |a, b| [rack("a", a, "slots = 6"), rack("b", b, "slots = 8; cpu = 600")];
    let site = Site::new(&racks("a[1-3]", "b[1-3]"), &topologies);
    site.change("schedule --strategy round-robin", 0);
    site.cluster(&racks("a[1-5]", "b[1-4]"));
    site
}

#[rstest]
fn a_second_run_moves_nothing(#[values("traffic", "balance", "pack")] goal: &str) {
    let (site, command) = (scattered(), format!("rebalance --goal {goal}"));
    assert!(!site.change(&command, 0).restarted().is_empty());
    assert!(site.change(&command, 0).restarted().is_empty());
}

#[rstest]
fn no_cap_is_exceeded(#[values("traffic", "balance", "pack")] goal: &str) {
    let site = scattered();
    let (start, mut most) = (site.0.read("now.json"), 0);
    for cap in 0..10 {
        site.0.write("now.json", &start);
        let change = site.change(&format!("rebalance --goal {goal} --max-restarts {cap}"), 0);
        assert!(change.restarted().len() <= cap);
        assert_eq!(change.json["plan"]["restarts"]["chosen"], change.restarted().len());
        most = most.max(change.restarted().len());
    }
    assert!(most > 1);
}

#[test]
fn traffic_moves_nothing_for_less_than_the_least_gain() {
    // Joining the two saves 1, and restarts at least half of the workers.
    let pair = topology("one_executor_per_worker = true", &[("s", 1, ""), ("b", 1, "")]);
    let site = Site::new(&[rack("r", "n[1-2]", "slots = 1")], &[pair]);
    site.change("schedule", 0);
    site.cluster(&[rack("r", "n[1-2]", "")]);
    assert!(site.change("rebalance --min-gain 3", 0).restarted().is_empty());
    assert_eq!(site.change("rebalance --min-gain 1.5", 0).restarted().len(), 1);
}
