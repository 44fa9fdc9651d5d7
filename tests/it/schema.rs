//! `rackwise schema`. `.ci/schemas.py` also runs the schemas through a validator.

use std::collections::{BTreeMap, BTreeSet};

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::Sandbox;

const UNKNOWN: &str = "zzzzzzzzzzzz";

/// For each table of a schema: its keys, and a value that has nothing but an unknown key in it.
fn probes(schema: &Value) -> Vec<(BTreeSet<String>, Value)> {
    let under = |key: &str, inner: &Value| {
        let probes = probes(inner).into_iter();
        probes.map(|(keys, probe)| (keys, json!({ key: probe }))).collect::<Vec<_>>()
    };
    let mut all: Vec<_> =
        schema["anyOf"].as_array().into_iter().flatten().flat_map(probes).collect();
    if let Some(items) = schema.get("items") {
        all.extend(probes(items).into_iter().map(|(keys, probe)| (keys, json!([probe]))));
    }
    if let Some(entry) = schema.get("additionalProperties") {
        all.extend(under("6700", entry));
    }
    if let Some(properties) = schema["properties"].as_object() {
        // Readers take American spellings, but do not list them.
        let keys = properties.keys().filter(|key| !key.contains("favored")).cloned();
        all.push((keys.clone().collect(), json!({ UNKNOWN: 1 })));
        // Some keys are asked for only beside another.
        for variant in schema["oneOf"].as_array().into_iter().flatten() {
            let telling = variant["required"][0].as_str().unwrap();
            all.push((keys.clone().collect(), json!({ UNKNOWN: 1, telling: "absent" })));
        }
        all.extend(properties.iter().flat_map(|(key, inner)| under(key, inner)));
    }
    all
}

#[rstest]
#[case::cluster("cluster", "validate file.toml", json!({ "owners": [] }))]
#[case::topology("topology", "validate file.toml", json!({ "bolts": [] }))]
#[case::state("state", "validate file.toml", json!({ "version": 1 }))]
#[case::workload("workload", "validate file.toml", json!({ "templates": [] }))]
#[case::agent("agent", "agent --config file.toml", json!({}))]
#[case::tokens("tokens", "token list --tokens file.toml", json!({}))]
fn every_table_has_exactly_the_keys_that_its_reader_asks_for(
    #[case] kind: &str,
    #[case] command: &str,
    #[case] telling: Value,
) {
    let sandbox = Sandbox::new();
    let probes = probes(&sandbox.run(&format!("schema {kind}")).exits(0).json());
    assert!(!probes.is_empty());
    let mut unasked = BTreeMap::new();
    for (keys, probe) in probes {
        let mut file = telling.as_object().unwrap().clone();
        file.extend(probe.as_object().unwrap().clone());
        sandbox.write("file.toml", toml::to_string(&file).unwrap());
        let run = sandbox.run(command).exits(2).says("the keys here are ");
        let listed = run.stderr.split("the keys here are ").nth(1).unwrap().lines().next().unwrap();
        let asked: BTreeSet<_> = listed.split(", ").map(str::to_owned).collect();
        assert!(asked.is_subset(&keys), "the schema lacks some of {asked:?} in {probe}");
        unasked.entry(keys.clone()).or_insert(keys).retain(|key| !asked.contains(key));
    }
    unasked.retain(|_, keys| !keys.is_empty());
    assert!(unasked.is_empty(), "no reader asks for {unasked:?}");
}

#[test]
fn a_key_has_its_description_its_default_and_its_words() {
    let schema = Sandbox::new().run("schema topology").exits(0).json();
    let grouping = &schema["properties"]["streams"]["anyOf"][1]["properties"]["grouping"];
    assert_eq!(grouping["description"], "How tuples choose their receiver.");
    assert_eq!(grouping["default"], "shuffle");
    assert_eq!(grouping["enum"][1], "local_or_shuffle");
    assert_eq!(schema["required"], json!(["name", "spouts"]));
}

#[test]
fn a_folder_gets_every_schema_as_it_is_printed() {
    let sandbox = Sandbox::new();
    sandbox.run("schema --out a/b").exits(0);
    for kind in ["cluster", "topology", "state", "placement", "plan", "workload", "agent", "tokens"]
    {
        let printed = sandbox.run(&format!("schema {kind}")).exits(0).stdout;
        assert_eq!(sandbox.read(&format!("a/b/{kind}.schema.json")), printed);
    }
    sandbox.run("schema").exits(2);
    sandbox.run("schema racks").exits(2).says("cluster, topology");
    sandbox.run("schema --out a/b/plan.schema.json").exits(2).says("name a folder");
}
