//! The options, output and exit status of `rackwise schedule`.

use rstest::rstest;
use serde_json::Value;

use crate::support::{Run, Sandbox};

const SCHEDULE: &str = "schedule --cluster cluster.toml topologies";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let rack = |name| {
        format!(
            "[[racks]]\nname = '{name}'\nnodes = [{{ hosts = '{name}[1-3]', cpu = 200, memory_mb = 4096, slots = 4 }}]\n"
        )
    };
    sandbox.write("cluster.toml", ["east", "west"].map(rack).concat()).write(
        "topologies/words.toml",
        "name = 'words'
        spouts = [{ id = 'read', parallelism = 4 }]
        bolts = [{ id = 'count', parallelism = 8 }]
        streams = [{ from = 'read', to = 'count' }]",
    );
    sandbox
}

fn without_stats(run: Run) -> Value {
    let mut result = run.exits(0).json();
    result.as_object_mut().unwrap().remove("stats").unwrap();
    result
}

#[rstest]
#[case::defaults("")]
#[case::fast("--effort fast --seed 7")]
#[case::resource_aware("--strategy resource-aware --executor-order proximity --rack-order average")]
#[case::round_robin("--strategy ROUND_ROBIN")]
fn what_it_writes_is_what_it_prints_and_scores_the_same(#[case] options: &str) {
    let sandbox = sandbox();
    let run = sandbox.run(&format!("{SCHEDULE} {options} --format json --out p.json")).exits(0);
    assert_eq!(sandbox.read("p.json"), run.stdout);
    let placed = run.json();
    assert!(placed["stats"]["schedule_ms"].as_f64().unwrap() > 0.0);
    let score =
        "score --cluster cluster.toml topologies --placement p.json --workers --format json";
    let scored = sandbox.run(score).exits(0).json();
    assert_eq!(scored["topologies"], placed["topologies"]);
    assert_eq!(scored["summary"], placed["summary"]);
}

#[test]
fn the_strategy_option_reaches_the_scheduler() {
    let nodes = |strategy| {
        let run = sandbox().run(&format!("{SCHEDULE} --format json --strategy {strategy}"));
        without_stats(run)["topologies"][0]["figures"]["nodes"].as_u64().unwrap()
    };
    assert!(nodes("round-robin") > nodes("resource-aware"));
}

#[test]
fn the_thread_count_changes_nothing() {
    let sandbox = sandbox();
    let on = |threads| {
        let mut command = sandbox.command(&format!("{SCHEDULE} --format json --seed 3"));
        without_stats(Run::of(command.env("RAYON_NUM_THREADS", threads)))
    };
    assert_eq!(on("1"), on("4"));
}

#[test]
fn a_topology_that_cannot_fit_gives_3_and_its_reason() {
    let sandbox = sandbox();
    sandbox.write("topologies/huge.toml", "name = 'huge'\nspouts = [{ id = 'hog', cpu = 201 }]");
    let table = sandbox.run(&format!("{SCHEDULE} --workers --out p.json")).exits(3).stdout;
    for text in
        ["huge is unplaced:", "hog", "Workers of words:", "1 placed, 0 degraded, 1 unplaced"]
    {
        assert!(table.contains(text), "no {text:?} in:\n{table}");
    }
    assert!(sandbox.read("p.json").contains(r#""reason": "#));
}

#[test]
fn a_typo_gives_2_and_leaves_the_old_placement() {
    let sandbox = sandbox();
    sandbox.write("p.json", "old").write("topologies/bad.toml", "name = 'bad'\nspuots = []");
    let run = sandbox.run(&format!("{SCHEDULE} --out p.json")).exits(2).says("bad.toml");
    assert_eq!((run.stdout.as_str(), sandbox.read("p.json").as_str()), ("", "old"));
}

#[test]
fn a_file_that_cannot_be_written_gives_1_and_the_result_is_still_printed() {
    let run = sandbox().run(&format!("{SCHEDULE} --format json --out absent/p.json"));
    let run = run.exits(1).says("cannot write `absent/p.json`");
    assert_eq!(run.json()["topologies"][0]["status"], "placed");
}
