//! `rackwise graph`

use rstest::rstest;
use serde_json::{Value, json};

use crate::service::{Server, racks, workers};
use crate::support::Sandbox;

const WORDS: &str = "name = 'words'
ackers = 0
spouts = [{ id = 'read' }]
bolts = [{ id = 'count', parallelism = 10, tasks = 20 }]
streams = [{ from = 'read', to = 'count', grouping = 'fields', rate = 500 }]
";
const PLACED: &str = "graph topologies/words.toml --cluster racks.toml --from now.json";

fn files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", racks(&[("east", "e[1-4]"), ("west", "w1")]));
    sandbox.write("topologies/words.toml", WORDS);
    sandbox.write("topologies/other.toml", workers("other", 1));
    sandbox
}

/// `read` is on e1:6700, and `count` has these executors in these slots.
fn running(counts: &[(&str, u16, &[u32])]) -> Sandbox {
    let worker = |(node, port, numbers): &(&str, u16, &[u32])| json!({ "node": node, "port": port, "executors": { "count": numbers } });
    let mut workers: Vec<Value> = counts.iter().map(worker).collect();
    workers[0]["executors"]["read"] = json!([0]);
    let entry = json!({ "name": "words", "status": "placed", "workers": workers });
    let sandbox = files();
    sandbox.write("now.json", json!({ "topologies": [entry] }).to_string());
    sandbox
}

#[track_caller]
fn assert_has(dot: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(dot.contains(part), "no {part} in:\n{dot}"));
}

#[rstest]
#[case::file("graph topologies/words.toml")]
#[case::name_in_a_folder("graph words topologies")]
#[case::file_among_others("graph topologies/words.toml topologies")]
fn without_a_cluster_it_has_components_and_streams(#[case] command: &str) {
    let dot = files().run(command).exits(0).stdout;
    let count = r#"c1 [label="count\l" + "bolt, 10 executors\l","#;
    assert_has(&dot, &[r#"label="words""#, count, r#"c0 -> c1 [label=" fields, 500/s \l","#]);
    assert!(!dot.contains("same worker"), "{dot}");
}

#[test]
fn a_stream_is_divided_by_how_far_its_tuples_travel() {
    let sandbox = running(&[
        ("e1", 6700, &[0, 1, 2, 3]),
        ("e1", 6701, &[4]),
        ("e2", 6700, &[5, 6]),
        ("w1", 6700, &[7, 8, 9]),
    ]);
    assert_has(
        &sandbox.run(PLACED).exits(0).stdout,
        &[
            "words: 4 workers on 3 nodes in 2 racks",
            r#""east: 7\l" + "    e1: 5\l" + "    e2: 2\l" + "west: 3\l" + "    w1: 3\l""#,
            "40.0% same worker",
            "10.0% same node",
            "20.0% same rack",
            "30.0% other rack",
            "#2474cf;0.1000:#eda000;0.2000:#8a1c00;0.3000:#9aa7b7\"",
        ],
    );
}

#[test]
fn many_nodes_are_counted_unless_asked_for() {
    let sandbox = running(&[
        ("e1", 6700, &[0, 1, 2, 3, 4, 5]),
        ("e2", 6700, &[6]),
        ("e3", 6700, &[7]),
        ("e4", 6700, &[8]),
        ("w1", 6700, &[9]),
    ]);
    assert_has(&sandbox.run(PLACED).exits(0).stdout, &["east: 9 on 4 nodes"]);
    assert_has(&sandbox.run(&format!("{PLACED} --nodes")).exits(0).stdout, &["e4: 1"]);
}

#[test]
fn what_is_not_whole_says_so_and_has_no_distances() {
    let sandbox = running(&[("e1", 6700, &[0, 1, 2]), ("gone", 6700, &[3, 4, 5, 6, 7, 8, 9])]);
    let dot = sandbox.run(PLACED).exits(3).says("the cluster lacks: gone").stdout;
    assert_has(&dot, &["words: degraded", "3 of 10 executors"]);
    assert!(!dot.contains("same worker"), "{dot}");
    let absent = sandbox.run("graph other topologies --cluster racks.toml --from now.json");
    assert_has(&absent.exits(3).stdout, &["other: unplaced"]);
}

#[test]
fn without_a_placement_it_draws_what_schedule_would_place() {
    let (sandbox, inputs) = (files(), "--cluster racks.toml topologies");
    sandbox.run(&format!("schedule {inputs} --strategy round-robin --out now.json")).exits(0);
    let drawn = |flags: &str| sandbox.run(&format!("graph words {inputs} {flags}")).exits(0).stdout;
    assert_eq!(drawn("--strategy round-robin"), drawn("--from now.json"));
}

#[test]
fn the_service_gives_the_same_drawing_as_its_files_even_after_scaling() {
    let sandbox = files();
    let server = Server::again(&sandbox);
    let ask = |command: &str| sandbox.run(&format!("{command} --server {}", server.url));
    ask("submit topologies --wait").exits(0);
    ask("scale words count=20 --wait").exits(0);
    sandbox.write("now.json", ask("placement --format json").exits(0).stdout);
    sandbox.write("topologies/words.toml", WORDS.replace("= 10", "= 20"));
    assert_eq!(ask("graph words").exits(0).stdout, sandbox.run(PLACED).exits(0).stdout);
    ask("graph absent").exits(2);
}

#[test]
fn names_stay_text() {
    let topology = r#"name = 'a"]; b\'
spouts = [{ id = '<b>{x|y} \N &lt;' }]"#;
    let dot = Sandbox::new().write("t.toml", topology).run("graph t.toml").exits(0).stdout;
    assert_has(&dot, &[r#"label="a\"]; b\\","#, r#"c0 [label="<b>{x|y} \\N &amp;lt;\l" + "#]);
}

#[rstest]
#[case::mistyped_file("wrods.toml", "cannot read `wrods.toml`")]
#[case::mistyped_name("wrods topologies", "did you mean `words`?")]
#[case::whole_folder("topologies/", "put the name of one before it: other, words")]
#[case::name_without_files("words --cluster racks.toml", "its name and then its folder")]
#[case::placement_without_cluster("topologies/words.toml --from now.json", "--cluster")]
#[case::search_without_cluster("topologies/words.toml --seed 1", "--cluster")]
#[case::both_forms("words topologies --server http://127.0.0.1:0", "cannot be used with")]
fn a_mistake_is_bad_usage(#[case] arguments: &str, #[case] message: &str) {
    assert_eq!(files().run(&format!("graph {arguments}")).exits(2).says(message).stdout, "");
}
