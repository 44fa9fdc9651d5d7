//! A server on a data folder loses nothing: not to a crash, a full disk or a second server.

use std::io::{Read, Write};
use std::net::TcpStream;

use rstest::rstest;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor};

use super::writers::{self, Writers, history};
use super::{Server, racks, workers};
use crate::support::Sandbox;

const SERVE: &str = "serve --cluster racks.toml --data data --listen 127.0.0.1:0";

fn small_cluster() -> String {
    racks(&[("r1", "n[1-8]")])
}

#[test]
fn fifty_kills_under_writes_lose_and_double_nothing() {
    let sandbox = Sandbox::new();
    let (mut server, mut writers) = (Server::on(&sandbox, &writers::cluster()), Writers::new());
    for _ in 0..50 {
        writers.run_until(&server, || server.signal(Signal::KILL));
        drop(server);
        server = Server::again(&sandbox);
        writers.check(&server);
    }
    assert_eq!(writers.untried(), [""; 0]);
    assert!(writers.in_doubt > 0 && writers.unmoved > 0);
}

fn limit_files(server: &Server, bytes: Option<u64>) {
    let limit = Rlimit { current: bytes, ..getrlimit(Resource::Fsize) };
    prlimit(Some(server.pid()), Resource::Fsize, limit).unwrap();
}

#[rstest]
#[case::room_is_made(false)]
#[case::killed_while_full(true)]
fn a_full_disk_refuses_writes_and_damages_nothing(#[case] is_killed: bool) {
    let sandbox = Sandbox::new();
    let mut server = Server::on(&sandbox, &small_cluster());
    server.submit("a", &workers("a", 2));
    server.settled();
    let held = |server: &Server| (server.get("/v1/placement"), history(server));
    let before = held(&server);

    // The write is cut off part of the way through.
    let log_bytes = sandbox.path("data/rackwise.db-wal").metadata().unwrap().len();
    limit_files(&server, Some(log_bytes + 10_000));
    let large = "# a comment\n".repeat(5_000) + &workers("b", 2);
    server.put("b", &large).is(507).refuses("storage_full", "free some space");
    server.call("DELETE", "/v1/topologies/a").is(507);
    assert!(server.get("/v1/status")["trouble"].as_str().unwrap().contains("disk is full"));
    assert_eq!(held(&server), before);

    if is_killed {
        drop(server);
        server = Server::again(&sandbox);
    } else {
        limit_files(&server, getrlimit(Resource::Fsize).current);
    }
    assert_eq!(held(&server), before);
    assert_eq!(server.submit("b", &large)["status"], "placed");
    server.until("/v1/status", |status| status["trouble"].is_null() && status["settled"] == true);
    let after = held(&server);
    drop(server);
    assert_eq!(held(&Server::again(&sandbox)), after);
}

#[test]
fn a_second_server_on_the_folder_is_refused() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &small_cluster());
    let holder =
        format!("in use by another rackwise server (process {})", server.pid().as_raw_pid());
    sandbox.run(SERVE).exits(1).says(&holder);
    assert_eq!(server.submit("a", &workers("a", 1))["status"], "placed");
}

#[tokio::test]
async fn a_newer_schema_is_refused_untouched() {
    let sandbox = Sandbox::new();
    assert!(Server::on(&sandbox, &small_cluster()).stop().success());
    let file = sandbox.path("data/rackwise.db");
    let mut database = SqliteConnectOptions::new().filename(&file).connect().await.unwrap();
    database.execute("UPDATE rackwise_schema SET version = 999").await.unwrap();
    database.close().await.unwrap();

    let bytes = std::fs::read(&file).unwrap();
    sandbox.run(SERVE).exits(1).says("schema version 999").says("upgrade rackwise");
    assert!(std::fs::read(&file).unwrap() == bytes);
}

#[test]
fn the_history_keeps_only_the_newest_events() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &format!("[service]\nkeep_events = 5\n{}", small_cluster()));
    for name in ["a", "b", "c", "d", "e", "f"] {
        server.submit(name, &workers(name, 1));
    }
    server.settled();
    let kept = history(&server);
    assert_eq!(kept.len(), 5);
    assert!(kept.iter().any(|event| event["kind"] == "submitted" && event["subject"] == "f"));
    assert_eq!(server.get("/v1/status")["topologies"]["placed"], 6);
    drop(server);
    assert_eq!(history(&Server::again(&sandbox)), kept);
}

/// A server that waited for them would cut both off when its patience ran out.
#[test]
fn sigterm_ends_a_stream_and_answers_a_long_poll() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &small_cluster());
    let (mut poll, host) = (TcpStream::connect(server.address()).unwrap(), server.address());
    let path = "/v1/agents/n1/assignments?after=1000000&wait=25";
    poll.write_all(format!("GET {path} HTTP/1.1\r\nhost: {host}\r\n\r\n").as_bytes()).unwrap();
    let mut events = server.follow();
    server.submit("a", &workers("a", 1));
    assert!(events.any(|event| event["kind"] == "submitted"));

    assert_eq!(server.stop().code(), Some(0));
    assert!(events.all(|event| event["kind"] != "submitted"));
    let mut answer = String::new();
    poll.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    assert!(!sandbox.path("data/rackwise.db-wal").exists(), "the store was not closed");
}
