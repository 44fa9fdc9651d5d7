//! Random draws. Each source of chance has a stream of its own, so that two runs with one seed see
//! the same arrivals, runtimes and outages, whatever their schedulers do.

use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use sha2::{Digest, Sha256};

use crate::model::workload::Delay;

pub(super) struct Chance(ChaCha8Rng);

impl Chance {
    pub fn new(seed: u64, source: &str) -> Self {
        Self(ChaCha8Rng::from_seed(Sha256::digest(format!("{seed} {source}")).into()))
    }

    /// To the millisecond.
    pub fn draw(&mut self, delay: Delay) -> Duration {
        let tail = if delay.tail_mean.is_zero() { 0.0 } else { self.0.sample(Exp1) };
        delay.minimum
            + Duration::from_millis((tail * delay.tail_mean.as_millis() as f64).round() as u64)
    }

    pub fn happens(&mut self, probability: f64) -> bool {
        probability > 0.0 && self.0.random::<f64>() < probability
    }

    /// Up to `count` positions below `bound`, all different.
    pub fn pick(&mut self, bound: usize, count: usize) -> Vec<usize> {
        let mut positions: Vec<usize> = (0..bound).collect();
        for taken in 0..count.min(bound) {
            positions.swap(taken, self.0.random_range(taken as u32..bound as u32) as usize);
        }
        positions.truncate(count);
        positions
    }
}
