//! Rounds on a full cluster with a long queue.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rackwise::model::{Status, Time, Topology};
use rackwise::placement::Effort;
use rackwise::scheduler::{Options, Scheduler, Snapshot};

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
    cases
        .iter()
        .try_for_each(|case| efforts.iter().try_for_each(|&effort| measure_one(case, effort)))
}

fn measure_one(case: &Case, effort: Effort) -> Result<()> {
    let (nodes, options) = (case.cluster.node_ids().len(), at_effort(effort));
    println!("\n{} at {effort}: {nodes} nodes, {OWNERS} owners", case.name());
    let snapshot =
        Snapshot::new(Arc::clone(&case.cluster), case.topologies.clone(), case.schedule(&options)?);
    let table = Table::start(&["running", "waiting", "started", "preempted", "round_ms"]);
    let mut bench =
        Bench { scheduler: Scheduler::new(snapshot)?, options, table, now: Time::default() };
    let mut arrivals = arrivals();

    // This fills what is free, and evicts the case's own few owners down to their share.
    bench.submit(arrivals.by_ref().take(WAITING))?;
    let waiting = bench.round("first burst")?;
    bench.submit(arrivals.take(WAITING.saturating_sub(waiting)))?;
    bench.round("topped up")?;
    let entries = &bench.scheduler.snapshot().running.topologies;
    let ended =
        entries.iter().find(|entry| entry.status == Status::Placed).context("nothing runs")?;
    bench.scheduler.finish(&ended.name.clone(), bench.now)?;
    bench.round("one has ended")?;
    bench.round("next round")?;
    bench.round("idle")?;
    Ok(())
}

struct Bench {
    scheduler: Scheduler,
    options: Options,
    table: Table,
    now: Time,
}

impl Bench {
    fn submit(&mut self, mut topologies: impl Iterator<Item = Arc<Topology>>) -> Result<()> {
        Ok(topologies.try_for_each(|topology| self.scheduler.submit(topology, self.now))?)
    }

    /// Times a round, and gives the number that wait after it.
    fn round(&mut self, label: &str) -> Result<usize> {
        self.now = self.now + Duration::from_secs(10);
        let started = Instant::now();
        let report = &self.scheduler.round(self.now, &self.options)?.report;
        let milliseconds = started.elapsed().as_secs_f64() * 1e3;
        let running = report.topologies.len() - report.waiting;
        let counts = [running, report.waiting, report.started, report.preempted];
        let mut cells = counts.map(|count| count.to_string()).to_vec();
        cells.push(format!("{milliseconds:.1}"));
        self.table.row(label, &cells);
        Ok(report.waiting)
    }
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
