//! What it costs to restart running workers, and how many may be.

use crate::placement::draft::Draft;

/// The running workers that a search should leave as they are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor<'a> {
    pub workers: &'a Draft,
    /// Of each restart, in network cost.
    pub price: f32,
    pub most_restarts: u32,
}

impl<'a> Anchor<'a> {
    /// None of these workers may restart.
    pub fn fixed(workers: &'a Draft) -> Self {
        Self { workers, price: 0.0, most_restarts: 0 }
    }
}

/// Follows which of a board's anchored workers differ from how they began.
#[derive(Debug, Default)]
pub(super) struct Drift {
    /// By worker; later workers are not anchored.
    anchored: Vec<bool>,
    first_rows: Vec<f32>,
    /// By worker: the columns in which it differs.
    differences: Vec<i32>,
    width: usize,
    price: f32,
    left: i64,
}

impl Drift {
    pub fn new(anchor: &Anchor<'_>, anchored: Vec<bool>, rows: &[f32], width: usize) -> Self {
        let differences = vec![0; anchored.len()];
        let (price, left) = (anchor.price, i64::from(anchor.most_restarts));
        Self { anchored, first_rows: rows.to_vec(), differences, width, price, left }
    }

    /// Whether changing the worker would be one more restart.
    #[inline]
    pub fn is_intact(&self, worker: usize) -> bool {
        self.anchored.get(worker).is_some_and(|&anchored| anchored && self.differences[worker] == 0)
    }

    #[inline]
    pub fn forbids(&self, worker: usize) -> bool {
        self.left <= 0 && self.is_intact(worker)
    }

    /// The price of `moves` from the first worker to the second; infinite if over the cap.
    #[inline]
    pub fn price_of(&self, workers: [usize; 2], moves: &[(u32, i32)], rows: &[f32]) -> f32 {
        let mut more = 0;
        for (worker, sign) in workers.into_iter().zip([-1, 1]) {
            if self.anchored.get(worker) == Some(&true) {
                let change = |&(column, count): &(u32, i32)| {
                    let cell = worker * self.width + column as usize;
                    self.difference(cell, rows[cell], sign * count)
                };
                let before = self.differences[worker];
                more += i64::from(before + moves.iter().map(change).sum::<i32>() > 0)
                    - i64::from(before > 0);
            }
        }
        if more > self.left { f32::INFINITY } else { more as f32 * self.price }
    }

    /// Notes that a column of a worker, now at `held`, is about to change.
    #[inline]
    pub fn record(&mut self, worker: usize, column: usize, held: i32, change: i32) {
        if self.anchored.get(worker) == Some(&true) {
            self.left += i64::from(self.differences[worker] > 0);
            self.differences[worker] +=
                self.difference(worker * self.width + column, held as f32, change);
            self.left -= i64::from(self.differences[worker] > 0);
        }
    }

    #[inline]
    fn difference(&self, cell: usize, held: f32, change: i32) -> i32 {
        i32::from(held + change as f32 != self.first_rows[cell])
            - i32::from(held != self.first_rows[cell])
    }
}
