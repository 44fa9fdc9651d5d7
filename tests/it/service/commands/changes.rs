//! Drains, plans, rebalances and their rollouts.

use std::collections::BTreeSet;

use rstest::rstest;
use serde_json::json;

use super::{CLUSTER, Operator, WORDS, column, running, spouts};

/// `words` has an executor on each node, and nothing keeps it so.
fn scattered(tables: &str) -> Operator {
    let lab = running(tables);
    lab.run("kill words").exits(0);
    let words = format!("one_executor_per_worker = true\n{WORDS}");
    lab.write("words.toml", &words).write("wide.toml", &words.replace("cpu = 50", "cpu = 300"));
    lab.run("submit wide.toml --wait").exits(0);
    lab.run("submit words.toml --wait").exits(0);
    assert_eq!(lab.nodes_of("words").len(), 4);
    lab
}

#[test]
fn a_cordon_keeps_work_and_a_drain_moves_it() {
    let lab = running("");
    let home = lab.home();
    lab.prints(&format!("cordon {home}"), 0, &[&format!("Cordoned 1 node: {home}")]);
    assert_eq!(lab.json(&format!("nodes {home}"), 0)["state"], "cordoned");
    assert_eq!(lab.home(), home);

    let drained = lab.json(&format!("drain {home} --wait"), 0);
    assert_eq!(drained, json!({ "nodes": [home], "remaining": {} }));
    assert!(!lab.nodes_of("words").contains(&home));

    lab.prints("uncordon east west", 0, &["Uncordoned 4 nodes"]);
    assert_eq!(column(&lab.json("nodes", 0)["nodes"], "state"), ["active"; 4]);
}

#[test]
fn uncordoning_names_the_nodes_that_the_cluster_file_keeps_closed() {
    let spare = "hosts = 'spare'\ncpu = 100\nmemory_mb = 1024\nslots = 1\nstate = 'cordoned'";
    let lab = running(&format!("[[racks]]\nname = 'attic'\n[[racks.nodes]]\n{spare}\n"));
    lab.run("cordon east").exits(0);
    assert_eq!(lab.run("uncordon east").exits(0).stderr, "");
    lab.run("uncordon east attic").exits(0).says("in the cluster file or a silent agent: spare");
}

#[test]
fn a_drain_with_nowhere_to_go_gives_3_and_stops_nothing() {
    let lab = running("");
    lab.prints("plan --drain east --drain west", 3, &["words would stay on draining nodes"]);
    lab.prints("drain east west --wait", 3, &["Draining 4 nodes", "1 worker of words"]);
    lab.prints("explain words", 0, &["It cannot leave a draining node"]);
    assert_eq!(lab.json("status words", 0)["status"], "placed");

    let home = lab.home();
    lab.prints("status", 0, &["A drain is unfinished", &format!("for 1 worker on {home}")]);
    assert_eq!(lab.json("status", 0)["service"]["undrained"], json!({ home: 1 }));
    lab.run("uncordon east west").exits(0);
    assert_eq!(lab.json("status", 0)["service"]["undrained"], json!({}));
}

#[test]
fn a_plan_of_mixed_changes_does_nothing_until_it_is_applied() {
    let lab = running("");
    lab.write("old.toml", &spouts("old", 1, 10)).write("new.toml", &spouts("new", 1, 10));
    lab.run("submit old.toml --wait").exits(0);
    lab.run("cordon w2").exits(0);
    lab.server.settled();
    let changes =
        "new.toml --scale words count=3 --kill old --drain east --cordon w1 --uncordon w2";
    let apply = format!("rackwise apply 1 --wait --server {}", lab.server.url);
    lab.prints(
        &format!("plan {changes} --server {}", lab.server.url),
        0,
        &["+ new w2:", "- old", &apply],
    );
    assert_eq!(lab.names(), ["old", "words"]);

    let rollout = lab.json("apply 1 --wait", 0);
    assert_eq!(rollout["state"], "done");
    assert_eq!(lab.json("apply 1", 0), rollout);
    assert_eq!(lab.names(), ["new", "words"]);
    assert_eq!(lab.json("status words", 0)["parallelism"]["count"], 3);
    let states = column(&lab.json("nodes", 0)["nodes"], "state");
    assert_eq!(states, ["draining", "draining", "cordoned", "active"]);
}

#[rstest]
#[case::killed("--kill words", "removed")]
#[case::scaled_up("--scale words count=4", "by_topology")]
#[case::scaled_down("--scale words count=1", "by_topology")]
#[case::updated("wide.toml", "by_topology")]
fn the_figures_before_a_plan_are_those_of_what_runs(#[case] change: &str, #[case] list: &str) {
    let lab = scattered("");
    let unchanged = lab.json("plan --uncordon east", 0)["plan"].take();
    let cost = &unchanged["by_topology"][0]["cost_after"];
    assert!(cost.as_f64().unwrap() > 0.0);

    let plan = lab.json(&format!("plan {change}"), 0)["plan"].take();

    assert_eq!(plan["before"], unchanged["after"]);
    assert_eq!(&plan[list][0]["cost_before"], cost);
}

#[test]
fn the_figures_before_a_cluster_edit_are_those_of_the_cluster_in_force() {
    let lab = scattered("");
    let unchanged = lab.json("plan --uncordon east", 0)["plan"].take();
    lab.write("racks.toml", &CLUSTER.replace("e[1-2]", "e1"));
    lab.comes_to_print("status", "`rackwise plan --cluster-edit`");
    assert_eq!(lab.json("plan --cluster-edit", 0)["plan"]["before"], unchanged["after"]);
}

#[test]
fn a_killed_topologys_stops_count_in_the_plan_its_table_and_its_rollout() {
    let lab = scattered("");
    lab.write("old.toml", &spouts("old", 1, 10)).run("submit old.toml --wait").exits(0);
    let rows = ["old (removed) 1 0 - 0.000 - words 2 0", "Restarts: 3 forced, 0 chosen"];
    lab.prints("plan --kill old --drain east", 0, &rows);

    let rollout = lab.json("apply 1 --wait", 0);

    assert_eq!([&rollout["restarts"], &rollout["restarts_done"]], [3, 3]);
    for kind in ["planned", "rollout_planned", "rollout_done"] {
        let event = lab.server.events(kind).pop().unwrap();
        assert!(event["message"].as_str().unwrap().starts_with("3 restarts"), "{event}");
    }
}

#[test]
fn a_stale_plan_is_refused() {
    let lab = running("");
    let id = lab.json("plan --kill words", 0)["id"].take();
    lab.run("scale words count=3 --wait").exits(0);
    lab.run(&format!("apply {id}")).exits(1).says("plan again");
    lab.prints(&format!("plan --show {id}"), 0, &["it cannot be applied"]);
    assert_eq!(lab.names(), ["words"]);
}

#[test]
fn a_plan_that_leaves_a_topology_waiting_gives_3() {
    let lab = running("");
    lab.prints("plan whole.toml", 3, &["whole would be unplaced"]);
    lab.run("apply 1 --wait").exits(3).says("not wholly placed: 1 topology");
}

#[test]
fn a_waiting_cluster_edit_is_confirmed_as_status_says() {
    let lab = running("");
    let home = lab.home();
    let rack = if home.starts_with('e') { "e[1-2]" } else { "w[1-2]" };
    lab.write("racks.toml", &CLUSTER.replace(rack, "x[1-2]"));
    lab.comes_to_print("status", "`rackwise plan --cluster-edit`");
    lab.prints("status", 0, &["it would restart 1 worker of words"]);
    assert_eq!(lab.home(), home);

    let id = lab.json("plan --cluster-edit", 0)["id"].take();
    lab.run(&format!("apply {id} --wait")).exits(0);
    assert_ne!(lab.home(), home);
    assert!(lab.json("status", 0)["service"]["cluster_file"]["waiting_edit"].is_null());
}

#[test]
fn a_rebalance_keeps_to_its_budget() {
    let lab = scattered("");
    let planned = lab.json("plan --rebalance --goal pack --max-restarts 2", 0);
    assert!((1..=2).contains(&planned["plan"]["restarts"]["chosen"].as_u64().unwrap()));
    assert_eq!(lab.json("rebalance --max-restarts 0 --wait", 0)["restarts"], 0);
    assert_eq!(lab.nodes_of("words").len(), 4);
    lab.prints("rebalance --goal pack --wait", 0, &["(rebalance) is done", "by local, for pack"]);
    assert_eq!(lab.nodes_of("words").len(), 1);
}

#[test]
fn a_rollout_is_paused_resumed_and_cancelled() {
    let lab = scattered("[service]\nwave_pause = '1h'");
    let run = lab.run("rebalance --goal pack --max-down 25% --wait --timeout 1s --format json");
    let id = run.exits(1).says("--timeout has passed").json()["id"].take();
    lab.comes_to_print(&format!("rollout show {id}"), "is running: 1 of");
    lab.run("rebalance").exits(1).says("let it finish");

    assert_eq!(lab.json(&format!("rollout pause {id}"), 0)["state"], "paused");
    lab.prints("status", 0, &[&format!("`rackwise rollout resume {id}` carries on")]);
    assert_ne!(lab.json(&format!("rollout resume {id}"), 0)["state"], "paused");
    lab.run(&format!("rollout pause {id}")).exits(0);
    lab.prints(&format!("rollout cancel {id}"), 0, &["is cancelled"]);
    lab.run(&format!("rollout show {id} --wait")).exits(1);
    lab.prints("rollout list", 0, &[&format!("{id} rebalance cancelled")]);
}

#[test]
fn the_nightly_rebalance_is_paused_and_resumed() {
    let lab = running("[rebalance]\nschedule = '0 3 29 2 *'");
    assert_eq!(lab.json("nightly pause --why freeze", 0)["paused"], true);
    lab.prints("status", 0, &["paused until `rackwise nightly resume`"]);
    lab.prints("nightly resume", 0, &["0 3 29 2 *", "-02-29T03:00:00Z"]);
}

#[test]
fn paused_repair_is_resumed_and_a_lost_agent_forgotten() {
    let lab = running("[service]\nheartbeat_every = '500ms'\nlost_after = '2s'");
    let home = lab.home();
    let mut silent = BTreeSet::from(["e1", "e2", "w1", "w2"].map(str::to_owned));
    let survivor = silent.iter().find(|node| **node != home).unwrap().clone();
    silent.remove(&survivor);
    for node in silent {
        lab.server.post(&format!("/v1/agents/{node}/heartbeat"), &json!({})).is(200);
    }
    lab.comes_to_print("status", "`rackwise repair resume`");
    assert_eq!(lab.home(), home);
    lab.prints("repair resume", 0, &["Resumed repair, and gave up 3 silent nodes", &home]);
    lab.prints("repair resume", 0, &["Repair is not paused; nothing changed"]);
    let again = lab.json("repair resume", 0);
    assert_eq!([&again["repair_paused"], &again["given_up"]], [&json!(false), &json!([])]);
    lab.comes_to_print("status words", &survivor);

    lab.prints(&format!("forget-agent {home}"), 0, &["Forgot the agent", &home]);
    lab.prints(&format!("forget-agent {home}"), 0, &["has no agent; nothing changed"]);
    lab.prints(&format!("nodes {home}"), 0, &["active none"]);
}
