//! An agent for every node, on a few threads.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::server::{Connection, Server, segment};

const THREADS: usize = 4;
/// The share of its request that each worker is measured to use.
const USE: f64 = 0.6;
/// Heartbeats that fall due within this time are sent together, to save waking for each.
const NAP: Duration = Duration::from_millis(2);

#[derive(Deserialize)]
struct Answer {
    revision: u64,
}

#[derive(Deserialize)]
struct Assignments {
    revision: u64,
    workers: Vec<Assignment>,
}

#[derive(Deserialize)]
struct Assignment {
    port: u16,
    launch: u64,
    cpu: f64,
    heap_mb: f64,
    off_heap_mb: f64,
}

struct Agent {
    path: String,
    revision: u64,
    /// Built again only when the assignments change.
    heartbeat: String,
}

impl Agent {
    fn new(node: &str, connection: &Connection) -> Result<Self> {
        let path = format!("/agents/{}", segment(node));
        let mut agent = Self { path, revision: 0, heartbeat: String::new() };
        agent.fetch(connection).map(|()| agent)
    }

    fn fetch(&mut self, connection: &Connection) -> Result<()> {
        let bytes = connection.get(&format!("{}/assignments", self.path))?;
        let Assignments { revision, workers } = serde_json::from_slice(&bytes)?;
        let used = |workers: &[Assignment]| {
            let sum = |part: fn(&Assignment) -> f64| {
                workers.iter().fold(0.0, |sum, worker| sum + part(worker) * USE)
            };
            json!({ "cpu": sum(|it| it.cpu), "memory_mb": sum(|it| it.heap_mb + it.off_heap_mb) })
        };
        let running = |it: &Assignment| {
            let used = used(std::slice::from_ref(it));
            json!({ "port": it.port, "launch": it.launch, "state": "running", "used": used })
        };
        let reports: Value = workers.iter().map(running).collect();
        let heartbeat = json!({ "revision": revision, "used": used(&workers), "workers": reports });
        (self.revision, self.heartbeat) = (revision, heartbeat.to_string());
        Ok(())
    }

    fn beat(&mut self, connection: &Connection) -> Result<()> {
        let bytes = connection.post(&format!("{}/heartbeat", self.path), &self.heartbeat)?;
        let Answer { revision } = serde_json::from_slice(&bytes)?;
        if revision > self.revision { self.fetch(connection) } else { Ok(()) }
    }
}

/// Does some work while the nodes send `rate` heartbeats a second between them. The work is
/// given the count of those that have been answered.
pub fn while_beating(
    server: &Server,
    nodes: &[&str],
    rate: u32,
    work: impl FnOnce(&AtomicU64) -> Result<()>,
) -> Result<()> {
    let (answered, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    let beat = |own: &[&str]| {
        let connection = server.connect();
        let agents = own.iter().map(|node| Agent::new(node, &connection));
        let mut agents = agents.collect::<Result<Vec<_>>>()?;
        let gap = Duration::from_secs(nodes.len() as u64) / rate / own.len() as u32;
        let mut due = Instant::now();
        for index in (0..own.len()).cycle().take_while(|_| !is_over.load(Ordering::Relaxed)) {
            agents[index].beat(&connection)?;
            answered.fetch_add(1, Ordering::Relaxed);
            due += gap;
            if let Some(early) = due.checked_duration_since(Instant::now()) {
                thread::sleep(early.max(NAP));
            }
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let shares = nodes.chunks(nodes.len().div_ceil(THREADS));
        let threads: Vec<_> = shares.map(|own| scope.spawn(move || beat(own))).collect();
        let worked = work(&answered);
        is_over.store(true, Ordering::Relaxed);
        threads.into_iter().try_for_each(|thread| thread.join().expect("an agent panicked"))?;
        worked
    })
}
