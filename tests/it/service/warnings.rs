//! Names in a topology that the cluster lacks, or loses.

use serde_json::{Value, json};

use super::{Server, racks, workers};
use crate::support::Sandbox;

fn misspelt() -> String {
    format!("favoured_hosts = ['node-l']\n{}", workers("t", 1))
}

#[track_caller]
fn assert_warns_of_the_host(answer: &Value) {
    let warnings = answer["warnings"].as_array().unwrap();
    let text = warnings[0].as_str().unwrap();
    assert!(
        warnings.len() == 1 && text.contains("`node-l`") && text.contains("`node-1`"),
        "{text}"
    );
}

#[test]
fn every_route_that_takes_a_topology_warns_of_an_unknown_host() {
    let (sandbox, cluster) = (Sandbox::new(), racks(&[("r1", "node-1")]));
    let server = Server::on(&sandbox, &cluster);
    let snapshot = json!({ "cluster": cluster, "topologies": [misspelt()] });
    assert_warns_of_the_host(&server.post("/v1/schedule", &snapshot).is(200).json());
    let change = json!({ "submit": [misspelt()] });
    assert_warns_of_the_host(&server.post("/v1/plans", &change).is(201).json());
    assert_warns_of_the_host(&server.put("t", &misspelt()).is(201).json());
    let keys = json!({ "name": "t", "favoured_hosts": ["node-l"], "spouts": [{ "id": "work" }] });
    let put =
        server.try_call("PUT", "/v1/topologies/t", "application/json", keys.to_string().as_bytes());
    assert_warns_of_the_host(&put.unwrap().is(200).json());

    sandbox.write("t.toml", misspelt());
    let run = |command| sandbox.run(&format!("{command} t.toml --server {}", server.url)).exits(0);
    assert!(run("submit").stderr.contains("`node-l`"));
    assert!(run("plan").stdout.contains("`node-l`"));
}

#[test]
fn an_edit_that_removes_a_class_or_a_host_in_use_is_warned_of_until_it_is_mended() {
    let sandbox = Sandbox::new();
    let classes =
        "[[classes]]\nname = 'gold'\npriority = 5\n[[classes]]\nname = 'default'\npriority = 1\n";
    let whole = racks(&[("r1", "n[1-2]")]) + classes;
    let server = Server::on(&sandbox, &whole);
    let names = "class = 'gold'\nunfavoured_hosts = ['n2', 'never-there']\n";
    server.submit("t", &(names.to_owned() + &workers("t", 1)));
    let (slots, warnings) =
        (server.slots("t"), |it: &Value| it["cluster_file"]["warnings"].clone());

    sandbox.write("racks.toml", racks(&[("r1", "n1")]));
    let lost = ["class `gold`", "host `n2`"];
    let lost =
        json!(lost.map(|it| format!("`t` names the {it}, which the cluster file no longer has")));
    server.until("/v1/status", |it| warnings(it) == lost);
    assert_eq!(server.get("/v1/topologies/t")["warnings"], lost);
    assert_eq!(
        Value::from_iter(server.events("name_lost").iter().map(|it| it["message"].clone())),
        lost
    );
    server.settled();
    assert_eq!(server.slots("t"), slots);

    sandbox.write("racks.toml", racks(&[("r1", "n[1-2]")]));
    server.until("/v1/status", |it| warnings(it) == json!([lost[0]]));
    server.submit("t", &workers("t", 1));
    assert_eq!(warnings(&server.settled()), json!([]));
}
