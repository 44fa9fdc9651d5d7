//! How many more copies of a topology fit in what is free.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{QuestionError, Situation};
use crate::model::{NodeId, Topology};
use crate::placement::{Bid, Bundle, Draft, Effort, Entrant, Ledger, Refusal, Room, Shape, Style};
use crate::scheduler::Hold;
use crate::scheduler::cells::Cells;
use crate::scheduler::round::Round;
use crate::scheduler::tenancy::Tenancy;

/// The nodes and executors that all the searches for one answer may look at.
const WORK: usize = 20_000_000;
/// Placing an executor takes about as long as ranking this many nodes.
const WORK_PER_EXECUTOR: usize = 20;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Copies {
    pub topology: String,
    /// The copies that were placed, beside all that runs.
    pub fit: u64,
    /// No packing holds more than this, by the sum of what is free.
    pub at_most: u64,
    /// Why one more found no room; `None` if `hold` or the limit on work stopped the count.
    pub next: Option<Refusal>,
    /// The policy that allows no more, whatever room there is.
    pub hold: Option<Hold>,
}

impl Copies {
    fn none_of(topology: &Topology) -> Self {
        Self { topology: topology.name().to_owned(), fit: 0, at_most: 0, next: None, hold: None }
    }

    /// The copies in two places together. The sum is exact only if both counts are.
    fn and(self, other: Self) -> Self {
        let is_open = |it: &Self| it.fit > 0 && it.next.is_none() && it.hold.is_none();
        let is_exact = !is_open(&self) && !is_open(&other);
        Self {
            fit: self.fit + other.fit,
            at_most: self.at_most + other.at_most,
            next: self.next.or(other.next).filter(|_| is_exact),
            hold: self.hold.or(other.hold).filter(|_| is_exact),
            ..self
        }
    }

    fn capped(self, (allowed, hold): (u64, Hold)) -> Self {
        let at_most = self.at_most.min(allowed);
        if self.fit < allowed {
            return Self { at_most, ..self };
        }
        Self { fit: allowed, at_most, next: None, hold: Some(hold), ..self }
    }
}

impl Situation {
    /// Adds up the copies that each cell open to the topology has room for, as far as its owner's
    /// limit in each pool allows. Limits that only delay them do not count.
    pub fn copies(&self, name: &str) -> Result<Copies, QuestionError> {
        let (index, topology) = self.topology(name)?;
        let cells = Cells::new(&self.snapshot);
        let tenancy = Tenancy::new(&self.snapshot, &cells, self.options.seed);
        let mut by_pool = BTreeMap::new();
        for cell in
            cells.in_visiting_order().into_iter().filter(|&cell| cells.may_use(topology, cell))
        {
            let here = match tenancy.below_minimum(index, cell) {
                Some(hold) => Copies { hold: Some(hold), ..Copies::none_of(topology) },
                None => {
                    let ledger = Ledger::new(cells.cluster(cell));
                    let round = Round::begin(&cells, cell, ledger, &tenancy, &[], &self.options)?;
                    self.copies_in(topology, round.room)
                }
            };
            let sum =
                by_pool.entry(cells.pool_of(cell)).or_insert_with(|| Copies::none_of(topology));
            *sum = sum.clone().and(here);
        }
        Ok(by_pool.into_iter().fold(Copies::none_of(topology), |all, (pool, here)| {
            let headroom = tenancy.headroom(index, pool, all.fit);
            all.and(headroom.into_iter().fold(here, Copies::capped))
        }))
    }

    /// Places copies one after another. Each layout that is found is repeated for as long as it
    /// fits, so the searches number about as many as the nodes, however many the copies.
    fn copies_in(&self, topology: &Arc<Topology>, mut room: Room) -> Copies {
        let cluster = &Arc::clone(room.cluster());
        let shape = Arc::new(room.shape_of(topology));
        let strategy = self.options.strategy.or(cluster.scheduling().strategy);
        let entrant = Entrant::new(Arc::clone(&shape), strategy, Effort::Fast, self.options.seed);
        let bid = Bid { entrant: &entrant, running: &Draft::default() };
        let by_totals = (shape.demand().times_in(room.free_in_all()) + 1e-9) as u64;

        let each = cluster.node_ids().len() + WORK_PER_EXECUTOR * topology.executors() as usize;
        let (mut fit, mut next) = (0, None);
        for _ in 0..WORK.div_ceil(each) {
            match bid.insist(&room, &Style { thrifty: true, ..Style::default() }) {
                Ok(draft) => fit += repeat(&mut room, &shape, &draft),
                Err(refusal) => {
                    next = Some(refusal);
                    break;
                }
            }
        }
        Copies { fit, at_most: by_totals.max(fit), next, ..Copies::none_of(topology) }
    }
}

/// Books a draft as often as it fits: where it is and, if that is one node, on all like it.
fn repeat(room: &mut Room, shape: &Shape, draft: &Draft) -> u64 {
    let charges: Vec<(NodeId, Bundle)> = draft.charges(shape).collect();
    let [(model, charge)] = &charges[..] else { return fill(room, shape, &charges) };
    let cluster = Arc::clone(room.cluster());
    let kind = |node| (&cluster.node(node).machine, cluster.rack(cluster.rack_of(node)).is_real());
    let alike = cluster.node_ids().filter(|&node| kind(node) == kind(*model));
    alike.map(|node| fill(room, shape, &[(node, charge.clone())])).sum()
}

fn fill(room: &mut Room, shape: &Shape, charges: &[(NodeId, Bundle)]) -> u64 {
    let fits = |room: &Room, (node, charge): &(NodeId, Bundle)| {
        let intrudes = room.is_held_exclusively(*node)
            || (shape.rules().exclusive_nodes && room.tenants(*node) > 0);
        room.is_active(*node) && !intrudes && room.free(*node).covers(charge)
    };
    let mut copies = 0;
    while charges.iter().all(|charge| fits(room, charge)) {
        charges.iter().for_each(|(node, charge)| room.take(*node, shape, charge));
        copies += 1;
    }
    copies
}
