//! Draws that are the same on every platform.

use rackwise::model::Amount;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Both ends included.
    pub fn between(&mut self, least: u32, most: u32) -> u32 {
        self.0.random_range(least..=most)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.between(1, 100) <= percent
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.between(0, length as u32 - 1) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.index(choices.len())]
    }

    pub fn amount(&mut self, choices: &[u32]) -> Amount {
        Amount::whole(self.pick(choices))
    }

    /// Tuples a second, from 10 to 500,000, with each order of magnitude as likely as the next.
    pub fn rate(&mut self) -> f64 {
        f64::from(self.pick(&[1, 2, 5]) * 10_u32.pow(self.between(1, 5)))
    }
}
