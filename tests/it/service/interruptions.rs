//! Changes that arrive while workers are on the move.

use rstest::rstest;
use serde_json::json;

use super::rollouts::{BOTH, SERVICE, lopsided, start_balancing};
use super::{Server, racks, workers};
use crate::support::Sandbox;

#[rstest]
#[case::paused("pause")]
#[case::cancelled("cancel")]
fn an_executor_is_not_restarted_until_its_stopped_worker_has_exited(#[case] verb: &str) {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    server.call("POST", &format!("{path}/{verb}")).is(200);
    server.for_rounds(4, || server.beat("n2", "running"));
    assert_eq!(server.layout("t", BOTH), [3, 0]);
    server.obey_until(&BOTH, "/v1/topologies/t", |it| it["workers_up"] == 4);
}

/// One worker on each node, launched together.
fn a_pair(sandbox: &Sandbox) -> Server {
    let server = Server::on(sandbox, &(racks(&[("r1", "n[1-2]")]) + SERVICE));
    server.enlist(&BOTH);
    server.submit("t", &(workers("t", 2) + "max_per_node = 1"));
    server
}

fn fail_on_n2(server: &Server) {
    server.beat("n2", "failed");
    server.until("/v1/events?kind=launch_failed", |page| page["items"][0].is_object());
}

#[test]
fn a_failed_first_launch_is_tried_again_once_the_other_workers_have_exited() {
    let sandbox = Sandbox::new();
    let server = a_pair(&sandbox);
    fail_on_n2(&server);
    server.for_rounds(4, || server.beat("n2", "running"));
    assert_eq!(server.slots("t"), []);
    server.obey_until(&BOTH, "/v1/topologies/t", |it| it["workers_up"] == 2);
}

#[test]
fn a_worker_that_has_run_and_cannot_start_again_takes_no_others_with_it() {
    let sandbox = Sandbox::new();
    let server = a_pair(&sandbox);
    server.for_rounds(3, || BOTH.iter().for_each(|node| server.beat(node, "running")));
    let before = server.get("/v1/agents/n1/assignments")["workers"].clone();
    fail_on_n2(&server);
    server.obey_until(&BOTH, "/v1/topologies/t", |it| it["workers_up"] == 2);
    assert_eq!(server.get("/v1/agents/n1/assignments")["workers"], before);
}

#[test]
fn a_topology_whose_only_worker_is_moving_cannot_be_cancelled() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &(racks(&[("r1", "n[1-2]")]) + SERVICE));
    server.enlist(&BOTH);
    server.submit("t", &workers("t", 1));
    server.post("/v1/drain", &json!({ "places": [server.slots("t")[0].0] })).is(200);
    server.until("/v1/status", |it| it["workers"] == 0);
    server.call("POST", "/v1/topologies/t/cancel").refuses("conflict", "is running");
}

#[test]
fn a_node_is_not_removed_until_its_drain_has_ended() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    server.post("/v1/drain", &json!({ "places": ["n1"] })).is(200);
    server.until("/v1/status", |it| it["workers"] == 3);
    sandbox.write("racks.toml", racks(&[("r1", "n2")]) + SERVICE);
    let status = server.until("/v1/status", |it| {
        it["cluster_file"]["waiting_edit"].is_object() || it["nodes"]["draining"] == 0
    });
    assert_eq!(
        status["cluster_file"]["waiting_edit"],
        json!({ "restarts": 4, "topologies": ["t"] })
    );
    server.obey_until(&BOTH, "/v1/nodes/n2", |node| node["worker_count"] == 4);
    server.until("/v1/status", |it| it["nodes"]["draining"] == 0);
}

#[test]
fn a_rebalance_stands_still_while_repair_is_paused() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    sandbox.write("racks.toml", sandbox.read("racks.toml").replace("'1h'", "'1s'"));
    server.until("/v1/status", |it| it["nodes"]["cordoned"] == 2);
    assert_eq!(server.get(&path)["state"], "planning");
    sandbox.write("racks.toml", sandbox.read("racks.toml").replace("'1s'", "'1h'"));
    server.obey_until(&BOTH, &path, |it| it["state"] == "done");
    assert_eq!(server.slots("t").len(), 4);
}

#[test]
fn an_applied_plan_starts_no_worker_against_a_rule_that_was_tolerated() {
    let sandbox = Sandbox::new();
    let labelled = |disks: [&str; 3]| {
        let rack = |(name, disk): (&str, &str)| {
            racks(&[(&format!("r{name}"), name)]) + &format!("labels = {{ disk = '{disk}' }}\n")
        };
        ["a", "b", "c"].into_iter().zip(disks).map(rack).collect::<String>()
    };
    let server = Server::on(&sandbox, &labelled(["ssd", "hdd", "hdd"]));
    server.submit("t", &format!("selector = {{ disk = 'ssd' }}\n{}", workers("t", 1)));
    sandbox.write("racks.toml", labelled(["hdd", "hdd", "ssd"]));
    server.until("/v1/status", |it| it["cluster_file"]["broken_rules"][0].is_string());
    server.settled();
    server.post("/v1/plans", &json!({ "drain": ["a"], "cordon": ["c"] })).is(201);
    server.call("POST", "/v1/plans/1/apply").is(200);
    server.settled();
    assert_eq!(server.layout("t", ["b"]), [0]);
    server.post("/v1/uncordon", &json!({ "places": ["c"] })).is(200);
    assert_eq!(server.settled()["cluster_file"]["broken_rules"], json!([]));
    assert_eq!(server.layout("t", ["a", "b", "c"]), [0, 0, 1]);
}

#[rstest]
#[case::at_once(1, false)]
#[case::twice_over(2, false)]
#[case::after_a_restart(1, true)]
fn a_topology_that_is_submitted_again_waits_for_its_killed_workers(
    #[case] kills: usize,
    #[case] restarts: bool,
) {
    let sandbox = Sandbox::new();
    let mut server = lopsided(&sandbox, "");
    server.post("/v1/cordon", &json!({ "places": ["n1"] })).is(200);
    for _ in 0..kills {
        server.call("DELETE", "/v1/topologies/t").is(200);
        if restarts {
            server.kill();
            server = Server::again(&sandbox);
        }
        server.put("t", &workers("t", 2)).is(201);
        server.until("/v1/topologies/t", |it| it["pending_steps"] == 2);
    }
    server.for_rounds(4, || server.beat("n2", "running"));
    assert_eq!(server.layout("t", BOTH), [0, 0]);
    let awaited = "it waits for the worker of `t` on n1:6700 and 3 more to stop";
    let status = sandbox.run(&format!("status --server {}", server.url)).exits(0).stdout;
    assert!(status.contains(awaited), "{status}");
    server.obey_until(&BOTH, "/v1/topologies/t", |it| it["workers_up"] == 2);
}

#[test]
fn killed_workers_that_never_exit_are_waited_for_until_launch_timeout() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "launch_timeout = '1500ms'");
    server.post("/v1/cordon", &json!({ "places": ["n1"] })).is(200);
    server.call("DELETE", "/v1/topologies/t").is(200);
    server.put("t", &workers("t", 2)).is(201);
    server.obey_until(&["n2"], "/v1/topologies/t", |it| it["workers_up"] == 2);
}

#[test]
fn only_the_topology_itself_waits_for_its_killed_workers() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    server.post("/v1/cordon", &json!({ "places": ["n1"] })).is(200);
    server.call("DELETE", "/v1/topologies/t").is(200);
    server.settled();
    let both = [workers("t", 2), workers("other", 1)];
    server.post("/v1/plans", &json!({ "submit": both })).is(201);

    server.call("POST", "/v1/plans/1/apply").is(200);

    server.obey_until(&["n2"], "/v1/topologies/other", |it| it["workers_up"] == 1);
    assert_eq!(server.layout("t", BOTH), [0, 0]);
    server.obey_until(&BOTH, "/v1/topologies/t", |it| it["workers_up"] == 2);
}
