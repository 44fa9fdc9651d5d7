//! The `pack` goal: fewer nodes, workers and racks in use. No step raises any of the three.

use std::collections::BTreeSet;

use super::mover::Mover;
use crate::model::{Amount, NodeId, RackId};

/// How many workers are tried as hosts for one that might merge, at each distance.
const HOSTS: usize = 32;

impl Mover<'_> {
    /// Whole nodes come first, since under a cap they are worth most for each restart.
    pub(super) fn pack(&mut self) {
        self.empty_nodes();
        let residents = self.residents();
        let ids: Vec<usize> = (0..residents.len()).collect();
        let by_member = ids.chunk_by(|&a, &b| residents[a].member == residents[b].member);
        by_member.collect::<Vec<_>>().into_iter().for_each(|ids| self.merge_workers(ids));
        self.empty_nodes();
        self.empty_racks();
    }

    /// Those with the fewest workers first.
    fn empty_nodes(&mut self) {
        let mut nodes: Vec<NodeId> =
            self.gauge.between(None, f64::MIN_POSITIVE..f64::MAX).collect();
        nodes.sort_by_key(|&node| self.on(node).len());
        for node in nodes {
            let in_use = |mover: &Self, to: NodeId| !mover.on(to).is_empty();
            self.all_or_nothing(|mover| mover.evacuate(mover.on(node).to_vec(), in_use));
        }
    }

    /// Idle nodes of racks in use may be taken, but no more than the rack gives up.
    fn empty_racks(&mut self) {
        let mut racks: Vec<RackId> = self.cluster.rack_ids().collect();
        racks.sort_by_cached_key(|&rack| self.in_rack(rack).len());
        let mut in_use: Vec<bool> =
            self.cluster.rack_ids().map(|rack| !self.in_rack(rack).is_empty()).collect();
        for rack in racks {
            let ids = self.in_rack(rack);
            let nodes = |mover: &Self| -> BTreeSet<NodeId> {
                ids.iter().map(|&id| mover.residents()[id].worker.node).collect()
            };
            let given_up = nodes(self);
            if ids.is_empty() || !given_up.iter().all(|&node| self.bare.is_active(node)) {
                continue;
            }
            in_use[rack.index()] = false;
            let is_open = |mover: &Self, to: NodeId| in_use[mover.cluster.rack_of(to).index()];
            let emptied = self.all_or_nothing(|mover| {
                let was_idle = |mover: &Self, node: NodeId| {
                    mover.on(node).iter().all(|id| ids.binary_search(id).is_ok())
                };
                mover.evacuate(ids.clone(), is_open)
                    && nodes(mover).iter().filter(|&&node| was_idle(mover, node)).count()
                        <= given_up.len()
            });
            in_use[rack.index()] = !emptied;
        }
    }

    /// Sorted.
    fn in_rack(&self, rack: RackId) -> Vec<usize> {
        let mut ids: Vec<usize> =
            self.cluster.rack(rack).nodes().flat_map(|node| self.on(node)).copied().collect();
        ids.sort_unstable();
        ids
    }

    /// Rehouses the largest first, and stops at the first that has nowhere to go.
    fn evacuate(&mut self, mut ids: Vec<usize>, is_open: impl Fn(&Self, NodeId) -> bool) -> bool {
        ids.sort_by(|&a, &b| self.bulk(b).total_cmp(&self.bulk(a)));
        self.can_afford(&ids) && ids.into_iter().all(|id| self.rehouse(id, &is_open))
    }

    /// Merges one topology's workers in pairs: on one node, then in one rack, then anywhere.
    fn merge_workers(&mut self, ids: &[usize]) {
        let (shape, cluster) = (self.shape_of(ids[0]), self.cluster);
        let mut ids = ids.to_vec();
        let places: [&dyn Fn(NodeId) -> usize; 3] =
            [&|node| node.index(), &|node| cluster.rack_of(node).index(), &|_| 0];
        let mut workers = ids.len() as u32;
        for place in places {
            ids.retain(|&id| !self.residents()[id].worker.counts.is_empty());
            let key = |&id: &usize| (place(self.residents()[id].worker.node), self.heap(id), id);
            let mut keys: Vec<_> = ids.iter().map(key).collect();
            keys.sort_unstable();
            for group in keys.chunk_by(|a, b| a.0 == b.0) {
                let mut hosts: BTreeSet<_> =
                    group.iter().map(|&(_, heap, id)| (heap, id)).collect();
                while let Some((heap, id)) = hosts.pop_first() {
                    let roomy = || hosts.range(..=(shape.heap_cap - heap, usize::MAX));
                    // Heap shared within a worker is counted twice here, so the emptiest get a try
                    // too.
                    let mut tried = roomy().rev().take(HOSTS).chain(hosts.iter().take(HOSTS));
                    let host = tried.find(|&&(_, host)| self.merge(id, host, workers)).copied();
                    if let Some(host) = host {
                        hosts.remove(&host);
                        hosts.insert((self.heap(host.1), host.1));
                        workers -= 1;
                    }
                }
            }
        }
    }

    fn heap(&self, id: usize) -> Amount {
        self.shape_of(id).load_of(&self.residents()[id].worker.counts).heap
    }

    /// Merges two of a topology's `workers` if they fit in one, and its ackers stay spread.
    fn merge(&mut self, id: usize, host: usize, workers: u32) -> bool {
        let shape = self.shape_of(id);
        let [guest, own] = [id, host].map(|id| &self.residents()[id].worker);
        let counts = guest.counts.iter().chain(own.counts.iter()).collect();
        let load = shape.with_acker(shape.load_of(&counts));
        let most_ackers = match shape.acker_in_each_worker {
            true => 0,
            false => shape.parts[shape.acker()].count.div_ceil(workers - 1),
        };
        // The sketch would refuse these too, but at many times the cost.
        let rules = shape.rules();
        let is_mixed = counts.iter().filter(|&(part, _)| part != shape.acker()).count() > 1;
        let kept_apart = rules.one_executor_per_worker && load.executors > 1
            || rules.one_component_per_worker && is_mixed;
        !kept_apart
            && load.heap <= shape.heap_cap
            && counts.of(shape.acker()) <= most_ackers
            && [guest, own].iter().all(|worker| self.bare.is_active(worker.node))
            && self.try_merge(id, host)
    }
}
