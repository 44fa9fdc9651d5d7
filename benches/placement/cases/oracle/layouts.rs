//! Every valid way to run one topology alone on a cluster.

use std::collections::BTreeMap;

use rackwise::model::{Ackers, Amount, Cluster, Component, Request, SharedMemory, TopologySpec};

use super::{Footprint, Layout, Resource, Seat, cost, fits, position};

/// For each footprint that the topology can have, its cheapest layout.
pub fn cheapest_first<'a>(
    cluster: &'a Cluster,
    spec: &'a TopologySpec,
) -> Vec<(Footprint<'a>, Layout)> {
    let stated = if let Ackers::Count(count) = spec.ackers { count } else { 0 };
    let wanted: Vec<u32> =
        spec.components.iter().map(Component::executors).chain([stated]).collect();
    let mut walk = Walk { cluster, spec, seats: Vec::new(), found: BTreeMap::new() };
    let contents: Vec<_> = subsets(&wanted).into_iter().filter_map(|c| walk.worker(c)).collect();
    let anywhere = |counts: &'_ Vec<u32>| -> Vec<Seat> {
        cluster.node_ids().map(|node| Seat { node, counts: counts.clone() }).collect()
    };
    walk.extend(&contents.iter().rev().flat_map(anywhere).collect::<Vec<_>>(), &wanted);
    let mut layouts: Vec<_> = walk.found.into_iter().collect();
    layouts.sort_by(|a, b| a.1.cost.total_cmp(&b.1.cost));
    layouts
}

/// Every list of counts that nowhere exceeds `most`, in ascending order.
fn subsets(most: &[u32]) -> Vec<Vec<u32>> {
    most.iter().fold(vec![Vec::new()], |starts, &most| {
        starts
            .iter()
            .flat_map(|start| (0..=most).map(move |n| [start, &[n][..]].concat()))
            .collect()
    })
}

struct Walk<'a> {
    cluster: &'a Cluster,
    spec: &'a TopologySpec,
    seats: Vec<Seat>,
    found: BTreeMap<Footprint<'a>, Layout>,
}

impl<'a> Walk<'a> {
    /// Tries each multiset of `candidates` that holds what is `left`. Their counts descend, so
    /// the next seat is always one that holds the first component left.
    fn extend(&mut self, candidates: &[Seat], left: &[u32]) {
        let footprint = self.footprint();
        if !fits(self.cluster, &footprint) || !self.within_caps() {
            return;
        }
        let acker = self.spec.components.len();
        let each_has_one = self.spec.ackers == Ackers::OnePerWorker;
        let lacks_acker = each_has_one && self.seats.iter().all(|seat| seat.counts[acker] == 0);
        if !lacks_acker && left.iter().all(|&count| count == 0) {
            return self.record(footprint);
        }
        let first_left = left.iter().position(|&count| count > 0).unwrap_or(acker);
        for (index, seat) in candidates.iter().enumerate() {
            if seat.counts[first_left] == 0 {
                continue;
            }
            let mut taken = seat.counts.clone();
            if each_has_one {
                taken[acker] = 0;
            }
            let rest = left.iter().zip(taken).map(|(left, taken)| left.checked_sub(taken));
            if let Some(rest) = rest.collect::<Option<Vec<u32>>>() {
                self.seats.push(seat.clone());
                self.extend(&candidates[index..], &rest);
                self.seats.pop();
            }
        }
    }

    fn record(&mut self, footprint: Footprint<'a>) {
        let layout = cost::priced(self.cluster, self.spec, &self.seats);
        if self.found.get(&footprint).is_none_or(|known| layout.cost < known.cost) {
            self.found.insert(footprint, layout);
        }
    }

    /// The worker with these executors and the acker that it is due, if the rules allow it.
    fn worker(&self, mut counts: Vec<u32>) -> Option<Vec<u32>> {
        let (spec, acker) = (self.spec, self.spec.components.len());
        let executors: u32 = counts[..acker].iter().sum();
        let components = counts[..acker].iter().filter(|&&count| count > 0).count();
        let no_room = self.heap(&counts) + spec.acker.heap_mb > spec.max_worker_heap_mb;
        if spec.ackers == Ackers::OnePerWorker && !(executors == 1 && no_room) {
            counts[acker] = 1;
        }
        let held = |id: &str| counts[position(spec, id)];
        let clash = |(a, b): &(String, String)| held(a) > 0 && held(b) > u32::from(a == b);
        let broken = executors + counts[acker] == 0
            || self.heap(&counts) > spec.max_worker_heap_mb
            || (spec.rules.one_executor_per_worker && executors > 1)
            || (spec.rules.one_component_per_worker && components > 1)
            || spec.rules.incompatible.iter().any(clash);
        (!broken).then_some(counts)
    }

    fn within_caps(&self) -> bool {
        let rack = |seat: &Seat| self.cluster.rack_of(seat.node);
        self.spec.components.iter().enumerate().all(|(index, component)| {
            let within = |cap: Option<u32>, together: &dyn Fn(&Seat, &Seat) -> bool| {
                let held = |seat| {
                    let near = self.seats.iter().filter(|other| together(seat, other));
                    near.map(|other| other.counts[index]).sum::<u32>()
                };
                cap.is_none_or(|cap| self.seats.iter().all(|seat| held(seat) <= cap))
            };
            within(component.max_per_node, &|a, b| a.node == b.node)
                && within(component.max_per_rack, &|a, b| rack(a) == rack(b))
        })
    }

    fn footprint(&self) -> Footprint<'a> {
        let mut footprint = Footprint::new();
        let mut charge = |node, resource, amount| {
            *footprint.entry((node, resource)).or_default() += amount;
        };
        for &Seat { node, ref counts } in &self.seats {
            let cpu = self.total(counts, |request| request.cpu);
            let off_heap = self.total(counts, |request| request.off_heap_mb)
                + self.regions(counts).map(|region| region.off_heap_worker_mb).sum();
            charge(node, Resource::Slots, Amount::whole(1));
            charge(node, Resource::Cpu, cpu.max(self.cluster.scheduling().min_worker_cpu));
            charge(node, Resource::Memory, self.heap(counts) + off_heap);
            for (request, count) in self.requests(counts) {
                for (name, &amount) in &request.custom {
                    charge(node, Resource::Custom(name), amount * count);
                }
            }
        }
        for region in &self.spec.shared_memory {
            for node in self.cluster.node_ids() {
                let is_user = |seat: &Seat| seat.node == node && self.uses(&seat.counts, region);
                if self.seats.iter().any(is_user) {
                    charge(node, Resource::Memory, region.off_heap_node_mb);
                }
            }
        }
        footprint
    }

    fn heap(&self, counts: &[u32]) -> Amount {
        self.total(counts, |request| request.heap_mb)
            + self.regions(counts).map(|region| region.heap_mb).sum()
    }

    fn total(&self, counts: &[u32], part: fn(&Request) -> Amount) -> Amount {
        self.requests(counts).map(|(request, count)| part(request) * count).sum()
    }

    fn requests(&self, counts: &[u32]) -> impl Iterator<Item = (&'a Request, u32)> {
        let own = self.spec.components.iter().map(|component| &component.request);
        own.chain([&self.spec.acker]).zip(counts.iter().copied()).filter(|&(_, count)| count > 0)
    }

    fn regions(&self, counts: &[u32]) -> impl Iterator<Item = &SharedMemory> {
        self.spec.shared_memory.iter().filter(|region| self.uses(counts, region))
    }

    fn uses(&self, counts: &[u32], region: &SharedMemory) -> bool {
        region.components.iter().any(|id| counts[position(self.spec, id)] > 0)
    }
}
