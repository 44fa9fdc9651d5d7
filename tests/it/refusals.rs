//! What a refusal says, under every strategy.

use rstest::rstest;

use crate::placing::{rack, schedule, strategies, topology};

#[rstest]
#[case::cpu_in_total(
    topology("", &[("s", 2, "cpu = 100"), ("b", 3, "cpu = 250")]),
    "950 CPU needed, 800 CPU available, 150 CPU short (`b` asks for most). \
     What would help: add 150 CPU."
)]
#[case::one_executor(
    topology("", &[("s", 1, ""), ("b", 1, "off_heap_mb = 4000")]),
    "no node can take an executor of `b`. a1, a2 (each 32 MB short): too little \
     memory. What would help: add memory, or ask for less."
)]
#[case::resource_that_no_node_offers(
    topology("", &[("s", 1, "resources = { gpu = 1 }")]),
    "no node can take an executor of `s`. a1, a2 (each 1 gpu short): too little \
     gpu. What would help: add gpu, or ask for less."
)]
#[case::fragments(
    topology("", &[("s", 3, "cpu = 250")]),
    "`s` has 3 executors to place, and room for at most 2. a1, a2 (each 100 CPU \
     short): too little CPU. What would help: add CPU, or ask for less."
)]
#[case::quota(
    topology("", &[("s", 4, "max_per_rack = 3")]),
    "`s` has 4 executors to place, and room for at most 3. a1, a2: max_per_rack = 3 \
     is reached. What would help: raise max_per_rack or add racks."
)]
#[case::selector(
    topology(r#"selector = { disk = "ssd" }"#, &[("s", 1, "")]),
    "no node can take an executor of `s`. a1, a2: label `disk` does not match the \
     selector. What would help: widen the selector on `disk`."
)]
#[case::heap_cap(
    topology("", &[("s", 9, "heap_mb = 400")]),
    "9 workers needed, 8 slots free (because of max_worker_heap_mb, above all for `s`). \
     What would help: add 1 slot; or relax max_worker_heap_mb."
)]
#[case::within_one(
    topology(r#"within_one = "node""#, &[("s", 5, "cpu = 100")]),
    "it must stay within one node, and in a1, which comes closest, 500 CPU needed, 400 CPU \
     available, 100 CPU short (`s` asks for most). What would help: add 100 CPU; or drop within_one."
)]
#[case::within_a_label_that_no_node_has(
    topology(r#"within_one = "zone""#, &[("s", 1, "")]),
    "no node can take an executor of `s`. a1, a2: in no known zone. \
     What would help: give the nodes a zone."
)]
fn counting_shows_what_can_never_fit(#[case] spec: String, #[case] reason: &str) {
    for strategy in strategies() {
        let other = topology(r#"name = "other"; priority = 50"#, &[("s", 1, "")]);
        let placed = schedule(strategy, &[rack("a", "a[1-2]", "")], &[spec.clone(), other]);
        assert_eq!(placed.reason(), format!("can never fit: {reason}"));
        assert_eq!(placed.entry("other").workers.len(), 1);
    }
}

#[test]
fn search_shows_what_counting_cannot() {
    for strategy in strategies() {
        let ring = r#"incompatible = [["a", "b"], ["b", "c"], ["c", "d"], ["d", "e"], ["e", "a"]]"#;
        let spec = topology(ring, &["a", "b", "c", "d", "e"].map(|id| (id, 1, "")));
        let placed = schedule(strategy, &[rack("a", "a1", "slots = 2")], &[spec]);
        let reason = placed.reason();
        assert!(
            reason.starts_with("can never fit: the components do not fit together"),
            "{reason}"
        );
        assert!(reason.contains("a1: no free slot, and incompatible with"), "{reason}");
    }
}

#[test]
fn mutually_incompatible_components_are_counted_not_searched() {
    for strategy in strategies() {
        let ids: Vec<String> = (0..13).map(|index| format!("c{index}")).collect();
        let pairs = (0..13).flat_map(|a| (0..a).map(move |b| format!(r#"["c{a}", "c{b}"]"#)));
        let keys = format!("incompatible = [{}]", pairs.collect::<Vec<_>>().join(", "));
        let spec = topology(&keys, &ids.iter().map(|id| (&**id, 1, "")).collect::<Vec<_>>());
        let placed = schedule(strategy, &[rack("a", "a[1-12]", "slots = 1")], &[spec]);
        assert!(placed.reason().starts_with("can never fit: 13 workers needed, 12 slots"));
        assert!(placed.reason().contains("because of incompatible"));
    }
}

#[test]
fn each_node_is_named_with_its_own_reason() {
    for strategy in strategies() {
        let cluster = [
            rack("a", "A", r#"memory_mb = 768; labels = { id = "a" }"#),
            rack("b", "B", r#"slots = 1; labels = { id = "b" }"#),
            rack("c", "C", r#"state = "draining""#),
        ];
        let pinned = [
            ("s", 1, r#"heap_mb = 512; selector = { id = "a" }"#),
            ("b", 1, r#"selector = { id = "b" }"#),
        ];
        let first = topology(r#"name = "first"; priority = 1"#, &pinned);
        let placed =
            schedule(strategy, &cluster, &[first, topology("", &[("s", 1, "heap_mb = 512")])]);
        assert_eq!(
            placed.reason(),
            "no room now: no node can take an executor of `s`. A (256 MB short): too \
         little memory; B: no free slot; C: draining. What would help: free or add memory, or ask \
         for less; or free or add slots; or bring back a draining node."
        );
    }
}

#[rstest]
fn a_node_that_may_come_back_makes_it_no_room_now(
    #[values("cordoned", "draining", "dead")] state: &str,
) {
    for strategy in strategies() {
        let cluster = [rack("a", "a1", ""), rack("b", "b1", &format!("state = \"{state}\""))];
        let placed = schedule(strategy, &cluster, &[topology("", &[("s", 6, "cpu = 100")])]);
        assert!(placed.reason().starts_with("no room now: 600 CPU needed, 400 CPU available"));
        assert!(placed.reason().contains(&format!("Not counting b1: {state}")));
    }
}

/// Every request is even and every node's CPU odd, so one point on each node is always wasted.
/// No count sees that, and there are far too many arrangements to try.
#[test]
fn a_search_that_runs_out_of_steps_claims_nothing() {
    for strategy in strategies() {
        let ids: Vec<_> = (1..=20).map(|n| (format!("c{n}"), format!("cpu = {}", 2 * n))).collect();
        let components: Vec<_> = ids.iter().map(|(id, cpu)| (&**id, 10, &**cpu)).collect();
        let cluster = [rack("a", "a[1-40]", "cpu = 105")];
        let placed = schedule(strategy, &cluster, &[topology("", &components)]);
        assert!(placed.reason().starts_with("search gave up: a placement may exist"));
    }
}

#[test]
fn a_refusal_stays_short_on_a_large_cluster() {
    for strategy in strategies() {
        let cluster = [rack("a", "a[1-5000]", ""), rack("b", "b[1-10]", r#"taints = ["gpu"]"#)];
        let placed = schedule(strategy, &cluster, &[topology("", &[("s", 1, "cpu = 500")])]);
        assert!(placed.reason().contains(
            "a1, a2, a3, a4 (each 100 CPU short) and 4996 more: too little CPU; \
         b1, b2, b3, b4 and 6 more: taint `gpu` is not tolerated."
        ));
    }
}
