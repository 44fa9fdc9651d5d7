//! `import storm`, against a stand-in that answers with the Storm UI's documented fields.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

/// A status and a body, or no answer at all.
type Reply = Option<(u16, String)>;

/// Runs the import. `amend` may change the reply to each path, given the requests so far.
fn import(
    sandbox: &Sandbox,
    more: &str,
    amend: impl Fn(&str, &[String], Value) -> Reply + Send + 'static,
) -> (Run, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, requests) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&requests);
    std::thread::spawn(move || {
        let mut unanswered = Vec::new();
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|it| !it.is_empty())
                .collect();
            let path = head[0].split([' ', '?']).nth(1).unwrap().trim_start_matches("/api/v1");
            seen.lock().unwrap().push(head.join("\n"));
            match amend(path, &seen.lock().unwrap(), page(path)) {
                Some((status, body)) => {
                    let head = format!(
                        "HTTP/1.1 {status} -\r\nlocation: /login\r\nconnection: close\r\ncontent-length: {}",
                        body.len()
                    );
                    _ = write!(stream, "{head}\r\n\r\n{body}");
                }
                None => unanswered.push(stream),
            }
        }
    });
    let run = sandbox.run(&format!("import storm {url}/index.html --out live {more}"));
    (run, requests.lock().unwrap().clone())
}

fn plainly(_: &str, _: &[String], page: Value) -> Reply {
    Some((200, page.to_string()))
}

fn not_alive() -> Reply {
    let trace = "NotAliveException(msg:gone)\n\tat org.apache.storm.Somewhere";
    Some((500, json!({ "error": "Internal Server Error", "errorMessage": trace }).to_string()))
}

/// `words` runs across hosts `a` and `b`, and `b` has two supervisors. `idle` has no heartbeats yet.
fn page(path: &str) -> Value {
    let supervisor = |id: &str, host: &str| json!({ "id": id, "host": host, "slotsTotal": 3, "totalMem": 4096.0, "totalCpu": 400.0, "blacklisted": false, "totalGenericResources": null });
    let component = |kind: &str, id: &str, executors: u32, tasks: u32| json!({ kind: id, "executors": executors, "tasks": tasks, "requestedMemOnHeap": 256.0, "requestedMemOffHeap": 0.0, "requestedCpu": 20.0, "completeLatency": "0.000" });
    let executor = |id: &str, host: &str, port: u16| json!({ "id": id, "host": host, "port": port, "uptimeSeconds": 300 });
    match path {
        "/supervisor/summary" => {
            let mut gpu = supervisor("s3", "b");
            gpu["totalGenericResources"] = "gpu.count=2.0 memory.mb=4096.0".into();
            json!({ "supervisors": [supervisor("s1", "a"), supervisor("s2", "b"), gpu] })
        }
        "/owner-resources" => json!({ "owners": [
            { "owner": "ads", "cpuGuarantee": 200, "memoryGuarantee": "N/A" },
            { "owner": "ops", "cpuGuarantee": "N/A", "memoryGuarantee": "N/A" },
        ] }),
        "/topology/summary" => json!({ "topologies": [
            { "id": "words-1-99", "name": "words", "owner": "ads", "status": "ACTIVE" },
            { "id": "idle-2-99", "name": "idle", "owner": "ops", "status": "INACTIVE" },
        ] }),
        "/topology/words-1-99" => json!({
            "uptimeSeconds": 9000,
            "configuration": { "topology.priority": 7, "db.password": "hunter2", "topology.acker.executors": null },
            "spouts": [component("spoutId", "read", 1, 1)],
            "bolts": [component("boltId", "count all", 2, 4), component("boltId", "__acker", 1, 1), component("boltId", "__eventlogger", 1, 1)],
            "workers": [
                { "supervisorId": "s1", "host": "a", "port": 6702, "componentNumTasks": {} },
                { "supervisorId": "s3", "host": "b", "port": 6700, "componentNumTasks": {} },
            ],
        }),
        "/topology/words-1-99/component/read" => {
            json!({ "executorStats": [executor("[1-1]", "a", 6702)] })
        }
        "/topology/words-1-99/component/__acker" => json!({
            "executorStats": [executor("[2-2]", "a", 6702)],
            "inputStats": [{ "component": "read", "stream": "__ack_init", "executed": 900 }],
        }),
        "/topology/words-1-99/component/count%20all" => json!({
            "executorStats": [executor("[10-11]", "b", 6700), executor("[8-9]", "a", 6702)],
            "inputStats": [{ "component": "read", "stream": "s1", "executed": 45000 }, { "component": "__system", "stream": "__tick", "executed": 5 }],
        }),
        "/topology/words-1-99/visualization" => {
            json!({ "read": { ":inputs": [] }, "count all": { ":inputs": [
            { ":component": "read", ":stream": "s1", ":sani-stream": "s_", ":grouping": "local_or_shuffle" },
            { ":component": "read", ":stream": "s2", ":sani-stream": "s_", ":grouping": "custom_serialized" },
        ] } })
        }
        "/topology/idle-2-99" => json!({
            "configuration": { "topology.component.resources.onheap.memory.mb": 500 },
            "spouts": [{ "spoutId": "only", "executors": 2, "tasks": 4 }],
            "bolts": null,
            "workers": [{ "supervisorId": "s2", "host": "b", "port": 6701, "componentNumTasks": { "only": 4 } }],
        }),
        _ => json!({}),
    }
}

fn toml(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::to_value(toml::from_str::<toml::Table>(&sandbox.read(path)).unwrap()).unwrap()
}

const FILES: &str = "--cluster live/cluster.toml live/topologies --format json";

#[test]
fn a_cluster_is_imported_so_that_it_can_be_scored_and_rebalanced() {
    let sandbox = Sandbox::new();
    sandbox.write("racks.data", "a /r1\nb /r2\n");
    let (run, requests) = import(&sandbox, "--rack-map racks.data", plainly);
    run.exits(0).says("`__eventlogger` is left out").says("max_worker_heap_mb is raised to 1000");
    assert!(
        requests
            .iter()
            .any(|it| it.starts_with("GET /api/v1/topology/words-1-99?window=600&sys=true "))
    );

    let words = toml(&sandbox, "live/topologies/words.toml");
    assert_eq!(
        [&words["owner"], &words["priority"], &words["ackers"]],
        [&json!("ads"), &json!(7), &json!(1)]
    );
    assert_eq!(words["bolts"][0]["tasks"], 4);
    let streams = words["streams"].as_array().unwrap().iter();
    let streams: Vec<_> = streams
        .map(|it| (it["grouping"].as_str().unwrap(), it["rate"].as_f64().unwrap()))
        .collect();
    assert_eq!(streams, [("local_or_shuffle", 150.0), ("custom", 0.0)]);
    let cluster = toml(&sandbox, "live/cluster.toml");
    assert_eq!(
        (
            cluster["owners"].as_array().unwrap().len(),
            cluster["owners"][0]["guarantee"]["cpu"].as_f64()
        ),
        (1, Some(200.0))
    );
    assert!(sandbox.read("live/cluster.toml").contains("gpu.count"));

    let placement: Value = serde_json::from_str(&sandbox.read("live/placement.json")).unwrap();
    assert_eq!(
        placement["topologies"][0]["workers"],
        json!([{ "node": "b/s2", "port": 6701, "executors": { "only": [0, 1] } }])
    );
    assert_eq!(
        placement["topologies"][1]["workers"],
        json!([
            { "node": "a", "port": 6702, "executors": { "__acker": [0], "count all": [0], "read": [0] } },
            { "node": "b/s3", "port": 6700, "executors": { "count all": [1] } },
        ])
    );
    sandbox.run(&format!("score {FILES} --placement live/placement.json")).exits(0);
    let plan = &sandbox
        .run(&format!("rebalance {FILES} --from live/placement.json"))
        .exits(0)
        .json()["plan"];
    let words = &plan["by_topology"][1];
    assert!(
        plan["restarts"]["forced"] == 0
            && words["cost_after"].as_f64() < words["cost_before"].as_f64(),
        "{plan}"
    );
}

#[test]
fn hosts_that_the_map_lacks_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("racks.data", "a /r1\nb.example.com /r2\n");
    let (run, _) = import(&sandbox, "--rack-map racks.data", plainly);
    run.exits(0).says("default-rack has 2 nodes").says("as the UI names them: b\n");
}

#[test]
fn executors_without_heartbeats_are_counted_or_reported() {
    let sandbox = Sandbox::new();
    let (run, _) = import(&sandbox, "", |path, requests, mut page| {
        if path == "/topology/idle-2-99" {
            page["spouts"] = json!([{ "spoutId": "only", "executors": 1, "tasks": 2 }]);
        } else if path == "/topology/words-1-99" {
            page["workers"][0]["executorsTotal"] = json!(4);
            page["workers"][1]["executorsTotal"] = json!(3);
        }
        plainly(path, requests, page)
    });
    run.exits(0)
        .says("its parallelism of 2 is worked out")
        .says("`words`: executors without heartbeats are left out (2)");
    let idle = toml(&sandbox, "live/topologies/idle.toml");
    assert_eq!(idle["spouts"][0]["parallelism"], 2);
    assert_eq!(idle["spouts"][0]["tasks"], 4);
}

#[test]
fn credentials_are_sent_and_no_secret_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("headers", "\u{feff}# the UI\r\nAuthorization: Basic c2VzYW1l\r\n");
    let (run, requests) = import(&sandbox, "--header-file headers --header doAsUser:ads", plainly);
    assert!(
        requests
            .iter()
            .all(|it| it.contains("authorization: Basic c2VzYW1l") && it.contains("doasuser: ads"))
    );
    let run = run.exits(0).says("default-rack has 3 nodes");
    for text in [
        run.stdout,
        run.stderr,
        sandbox.read("live/topologies/words.toml"),
        sandbox.read("live/cluster.toml"),
    ] {
        assert!(!text.contains("hunter2") && !text.contains("c2VzYW1l"), "{text}");
    }
}

#[rstest]
#[case::before_its_page("/topology/words-1-99")]
#[case::between_its_components("/topology/words-1-99/component/count%20all")]
#[case::after_it_was_read("/topology/words-1-99/visualization")]
fn a_topology_that_vanishes_is_left_out(#[case] last_seen: &'static str) {
    let sandbox = Sandbox::new();
    let (run, _) = import(&sandbox, "", move |path, requests, mut page| {
        let is_gone = requests.iter().any(|it| it.contains(last_seen));
        if is_gone && path == "/topology/summary" {
            page["topologies"].as_array_mut().unwrap().remove(0);
        }
        if is_gone && path.contains("words") { not_alive() } else { plainly(path, requests, page) }
    });
    run.exits(0).says("`words` is left out, as it vanished");
    assert!(
        sandbox.path("live/topologies/idle.toml").exists()
            && !sandbox.read("live/placement.json").contains("words")
    );
}

#[rstest]
#[case::keeps_failing(not_alive(), "500 Internal Server Error: NotAliveException(msg:gone)")]
#[case::wants_a_login(Some((401, String::new())), "--header-file")]
#[case::redirects(Some((302, String::new())), "redirects")]
#[case::is_a_web_page(Some((200, "<html>".into())), "it is not JSON")]
#[case::has_other_fields(Some((200, r#"{"spouts": "hunter2"}"#.into())), "is of another type")]
#[case::hangs(None, "--timeout")]
fn a_failure_writes_nothing_and_names_the_cause(#[case] reply: Reply, #[case] cause: &str) {
    let sandbox = Sandbox::new();
    let timeout = if reply.is_none() { "--timeout 1s" } else { "" };
    let (run, requests) = import(&sandbox, timeout, move |path, requests, page| {
        if path == "/topology/words-1-99" { reply.clone() } else { plainly(path, requests, page) }
    });
    let run = run.exits(1).says(cause);
    assert!(
        !sandbox.path("live").exists()
            && !run.stderr.contains("hunter2")
            && !run.stderr.contains("Somewhere")
    );
    assert!(!requests.iter().any(|it| it.contains("/login")));
}

#[test]
fn a_passing_error_and_missing_extras_do_not_stop_it() {
    let sandbox = Sandbox::new();
    let (run, _) = import(&sandbox, "", |path, requests, mut page| {
        if path.ends_with("/component/count%20all") {
            page["executorStats"].as_array_mut().unwrap().pop();
        }
        match path {
            _ if requests.len() == 1 => Some((503, String::new())),
            "/owner-resources" | "/topology/words-1-99/visualization" => Some((404, String::new())),
            _ => plainly(path, requests, page),
        }
    });
    run.exits(0)
        .says("guarantees are left out")
        .says("taken to shuffle")
        .says("`words` is degraded");
    sandbox.run(&format!("schedule {FILES} --from live/placement.json")).exits(0);
}

#[test]
fn mistakes_in_the_command_are_refused_before_any_call() {
    let sandbox = Sandbox::new();
    let (run, requests) = import(&sandbox, "--header sesame", plainly);
    assert!(!run.exits(2).says("Name: value").stderr.contains("sesame") && requests.is_empty());
    sandbox.write("live/mine.txt", "");
    assert!(import(&sandbox, "", plainly).0.exits(2).says("new or empty folder").stdout.is_empty());
}

#[test]
fn a_topology_can_be_skipped_and_a_map_read_with_choices() {
    let sandbox = Sandbox::new();
    sandbox.write("topology.conf", "SwitchName=s1 Nodes=a,b\nSwitchName=s2 Nodes=b\n");
    let (run, requests) =
        import(&sandbox, "--skip words --rack-map topology.conf --keep-first", plainly);
    run.exits(0).says("`words` is left out as asked");
    assert!(!requests.iter().any(|it| it.contains("words")));
    assert_eq!(toml(&sandbox, "live/cluster.toml")["racks"][0]["name"], "s1");
}
