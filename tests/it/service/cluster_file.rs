//! Edits to the cluster file under a running service.

use serde_json::{Value, json};

use super::{Server, racks, workers};
use crate::support::Sandbox;

fn four_nodes() -> String {
    racks(&[("r1", "n[1-2]"), ("r2", "n[3-4]")])
}

/// As many editors save: a new file, renamed over the old.
fn save(sandbox: &Sandbox, text: &str) {
    std::fs::rename(
        sandbox.write(".racks.new", text).path(".racks.new"),
        sandbox.path("racks.toml"),
    )
    .unwrap();
}

pub(super) fn rejected_for(server: &Server, text: &str) -> Value {
    server.until("/v1/status", |it| {
        it["cluster_file"]["error"].as_str().is_some_and(|it| it.contains(text))
    })
}

fn confirm(server: &Server) -> Value {
    let proposal = server.post("/v1/plans", &json!({ "cluster_edit": true })).is(201).json();
    server.call("POST", &format!("/v1/plans/{}/apply", proposal["id"])).is(200);
    server.settled()
}

#[test]
fn broken_saves_are_rejected_and_a_good_one_applies_without_moving_anything() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &four_nodes());
    server.post("/v1/cordon", &json!({ "places": ["n1", "n4"] })).is(200);
    server.submit("t", &(workers("t", 2) + "max_per_rack = 1"));
    server.post("/v1/uncordon", &json!({ "places": ["n1", "n4"] })).is(200);
    let before = server.slots("t");

    sandbox.write("racks.toml", "");
    assert_eq!(rejected_for(&server, "racks.toml")["nodes"]["active"], 4);
    sandbox.write("racks.toml", &four_nodes()[..four_nodes().len() - 3]);
    assert_eq!(rejected_for(&server, "slots")["nodes"]["active"], 4);

    save(&sandbox, &racks(&[("r1", "n1"), ("r2", "n[2-4]")]));
    server.until("/v1/nodes/n2", |node| node["rack"] == "r2");
    let cluster_file = &server.settled()["cluster_file"];
    assert!(
        cluster_file["error"].is_null()
            && cluster_file["broken_rules"][0].as_str().unwrap().contains("max_per_rack")
    );
    server.submit("other", &workers("other", 1));
    server.post("/v1/rebalance", &json!({})).is(202);
    server.settled();
    drop(server);
    let server = Server::again(&sandbox);
    server.settled();
    assert_eq!(server.slots("t"), before);

    assert_eq!(confirm(&server)["cluster_file"]["broken_rules"], json!([]));
    assert_eq!(server.layout("t", ["n1"]), [1]);
    assert_eq!(server.slots("t").iter().filter(|slot| before.contains(slot)).count(), 1);
}

#[test]
fn the_last_good_file_stays_in_force_across_a_restart() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &four_nodes());
    server.submit("t", &workers("t", 6));
    let before = server.slots("t");
    drop(server);
    let server = Server::on(&sandbox, "[[racks]");
    assert_eq!(rejected_for(&server, "racks.toml")["nodes"]["active"], 4);
    assert_eq!(server.slots("t"), before);

    std::fs::remove_file(sandbox.path("racks.toml")).unwrap();
    rejected_for(&server, "cannot read");
    save(&sandbox, &four_nodes());
    server.until("/v1/status", |it| it["cluster_file"]["error"].is_null());
}

#[test]
fn a_first_start_needs_a_good_file() {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", "[[racks]");
    sandbox
        .run("serve --cluster racks.toml --data data --listen 127.0.0.1:0")
        .exits(2)
        .says("racks.toml:1");
}

#[test]
fn added_nodes_take_what_waits() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "n1")]));
    server.submit("a", &workers("a", 3));
    assert_eq!(server.submit("b", &workers("b", 3))["status"], "unplaced");
    save(&sandbox, &four_nodes());
    server.until("/v1/topologies/b", |it| it["status"] == "placed");
}

fn with_an_edit_that_waits(sandbox: &Sandbox) -> Server {
    let server = Server::on(sandbox, &four_nodes());
    server.submit("t", &(workers("t", 4) + "prefer_spread = 'node'"));
    save(sandbox, &racks(&[("r1", "n[1-2]"), ("r2", "n3")]));
    let status = server.until("/v1/status", |it| it["cluster_file"]["waiting_edit"].is_object());
    assert_eq!(
        status["cluster_file"]["waiting_edit"],
        json!({ "restarts": 1, "topologies": ["t"] })
    );
    server
}

#[test]
fn an_edit_that_displaces_workers_waits_for_an_apply() {
    let sandbox = Sandbox::new();
    drop(with_an_edit_that_waits(&sandbox));
    let server = Server::again(&sandbox);
    assert_eq!(server.settled()["nodes"]["active"], 4);
    assert_eq!(server.layout("t", ["n4"]), [1]);

    let status = confirm(&server);
    assert!(status["cluster_file"]["waiting_edit"].is_null() && status["nodes"]["active"] == 3);
    assert_eq!((server.slots("t").len(), server.layout("t", ["n4"])), (4, [0]));
    server.post("/v1/plans", &json!({ "cluster_edit": true })).refuses("conflict", "no edit");
}

#[test]
fn a_plan_for_an_edit_that_was_undone_is_stale() {
    let sandbox = Sandbox::new();
    let server = with_an_edit_that_waits(&sandbox);
    server.post("/v1/plans", &json!({ "cluster_edit": true })).is(201);
    save(&sandbox, &four_nodes());
    server.until("/v1/status", |it| it["cluster_file"]["waiting_edit"].is_null());
    server.call("POST", "/v1/plans/1/apply").refuses("stale", "plan again");
}

#[test]
fn an_edit_that_waits_applies_once_its_nodes_are_drained() {
    let sandbox = Sandbox::new();
    let server = with_an_edit_that_waits(&sandbox);
    server.post("/v1/drain", &json!({ "places": ["n4"] })).is(200);
    server.until("/v1/nodes", |page| page["items"].as_array().unwrap().len() == 3);
}
