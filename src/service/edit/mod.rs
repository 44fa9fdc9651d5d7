//! Every way of changing the world. An edit takes full effect, with its events, or none.

mod cluster_file;
mod decision;
mod failures;
mod nodes;
mod plans;
mod progress;
mod rollouts;
mod topologies;

use serde_json::Value;

pub(super) use decision::Decision;
pub(super) use failures::{Failure, FailureKind};
pub(super) use plans::{DryRun, Prepared};

use super::clock;
use super::world::World;
use crate::api::{ApiError, ErrorCode, Event};

/// Who makes an edit, and the reason that they gave.
#[derive(Clone, Debug)]
pub(super) struct Author {
    pub name: String,
    pub why: Option<String>,
}

impl Author {
    /// For what the service does of itself.
    pub fn service() -> Self {
        Self { name: "rackwise".to_owned(), why: None }
    }
}

pub(super) struct Edit {
    pub world: World,
    /// What the derived parts of `world` follow from.
    derived_from: World,
    author: Author,
    events: Vec<Event>,
}

impl Edit {
    pub fn new(world: &World, author: Author) -> Self {
        Self { world: world.clone(), derived_from: world.clone(), author, events: Vec::new() }
    }

    pub fn finish(mut self) -> (World, Vec<Event>) {
        self.derive();
        (self.world, self.events)
    }

    /// The revision that this edit will be part of.
    fn revision(&self) -> u64 {
        self.world.revision + 1
    }

    /// Brings the cluster up to date with what the edit has done so far.
    pub fn derive(&mut self) {
        if self.world.derive_cluster(&self.derived_from) {
            self.outdate_plans();
        }
        self.derived_from = self.world.clone();
    }

    fn outdate_plans(&mut self) {
        self.world.general_mut().basis += 1;
    }

    /// For a change to workers that no round decided.
    pub fn unsettle(&mut self) {
        self.world.epoch += 1;
        self.outdate_plans();
    }

    pub fn note(&mut self, kind: &str, subject: impl ToString, message: impl Into<String>) {
        self.note_with(kind, subject, message, None);
    }

    fn note_with(
        &mut self,
        kind: &str,
        subject: impl ToString,
        message: impl Into<String>,
        details: Option<Value>,
    ) {
        let Author { name: actor, why } = self.author.clone();
        let (kind, subject, message) = (kind.to_owned(), subject.to_string(), message.into());
        self.events.push(Event {
            id: 0,
            at: clock::wall(),
            actor,
            kind,
            subject,
            message,
            why,
            details,
        });
    }
}

fn conflict(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::Conflict, message)
}
