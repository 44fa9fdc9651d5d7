//! How two placements of the same executors compare.

use std::ops::AddAssign;

/// Differences in cost below this are rounding noise.
pub(super) const NOISE: f64 = 1e-6;

/// Lower is better in both.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Merit {
    /// The network cost.
    pub cost: f64,
    /// See `Prices`.
    pub price: f64,
}

impl Merit {
    /// Better overall, and not at the expense of network cost.
    pub fn beats(self, other: Self) -> bool {
        self.cost <= other.cost + NOISE / 10.0 && self.total() < other.total() - NOISE
    }

    pub fn total(self) -> f64 {
        self.cost + self.price
    }
}

impl AddAssign for Merit {
    fn add_assign(&mut self, other: Self) {
        self.cost += other.cost;
        self.price += other.price;
    }
}
