//! `schedule --from` after losses and edits.

use rackwise::model::Status;
use rstest::rstest;

use super::{Site, singles};
use crate::placing::{rack, topology};

#[rstest]
#[case::nothing_changed("n1", "", 0, &[])]
#[case::node_deleted("other", "", 2, &["node_lost"])]
#[case::node_dead("n1", "state = \"dead\"", 2, &["node_lost"])]
#[case::less_cpu("n1", "cpu = 150", 1, &["node_shrunk"])]
#[case::less_memory("n1", "memory_mb = 200", 1, &["node_shrunk"])]
#[case::port_removed("n1", "slots = 1", 1, &["node_shrunk"])]
#[case::newly_tainted("n1", "taints = [\"gpu\"]", 2, &["rule_broken"])]
fn only_the_workers_that_cannot_stay_restart(
    #[case] host: &str,
    #[case] keys: &str,
    #[case] restarts: usize,
    #[case] reasons: &[&str],
) {
    let cluster = [rack("a", host, keys), rack("b", "n[2-3]", "")];
    let site = Site::new(&cluster, &[topology("", &[("s", 4, "cpu = 100")])]);
    let change = site.running(&[("t", "n1 n1 n2 n3")]).change("schedule", 0);
    assert_eq!((change.restarted(), &*change.reasons()), (vec!["n1"; restarts], reasons));
    assert!(site.change("schedule", 0).restarted().is_empty());
}

#[rstest]
#[case::a_slot_is_free(3, &["lost"])]
#[case::none_is(2, &["lost", "n1"])]
fn executors_join_survivors_only_for_want_of_a_slot(
    #[case] slots: u32,
    #[case] restarted: &[&str],
) {
    let cluster = [rack("r", "n1", &format!("slots = {slots}"))];
    let site = Site::new(&cluster, &[topology("", &[("s", 6, "")])]);
    assert_eq!(
        site.running(&[("t", "n1:2 n1:2 lost:2")]).change("schedule", 0).restarted(),
        restarted
    );
}

#[rstest]
#[case::scaled_up("", 9, "", &[])]
#[case::scaled_down_within_a_worker("", 5, "", &["n2"])]
#[case::scaled_down_by_a_worker("", 4, "", &["n2"])]
#[case::smaller_request("", 6, "heap_mb = 64", &[])]
#[case::larger_request_that_fits("", 6, "cpu = 100", &[])]
#[case::larger_request_that_overfills("", 6, "cpu = 150", &["n1"])]
#[case::over_the_heap_cap("", 6, "heap_mb = 500", &["n1", "n1", "n2"])]
#[case::new_cap("", 6, "max_per_node = 2", &["n1"])]
#[case::new_worker_rule("one_executor_per_worker = true", 6, "", &["n1", "n1", "n2"])]
#[case::ackers_added("ackers = 2", 6, "", &[])]
fn an_edit_restarts_only_what_it_touches(
    #[case] keys: &str,
    #[case] count: u32,
    #[case] component: &str,
    #[case] restarted: &[&str],
) {
    let site = Site::new(&[rack("r", "n[1-3]", "")], &[topology(keys, &[("s", count, component)])]);
    let change = site.running(&[("t", "n1:2 n1:2 n2:2")]).change("schedule", 0);
    assert_eq!((&*change.restarted(), change.executors("t", "s")), (restarted, count as usize));
    assert!(site.change("schedule", 0).restarted().is_empty());
}

#[test]
fn ackers_follow_the_file() {
    let with = |ackers: &str| [topology("", &[("s", 4, "")]).replace("ackers = 0", ackers)];
    let site = Site::new(&[rack("r", "n[1-2]", "")], &with(""));
    site.running(&[("t", "n1:2 n2:2")]);
    let steps = [None, Some(1), Some(3), Some(0), None];
    for count in steps {
        let ackers = count.map_or_else(String::new, |count| format!("ackers = {count}"));
        let change = site.topologies(&with(&ackers)).change("schedule", 0);
        let count = count.unwrap_or(change.entry("t").workers.len());
        assert_eq!(change.executors("t", "__acker"), count, "{ackers}");
        assert!(site.change("schedule", 0).restarted().is_empty(), "{ackers}");
    }
}

#[test]
fn a_removed_topology_frees_its_slots() {
    let site = Site::new(&[rack("r", "n1", "slots = 2")], &[singles("new", 2, "")]);
    let change = site.running(&[("old", "n1 n1")]).change("schedule", 0);
    assert_eq!((change.executors("new", "s"), change.reasons()), (2, vec!["removed"]));
}

#[rstest]
#[case::after_a_loss("n1 n1 lost", &["lost"])]
#[case::after_scaling_up("n1 n1", &[])]
fn survivors_stay_until_there_is_room(#[case] layout: &str, #[case] restarted: &[&str]) {
    let site = Site::new(&[rack("r", "n1", "")], &[topology("", &[("s", 3, "cpu = 200")])]);
    let change = site.running(&[("t", layout)]).change("schedule", 3);
    change.refuses("t", Status::Degraded, "short");
    assert_eq!((&*change.restarted(), change.executors("t", "s")), (restarted, 2));
    assert!(site.cluster(&[rack("r", "n[1-2]", "")]).change("schedule", 0).restarted().is_empty());
}

#[test]
fn tight_constraints_are_met_again_after_half_the_workers_are_lost() {
    let pairs =
        r#"incompatible = [["s", "b0"], ["s", "b1"], ["s", "b2"], ["b1", "b0"], ["b1", "b2"]]"#;
    let mut components = vec![("s", 4, "heap_mb = 100; max_per_node = 1")];
    components.extend(["b0", "b1", "b2", "b3"].map(|id| (id, 11, "heap_mb = 100")));
    let site = Site::new(
        &[rack("r", "n[1-4]", "slots = 2; cpu = 120; memory_mb = 1200")],
        &[topology(&format!("{pairs}; max_worker_heap_mb = 1200"), &components)],
    );
    let mut placement = site.change("schedule", 0).after;
    let kept = placement.topologies[0].workers.iter().step_by(2).cloned().collect();
    placement.topologies[0].workers = kept;
    site.0.write("now.json", serde_json::to_string(&placement).unwrap());
    let change = site.change("schedule", 0);
    assert_eq!((change.restarted().len(), change.executors("t", "b1")), (0, 11));
}
