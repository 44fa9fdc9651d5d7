//! Puts the cells' results together, and has them verified.

use rayon::prelude::*;

use super::cells::Cells;
use super::round::{Member, Round};
use super::tenancy::{Tenancy, Tenant};
use super::{Hold, Outcome, ScheduleError};
use crate::model::{Placement, Status, TopologyPlacement, Worker};
use crate::placement::{Audit, Verdict};

/// One cell's answer to a topology.
#[derive(Clone, Copy)]
struct Answer<'r> {
    round: &'r Round<'r>,
    member: &'r Member,
}

impl Outcome {
    /// The first `visited` rounds admitted; the rest only repaired.
    pub(super) fn gather(
        cells: &Cells<'_>,
        audit: &mut Audit,
        rounds: &[Round<'_>],
        visited: usize,
        tenancy: &mut Tenancy<'_>,
    ) -> Result<Self, ScheduleError> {
        let snapshot = cells.snapshot;
        let mut answers: Vec<Option<Answer<'_>>> = vec![None; tenancy.tenants.len()];
        for round in rounds {
            for member in &round.members {
                let best = &mut answers[member.tenant];
                if best.is_none_or(|best| hope(member) > hope(best.member)) {
                    *best = Some(Answer { round, member });
                }
            }
        }
        for (tenant, answer) in tenancy.tenants.iter_mut().zip(&mut answers) {
            let was_skipped =
                rounds[visited..].iter().any(|round| cells.may_use(tenant.topology, round.cell));
            settle(tenant, answer, was_skipped);
        }
        let workers =
            |answer: &Option<Answer<'_>>| answer.map(|it| it.round.ledger.workers_of(it.member.id));
        let workers: Vec<Option<Vec<Worker>>> = answers.par_iter().map(workers).collect();
        let entries = tenancy.tenants.iter().zip(&answers).zip(workers);
        let entries = entries
            .map(|((tenant, &answer), workers)| entry(tenant, answer, workers.unwrap_or_default()));
        let placement = Placement::new(entries.collect());
        audit.admit(&snapshot.cluster, &snapshot.topologies, &placement)?;
        tenancy.recount(&placement);

        let names = |rounds: &[Round<'_>]| {
            rounds.iter().map(|round| cells.cell(round.cell).name.clone()).collect()
        };
        let (mut report, mut state) = (tenancy.report(), tenancy.next_state());
        if !tenancy.has_bystanders() {
            report.owners = tenancy.owners();
        }
        (report.cells_visited, report.cells_skipped) =
            (names(&rounds[..visited]), names(&rounds[visited..]));
        state.last_cell = report.cells_visited.last().filter(|_| rounds.len() > 1).cloned();
        cells.health.record(&snapshot.cluster, &report, &mut state);
        report.health = cells.health.report(&snapshot.cluster, &state);
        report.health.released = rounds.iter().flat_map(Round::releases).collect();
        rounds.iter().for_each(|round| round.record_shifts(&mut state));
        let answers =
            || answers.iter().flatten().map(|answer| (answer.member.name().to_owned(), answer));
        Ok(Self {
            placement,
            refusals: answers()
                .filter_map(|(name, it)| Some((name, it.member.refusal.clone()?)))
                .collect(),
            undrained: answers()
                .filter_map(|(name, it)| Some((name, it.member.undrained.clone()?)))
                .collect(),
            offers: answers()
                .filter_map(|(name, it)| {
                    it.round.offers.get(&name).map(|offer| (name, offer.clone()))
                })
                .collect(),
            plan: None,
            report,
            state,
        })
    }
}

/// Which of several cells' answers to give: the one nearest to running.
fn hope(member: &Member) -> u8 {
    match (&member.refusal, &member.hold) {
        _ if !member.draft.workers().is_empty() => 5,
        (Some(refusal), _) if refusal.verdict != Verdict::NeverFits => 4,
        (_, Some(hold)) if !hold.is_final() => 3,
        (Some(_), _) => 2,
        (None, hold) => u8::from(hold.is_some()),
    }
}

/// Passes the answer's hold on to the tenant.
fn settle(tenant: &mut Tenant<'_>, answer: &mut Option<Answer<'_>>, was_skipped: bool) {
    let hope = answer.map_or(0, |answer| hope(answer.member));
    if hope < 3 {
        // What can never start does not wait, so nothing overtakes it.
        (tenant.was_overtaken, tenant.history.overtaken) = (false, 0);
    }
    if tenant.hold.is_none() && was_skipped && hope < 3 {
        (tenant.hold, *answer) = (Some(Hold::NotReached), None);
    } else if let Some(answer) = answer.filter(|_| hope < 5) {
        tenant.hold.clone_from(&answer.member.hold);
    }
}

fn entry(
    tenant: &Tenant<'_>,
    answer: Option<Answer<'_>>,
    workers: Vec<Worker>,
) -> TopologyPlacement {
    let refusal = answer.and_then(|answer| answer.member.refusal.as_ref());
    let status = match (workers.is_empty(), refusal) {
        (true, _) => Status::Unplaced,
        (false, Some(_)) => Status::Degraded,
        (false, None) => Status::Placed,
    };
    let mut reason = tenant.hold.as_ref().map(Hold::to_string).or(refusal.map(ToString::to_string));
    let offer = answer.and_then(|answer| answer.round.offers.get(tenant.topology.name()));
    if let Some((reason, offer)) = reason.as_mut().zip(offer) {
        *reason = format!("{reason} {offer}");
    }
    let by = tenant
        .eviction
        .as_ref()
        .map(|eviction| &eviction.by)
        .or(tenant.history.preempted_by.as_ref());
    if let Some((reason, by)) = reason.as_mut().zip(by) {
        *reason = format!("evicted for `{by}`; {reason}");
    }
    TopologyPlacement { reason, ..TopologyPlacement::new(tenant.topology.name(), status, workers) }
}
