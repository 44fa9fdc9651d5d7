//! How far tuples travel.

use super::NetworkCost;
use crate::model::{Keyword, keywords};

/// A smaller share does not show in one decimal of a percentage.
const LEAST_SHARE: f64 = 0.0005;
/// A stream is said to reach as far as this share of its tuples does.
const TELLING_SHARE: f64 = 0.25;

keywords! {
    /// The smallest place that holds both a tuple's sender and its receiver.
    pub(crate) enum Reach {
        Worker = "worker",
        Node = "node",
        Rack = "rack",
        Cluster = "cluster",
    }
}

impl Reach {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Worker => "same worker",
            Self::Node => "same node",
            Self::Rack => "same rack",
            Self::Cluster => "other rack",
        }
    }
}

impl NetworkCost {
    /// The share of the tuples that has each reach, the nearest first.
    pub(crate) fn by_reach(self) -> impl Iterator<Item = (Reach, f64)> {
        let at_least = self.at_least();
        let share = move |at: usize| at_least[at] - at_least.get(at + 1).unwrap_or(&0.0);
        let shares = Reach::ALL.iter().enumerate().map(move |(at, &reach)| (reach, share(at)));
        shares.filter(|&(_, share)| share >= LEAST_SHARE)
    }

    /// The farthest that a telling share of the tuples goes.
    pub(crate) fn reach(self) -> Reach {
        Reach::ALL[self.at_least().iter().rposition(|&it| it >= TELLING_SHARE).unwrap_or(0)]
    }

    fn at_least(self) -> [f64; 4] {
        [1.0, self.cross_worker, self.cross_node, self.cross_rack]
    }
}
