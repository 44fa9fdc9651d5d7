//! Clusters and topologies that are written as JSON.

use std::fs;

use rackwise::files::{parse_cluster, parse_topology};
use rstest::rstest;

use super::mistakes::{assert_only, diagnostics};
use super::{rack, topology};
use crate::support::{Sandbox, repository};

const CLICKS: &str = r#"{"name": "clicks", "owner": null,
    "spouts": [{"id": "l\u00f6g", "parallelism": 2e0}, null], "bolts": null}"#;

fn as_json(toml: &str) -> String {
    serde_json::to_string_pretty(&toml.parse::<toml::Table>().unwrap()).unwrap()
}

fn with_cluster() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", rack("r", "'n'", ""));
    sandbox
}

#[test]
fn the_examples_mean_the_same_in_both_syntaxes() {
    let racks = fs::read_to_string(repository("racks/example.toml")).unwrap();
    let from_json = parse_cluster("c", &as_json(&racks)).unwrap().value;
    assert_eq!(from_json, parse_cluster("c", &racks).unwrap().value);
    for entry in fs::read_dir(repository("topologies")).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        let from_json = parse_topology("t", &as_json(&text)).unwrap().value;
        assert_eq!(from_json.spec(), parse_topology("t", &text).unwrap().value.spec());
    }
}

#[test]
fn named_files_are_scheduled_and_validated() {
    let sandbox = Sandbox::new();
    sandbox.write("c.json", as_json(&rack("r", "'n'", "")));
    sandbox.write("t.json", format!("\u{feff}{CLICKS}"));
    let placement = sandbox.run("schedule --cluster c.json t.json --format json").exits(0).json();
    let executors = &placement["topologies"][0]["workers"][0]["executors"];
    assert_eq!(executors["lög"], serde_json::json!([0, 1]));
    let files = &sandbox.run("validate c.json t.json --format json").exits(0).json()["files"];
    assert_eq!([&files[0]["kind"], &files[1]["kind"]], ["cluster", "topology"]);
}

#[test]
fn a_placement_or_a_plan_is_never_taken_for_a_topology() {
    let sandbox = with_cluster();
    let schedule = "schedule --cluster c.toml --format json";
    sandbox.write("all/t.toml", topology("", "")).write("none.json", r#"{"topologies": []}"#);
    let first = sandbox.run(&format!("{schedule} all --from none.json --plan all/plan.json"));
    sandbox.write("all/placement.json", first.exits(0).stdout);
    assert_eq!(sandbox.run(&format!("{schedule} all")).exits(0).stderr, "");
    let files = &sandbox.run("validate all --format json").exits(0).json()["files"];
    assert_eq!([&files[0]["kind"], &files[1]["kind"]], ["placement", "plan"]);
    sandbox.run(&format!("{schedule} all/placement.json")).exits(2).says("is a placement file");
    sandbox.run(&format!("{schedule} all/plan.json")).exits(2).says("is a plan file");
}

#[test]
fn one_in_a_folder_is_not_skipped_in_silence() {
    let sandbox = with_cluster();
    sandbox.write("all/t.toml", topology("", "")).write("all/clicks.json", CLICKS);
    sandbox.run("schedule --cluster c.toml all").exits(0).says("name it on the command line");
}

#[rstest]
#[case::misspelt_key(r#"{"id": "a", "paralelism": 2}]}"#, "did you mean `parallelism`?")]
#[case::null_for_a_required_key(r#"{"id": null}]}"#, r#"as in `"id": "split"`"#)]
#[case::top_level_key(r#"{"id": "a", "ackers": 1}]}"#, "outermost object")]
#[case::model_rule(r#"{"id": "a", "heap_mb": "1 GiB"}]}"#, "`max_worker_heap_mb` to 1024")]
#[case::huge_number(r#"{"id": "a", "cpu": 1e999}]}"#, "out of range")]
#[case::duplicate_key(r#"{"id": "a", "id": "b"}]}"#, "duplicate key `id`")]
#[case::duplicate_of_a_null(r#"{"id": null, "\u0069d": "b"}]}"#, "duplicate key `id`")]
#[case::half_a_character(r#"{"id": "\ud800"}]}"#, "not valid JSON")]
#[case::trailing_comma(r#"{"id": "a"},]}"#, "commas only between")]
#[case::cut_off(r#"{"id": "a"#, "cut off")]
#[case::text_after_the_end(r#"{"id": "a"}]} x"#, "trailing characters")]
#[case::deep(&format!("{}{}]}}", "[".repeat(100_000), "]".repeat(100_000)), "more than 32 deep")]
fn a_mistake_is_located(#[case] second_line: &str, #[case] words: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", format!("{{\"name\": \"t\", \"spouts\": [\n{second_line}"));
    assert_only(&diagnostics(&sandbox, "t.json", 2), 2, words);
}

#[rstest]
#[case::list("[]", "not a JSON object")]
#[case::null("null", "not a JSON object")]
#[case::nothing("", "empty")]
#[case::no_keys("{}", "empty")]
#[case::toml("name = 't'", "not valid JSON")]
fn only_an_object_is_a_topology(#[case] text: &str, #[case] words: &str) {
    with_cluster()
        .write("t.json", text)
        .run("schedule --cluster c.toml t.json")
        .exits(2)
        .says(words);
}
