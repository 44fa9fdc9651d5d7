//! Who is let in, and to do what.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rstest::rstest;
use serde_json::{Value, json};

use super::{Server, eventually, racks, workers};
use crate::support::{Run, Sandbox};

const FILES: &str = "--cluster racks.toml --data data";
const OPEN: [&str; 3] = ["/healthz", "/readyz", "/openapi.json"];

/// Nodes `n1` to `n10` and `n1/second`, and the classes `default`, `urgent` and `vital`.
fn sandbox() -> Sandbox {
    let class = |(priority, name)| format!("[[classes]]\nname = '{name}'\npriority = {priority}\n");
    let classes: String =
        ["vital", "urgent", "default"].into_iter().enumerate().map(class).collect();
    let second =
        "[[racks.nodes]]\nhosts = 'n1'\ninstance = 'second'\ncpu = 1\nmemory_mb = 1\nports = [9]\n";
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", classes + &racks(&[("r", "n[1-10]")]) + second);
    sandbox
}

fn serve(sandbox: &Sandbox, flags: &str) -> Server {
    Server::start(sandbox, &format!("{FILES} {flags}"))
}

fn token(sandbox: &Sandbox, arguments: &str) -> Option<String> {
    Some(
        sandbox
            .run(&format!("token add {arguments} --tokens t.toml"))
            .exits(0)
            .stdout
            .trim()
            .into(),
    )
}

/// A server that asks for tokens, called with an admin's.
fn guarded(sandbox: &Sandbox, flags: &str) -> Server {
    let admin = token(sandbox, "root --role admin");
    let mut server = serve(sandbox, &format!("--tokens t.toml {flags}"));
    server.token = admin;
    server
}

/// The whole response to a request whose headers are written by hand.
fn exchange(server: &Server, start: &str, headers: &str) -> String {
    let (mut socket, mut response) = (TcpStream::connect(server.address()).unwrap(), String::new());
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let headers = headers.replace('\n', "\r\n");
    write!(socket, "{start} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
    socket.read_to_string(&mut response).unwrap();
    response
}

fn owned(name: &str, owner: &str, class: &str) -> String {
    format!("owner = '{owner}'\nclass = '{class}'\n{}", workers(name, 1))
}

/// The method, path and a sound body of each guarded route, aimed at topology `t` and node `n2`.
fn operations(server: &Server) -> Vec<(String, String, Value)> {
    let mut operations = Vec::new();
    for (route, methods) in server.get("/openapi.json")["paths"].as_object().unwrap() {
        let path = route.replace("{name}", "t").replace("{id}", "1").replace("{node}", "n2");
        let body = match path.rsplit('/').next().unwrap() {
            "cordon" | "drain" | "uncordon" => json!({ "places": ["n2"] }),
            "scale" => json!({ "parallelism": { "work": 2 } }),
            "plans" => json!({ "kill": ["t"] }),
            "t" => json!({ "name": "t", "owner": "own", "spouts": [{ "id": "work" }] }),
            _ => json!({}),
        };
        let methods = methods.as_object().unwrap().keys().filter(|_| !OPEN.contains(&&*path));
        operations
            .extend(methods.map(|method| (method.to_uppercase(), path.clone(), body.clone())));
    }
    assert!(operations.len() > 30, "{operations:?}");
    operations
}

type Exempt = fn(&str, &str) -> bool;

const READS: Exempt = |method, path| method == "GET" && !path.starts_with("/v1/agents/");

#[rstest]
#[case::nobody(None, 401, |_: &str, _: &str| false)]
#[case::another_agent(Some("agent --node n1"), 403, |_: &str, _: &str| false)]
#[case::viewer(Some("viewer"), 403, READS)]
#[case::another_operator(
    Some("operator --owner own"),
    403,
    |method: &str, path: &str| READS(method, path) || path == "/v1/schedule"
)]
fn every_route_refuses_who_has_no_right_to_it(
    #[case] role: Option<&str>,
    #[case] status: u16,
    #[case] is_allowed: Exempt,
) {
    let sandbox = sandbox();
    let mut server = guarded(&sandbox, "--failure-limit 0");
    server.submit("t", &owned("t", "other", "default"));
    server.post("/v1/plans", &json!({ "kill": ["t"] })).is(201);
    server.token = role.and_then(|role| token(&sandbox, &format!("guest --role {role}")));
    for (method, path, body) in operations(&server) {
        if !is_allowed(&method, &path) {
            let body = body.to_string();
            let answer =
                server.try_call(&method, &path, "application/json", body.as_bytes()).unwrap();
            assert_eq!(answer.status, status, "{method} {path}: {}", answer.text);
        }
    }
    for path in OPEN {
        server.call("GET", path).is(200);
    }
}

#[test]
fn an_operator_changes_its_own_topologies_in_its_own_classes() {
    let sandbox = sandbox();
    let mut server = guarded(&sandbox, "");
    server.token = token(&sandbox, "deploy --role operator --owner own --class urgent");
    server.put("a", &owned("a", "own", "default")).is(201);
    server.put("b", &owned("b", "own", "urgent")).is(201);
    server
        .put("c", &owned("c", "own", "vital"))
        .refuses("forbidden", "not granted the class `vital`");
    server.put("a", &owned("a", "other", "default")).refuses("forbidden", "not those of `other`");
    server.post("/v1/plans", &json!({ "drain": ["n1"] })).refuses("forbidden", "needs `admin`");
    server.call("DELETE", "/v1/topologies/a").is(200);
    server.token = token(&sandbox, "wall --role viewer");
    assert_eq!(server.events("submitted")[0]["actor"], "deploy");
}

#[test]
fn an_agent_speaks_for_the_nodes_of_its_host_only() {
    let sandbox = sandbox();
    let mut server = guarded(&sandbox, "");
    server.token = token(&sandbox, "first --role agent --node n1");
    let heartbeat = |node| server.post(&format!("/v1/agents/{node}/heartbeat"), &json!({}));
    heartbeat("n1").is(200);
    heartbeat("n1%2Fsecond").is(200);
    heartbeat("n10").refuses("forbidden", "speaks for `n1`, but not for `n10`");
}

#[test]
fn the_token_file_is_followed_and_a_broken_one_changes_nothing() {
    let sandbox = sandbox();
    let mut server = guarded(&sandbox, "-vv --failure-limit 0");
    let (good, secret) = (sandbox.read("t.toml"), server.token.clone().unwrap());
    sandbox.write("t.toml", format!("{good}\n{secret} = 1\n"));
    let logs = |words| {
        eventually(|| server.log().contains(words).then_some(()).ok_or_else(|| server.log()))
    };
    logs("the last good one stays in force");
    server.get("/v1/status");
    fs::remove_file(sandbox.path("t.toml")).unwrap();
    logs("cannot read `t.toml`");
    server.get("/v1/status");

    sandbox.write("t.toml", good).run("token remove root --tokens t.toml").exits(0);
    eventually(|| {
        Some(server.call("GET", "/v1/status"))
            .filter(|it| it.status != 200)
            .ok_or_else(|| server.log())
    })
    .refuses("unauthenticated", "revoked");
    server.token = token(&sandbox, "root --role admin");
    server.get("/v1/status");
    assert!(!server.log().contains(&secret[20..40]));
}

#[rstest]
#[case::localhost("GET /v1/status", "Host: LocalHost:7700", 200)]
#[case::ipv6("GET /v1/status", "Host: [::1]", 200)]
#[case::foreign_host("GET /v1/status", "Host: site.example", 403)]
#[case::foreign_host_on_an_open_route("GET /healthz", "Host: site.example", 403)]
#[case::name_like_localhost("GET /v1/status", "Host: localhost.site.example", 403)]
#[case::name_like_loopback("GET /v1/status", "Host: 127.0.0.1.site.example", 403)]
#[case::own_origin("GET /v1/status", "Host: localhost:9\nOrigin: http://localhost:9", 200)]
#[case::origin_on_another_port(
    "GET /v1/status",
    "Host: localhost:9\nOrigin: http://localhost:8",
    403
)]
#[case::foreign_origin("GET /v1/status", "Host: localhost\nOrigin: https://site.example", 403)]
#[case::hidden_origin("GET /v1/status", "Host: localhost\nOrigin: null", 403)]
#[case::followed_link("GET /v1/status", "Host: localhost\nSec-Fetch-Site: cross-site", 200)]
#[case::foreign_write("POST /v1/repair/resume", "Host: localhost\nSec-Fetch-Site: cross-site", 403)]
#[case::own_write("DELETE /v1/topologies/t", "Host: localhost\nSec-Fetch-Site: same-origin", 404)]
fn without_tokens_web_pages_are_kept_out(
    #[case] start: &str,
    #[case] headers: &str,
    #[case] status: u16,
) {
    let sandbox = sandbox();
    let response = exchange(&serve(&sandbox, ""), start, headers);
    assert!(response.starts_with(&format!("HTTP/1.1 {status}")), "{response}");
    assert!(response.contains("cache-control: no-store"), "{response}");
}

#[test]
fn with_tokens_any_host_is_served_and_failures_lock_nobody_out() {
    let sandbox = sandbox();
    let server = guarded(&sandbox, "--failure-limit 2");
    let ask = |token: &str| {
        exchange(
            &server,
            "GET /v1/status",
            &format!("Host: site.example\nAuthorization: bearer {token}"),
        )
    };
    assert!(ask("wrong").contains("www-authenticate: Bearer"));
    let limited = (0..10).map(|_| ask("wrong")).find(|it| it.starts_with("HTTP/1.1 429")).unwrap();
    assert!(limited.contains("retry-after: ") && limited.contains("rate_limited"), "{limited}");
    assert!(ask(server.token.as_ref().unwrap()).starts_with("HTTP/1.1 200"));
}

#[test]
fn each_caller_and_each_node_has_a_rate_of_its_own() {
    let sandbox = sandbox();
    let mut server = guarded(&sandbox, "--rate-limit 2 --node-rate-limit 2");
    let until_limited = |server: &Server, path: &str| {
        (0..500).map(|_| server.call("GET", path)).find(|answer| answer.status == 429).unwrap()
    };
    until_limited(&server, "/v1/status").refuses("rate_limited", "from this caller");
    until_limited(&server, "/v1/agents/n1/assignments").refuses("rate_limited", "for this node");
    server.call("GET", "/v1/agents/n2/assignments").is(200);
    server.call("GET", "/healthz").is(200);
    server.token = token(&sandbox, "wall --role viewer");
    server.get("/v1/status");
    until_limited(&server, "/v1/agents/n3/assignments").refuses("rate_limited", "from this caller");
}

#[test]
fn a_body_is_limited_by_its_route() {
    let sandbox = sandbox();
    let server = serve(&sandbox, "--max-snapshot 9MiB");
    let padded = |bytes: usize| {
        r#"{"name": "t", "spouts": [{"id": "a"}]"#.to_owned() + &" ".repeat(bytes - 38) + "}"
    };
    let send = |method, path, bytes| {
        server.try_call(method, path, "application/json", padded(bytes).as_bytes()).unwrap()
    };
    send("PUT", "/v1/topologies/t", 8 << 20).is(201);
    send("PUT", "/v1/topologies/t", (8 << 20) + 1).refuses("too_large", "--max-body");
    for path in ["/v1/schedule", "/v1/plans"] {
        send("POST", path, 9 << 20).refuses("invalid", "name");
        send("POST", path, (9 << 20) + 1).refuses("too_large", "--max-snapshot");
    }
}

#[test]
fn the_time_limits_have_flags() {
    let sandbox = sandbox();
    let server = serve(&sandbox, "--request-timeout 200ms --header-timeout 1s");
    let response = exchange(&server, "POST /v1/plans", "Host: localhost\nContent-Length: 2");
    assert!(response.starts_with("HTTP/1.1 408") && response.contains("200ms"), "{response}");
    let mut silent = TcpStream::connect(server.address()).unwrap();
    silent.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

/// Writes `NAME.crt` and `NAME.key`.
fn certify(sandbox: &Sandbox, name: &str) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    sandbox.write(&format!("{name}.crt"), made.cert.pem());
    sandbox.write(&format!("{name}.key"), made.signing_key.serialize_pem());
}

#[test]
fn the_command_line_reaches_a_server_over_tls() {
    let sandbox = sandbox();
    certify(&sandbox, "own");
    let mut server = guarded(&sandbox, "--tls-cert own.crt --tls-key own.key");
    assert!(server.url.starts_with("https://"));
    sandbox.write("secret", server.token.take().unwrap());
    let status = format!("status --server {} --token-file secret", server.url);
    sandbox.run(&status).exits(1).says("certificate");
    sandbox.run(&format!("{status} --ca own.crt")).exits(0);
    server.url = format!("http://{}", server.address());
    assert!(server.try_call("GET", "/healthz", "", b"").is_err());
}

#[rstest]
#[case::no_file("--tls-cert absent --tls-key own.key", "`absent` for TLS")]
#[case::swapped("--tls-cert own.key --tls-key own.crt", "holds no certificate")]
#[case::no_key("--tls-cert own.crt --tls-key own.crt", "holds no private key")]
#[case::cut_off("--tls-cert own.crt --tls-key half.key", "cut off")]
#[case::another_key(
    "--tls-cert own.crt --tls-key other.key",
    "not the key of the first certificate"
)]
#[case::certificate_alone("--tls-cert own.crt", "--tls-key")]
#[case::no_token_file("--tokens absent", "cannot read `absent`")]
#[case::tiny_body("--max-body 1b", "1KiB to 1GiB")]
#[case::no_time("--request-timeout 0", "1ms to 24h")]
// The missing certificate keeps this one from listening even if the check that it is for is lost.
#[case::exposed(
    "--listen 0.0.0.0:0 --tls-cert absent --tls-key absent",
    "callers must have tokens"
)]
fn bad_settings_are_refused_at_start(#[case] flags: &str, #[case] words: &str) {
    let sandbox = sandbox();
    certify(&sandbox, "own");
    certify(&sandbox, "other");
    sandbox.write("half.key", &sandbox.read("own.key")[..80]);
    let listen = if flags.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
    let mut command = sandbox.command(&format!("serve {FILES} {listen} {flags}"));
    Run::of(command.timeout(Duration::from_secs(60))).exits(2).says(words);
}
