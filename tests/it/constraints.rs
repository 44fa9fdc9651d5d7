//! Every rule and preference, under every strategy.

use std::collections::BTreeMap;

use rstest::rstest;

use crate::placing::{group, rack, schedule, strategies, topology};

fn counts(places: &BTreeMap<&str, usize>) -> Vec<usize> {
    let mut counts: Vec<usize> = places.values().copied().collect();
    counts.sort_unstable();
    counts
}

fn names<'p>(places: &BTreeMap<&'p str, usize>) -> Vec<&'p str> {
    places.keys().copied().collect()
}

#[test]
fn one_executor_per_worker_leaves_ackers_out_of_the_count() {
    for strategy in strategies() {
        let spec =
            topology("one_executor_per_worker = true; ackers = 4", &[("s", 2, ""), ("b", 2, "")]);
        let placed = schedule(strategy, &[rack("a", "a1", "")], &[spec]);
        let workers = placed.workers();
        assert_eq!(workers.len(), 4);
        assert!(workers.iter().all(|held| counts(held) == [1, 1] && held["__acker"] == 1));
    }
}

#[rstest]
#[case::one_component_per_worker("one_component_per_worker = true")]
#[case::incompatible(r#"incompatible = [["b", "s"]]"#)]
fn components_are_kept_in_different_workers(#[case] rule: &str) {
    for strategy in strategies() {
        let spec = topology(rule, &[("s", 3, ""), ("b", 3, "")]);
        let placed = schedule(strategy, &[rack("a", "a1", "slots = 2")], &[spec]);
        assert_eq!(placed.workers().iter().map(counts).collect::<Vec<_>>(), [[3], [3]]);
    }
}

#[test]
fn a_component_incompatible_with_itself_has_one_in_a_worker() {
    for strategy in strategies() {
        let spec = topology(r#"incompatible = [["s", "s"]]"#, &[("s", 4, ""), ("b", 4, "")]);
        let placed = schedule(strategy, &[rack("a", "a1", "")], &[spec]);
        assert_eq!(placed.workers().iter().map(|held| held["s"]).collect::<Vec<_>>(), [1; 4]);
    }
}

#[test]
fn caps_on_nodes_and_racks_hold_together() {
    for strategy in strategies() {
        let cluster = [rack("a", "a[1-4]", ""), rack("b", "b1", "")];
        let spec = topology("", &[("s", 7, "max_per_node = 2; max_per_rack = 5")]);
        let placed = schedule(strategy, &cluster, &[spec]);
        assert_eq!(placed.by_rack("s"), [("a", 5), ("b", 2)].into());
        assert!(placed.by_node("s").values().all(|&count| count <= 2));
    }
}

#[test]
fn custom_resources_go_where_they_are_offered() {
    for strategy in strategies() {
        let cluster = [rack("a", "a[1-3]", ""), rack("g", "g[1-2]", "resources = { gpu = 2 }")];
        let spec = topology("", &[("s", 4, ""), ("b", 4, "resources = { gpu = 1 }")]);
        assert_eq!(
            schedule(strategy, &cluster, &[spec]).by_node("b"),
            [("g1", 2), ("g2", 2)].into()
        );
    }
}

#[test]
fn a_components_selector_narrows_the_topologys() {
    for strategy in strategies() {
        let cluster = [
            rack("a", "a[1-3]", r#"cpu = 4000; labels = { disk = "ssd" }"#),
            rack("b", "b1", r#"cpu = 4000; labels = { disk = "hdd", zone = "east" }"#),
            rack("c", "c1", r#"labels = { disk = "ssd", zone = "west" }"#),
        ];
        let components = [("s", 2, ""), ("b", 2, r#"selector = { disk = "ssd" }"#)];
        let spec = topology(r#"selector = { zone = ["east", "west"] }"#, &components);
        let placed = schedule(strategy, &cluster, &[spec]);
        assert_eq!(names(&placed.by_rack("b")), ["c"]);
        assert!(!placed.by_rack("s").contains_key("a"));
    }
}

#[test]
fn a_taint_admits_only_what_tolerates_it() {
    for strategy in strategies() {
        let cluster = [rack("a", "a1", "cpu = 20"), rack("b", "b1", r#"taints = ["batch"]"#)];
        let spec = topology("", &[("s", 2, r#"tolerations = ["batch"]"#), ("b", 2, "")]);
        let placed = schedule(strategy, &cluster, &[spec]);
        assert_eq!([placed.by_rack("s"), placed.by_rack("b")].map(|it| names(&it)), [["b"], ["a"]]);
    }
}

#[rstest]
#[case::favoured(r#"favoured_hosts = "b1""#, "executors outside the favoured hosts: 2")]
#[case::unfavoured(r#"unfavoured_hosts = "a[1-2]""#, "executors on unfavoured hosts: 2")]
fn host_preferences_hold_until_the_better_hosts_are_full(
    #[case] preference: &str,
    #[case] report: &str,
) {
    for strategy in strategies() {
        let cluster = [rack("a", "a[1-2]", ""), rack("b", "b1", "cpu = 40")];
        let place =
            |count| schedule(strategy, &cluster, &[topology(preference, &[("s", count, "")])]);
        assert_eq!(place(4).by_rack("s"), [("b", 4)].into());
        let overflowing = place(6);
        assert_eq!(overflowing.by_rack("s"), [("a", 2), ("b", 4)].into());
        overflowing.reports(report);
    }
}

#[rstest]
#[case::placed_first(1)]
#[case::placed_last(50)]
fn exclusive_nodes_run_nothing_else(#[case] priority: u32) {
    for strategy in strategies() {
        let cluster = [rack("a", "a1", "cpu = 4000; memory_mb = 40000"), rack("b", "b1", "")];
        let alone =
            topology(&format!("exclusive_nodes = true; priority = {priority}"), &[("s", 1, "")]);
        let other = topology(r#"name = "other""#, &[("s", 1, "")]);
        let placed = schedule(strategy, &cluster, &[alone, other]);
        assert_ne!(placed.entry("t").workers[0].node, placed.entry("other").workers[0].node);
    }
}

#[rstest]
#[case::rack("rack", 7, &["c"])]
#[case::label("zone", 10, &["a", "b"])]
fn within_one_picks_the_place_that_holds_it_all(
    #[case] domain: &str,
    #[case] executors: u32,
    #[case] racks: &[&str],
) {
    for strategy in strategies() {
        let cluster = [
            rack("a", "a1", r#"cpu = 600; labels = { zone = "east" }"#),
            rack("b", "b1", r#"cpu = 600; labels = { zone = "east" }"#),
            rack("c", "c[1-2]", r#"labels = { zone = "west" }"#),
            format!("[[nodes]]\n{}", group("d1", "cpu = 4000")),
        ];
        let spec =
            topology(&format!("within_one = \"{domain}\""), &[("s", executors, "cpu = 100")]);
        assert_eq!(names(&schedule(strategy, &cluster, &[spec]).by_rack("s")), racks);
    }
}

#[rstest]
fn spread_over_a_label_is_even(#[values("spread", "prefer_spread")] key: &str) {
    for strategy in strategies() {
        let cluster = [
            rack("a", "a[1-3]", r#"labels = { zone = "east" }"#),
            rack("b", "b1", r#"labels = { zone = "west" }"#),
            rack("c", "c1", "cpu = 4000"),
        ];
        let spec = topology("", &[("s", 6, &format!("{key} = \"zone\""))]);
        assert_eq!(schedule(strategy, &cluster, &[spec]).by_rack("s"), [("a", 3), ("b", 3)].into());
    }
}

#[test]
fn a_preferred_spread_gives_way_where_a_required_one_refuses() {
    for strategy in strategies() {
        let cluster = [rack("a", "a1", ""), rack("b", "b1", "cpu = 10")];
        let place = |rule| schedule(strategy, &cluster, &[topology("", &[("s", 6, rule)])]);
        let preferred = place(r#"prefer_spread = "rack""#);
        assert_eq!(preferred.by_rack("s"), [("a", 5), ("b", 1)].into());
        preferred.reports("`s` is not spread evenly by rack");
        let required = place(r#"spread = "rack""#);
        assert!(required.reason().contains("a1: the required spread over rack allows no more"));
    }
}

#[rstest]
#[case::max_per_rack("max_per_rack = 1")]
#[case::spread(r#"spread = "rack""#)]
fn rack_rules_avoid_the_default_rack(#[case] rule: &str) {
    for strategy in strategies() {
        let unracked = format!("[[nodes]]\n{}", group("d[1-2]", "cpu = 4000"));
        let cluster = [rack("a", "a1", ""), rack("b", "b1", ""), unracked];
        let ruled = topology("", &[("s", 2, rule), ("b", 2, "")]);
        let free = topology(r#"name = "free""#, &[("s", 1, "cpu = 1000")]);
        let placed = schedule(strategy, &cluster, &[ruled, free]);
        assert_eq!(placed.by_rack("s"), [("a", 1), ("b", 1)].into());
        assert!(!placed.by_rack("b").contains_key("d"));
        assert!(placed.entry("free").workers[0].node.starts_with('d'));
    }
}

#[test]
fn a_full_cluster_with_incompatible_components_is_solved() {
    for strategy in strategies() {
        let keys = r#"max_worker_heap_mb = 2000; defaults = { heap_mb = 100 }; incompatible = [
        ["s", "b0"], ["s", "b1"], ["s", "b2"], ["b1", "b0"], ["b1", "b2"]]"#;
        let bolts = ["b0", "b1", "b2", "b3"].map(|id| (id, 11, ""));
        let spec = topology(keys, &[&[("s", 4, "max_per_node = 1")], &bolts[..]].concat());
        let cluster = [rack("a", "a[1-4]", "slots = 2; cpu = 120; memory_mb = 1200")];
        let placed = schedule(strategy, &cluster, &[spec]);
        assert_eq!(counts(&placed.by_node("s")), [1; 4]);
        for held in placed.workers() {
            let has = |id| held.contains_key(id);
            let kinds = [has("s"), has("b1"), has("b0") || has("b2")];
            assert!(kinds.into_iter().filter(|&kind| kind).count() <= 1, "{held:?}");
        }
    }
}

#[test]
fn the_minimum_worker_cpu_decides_which_node_has_room() {
    for strategy in strategies() {
        let policy = "[scheduling]\nmin_worker_cpu = 50\n".to_owned();
        let cluster = [policy, rack("a", "a1", "cpu = 30"), rack("b", "b1", "cpu = 60")];
        let spec = [topology("", &[("s", 1, "")])];
        assert_eq!(schedule(strategy, &cluster, &spec).by_node("s"), [("b1", 1)].into());
        let refused = schedule(strategy, &cluster[..2], &spec);
        assert!(
            refused.reason().contains("a1 (20 CPU short): too little CPU for min_worker_cpu = 50")
        );
    }
}

#[test]
fn an_acker_that_does_not_fit_beside_the_executor_gets_a_worker() {
    for strategy in strategies() {
        let spec = topology("ackers = 2", &[("s", 1, "heap_mb = 600")]);
        let placed = schedule(strategy, &[rack("a", "a1", "slots = 2")], &[spec]);
        let mut workers = placed.workers();
        workers.sort();
        assert_eq!(workers, [[("__acker", 1)].into(), [("__acker", 1), ("s", 1)].into()]);
        placed.reports("workers that hold only ackers: 1");
    }
}

#[rstest]
fn spread_over_nodes_does_not_pile_onto_the_first(#[values("spread", "prefer_spread")] key: &str) {
    for strategy in strategies() {
        let cluster = [rack("a", "a1", "slots = 6"), rack("b", "b1", "slots = 5")];
        let spec =
            topology("one_executor_per_worker = true", &[("s", 5, &format!("{key} = \"node\""))]);
        assert_eq!(counts(&schedule(strategy, &cluster, &[spec]).by_node("s")), [2, 3]);
    }
}

#[test]
fn spread_over_unequal_racks_warns_of_the_loaded_node() {
    for strategy in strategies() {
        let cluster = [("a", "a[1-3]"), ("b", "b[1-3]"), ("c", "c1")];
        let cluster = cluster.map(|(name, hosts)| rack(name, hosts, "slots = 8"));
        let place = |rule| {
            schedule(
                strategy,
                &cluster,
                &[topology("one_executor_per_worker = true", &[("s", 21, rule)])],
            )
        };
        let by_rack = place(r#"spread = "rack""#);
        assert_eq!(counts(&by_rack.by_rack("s")), [7, 7, 7]);
        by_rack.reports("one node holds 7 against 2-3 elsewhere");
        let by_both = place("spread = 'rack'\nprefer_spread = 'node'");
        assert_eq!(counts(&by_both.by_node("s")), [2, 2, 2, 2, 3, 3, 7]);
        assert_eq!(counts(&place(r#"spread = "node""#).by_rack("s")), [3, 9, 9]);
    }
}
