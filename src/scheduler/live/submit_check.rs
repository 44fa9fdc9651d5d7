//! The submit check: could a topology start if it had the cluster to itself?

use std::sync::Arc;

use super::SubmitError;
use crate::model::{Cluster, Limits, Placement, Resources, State, StrategyChoice, Topology};
use crate::placement::{
    Bid, Counts, Draft, DraftWorker, Effort, Entrant, Refusal, Room, Shape, Style, Verdict,
};
use crate::scheduler::cells::Cells;
use crate::scheduler::health::Health;
use crate::scheduler::tenancy::Tenancy;
use crate::scheduler::{Hold, Snapshot};

/// What fits on about this many of a cell's nodes plainly fits, and the rest are not looked at.
const SAMPLE_NODES: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct SubmitCheck {
    /// With every node active.
    cluster: Arc<Cluster>,
    /// By cell: a sample of it, and all of it.
    rooms: Vec<[Room; 2]>,
    has_limits: bool,
    health: Arc<Health>,
}

impl SubmitCheck {
    pub fn new(cluster: &Cluster) -> Self {
        let cluster = Arc::new(cluster.revived(1));
        let rooms = |cell: usize| {
            let whole = cluster.only_cell(cell);
            let sample = whole.revived(whole.node_ids().len().div_ceil(SAMPLE_NODES).max(1));
            [Arc::new(sample), whole].map(Room::new)
        };
        let has_limits = cluster.scheduling().limits != Limits::default()
            || cluster.owners().iter().any(|it| it.rate.is_some() || !it.limit.is_empty())
            || cluster.cells().iter().any(|cell| cell.min_topology != Resources::default());
        let health = Arc::new(Health::assess(&cluster, &State::default()));
        Self { rooms: (0..cluster.cells().len()).map(rooms).collect(), has_limits, health, cluster }
    }

    /// Refuses only what is proved: a search that gives up lets the topology in.
    pub fn check(&self, topology: &Arc<Topology>) -> Result<(), SubmitError> {
        let holds = self.holds(topology);
        let mut error = None;
        for (cell, hold) in holds {
            match hold {
                Some(hold) => _ = error.get_or_insert(SubmitError::Held(hold)),
                None => match self.disprove(topology, cell) {
                    Some(refusal) => error = Some(SubmitError::NeverFits(refusal)),
                    None => return Ok(()),
                },
            }
        }
        error.map_or(Ok(()), Err)
    }

    /// The cells that the topology may use, each with the policy that would hold it there.
    fn holds(&self, topology: &Arc<Topology>) -> Vec<(usize, Option<Hold>)> {
        let (cluster, spec) = (&self.cluster, topology.spec());
        let suited = (0..self.rooms.len()).filter(|&cell| cluster.cells()[cell].suits(spec));
        let open: Vec<_> = suited.map(|cell| (cell, None)).collect();
        let has_class = cluster.scheduling().class(spec.class.as_deref()).is_some();
        if !self.has_limits && has_class && !open.is_empty() {
            return open;
        }
        let alone =
            Snapshot::new(Arc::clone(cluster), vec![Arc::clone(topology)], Placement::default());
        let cells = Cells::with_health(&alone, Arc::clone(&self.health));
        let tenancy = Tenancy::new(&alone, &cells, 0);
        let hold = |cell| tenancy.tenants[0].hold.clone().or_else(|| tenancy.limit_on(0, cell));
        let usable = (0..self.rooms.len()).filter(|&cell| cells.may_use(topology, cell));
        usable.map(|cell| (cell, hold(cell))).collect()
    }

    fn disprove(&self, topology: &Arc<Topology>, cell: usize) -> Option<Refusal> {
        let ([sample, whole], running) = (&self.rooms[cell], &Draft::default());
        let shape = whole.shape_of(topology);
        if plainly_fits(&shape, whole) {
            return None;
        }
        let entrant = |room: &Room| {
            let shape = Arc::new(room.shape_of(topology));
            Entrant::new(shape, StrategyChoice::default(), Effort::default(), 0)
        };
        let style = Style::default();
        // A required spread asks more of a cluster with more places, so a sample proves nothing.
        if !shape.must_spread()
            && (Bid { entrant: &entrant(sample), running }).attempt(sample, &style).is_some()
        {
            return None;
        }
        let refusal = Bid { entrant: &entrant(whole), running }.insist(whole, &style).err();
        refusal.filter(|refusal| refusal.verdict == Verdict::NeverFits)
    }
}

/// Whether an empty room holds it even with a worker for each executor, and nodes for each part.
fn plainly_fits(shape: &Shape, room: &Room) -> bool {
    let cluster = room.cluster();
    let mut nodes = cluster.node_ids();
    let mut parts = shape.parts.iter().enumerate().filter(|(_, part)| part.count > 0);
    !shape.is_constrained()
        && parts.all(|(index, part)| {
            let (counts, mut left) = (Counts::from_iter([(index, 1)]), f64::from(part.count));
            let fits_a_worker = shape.with_acker(shape.load_alone(index)).heap <= shape.heap_cap;
            let is_open = |machine| shape.filters.iter().all(|filter| filter.allows(machine));
            fits_a_worker
                && nodes.by_ref().filter(|&node| is_open(&cluster.node(node).machine)).any(|node| {
                    let worker =
                        DraftWorker { node, counts: counts.clone(), leads: <_>::default() };
                    let each = shape.charge([&worker.counts_with_acker(shape)].into_iter());
                    left -= each.times_in(room.free(node)).floor();
                    left <= 0.0
                })
        })
}
