//! How many more copies of a topology fit in what is free.

use std::sync::Arc;

use serde::Serialize;

use super::{QuestionError, Situation};
use crate::model::{NodeId, Topology};
use crate::placement::{Bid, Bundle, Draft, Effort, Entrant, Refusal, Room, Shape, Style};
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
    /// Why one more was not placed; `None` if the count stopped at its limit on work.
    pub next: Option<Refusal>,
}

impl Situation {
    /// Adds up the copies that each cell open to the topology has room for.
    pub fn copies(&self, name: &str) -> Result<Copies, QuestionError> {
        let (_, topology) = self.topology(name)?;
        let cells = Cells::new(&self.snapshot);
        let tenancy = Tenancy::new(&self.snapshot, &cells, self.options.seed);
        let mut all = Copies { topology: name.to_owned(), fit: 0, at_most: 0, next: None };
        for cell in
            cells.in_visiting_order().into_iter().filter(|&cell| cells.may_use(topology, cell))
        {
            let round = Round::begin(&self.snapshot, &cells, cell, &tenancy, &[], &self.options)?;
            let here = self.copies_in(topology, round.room);
            all = Copies { fit: all.fit + here.fit, at_most: all.at_most + here.at_most, ..here };
        }
        Ok(all)
    }

    /// Places copies one after another. Each layout that is found is repeated for as long as it
    /// fits, so the searches number about as many as the nodes, however many the copies.
    fn copies_in(&self, topology: &Arc<Topology>, mut room: Room) -> Copies {
        let cluster = &Arc::clone(room.cluster());
        let shape = Arc::new(Shape::new(Arc::clone(topology), cluster));
        let strategy = self.options.strategy.or(cluster.scheduling().strategy);
        let entrant = Entrant::new(Arc::clone(&shape), strategy, Effort::Fast);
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
        Copies { topology: topology.name().to_owned(), fit, at_most: by_totals.max(fit), next }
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
