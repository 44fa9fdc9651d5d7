//! Seeded randomness that is the same on every machine.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

#[derive(Clone, Debug)]
pub(crate) struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// A new stream, which does not repeat this one.
    pub fn fork(&mut self) -> Self {
        Self::new(self.0.next_u64())
    }

    /// A stream of its own for each `name` and `number`, so that tasks can run in any order.
    pub fn for_task(&self, name: &str, number: u64) -> Self {
        let mix =
            |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x0100_0000_01b3).rotate_left(29);
        let words = name.bytes().map(u64::from).chain([number]);
        Self::new(words.fold(self.0.clone().next_u64(), mix))
    }

    /// A number in `0..bound`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u64::from(self.0.next_u32()) * bound as u64) >> 32) as usize
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    #[inline]
    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// A number in `0.0..1.0`.
    #[inline]
    pub fn fraction(&mut self) -> f32 {
        (self.0.next_u32() >> 8) as f32 / (1 << 24) as f32
    }

    /// Roughly exponential with mean 1. The logarithm is read off the float's bits, because
    /// `ln` differs between platforms.
    #[inline]
    pub fn exponential(&mut self) -> f32 {
        let drop = 1.0_f32.to_bits() - (1.0 - self.fraction()).to_bits();
        drop as f32 * (std::f32::consts::LN_2 / (1 << 23) as f32)
    }
}
