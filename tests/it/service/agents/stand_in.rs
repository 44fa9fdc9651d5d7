//! The agent's two routes, giving whatever assignments a test sets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::node::until;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Manner {
    #[default]
    Answers,
    HangsUp,
    Frozen,
}

#[derive(Default)]
struct State {
    manner: Manner,
    assignments: Value,
    heartbeats: Vec<Value>,
    heartbeat_every_ms: u64,
}

#[derive(Clone)]
pub struct StandIn {
    pub url: String,
    state: Arc<Mutex<State>>,
}

/// A worker of node `n1`.
pub fn worker(port: u16, launch: u64) -> Value {
    json!({
        "topology": "words", "owner": "ops", "node": "n1", "port": port, "launch": launch,
        "executors": {"$(read); x": [0]}, "cpu": 10.0, "heap_mb": 128.0, "off_heap_mb": 0.0,
    })
}

impl StandIn {
    /// Starts with these workers at revision 5.
    pub fn start(workers: &[Value]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let service = Self { url, state: Arc::default() };
        service.assign(5, workers);
        service.ask_for_heartbeats_every(100);
        let shared = service.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let service = shared.clone();
                thread::spawn(move || service.serve(stream));
            }
        });
        service
    }

    pub fn assign(&self, revision: u64, workers: &[Value]) {
        self.give(json!({"node": "n1", "revision": revision, "workers": workers}));
    }

    pub fn give(&self, assignments: Value) {
        self.state().assignments = assignments;
    }

    pub fn behave(&self, manner: Manner) {
        self.state().manner = manner;
    }

    pub fn ask_for_heartbeats_every(&self, milliseconds: u64) {
        self.state().heartbeat_every_ms = milliseconds;
    }

    /// Waits until the latest heartbeat passes a test.
    #[track_caller]
    pub fn hears(&self, test: impl Fn(&Value) -> bool) -> Value {
        until("such a heartbeat", || self.state().heartbeats.last().cloned().filter(&test))
    }

    /// Waits until the latest heartbeat has just these workers, as `port launch state crashes`.
    #[track_caller]
    pub fn hears_of(&self, expected: &[&str]) -> Value {
        let line = |it: &Value| {
            let state = it["state"].as_str().unwrap();
            format!("{} {} {state} {}", it["port"], it["launch"], it["crashes"])
        };
        self.hears(|beat| {
            let mut lines: Vec<_> = beat["workers"].as_array().unwrap().iter().map(line).collect();
            lines.sort();
            lines == expected
        })
    }

    /// Waits for ten more heartbeats, which is time for an agent to do what it should not.
    pub fn lets_time_pass(&self) {
        let heard = self.state().heartbeats.len();
        until("more heartbeats", || (self.state().heartbeats.len() >= heard + 10).then_some(()));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let (target, body) = read_request(&stream)?;
        let after = target.split_once("after=").and_then(|(_, rest)| rest.split('&').next());
        let after = after.map(|revision| revision.parse().unwrap());
        for _ in 0..25 {
            if after.is_none() || self.state().assignments["revision"].as_u64() > after {
                break;
            }
            thread::sleep(Duration::from_millis(20));
        }
        let manner = self.state().manner;
        let answer = match manner {
            Manner::Answers => self.answer(&body).to_string(),
            Manner::HangsUp => return None,
            Manner::Frozen => return stream.read_to_end(&mut Vec::new()).ok().map(drop),
        };
        let head = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json";
        write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{answer}", answer.len()).ok()
    }

    fn answer(&self, body: &[u8]) -> Value {
        let mut state = self.state();
        if body.is_empty() {
            return state.assignments.clone();
        }
        state.heartbeats.push(serde_json::from_slice(body).unwrap());
        let revision = &state.assignments["revision"];
        json!({"revision": revision, "heartbeat_every_ms": state.heartbeat_every_ms})
    }
}

/// Its first line and its body.
fn read_request(stream: &TcpStream) -> Option<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = |line: &String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
    let mut body = vec![0; head.iter().find_map(length).unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some((head.into_iter().next()?, body))
}
