//! The service over loopback: submitting, reading under heartbeats, memory and restarting.

mod agents;
mod server;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use clap::value_parser;
use rackwise::files;
use rackwise::placement::Effort;
use serde_json::Value;

use crate::Arguments;
use crate::cases::{Case, mixed};
use crate::table::{Table, cell};
use server::{Connection, Memory, Server, segment};

const PROBE: &str = "/topologies/benchmark-probe";
/// A hundred executors.
const PROBE_TEXT: &str = "name = 'benchmark-probe'
ackers = 4
spouts = [{ id = 'read', parallelism = 16 }]
bolts = [{ id = 'parse', parallelism = 48 }, { id = 'count', parallelism = 32 }]
streams = [
    { from = 'read', to = 'parse', grouping = 'shuffle' },
    { from = 'parse', to = 'count', grouping = 'fields' },
]";
const BETWEEN_READS: Duration = Duration::from_millis(10);
/// In the sustained run, one topology comes and goes after so many turns of reads.
const TURNS_PER_SUBMIT: usize = 10;
const RESTARTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
#[command(next_help_heading = "For the service suite")]
pub struct Load {
    /// Submissions to time, both quiet and under heartbeats
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
    samples: u32,
    /// Heartbeats a second, over all nodes
    #[arg(long, value_name = "N", default_value_t = 5_000, value_parser = value_parser!(u32).range(1..))]
    heartbeats: u32,
    /// The length of the sustained run
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
}

pub fn cases() -> Vec<Case> {
    vec![mixed::case("service", 1_312, 0.7)]
}

pub fn measure(cases: &[Case], efforts: &[Effort], arguments: &Arguments) -> Result<()> {
    for case in cases {
        let written = tempfile::tempdir()?;
        if arguments.on.is_none() {
            case.write(written.path())?;
        }
        let folder = arguments.on.as_deref().unwrap_or(written.path());
        efforts
            .iter()
            .try_for_each(|&effort| measure_one(case, folder, effort, &arguments.load))?;
    }
    Ok(())
}

fn measure_one(case: &Case, folder: &Path, effort: Effort, load: &Load) -> Result<()> {
    // Not the system's temporary folder, which may be in memory, where commits cost nothing.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let start = || Server::start(&folder.join("cluster.toml"), scratch.path(), effort);
    let server = start()?;
    let connection = server.connect();
    submit_all(&connection, &folder.join("topologies"))?;
    let (status, cluster) = (settled(&connection)?, &case.cluster);
    let nodes: Vec<&str> = cluster.node_ids().map(|id| &*cluster.node(id).name).collect();
    let (placed, workers) = (&status["topologies"]["placed"], &status["workers"]);
    println!(
        "\n{} at {effort}: {} nodes, {placed} of {} topologies placed, {workers} workers",
        case.name(),
        nodes.len(),
        case.topologies.len(),
    );

    let table = Table::start(&["samples", "p50_ms", "p99_ms", "max_ms", "heartbeats/s"]);
    let submits = || (0..load.samples).map(|_| submit_probe(&connection)).collect::<Result<_>>();
    row(&table, "submit, quiet", submits()?, None);
    let mut memory = vec![("before agents", server.memory_mb())];
    agents::while_beating(&server, &nodes, load.heartbeats, |answered| {
        until(&connection, |status| status["nodes"]["with_agents"] == nodes.len())?;
        settled(&connection)?;
        let rate = meter(answered);
        row(&table, "submit, loaded", submits()?, Some(rate()));
        memory.extend(sustain(case, &server, load, answered, &table)?);
        Ok(())
    })?;
    row(&table, "restart", restarts(server, start)?, None);

    println!();
    let table = Table::start(&["resident_mb", "peak_mb"]);
    memory
        .into_iter()
        .for_each(|(label, figures)| table.row(label, &figures.map(|it| cell(it, 1))));
    Ok(())
}

fn submit_all(connection: &Connection, folder: &Path) -> Result<()> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|it| it == "toml")) {
        let text = fs::read_to_string(path)?;
        let topology = files::parse_topology(&path.display().to_string(), &text);
        let topology = topology.map_err(|report| anyhow!("{report}"))?.value;
        connection.put(&format!("/topologies/{}", segment(topology.name())), &text)?;
    }
    Ok(())
}

/// The time from sending a topology to hearing that it is placed. It is then killed.
fn submit_probe(connection: &Connection) -> Result<Duration> {
    let started = Instant::now();
    connection.put(PROBE, PROBE_TEXT)?;
    let probe = connection.json(&format!("{PROBE}?wait=25"))?;
    let taken = started.elapsed();
    ensure!(probe["status"] == "placed" && probe["executors"] == 100, "not placed: {probe}");
    connection.delete(PROBE).map(|()| taken)
}

/// Times reads while topologies come and go, and gives the memory along the way.
fn sustain(
    case: &Case,
    server: &Server,
    load: &Load,
    answered: &AtomicU64,
    table: &Table,
) -> Result<Vec<(&'static str, Memory)>> {
    let largest = case.topologies.iter().max_by_key(|it| it.executors()).context("no topology")?;
    let largest = format!("/topologies/{}", segment(largest.name()));
    let mut reads = [
        ("status", "/status"),
        ("largest topology", largest.as_str()),
        ("page of nodes", "/nodes"),
        ("placement", "/placement"),
    ]
    .map(|(label, path)| (label, path, Vec::new()));
    let (connection, rate) = (server.connect(), meter(answered));
    let mut memory = vec![("start", server.memory_mb())];
    for label in ["middle", "end"] {
        let end = Instant::now() + Duration::from_secs(load.seconds.into()) / 2;
        for turn in (0..).take_while(|_| Instant::now() < end) {
            if turn % TURNS_PER_SUBMIT == 0 {
                submit_probe(&connection)?;
            }
            for (_, path, times) in &mut reads {
                thread::sleep(BETWEEN_READS);
                let started = Instant::now();
                connection.get(path)?;
                times.push(started.elapsed());
            }
        }
        memory.push((label, server.memory_mb()));
    }
    let rate = rate();
    reads.into_iter().for_each(|(label, _, times)| row(table, label, times, Some(rate)));
    Ok(memory)
}

/// The times from `kill -9` until a new server has given the same placement.
fn restarts(mut server: Server, start: impl Fn() -> Result<Server>) -> Result<Vec<Duration>> {
    let before = server.connect().json("/placement")?;
    let mut times = Vec::new();
    for _ in 0..RESTARTS {
        let killed = Instant::now();
        drop(server);
        server = start()?;
        let after = server.connect().json("/placement")?;
        times.push(killed.elapsed());
        ensure!(after["topologies"] == before["topologies"], "a restart changed the placement");
    }
    Ok(times)
}

fn settled(connection: &Connection) -> Result<Value> {
    until(connection, |status| status["settled"] == true)
}

fn until(connection: &Connection, passes: impl Fn(&Value) -> bool) -> Result<Value> {
    let started = Instant::now();
    loop {
        let status = connection.json("/status")?;
        if passes(&status) {
            return Ok(status);
        }
        ensure!(started.elapsed() < PATIENCE, "the service is stuck at {status}");
        thread::sleep(BETWEEN_READS);
    }
}

/// Gives how fast a count has risen since this call, per second.
fn meter(count: &AtomicU64) -> impl Fn() -> f64 {
    let (since, from) = (Instant::now(), count.load(Ordering::Relaxed));
    move || (count.load(Ordering::Relaxed) - from) as f64 / since.elapsed().as_secs_f64()
}

fn row(table: &Table, label: &str, mut times: Vec<Duration>, heartbeats: Option<f64>) {
    times.sort_unstable();
    let [median, high, most] = [50, 99, 100].map(|percent| {
        let rank = (times.len() * percent).div_ceil(100);
        cell(rank.checked_sub(1).map(|index| times[index].as_secs_f64() * 1e3), 1)
    });
    table.row(label, &[times.len().to_string(), median, high, most, cell(heartbeats, 0)]);
}
