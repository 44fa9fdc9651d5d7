//! The front before a small router, for what no route of the service does on demand.

use std::convert::Infallible;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::body::Bytes;
use axum::response::sse::{Event, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use rstest::rstest;
use tokio::sync::{Notify, oneshot};

use super::limits::network;
use super::*;
use crate::files::tokens::{self, Grant};

const LIMITS: RequestLimits = RequestLimits {
    body_bytes: 1024,
    snapshot_bytes: 4096,
    header_time: Duration::from_secs(60),
    request_time: Duration::from_secs(60),
    caller_per_second: 0,
    node_per_second: 0,
    failures_per_minute: 0,
};

struct Running {
    address: SocketAddr,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Running {
    fn start(routes: Router, tokens: Option<&Path>, limits: RequestLimits) -> Self {
        let (listen, tokens) = ((Ipv4Addr::LOCALHOST, 0).into(), tokens.map(Path::to_owned));
        let front = Front::bind(FrontSettings { listen, tokens, tls: None, limits }).unwrap();
        let (address, (stop, stopped)) = (front.address, oneshot::channel());
        let thread = thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(front.serve(routes, async { _ = stopped.await })).unwrap();
        });
        Self { address, stop, thread }
    }

    /// Sends the start of a request, such as `GET /`, and what follows its first headers.
    fn send(&self, start: &str, rest: &str) -> BufReader<TcpStream> {
        let mut socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        write!(socket, "{start} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{rest}")
            .unwrap();
        BufReader::new(socket)
    }
}

fn until_closed(mut socket: BufReader<TcpStream>) -> String {
    let mut text = String::new();
    socket.read_to_string(&mut text).unwrap();
    text
}

fn events() -> Router {
    let first = || stream::iter([Ok::<_, Infallible>(Event::default().data("first"))]);
    Router::new()
        .route("/events", get(move || async move { Sse::new(first().chain(stream::pending())) }))
}

fn read_first_event(socket: &mut BufReader<TcpStream>) {
    assert!(socket.lines().any(|line| line.unwrap() == "data: first"));
}

const END_OF_CHUNKS: &str = "0\r\n\r\n";

#[rstest]
#[case::slow_route("GET /never", "\r\n", "408", "timeout")]
#[case::slow_body("POST /bytes", "Content-Length: 9\r\n\r\nhalf", "408", "timeout")]
#[case::no_route("GET /absent", "\r\n", "404", "not_found")]
#[case::no_method("GET /bytes", "\r\n", "405", "method_not_allowed")]
#[case::no_type("POST /json", "Content-Length: 1\r\n\r\n1", "415", "unsupported_type")]
#[case::wrong_json(
    "POST /json",
    "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n[]",
    "400",
    "invalid"
)]
#[case::large_in_chunks(
    "POST /bytes",
    &format!("Transfer-Encoding: chunked\r\n\r\n401\r\n{}\r\n0\r\n\r\n", "x".repeat(0x401)),
    "413",
    "too_large"
)]
fn every_refusal_is_structured(
    #[case] start: &str,
    #[case] rest: &str,
    #[case] status: &str,
    #[case] code: &str,
) {
    let routes = Router::new()
        .route("/never", get(std::future::pending::<()>))
        .route("/bytes", post(async |_: Bytes| ()))
        .route("/json", post(async |_: Json<u8>| ()));
    let request_time =
        if code == "timeout" { Duration::from_millis(50) } else { LIMITS.request_time };
    let front = Running::start(routes, None, RequestLimits { request_time, ..LIMITS });
    let response = until_closed(front.send(start, rest));
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with(&format!("HTTP/1.1 {status}")), "{response}");
    assert!(head.contains("x-content-type-options: nosniff"), "{response}");
    assert_eq!(head.contains("allow: POST"), status == "405", "{response}");
    assert_eq!(serde_json::from_str::<serde_json::Value>(body).unwrap()["error"]["code"], code);
}

#[test]
fn unfinished_headers_lose_their_connection() {
    let limits = RequestLimits { header_time: Duration::from_millis(200), ..LIMITS };
    let front = Running::start(events(), None, limits);
    assert_eq!(until_closed(front.send("GET /events", "")), "");
}

#[test]
fn a_stream_outlives_the_time_limits_and_ends_cleanly_at_shutdown() {
    let short = Duration::from_millis(300);
    let ticks = move || {
        stream::iter(["early", "first"]).then(move |word| async move {
            tokio::time::sleep(short).await;
            Ok::<_, Infallible>(Event::default().data(word))
        })
    };
    let routes = Router::new()
        .route("/", get(move || async move { Sse::new(ticks().chain(stream::pending())) }));
    let front = Running::start(
        routes,
        None,
        RequestLimits { header_time: short, request_time: short, ..LIMITS },
    );
    let mut socket = front.send("GET /", "\r\n");
    read_first_event(&mut socket);
    drop(front.stop);
    assert!(until_closed(socket).ends_with(END_OF_CHUNKS));
}

#[test]
fn a_stream_ends_when_its_token_is_revoked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tokens.toml");
    let (name, (owners, classes)) = ("wall".to_owned(), Default::default());
    let token = tokens::add(&path, Grant { name, role: Role::Viewer, owners, classes, node: None });
    let front = Running::start(events(), Some(&path), LIMITS);
    let mut socket =
        front.send("GET /events", &format!("Authorization: Bearer {}\r\n\r\n", token.unwrap()));
    read_first_event(&mut socket);
    tokens::remove(&path, "wall").unwrap();
    assert!(until_closed(socket).ends_with(END_OF_CHUNKS));
}

#[test]
fn a_shutdown_answers_what_is_under_way_but_does_not_wait_for_ever() {
    static RELEASE: Notify = Notify::const_new();
    let (began, beginnings) = std::sync::mpsc::channel();
    let wait = async move |axum::extract::Path(is_endless): axum::extract::Path<bool>| {
        began.send(()).unwrap();
        if is_endless { std::future::pending().await } else { RELEASE.notified().await }
    };
    let front = Running::start(Router::new().route("/{is_endless}", get(wait)), None, LIMITS);
    let [brief, endless] = ["GET /false", "GET /true"].map(|start| front.send(start, "\r\n"));
    assert_eq!(beginnings.iter().take(2).count(), 2);
    drop(front.stop);
    thread::sleep(Duration::from_millis(100));
    RELEASE.notify_one();
    assert!(until_closed(brief).starts_with("HTTP/1.1 200"));
    assert_eq!(until_closed(endless), "");
    front.thread.join().unwrap();
}

#[rstest]
#[case::one_ipv6_network("2001:db8::1", "2001:db8::ffff:2", true)]
#[case::two_ipv6_networks("2001:db8::1", "2001:db8:0:1::1", false)]
#[case::ipv4_on_an_ipv6_socket("::ffff:192.0.2.1", "::ffff:192.0.2.2", false)]
fn peers_are_counted_by_network(#[case] one: &str, #[case] other: &str, #[case] is_same: bool) {
    let [one, other] = [one, other].map(|address| network(address.parse().unwrap()));
    assert_eq!(one == other, is_same);
}
