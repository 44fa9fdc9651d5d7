//! Backups of a server that holds every kind of record: today's, and those of earlier releases.
//!
//! Each folder in `releases/` has a `backup`, the `racks.toml` that was on disk, and the
//! `answers.json` that the server gave. Never edit one; add another when the records change, by
//! running these tests with `RACKWISE_TEST_KEEP_BACKUP` set to the new folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::writers::history;
use super::{Server, racks, workers};
use crate::support::{Sandbox, repository};

/// What is not stored, and so differs from one server to the next.
const FLEETING: [&str; 9] = [
    "revision",
    "version",
    "leader",
    "settled",
    "workers_up",
    "workers_unheard",
    "heartbeat_at",
    "warnings",
    "awaits",
];

fn cluster(hosts: &str) -> String {
    "[scheduling.queue]\nmax_failures = 1\n[service]\nlost_after = 3600\nlaunch_timeout = 3600\n"
        .to_owned()
        + &racks(&[("r1", hosts)])
}

fn furnished(sandbox: &Sandbox) -> Server {
    let server = Server::on(sandbox, &cluster("n[1-3]"));
    server.submit("scaled", &workers("scaled", 1));
    server.post("/v1/topologies/scaled/scale", &json!({ "parallelism": { "work": 2 } })).is(200);
    server.call("PUT", "/v1/topologies/scaled/pin?why=fragile").is(200);
    let text = json!({ "name": "json", "ackers": 0, "spouts": [{ "id": "work" }] }).to_string();
    let put = server.try_call("PUT", "/v1/topologies/json", "application/json", text.as_bytes());
    put.unwrap().is(201);
    server.submit("crashing", &workers("crashing", 1));
    server.settled();
    let node = &server.slots("crashing")[0].0;
    server.until("/v1/topologies/crashing", |it| {
        server.beat_after_crash(node, "crashing");
        it["terminated"] == true
    });
    server.settled();

    // The agent never says that the worker has stopped, so the drain goes no further.
    let node = &server.slots("json")[0].0;
    server.beat(node, "running");
    server.until(&format!("/v1/nodes/{node}"), |it| it["has_agent"] == true);
    server.post("/v1/drain", &json!({ "places": [node] })).is(200);
    server.until("/v1/topologies/json", |it| it["pending_steps"] != 0);

    sandbox.write("racks.toml", cluster("other[1-3]"));
    server.until("/v1/status", |it| it["cluster_file"]["waiting_edit"].is_object());
    server.post("/v1/plans", &json!({ "submit": [workers("planned", 1)] })).is(201);
    server
}

/// By path. An answer that is not JSON is a string.
fn answers(server: &Server) -> Map<String, Value> {
    let mut paths = ["status", "placement", "topologies", "nodes", "rollouts", "plans/1"]
        .map(String::from)
        .to_vec();
    paths.push(format!("events?cursor={}", history(server).len() + 1));
    paths.extend(["scaled", "json"].map(|name| format!("topologies/{name}/source")));
    paths.extend(["n1", "n2", "n3"].map(|node| format!("agents/{node}/assignments")));
    paths.into_iter().map(|path| (path.clone(), answer(server, &path))).collect()
}

fn answer(server: &Server, path: &str) -> Value {
    let text = server.call("GET", &format!("/v1/{path}")).is(200).text;
    let mut value = text.parse().unwrap_or(Value::String(text));
    drop_fleeting(&mut value);
    value
}

fn drop_fleeting(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_fleeting),
        Value::Object(fields) => {
            fields.retain(|key, _| !FLEETING.contains(&key.as_str()));
            fields.values_mut().for_each(drop_fleeting);
        }
        _ => {}
    }
}

/// Equal, but for the fields that later releases add.
fn assert_holds(found: &Value, expected: &Value, place: &str) {
    match (found, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields
                .iter()
                .for_each(|(key, it)| assert_holds(&found[key], it, &format!("{place}.{key}")));
        }
        (Value::Array(found), Value::Array(items)) if found.len() == items.len() => {
            found.iter().zip(items).for_each(|(found, it)| assert_holds(found, it, place));
        }
        _ => assert_eq!(found, expected, "at {place}"),
    }
}

/// Restores `backup` beside `racks.toml`, compares the answers, and lets the drain finish.
fn assert_restores(backup: &str, racks: &str, answers: &Map<String, Value>) {
    let sandbox = Sandbox::new();
    sandbox.write("backup", backup).run("restore backup --data data").exits(0);
    let server = Server::on(&sandbox, racks);
    for (path, expected) in answers {
        assert_holds(&answer(&server, path), expected, path);
    }
    server.until("/v1/status", |status| {
        ["n1", "n2", "n3"].iter().for_each(|node| server.beat(node, "running"));
        status["settled"] == true
    });
    assert_eq!([server.slots("scaled").len(), server.slots("json").len()], [2, 1]);
}

fn kinds_of_record(backup: &str) -> BTreeSet<String> {
    let data: Value = backup.lines().nth(1).unwrap().parse().unwrap();
    let records = data["records"].as_array().unwrap();
    records.iter().map(|record| record["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_backup_of_a_running_server_restores_elsewhere() {
    let sandbox = Sandbox::new();
    let server = furnished(&sandbox);
    sandbox.run("backup --data data --out backup").exits(0);
    let (backup, answers) = (sandbox.read("backup"), answers(&server));
    let kinds = "crew departure general history node plan rack_file rollout topology";
    assert_eq!(kinds_of_record(&backup), kinds.split(' ').map(String::from).collect());
    let racks = sandbox.read("racks.toml");
    assert_restores(&backup, &racks, &answers);

    if let Some(folder) = std::env::var_os("RACKWISE_TEST_KEEP_BACKUP").map(PathBuf::from) {
        fs::create_dir(&folder).unwrap();
        let answers = serde_json::to_string(&answers).unwrap();
        for (file, text) in [("backup", backup), ("racks.toml", racks), ("answers.json", answers)] {
            fs::write(folder.join(file), text).unwrap();
        }
    }
}

#[test]
fn the_backup_of_every_release_restores_whole() {
    let releases: Vec<_> = fs::read_dir(repository("tests/it/service/releases")).unwrap().collect();
    assert!(!releases.is_empty());
    for folder in releases.into_iter().map(|entry| entry.unwrap().path()) {
        let read = |file| fs::read_to_string(folder.join(file)).unwrap();
        // The first backup was taken before that field had the name under which it was released.
        let answers = read("answers.json").replace(r#""rack_file":"#, r#""cluster_file":"#);
        let answers = serde_json::from_str(&answers).unwrap();
        assert_restores(&read("backup"), &read("racks.toml"), &answers);
    }
}
