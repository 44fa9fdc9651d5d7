//! One scheduling round.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Options;
use crate::model::{Cluster, Placement, Status, Topology, TopologyPlacement};
use crate::placement::{
    self, Draft, Entrant, Ledger, LedgerError, Placed, Refusal, TopologyId, Violations,
};

/// What a round decided.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// An entry for every topology, in the order given.
    pub placement: Placement,
    /// Why a topology is not wholly placed, by its name.
    pub refusals: BTreeMap<String, Refusal>,
}

/// A round that could not be run. A topology that does not fit is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScheduleError {
    /// Two topologies have one name.
    #[error("two topologies are named `{0}`; rename one")]
    DuplicateName(String),
    /// The ledger refused what the search found. This is a bug.
    #[error("internal error: the ledger refused the placement")]
    Refused(#[from] LedgerError),
    /// The verifier refused what the search found. This is a bug.
    #[error("internal error: the placement breaks a rule")]
    Invalid(#[from] Violations),
}

/// Places topologies on an empty cluster. When not all fit, the more important ones run.
pub fn schedule(
    cluster: &Arc<Cluster>,
    topologies: &[Arc<Topology>],
    options: &Options,
) -> Result<Outcome, ScheduleError> {
    let mut names: Vec<&str> = topologies.iter().map(|topology| topology.name()).collect();
    names.sort_unstable();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(ScheduleError::DuplicateName(pair[0].to_owned()));
    }
    let mut ledger = Ledger::new(Arc::clone(cluster));
    let ids: Vec<TopologyId> = topologies.iter().map(|t| ledger.register(Arc::clone(t))).collect();
    let mut order: Vec<usize> = (0..topologies.len()).collect();
    order.sort_by_key(|&index| (topologies[index].spec().priority, topologies[index].name()));
    let strategy = options.strategy.or(cluster.scheduling().strategy);
    let entrant = |&index: &usize| {
        Entrant::new(Arc::clone(ledger.shape(ids[index])), strategy, options.effort)
    };
    let entrants: Vec<Entrant> = order.iter().map(entrant).collect();

    let mut refusals = BTreeMap::new();
    let results = place(&entrants, &mut ledger, options);
    for (&index, result) in order.iter().zip(results) {
        match result {
            Ok(draft) => ledger.commit(ids[index], &draft)?,
            Err(refusal) => _ = refusals.insert(topologies[index].name().to_owned(), refusal),
        }
    }
    let entry = |(topology, &id): (&Arc<Topology>, &TopologyId)| {
        let reason = refusals.get(topology.name()).map(Refusal::to_string);
        let status = if reason.is_some() { Status::Unplaced } else { Status::Placed };
        TopologyPlacement {
            reason,
            ..TopologyPlacement::new(topology.name(), status, ledger.workers_of(id))
        }
    };
    let placement = Placement::new(topologies.par_iter().zip(&ids).map(entry).collect());
    placement::verify(cluster, topologies, &placement)?;
    Ok(Outcome { placement, refusals })
}

/// Packs and improves the entrants. The ledger is left as it was.
fn place(
    entrants: &[Entrant],
    ledger: &mut Ledger,
    options: &Options,
) -> Vec<Result<Draft, Refusal>> {
    let room = ledger.room_mut();
    let mut results = placement::pack(entrants, room);
    let mut placed: Vec<Placed<'_>> = (entrants.iter().zip(&mut results))
        .filter(|(entrant, _)| entrant.seeks_low_traffic())
        .filter_map(|(entrant, result)| {
            Some(Placed {
                shape: &entrant.shape,
                affinity: &entrant.affinity,
                draft: result.as_mut().ok()?,
            })
        })
        .collect();
    placement::improve(&mut placed, room, options.effort, options.seed, &|done| {
        options.report(done)
    });
    if results.iter().any(Result::is_ok) {
        placement::reconsider(entrants, &mut results, room);
    }
    for (entrant, result) in entrants.iter().zip(&results) {
        if let Ok(draft) = result {
            room.release(&entrant.shape, draft);
        }
    }
    results
}
