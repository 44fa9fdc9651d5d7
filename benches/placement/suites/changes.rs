//! Changes to a running cluster: losing a rack, draining it, and rebalancing.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use rackwise::model::{Cluster, Placement, StrategyName};
use rackwise::placement::{Effort, score};
use rackwise::scheduler::{
    Goal, Outcome, Rebalance, ScheduleError, Snapshot, rebalance, reschedule,
};

use crate::cases::{Case, at_effort, mixed};
use crate::table::{Table, cell};

pub fn cases() -> Vec<Case> {
    vec![mixed::case("changes", 1_312, 0.7)]
}

pub fn measure(cases: &[Case], efforts: &[Effort]) -> Result<()> {
    cases
        .iter()
        .try_for_each(|case| efforts.iter().try_for_each(|&effort| measure_one(case, effort)))
}

fn measure_one(case: &Case, effort: Effort) -> Result<()> {
    let options = at_effort(effort);
    let mut baseline = options.clone();
    baseline.strategy.name = Some(StrategyName::ResourceAware);
    let running = case.schedule(&baseline)?;
    let rack = busiest_rack(&case.cluster, &running).context("nothing runs")?;
    let workers: usize = running.topologies.iter().map(|entry| entry.workers.len()).sum();
    println!("\n{} at {effort}: from {workers} workers placed by resource-aware", case.name());

    let table = Table::start(&["placed", "forced", "chosen", "waves", "cost_ratio", "schedule_ms"]);
    let before = case.score(&running);
    let row = |label: &str,
               from: &Snapshot,
               change: &dyn Fn(&Snapshot) -> Result<Outcome, ScheduleError>| {
        let started = Instant::now();
        let outcome = change(from)?;
        let milliseconds = started.elapsed().as_secs_f64() * 1e3;
        let after = score(&from.cluster, &from.topologies, &outcome.placement);
        let plan = outcome.plan.context("a change has a plan")?;
        let counts =
            [after.summary.placed, plan.restarts.forced, plan.restarts.chosen, plan.waves.len()];
        let mut cells = counts.map(|count| count.to_string()).to_vec();
        cells.extend([cell(after.against(&before).cost_ratio, 3), cell(Some(milliseconds), 1)]);
        table.row(label, &cells);
        anyhow::Ok(())
    };
    let snapshot =
        Snapshot::new(Arc::clone(&case.cluster), case.topologies.clone(), running.clone());
    row("unchanged", &snapshot, &|from| reschedule(from, &options))?;

    let (mut spec, mut reduced) = (case.cluster.to_spec(), snapshot.clone());
    spec.racks.retain(|kept| kept.name != rack);
    reduced.cluster = Arc::new(Cluster::new(spec)?);
    row("rack lost", &reduced, &|from| reschedule(from, &options))?;

    let mut request = Rebalance::default();
    (request.goal, request.drain) = (None, vec![rack]);
    row("rack drained", &snapshot, &|from| rebalance(from, &options, &request))?;
    for goal in [Goal::Traffic, Goal::Balance, Goal::Pack] {
        for (label, cap) in [("a tenth", Some(workers as u32 / 10)), ("no cap", None)] {
            let mut request = Rebalance::default();
            (request.goal, request.max_restarts) = (Some(goal), cap);
            row(&format!("{goal}, {label}"), &snapshot, &|from| {
                rebalance(from, &options, &request)
            })?;
        }
    }
    Ok(())
}

fn busiest_rack(cluster: &Cluster, running: &Placement) -> Option<String> {
    let workers = running.topologies.iter().flat_map(|entry| &entry.workers);
    let mut racks: Vec<_> = workers
        .filter_map(|worker| Some(cluster.rack_of(cluster.node_id(&worker.node)?)))
        .collect();
    racks.sort_unstable();
    let busiest = racks.chunk_by(|a, b| a == b).max_by_key(|workers| workers.len())?;
    Some(cluster.rack(busiest[0]).name().to_owned())
}
