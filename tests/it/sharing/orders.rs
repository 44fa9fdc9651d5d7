//! The four orders, weights and guarantees.

use rstest::rstest;

use super::{Shared, guaranteed, owner};
use crate::placing::rack;

fn storm(order: &str, guarantees: &[(&str, u32)]) -> String {
    let owners: String = guarantees.iter().map(|&(name, units)| guaranteed(name, units)).collect();
    format!("order = \"{order}\"\n{owners}")
}

#[rstest]
fn only_the_holder_of_the_scarce_resource_goes(#[values("guarantee", "fifo")] order: &str) {
    let nodes = rack("r", "n[1-4]", "cpu = 500; memory_mb = 2000; resources = { gpu = 1 }");
    let (shared, gpu) = (Shared::of(&nodes, &storm(order, &[])), "resources = { gpu = 1 }");
    shared.submit_asking("a-gpu", 3, "priority = 10", gpu).submit("a-plain", 1, "priority = 10");
    let before = shared.round_at(0).runs("a-gpu a-plain");
    let after = shared.submit_asking("a-new", 3, "priority = 9", gpu).round_at(10);
    assert_eq!(after.entry("a-plain"), before.entry("a-plain"));
    after.runs("a-new a-plain").tells("a-gpu", "evicted for `a-new`");
}

#[rstest]
fn a_guarantee_takes_the_least_important_beyond_another(
    #[values("guarantee", "fifo", "dominant-share")] order: &str,
) {
    let shared = Shared::new(4, &storm(order, &[("j", 2), ("b", 1), ("d", 2)]));
    shared.submit("j1 b10 d1", 1, "priority = 10").submit("b20", 1, "priority = 20").round();
    shared.submit("j2", 1, "priority = 20").round().runs("b10 d1 j1 j2");
}

#[test]
fn the_owner_furthest_beyond_its_guarantee_loses_both() {
    let shared = Shared::new(4, &storm("guarantee", &[("j", 2), ("d", 1)]));
    shared.submit("b1 b2 d1 d2", 1, "").round();
    shared.submit("j1", 2, "").round().runs("d1 d2 j1");
}

#[test]
fn fifo_evicts_the_oldest_beyond_guarantees() {
    let shared = Shared::new(4, &storm("fifo", &[("j", 2)]));
    for (name, uptime) in [("b300", 300), ("j250", 250), ("d201", 201), ("b200", 200)] {
        shared.submit(name, 1, "").round_at(300 - uptime);
    }
    shared.submit("d0", 1, "").round_at(300).runs("b200 d0 d201 j250");
    shared.submit("b0", 1, "").round_at(310).runs("b0 b200 d0 j250");
}

/// One token a round lets the order show on a cluster of the size that Storm's manual uses.
#[test]
fn the_guarantee_order_is_that_of_storms_manual() {
    let policy = "order = \"guarantee\"\nlimits = { rate = { per_second = 1, burst = 1 } }\n"
        .to_owned()
        + &guaranteed("a", 1)
        + &owner("b", "guarantee = { cpu = 200, memory_mb = 1500 }");
    let shared = Shared::of(&rack("r", "n", "cpu = 300; memory_mb = 4000"), &policy);
    shared.submit("a1 a2 b1 b2", 1, "");
    for running in ["b1", "a1 b1", "a1 b1 b2", "a1 b1 b2"] {
        shared.round().runs(running);
    }
}

#[rstest]
fn equals_never_swap(#[values("dominant-share", "scarcity", "guarantee", "fifo")] order: &str) {
    let shared = Shared::new(1, &storm(order, &[("a", 1), ("b", 1)]));
    shared.submit("a1 b1", 1, "").round_at(0).runs("a1");
    for round in 1..10 {
        shared.round_at(10 * round).changes_nothing();
    }
}

#[test]
fn what_one_owner_leaves_is_shared_by_the_rest() {
    let shared = Shared::new(10, "");
    let round = shared.submit("a1", 1, "").submit("b1 b2 c1 c2", 5, "").round();
    assert_eq!(round.fair_percentages(), [10.0, 45.0, 45.0]);
}

#[rstest]
#[case::below_the_fair_share(1, [50.0, 50.0], "a1 a2 b1 b2")]
#[case::above_it(3, [75.0, 25.0], "a1 a2 a3 b1")]
fn a_guarantee_is_a_floor(#[case] units: u32, #[case] fair: [f64; 2], #[case] running: &str) {
    let shared = Shared::new(4, &guaranteed("a", units));
    let round = shared.submit("a1 a2 a3 a4 b1 b2 b3 b4", 1, "").round().runs(running);
    assert_eq!(round.fair_percentages(), fair);
}

#[test]
fn a_guarantee_adds_nothing_to_an_owner_already_above_it() {
    let shared = Shared::new(6, &guaranteed("a", 2));
    shared.submit("a1", 3, "").submit("b1 b2 b3", 1, "").round();
    shared.submit("a2", 2, "").round().changes_nothing();
}

/// Slots are short. `a` is heavy on CPU and `b` on memory.
#[rstest]
#[case::dominant("", "a1 a2 b1 b2")]
#[case::only_cpu_counts("fair_resources = [\"cpu\"]", "a1 b1 b2 b3")]
#[case::cpu_is_scarce("order = \"scarcity\"", "a1 b1 b2 b3")]
#[case::memory_is_scarce(
    "order = \"scarcity\"\nscarcity = { cpu = 1, memory_mb = 100 }",
    "a1 a2 a3 b1"
)]
fn the_measure_decides_who_has_less(#[case] policy: &str, #[case] running: &str) {
    let shared = Shared::of(&rack("r", "n", "cpu = 1000; memory_mb = 5000"), policy);
    shared.submit_asking("a1 a2 a3 a4", 1, "", "cpu = 100; heap_mb = 150");
    shared.submit_asking("b1 b2 b3 b4", 1, "", "cpu = 30; heap_mb = 500").round().runs(running);
}
