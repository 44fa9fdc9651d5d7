//! Cells in the verifier and in answers.

use rstest::rstest;
use serde_json::{Value, json};

use super::{json, rack, run};
use crate::support::Sandbox;

/// Racks `a` and `b` in cell `east` of pool `live`, and `c` and `d` in `west`; and four executors.
fn two_cells(keys: &str, spout: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let racks = [("a", "east"), ("b", "east"), ("c", "west"), ("d", "west")];
    let racks = racks.map(|(name, cell)| rack(name, &format!("cell = '{cell}'"))).concat();
    let cells = "cells = [{ name = 'east', pool = 'live' }, { name = 'west' }]";
    sandbox.write("c.toml", format!("{cells}\n{racks}"));
    write_topology(&sandbox, keys, spout);
    sandbox
}

fn write_topology(sandbox: &Sandbox, keys: &str, spout: &str) {
    let spout = format!("[[spouts]]\nid = 's'\nparallelism = 4\n{spout}");
    sandbox.write("t/t.toml", format!("name = 't'\nackers = 0\n{keys}\n{spout}"));
}

#[rstest]
#[case::its_pool("pool = 'live'", ["a1", "b1"], None)]
#[case::two_cells("", ["a1", "c1"], Some("several_cells"))]
#[case::another_cell("cell = 'west'", ["a1", "b1"], Some("wrong_cell"))]
#[case::another_pool("pool = 'live'", ["c1", "d1"], Some("wrong_cell"))]
#[case::a_name_that_matches_nothing("cell = 'north'", ["a1", "b1"], None)]
#[case::uneven_within_its_cell("", ["a1", "a1"], Some("spread"))]
fn score_checks_cells(#[case] keys: &str, #[case] nodes: [&str; 2], #[case] rule: Option<&str>) {
    let sandbox = two_cells(keys, "spread = 'rack'");
    let worker = |at: usize| json!({ "node": nodes[at], "port": 6700 + at, "executors": { "s": [at, at + 2] } });
    let entry = json!({ "name": "t", "status": "placed", "workers": [worker(0), worker(1)] });
    sandbox.write("p.json", json!({ "topologies": [entry] }).to_string());
    let verdict = json(&sandbox, "score --placement p.json", i32::from(rule.is_some()));
    let violations = verdict["violations"].as_array().into_iter().flatten();
    let rules: Vec<&str> = violations.map(|it| it["rule"].as_str().unwrap()).collect();
    assert_eq!(rules, Vec::from_iter(rule));
}

#[test]
fn a_spread_is_placed_and_explained_within_one_cell() {
    let answer = json(&two_cells("cell = 'west'", "spread = 'rack'"), "explain t", 0);
    assert_eq!((&answer["cell"], &answer["figures"]["racks"]), (&json!("west"), &json!(2)));
    assert_eq!(answer["fewest_nodes"]["at_least"], 2);
    assert_eq!(answer["narrowed_by"], json!([{ "by": "its `cell`", "nodes": 2 }]));
}

#[test]
fn a_topology_follows_its_cell_by_a_plan_that_applies() {
    let sandbox = two_cells("cell = 'east'", "");
    run(&sandbox, "schedule --out p.json").exits(0);
    write_topology(&sandbox, "cell = 'west'", "");
    let moved = json(&sandbox, "schedule --from p.json --plan plan.json", 0);
    assert_eq!(moved["round"]["topologies"][0]["cell"], "west");
    let applied: Value = json(&sandbox, "apply --from p.json --plan plan.json", 0);
    assert_eq!(applied["topologies"], moved["topologies"]);
}
