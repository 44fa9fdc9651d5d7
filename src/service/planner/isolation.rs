//! Keeps a bug that one topology brings out from stopping the placement of all the others.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::Planner;
use crate::api::{ApiError, ErrorCode};
use crate::files::printable;
use crate::model::Status;
use crate::scheduler::Scheduler;
use crate::service::clock;
use crate::service::world::{Entry, World};

const RETRY_EVERY: Duration = Duration::from_secs(60);
/// What is kept of a failure's message, in characters.
const MAX_CAUSE: usize = 500;

/// Turns a panic into an error.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T, ApiError>) -> Result<T, ApiError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let said = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(ApiError::new(ErrorCode::Internal, format!("internal error: {said}")))
    })
}

/// A failure as users are shown it.
pub(super) fn cause_of(error: &ApiError) -> String {
    format!("{}; please report it, with the server's log", printable(&error.message, MAX_CAUSE))
}

impl Planner {
    /// Sets aside a topology with which rounds fail, and says whether there was one.
    pub(super) fn isolate(&mut self) -> Result<bool, ApiError> {
        let world = self.hub.world();
        let Some((culprit, error)) = self.find_culprit(&world) else { return Ok(false) };
        let (name, cause) = (culprit.name().to_owned(), cause_of(&error));
        tracing::error!(topology = name, error = error.message, "rounds fail with this topology");
        let version = (culprit.serial, culprit.generation);
        self.hub.desk.edit_blocking(move |edit| {
            let entry = edit.world.topologies.get(&name);
            if entry.is_some_and(|entry| (entry.serial, entry.generation) == version) {
                edit.set_aside(&name, &cause);
            }
        })?;
        self.retry_at = clock::now() + RETRY_EVERY;
        Ok(true)
    }

    /// Halves its way to the first topology with which a round fails. Those that run as they should
    /// come first, so that of two that fail only together, it is the newcomer.
    fn find_culprit<'w>(&self, world: &'w World) -> Option<(&'w Entry, ApiError)> {
        let is_placed = |entry: &Entry| {
            world.is_scheduled(entry)
                && world.crews.get(entry.name()).is_some_and(|it| it.status == Status::Placed)
        };
        let mut suspects: Vec<&Entry> = world.wanted().collect();
        suspects.sort_by_key(|entry| (!is_placed(entry), entry.serial));
        let try_first = |count: usize| {
            let mut trial = world.clone();
            for entry in &suspects[count..] {
                mark(&mut trial, entry.name(), Some(String::new()));
            }
            self.try_round(&trial)
        };
        let (mut sound, mut failing) = (0, suspects.len());
        let mut error = try_first(failing).err()?;
        try_first(sound).ok()?;
        while sound + 1 < failing {
            let middle = sound.midpoint(failing);
            match try_first(middle) {
                Ok(()) => sound = middle,
                Err(cause) => (failing, error) = (middle, cause),
            }
        }
        Some((suspects.get(sound)?, error))
    }

    /// Readmits what no longer makes a round fail. A server that has just started tries at once,
    /// since it may be of a later release.
    pub(super) fn retry_set_aside(&mut self) -> Result<(), ApiError> {
        if clock::now() < self.retry_at {
            return Ok(());
        }
        for entry in self.hub.world().set_aside() {
            let (name, mut trial) = (entry.name().to_owned(), World::clone(&self.hub.world()));
            mark(&mut trial, &name, None);
            if self.try_round(&trial).is_ok() {
                self.hub.desk.edit_blocking(move |edit| edit.readmit(&name))?;
            }
        }
        self.retry_at = clock::now() + RETRY_EVERY;
        Ok(())
    }

    /// Runs a round from nothing but the world, and keeps none of it.
    fn try_round(&self, world: &World) -> Result<(), ApiError> {
        guarded(|| {
            let mut scheduler = Scheduler::new(self.hub.snapshot(world, clock::now()))?;
            (self.rounds.decide)(&mut scheduler, world, &self.hub.options, false)?;
            Ok(())
        })
    }
}

fn mark(trial: &mut World, name: &str, set_aside: Option<String>) {
    if let Some(entry) = trial.topologies.get_mut(name) {
        entry.set_aside = set_aside;
    }
}
