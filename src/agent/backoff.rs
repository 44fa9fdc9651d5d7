//! Pauses that grow with each failure in a row.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Doubles up to `longest`. Up to half is taken off at random, so that nodes fall out of step.
    pub fn next_pause(&mut self, longest: Duration) -> Duration {
        let full = FIRST.saturating_mul(2u32.saturating_pow(self.failures)).min(longest);
        self.failures = self.failures.saturating_add(1);
        let chance = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
        full.mul_f64(1.0 - chance / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest_and_vary() {
        let (mut backoff, longest) = (Backoff::default(), Duration::from_secs(4));
        let pauses: Vec<_> = (0..100).map(|_| backoff.next_pause(longest).as_millis()).collect();
        let full = [250, 500, 1000, 2000].into_iter().chain(std::iter::repeat(4000));
        assert!(pauses.iter().zip(full).all(|(pause, full)| (full / 2..=full).contains(pause)));
        assert!(pauses[4..].iter().any(|&pause| pause != pauses[4]));
    }
}
