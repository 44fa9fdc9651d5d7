//! One cell's part of a round: the working state that its steps change.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cells::Cells;
use super::health::Blacklist;
use super::load::Loads;
use super::reason::Reasons;
use super::setbacks::Setbacks;
use super::tenancy::{Tenancy, Tenant};
use super::{Hold, Options, RoomOffer, ScheduleError};
use crate::model::NodeState;
use crate::placement::{
    Anchor, Bid, Draft, Entrant, Ledger, Placed, Refusal, Room, Searches, Shape, TopologyId,
};

/// One topology in a round.
pub(super) struct Member {
    pub id: TopologyId,
    /// Its index in the snapshot, and among the tenants.
    pub tenant: usize,
    pub entrant: Entrant,
    /// Its workers as the round has them so far. The room has booked them.
    pub draft: Draft,
    /// The workers that ran before the round, and that nothing has forced to restart.
    pub settled: Draft,
    /// Whether it had workers before the round, lost ones included.
    pub was_running: bool,
    /// Why it is not whole.
    pub refusal: Option<Refusal>,
    /// The limit that keeps it from starting here. It then has no refusal.
    pub hold: Option<Hold>,
    /// The round's epoch when `refusal` was found.
    pub failed_in: Option<u32>,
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
    pub options: &'a Options,
    pub cell: usize,
    /// What runs and may stay, with its ports and executor numbers. It changes only at the end.
    pub ledger: Ledger,
    /// What is free beside the members' drafts. Its cluster is just this cell.
    pub room: Room,
    /// Those that ran, then those that wait; the most important first among each.
    pub members: Vec<Member>,
    /// By tenant.
    pub member_of: FxHashMap<usize, usize>,
    pub loads: Loads<'a>,
    pub reasons: Reasons,
    pub blacklist: Blacklist,
    /// See `Outcome::offers`.
    pub offers: BTreeMap<String, RoomOffer>,
    /// Grows whenever capacity may have come free.
    pub epoch: u32,
    /// The members evicted so far, each with the workers that it ran.
    pub ousted: Vec<(usize, Draft)>,
    pub setbacks: Setbacks,
    pub searches: Searches,
}

impl<'a> Round<'a> {
    /// Starts from the cell's running workers that can stay. `ledger` is the cell's, and holds
    /// only bystanders. `draining` names nodes.
    pub fn begin(
        cells: &Cells<'a>,
        cell: usize,
        mut ledger: Ledger,
        tenancy: &Tenancy<'_>,
        draining: &[&str],
        options: &'a Options,
    ) -> Result<Self, ScheduleError> {
        let (snapshot, cluster) = (cells.snapshot, Arc::clone(ledger.cluster()));
        for node in draining.iter().filter_map(|name| cluster.node_id(name)) {
            ledger.set_state(node, NodeState::Draining)?;
        }
        let mut room = ledger.room().clone();
        let blacklist = Blacklist::impose(&cells.health, &mut room);
        let (members, member_of, reasons, offers, epoch) = Default::default();
        let (setbacks, searches) = Default::default();
        let mut round = Self {
            options,
            cell,
            ledger,
            room,
            members,
            member_of,
            loads: Loads::new(&snapshot.state, &cluster),
            reasons,
            blacklist,
            offers,
            epoch,
            ousted: Vec::new(),
            setbacks,
            searches,
        };
        if !round.loads.is_empty() {
            // No thresholds yet: load never decides what may stay.
            round.room.meter(Vec::new());
            round.weigh_bystanders();
        }
        // One that has lost every worker is offered to each cell in turn.
        round.enlist(cells, tenancy, |tenant| {
            tenant.is_incumbent && tenant.cell.is_none_or(|home| home == cell)
        });
        round.triage(cells)?;
        round.meter();
        Ok(round)
    }

    /// Adds the topologies that do not run, and may run here.
    pub fn enlist_waiting(&mut self, cells: &Cells<'_>, tenancy: &Tenancy<'_>) {
        self.enlist(cells, tenancy, |tenant| tenant.cell.is_none());
    }

    fn enlist(
        &mut self,
        cells: &Cells<'_>,
        tenancy: &Tenancy<'_>,
        wanted: impl Fn(&Tenant<'_>) -> bool,
    ) {
        let is_new = |&index: &usize| {
            let tenant = &tenancy.tenants[index];
            tenant.hold.is_none()
                && wanted(tenant)
                && cells.may_use(tenant.topology, self.cell)
                && !self.member_of.contains_key(&index)
        };
        let mut tenants: Vec<usize> = (0..tenancy.tenants.len()).filter(is_new).collect();
        tenants.sort_by_key(|&index| tenancy.tenants[index].rank);
        let strategy = self.options.strategy.or(self.room.cluster().scheduling().strategy);
        for tenant in tenants {
            let id = self.ledger.open(cells.shape_in(tenant, self.room.cluster()));
            let shape = match self.room.is_metered() {
                true => Arc::new(self.room.shape_of(&cells.shapes[tenant].topology)),
                false => Arc::clone(self.ledger.shape(id)),
            };
            let entrant = Entrant::new(shape, strategy, self.options.effort, self.options.seed);
            let (draft, settled, was_running, refusal, hold, failed_in, undrained) =
                Default::default();
            self.member_of.insert(tenant, self.members.len());
            self.members.push(Member {
                id,
                tenant,
                entrant,
                draft,
                settled,
                was_running,
                refusal,
                hold,
                failed_in,
                undrained,
            });
        }
    }

    /// Gives a member other workers, which must fit.
    pub fn replace(&mut self, index: usize, draft: Draft) {
        let member = &mut self.members[index];
        self.room.replace(&member.entrant.shape, &member.draft, &draft);
        member.draft = draft;
    }

    /// Hands out ports and executor numbers for the drafts that differ from the ledger.
    pub fn commit(&mut self) -> Result<(), ScheduleError> {
        let differs = |member: &&Member| {
            let settled = member.settled.workers();
            self.ledger.worker_count(member.id) != settled.len()
                || member.draft.workers() != settled
        };
        let drafts: Vec<_> =
            self.members.iter().filter(differs).map(|m| (m.id, &m.draft)).collect();
        Ok(self.ledger.commit(&drafts)?)
    }
}
