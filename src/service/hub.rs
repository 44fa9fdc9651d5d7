//! What the routes and the background tasks share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::clock;
use super::desk::Desk;
use super::fleet::Fleet;
use super::metrics::Metrics;
use super::saved_file::SavedFile;
use super::scenery::Scenery;
use super::side_work::SideWork;
use super::summons::Summons;
use super::world::{Contact, World};
use crate::api::{ApiError, Change, ErrorCode};
use crate::model::Time;
use crate::scheduler::{Options, Snapshot};
use crate::store::Store;

pub(super) struct Hub {
    pub options: Options,
    pub store: Store,
    pub desk: Desk,
    pub fleet: Fleet,
    pub metrics: Metrics,
    pub side_work: SideWork,
    pub scenery: Scenery,
    /// The last world that was committed.
    pub world: watch::Sender<Arc<World>>,
    pub standing: watch::Sender<Standing>,
    /// The cluster file as it was last read from disk.
    pub saved_file: Mutex<Arc<SavedFile>>,
    pub planner: Summons,
    pub monitor: Notify,
    /// The basis of the last world in which the planner found nothing to do.
    pub settled_basis: AtomicU64,
    pub trouble: Mutex<Trouble>,
    pub closing: watch::Sender<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Leading {
        url: String,
        since: Time,
    },
    Following {
        leader: String,
    },
    /// The store does not answer.
    Unknown,
}

/// What has failed, and has not succeeded since.
#[derive(Default)]
pub(super) struct Trouble {
    pub store: Option<String>,
    pub round: Option<String>,
}

impl Hub {
    pub fn world(&self) -> Arc<World> {
        Arc::clone(&self.world.borrow())
    }

    /// Since when this server has led, or the refusal of one that does not.
    pub fn leading_since(&self) -> Result<Time, ApiError> {
        match &*self.standing.borrow() {
            Standing::Leading { since, .. } => Ok(*since),
            Standing::Following { leader } => {
                let message = format!("this server stands by; send writes to {leader}");
                Err(ApiError {
                    leader: Some(leader.clone()),
                    ..ApiError::new(ErrorCode::NotLeader, message)
                })
            }
            Standing::Unknown => Err(ApiError::new(
                ErrorCode::NotLeader,
                "this server cannot reach its database; try another, or try again",
            )),
        }
    }

    /// Whether this server's planner has seen every change.
    pub fn has_caught_up(&self, world: &World) -> bool {
        self.settled_basis.load(Ordering::Acquire) == world.general.basis
    }

    /// Whether rounds have seen every change, and no rollout is under way.
    pub fn is_settled(&self, world: &World) -> bool {
        let is_seen = match self.leading_since() {
            Ok(_) => self.has_caught_up(world),
            Err(_) => world.wanted().all(|entry| world.is_scheduled(entry)),
        };
        is_seen && !world.rollouts.values().any(|rollout| rollout.view.state.is_active())
    }

    /// What the plan of a change starts from; `changed` is `world` once the change is made. What it
    /// kills still runs, so that the plan shows those workers stopping.
    pub fn snapshot_for_plan(&self, world: &World, changed: &World, change: &Change) -> Snapshot {
        let mut snapshot = self.snapshot(changed, clock::now());
        let killed = change.kill.iter().filter_map(|it| Some(world.crews.get(it)?.placement(it)));
        snapshot.running.topologies.extend(killed);
        snapshot
    }

    /// What a round would start from, with what heartbeats have told. An agent that has not been
    /// heard since this server began to lead counts as heard then.
    pub fn snapshot(&self, world: &World, now: Time) -> Snapshot {
        let mut snapshot = world.snapshot(now);
        let since = self.leading_since().unwrap_or(now);
        for (node, vitals) in &mut snapshot.state.nodes {
            if world.contact(node) != Contact::NoAgent {
                let heard = self.fleet.last(node);
                vitals.heartbeat_at = Some(heard.as_ref().map_or(since, |heard| heard.at));
                vitals.unacknowledged =
                    heard.as_ref().map_or(0, |it| it.unacknowledged(world, node));
                vitals.load.measured = heard.and_then(|heard| heard.measurement());
            }
        }
        snapshot
    }

    /// Ends when the service is told to stop.
    pub async fn closed(&self) {
        _ = self.closing.subscribe().wait_for(|&is_closing| is_closing).await;
    }
}
