//! `schedule --from` and `rebalance`.

use rstest::rstest;

use super::{FILES, rack, restarts, result, running, words};
use crate::support::text_of;

#[test]
fn with_nothing_changed_nothing_moves() {
    let sandbox = running();
    assert_eq!(result(&sandbox, "schedule", 0)["plan"]["waves"], serde_json::json!([]));
    let table = sandbox.run(&format!("schedule {FILES} --from now.json")).exits(0).stdout;
    assert!(table.ends_with("Plan: nothing changes\n"), "{table}");
}

#[test]
fn a_lost_node_is_repaired_in_one_wave_and_shown_as_a_diff() {
    let sandbox = running();
    sandbox.write("cluster.toml", rack("east", 7) + &rack("west", 8));
    let table = sandbox.run(&format!("schedule {FILES} --from now.json")).exits(0).stdout;
    for text in [
        "Plan: 1 to stop, 0 to change, 1 to start, in 1 wave",
        "- words east8:6700  __acker[7] read[7]  (node_lost)",
        "__acker[7] read[7]  (repaired)",
        "Restarts: 1 forced, 0 chosen",
    ] {
        assert!(table.contains(text), "no {text:?} in:\n{table}");
    }
}

#[test]
fn a_long_plan_is_summarised_unless_workers_are_asked_for() {
    let sandbox = running();
    sandbox
        .write("topologies/words.toml", "one_executor_per_worker = true\n".to_owned() + &words(52));
    let table =
        |flag| sandbox.run(&format!("schedule {FILES} --from now.json {flag}")).exits(0).stdout;
    assert!(table("").contains("Wave 1: 0 to stop, 0 to change, 44 to start (44 scaled)"));
    assert_eq!(["", "--workers"].map(|flag| table(flag).matches("  + words").count()), [0, 44]);
}

#[rstest]
#[case::a_node("--drain east1", 1)]
#[case::a_rack("--drain east", 8)]
#[case::several("--drain east1 --drain west2", 2)]
#[case::despite_a_pin("--drain east1 --goal traffic --pin words", 1)]
#[case::beyond_the_cap("--drain east --max-restarts 0", 8)]
#[case::no_restarts("--max-restarts 0", 0)]
#[case::none_in_any_topology("--max-restarts-per-topology 0", 0)]
#[case::pinned("--pin words", 0)]
fn only_drained_workers_restart(#[case] flags: &str, #[case] forced: u64) {
    assert_eq!(restarts(&result(&running(), &format!("rebalance {flags}"), 0)), [forced, 0]);
}

#[rstest]
#[case::by_default("", 16)]
#[case::a_cap("--max-restarts 4", 4)]
#[case::a_cap_for_each("--max-restarts-per-topology 4", 4)]
#[case::a_drain_with_a_cap("--drain east1 --max-restarts 4", 4)]
#[case::a_drain_with_a_goal("--drain east1 --goal traffic", 15)]
fn traffic_is_lowered_within_the_cap(#[case] flags: &str, #[case] most: u64) {
    let result = result(&running(), &format!("rebalance {flags}"), 0);
    assert!((1..=most).contains(&restarts(&result)[1]), "{result}");
    assert_eq!(result["plan"]["before"]["cost"], 4.0);
    assert!(result["plan"]["after"]["cost"].as_f64().unwrap() < 4.0);
}

#[test]
fn a_start_has_the_reason_of_the_worker_that_it_replaces() {
    let command = format!("rebalance {FILES} --from now.json --drain east1 --max-restarts 6");
    let table = running().run(&command).exits(0).stdout;
    let drained = table.lines().filter(|line| line.ends_with("(drained)"));
    assert_eq!(drained.map(|line| &line[2..3]).collect::<String>(), "-+", "{table}");
}

#[test]
fn a_small_gain_is_not_worth_a_restart() {
    let chosen =
        |gain| restarts(&result(&running(), &format!("rebalance --min-gain {gain}"), 0))[1];
    assert!(chosen(4) < chosen(0));
}

#[test]
fn a_topology_can_pin_itself() {
    let sandbox = running();
    sandbox.write("topologies/words.toml", "pinned = true\n".to_owned() + &words(8));
    assert_eq!(restarts(&result(&sandbox, "rebalance", 0)), [0, 0]);
}

#[rstest]
#[case::by_default("", 4, 2)]
#[case::one_at_a_time("--max-down 0", 1, 8)]
#[case::a_percentage("--max-down 50%", 8, 1)]
fn max_down_sets_the_size_of_a_wave(#[case] flag: &str, #[case] peak: u32, #[case] waves: usize) {
    let sandbox = running();
    sandbox
        .write("topologies/words.toml", "one_executor_per_worker = true\n".to_owned() + &words(8));
    let plan = &result(&sandbox, &format!("rebalance --drain east {flag}"), 0)["plan"];
    assert_eq!(plan["by_topology"][0]["peak_down"], peak);
    assert_eq!(plan["waves"].as_array().unwrap().len(), waves);
}

#[test]
fn a_drain_that_cannot_finish_gives_3_and_says_why() {
    let (sandbox, command) = (running(), "rebalance --drain east --drain west");
    let result = result(&sandbox, command, 3);
    assert_eq!(result["topologies"][0]["status"], "placed");
    let why = result["undrained"]["words"].as_str().unwrap();
    let table = sandbox.run(&format!("{command} {FILES} --from now.json")).exits(3).stdout;
    assert!(table.contains(&format!("words stays on draining nodes:\n  {why}")), "{table}");
}

#[test]
fn a_drain_does_not_loosen_a_spread_that_the_cluster_file_still_sets() {
    let sandbox = running();
    sandbox.write("cluster.toml", rack("east", 2));
    let spread = "name = 'pair'\nspouts = [{ id = 'half', parallelism = 2, spread = 'node' }]";
    sandbox.write("topologies/words.toml", spread);
    sandbox.run(&format!("schedule {FILES} --out now.json")).exits(0);
    assert!(result(&sandbox, "rebalance --drain east1", 3)["undrained"]["pair"].is_string());
}

#[rstest]
#[case::unknown_rack("rebalance --drain eats", "did you mean `east`?")]
#[case::unknown_pin("rebalance --pin word", "did you mean `words`?")]
#[case::far_name("rebalance --drain elsewhere", "give one whole name after each --drain")]
#[case::percent_without_sign("rebalance --max-down 25", "or 25%")]
#[case::no_number("rebalance --min-gain NaN", "from 0 to 4")]
#[case::negative_cap("rebalance --max-restarts -1", "--max-restarts")]
#[case::plan_over_from("schedule --plan ./now.json", "--plan and --from both name")]
#[case::plan_over_out("rebalance --plan new.json --out ./new.json", "--plan and --out both name")]
#[case::out_over_cluster("schedule --out ./cluster.toml", "is another file of this command")]
#[case::out_over_state("schedule --state s.toml --out s.toml", "is another file of this command")]
#[case::plan_over_topology("rebalance --plan topologies/words.toml", "is among the topologies")]
#[case::apply_over_cluster("apply --plan p.json --out cluster.toml", "is another file")]
fn bad_usage_gives_2_and_changes_nothing(#[case] command: &str, #[case] message: &str) {
    let sandbox = running();
    let before = sandbox.read("now.json");
    let run = sandbox.run(&format!("{command} {FILES} --from now.json")).exits(2).says(message);
    assert_eq!((run.stdout, sandbox.read("now.json")), (String::new(), before));
}

#[test]
fn a_plan_needs_a_placement_to_start_from() {
    running().run(&format!("schedule {FILES} --plan plan.json")).exits(2).says("--from");
}

#[test]
fn out_may_replace_from_unless_the_plan_cannot_be_saved() {
    let sandbox = running();
    let before = sandbox.read("now.json");
    result(&sandbox, "rebalance --out now.json --plan absent/plan.json", 1);
    assert_eq!(sandbox.read("now.json"), before);
    let again = || restarts(&result(&sandbox, "rebalance --out now.json", 0));
    assert_ne!(again(), [0, 0]);
    assert_eq!(again(), [0, 0]);
}

#[test]
fn a_removed_topology_counts_before_and_has_a_row() {
    let sandbox = running();
    sandbox.write("topologies/words.toml", "name = 'other'\nspouts = [{ id = 's' }]");
    sandbox.write("cluster.toml", rack("east", 7) + &rack("west", 9));

    let plan = &result(&sandbox, "schedule --report r.html", 0)["plan"];

    let before = ["workers", "nodes", "racks", "slots"].map(|key| plan["before"][key].as_f64());
    assert_eq!(before, [15.0, 15.0, 2.0, 15.0 / 64.0].map(Some));
    let restarts = serde_json::json!({ "forced": 16, "chosen": 0 });
    assert_eq!([&plan["restarts"], &plan["removed"][0]["restarts"]], [&restarts; 2]);
    let table = sandbox.run(&format!("schedule {FILES} --from now.json")).exits(0).stdout;
    assert!(text_of(&table).contains("words (removed) 16 0 - - -"), "{table}");
    assert!(text_of(&sandbox.read("r.html")).contains("words removed 16 0 - - -"));
}
