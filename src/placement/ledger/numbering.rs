//! Sets of executor numbers, and the handing out of those that are unused.

use rustc_hash::FxHashSet;

use super::Executor;
use crate::model::ComponentId;
use crate::placement::shape::Shape;

/// A set of one topology's executors.
#[derive(Clone, Debug)]
pub(super) struct Numbers {
    /// By part, then by number, up to the part's count.
    counted: Vec<Vec<bool>>,
    /// Given ackers, and executors that a scale-down has made surplus.
    beyond: FxHashSet<Executor>,
}

impl Numbers {
    pub fn new(shape: &Shape) -> Self {
        let counted = shape.parts.iter().map(|part| vec![false; part.count as usize]).collect();
        Self { counted, beyond: FxHashSet::default() }
    }

    pub fn contains(&self, executor: Executor) -> bool {
        let flag = self.counted[executor.component.index()].get(executor.number as usize);
        flag.copied().unwrap_or_else(|| self.beyond.contains(&executor))
    }

    /// Says whether the executor is new to the set.
    pub fn insert(&mut self, executor: Executor) -> bool {
        match self.counted[executor.component.index()].get_mut(executor.number as usize) {
            Some(flag) => !std::mem::replace(flag, true),
            None => self.beyond.insert(executor),
        }
    }

    pub fn remove(&mut self, executor: Executor) {
        match self.counted[executor.component.index()].get_mut(executor.number as usize) {
            Some(flag) => *flag = false,
            None => _ = self.beyond.remove(&executor),
        }
    }

    /// The numbers that are not in the set.
    pub fn into_unused(self) -> Unused {
        Unused { next: vec![0; self.counted.len()], used: self }
    }
}

/// Hands out each part's unused numbers, lowest first.
pub(super) struct Unused {
    used: Numbers,
    next: Vec<u32>,
}

impl Unused {
    pub fn take(&mut self, part: usize) -> Executor {
        loop {
            let executor = Executor::new(ComponentId::at(part), self.next[part]);
            self.next[part] += 1;
            if !self.used.contains(executor) {
                return executor;
            }
        }
    }
}
