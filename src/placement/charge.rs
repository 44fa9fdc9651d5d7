//! What workers cost. Every estimate, fit check and commit gets its figures here.

use smallvec::SmallVec;

use super::bundle::Bundle;
use super::counts::Counts;
use super::shape::Shape;
use crate::model::{Amount, SharedMemory};

/// The sums over one worker's executors and its shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    /// As requested, before the minimum for a worker applies.
    pub cpu: Amount,
    pub heap: Amount,
    /// Heap and off-heap.
    pub memory: Amount,
    /// Ackers aside.
    pub executors: u32,
    pub ackers: u32,
}

impl Load {
    pub fn is_empty(&self) -> bool {
        self.executors + self.ackers == 0
    }
}

impl Shape {
    /// `load` with `count` more executors of `part`, shared memory aside.
    #[inline]
    pub fn plus(&self, mut load: Load, part: usize, count: u32) -> Load {
        let each = &self.parts[part];
        load.cpu += each.cpu * count;
        load.heap += each.heap * count;
        load.memory += each.memory * count;
        *if part == self.acker() { &mut load.ackers } else { &mut load.executors } += count;
        load
    }

    /// `load` with `count` fewer executors of `part`, shared memory aside.
    #[inline]
    pub fn minus(&self, mut load: Load, part: usize, count: u32) -> Load {
        let each = &self.parts[part];
        load.cpu -= each.cpu * count;
        load.heap -= each.heap * count;
        load.memory -= each.memory * count;
        *if part == self.acker() { &mut load.ackers } else { &mut load.executors } -= count;
        load
    }

    /// The load of a worker that holds `held`, which weighs `load`, once `count` of `part` join.
    #[inline]
    pub fn joined(&self, load: Load, held: &Counts, part: usize, count: u32) -> Load {
        let mut load = self.plus(load, part, count);
        for &region in &self.parts[part].regions {
            if !held.iter().any(|(other, _)| self.parts[other].regions.contains(&region)) {
                self.add_region(&mut load, region);
            }
        }
        load
    }

    pub fn load_of(&self, counts: &Counts) -> Load {
        let mut load =
            counts.iter().fold(Load::default(), |load, (part, count)| self.plus(load, part, count));
        for region in self.regions_of(counts.iter().map(|(part, _)| part)) {
            self.add_region(&mut load, region);
        }
        load
    }

    /// The load of a worker that holds one executor of `part`.
    pub fn load_alone(&self, part: usize) -> Load {
        self.joined(Load::default(), &Counts::default(), part, 1)
    }

    /// Whether a worker of this load is given an acker.
    #[inline]
    pub fn gets_acker(&self, load: &Load) -> bool {
        self.acker_in_each_worker
            && load.ackers == 0
            && match load.executors {
                0 => false,
                1 => load.heap + self.parts[self.acker()].heap <= self.heap_cap,
                _ => true,
            }
    }

    /// `load` with the acker that it is given, if any.
    #[inline]
    pub fn with_acker(&self, load: Load) -> Load {
        if self.gets_acker(&load) { self.plus(load, self.acker(), 1) } else { load }
    }

    /// The CPU that a worker of this load is charged.
    #[inline]
    pub fn cpu_charged(&self, load: &Load) -> Amount {
        if load.is_empty() { Amount::ZERO } else { load.cpu.max(self.min_cpu) }
    }

    /// What these workers, holding exactly these executors, take of the one node that they are on.
    pub fn charge<'c>(&self, workers: impl Iterator<Item = &'c Counts> + Clone) -> Bundle {
        let mut charge = Bundle::default();
        for counts in workers.clone() {
            let load = self.load_of(counts);
            charge += &Bundle::new(self.cpu_charged(&load), load.memory, 1);
            for (part, count) in counts.iter() {
                self.add_custom(&mut charge, part, count);
            }
        }
        let parts = workers.flat_map(Counts::iter).map(|(part, _)| part);
        for region in self.regions_of(parts) {
            charge.memory += self.region(region).off_heap_node_mb;
        }
        charge
    }

    /// The least that `counts[part]` executors of each part can be charged in new workers.
    pub fn least_charge(&self, counts: impl Iterator<Item = (usize, u32)> + Clone) -> Bundle {
        let counts = counts.filter(|&(_, count)| count > 0);
        let load = counts.clone().fold(Load::default(), |sum, (part, n)| self.plus(sum, part, n));
        let workers = self.fewest_workers(counts.clone());
        let mut charge = Bundle::new(load.cpu, load.memory, i64::from(workers));
        for (part, count) in counts.clone() {
            self.add_custom(&mut charge, part, count);
        }
        let ackers = self.fewest_given_ackers(counts.clone());
        let acker = &self.parts[self.acker()];
        charge += &Bundle::new(acker.cpu * ackers, acker.memory * ackers, 0);
        self.add_custom(&mut charge, self.acker(), ackers);
        charge.cpu = charge.cpu.max(self.min_cpu * workers);
        for region in self.regions_of(counts.map(|(part, _)| part)) {
            let region = self.region(region);
            charge.memory += region.heap_mb + region.off_heap_worker_mb + region.off_heap_node_mb;
        }
        charge
    }

    /// What one executor of `part` asks for, shared memory aside.
    pub fn one_executor(&self, part: usize) -> Bundle {
        let mut request = Bundle::new(self.parts[part].cpu, self.parts[part].memory, 0);
        self.add_custom(&mut request, part, 1);
        request
    }

    /// A lower bound on the workers that these executors need.
    pub fn fewest_workers(&self, counts: impl Iterator<Item = (usize, u32)> + Clone) -> u32 {
        let (mut alone, mut heap, mut most, mut separate) = (0, Amount::ZERO, 0, 0);
        for (part, count) in counts.filter(|&(_, count)| count > 0) {
            let workers = count.div_ceil(self.most_in_a_worker(part));
            most = most.max(workers);
            separate += if part == self.acker() { 0 } else { workers };
            if self.acker_in_each_worker && !self.parts[part].has_room_for_acker {
                alone += count;
            } else {
                heap += self.parts[part].heap * count;
            }
        }
        let usable = self.heap_cap - self.heap_kept_for_acker();
        let by_heap = heap.needs(usable);
        let rules = self.rules();
        let apart = rules.one_executor_per_worker || rules.one_component_per_worker;
        most.max(alone + by_heap).max(if apart { separate } else { 0 })
    }

    /// The most executors of `part` that the heap cap and the worker rules allow in one worker.
    pub(super) fn count_most_in_a_worker(&self, part: usize) -> u32 {
        let each = &self.parts[part];
        let single = part != self.acker() && self.rules().one_executor_per_worker;
        if single || each.incompatible.contains(&part) {
            return 1;
        }
        let spare = self.heap_cap - self.heap_kept_for_acker() - self.load_alone(part).heap;
        if spare < Amount::ZERO { 1 } else { spare.holds(each.heap).saturating_add(1) }
    }

    pub fn most_in_a_worker(&self, part: usize) -> u32 {
        self.parts[part].most_in_a_worker
    }

    pub fn region(&self, region: usize) -> &SharedMemory {
        &self.topology.spec().shared_memory[region]
    }

    pub fn add_custom(&self, bundle: &mut Bundle, part: usize, count: u32) {
        for &(column, amount) in &self.parts[part].custom {
            bundle.add_custom(column, amount * count);
        }
    }

    fn heap_kept_for_acker(&self) -> Amount {
        if self.acker_in_each_worker { self.parts[self.acker()].heap } else { Amount::ZERO }
    }

    fn fewest_given_ackers(&self, counts: impl Iterator<Item = (usize, u32)> + Clone) -> u32 {
        if !self.acker_in_each_worker {
            return 0;
        }
        self.fewest_workers(counts.filter(|&(part, _)| self.parts[part].has_room_for_acker))
    }

    fn add_region(&self, load: &mut Load, region: usize) {
        let region = self.region(region);
        load.heap += region.heap_mb;
        load.memory += region.heap_mb + region.off_heap_worker_mb;
    }

    fn regions_of(&self, parts: impl Iterator<Item = usize>) -> SmallVec<[usize; 8]> {
        let mut regions: SmallVec<[usize; 8]> =
            parts.flat_map(|part| self.parts[part].regions.iter().copied()).collect();
        regions.sort_unstable();
        regions.dedup();
        regions
    }
}
