//! The moves that would admit a topology, as data.

use std::fmt;

use serde::Serialize;

use crate::wording::{counted, first_few};

/// The most moves that the one-line form names.
const MOST_NAMED: usize = 4;

/// Moves of running workers after which a waiting or degraded topology fits.
///
/// `Display` gives it as one line for an operator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct RoomOffer {
    /// Each restarts one worker.
    pub moves: Vec<WorkerMove>,
    /// The nodes on which the topology then starts workers.
    pub nodes: Vec<String>,
}

/// One whole worker going to another node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct WorkerMove {
    /// Whose worker it is.
    pub topology: String,
    /// The node that it leaves.
    pub from: String,
    /// The node that it goes to.
    pub to: String,
}

impl fmt::Display for WorkerMove {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a worker of `{}` from {} to {}", self.topology, self.from, self.to)
    }
}

impl fmt::Display for RoomOffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (moves, nodes) =
            (first_few(self.moves.iter(), MOST_NAMED), first_few(self.nodes.iter(), MOST_NAMED));
        write!(f, "This is fragmentation, not shortage: move {moves}, and it fits on {nodes}. ")?;
        write!(f, "A rebalance does so, restarting {}.", counted(self.moves.len(), "worker"))
    }
}
