//! The rebalance that the service starts by itself.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Server, racks, workers};
use crate::support::Sandbox;

/// A lopsided cluster whose rebalance was due five minutes ago, and that will not be for a day.
fn just_too_late(sandbox: &Sandbox) -> Server {
    let due = (Timestamp::now() - SignedDuration::from_mins(5)).to_string();
    let schedule = format!("schedule = '{} {} * * *'", &due[14..16], &due[11..13]);
    let nightly = format!("[rebalance]\n{schedule}\ngoal = 'balance'\nmax_restarts = 1\n");
    let server = Server::on(sandbox, &(racks(&[("r1", "n[1-2]")]) + &nightly));
    server.post("/v1/cordon", &json!({ "places": ["n2"] })).is(200);
    server.submit("t", &(workers("t", 4) + "cpu = 80"));
    server.post("/v1/uncordon", &json!({ "places": ["n2"] })).is(200);
    // A round each second is time enough for the schedule to have been taken up.
    server.for_rounds(2, || {});
    server
}

/// Starts the server again as if it had been stopped ten minutes ago.
fn after_an_outage(sandbox: &Sandbox, server: Server) -> Server {
    drop(server);
    sandbox.run("backup --data data --out b").exits(0);
    let text = sandbox.read("b");
    let lines: Vec<&str> = text.lines().collect();
    let mut contents: Value = serde_json::from_str(lines[1]).unwrap();
    let mut records = contents["records"].as_array_mut().unwrap().iter_mut();
    let value = &mut records.find(|record| record["kind"] == "general").unwrap()["value"];
    let mut general: Value = serde_json::from_str(value.as_str().unwrap()).unwrap();
    general["nightly"][1] = (Timestamp::now() - SignedDuration::from_mins(10)).to_string().into();
    *value = general.to_string().into();
    let text = format!("{}\n{contents}\n", lines[0]);
    let sum: String = Sha256::digest(&text).iter().map(|byte| format!("{byte:02x}")).collect();
    sandbox
        .write("b", format!("{text}sha256 {sum}\n"))
        .run("restore b --data data --replace")
        .exits(0);
    Server::again(sandbox)
}

#[test]
fn it_runs_once_within_its_budget() {
    let sandbox = Sandbox::new();
    let server = after_an_outage(&sandbox, just_too_late(&sandbox));
    let newest = |page: &Value| page["items"][0].clone();
    assert_eq!(
        newest(&server.until("/v1/rollouts", |page| newest(page)["state"] == "done"))["kind"],
        "nightly"
    );
    drop(server);
    let server = Server::again(&sandbox);
    server.for_rounds(1, || {});
    assert_eq!(
        (server.events("rollout_started").len(), server.layout("t", ["n1", "n2"])),
        (1, [3, 1])
    );
}

#[test]
fn it_is_skipped_while_paused() {
    let sandbox = Sandbox::new();
    let server = just_too_late(&sandbox);
    assert_eq!(server.call("POST", "/v1/nightly/pause").is(200).json()["paused"], true);
    let server = after_an_outage(&sandbox, server);
    server.until("/v1/events?kind=nightly_skipped", |page| page["items"][0].is_object());
    assert_eq!(server.layout("t", ["n1", "n2"]), [4, 0]);
}

#[test]
fn there_is_nothing_to_pause_without_a_schedule() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "n1")]));
    server.call("POST", "/v1/nightly/pause").refuses("conflict", "[rebalance]");
}
