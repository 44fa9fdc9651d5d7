//! Which nodes and workers the ranking strategies choose.

use rstest::rstest;

use super::*;
use crate::cluster_command::{five_racks, rack};

/// Racks `a` and `b`, of two nodes each. A node holds two default executors, and `a` has more memory.
fn two_racks() -> String {
    rack("a", "a[1-2]", (4, 20, 4000), "") + &rack("b", "b[1-2]", (4, 20, 3000), "")
}

fn without_ackers(keys: &str, graph: &str) -> String {
    format!("ackers = 0\n{keys}\n{graph}")
}

#[rstest]
#[case::scarcest("", "", "r0-n0")]
#[case::average("", "--rack-order average", "r4-n0")]
#[case::the_topology_beats_the_flag("rack_order = 'scarcest'", "--rack-order average", "r0-n0")]
fn the_best_rack_is_used(
    #[case] keys: &str,
    #[case] order: &str,
    #[case] node: &str,
    #[values(RESOURCE_AWARE, ROUND_ROBIN)] strategy: &str,
) {
    let topology = without_ackers(keys, &spout(1));
    let scheduled = schedule(&five_racks(), &[&topology], &format!("{strategy} {order}"));
    assert_eq!(scheduled.layout(), [format!("{node} s*1")]);
}

#[rstest]
#[case::fills_a_rack_first(RESOURCE_AWARE, "", &["a1 s*2", "a2 s*2", "b1 s*1"])]
#[case::deals_in_turn(ROUND_ROBIN, "", &["a1 s*2", "a2 s*1", "b1 s*1", "b2 s*1"])]
#[case::the_topology_chooses(RESOURCE_AWARE, "strategy = 'round-robin'",
    &["a1 s*2", "a2 s*1", "b1 s*1", "b2 s*1"])]
#[case::a_favoured_host_draws_to_its_rack(RESOURCE_AWARE, "favoured_hosts = ['b2']",
    &["a1 s*1", "b1 s*2", "b2 s*2"])]
#[case::favoured_as_listed(RESOURCE_AWARE, "favoured_hosts = ['b2', 'a2', 'b1']",
    &["a2 s*2", "b1 s*1", "b2 s*2"])]
#[case::unfavoured_last(RESOURCE_AWARE, "unfavoured_hosts = ['a1', 'a2']",
    &["a1 s*1", "b1 s*2", "b2 s*2"])]
#[case::dealt_by_favour(ROUND_ROBIN, "favoured_hosts = ['b2']\nunfavoured_hosts = ['a1']",
    &["a2 s*1", "b1 s*2", "b2 s*2"])]
fn nodes_are_taken_in_order(#[case] flags: &str, #[case] keys: &str, #[case] expected: &[&str]) {
    let topology = without_ackers(keys, &spout(5));
    assert_eq!(schedule(&two_racks(), &[&topology], flags).layout(), expected);
}

#[rstest]
#[case::asked_for("defaults.resources.gpu = 1", "b1 s*1")]
#[case::not_asked_for("", "a1 s*1")]
fn a_custom_resource_counts_only_if_asked_for(#[case] keys: &str, #[case] expected: &str) {
    let cluster = rack("a", "a1", (4, 600, 6000), "resources.gpu = 1")
        + &rack("b", "b1", (4, 400, 4000), "resources.gpu = 9");
    let topology = without_ackers(keys, &spout(1));
    assert_eq!(schedule(&cluster, &[&topology], RESOURCE_AWARE).layout(), [expected]);
}

#[rstest]
#[case::connections(RESOURCE_AWARE, &["n a*2 b*1 s*2", "n a*2 b*3"])]
#[case::proximity(PROXIMITY, &["n a*2 b*2 s*1", "n a*2 b*2 s*1"])]
fn executors_are_interleaved(#[case] flags: &str, #[case] expected: &[&str]) {
    let chain = graph(&[("s", 2), ("a", 4), ("b", 4)], &[("s", "a"), ("a", "b")]);
    let topology = without_ackers("max_worker_heap_mb = 640", &chain);
    let cluster = rack("r", "n", (4, 400, 4096), "");
    assert_eq!(schedule(&cluster, &[&topology], flags).layout(), expected);
}

#[rstest]
fn the_longest_chain_is_placed(#[values(RESOURCE_AWARE, PROXIMITY, ROUND_ROBIN)] flags: &str) {
    let ids: Vec<String> = (0..20_000).map(|index| format!("c{index}")).collect();
    let components: Vec<_> = ids.iter().map(|id| (id.as_str(), 1)).collect();
    let streams: Vec<_> = ids.windows(2).map(|pair| (&*pair[0], &*pair[1])).collect();
    let cluster = rack("r", "n[1-100]", (50, 3200, 64000), "");
    let scheduled = schedule(&cluster, &[&graph(&components, &streams)], flags);
    assert_eq!(scheduled.workers().len(), 4000);
}

#[test]
fn debug_logs_show_each_decision() {
    let topology = without_ackers("", &spout(1));
    let scheduled = schedule(&five_racks(), &[&topology], &format!("{RESOURCE_AWARE} -v"));
    (scheduled.run)
        .says(r#"rack chosen topology="t0" rack="r0" rank=1 why=scarcest share 19.51% (memory)"#)
        .says(r#"node chosen topology="t0" node="r0-n0""#)
        .says("worker opened");
}
