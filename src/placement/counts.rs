//! How many executors of each part a worker holds.

use smallvec::SmallVec;

/// Executor counts by part, sorted by part, with no zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Counts(SmallVec<[(u32, u32); 4]>);

impl Counts {
    pub fn of(&self, part: usize) -> u32 {
        self.position(part).map_or(0, |at| self.0[at].1)
    }

    pub fn add(&mut self, part: usize, count: u32) {
        match self.position(part) {
            Ok(at) => self.0[at].1 += count,
            Err(at) if count > 0 => self.0.insert(at, (part as u32, count)),
            Err(_) => {}
        }
    }

    /// Takes away up to `count`.
    pub fn remove(&mut self, part: usize, count: u32) {
        if let Ok(at) = self.position(part) {
            if self.0[at].1 > count {
                self.0[at].1 -= count;
            } else {
                self.0.remove(at);
            }
        }
    }

    /// Each part present, with its count.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, u32)> + Clone {
        self.0.iter().map(|&(part, count)| (part as usize, count))
    }

    /// The `index`th of the parts present, with its count.
    pub fn entry(&self, index: usize) -> (usize, u32) {
        let (part, count) = self.0[index];
        (part as usize, count)
    }

    /// The number of parts present.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, part: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(part as u32), |&(present, _)| present)
    }
}

impl FromIterator<(usize, u32)> for Counts {
    fn from_iter<I: IntoIterator<Item = (usize, u32)>>(entries: I) -> Self {
        let mut counts = Self::default();
        for (part, count) in entries {
            counts.add(part, count);
        }
        counts
    }
}
