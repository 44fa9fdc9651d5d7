//! What heartbeats, and their absence, lead to.

use rstest::rstest;
use serde_json::json;

use super::{Server, eventually, racks, workers};
use crate::support::Sandbox;

/// Rounds every 50 ms, and silence that never matters.
const BRISK: &str = "[service]\nheartbeat_every = '50ms'\nlost_after = '1h'\n";
const IMPATIENT: &str = "[service]\nheartbeat_every = '50ms'\nlost_after = '3s'\n";

#[test]
fn a_node_that_stops_reporting_a_port_loses_only_that_worker() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &(racks(&[("r1", "a")]) + IMPATIENT));
    let report_until = |ports: &[u16], slots: u64| {
        eventually(|| {
            server.beat_with("a", "running", &json!({ "ports": ports }));
            let node = server.get("/v1/nodes/a");
            if node["slots"] == slots { Ok(()) } else { Err(node.to_string()) }
        })
    };
    report_until(&[1, 2], 2);
    server.submit("t", &workers("t", 2));
    let launch_on_2 = || {
        server.get("/v1/agents/a/assignments")["workers"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["port"] == 2)
            .cloned()
    };
    let before = launch_on_2().unwrap();
    report_until(&[1, 2, 3], 3);

    server.beat_with("a", "running", &json!({ "ports": [2, 3] }));
    assert_eq!(server.slots("t"), [("a".into(), 1), ("a".into(), 2)]);
    report_until(&[2, 3], 2);
    eventually(|| {
        server.beat_with("a", "running", &json!({ "ports": [2, 3] }));
        let slots = server.slots("t");
        if slots == [("a".into(), 2), ("a".into(), 3)] { Ok(()) } else { Err(format!("{slots:?}")) }
    });
    assert_eq!(launch_on_2(), Some(before));
}

#[test]
fn workers_that_are_slow_to_start_keep_their_slots() {
    let sandbox = Sandbox::new();
    let server = Server::on(
        &sandbox,
        &(racks(&[("r1", "a"), ("r2", "b")]).replace("slots = 4", "slots = 2") + BRISK),
    );
    server.enlist(&["a", "b"]);
    server.submit("slow", &workers("slow", 4));
    let assigned = || {
        ["a", "b"]
            .map(|node| server.get(&format!("/v1/agents/{node}/assignments"))["workers"].clone())
    };
    let before = assigned();
    assert_eq!(server.submit("later", &workers("later", 1))["status"], "unplaced");
    server.for_rounds(12, || {
        ["a", "b"].iter().for_each(|node| server.beat(node, "starting"));
        assert_eq!(assigned(), before);
    });
    assert_eq!(server.get("/v1/topologies/slow")["workers_up"], 0);
    server.obey_until(&["a", "b"], "/v1/topologies/slow", |it| it["workers_up"] == 4);
    assert_eq!(assigned(), before);
}

#[test]
fn a_launch_that_takes_too_long_has_failed() {
    let sandbox = Sandbox::new();
    let server =
        Server::on(&sandbox, &(racks(&[("r1", "a")]) + BRISK + "launch_timeout = '200ms'"));
    server.enlist(&["a"]);
    server.submit("t", &workers("t", 1));
    let failure = eventually(|| {
        server.beat("a", "starting");
        server.events("launch_failed").pop().ok_or_else(String::new)
    });
    assert!(failure["message"].as_str().unwrap().contains("launch_timeout"));
}

#[test]
fn a_replacement_that_fails_to_launch_leaves_the_other_workers_running() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &(racks(&[("r1", "n[1-2]")]) + BRISK));
    server.enlist(&["n1", "n2"]);
    server.post("/v1/cordon", &json!({ "places": ["n2"] })).is(200);
    server.submit("t", &workers("t", 4));
    server.post("/v1/uncordon", &json!({ "places": ["n2"] })).is(200);
    let before = server.get("/v1/agents/n1/assignments")["workers"].clone();
    server.submit("t", &workers("t", 5));
    server.beat("n2", "failed");
    server.until("/v1/events?kind=launch_failed", |page| page["items"][0].is_object());
    server.obey_until(&["n1", "n2"], "/v1/topologies/t", |it| it["workers_up"] == 5);
    assert_eq!(server.get("/v1/agents/n1/assignments")["workers"], before);
}

#[rstest]
#[case::stale("stale_after = '300ms'", "stale")]
#[case::lagging("max_unacknowledged = 1", "lagging")]
fn an_unhealthy_node_keeps_its_workers_and_gets_no_more(
    #[case] setting: &str,
    #[case] exclusion: &str,
) {
    let sandbox = Sandbox::new();
    let server = Server::on(
        &sandbox,
        &format!("{}{BRISK}[scheduling.health]\n{setting}", racks(&[("r1", "a")])),
    );
    server.submit("old", &workers("old", 2));
    server.post("/v1/agents/a/heartbeat", &json!({})).is(200);
    server.until("/v1/nodes/a", |node| node["excluded"] == exclusion);
    assert!(
        server.submit("new", &workers("new", 1))["reason"].as_str().unwrap().contains(exclusion)
    );
    assert_eq!(server.slots("old").len(), 2);
    server.obey_until(&["a"], "/v1/topologies/new", |it| it["status"] == "placed");
}

#[test]
fn measured_load_keeps_work_off_a_hot_node() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &(racks(&[("r1", "n[1-2]")]) + BRISK));
    server.enlist(&["n1", "n2"]);
    server.for_rounds(3, || {
        server.beat_with("n1", "running", &json!({ "used": { "cpu": 390, "memory_mb": 100 } }))
    });
    server.submit("t", &workers("t", 2));
    assert_eq!(server.layout("t", ["n1", "n2"]), [0, 2]);
    server
        .post("/v1/agents/n1/heartbeat", &json!({ "used": { "cpu": -1, "memory_mb": 1 } }))
        .refuses("invalid", "negative");
}

const FIVE: [&str; 5] = ["n1", "n2", "n3", "n4", "n5"];

/// One worker on each of five nodes with agents.
fn spread_over_five(sandbox: &Sandbox) -> Server {
    let server = Server::on(sandbox, &(racks(&[("r1", "n[1-5]")]) + IMPATIENT));
    server.enlist(&FIVE);
    server.submit("t", &(workers("t", 5) + "prefer_spread = 'node'"));
    assert_eq!(server.layout("t", FIVE), [1; 5]);
    server
}

#[test]
fn the_loss_of_most_nodes_pauses_repair_until_they_return() {
    let sandbox = Sandbox::new();
    let server = spread_over_five(&sandbox);
    server.obey_until(&FIVE[..2], "/v1/status", |it| {
        it["repair_paused"] == true && it["nodes"]["cordoned"] == 3
    });
    server.post("/v1/rebalance", &json!({})).refuses("conflict", "repair is paused");
    server.for_rounds(5, || FIVE[..2].iter().for_each(|node| server.beat(node, "running")));
    assert_eq!(server.layout("t", FIVE), [1; 5]);

    // The one that stays away is an ordinary loss.
    server.obey_until(&FIVE[..4], "/v1/status", |it| {
        it["nodes"]["dead"] == 1 && it["settled"] == true
    });
    let layout = server.layout("t", FIVE);
    assert!(layout[4] == 0 && layout.iter().sum::<usize>() == 5, "{layout:?}");
    assert_eq!(server.events("changed").len(), 1);
}

#[test]
fn an_admin_can_accept_the_loss_of_most_nodes_and_forget_an_agent() {
    let sandbox = Sandbox::new();
    let server = spread_over_five(&sandbox);
    server.obey_until(&FIVE[..2], "/v1/status", |it| it["nodes"]["cordoned"] == 3);
    assert_eq!(server.call("POST", "/v1/repair/resume").is(200).json()["nodes"]["dead"], 3);
    server.obey_until(&FIVE[..2], "/v1/status", |it| it["settled"] == true);
    assert_eq!(server.layout("t", FIVE)[2..], [0; 3]);

    sandbox.run(&format!("forget-agent n5 --server {}", server.url)).exits(0);
    assert_eq!(server.get("/v1/nodes/n5")["state"], "active");
}

#[test]
fn a_restart_makes_no_node_look_dead_and_revives_none() {
    let sandbox = Sandbox::new();
    let server = spread_over_five(&sandbox);
    server.obey_until(&FIVE[..4], "/v1/status", |it| {
        it["nodes"]["dead"] == 1 && it["settled"] == true
    });
    let before = server.slots("t");
    drop(server);
    let server = Server::on(&sandbox, &(racks(&[("r1", "n[1-5]")]) + BRISK));
    server.for_rounds(5, || {});
    let nodes = &server.settled()["nodes"];
    assert_eq!((&nodes["active"], &nodes["dead"]), (&json!(4), &json!(1)));
    assert_eq!(server.slots("t"), before);
}

#[test]
fn a_waiting_poll_is_answered_when_the_assignments_change() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "a")]));
    let held = server.get("/v1/agents/a/assignments")["revision"].clone();
    let polled = std::thread::scope(|scope| {
        let poll =
            scope.spawn(|| server.get(&format!("/v1/agents/a/assignments?after={held}&wait=25")));
        server.submit("t", &(workers("t", 1) + "off_heap_mb = 64"));
        poll.join().unwrap()
    });
    let worker = &polled["workers"][0];
    assert_eq!([&worker["cpu"], &worker["heap_mb"], &worker["off_heap_mb"]], [10.0, 128.0, 64.0]);
}

#[test]
fn a_node_is_lost_however_short_lost_after_is() {
    let sandbox = Sandbox::new();
    let brief = IMPATIENT.replace("'3s'", "'200ms'");
    let server = Server::on(&sandbox, &(racks(&[("r1", "n[1-3]")]) + &brief));
    server.enlist(&["n1"]);
    server.until("/v1/nodes/n1", |node| node["state"] == "dead");
}

#[test]
fn a_failure_in_a_first_heartbeat_counts() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &(racks(&[("r1", "a")]) + BRISK));
    server.submit("t", &workers("t", 1));
    server.beat("a", "failed");
    server.until("/v1/events?kind=launch_failed", |page| page["items"][0].is_object());
}
