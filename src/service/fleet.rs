//! The last heartbeat of each agent. None of it is stored: each says everything again.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::world::World;
use crate::api::{Heartbeat, Usage, WorkerReport, WorkerState};
use crate::model::{Amount, CpuMemory, Measurement, Time};

#[derive(Default)]
pub(super) struct Fleet {
    heard: RwLock<HashMap<String, Arc<Heard>>>,
    /// By node: the requests that wait for its assignments to change.
    waiting: Mutex<HashMap<String, Arc<Notify>>>,
}

pub(super) struct Heard {
    pub at: Time,
    pub heartbeat: Heartbeat,
}

/// How much a heartbeat matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum News {
    None,
    /// A first contact, an acknowledgement or other ports.
    Progress,
    Failure,
}

impl Fleet {
    pub fn hear(&self, node: &str, heard: Heard) -> News {
        let heard = Arc::new(heard);
        let last = self.heard.write().insert(node.to_owned(), Arc::clone(&heard));
        let (new, old) = (&heard.heartbeat, last.as_ref().map(|last| &last.heartbeat));
        let gist = |it: &WorkerReport| (it.port, it.launch, it.state, it.crashes);
        let is_known = |it: &WorkerReport| {
            old.is_some_and(|old| old.workers.iter().any(|o| gist(o) == gist(it)))
        };
        let is_bad = |it: &&WorkerReport| it.state == WorkerState::Failed || it.crashes > 0;
        let repeats = old.is_some_and(|old| {
            (old.revision, &old.ports) == (new.revision, &new.ports)
                && old.workers.iter().map(gist).eq(new.workers.iter().map(gist))
        });
        if repeats {
            News::None
        } else if new.workers.iter().filter(is_bad).all(is_known) {
            News::Progress
        } else {
            News::Failure
        }
    }

    pub fn last(&self, node: &str) -> Option<Arc<Heard>> {
        self.heard.read().get(node).cloned()
    }

    /// A new leader knows nothing of what agents have told others.
    pub fn forget(&self) {
        self.heard.write().clear();
    }

    pub fn forget_node(&self, node: &str) {
        self.heard.write().remove(node);
    }

    pub fn bell(&self, node: &str) -> Arc<Notify> {
        Arc::clone(self.waiting.lock().entry(node.to_owned()).or_default())
    }

    pub fn ring(&self, node: &str) {
        if let Some(bell) = self.waiting.lock().get(node) {
            bell.notify_waiters();
        }
    }
}

impl Heard {
    pub fn worker(&self, port: u16, launch: u64) -> Option<&WorkerReport> {
        self.heartbeat.workers.iter().find(|it| (it.port, it.launch) == (port, launch))
    }

    /// The node's workers that the heartbeat does not mention.
    pub fn unacknowledged(&self, world: &World, node: &str) -> u32 {
        let assigned = world.workers_on(node).flat_map(|(_, workers)| workers);
        assigned.filter(|it| self.worker(it.worker.port, it.launch).is_none()).count() as u32
    }

    /// What the whole node uses.
    pub fn used(&self) -> Option<CpuMemory> {
        amounts(self.heartbeat.used?)
    }

    pub fn measurement(&self) -> Option<Measurement> {
        let workers = self.heartbeat.workers.iter().filter(|it| it.state == WorkerState::Running);
        let workers: BTreeMap<_, _> =
            workers.filter_map(|it| Some((it.port, amounts(it.used?)?))).collect();
        Some(Measurement { at: self.at, used: self.used()?, workers })
    }
}

fn amounts(used: Usage) -> Option<CpuMemory> {
    Some(CpuMemory::new(Amount::from_f64(used.cpu)?, Amount::from_f64(used.memory_mb)?))
}
