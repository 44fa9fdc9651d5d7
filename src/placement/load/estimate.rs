//! What an executor is expected to use, by Koordinator's rules.

use crate::model::{Amount, CpuMemory, LoadPolicy, Request, Tier};

/// CPU is estimated to a thousandth of a core, and memory as finely as an amount allows.
const STEPS_PER_UNIT: CpuMemory<f64> = CpuMemory::new(10.0, 1e6);

pub(in crate::placement) fn estimate(
    request: &Request,
    tier: Tier,
    policy: &LoadPolicy,
) -> CpuMemory {
    let nothing = CpuMemory::default();
    let custom = |names: [&str; 2]| {
        CpuMemory::from_fn(|at| request.custom.get(names[at]).copied().unwrap_or_default())
    };
    let plain = CpuMemory::new(request.cpu, request.heap_mb + request.off_heap_mb);
    let (asked, limits, if_zero) = match tier {
        Tier::Prod => (plain, request.limits, policy.zero_request),
        Tier::Mid => (custom(["mid-cpu", "mid-memory"]), nothing, nothing),
        Tier::Batch => (custom(["batch-cpu", "batch-memory"]), nothing, policy.zero_request),
        Tier::Free => return nothing,
    };
    CpuMemory::from_fn(|at| {
        let (asked, limit) = (asked.both()[at], limits.both()[at]);
        if limit > asked {
            return limit;
        } else if asked == Amount::ZERO {
            return if_zero.both()[at];
        }
        let (factor, steps) = (f64::from(policy.factors.both()[at]), STEPS_PER_UNIT.both()[at]);
        let scaled = Amount::rounded((asked.to_f64() * steps * factor / 100.0).round() / steps);
        if limit > Amount::ZERO { scaled.min(limit) } else { scaled }
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn cpu(asked: u32, limit: u32) -> Request {
        let limits = CpuMemory::new(Amount::whole(limit), Amount::ZERO);
        Request { limits, ..Request::new(Amount::whole(asked), Amount::ZERO) }
    }

    fn memory(heap: u32, off_heap: u32, limit: u32) -> Request {
        Request {
            limits: CpuMemory::new(Amount::ZERO, Amount::whole(limit)),
            off_heap_mb: Amount::whole(off_heap),
            ..Request::new(Amount::ZERO, Amount::whole(heap))
        }
    }

    fn custom(name: &str, asked: u32) -> Request {
        Request { custom: [(name.to_owned(), Amount::whole(asked))].into(), ..cpu(0, 0) }
    }

    #[rstest]
    #[case::scaled(Tier::Prod, cpu(400, 400), 85, 340.0)]
    #[case::a_higher_limit_is_taken_whole(Tier::Prod, cpu(400, 800), 85, 800.0)]
    #[case::halves_round_up(Tier::Prod, cpu(1, 0), 85, 0.9)]
    #[case::clamped_to_the_limit(Tier::Prod, cpu(400, 400), 110, 400.0)]
    #[case::no_limit_to_clamp_to(Tier::Prod, cpu(400, 0), 110, 440.0)]
    #[case::batch(Tier::Batch, custom("batch-cpu", 200), 85, 170.0)]
    #[case::batch_ignores_plain_cpu(Tier::Batch, cpu(400, 0), 85, 25.0)]
    #[case::mid(Tier::Mid, custom("mid-cpu", 200), 85, 170.0)]
    #[case::mid_has_no_default(Tier::Mid, cpu(0, 0), 85, 0.0)]
    #[case::free(Tier::Free, cpu(400, 800), 85, 0.0)]
    fn of_cpu(
        #[case] tier: Tier,
        #[case] request: Request,
        #[case] factor: u32,
        #[case] points: f64,
    ) {
        let policy = LoadPolicy { factors: CpuMemory::new(factor, 70), ..LoadPolicy::default() };
        assert_eq!(estimate(&request, tier, &policy).cpu, Amount::rounded(points));
    }

    #[rstest]
    #[case::scaled(memory(8192, 0, 8192), 5734.4)]
    #[case::off_heap_counts(memory(4096, 4096, 0), 5734.4)]
    #[case::the_default_is_not_scaled(memory(0, 0, 0), 200.0)]
    fn of_memory(#[case] request: Request, #[case] megabytes: f64) {
        let found = estimate(&request, Tier::Prod, &LoadPolicy::default());
        assert_eq!(found.memory, Amount::rounded(megabytes));
    }
}
