//! The routes for topologies, and what all routes share.

use rstest::rstest;
use serde_json::{Value, json};

use super::{Server, racks, workers};
use crate::support::{Sandbox, repository};

fn two_nodes(sandbox: &Sandbox) -> Server {
    Server::on(sandbox, &racks(&[("r1", "n[1-2]")]))
}

#[test]
fn the_examples_are_placed_validly_and_outlast_a_restart() {
    let sandbox = Sandbox::new();
    let server =
        Server::on(&sandbox, &std::fs::read_to_string(repository("racks/example.toml")).unwrap());
    for file in std::fs::read_dir(repository("topologies")).unwrap().map(|it| it.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        assert_eq!(
            server.submit(name, &std::fs::read_to_string(&file).unwrap())["status"],
            "placed"
        );
    }
    let placement = server.get("/v1/placement");
    sandbox.write("placement.json", placement.to_string());
    let topologies = repository("topologies");
    sandbox
        .run(&format!(
            "score --cluster racks.toml {} --placement placement.json",
            topologies.display()
        ))
        .exits(0);

    assert!(server.stop().success());
    let server = Server::again(&sandbox);
    server.settled();
    assert_eq!(server.get("/v1/placement")["topologies"], placement["topologies"]);
}

#[test]
fn a_repeated_put_changes_nothing() {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    server.put("a", &workers("a", 2)).is(201);
    let revision = server.settled()["revision"].clone();
    assert_eq!(server.put("a", &workers("a", 2)).is(200).json()["generation"], 1);
    assert_eq!(server.settled()["revision"], revision);

    let commented = format!("# mine\n{}", workers("a", 2));
    assert_eq!(server.put("a", &commented).is(200).json()["generation"], 1);
    assert_eq!(server.call("GET", "/v1/topologies/a/source").text, commented);
}

#[test]
fn an_update_keeps_the_workers_that_can_stay() {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    server.submit("a", &workers("a", 2));
    let before = server.slots("a");
    assert_eq!(server.submit("a", &workers("a", 3))["generation"], 2);
    let after = server.slots("a");
    assert!(after.len() == 3 && before.iter().all(|slot| after.contains(slot)), "{after:?}");
}

#[rstest]
#[case::json("application/json", br#"{"name": "a", "spouts": [{"id": "s"}]}"#)]
#[case::charset("Application/TOML; charset=utf-8", b"name = 'a'\nspouts = [{ id = 's' }]")]
#[case::saved_on_windows(
    "application/toml",
    b"\xEF\xBB\xBFname = 'a'\r\nspouts = [{ id = 's' }]\r\n"
)]
fn a_body_is_read_as_a_file_is(#[case] kind: &str, #[case] body: &[u8]) {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    server.try_call("PUT", "/v1/topologies/a", kind, body).unwrap().is(201);
    assert_eq!(server.get("/v1/topologies/a?wait=25")["status"], "placed");
}

#[test]
fn refusals_are_structured_and_change_nothing() {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    server.submit("words", &workers("words", 2));
    let revision = server.settled()["revision"].clone();

    let typo = server.put("words", &(workers("words", 2) + "heap = 3"));
    let typo = typo.is(400).refuses("invalid", "heap_mb").json();
    assert_eq!(typo["error"]["details"]["diagnostics"][0]["line"], 7);
    server.put("other", &workers("words", 2)).refuses("invalid", "make them agree");
    server.put("words", &workers("words", 9)).is(422).refuses("never_fits", "slots");
    server.call("PUT", "/v1/topologies/words").is(415).refuses("unsupported_type", "Content-Type");
    server
        .call("DELETE", "/v1/topologies/wrods")
        .is(404)
        .refuses("not_found", "did you mean `words`");
    server.call("POST", "/v1/topologies/words/cancel").is(409).refuses("conflict", "kill it");
    server.call("GET", "/v1/topologies?limit=many").refuses("invalid", "limit");
    server.call("GET", "/v1/events?cursor=x").refuses("invalid", "cursor");
    server.call("GET", "/v1/plans/first").refuses("invalid", "first");
    server.post("/v1/drain", &json!({ "place": "n1" })).refuses("invalid", "`places`");
    server.post("/v1/drain", &json!({ "places": ["n1", "n9"] })).refuses("not_found", "n9");
    server.post("/v1/rebalance", &json!({ "max_down": 2 })).refuses("invalid", "max_down");
    assert_eq!(server.settled()["revision"], revision);
}

#[test]
fn what_waits_says_why_and_starts_when_there_is_room() {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    server.submit("first", &workers("first", 6));
    let waiting = server.submit("second", &workers("second", 6));
    assert!(
        waiting["status"] == "unplaced" && waiting["reason"].as_str().unwrap().contains("slot"),
        "{waiting}"
    );
    assert!(server.get("/v1/topologies/second/explanation")["refusal"].is_object());
    assert_eq!(server.get("/v1/shares")["owners"][0]["waiting"], 1);
    server.submit("third", &workers("third", 6));
    server.call("POST", "/v1/topologies/third/cancel").is(200);

    server.call("DELETE", "/v1/topologies/first?why=retired").is(200);
    server.until("/v1/topologies/second", |it| it["status"] == "placed");
    let killed = &server.events("killed")[0];
    assert_eq!(
        (&killed["actor"], &killed["subject"], &killed["why"]),
        (&json!("local"), &json!("first"), &json!("retired"))
    );
    assert_eq!(server.get("/v1/rounds")["items"][0]["details"]["started"], 1);
}

#[test]
fn a_more_important_topology_evicts_and_the_history_says_so() {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    server.submit("minor", &workers("minor", 6));
    server.submit("major", &format!("priority = 1\n{}", workers("major", 6)));
    server.settled();
    assert_eq!((server.slots("major").len(), server.slots("minor").len()), (6, 0));
    assert!(server.events("preempted")[0]["message"].as_str().unwrap().contains("`major`"));
}

#[rstest]
#[case::topologies("/v1/topologies", "name")]
#[case::nodes("/v1/nodes", "name")]
#[case::events("/v1/events", "id")]
fn pages_add_up_to_the_whole_list(#[case] path: &str, #[case] key: &str) {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "n[8-12]")]));
    ["e", "a", "d", "b", "c"].iter().for_each(|name| _ = server.submit(name, &workers(name, 1)));
    let keys = |page: &Value| {
        page["items"].as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Vec<_>>()
    };
    let mut page = server.get(&format!("{path}?limit=2"));
    let mut paged = keys(&page);
    while let Some(cursor) = page["next"].as_str() {
        page = server.get(&format!("{path}?limit=2&cursor={cursor}"));
        paged.extend(keys(&page));
    }
    assert!(paged.len() >= 5);
    assert_eq!(paged, keys(&server.get(path)));
}

#[test]
fn the_stateless_call_places_as_the_command_does_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    let (cluster, topology) = (racks(&[("r1", "x[1-3]")]), workers("a", 6));
    sandbox.write("other.toml", &cluster).write("a.toml", &topology);
    let printed = sandbox.run("schedule --cluster other.toml a.toml --format json").exits(0).json();
    let answer = server
        .post("/v1/schedule", &json!({ "cluster": cluster, "topologies": [topology] }))
        .is(200)
        .json();
    assert_eq!(answer["topologies"][0]["workers"], printed["topologies"][0]["workers"]);

    let grown = json!({ "name": "a", "ackers": 0, "one_executor_per_worker": true, "spouts": [{ "id": "work", "parallelism": 7 }] });
    let next = json!({ "cluster": cluster, "topologies": [grown], "placement": answer, "state": answer["state"] });
    let plan = &server.post("/v1/schedule", &next).is(200).json()["plan"];
    assert_eq!(plan["waves"][0]["steps"].as_array().unwrap().len(), 1);
    assert_eq!(server.get("/v1/placement")["topologies"], json!([]));
}

#[test]
fn the_openapi_document_is_whole() {
    let sandbox = Sandbox::new();
    let server = two_nodes(&sandbox);
    let answer = server.call("GET", "/openapi.json").is(200);
    let manual = answer.json();
    for method in ["put", "get", "delete"] {
        assert!(
            manual["paths"]["/v1/topologies/{name}"][method]["responses"]["default"].is_object()
        );
    }
    for reference in answer.text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(manual["components"]["schemas"][name].is_object(), "{name} is not defined");
    }
}

#[test]
fn metrics_health_and_json_logs_tell_the_state() {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", racks(&[("r1", "n[1-2]")]));
    let server = Server::start(&sandbox, "--cluster racks.toml --data data --log-format json");
    server.submit("a", &workers("a", 3));
    server.settled();
    ["/healthz", "/readyz", "/readyz?leader=true"]
        .iter()
        .for_each(|path| _ = server.call("GET", path).is(200));
    let metrics = server.call("GET", "/metrics").is(200).text;
    for line in [
        r#"rackwise_topologies{state="placed"} 1"#,
        "rackwise_workers 3",
        r#"rackwise_requests_total{method="PUT",route="/v1/topologies/{name}",status="201"} 1"#,
    ] {
        assert!(metrics.lines().any(|own| own == line), "no {line} in:\n{metrics}");
    }
    let logs: Vec<Value> =
        server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(logs.iter().any(|line| line["kind"] == "submitted" && line["subject"] == "a"));
}

#[test]
fn scaling_needs_a_grant_of_the_topology_s_class() {
    let sandbox = Sandbox::new();
    let classes = "[[classes]]\nname = 'critical'\npriority = 0\n\
                   [[classes]]\nname = 'default'\npriority = 10\n";
    sandbox.write("racks.toml", racks(&[("r1", "a")]) + classes);
    let token = |grant: &str| {
        let added = sandbox.command(&format!("token add {grant} --tokens tokens.toml")).output();
        Some(String::from_utf8(added.unwrap().stdout).unwrap().trim().to_owned())
    };
    let granted = token("lead --role operator --owner ads --class critical");
    let plain = token("deploy --role operator --owner ads");
    let mut server =
        Server::start(&sandbox, "--cluster racks.toml --data data --tokens tokens.toml");
    server.token = granted;
    server.submit("t", &format!("owner = 'ads'\nclass = 'critical'\n{}", workers("t", 1)));
    let scale = json!({ "parallelism": { "work": 2 } });
    server.post("/v1/topologies/t/scale", &scale).is(200);
    server.token = plain;
    server.post("/v1/topologies/t/scale", &scale).refuses("forbidden", "`critical`");
    server
        .post("/v1/plans", &json!({ "scale": { "t": scale } }))
        .refuses("forbidden", "`critical`");
}
