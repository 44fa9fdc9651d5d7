//! How commands reach a service, against servers that answer from a script.

mod mock;
mod watching;

use rstest::rstest;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::support::{Run, Sandbox};
use mock::{HANG_UP, Mock, answer, ok, refusal};

/// Runs a command whose only servers are these.
fn run_with(servers: &str, arguments: &str, variables: &[(&str, &str)]) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("token", "\u{feff}sesame\r\n").write("empty", "\n");
    let mut command = sandbox.command(arguments);
    command.env("RACKWISE_SERVER", servers).env_remove("RACKWISE_TOKEN");
    Run::of(command.envs(variables.iter().copied()))
}

fn run(server: &Mock, arguments: &str) -> Run {
    run_with(&server.url, arguments, &[])
}

fn marked() -> String {
    ok(&json!({ "nodes": ["n1"] }))
}

fn summary(name: &str) -> Value {
    json!({
        "name": name, "owner": "default", "priority": 29, "status": "placed", "terminated": false,
        "pinned": false, "generation": 1, "scheduled": true, "submitted_by": "local",
        "submitted_at": "2031-05-04T09:30:00Z", "executors": 1, "worker_count": 1,
        "workers_up": 1, "pending_steps": 0,
    })
}

/// A port that is ours, and takes no connection.
fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

#[test]
fn a_service_that_is_not_running_is_named_with_the_fix() {
    let (_socket, url) = closed_port();
    run_with(&url, "status", &[]).exits(1).says(&url).says("start `rackwise serve`");
}

#[rstest]
#[case::no_scheme("127.0.0.1:0", "", "write it as http://HOST:PORT")]
#[case::bad_port("http://127.0.0.1:77000", "", "write it as http://HOST:PORT")]
#[case::password("http://me:sesame@127.0.0.1:0", "", "holds no user or password")]
#[case::missing_token("http://127.0.0.1:0", "--token-file gone", "cannot read `gone`")]
#[case::empty_token("http://127.0.0.1:0", "--token-file empty", "it is empty")]
#[case::not_a_certificate("http://127.0.0.1:0", "--ca token", "holds no certificate")]
fn a_mistake_in_the_connection_is_bad_usage(
    #[case] server: &str,
    #[case] arguments: &str,
    #[case] message: &str,
) {
    let run = run_with(server, &format!("status {arguments}"), &[]).exits(2).says(message);
    assert!(!run.stderr.contains("sesame"));
}

#[test]
fn the_token_comes_from_a_file_or_else_the_environment() {
    let server = Mock::new(&[refusal(401, "unauthenticated", "no token"), marked()]);
    run(&server, "cordon n1").exits(1).says(&server.url).says("--token-file");
    let variables = [("RACKWISE_TOKEN", "other")];
    run_with(&server.url, "cordon n1 --token-file token", &variables).exits(0);
    run_with(&server.url, "cordon n1", &variables).exits(0);
    let requests = server.requests();
    assert!(!requests[0].contains("authorization"));
    assert!(requests[1].contains("authorization: Bearer sesame\r\n"));
    assert!(requests[2].contains("authorization: Bearer other\r\n"));
}

#[test]
fn tls_needs_a_trusted_certificate_and_the_right_scheme() {
    let (secure, certificate) = Mock::secure(&[marked()]);
    run(&secure, "cordon n1").exits(1).says("certificate is not accepted").says("--ca");
    run_with(&secure.url.replace("https", "http"), "cordon n1", &[]).exits(1).says("try https://");
    assert_eq!(secure.requests().len(), 0);

    let sandbox = Sandbox::new();
    sandbox.write("ca.pem", certificate);
    sandbox.run(&format!("cordon n1 --ca ca.pem --server {}", secure.url)).exits(0);
    let system = sandbox.path("ca.pem");
    run_with(&secure.url, "cordon n1", &[("SSL_CERT_FILE", system.to_str().unwrap())]).exits(0);

    let plain = Mock::new(&[answer(400, "", "")]);
    run_with(&plain.url.replace("http", "https"), "cordon n1", &[]).exits(1).says("try http://");
}

#[test]
fn a_proxy_does_not_catch_loopback() {
    let (server, proxy) = (Mock::new(&[marked()]), Mock::new(&[HANG_UP]));
    let variables = [("ALL_PROXY", &*proxy.url), ("NO_PROXY", ""), ("no_proxy", "")];
    run_with(&server.url, "cordon n1", &variables).exits(0);
    assert_eq!(proxy.requests().len(), 0);
}

#[test]
fn neither_a_redirect_nor_a_named_leader_gets_the_request() {
    let other = Mock::new(&[marked()]);
    let redirect = Mock::new(&[answer(307, &format!("location: {}\r\n", other.url), "")]);
    run(&redirect, "status").exits(1).says("does not answer as rackwise does");
    let error = json!({ "error": { "code": "not_leader", "message": "", "leader": other.url } });
    let standby = Mock::new(&[answer(503, "", &error.to_string()), marked()]);
    run(&standby, "cordon n1").exits(0);
    assert_eq!(other.requests().len(), 0);
}

#[test]
fn a_write_waits_out_a_failover_and_stays_with_the_new_leader() {
    let (_socket, dead) = closed_port();
    let standing_by = refusal(503, "not_leader", "standing by");
    let standby = Mock::new(std::slice::from_ref(&standing_by));
    let heir = Mock::new(&[standing_by.clone(), standing_by, ok(&summary("a")), ok(&summary("b"))]);
    let killed = run_with(&format!("{dead}, {},{}", standby.url, heir.url), "kill a b", &[]);
    assert_eq!(killed.exits(0).stdout, "Killed a\nKilled b\n");
    assert_eq!(heir.requests().len(), 4);
    assert!(
        standby.requests().iter().all(|request| request.starts_with("DELETE /v1/topologies/a"))
    );
}

#[rstest]
#[case::rate_limited("kill a", refusal(429, "rate_limited", "slow down"), 0, 2)]
#[case::lost_pin("pin a", HANG_UP, 0, 2)]
#[case::lost_unpin("unpin a", HANG_UP, 0, 2)]
#[case::lost_kill("kill a", HANG_UP, 1, 1)]
#[case::lost_kill_of_one_named_pin("kill pin", HANG_UP, 1, 1)]
#[case::lost_cancel("cancel a", HANG_UP, 1, 1)]
#[case::lost_rebalance("rebalance", HANG_UP, 1, 1)]
#[case::gateway("kill a", answer(504, "", "<html>"), 1, 1)]
fn only_what_is_safe_is_sent_again(
    #[case] arguments: &str,
    #[case] first: String,
    #[case] code: i32,
    #[case] requests: usize,
) {
    let server = Mock::new(&[first, ok(&summary("a"))]);
    let run = run(&server, arguments).exits(code);
    assert_eq!(server.requests().len(), requests);
    assert_eq!(run.stderr.contains("may have taken effect"), code == 1);
}

#[test]
fn a_batch_that_is_cut_short_says_what_is_left() {
    let server = Mock::new(&[ok(&summary("a")), refusal(507, "storage_full", "the disk is full")]);
    let answer = run(&server, "kill a b c --format json").exits(1).says("not done: b, c").json();
    assert_eq!(answer["topologies"][0]["name"], "a");
    assert_eq!(answer["unfinished"], json!(["b", "c"]));
}

#[test]
fn an_answer_may_be_large() {
    let padding = "x".repeat(24 << 20);
    let server = Mock::new(&[answer(200, "", &format!(r#"{{"new":"{padding}","nodes":["n1"]}}"#))]);
    assert_eq!(run(&server, "cordon n1").exits(0).stdout, "Cordoned 1 node: n1\n");
}

#[rstest]
#[case::table("", ok(&json!({ "nodes": ["a\u{1b}[2J\u{9b}"] })), r"a\u{1b}[2J\u{9b}")]
#[case::json("--format json", ok(&json!({ "nodes": ["a\u{1b}[2J\u{9b}"] })), r"a\u001b[2J\u009b")]
#[case::error("", refusal(409, "conflict", "a\u{1b}[2J\u{9b}"), r"a\u{1b}[2J\u{9b}")]
fn the_servers_text_stays_text(#[case] flags: &str, #[case] reply: String, #[case] shown: &str) {
    let run = run(&Mock::new(&[reply]), &format!("cordon n1 {flags}"));
    assert!(format!("{}{}", run.stdout, run.stderr).contains(shown), "{run:?}");
}

#[rstest]
#[case::rebalance_paths("rebalance topologies")]
#[case::rebalance_from("rebalance --from p.json")]
#[case::rebalance_from_beside_wait("rebalance --from p.json --wait")]
#[case::rebalance_paths_beside_why("rebalance topologies --why tidy")]
#[case::rebalance_drain("rebalance --drain r1")]
#[case::rebalance_out("rebalance --out p.json")]
#[case::rebalance_without_from("rebalance --cluster c.toml topologies")]
#[case::both_forms("rebalance --cluster c.toml topologies --from p.json --wait")]
#[case::apply_paths("apply topologies")]
#[case::apply_two("apply 7 8")]
#[case::apply_plan("apply 7 --plan plan.json")]
#[case::apply_wave("apply 7 --wave 1")]
#[case::explain_paths("explain words topologies")]
#[case::shares_from("shares --from p.json")]
#[case::empty_plan("plan")]
#[case::goal_without_rebalance("plan --kill a --goal traffic")]
#[case::timeout_without_wait("drain n1 --timeout 5s")]
#[case::no_number("scale a count=many")]
#[case::no_executors("scale a count=0")]
#[case::two_numbers("scale a count=1 count=2")]
fn bad_usage_sends_nothing(#[case] arguments: &str) {
    let server = Mock::new(&[HANG_UP]);
    run(&server, arguments).exits(2);
    assert_eq!(server.requests().len(), 0);
}
