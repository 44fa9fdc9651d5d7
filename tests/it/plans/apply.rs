//! Saved plans: `apply`, fingerprints and `validate`.

use rstest::rstest;
use serde_json::{Value, json};

use super::{FILES, rack, result, running, words};
use crate::support::{Run, Sandbox};

/// `plan.json` drains the east in two waves or more, and `next.json` is what was printed.
fn planned() -> (Sandbox, Value) {
    let sandbox = running();
    let result = result(&sandbox, "rebalance --drain east --plan plan.json --out next.json", 0);
    (sandbox, result)
}

fn apply(sandbox: &Sandbox, flags: &str) -> Run {
    sandbox.run(&format!("apply {FILES} --from now.json --format json {flags}"))
}

fn edit(sandbox: &Sandbox, file: &str, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_str(&sandbox.read(file)).unwrap();
    change(&mut value);
    sandbox.write(file, value.to_string());
}

#[rstest]
fn a_plan_gives_the_placement_that_was_shown(#[values("plan.json", "next.json")] file: &str) {
    let (sandbox, shown) = planned();
    let applied = apply(&sandbox, &format!("--plan {file}")).exits(0).json();
    assert_eq!([&applied["topologies"], &applied["plan"]], [&shown["topologies"], &shown["plan"]]);
}

#[test]
fn a_wave_gives_a_placement_part_of_the_way() {
    let (sandbox, shown) = planned();
    let east = |wave: usize| {
        let result = apply(&sandbox, &format!("--plan plan.json --wave {wave}")).json();
        result["topologies"].to_string().matches("\"east").count()
    };
    let waves = shown["plan"]["waves"].as_array().unwrap().len();
    let stopped = shown["plan"]["waves"][0].to_string().matches("\"stop\"").count();
    assert!((1..=4).contains(&stopped));
    assert_eq!([0, 1, waves].map(east), [8, 8 - stopped, 0]);
    apply(&sandbox, "--plan plan.json --wave 99").exits(2).says("there is no wave 99");
}

#[rstest]
#[case::cluster("cluster.toml", rack("east", 8) + &rack("west", 9), "state: the cluster changed")]
#[case::topologies("topologies/words.toml", words(9), "state: the topologies changed")]
#[case::placement("now.json", "{\"topologies\": []}".into(), "state: the placement changed")]
fn another_state_is_refused(#[case] file: &str, #[case] text: String, #[case] message: &str) {
    let (sandbox, _) = planned();
    sandbox.write(file, text);
    apply(&sandbox, "--plan plan.json --out out.json").exits(2).says(message);
    assert!(!sandbox.path("out.json").exists());
}

#[test]
fn the_same_state_spelt_otherwise_is_accepted() {
    let (sandbox, _) = planned();
    sandbox.write("cluster.toml", (rack("west", 8) + &rack("east", 8)).replace("4096", "'4 GiB'"));
    let explicit = words(8).replace("to = 'count'", "to = 'count', grouping = 'SHUFFLE', rate = 8");
    sandbox
        .write("topologies/words.toml", explicit.replace("id = 'read'", "id = 'read', tasks = 8"));
    edit(&sandbox, "now.json", |now| {
        now["topologies"][0]["workers"].as_array_mut().unwrap().reverse();
    });
    apply(&sandbox, "--plan plan.json").exits(0);
}

fn steps(plan: &mut Value, wave: usize) -> &mut Vec<Value> {
    plan["waves"][wave]["steps"].as_array_mut().unwrap()
}

#[rstest]
#[case::a_start_dropped(|plan: &mut Value| _ = steps(plan, 0).pop(), "are missing")]
#[case::another_port(|plan: &mut Value| steps(plan, 0)[0]["port"] = json!(6701), "no such worker")]
#[case::a_start_twice(|plan: &mut Value| {
    let start = steps(plan, 0).last().unwrap().clone();
    steps(plan, 1).push(start);
}, "that slot is taken")]
#[case::a_stop_put_off(|plan: &mut Value| {
    let stop = steps(plan, 0).remove(0);
    steps(plan, 1).push(stop);
}, "after wave 1, words: executors of")]
#[case::a_name_changed(|plan: &mut Value| plan["by_topology"][0]["name"] = json!("x"), "no entry for `words`")]
#[case::a_later_version(|plan: &mut Value| *plan = json!({ "plan_version": 2 }), "has version 2")]
#[case::no_version(|plan: &mut Value| *plan = json!({}), "this is not a plan")]
fn an_edited_plan_is_refused(#[case] change: fn(&mut Value), #[case] message: &str) {
    let (sandbox, _) = planned();
    edit(&sandbox, "plan.json", change);
    apply(&sandbox, "--plan plan.json").exits(2).says("plan.json").says(message);
}

#[test]
fn a_plan_is_never_taken_for_a_placement() {
    let run = planned().0.run(&format!("schedule {FILES} --from plan.json"));
    run.exits(2).says("this is a plan, but a placement is needed");
}

#[test]
fn validate_tells_plans_from_placements() {
    let (sandbox, _) = planned();
    sandbox.write("cut.json", &sandbox.read("plan.json")[..200]);
    let run = sandbox.run("validate cut.json next.json plan.json --format json").exits(2);
    let files = run.says("cut off").json()["files"].as_array().unwrap().clone();
    let seen: Vec<Value> = files.iter().map(|file| json!([file["kind"], file["valid"]])).collect();
    assert_eq!(json!(seen), json!([["plan", false], ["placement", true], ["plan", true]]));
}

/// The file is never made again: it holds the format and the fingerprints to what was released.
#[test]
fn a_plan_of_version_1_still_applies() {
    let sandbox = running();
    sandbox.write("plan.json", include_str!("version-1.json"));
    let applied = apply(&sandbox, "--plan plan.json").exits(0).json();
    assert!(!applied["topologies"].to_string().contains("east1"));
}
