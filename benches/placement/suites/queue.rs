//! Rounds on a full cluster with a long queue.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use rackwise::model::{Status, Topology};
use rackwise::placement::Effort;
use rackwise::scheduler::{Options, Outcome, Snapshot, reschedule};

use crate::cases::dice::Dice;
use crate::cases::pipeline::{Appetite, pipeline};
use crate::cases::{Case, at_effort, mixed};
use crate::table::Table;

const WAITING: usize = 10_000;
const OWNERS: usize = 100;

pub fn cases() -> Vec<Case> {
    vec![mixed::case("queue", 1_312, 0.75)]
}

pub fn measure(cases: &[Case], efforts: &[Effort]) -> Result<()> {
    for (case, &effort) in
        cases.iter().flat_map(|case| efforts.iter().map(move |effort| (case, effort)))
    {
        println!(
            "\n{} at {effort}: {} nodes, {OWNERS} owners",
            case.name(),
            case.cluster.node_ids().len()
        );
        let table = Table::start(&["running", "waiting", "started", "preempted", "round_ms"]);
        let options = at_effort(effort);
        let mut snapshot = Snapshot::new(
            Arc::clone(&case.cluster),
            case.topologies.clone(),
            case.schedule(&options)?,
        );
        let mut arrivals = arrivals();
        // The first burst fills what is free, and evicts the case's own few owners down to their share.
        snapshot.topologies.extend(arrivals.by_ref().take(WAITING));
        let waiting = round(&table, "first burst", &mut snapshot, &options)?.report.waiting;
        snapshot.topologies.extend(arrivals.by_ref().take(WAITING.saturating_sub(waiting)));
        round(&table, "topped up", &mut snapshot, &options)?;
        round(&table, "full", &mut snapshot, &options)?;
        let ended =
            snapshot.running.topologies.iter().rposition(|entry| entry.status == Status::Placed);
        snapshot.topologies.remove(ended.unwrap_or_default());
        round(&table, "one has ended", &mut snapshot, &options)?;
    }
    Ok(())
}

/// Pipelines of 10 to 100 executors, no two alike.
fn arrivals() -> impl Iterator<Item = Arc<Topology>> {
    let mut dice = Dice::new(5);
    (0..).map(move |number: usize| {
        let widths: Vec<u32> = (0..dice.between(2, 5)).map(|_| dice.between(5, 20)).collect();
        let appetite = dice.pick(&[Appetite::Balanced, Appetite::Cpu, Appetite::Memory]);
        let mut spec = pipeline(&mut dice, &format!("queued-{number:05}"), &widths, appetite);
        spec.owner = format!("owner-{:02}", number % OWNERS);
        Arc::new(Topology::new(spec).expect("a generated topology is valid"))
    })
}

/// Runs and times a round, and moves the snapshot on to its outcome.
fn round(
    table: &Table,
    label: &str,
    snapshot: &mut Snapshot,
    options: &Options,
) -> Result<Outcome> {
    let started = Instant::now();
    let outcome = reschedule(snapshot, options)?;
    let milliseconds = started.elapsed().as_secs_f64() * 1e3;
    let report = &outcome.report;
    let counts = [
        report.topologies.len() - report.waiting,
        report.waiting,
        report.started,
        report.preempted,
    ];
    let mut cells = counts.map(|count| count.to_string()).to_vec();
    cells.push(format!("{milliseconds:.1}"));
    table.row(label, &cells);
    (snapshot.running, snapshot.state) = (outcome.placement.clone(), outcome.state.clone());
    Ok(outcome)
}
