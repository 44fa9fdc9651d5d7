//! What a scheduler tells its holder: removals, counters, and why an event was turned down.

use serde::Serialize;

use crate::model::{Time, Worker, keywords};
use crate::placement::Refusal;
use crate::scheduler::Hold;

/// A topology that gave up its workers, or its place in the queue, or both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Removal {
    /// Its name.
    pub topology: String,
    /// Why.
    pub cause: RemovalCause,
    /// When.
    pub at: Time,
    /// The workers that it had; none if it was waiting.
    pub workers: Vec<Worker>,
}

keywords! {
    /// Why a topology was removed.
    pub enum RemovalCause {
        /// It ran to its end.
        Finished = "finished",
        /// It was cancelled while it waited.
        Cancelled = "cancelled",
        /// It was killed.
        Killed = "killed",
        /// It reached the failure cap.
        Terminated = "terminated",
        /// A round evicted it. It is requeued.
        Preempted = "preempted",
        /// One of its workers could not be launched. It is requeued.
        LaunchFailed = "launch_failed",
        /// None of its workers could stay, and none could be replaced. It is requeued.
        Lost = "lost",
    }
}

impl RemovalCause {
    /// Whether the topology has left the scheduler, and not just gone back to the queue.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Preempted | Self::LaunchFailed | Self::Lost)
    }
}

/// A scheduler's figures since it was made. `submitted` is always the sum of the next seven.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counters {
    /// Those that it began with, and every submission but an accepted update.
    pub submitted: u64,
    /// The topologies that have no workers now.
    pub waiting: u64,
    /// The topologies that have workers now.
    pub running: u64,
    /// See [`RemovalCause::Finished`].
    pub finished: u64,
    /// See [`RemovalCause::Cancelled`].
    pub cancelled: u64,
    /// See [`RemovalCause::Killed`].
    pub killed: u64,
    /// See [`RemovalCause::Terminated`].
    pub terminated: u64,
    /// The submissions that were turned down.
    pub refused: u64,
    /// The starts of topologies: always `running` plus the removals that had workers.
    pub launches: u64,
    /// The launches that were rolled back.
    pub failed_launches: u64,
    /// See [`RemovalCause::Preempted`].
    pub preemptions: u64,
    /// The rounds that had to count every topology, and not just those that changed.
    pub whole_rounds: u64,
    /// The nodes that are not down.
    pub nodes_up: u64,
    /// The nodes that are dead or stale.
    pub nodes_down: u64,
}

impl Counters {
    pub(super) fn count(&mut self, cause: RemovalCause) {
        match cause {
            RemovalCause::Finished => self.finished += 1,
            RemovalCause::Cancelled => self.cancelled += 1,
            RemovalCause::Killed => self.killed += 1,
            RemovalCause::Terminated => self.terminated += 1,
            RemovalCause::Preempted => self.preemptions += 1,
            RemovalCause::LaunchFailed | RemovalCause::Lost => {}
        }
    }
}

/// Why a submission could never start.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SubmitError {
    /// It is proved not to fit even an empty cluster.
    #[error("{0}")]
    NeverFits(Refusal),
    /// Policy would hold it even on an empty cluster.
    #[error("{0}")]
    Held(Hold),
}

/// An event that does not apply, as a late or a repeated one may not. It has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EventError {
    /// The topology was never accepted, or has been removed.
    #[error("no topology is named `{0}`")]
    UnknownTopology(String),
    /// The cluster has no such node or cell.
    #[error("no node or cell is named `{0}`")]
    UnknownPlace(String),
    /// Only a waiting topology can be cancelled.
    #[error("`{0}` is running; kill it instead")]
    NotWaiting(String),
    /// The event is about workers that the topology does not have.
    #[error("`{0}` has no such worker")]
    NotRunning(String),
}
