//! Edits to a rack map, and a rack script's answers, under a running service.

use std::fs::{Permissions, remove_file, set_permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::cluster_file::rejected_for;
use super::{Server, mapped, racks, workers};
use crate::support::Sandbox;

fn until_n2_is_in(server: &Server, rack: &str) {
    server.until("/v1/nodes/n2", |node| node["rack"] == rack);
}

fn write_script(sandbox: &Sandbox, body: &str) {
    sandbox.write("where", format!("#!/bin/sh\n{body}\n"));
    set_permissions(sandbox.path("where"), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_map_and_its_includes_are_reloaded_and_the_last_good_one_outlives_a_restart() {
    let sandbox = Sandbox::new();
    sandbox.write("map", "SwitchName=s1 Nodes=n1\nInclude more");
    sandbox.write("more", "SwitchName=s2 Nodes=n2");
    let server = Server::on(&sandbox, &mapped("file = 'map'", "n[1-3]"));
    until_n2_is_in(&server, "s2");
    assert!(server.settled()["cluster_file"]["warnings"].to_string().contains("1 unmapped node"));

    sandbox.write("more", "SwitchName=s3 Nodes=n[2-3]");
    until_n2_is_in(&server, "s3");
    sandbox.write("more", "SwitchName=s4 Nodes=n[1-3]");
    rejected_for(&server, "under both");
    sandbox.write("map", "");
    rejected_for(&server, "is empty");

    drop(server);
    remove_file(sandbox.path("map")).unwrap();
    let server = Server::again(&sandbox);
    rejected_for(&server, "cannot read");
    until_n2_is_in(&server, "s3");
    sandbox.write("map", "n1 /a\nn2 /b\nn3 /b");
    until_n2_is_in(&server, "/b");
    assert!(server.settled()["cluster_file"]["error"].is_null());
}

#[test]
fn a_script_is_asked_again_when_it_changes_and_in_time() {
    let sandbox = Sandbox::new();
    write_script(&sandbox, "echo /first");
    let server = Server::on(&sandbox, &mapped("script = 'where'", "n2"));
    until_n2_is_in(&server, "/first");
    write_script(sandbox.write("answer", "/second"), "cat answer");
    until_n2_is_in(&server, "/second");

    sandbox.write("answer", "/third");
    sandbox.write("racks.toml", mapped("script = 'where'\nrefresh = 0.2", "n2"));
    until_n2_is_in(&server, "/third");
    remove_file(sandbox.path("answer")).unwrap();
    rejected_for(&server, "the rack script failed");
    until_n2_is_in(&server, "/third");
    sandbox.write("answer", "/fourth");
    until_n2_is_in(&server, "/fourth");
}

#[test]
fn a_request_cannot_name_a_map_or_a_script() {
    let sandbox = Sandbox::new();
    write_script(sandbox.write("map", "n1 /r"), "touch ran; echo /r");
    let server = Server::on(&sandbox, &racks(&[("r1", "n1")]));
    let nodes = json!([{ "hosts": "n1", "cpu": 400, "memory_mb": 4096, "slots": 4 }]);
    for cluster in [
        json!(mapped("script = 'where'", "n1")),
        json!(mapped("file = 'map'", "n1")),
        json!({ "rack_map": { "script": "where" }, "nodes": nodes }),
    ] {
        let request = json!({ "cluster": cluster, "topologies": [workers("a", 1)] });
        let answer = server.post("/v1/schedule", &request).json().to_string();
        assert!(answer.contains("on the local disk"), "{answer}");
    }
    assert!(!sandbox.path("ran").exists());
}
