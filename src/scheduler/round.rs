//! One scheduling round: the working state that its steps change, and how it begins and ends.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::reason::Reasons;
use super::{Options, Outcome, Plan, ScheduleError, Snapshot};
use crate::model::{Cluster, NodeId, NodeState, Placement, Status, Topology, TopologyPlacement};
use crate::placement::{
    self, Anchor, Bid, Draft, Entrant, Ledger, Placed, Refusal, Room, Shape, TopologyId,
};

/// Places topologies on an empty cluster. When not all fit, the more important ones run.
pub fn schedule(
    cluster: &Arc<Cluster>,
    topologies: &[Arc<Topology>],
    options: &Options,
) -> Result<Outcome, ScheduleError> {
    let snapshot = Snapshot::new(Arc::clone(cluster), topologies.to_vec(), Placement::default());
    let mut round = Round::begin(&snapshot, options)?;
    round.admit();
    round.conclude()
}

/// Brings what runs into line with what should, restarting only the workers that it must.
///
/// It keeps all that is still valid, replaces what was lost, empties draining nodes, follows
/// changes to the topologies, and then admits what waits.
pub fn reschedule(snapshot: &Snapshot, options: &Options) -> Result<Outcome, ScheduleError> {
    let mut round = Round::begin(snapshot, options)?;
    round.mend();
    round.admit();
    round.offer_room(&super::Rebalance::default());
    round.conclude_with_plan()
}

/// One topology in a round.
pub(super) struct Member {
    pub id: TopologyId,
    pub entrant: Entrant,
    /// Its workers as the round has them so far. The room has booked them.
    pub draft: Draft,
    /// The workers that ran before the round, and that nothing has forced to restart.
    pub settled: Draft,
    /// Whether it had workers before the round, lost ones included.
    pub was_running: bool,
    /// Why it is not whole.
    pub refusal: Option<Refusal>,
    /// Why it is still on draining nodes.
    pub undrained: Option<Refusal>,
}

impl Member {
    pub fn shape(&self) -> &Shape {
        &self.entrant.shape
    }

    pub fn name(&self) -> &str {
        self.shape().name()
    }

    pub fn is_whole(&self) -> bool {
        self.draft.is_whole(self.shape())
    }

    pub fn bid(&self) -> Bid<'_> {
        Bid { entrant: &self.entrant, running: &self.draft }
    }

    /// For a search that may change only the workers that start in this round anyway.
    pub fn placed(&mut self) -> Placed<'_> {
        let anchor = (!self.settled.workers().is_empty()).then(|| Anchor::fixed(&self.settled));
        let Entrant { shape, affinity, .. } = &self.entrant;
        Placed { shape, affinity, draft: &mut self.draft, anchor }
    }
}

pub(super) struct Round<'a> {
    pub snapshot: &'a Snapshot,
    pub options: &'a Options,
    /// What runs and may stay, with its ports and executor numbers. It changes only at the end.
    pub ledger: Ledger,
    /// What is free beside the members' drafts.
    pub room: Room,
    /// Most important first.
    pub members: Vec<Member>,
    pub reasons: Reasons,
    /// See `Outcome::offers`.
    pub offers: BTreeMap<String, super::MakeRoom>,
}

impl<'a> Round<'a> {
    /// Starts from the running workers that can stay.
    pub fn begin(snapshot: &'a Snapshot, options: &'a Options) -> Result<Self, ScheduleError> {
        Self::begin_draining(snapshot, options, &[])
    }

    /// As `begin`, with these nodes draining too.
    pub fn begin_draining(
        snapshot: &'a Snapshot,
        options: &'a Options,
        draining: &[NodeId],
    ) -> Result<Self, ScheduleError> {
        let mut names: Vec<&str> = snapshot.topologies.iter().map(|t| t.name()).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(ScheduleError::DuplicateName(pair[0].to_owned()));
        }
        let mut ledger = Ledger::new(Arc::clone(&snapshot.cluster));
        draining.iter().try_for_each(|&node| ledger.set_state(node, NodeState::Draining))?;
        let room = ledger.room().clone();
        let strategy = options.strategy.or(snapshot.cluster.scheduling().strategy);
        let member = |topology: &Arc<Topology>| {
            let id = ledger.register(Arc::clone(topology));
            let entrant = Entrant::new(Arc::clone(ledger.shape(id)), strategy, options.effort);
            let (draft, settled, was_running, refusal, undrained) = Default::default();
            Member { id, entrant, draft, settled, was_running, refusal, undrained }
        };
        let mut members: Vec<Member> = snapshot.topologies.iter().map(member).collect();
        let importance = |member: &Member| member.shape().topology.spec().priority;
        members.sort_by(|a, b| (importance(a), a.name()).cmp(&(importance(b), b.name())));
        let (reasons, offers) = Default::default();
        let mut round = Self { snapshot, options, ledger, room, members, reasons, offers };
        round.triage()?;
        Ok(round)
    }

    /// Gives a member other workers, which must fit.
    pub fn replace(&mut self, index: usize, draft: Draft) {
        let member = &mut self.members[index];
        self.room.replace(&member.entrant.shape, &member.draft, &draft);
        member.draft = draft;
    }

    pub fn conclude_with_plan(mut self) -> Result<Outcome, ScheduleError> {
        let mut outcome = self.conclude()?;
        let Self { snapshot, reasons, options, .. } = &self;
        outcome.plan =
            Some(Plan::between(snapshot, &mut outcome.placement, reasons, options.max_down));
        Ok(outcome)
    }

    /// Commits the drafts, and has the result verified.
    fn conclude(&mut self) -> Result<Outcome, ScheduleError> {
        let drafts: Vec<_> = self.members.iter().map(|member| (member.id, &member.draft)).collect();
        self.ledger.commit(&drafts)?;
        let mut members: Vec<&Member> = self.members.iter().collect();
        members.sort_by_key(|member| member.id);
        let entry = |member: &&Member| {
            let status = match (member.draft.workers().is_empty(), &member.refusal) {
                (true, _) => Status::Unplaced,
                (false, Some(_)) => Status::Degraded,
                (false, None) => Status::Placed,
            };
            let entry =
                TopologyPlacement::new(member.name(), status, self.ledger.workers_of(member.id));
            let reason = |refusal: &Refusal| match self.offers.get(member.name()) {
                Some(offer) => format!("{refusal} {offer}"),
                None => refusal.to_string(),
            };
            TopologyPlacement { reason: member.refusal.as_ref().map(reason), ..entry }
        };
        let placement = Placement::new(members.par_iter().map(entry).collect());
        placement::verify(&self.snapshot.cluster, &self.snapshot.topologies, &placement)?;
        let by_name = |refusal: fn(&Member) -> &Option<Refusal>| -> BTreeMap<String, Refusal> {
            members
                .iter()
                .filter_map(|m| Some((m.name().to_owned(), refusal(m).clone()?)))
                .collect()
        };
        Ok(Outcome {
            placement,
            offers: self.offers.clone(),
            refusals: by_name(|m| &m.refusal),
            undrained: by_name(|m| &m.undrained),
            plan: None,
        })
    }
}
