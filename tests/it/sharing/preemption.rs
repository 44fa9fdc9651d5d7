//! Evictions for fair share and for urgency, and what holds them back.

use std::collections::BTreeSet;

use rstest::rstest;

use super::{Shared, guaranteed};

const CLASSES: &str = r#"
[[classes]]
name = "urgent"
priority = 0
[[classes]]
name = "default"
priority = 1
[[classes]]
name = "firm"
priority = 2
preemptible = false
"#;

#[rstest]
#[case::by_default("", "a1 b1")]
#[case::turned_off("preemption = false", "a1 a2")]
#[case::only_for_urgency("preemption = { fair_share = false }", "a1 a2")]
#[case::at_the_protected_fraction("preemption = { protected_fraction = 2 }", "a1 a2")]
#[case::above_it("preemption = { protected_fraction = 1.9 }", "a1 b1")]
#[case::by_no_chance("preemption = { fair_share_probability = 0 }", "a1 a2")]
fn a_new_owner_gets_its_share(#[case] policy: &str, #[case] running: &str) {
    let shared = Shared::new(2, policy);
    shared.submit("a1 a2", 1, "").round();
    shared.submit("b1", 1, "").round().runs(running);
}

#[test]
fn the_owner_with_most_gives_way_and_nothing_cascades() {
    let shared = Shared::new(3, "");
    shared.submit("b1 c1 c2", 1, "").round();
    let round = shared.submit("a1", 1, "").round().runs("a1 b1 c1");
    assert_eq!(round.0["round"]["preempted"], 1);
}

/// Both would be too much to take from `a`, and the lesser alone is not enough.
#[test]
fn a_small_victim_does_not_shield_a_large_one() {
    let shared = Shared::new(8, "");
    shared.submit("a-large", 5, "priority = 1").submit("a-small", 3, "").round();
    shared.submit("b1", 5, "").round().runs("a-small b1");
}

#[test]
fn chances_follow_the_seed() {
    let outcome = |seed: u32| {
        let shared = Shared::new(1, "preemption = { urgency_probability = 0.5 }");
        shared.submit("a1", 1, "").round();
        shared.submit("a2", 1, "priority = 1").round_with(&format!("--seed {seed}")).running()
    };
    let outcomes: Vec<String> = (0..8).map(outcome).collect();
    assert_eq!(outcomes, (0..8).map(outcome).collect::<Vec<_>>());
    assert_eq!(outcomes.iter().collect::<BTreeSet<_>>().len(), 2);
}

#[rstest]
#[case::a_class_ranks_across_owners("", "b1", "class = \"urgent\"", "b1")]
#[case::a_number_does_not("", "b1", "priority = 0", "a1")]
#[case::a_number_ranks_within_an_owner("", "a2", "priority = 0", "a2")]
#[case::a_class_beats_a_number("class = \"urgent\"", "a2", "priority = 0", "a1")]
#[case::the_non_preemptible_stay("class = \"firm\"", "b1", "class = \"urgent\"", "a1")]
fn urgency(#[case] first: &str, #[case] name: &str, #[case] keys: &str, #[case] running: &str) {
    let shared = Shared::new(1, CLASSES);
    shared.submit("a1", 1, first).round();
    shared.submit(name, 1, keys).round().runs(running);
}

#[test]
fn no_class_evicts_what_is_guaranteed() {
    let shared = Shared::new(2, &(CLASSES.to_owned() + &guaranteed("a", 1)));
    shared.submit("a1 a2", 1, "").round();
    shared.submit("b1", 2, "class = \"urgent\"").round().changes_nothing();
    shared.submit("b2", 1, "class = \"urgent\"").round().runs("a1 b2");
}

/// `a-large` could evict `a-small`, `b1` then `a-large`, and `a-small` then `b1`.
#[test]
fn claims_that_form_a_circle_change_nothing() {
    let shared = Shared::new(5, &guaranteed("a", 2));
    shared.submit("a-small", 2, "").round();
    shared.submit("a-large", 5, "priority = 1").submit("b1", 4, "");
    shared.round().changes_nothing().runs("a-small");
}

#[test]
fn a_requeued_topology_keeps_its_age() {
    let shared = Shared::new(1, "");
    shared.submit("a-old", 1, "").round_at(0);
    shared.submit("a-later", 1, "").round_at(10);
    shared.submit("a-vital", 1, "priority = 0").round_at(20).runs("a-vital");
    shared.round_at(30).tells("a-old", "evicted for `a-vital`");
    shared.remove("a-vital").round_at(40).runs("a-old");
}
