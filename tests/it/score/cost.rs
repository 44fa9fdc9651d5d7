use rstest::rstest;
use serde_json::{Value, json};

use super::{Case, entry};

/// The example of docs/network-cost.md.
const SCATTERED: &str = "e1:6700 a=0,1 b=1; w1:6700 a=3 b=2,3; e1:6701 b=0; e2:6700 a=2";

fn pipeline(senders: u32, receivers: u32, streams: &str) -> String {
    format!(
        "ackers = 0; spouts = [{{ id = 'a', parallelism = {senders} }}]; \
         bolts = [{{ id = 'b', parallelism = {receivers} }}]; streams = [{streams}]"
    )
}

#[track_caller]
fn assert_costs(figures: &Value, expected: [f64; 4]) {
    for (field, expected) in
        ["cross_worker", "cross_node", "cross_rack", "cost"].iter().zip(expected)
    {
        let found = figures[field].as_f64().unwrap();
        assert!((found - expected).abs() < 1e-12, "{field} is {found}, not {expected}");
    }
}

#[rstest]
#[case::near_first(&["shuffle", "local_or_shuffle", "none"], [0.5, 0.25, 0.25, 1.25])]
#[case::everyone(&["fields", "partial_key", "all", "direct", "custom"], [0.75, 0.625, 0.5, 2.375])]
#[case::receiver_zero(&["global"], [1.0, 0.5, 0.25, 2.0])]
fn each_grouping_has_its_formula(#[case] groupings: &[&str], #[case] expected: [f64; 4]) {
    for grouping in groupings {
        let stream = format!("{{ from = 'a', to = 'b', grouping = '{grouping}' }}");
        let result = Case::single(&pipeline(4, 4, &stream), SCATTERED).json(0);
        assert_costs(&result["topologies"][0]["figures"], expected);
    }
}

#[test]
fn shares_are_of_each_ends_own_executors() {
    // min(2/3, 1/2) + min(1/3, 1/2) stays in its worker.
    let topology = pipeline(3, 2, "{ from = 'a', to = 'b' }");
    let result = Case::single(&topology, "e1:6700 a=0,1 b=0; e1:6701 a=2 b=1").json(0);
    assert_costs(&result["topologies"][0]["figures"], [1.0 / 6.0, 0.0, 0.0, 1.0 / 6.0]);
}

#[test]
fn streams_are_weighted_by_rate_which_defaults_to_the_senders() {
    // The loop crosses 5/8 of workers, and half of nodes and racks.
    let streams = "{ from = 'a', to = 'b' }, { from = 'b', to = 'b', grouping = 'all', rate = 12 }";
    let result = Case::single(&pipeline(4, 4, streams), SCATTERED).json(0);
    let expected = json!({
        "executors": 8, "workers": 4, "nodes": 3, "racks": 2, "rate": 16.0,
        "cross_worker": 0.59375, "cross_node": 0.4375, "cross_rack": 0.4375, "cost": 1.90625,
    });
    assert_eq!(result["topologies"][0]["figures"], expected);
}

/// `busy` sends three times what `calm` does; `mute` sends nothing, and `part` is degraded.
fn tenants() -> Case {
    let sending = |rate| pipeline(1, 1, &format!("{{ from = 'a', to = 'b', rate = {rate} }}"));
    let case = Case::new().topology("busy", &sending(30)).topology("calm", &sending(10));
    case.topology("mute", &sending(0)).topology("part", &sending(99)).placement(&[
        entry("busy", "placed", "e1:6700 a=0; e1:6701 b=0"),
        entry("calm", "placed", "e2:6700 a=0; w1:6700 b=0"),
        entry("mute", "placed", "e2:6701 a=0; w1:6701 b=0"),
        entry("part", "degraded", "e2:6702 a=0"),
    ])
}

#[test]
fn the_mean_is_over_whole_topologies_with_traffic() {
    let result = tenants().json(3);
    assert_costs(&result["summary"], [1.0, 0.5, 0.5, 2.5]);
    assert_eq!(result["summary"]["traffic_cost"], 1.75);
    assert_eq!(result["topologies"][2]["figures"]["cost"], 0.0);
    assert_eq!(result["topologies"][3]["figures"].get("cost"), None);
}

#[test]
fn ratios_cover_what_both_placed() {
    let case = tenants().file(
        "other.json",
        &[
            entry("part", "placed", "e2:6701 a=0; w1:6701 b=0"),
            entry("calm", "placed", "e1:6700 a=0 b=0"),
            entry("busy", "placed", "e2:6700 a=0; w1:6700 b=0"),
            entry("mute", "unplaced", ""),
        ],
    );
    let result = case.run("--against other.json --format json").exits(3).json();
    let expected = json!({
        "valid": true, "compared": 2, "cost_ratio": 1.25, "traffic_cost_ratio": 70.0 / 120.0,
        "workers_ratio": 4.0 / 3.0, "worst_excess": 4.0,
    });
    assert_eq!(result["against"], expected);
    let table = case.run("--against other.json").stdout;
    assert!(
        table.contains("over 2 topologies placed in both:\n  Cost ratio          1.250\n"),
        "{table}"
    );
}

#[test]
fn an_invalid_rival_is_flagged_and_gives_no_ratio() {
    let case = tenants().file("other.json", &[entry("busy", "placed", "nowhere:6700 a=0 b=0")]);
    let against = &case.run("--against other.json --format json").exits(3).json()["against"];
    assert_eq!((&against["valid"], &against["cost_ratio"]), (&json!(false), &Value::Null));
    assert!(case.run("--against other.json").stdout.contains("placement, which is invalid"));
}
