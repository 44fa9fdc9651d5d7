//! `rackwise cluster`, and the ranking that it shows.

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::Sandbox;

/// A rack of one group of nodes. `more` adds keys to the group.
pub fn rack(name: &str, hosts: &str, (slots, cpu, memory): (u32, u32, u32), more: &str) -> String {
    format!("[[racks]]\nname = '{name}'\n{}", group(hosts, (slots, cpu, memory), more))
}

pub fn group(hosts: &str, (slots, cpu, memory): (u32, u32, u32), more: &str) -> String {
    format!(
        "[[racks.nodes]]\nhosts = '{hosts}'\nslots = {slots}\ncpu = {cpu}\n\
         memory_mb = {memory}\n{more}\n"
    )
}

/// The five racks of Storm's documentation, with ten nodes each.
pub fn five_racks() -> String {
    let nodes = [(400, 8000), (200, 4000), (0, 8000), (10, 20000), (610, 1000)];
    let rack = |(index, (cpu, memory)): (usize, (u32, u32))| {
        rack(&format!("r{index}"), &format!("r{index}-n[0-9]"), (4, cpu, memory), "")
    };
    nodes.into_iter().enumerate().map(rack).collect()
}

fn overview(cluster: &str, flags: &str) -> Value {
    let command = format!("cluster --cluster c.toml --format json {flags}");
    Sandbox::new().write("c.toml", cluster).run(&command).exits(0).json()
}

fn names(entries: &Value) -> Vec<&str> {
    entries.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}

const AVERAGE: &str = "[scheduling]\nrack_order = 'average'\n";

#[rstest]
#[case::by_default("", "", ["r0", "r1", "r4", "r3", "r2"])]
#[case::by_flag("", "--rack-order average", ["r4", "r0", "r3", "r1", "r2"])]
#[case::by_file(AVERAGE, "", ["r4", "r0", "r3", "r1", "r2"])]
#[case::flag_over_file(AVERAGE, "--rack-order scarcest", ["r0", "r1", "r4", "r3", "r2"])]
fn racks_are_ranked(#[case] policy: &str, #[case] flags: &str, #[case] expected: [&str; 5]) {
    assert_eq!(names(&overview(&format!("{policy}{}", five_racks()), flags)["racks"]), expected);
}

#[test]
fn slots_count_and_ties_keep_the_order_of_the_file() {
    let cluster = [("z", 4), ("few-slots", 1), ("a", 4)].map(|(name, slots)| {
        rack(name, name, (slots, if slots == 1 { 900 } else { 400 }, 900), "")
    });
    let racks = &overview(&cluster.concat(), "")["racks"];
    assert_eq!(names(racks), ["z", "a", "few-slots"]);
    assert_eq!(racks[2]["scarcest"], "slots");
}

#[test]
fn nodes_are_ranked_a_host_at_a_time() {
    let cluster = rack("r", "off", (4, 900, 9000), "state = 'cordoned'")
        + &group("single", (4, 400, 4000), "")
        + &group("pair", (4, 200, 2000), "instance = 'small'")
        + &group("pair", (4, 300, 3000), "instance = 'large'\nports = [1, 2, 3, 4]");
    let rack = &overview(&cluster, "")["racks"][0];
    assert_eq!(names(&rack["nodes"]), ["pair/large", "pair/small", "single", "off"]);
    assert_eq!(rack["available"], json!({ "cpu": 900, "memory_mb": 9000, "slots": 12 }));
    assert_eq!(rack["total"], json!({ "cpu": 1800, "memory_mb": 18000, "slots": 16 }));
}

/// Topology `t` runs one worker on `a1`; `node` is where its second is said to be.
fn running(name: &str, node: &str, executors: Value) -> Sandbox {
    let cluster = rack("a", "a1", (4, 400, 4000), "resources = { gpu = 2 }")
        + &group("a2", (4, 400, 4000), "state = 'dead'")
        + &rack("b", "b1", (4, 400, 4000), "");
    let workers = json!([
        { "node": "a1", "port": 6700, "executors": { "s": [0], "__acker": [7] } },
        { "node": node, "port": 6701, "executors": executors },
    ]);
    let placement =
        json!({ "topologies": [{ "name": name, "status": "placed", "workers": workers }] });
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster).write("p.json", placement.to_string());
    sandbox
        .write("t.toml", "name = 't'\n[[spouts]]\nid = 's'\nparallelism = 2\nresources.gpu = 0.5");
    sandbox
}

#[test]
fn a_placement_is_charged_before_ranking() {
    let sandbox = running("t", "a1", json!({ "s": [1] }));
    let run = sandbox.run("cluster --cluster c.toml t.toml --from p.json --nodes").exits(0);
    let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected = [
        "Rank Rack Nodes Scarcest Share Average CPU Memory MB Slots gpu",
        "1 b 1 active cpu 51.95% 57.05% 400 / 400 4000 / 4000 4 / 4 0 / 0",
        "2 a 1 active, 1 dead slots 33.33% 42.95% 370 / 800 3616 / 8000 2 / 8 1 / 2",
        "",
        "Rack Node State Topologies CPU Memory MB Slots gpu",
        "b b1 active 0 400 / 400 4000 / 4000 4 / 4 0 / 0",
        "a a1 active 1 370 / 400 3616 / 4000 2 / 4 1 / 2",
        "a a2 dead 0 0 / 400 0 / 4000 0 / 4 0 / 0",
        "",
        "c: 3 nodes in 2 racks, ranked by scarcest share.",
        "Available / total: CPU 770 / 1200, Memory MB 7616 / 12000, Slots 6 / 12, gpu 1 / 2",
    ];
    assert_eq!(run.stdout.lines().map(squeeze).collect::<Vec<_>>(), expected);
    assert_eq!(run.stderr, "");
}

#[rstest]
#[case::lost_node("t", "gone", json!({ "s": [1] }), r#"1 worker of "t": there is no node "gone""#, 7)]
#[case::dead_node("t", "a2", json!({ "s": [1] }), r#"node "a2" is dead"#, 7)]
#[case::removed_component("t", "a1", json!({ "old": [0] }), r#"no component "old""#, 7)]
#[case::no_gpu("t", "b1", json!({ "s": [1] }), r#"node "b1" is 0.5 "gpu" short"#, 7)]
#[case::no_file("u", "a1", json!({ "s": [1] }), r#"2 workers of "u": no topology file"#, 8)]
fn workers_that_cannot_be_charged_get_a_warning(
    #[case] name: &str,
    #[case] node: &str,
    #[case] executors: Value,
    #[case] warning: &str,
    #[case] free_slots: u32,
) {
    let command = "cluster --cluster c.toml t.toml --from p.json --format json";
    let run = running(name, node, executors).run(command).exits(0).says(warning);
    assert_eq!(run.json()["available"]["slots"], free_slots);
}

#[rstest]
#[case::no_placement("t.toml", "--from")]
#[case::no_topologies("--from p.json", "PATH")]
#[case::missing_file("t.toml --from lost.json", "lost.json")]
fn bad_usage_is_refused(#[case] arguments: &str, #[case] mention: &str) {
    let sandbox = running("t", "a1", json!({ "s": [1] }));
    sandbox.run(&format!("cluster --cluster c.toml {arguments}")).exits(2).says(mention);
}
