//! The task that owns the store: it keeps the lease, commits edits, and follows another leader.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, oneshot};

use super::desk::{Reply, Request, Staged};
use super::hub::{Hub, Standing};
use super::world::World;
use super::{ServiceError, clock};
use crate::api::{ApiError, ErrorCode, Event};
use crate::store::{Batch, Leadership, NewEvent, StoreError, Term};

/// How often a standby reads what is new, and asks whether the lease is free.
const FOLLOW_EVERY: Duration = Duration::from_millis(250);
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// The most edits that share one commit.
const GROUP: usize = 128;

pub(super) struct Keeper {
    hub: Arc<Hub>,
    url: String,
    term: Option<Term>,
    /// When the lease was last renewed. `None` once the store may hold what this server lacks.
    renewed: Option<Instant>,
}

impl Keeper {
    /// Reads the world, and leads if no other server does.
    pub async fn start(hub: Arc<Hub>, url: String) -> Result<Self, ServiceError> {
        let mut keeper = Self { hub, url, term: None, renewed: None };
        keeper.check_in().await?;
        Ok(keeper)
    }

    pub async fn run(
        mut self,
        mut requests: mpsc::Receiver<Request>,
        mut stop: oneshot::Receiver<()>,
    ) {
        let mut ticks = tokio::time::interval(FOLLOW_EVERY);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut group = Vec::new();
        loop {
            let is_tick = tokio::select! {
                _ = &mut stop => break,
                _ = ticks.tick() => true,
                _ = requests.recv_many(&mut group, GROUP) => false,
            };
            // Before any edit too, so that a leader that was frozen answers none from an old world.
            if is_tick || self.term.is_some() {
                self.stay_current().await;
            }
            if !group.is_empty() {
                self.handle(std::mem::take(&mut group)).await;
            }
        }
        if let Some(term) = self.term
            && let Err(error) = self.hub.store.resign(term).await
        {
            tracing::warn!(%error, "could not give up the lease; it will run out");
        }
        self.hub.store.close().await;
    }

    async fn stay_current(&mut self) {
        if self.term.is_some() && self.renewed.is_some_and(|at| at.elapsed() < RENEW_EVERY) {
            return;
        }
        let was_lost = *self.hub.standing.borrow() == Standing::Unknown;
        match self.check_in().await {
            Ok(()) if was_lost => self.report(None),
            Ok(()) => {}
            Err(error) => {
                self.term = None;
                self.stand(Standing::Unknown);
                self.report(Some(error.to_string()));
            }
        }
    }

    async fn check_in(&mut self) -> Result<(), ServiceError> {
        let asked = Instant::now();
        let leadership = self.hub.store.lead(&self.url).await?;
        let world = self.hub.world();
        let contents = self.hub.store.read_since(world.revision).await?;
        let is_behind = contents.is_some();
        if let Some(contents) = contents {
            self.publish(tokio::task::block_in_place(|| world.with(&contents))?);
        }
        match leadership {
            Leadership::Ours(term) => {
                // If another server has led in between, agents have been talking to that one.
                let is_new = self.term.replace(term) != Some(term);
                if is_new || is_behind {
                    self.hub.fleet.forget();
                    self.stand(Standing::Leading { url: self.url.clone(), since: clock::now() });
                }
                self.renewed = Some(asked);
            }
            Leadership::Theirs { address } => {
                self.term = None;
                self.stand(Standing::Following { leader: address });
                // A standby commits nothing, so nothing else would clear its last commit's failure.
                self.report(None);
            }
        }
        Ok(())
    }

    fn stand(&self, standing: Standing) {
        if self.hub.standing.send_replace(standing.clone()) != standing {
            match standing {
                Standing::Leading { .. } => tracing::info!("leading"),
                Standing::Following { leader } => tracing::info!(leader, "standing by"),
                Standing::Unknown => {}
            }
            self.hub.planner.call();
        }
    }

    fn report(&self, trouble: Option<String>) {
        let known = &mut self.hub.trouble.lock().store;
        if let Some(error) = trouble.as_ref().filter(|_| *known != trouble) {
            tracing::error!(error, "the store failed");
        }
        *known = trouble;
    }

    async fn handle(&mut self, group: Vec<Request>) {
        let before = self.hub.world();
        let (mut world, mut events) = (World::clone(&before), Vec::new());
        let mut replies: Vec<Reply> = Vec::new();
        for request in group {
            let Staged { result, reply } = request(self.term.map(|_| &world));
            if let Some((edited, noted)) = result {
                world = edited;
                events.extend(noted);
            }
            replies.push(reply);
        }
        let stored = match self.term {
            Some(term) => self.commit(term, &before, world, events).await,
            None => self.hub.leading_since().map(|_| ()),
        };
        replies.into_iter().for_each(|reply| reply(stored.clone()));
    }

    async fn commit(
        &mut self,
        term: Term,
        before: &World,
        mut world: World,
        events: Vec<Event>,
    ) -> Result<(), ApiError> {
        let batch = batch(before, &world, &events).map_err(|_| ApiError::bug())?;
        if batch.changes.is_empty() && batch.events.is_empty() {
            return Ok(());
        }
        let started = Instant::now();
        let committed = self.hub.store.commit(term, before.revision, &batch).await;
        self.report(committed.as_ref().err().map(StoreError::to_string));
        self.hub.metrics.count_commit(started.elapsed(), committed.is_ok());
        let committed = committed.inspect_err(|_| self.renewed = None)?;
        (world.revision, world.last_event) = (committed.revision, committed.last_event);
        world.derive_work(before);
        self.publish(world);
        for Event { actor, kind, subject, message, .. } in &events {
            self.hub.metrics.count_event(kind);
            tracing::info!(actor, kind, subject, what = message.as_str(), "event");
        }
        Ok(())
    }

    fn publish(&self, world: World) {
        let world = Arc::new(world);
        let before = self.hub.world.send_replace(Arc::clone(&world));
        for difference in world.work.since(&before.work) {
            self.hub.fleet.ring(difference.key);
        }
        self.hub.planner.call();
    }
}

fn batch(before: &World, after: &World, events: &[Event]) -> serde_json::Result<Batch> {
    let stored = |event: &Event| {
        let (kind, subject) = (event.kind.clone(), event.subject.clone());
        Ok(NewEvent {
            at_millis: event.at.as_millis(),
            kind,
            subject,
            body: serde_json::to_string(event)?,
        })
    };
    Ok(Batch {
        changes: after.changes_since(before)?,
        events: events.iter().map(stored).collect::<serde_json::Result<_>>()?,
        keep_events: after.cluster.service().keep_events,
    })
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::Deposed => ErrorCode::NotLeader,
            StoreError::Full { .. } => ErrorCode::StorageFull,
            _ => ErrorCode::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
