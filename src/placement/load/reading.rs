//! One node's use against its thresholds: the filter and the score.

use crate::model::limits::MAX_AMOUNT;
use crate::model::{Amount, CpuMemory, LoadPolicy, Machine};

/// Headroom that nothing uses up, and that still sums over the largest cluster.
const BOUNDLESS: Amount = Amount::whole(MAX_AMOUNT / 2);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    /// Before any overcommitment.
    capacity: CpuMemory,
    /// What was measured, and what new workers are expected to add.
    pub used: CpuMemory,
    /// The most use that passes the filter.
    pub limit: CpuMemory,
}

impl Reading {
    /// The headroom of a node that is not measured.
    pub const UNMEASURED: CpuMemory = CpuMemory::new(BOUNDLESS, BOUNDLESS);

    pub fn new(machine: &Machine, used: CpuMemory, policy: &LoadPolicy) -> Self {
        let capacity = machine.real();
        let limit =
            CpuMemory::from_fn(|at| match (policy.thresholds.both()[at], capacity.both()[at]) {
                (0, _) | (_, Amount::ZERO) => used.both()[at] + BOUNDLESS,
                // Use is rounded to a whole percentage before it is compared.
                (threshold, capacity) => {
                    (capacity * (2 * threshold + 1)).split(200) - Amount::LEAST
                }
            });
        Self { capacity, used, limit }
    }

    /// With no thresholds, but the same score.
    pub fn waived(self) -> Self {
        Self { limit: self.used.plus(Self::UNMEASURED), ..self }
    }

    pub fn is_over(&self) -> bool {
        !self.used.is_within(self.limit)
    }

    /// What the node may still take: nothing at all once it is over either threshold.
    pub fn headroom(&self) -> CpuMemory {
        if self.is_over() { CpuMemory::default() } else { self.limit.beyond(self.used) }
    }

    /// The use when `left` remains of the headroom.
    pub fn used_with(&self, left: CpuMemory) -> CpuMemory {
        self.used.plus(self.headroom()).beyond(left)
    }

    /// Some use as whole percentages of the capacity.
    pub fn percent(&self, used: CpuMemory) -> CpuMemory<u32> {
        used.zip(self.capacity, |used, all| (used * 100).share_of(all).round() as u32)
    }

    /// From 0 to 100: the weighted mean of the percentages that some use leaves idle.
    pub fn score(&self, used: CpuMemory, policy: &LoadPolicy) -> u32 {
        let idle = |idle: Amount, all| if all > Amount::ZERO { (idle * 100).holds(all) } else { 0 };
        let [cpu, memory] = self.capacity.beyond(used).zip(self.capacity, idle).both();
        let LoadPolicy { weights, dominant_weight, .. } = *policy;
        let sum = cpu * weights.cpu + memory * weights.memory + cpu.min(memory) * dominant_weight;
        sum.checked_div(weights.cpu + weights.memory + dominant_weight).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::Resources;

    fn amounts(cpu: f64, memory: f64) -> CpuMemory {
        CpuMemory::new(Amount::rounded(cpu), Amount::rounded(memory))
    }

    /// A node of 16 cores and 32 GiB is offered a worker that is estimated at 340 and 5734.4 MB.
    #[rstest]
    #[case::cool(amounts(200.0, 6144.0), [34, 36], true, 64)]
    #[case::at_the_threshold(amounts(700.0, 14336.0), [65, 61], true, 36)]
    #[case::over_on_cpu(amounts(710.0, 14336.0), [66, 61], false, 36)]
    #[case::over_on_memory_with_a_recent_worker(amounts(640.0, 28672.0), [61, 105], false, 19)]
    fn filter_and_score(
        #[case] used: CpuMemory,
        #[case] percent: [u32; 2],
        #[case] passes: bool,
        #[case] score: u32,
    ) {
        let machine = Machine::new(Resources::new(Amount::whole(1600), Amount::whole(32768)), 4);
        let (policy, incoming) = (LoadPolicy::default(), amounts(340.0, 5734.4));
        let reading = Reading::new(&machine, used, &policy);
        assert_eq!(reading.percent(used.plus(incoming)).both(), percent);
        assert_eq!(incoming.is_within(reading.headroom()), passes);
        assert_eq!(reading.score(used.plus(incoming), &policy), score);
    }
}
