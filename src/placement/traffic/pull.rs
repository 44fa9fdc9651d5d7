//! What one more executor of each part would gain in a place that is being filled.

use super::affinity::Affinity;

pub(super) struct Pull<'a> {
    affinity: &'a Affinity,
    row: Vec<f32>,
    gains: Vec<f32>,
    /// The columns that are in the place or linked to it.
    frontier: Vec<usize>,
    on_frontier: Vec<bool>,
}

impl<'a> Pull<'a> {
    pub fn new(affinity: &'a Affinity) -> Self {
        let width = affinity.columns.len();
        let (row, gains) = (vec![0.0; width], vec![0.0; width]);
        Self { affinity, row, gains, frontier: Vec::new(), on_frontier: vec![false; width] }
    }

    pub fn on(&self, column: usize) -> f32 {
        self.gains[column]
    }

    pub fn frontier(&self) -> &[usize] {
        &self.frontier
    }

    /// Records that `change` executors of a column came, or went if it is negative.
    pub fn shift(&mut self, at: usize, change: f32) {
        let column = &self.affinity.columns[at];
        let before = self.row[at];
        let after = before + change;
        self.row[at] = after;
        let mut own = column.looped * 2.0 * after;
        for link in &column.links {
            let other = link.other as usize;
            let (y, back) = (self.row[other], link.reversed(at));
            own += link.gain(after, 1.0, y);
            self.gains[other] += back.gain(y, 1.0, after) - back.gain(y, 1.0, before);
            self.reach(other);
        }
        self.gains[at] = own;
        self.reach(at);
    }

    pub fn clear(&mut self) {
        for column in self.frontier.drain(..) {
            (self.row[column], self.gains[column], self.on_frontier[column]) = (0.0, 0.0, false);
        }
    }

    #[inline]
    fn reach(&mut self, column: usize) {
        if !std::mem::replace(&mut self.on_frontier[column], true) {
            self.frontier.push(column);
        }
    }
}
