//! Concurrent writers that remember what they were told, and hold a server to it afterwards.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, RwLock};
use std::time::Duration;

use rackwise::files::{parse_cluster, parse_topology};
use rackwise::placement::verify;
use serde_json::{Value, json};

use super::{Server, racks, workers};
use crate::cases::dice::Dice;

const WRITERS: u64 = 3;
const TOPOLOGIES_EACH: u32 = 3;
const MOST_WORKERS: u32 = 3;
/// The kinds of event that writers cause.
const KINDS: [&str; 7] =
    ["submitted", "updated", "scaled", "killed", "draining", "uncordoned", "applied"];

/// Each writer drains a `spare` node of its own. The rest have room for everything.
pub fn cluster() -> String {
    racks(&[("r1", "n[1-4]"), ("r2", "n[5-8]"), ("r3", "spare[0-2]")])
}

pub struct Writers {
    writers: Vec<Writer>,
    dice: Dice,
    /// How many writes were cut off from their answers.
    pub in_doubt: usize,
    /// How many workers were found where they had been.
    pub unmoved: usize,
}

struct Writer {
    id: u64,
    dice: Dice,
    sent: u32,
    state: State,
    /// The `why` and the kind of each event that it has caused, in order.
    history: Vec<(String, &'static str)>,
    in_flight: Option<Write>,
    /// By topology: the workers that were assigned after its last write.
    seen: BTreeMap<String, Vec<Value>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct State {
    parallelism: BTreeMap<String, u32>,
    is_draining: bool,
}

struct Write {
    why: String,
    after: State,
    events: Vec<&'static str>,
}

/// What the writers share while they run.
struct Shared<'a> {
    server: &'a Server,
    sent: AtomicU32,
    /// A plan is stale after any other write, so its writer has the others wait.
    turn: RwLock<()>,
}

impl Writers {
    pub fn new() -> Self {
        let writer = |id| {
            let (sent, state, history, in_flight, seen) = Default::default();
            Writer { id, dice: Dice::new(id), sent, state, history, in_flight, seen }
        };
        let writers = (0..WRITERS).map(writer).collect();
        Self { writers, dice: Dice::new(WRITERS), in_doubt: 0, unmoved: 0 }
    }

    /// Writes, and at a seeded point calls `interrupt`, which must stop the server taking writes.
    pub fn run_until<T>(&mut self, server: &Server, interrupt: impl FnOnce() -> T) -> T {
        let (writes, delay) = (self.dice.between(1, 24), self.dice.between(0, 4_000));
        let shared = Shared { server, sent: AtomicU32::new(0), turn: RwLock::new(()) };
        std::thread::scope(|scope| {
            let shared = &shared;
            let threads: Vec<_> = (self.writers.iter_mut())
                .map(|writer| scope.spawn(move || while writer.step(shared).is_some() {}))
                .collect();
            while shared.sent.load(Ordering::Relaxed) < writes {
                assert!(!threads.iter().all(|it| it.is_finished()), "{}", server.log());
                std::thread::sleep(Duration::from_micros(200));
            }
            std::thread::sleep(Duration::from_micros(delay.into()));
            interrupt()
        })
    }

    /// Checks that a leader holds all that was answered, and all or none of what was not.
    pub fn check(&mut self, server: &Server) {
        server.settled();
        let (history, placement) = (history(server), server.get("/v1/placement"));
        assert!(history.iter().zip(1..).all(|(event, id)| event["id"] == id), "a gap in the ids");
        for writer in &mut self.writers {
            self.in_doubt += usize::from(writer.in_flight.is_some());
            writer.check_history(&history);
            writer.check_state(server);
            self.unmoved += writer.check_unmoved(server);
        }
        let wanted = self.writers.iter().flat_map(|writer| &writer.state.parallelism);
        let read = |(name, &count): (&String, &u32)| {
            Arc::new(parse_topology(name, &workers(name, count)).unwrap().value)
        };
        let topologies: Vec<_> = wanted.map(read).collect();
        let entries = placement["topologies"].as_array().unwrap();
        assert_eq!(entries.len(), topologies.len(), "{placement}");
        assert!(entries.iter().all(|entry| entry["status"] == "placed"), "{placement}");
        let cluster = parse_cluster("racks.toml", &cluster()).unwrap().value;
        verify(&cluster, &topologies, &serde_json::from_value(placement).unwrap()).unwrap();
    }

    /// The kinds of write that have never succeeded.
    pub fn untried(&self) -> Vec<&str> {
        let done = || self.writers.iter().flat_map(|writer| &writer.history);
        KINDS.into_iter().filter(|kind| !done().any(|(_, done)| done == kind)).collect()
    }
}

impl Writer {
    fn node(&self) -> String {
        format!("spare{}", self.id)
    }

    fn prefix(&self) -> String {
        format!("w{}-", self.id)
    }

    /// Makes one change. `None` once the server takes no more.
    fn step(&mut self, shared: &Shared) -> Option<()> {
        let name = format!("{}{}", self.prefix(), self.dice.between(1, TOPOLOGIES_EACH));
        let old = self.state.parallelism.get(&name).copied();
        let count = (old.unwrap_or(0) + self.dice.between(0, MOST_WORKERS - 2)) % MOST_WORKERS + 1;
        let (mut resized, mut killed) = (self.state.clone(), self.state.clone());
        resized.parallelism.insert(name.clone(), count);
        killed.parallelism.remove(&name);
        let is_draining = !self.state.is_draining;
        let (route, mark) =
            if is_draining { ("drain", "draining") } else { ("uncordon", "uncordoned") };
        let put = if old.is_some() { "updated" } else { "submitted" };
        let (path, text) = (format!("/v1/topologies/{name}"), workers(&name, count));

        let choice = self.dice.between(0, 9);
        if choice < 2 {
            let call = ("POST", &*format!("/v1/{route}"), json!({ "places": [self.node()] }));
            let _turn = shared.turn.read();
            return self.send(shared, call, State { is_draining, ..self.state.clone() }, &[mark]);
        }
        self.seen.remove(&name);
        if choice == 2 {
            let _turn = shared.turn.write();
            let id = plan(shared.server, &json!({ "submit": [text], route: [self.node()] }))?;
            let call = ("POST", &*format!("/v1/plans/{id}/apply"), Value::Null);
            return self.send(
                shared,
                call,
                State { is_draining, ..resized },
                &[mark, put, "applied"],
            );
        }
        let _turn = shared.turn.read();
        match (choice, old) {
            (3 | 4, Some(_)) => {
                return self.send(shared, ("DELETE", &path, Value::Null), killed, &["killed"]);
            }
            (5 | 6, Some(_)) => {
                let scale = json!({ "parallelism": { "work": count } });
                self.send(shared, ("POST", &format!("{path}/scale"), scale), resized, &["scaled"])?;
            }
            _ => self.send(shared, ("PUT", &path, text.into()), resized, &[put])?,
        }
        if self.dice.chance(50) {
            let topology = read(shared.server, &format!("{path}?wait=10"))?;
            if topology["scheduled"] == true && topology["pending_steps"] == 0 {
                self.seen.insert(name, topology["workers"].as_array().unwrap().clone());
            }
        }
        Some(())
    }

    /// A body that is a string is sent as TOML.
    fn send(
        &mut self,
        shared: &Shared,
        (method, path, body): (&str, &str, Value),
        after: State,
        events: &[&'static str],
    ) -> Option<()> {
        self.sent += 1;
        let why = format!("{}{}", self.prefix(), self.sent);
        let path = format!("{path}?why={why}");
        let (kind, body) = match body {
            Value::Null => ("", String::new()),
            Value::String(text) => ("application/toml", text),
            other => ("application/json", other.to_string()),
        };
        self.in_flight = Some(Write { why, after, events: events.to_vec() });
        shared.sent.fetch_add(1, Ordering::Relaxed);
        let answer = shared.server.try_call(method, &path, kind, body.as_bytes()).ok()?;
        match answer.status {
            200 | 201 => self.accept(),
            409 if events.contains(&"applied") => self.in_flight = None,
            503 => return None,
            _ => panic!("{method} {path}: {answer:?}"),
        }
        Some(())
    }

    fn accept(&mut self) {
        let Write { why, after, events } = self.in_flight.take().unwrap();
        self.history.extend(events.into_iter().map(|kind| (why.clone(), kind)));
        self.state = after;
    }

    /// The history says whether the write in flight was made; everything else must then agree.
    fn check_history(&mut self, history: &[Value]) {
        let own = history.iter().filter_map(|event| {
            let why = event["why"].as_str().filter(|why| why.starts_with(&self.prefix()))?;
            Some((why.to_owned(), KINDS.into_iter().find(|&kind| event["kind"] == kind)?))
        });
        let own: Vec<_> = own.collect();
        if self.in_flight.as_ref().is_some_and(|it| own.iter().any(|(why, _)| *why == it.why)) {
            self.accept();
        }
        self.in_flight = None;
        assert_eq!(own, self.history);
    }

    fn check_state(&self, server: &Server) {
        let page = server.get("/v1/topologies");
        let own = page["items"].as_array().unwrap().iter().filter_map(|topology| {
            let name = topology["name"].as_str().filter(|name| name.starts_with(&self.prefix()))?;
            assert_eq!(topology["worker_count"], topology["executors"], "{topology}");
            Some((name.to_owned(), topology["executors"].as_u64().unwrap() as u32))
        });
        let node = server.get(&format!("/v1/nodes/{}", self.node()));
        let is_draining = node["state"] == "draining";
        assert_eq!(State { parallelism: own.collect(), is_draining }, self.state);
        assert!(!is_draining || node["worker_count"] == 0, "{node}");
    }

    /// Only a drain may move a worker whose topology has not been written to.
    fn check_unmoved(&self, server: &Server) -> usize {
        let mut checked = 0;
        for (name, seen) in &self.seen {
            let now = &server.get(&format!("/v1/topologies/{name}"))["workers"];
            for worker in seen.iter().filter(|it| it["node"].as_str().unwrap().starts_with('n')) {
                assert!(now.as_array().unwrap().contains(worker), "{worker} is not in {now}");
                checked += 1;
            }
        }
        checked
    }
}

fn read(server: &Server, path: &str) -> Option<Value> {
    Some(server.try_call("GET", path, "", b"").ok()?.is(200).json())
}

fn plan(server: &Server, change: &Value) -> Option<Value> {
    while read(server, "/v1/status").filter(|it| it["leads"] == true)?["settled"] != true {
        std::thread::sleep(Duration::from_millis(1));
    }
    let body = change.to_string();
    let answer = server.try_call("POST", "/v1/plans", "application/json", body.as_bytes()).ok()?;
    (answer.status != 503).then(|| answer.is(201).json()["id"].take())
}

/// Every event that is kept, oldest first.
pub fn history(server: &Server) -> Vec<Value> {
    let (mut events, mut cursor) = (Vec::new(), String::new());
    loop {
        let mut page = server.get(&format!("/v1/events?limit=2000{cursor}"));
        events.append(page["items"].as_array_mut().unwrap());
        let Some(next) = page["next"].as_str() else { break };
        cursor = format!("&cursor={next}");
    }
    events.reverse();
    events
}
