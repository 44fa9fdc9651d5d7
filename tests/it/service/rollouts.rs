//! Plans, drains and rebalances, wave by wave.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Server, eventually, racks, workers};
use crate::support::Sandbox;

pub(super) const BOTH: [&str; 2] = ["n1", "n2"];
pub(super) const SERVICE: &str = "[service]\nheartbeat_every = '50ms'\nlost_after = '1h'\n";

/// Four workers on `n1` and none on `n2`: balancing takes two waves of one move each.
pub(super) fn lopsided(sandbox: &Sandbox, more: &str) -> Server {
    let server = Server::on(sandbox, &format!("{}{SERVICE}{more}", racks(&[("r1", "n[1-2]")])));
    server.enlist(&BOTH);
    server.post("/v1/cordon", &json!({ "places": ["n2"] })).is(200);
    server.submit("t", &(workers("t", 4) + "cpu = 80"));
    server.post("/v1/uncordon", &json!({ "places": ["n2"] })).is(200);
    server.obey_until(&BOTH, "/v1/topologies/t", |it| it["workers_up"] == 4);
    server
}

/// Gives the rollout's path, once the first worker is ordered to stop.
pub(super) fn start_balancing(server: &Server) -> String {
    let rollout = server.post("/v1/rebalance", &json!({ "goal": "balance" })).is(202).json();
    let path = format!("/v1/rollouts/{}", rollout["id"]);
    assert_eq!(server.until(&path, |it| it["state"] == "running")["waves"], 2);
    path
}

/// Takes the first wave as far as its new worker, which is not yet up.
fn reach_first_start(server: &Server) {
    server.beat("n1", "running");
    server.until("/v1/nodes/n2", |node| node["worker_count"] == 1);
}

fn finish(server: &Server, path: &str) -> Value {
    let done = server.obey_until(&BOTH, path, |it| it["state"] == "done");
    assert_eq!(server.layout("t", BOTH), [2, 2]);
    let workers = server.get("/v1/topologies/t")["workers"].clone();
    let executors: BTreeSet<String> =
        workers.as_array().unwrap().iter().map(|it| it["executors"].to_string()).collect();
    assert_eq!(executors.len(), 4);
    done
}

#[test]
fn a_rollout_names_the_worker_that_it_awaits() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    let awaited = || ["step", "node", "workers"].map(|key| server.get(&path)["awaits"][key].take());
    assert_eq!(awaited(), [json!("stop"), json!("n1"), json!(1)]);
    reach_first_start(&server);
    assert_eq!(awaited(), [json!("start"), json!("n2"), json!(1)]);
    assert_eq!(finish(&server, &path).get("awaits"), None);
}

#[test]
fn each_phase_waits_for_the_one_before_to_be_acknowledged() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    server.for_rounds(4, || server.beat("n2", "running"));
    assert_eq!(server.layout("t", BOTH), [3, 0]);
    reach_first_start(&server);
    server.for_rounds(4, || server.beat("n2", "starting"));
    assert_eq!(server.layout("t", BOTH), [3, 1]);
    server.post("/v1/rebalance", &json!({})).refuses("conflict", "is running");
    assert_eq!(finish(&server, &path)["restarts_done"], 2);
}

#[test]
fn a_rebalance_finishes_exactly_once_across_a_restart() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    reach_first_start(&server);
    drop(server);
    let server = Server::again(&sandbox);
    assert_eq!(finish(&server, &path)["restarts_done"], 2);
    assert_eq!(["rollout_planned", "rollout_done"].map(|kind| server.events(kind).len()), [1, 1]);
    assert_eq!(server.get("/v1/topologies/t")["pending_steps"], 0);
}

#[test]
fn a_failed_launch_halts_a_rebalance_which_can_be_resumed() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    reach_first_start(&server);
    server.beat("n2", "failed");
    let halted = server.until(&path, |it| it["state"] == "halted");
    assert!(halted["note"].as_str().unwrap().contains("could not be launched"));
    server.obey_until(&BOTH, "/v1/topologies/t", |it| it["workers_up"] == 4);
    assert_eq!(server.get(&path)["restarts_done"], 1);
    server.call("POST", &format!("{path}/resume")).is(200);
    finish(&server, &path);
}

#[test]
fn a_stop_that_is_never_acknowledged_halts_a_rebalance() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "launch_timeout = '1500ms'");
    server.post("/v1/rebalance", &json!({ "goal": "balance" })).is(202);
    let halted = server.until("/v1/rollouts", |page| page["items"][0]["state"] == "halted");
    assert!(halted["items"][0]["note"].as_str().unwrap().contains("did not stop"));
}

#[test]
fn a_paused_rebalance_leaves_nothing_down_and_keeps_its_budget() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    assert_eq!(server.call("POST", &format!("{path}/pause")).is(200).json()["state"], "paused");
    server.obey_until(&BOTH, "/v1/topologies/t", |it| {
        it["workers_up"] == 4 && it["status"] == "placed"
    });
    let paused = server.slots("t");
    server.for_rounds(4, || BOTH.iter().for_each(|node| server.beat(node, "running")));
    assert_eq!(server.slots("t"), paused);
    server.call("POST", &format!("{path}/resume")).is(200);
    finish(&server, &path);
    server.call("POST", &format!("{path}/cancel")).refuses("conflict", "done already");
}

#[test]
fn a_newcomer_never_shares_a_slot_with_a_worker_that_has_yet_to_move() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    server.submit("new", &workers("new", 4));
    server.obey_until(&BOTH, "/v1/status", |it| it["workers"] == 8);
    let taken: BTreeSet<_> = ["t", "new"].iter().flat_map(|name| server.slots(name)).collect();
    assert_eq!(taken.len(), 8);
    server.obey_until(&BOTH, &path, |it| it["state"] == "done");
}

#[test]
fn a_topology_can_be_killed_in_the_middle_of_its_rebalance() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    let path = start_balancing(&server);
    server.call("DELETE", "/v1/topologies/t").is(200);
    server.obey_until(&BOTH, &path, |it| it["state"] == "done");
    assert_eq!(server.get("/v1/status")["workers"], 0);
}

#[test]
fn a_pinned_topology_is_not_rebalanced_but_is_drained() {
    let sandbox = Sandbox::new();
    let server = lopsided(&sandbox, "");
    server.call("PUT", "/v1/topologies/t/pin").is(200);
    server.post("/v1/rebalance", &json!({ "goal": "balance" })).is(202);
    server.settled();
    assert_eq!(server.layout("t", BOTH), [4, 0]);
    server.post("/v1/drain", &json!({ "places": ["n1"] })).is(200);
    eventually(|| {
        BOTH.iter().for_each(|node| server.beat(node, "running"));
        let layout = server.layout("t", BOTH);
        assert!(layout[0] + layout[1] >= 3, "more than a quarter is down: {layout:?}");
        if layout == [0, 4] { Ok(()) } else { Err(format!("{layout:?}")) }
    });
}

#[test]
fn a_plan_changes_nothing_until_it_is_applied_once() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "n[1-2]")]));
    server.submit("old", &workers("old", 6));
    let change = json!({ "kill": ["old"], "submit": [workers("new", 3)], "cordon": ["n1"] });
    let proposal = server.post("/v1/plans", &change).is(201).json();
    assert_eq!(proposal["plan"]["restarts"]["forced"], 6);
    assert_eq!(server.settled()["workers"], 6);

    drop(server);
    let server = Server::again(&sandbox);
    let apply = || server.call("POST", "/v1/plans/1/apply").is(200).json();
    assert_eq!(apply(), apply());
    assert_eq!(
        (server.settled()["workers"].clone(), server.layout("new", BOTH)),
        (json!(3), [0, 3])
    );
    assert_eq!(server.events("applied").len(), 1);
}

#[test]
fn a_plan_is_stale_after_any_other_change() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "n[1-2]")]));
    server.submit("t", &workers("t", 2));
    server.post("/v1/plans", &json!({ "drain": ["n1"] })).is(201);
    server.submit("other", &workers("other", 1));
    assert_eq!(server.get("/v1/plans/1")["stale"], true);
    server.call("POST", "/v1/plans/1/apply").is(409).refuses("stale", "plan again");
    assert_eq!(server.get("/v1/nodes/n1")["state"], "active");
}

#[test]
fn a_hard_search_holds_up_no_other_call_and_ends_with_the_reason() {
    let sandbox = Sandbox::new();
    let server =
        Server::on(&sandbox, &racks(&[("r1", "n[1-12]")]).replace("slots = 4", "slots = 1"));
    let ids: Vec<String> = (0..13).map(|number| format!("c{number}")).collect();
    let pairs = ids
        .iter()
        .enumerate()
        .flat_map(|(at, one)| ids[..at].iter().map(move |other| [one, other]));
    let spouts: Vec<Value> = ids.iter().map(|id| json!({ "id": id })).collect();
    let hard = json!({ "name": "hard", "ackers": 0, "spouts": spouts, "incompatible": pairs.collect::<Vec<_>>() });
    let answer = std::thread::scope(|scope| {
        let put = || {
            server.try_call(
                "PUT",
                "/v1/topologies/hard",
                "application/json",
                hard.to_string().as_bytes(),
            )
        };
        let hard = scope.spawn(put);
        assert_eq!(server.submit("easy", &workers("easy", 1))["status"], "placed");
        server.call("DELETE", "/v1/topologies/easy").is(200);
        hard.join().unwrap().unwrap()
    });
    answer.refuses("never_fits", "13 workers").refuses("never_fits", "12 slots");
}
