//! A round over the whole cluster: each cell is repaired, and then the cells admit in turn.

use std::sync::Arc;

use super::backdrop::Backdrop;
use super::cells::Cells;
use super::load::{forget_old_starts, record_starts};
use super::plan::Transition;
use super::reason::Reasons;
use super::reinstate::reinstate;
use super::round::Round;
use super::tenancy::Tenancy;
use super::{Options, Outcome, Reason, Rebalance, ScheduleError, Snapshot};
use crate::model::{Cluster, Placement, Topology};
use crate::placement::Ledger;

/// With several cells, what is evicted from one may start in another; and what starts
/// changes the order. This many sweeps over the cells settle that.
const SWEEPS: usize = 8;
/// The most times that a round starts afresh, with more topologies barred from evicting.
const TRIES: usize = 4;

/// Places topologies on an empty cluster. When not all fit, fairness decides which run.
pub fn schedule(
    cluster: &Arc<Cluster>,
    topologies: &[Arc<Topology>],
    options: &Options,
) -> Result<Outcome, ScheduleError> {
    let snapshot = Snapshot::new(Arc::clone(cluster), topologies.to_vec(), Placement::default());
    schedule_without_plan(&snapshot, options)
}

/// The same as [`schedule`], with the snapshot's state.
pub(crate) fn schedule_without_plan(
    snapshot: &Snapshot,
    options: &Options,
) -> Result<Outcome, ScheduleError> {
    Ok(run(&Cells::new(snapshot), &mut Backdrop::default(), options, &[], |_, _| {})?.0)
}

/// Brings what runs into line with what should, restarting only the workers that it must.
///
/// It keeps all that is still valid, replaces what was lost, empties draining nodes, follows
/// changes to the topologies, and then admits what waits, evicting for it where policy says so.
pub fn reschedule(snapshot: &Snapshot, options: &Options) -> Result<Outcome, ScheduleError> {
    run_with_plan(snapshot, options, &[], |round, _| round.offer_room(&Rebalance::default()))
}

/// `draining` names nodes. `finish` may change each cell once all have admitted what they can.
pub(super) fn run_with_plan(
    snapshot: &Snapshot,
    options: &Options,
    draining: &[&str],
    finish: impl FnMut(&mut Round<'_>, &mut Tenancy<'_>),
) -> Result<Outcome, ScheduleError> {
    let (cells, mut backdrop) = (Cells::new(snapshot), Backdrop::default());
    let (mut outcome, reasons) = run(&cells, &mut backdrop, options, draining, finish)?;
    let transition = Transition::new(&cells, &backdrop, &reasons, options.max_down);
    let plan = transition.plan(&mut outcome.placement);
    record_starts(&mut outcome.state, &plan.waves);
    forget_old_starts(&mut outcome.state, &snapshot.cluster.scheduling().load);
    outcome.plan = Some(plan);
    Ok(outcome)
}

/// A round without its plan. The topologies that then run are added to `backdrop`.
pub(super) fn run(
    cells: &Cells<'_>,
    backdrop: &mut Backdrop,
    options: &Options,
    draining: &[&str],
    mut finish: impl FnMut(&mut Round<'_>, &mut Tenancy<'_>),
) -> Result<(Outcome, Reasons), ScheduleError> {
    let snapshot = cells.snapshot;
    snapshot.check_names()?;
    ScheduleError::check_range("max_down", options.max_down, 1.0)?;
    let mut barred = Vec::new();
    let mut tries = 1..TRIES;
    let (mut tenancy, mut rounds, visited) = loop {
        let mut tenancy = Tenancy::beside(&backdrop.bystanders, snapshot, cells, options.seed);
        tenancy.bar(&barred);
        let mut rounds = Vec::new();
        for cell in cells.in_visiting_order() {
            // Beside bystanders nothing is evicted, so only a round without any starts afresh.
            let ledger = backdrop.ledgers.remove(&cell);
            let ledger = ledger.unwrap_or_else(|| Ledger::new(cells.cluster(cell)));
            let mut round = Round::begin(cells, cell, ledger, &tenancy, draining, options)?;
            round.mend();
            round.reconcile(&mut tenancy);
            rounds.push(round);
        }
        let visited = settle(&mut rounds, cells, &mut tenancy, options);
        // What was evicted for a topology that has since been barred should never have gone.
        let is_new = std::mem::replace(&mut barred, tenancy.barred()) != barred;
        let has_victims = tenancy.tenants.iter().any(|tenant| tenant.eviction.is_some());
        if !(is_new && has_victims) || tries.next().is_none() {
            break (tenancy, rounds, visited);
        }
    };
    for round in &mut rounds[..visited] {
        round.reconcile(&mut tenancy);
        finish(round, &mut tenancy);
        round.reconcile(&mut tenancy);
    }
    let mut reasons = removals(snapshot, &tenancy);
    for round in &mut rounds {
        round.reconcile(&mut tenancy);
        round.commit()?;
        reasons.absorb(std::mem::take(&mut round.reasons));
    }
    let outcome = Outcome::gather(cells, &mut backdrop.audit, &rounds, visited, &mut tenancy)?;
    let legacies: Vec<_> = rounds.into_iter().map(|round| round.leave(&tenancy)).collect();
    legacies.into_iter().for_each(|legacy| backdrop.inherit(legacy));
    Ok((outcome, reasons))
}

/// Admits until the next round would find nothing to do. Gives the number of cells that there was
/// time for. Nothing is evicted for a topology until each of them has offered it free room.
fn settle(
    rounds: &mut [Round<'_>],
    cells: &Cells<'_>,
    tenancy: &mut Tenancy<'_>,
    options: &Options,
) -> usize {
    let is_only = rounds.len() == 1;
    let visit = |round: &mut Round<'_>, tenancy: &mut Tenancy<'_>, may_evict: bool| {
        round.enlist_waiting(cells, tenancy);
        round.admit(tenancy, may_evict)
    };
    let (mut visited, mut started) = (0, false);
    while visited < rounds.len() && (visited == 0 || !options.is_out_of_time()) {
        started |= visit(&mut rounds[visited], tenancy, is_only);
        visited += 1;
    }
    let rounds = &mut rounds[..visited];
    for sweep in 0..SWEEPS {
        let returned = reinstate(rounds, tenancy);
        let is_revised = (started || returned) && tenancy.revise();
        if !(returned || is_revised || (!is_only && (started || sweep == 0))) {
            break;
        }
        started = false;
        for round in rounds.iter_mut() {
            started |= visit(round, tenancy, true);
        }
    }
    reinstate(rounds, tenancy);
    visited
}

/// Notes the running topologies that should not run: gone, cancelled or terminated.
fn removals(snapshot: &Snapshot, tenancy: &Tenancy<'_>) -> Reasons {
    let wanted = tenancy.tenants.iter().filter(|tenant| tenant.hold.is_none());
    let wanted: rustc_hash::FxHashSet<&str> = wanted.map(|tenant| tenant.topology.name()).collect();
    let mut reasons = Reasons::default();
    for entry in snapshot.running.topologies.iter().filter(|entry| !wanted.contains(&*entry.name)) {
        reasons.note_restarts(&entry.name, Reason::Removed);
    }
    reasons
}
