//! The `balance` goal with measurements: workers leave the nodes that are over a threshold.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::budget::Budget;
use super::mover::{MOST_SCANNED, Mover};
use crate::model::{Amount, CpuMemory, NodeId};
use crate::placement::{Reading, Slot};
use crate::scheduler::Reason;
use crate::scheduler::load::{Loads, WorkerLoad};
use crate::scheduler::round::Round;

/// How many of the coolest nodes that can take a worker are compared by traffic.
const DESTINATIONS: usize = 8;

/// A worker that has moved, and what it was using.
struct Departure {
    id: usize,
    to: NodeId,
    used: CpuMemory,
}

struct Cooler<'a> {
    loads: &'a Loads<'a>,
    /// In the order of the mover's residents.
    workers: &'a [WorkerLoad],
    /// By node, with the workers that have come.
    readings: Vec<Option<Reading>>,
    /// The measured nodes that are under their thresholds, by score.
    coolest: BTreeSet<(Reverse<u32>, NodeId)>,
    departures: Vec<Departure>,
}

impl Round<'_> {
    /// Says whether any worker moved.
    pub(super) fn cool(&mut self, budget: &mut Budget) -> bool {
        if self.loads.is_empty() {
            return false;
        }
        let workers = self.worker_loads();
        let readings = self.room.cluster().node_ids().map(|id| self.room.reading(id).copied());
        let (loads, readings) = (&self.loads, readings.collect());
        let (coolest, departures) = Default::default();
        let mut cooler = Cooler { loads, workers: &workers, readings, coolest, departures };
        let drafts = self.rehearse(budget.allowance(), |mover| {
            cooler.run(mover);
            mover.drafts()
        });
        let departures = cooler.departures;
        if drafts.is_empty() || !budget.try_moves(self, drafts, Reason::Rebalanced) {
            return false;
        }
        for Departure { id, to, used } in departures {
            let WorkerLoad { node, port, estimate } = workers[id];
            // Workers with the same counts differ in use, so the ledger must not choose for us.
            let freed = port.map(|port| self.ledger.free_slot(Slot::new(node, port)));
            debug_assert!(freed.is_some_and(|freed| freed.is_ok()));
            let source = self.loads.shift(node);
            source.shed = source.shed.plus(used);
            let destination = self.loads.shift(to);
            destination.gained = destination.gained.plus(used.beyond(estimate));
        }
        true
    }
}

impl Cooler<'_> {
    fn run(&mut self, mover: &mut Mover<'_>) {
        let mut hot = Vec::new();
        for node in mover.cluster.node_ids() {
            let Some((reading, heat)) = self.readings[node.index()].zip(self.loads.heat(node))
            else {
                continue;
            };
            if !heat.is_within(reading.limit) {
                let [cpu, memory] = heat.zip(reading.limit, Amount::share_of).both();
                hot.push((cpu.max(memory), node, heat, reading.limit));
            } else if !reading.is_over() && mover.bare.is_active(node) {
                self.coolest.insert(rank(mover, node, &reading));
            }
        }
        hot.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, node, heat, limit) in hot {
            self.relieve(mover, node, heat, limit);
        }
    }

    /// Moves the smallest worker that is enough or, while none is, the one that helps most.
    fn relieve(&mut self, mover: &mut Mover<'_>, node: NodeId, heat: CpuMemory, limit: CpuMemory) {
        let (mut leavers, mut excess) = (self.uses(mover, node, heat), heat.beyond(limit));
        while excess != CpuMemory::default() {
            let relief = |used: CpuMemory| used.zip(excess, Amount::share_of);
            let worth = |&(id, used): &(usize, CpuMemory)| {
                let [cpu, memory] = relief(used).both();
                match excess.is_within(used) {
                    true => (true, -(cpu + memory), Reverse(id)),
                    false => (false, cpu.min(1.0) + memory.min(1.0), Reverse(id)),
                }
            };
            leavers.retain(|&(_, used)| relief(used) != CpuMemory::default());
            leavers.sort_by(|a, b| worth(a).partial_cmp(&worth(b)).expect("shares are numbers"));
            let Some((id, used)) = leavers.pop() else { return };
            if let Some(to) = self.rehouse(mover, id, used) {
                self.departures.push(Departure { id, to, used });
                excess = excess.beyond(used);
            }
        }
    }

    /// What each measured worker of a node uses: its own figure, or else a share of the node's
    /// in proportion to its estimate.
    fn uses(&self, mover: &Mover<'_>, node: NodeId, heat: CpuMemory) -> Vec<(usize, CpuMemory)> {
        let Some(measured) = self.loads.of(node) else { return Vec::new() };
        let ports = mover.on(node).iter().filter_map(|&id| Some((id, self.workers[id].port?)));
        let ports = ports.filter(|&(_, port)| measured.covers(port));
        if !measured.latest.workers.is_empty() {
            return ports.filter_map(|(id, port)| Some((id, measured.of_worker(port)?))).collect();
        }
        let estimates = ports.map(|(id, _)| (id, self.workers[id].estimate));
        let all = estimates.clone().fold(CpuMemory::default(), |sum, (_, own)| sum.plus(own));
        let scale = |share: f64, heat: Amount| Amount::rounded(share * heat.to_f64());
        estimates.map(|(id, own)| (id, own.zip(all, Amount::share_of).zip(heat, scale))).collect()
    }

    /// Moves a worker to a node that stays under its thresholds with it, by estimate and by use.
    fn rehouse(&mut self, mover: &mut Mover<'_>, id: usize, used: CpuMemory) -> Option<NodeId> {
        if !mover.can_afford(&[id]) {
            return None;
        }
        let need = used.zip(self.workers[id].estimate, Amount::max);
        let fits = |&node: &NodeId| {
            self.readings[node.index()].is_some_and(|reading| need.is_within(reading.headroom()))
                && mover.might_fit(id, node)
        };
        let scanned = self.coolest.iter().take(MOST_SCANNED).map(|&(_, node)| node);
        let mut found: Vec<NodeId> = scanned.filter(fits).collect();
        let compared = found.len().min(DESTINATIONS);
        let traffic = |to: NodeId| mover.traffic_added(id, to);
        found[..compared].sort_by(|&a, &b| traffic(a).total_cmp(&traffic(b)));
        let to = found.into_iter().find(|&to| mover.try_move(id, to))?;
        let reading = self.readings[to.index()].as_mut()?;
        self.coolest.remove(&rank(mover, to, reading));
        reading.used = reading.used.plus(need);
        self.coolest.insert(rank(mover, to, reading));
        Some(to)
    }
}

fn rank(mover: &Mover<'_>, node: NodeId, reading: &Reading) -> (Reverse<u32>, NodeId) {
    (Reverse(reading.score(reading.used, &mover.cluster.scheduling().load)), node)
}
