//! Summaries, comparisons and event files.

use rstest::rstest;
use serde_json::{Value, json};

use super::{attempt, job, nodes, simulate};
use crate::support::{Sandbox, repository, text_of};

#[test]
fn the_figures_are_those_worked_out_on_paper() {
    // `a` has both nodes for 30 s, and `b` then takes one for a minute. The evicted copy starts
    // again at 60 s, and ends at 120 s: 210 of 240 node-seconds are taken.
    let power = "[[power]]\nidle_watts = 100\npeak_watts = 300\nempty_watts = 10\n";
    let run = simulate(
        &nodes("r", 2),
        &(job("a", "a", "count = 2") + &job("b", "b", "earliest = 30") + power),
    );
    assert_eq!(run.summary["simulated_seconds"], 120.0);
    assert_eq!(
        ["/succeeded", "/preemptions", "/utilisation/cpu"].map(|it| run.overall(it)),
        [3.0, 1.0, 0.875]
    );
    assert_eq!(
        run.summary["overall"]["wait_seconds"],
        json!({ "mean": 7.5, "p50": 0.0, "p95": 30.0, "max": 30.0 })
    );
    assert!((run.overall("/energy_kwh") * 3.6e6 - (210.0 * 300.0 + 30.0 * 10.0)).abs() < 1e-3);
    let b = &run.summary["owners"][1];
    assert_eq!(
        (&b["owner"], &b["shares"]["default"]),
        (&json!("b"), &json!({ "fair": 0.25, "actual": 0.25 }))
    );
    assert!((b["energy_kwh"].as_f64().unwrap() * 3.6e6 - 60.0 * 200.0).abs() < 1e-3);
}

#[test]
fn what_still_waits_at_the_end_counts_and_weights_can_be_tried() {
    let owners = "duration = 1000\n[[owners]]\nname = 'a'\nweight = 3\n";
    let jobs = ["a", "b"].map(|owner| job(owner, owner, "count = 4\nruntime = 'endless'")).concat();
    let run = simulate(&nodes("r", 4), &(owners.to_owned() + &jobs));
    assert_eq!([0, 1].map(|owner| run.summary["owners"][owner]["running_at_end"].clone()), [3, 1]);
    assert_eq!(["/waiting_at_end", "/wait_seconds/max"].map(|it| run.overall(it)), [4.0, 1000.0]);
}

#[test]
fn arrivals_and_runtimes_have_the_means_that_are_asked_for() {
    let template =
        job("a", "a", "arrivals_per_hour = 10\nruntime = { minimum = 60, tail_mean = 120 }");
    let run = simulate(&nodes("r", 8), &("duration = '100h'\n".to_owned() + &template));
    let arrivals = run.overall("/submitted");
    assert!((900.0..1100.0).contains(&arrivals), "{arrivals}");
    assert!((168.0..192.0).contains(&(run.overall("/running_seconds") / arrivals)));
}

#[test]
fn nothing_arrives_as_the_run_ends() {
    let daily = job("a", "a", "repeat = { period = '1 day' }");
    let run = simulate(&nodes("r", 1), &("duration = '7 days'\n".to_owned() + &daily));
    assert_eq!(["/submitted", "/succeeded"].map(|it| run.overall(it)), [7.0, 7.0]);
}

#[test]
fn the_end_of_an_outage_says_which_kind_has_ended() {
    let outages = "[[outages]]\nplaces = 'r'\nat = 5\nlasts = 20\n\
                   [[outages]]\nplaces = 'r'\nkind = 'silent'\nat = 1\nlasts = 10\n";
    let run = simulate(&nodes("r", 1), &(job("a", "a", "") + outages));
    let ends = run.events.iter().filter(|it| it["event"] == "node_up");
    let details: Vec<&str> = ends.map(|it| it["detail"].as_str().unwrap()).collect();
    assert_eq!(details, ["no longer silent", "no longer down"]);
}

fn example(sandbox: &Sandbox, flags: &str) -> Value {
    let [cluster, workload] = ["racks/example.toml", "workloads/example.toml"].map(repository);
    let command = format!(
        "simulate --cluster {} {} --effort fast --format json {flags}",
        cluster.display(),
        workload.display()
    );
    let mut summary = sandbox.run(&command).exits(0).json();
    summary["stats"].take();
    summary
}

#[test]
fn the_example_repeats_for_a_seed_alone_or_in_a_comparison() {
    let sandbox = Sandbox::new();
    let (first, again) = (
        example(&sandbox, "--seed 1 --events 1.jsonl --verify"),
        example(&sandbox, "--seed 1 --events 2.jsonl"),
    );
    assert!(first == again && sandbox.read("1.jsonl") == sandbox.read("2.jsonl"));
    assert!(
        first["outages"].as_u64() > Some(1)
            && first["overall"]["utilisation"]["gpu"].as_f64() > Some(0.0)
    );
    let compared = example(&sandbox, "--seed 1 --seeds 2");
    assert_eq!(compared["runs"][0]["overall"], first["overall"]);
    assert_ne!(compared["runs"][1]["overall"], first["overall"]);
    sandbox.run(&format!("validate {}", repository("workloads").display())).exits(0);
}

#[test]
fn clusters_and_strategies_are_compared_on_the_same_arrivals() {
    let workload = job("a", "a", "count = 20\narrivals_per_hour = 50");
    let (sandbox, _) = attempt(&nodes("r", 1), &workload, "");
    sandbox.write("larger.toml", nodes("r", 20));
    let command = "simulate --cluster racks.toml --cluster larger.toml work.toml --strategy traffic,round-robin --seed 1,2,3";
    let table = sandbox.run(command).exits(0).stdout;
    assert!(
        table.contains("larger.toml") && table.contains("round-robin") && table.contains("20 ± 0"),
        "{table}"
    );
    let result = sandbox.run(&format!("{command} --format json")).exits(0).json();
    let waits =
        [0, 1, 2, 3].map(|it| result["comparison"][it]["figures"]["wait_mean_seconds"].clone());
    assert!(
        waits[0] == waits[1]
            && waits[0]["deviation"].as_f64() > Some(0.0)
            && waits[2]["max"] == 0.0,
        "{waits:?}"
    );
    sandbox.run(&format!("{command} --events log.csv")).exits(2).says("one run");
}

#[test]
fn names_stay_text_in_csv() {
    let (sandbox, run) = attempt(&nodes("r", 1), &job("a", "=SUM(1,2)", ""), "--events log.csv");
    assert!(run.exits(0).stdout.contains("Fair share"));
    let log = sandbox.read("log.csv");
    let lines: Vec<&str> = log.lines().take(2).collect();
    assert_eq!(
        lines,
        ["seconds,event,topology,owner,node,detail", "0.0,submitted,a,\"'=SUM(1,2)\",,"]
    );
    sandbox
        .run("simulate --cluster racks.toml work.toml --events work.toml")
        .exits(2)
        .says("overwrite");
}

#[test]
fn it_starts_from_a_real_placement_without_moving_it() {
    let sandbox = Sandbox::new();
    let [cluster, topologies] =
        ["racks/example.toml", "topologies"].map(|it| repository(it).display().to_string());
    let placed = sandbox
        .run(&format!(
            "schedule --cluster {cluster} {topologies} --strategy round-robin --format json"
        ))
        .exits(0);
    sandbox.write("now.json", &placed.stdout);
    sandbox.write(
        "work.toml",
        format!("duration = '1h'\n[[templates]]\ntopology = '{topologies}'\nruntime = 'endless'"),
    );
    let command =
        format!("simulate --cluster {cluster} work.toml --from now.json --verify --format json");
    let overall = &sandbox.run(&command).exits(0).json()["overall"];
    assert!(
        (overall["network_cost"].as_f64().unwrap()
            - placed.json()["summary"]["cost"].as_f64().unwrap())
        .abs()
            < 1e-9
    );
    assert!(
        overall["running_at_end"] == 4
            && overall["forced_restarts"] == 0
            && overall["wait_seconds"]["max"] == 0.0
    );

    sandbox
        .write("work.toml", job("a", "a", "").replace("3200", "10"))
        .run(&command)
        .exits(2)
        .says("no template has that id");
}

#[rstest]
#[case::one_run("", 1, "gpu reserved 25.0% 25.0% Preemptions")]
#[case::a_comparison("--cluster racks.toml", 1, "gpu reserved 25.0% 25.0% Preemptions")]
#[case::with_a_cluster_that_lacks_it("--cluster plain.toml", 0, "gpu reserved - 0.0% Preemptions")]
fn custom_resources_follow_memory_in_every_table(
    #[case] first: &str,
    #[case] gpus: u32,
    #[case] row: &str,
) {
    let sandbox = Sandbox::new();
    let cluster = nodes("r", 1).replace("slots = 4", "slots = 4, resources = { gpu = 4 }");
    let request =
        if gpus > 0 { format!("resources = {{ gpu = {gpus} }}") } else { "cpu = 1".into() };
    let work = job("j", "a", "count = 1").replace("cpu = 3200", &request);
    sandbox.write("racks.toml", cluster).write("plain.toml", nodes("r", 1));
    sandbox.write("work.toml", format!("duration = '1m'\n{work}"));

    let command = format!("simulate {first} --cluster racks.toml work.toml --report r.html");
    let table = sandbox.run(&command).exits(0).stdout;

    for text in [table, sandbox.read("r.html")].map(|it| text_of(&it)) {
        assert!(text.split_once("Memory reserved").unwrap().1.contains(row), "{text}");
    }
}
