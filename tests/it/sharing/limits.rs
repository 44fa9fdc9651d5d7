//! Limits on what starts, and bounded overtaking.

use rstest::rstest;

use super::{Shared, nodes, owner};

#[rstest]
#[case::round("round = { cpu = 0.5 }", "a1 b1", "round limit")]
#[case::owner("owner = { memory_mb = 0.25 }", "a1 b1", "owner limit")]
#[case::rate("rate = { per_second = 1, burst = 1 }", "a1", "the overall rate limit")]
#[case::owner_rate("owner_rate = { per_second = 1, burst = 1 }", "a1 b1", "its owner's rate limit")]
fn a_limit_is_named(#[case] limit: &str, #[case] running: &str, #[case] text: &str) {
    let shared = Shared::new(4, &format!("limits = {{ {limit} }}"));
    shared.submit("a1 a2 b1 b2", 1, "").round().runs(running).tells("a2", text);
}

#[test]
fn an_owners_own_limit_replaces_the_general_one() {
    let policy =
        "limits = { owner = { cpu = 0.25 } }\n".to_owned() + &owner("a", "limit = { cpu = 0.5 }");
    Shared::new(4, &policy).submit("a1 a2 a3 b1 b2", 1, "").round().runs("a1 a2 b1");
}

#[test]
fn tokens_come_back_with_time() {
    let shared = Shared::new(8, "limits = { rate = { per_second = 0.1, burst = 2 } }");
    shared.submit("a1 a2 a3 a4", 1, "").submit("b1", 3, "").round_at(0).runs("a1 a2");
    shared.round_at(9).changes_nothing();
    shared.round_at(10).runs("a1 a2 a3").tells("b1", "can never start");
}

#[test]
fn repairs_are_exempt() {
    let shared = Shared::new(4, "");
    shared.submit("a1 a2", 2, "").round();
    let limits = "round = 0.01, owner = 0.01, rate = { per_second = 1, burst = 1 }";
    shared.cluster(&nodes("other", 4), &format!("limits = {{ {limits} }}"));
    shared.round().runs("a1 a2");
}

/// One unit is taken for good, and small topologies come and go ahead of a large one.
fn overtaken_twice(large: u32, round: impl Fn(&Shared, u32)) -> Shared {
    let shared = Shared::new(3, "queue = { max_overtakes = 2 }");
    round(shared.submit("a-first", 1, ""), 0);
    round(shared.submit("a-large", large, ""), 10);
    round(shared.submit("a-small1", 1, ""), 20);
    round(shared.remove("a-small1").submit("a-small2", 1, ""), 30);
    shared.remove("a-small2").submit("a-small3", 1, "");
    shared
}

#[test]
fn overtaking_is_bounded() {
    let shared = overtaken_twice(3, |shared, now| _ = shared.round_at(now));
    shared.round_at(40).runs("a-first").tells("a-small3", "waits behind `a-large`");
    shared.remove("a-first").round_at(50).runs("a-large");
}

#[test]
fn a_degraded_topology_overtakes_nobody() {
    let shared = Shared::new(3, "queue = { max_overtakes = 2 }\npreemption = false");
    shared.submit("a-grown", 1, "").round_at(0);
    shared.submit("a-grown", 4, "").submit("a-large", 3, "priority = 1");
    for now in [10, 20, 30] {
        shared.round_at(now);
    }
    shared.submit("a-small", 1, "").round_at(40).runs("a-small");
}

#[test]
fn what_can_never_fit_holds_up_nobody() {
    overtaken_twice(4, |shared, now| _ = shared.round_at(now))
        .round_at(40)
        .runs("a-first a-small3");
}

#[test]
fn without_a_state_file_nobody_is_held_up() {
    overtaken_twice(3, |shared, _| _ = shared.round()).round().runs("a-first a-small3");
}

#[rstest]
#[case::limits("limits = { owner = { gpu = 0 }, round = { gpu = 0 } }")]
#[case::fair_resources("fair_resources = ['gpu']")]
#[case::scarcity("order = 'scarcity'\nscarcity = { gpu = 1, cpu = 0 }")]
#[case::guarantee("[[owners]]\nname = 'a'\nguarantee.resources.gpu = 1")]
fn sharing_goes_on_without_a_resource_that_the_policy_names(#[case] policy: &str) {
    let shared = Shared::new(4, policy);
    shared.submit("a1 a2 a3 a4", 1, "").round().runs("a1 a2 a3 a4");
    shared.submit("b1 b2 b3", 1, "").round().runs("a1 a2 b1 b2");
}
