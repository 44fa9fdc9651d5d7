//! The rules for `[scheduling.load]` and `[scheduling.weighers]`.

use super::{Findings, range_fault};
use crate::model::limits::{MAX_AMOUNT, MAX_LOAD_FACTOR, MAX_MULTIPLIER, MAX_SUBSET};
use crate::model::{CPU, CpuMemory, Fault, LoadPolicy, Location, MEMORY, SpecPart, Weighers};

impl Findings {
    pub(super) fn load(&mut self, policy: &LoadPolicy) {
        for (key, values, most) in [
            ("thresholds", &policy.thresholds.both()[..], 100),
            ("factors", &policy.factors.both(), MAX_LOAD_FACTOR),
            ("weights", &policy.weights.both(), MAX_MULTIPLIER),
            ("dominant_weight", &[policy.dominant_weight], MAX_MULTIPLIER),
        ] {
            let fault = values.iter().find_map(|&it| range_fault(key, it.into(), most.into()));
            self.add(SpecPart::Load.key(key), fault);
        }
        self.cpu_and_memory(SpecPart::Load.key("zero_request"), policy.zero_request);
        let key = "expiry";
        self.add(SpecPart::Load.key(key), policy.expiry.is_zero().then_some(Fault::Zero { key }));
    }

    pub(super) fn weighers(&mut self, weighers: &Weighers) {
        for (key, multiplier) in weighers.multipliers() {
            let fault = range_fault(key, multiplier.abs(), MAX_MULTIPLIER.into());
            self.add(SpecPart::Weighers.key(key), fault);
        }
        let (key, size) = ("subset_size", weighers.subset_size);
        self.add(SpecPart::Weighers.key(key), range_fault(key, size.into(), MAX_SUBSET.into()));
        self.add(SpecPart::Weighers.key(key), (size == 0).then_some(Fault::Zero { key }));
    }

    pub(super) fn cpu_and_memory(&mut self, at: Location, amounts: CpuMemory) {
        for (key, amount) in [CPU, MEMORY].into_iter().zip(amounts.both()) {
            self.add(at, range_fault(key, amount.to_f64(), MAX_AMOUNT.into()));
        }
    }
}
