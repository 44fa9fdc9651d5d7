//! The assignments that the agent holds, and which others may replace them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::Sender;

use tracing::{error, info};

use super::folder::{self, Folder};
use super::{AgentError, Event, Settings};
use crate::api::Assignments;

/// Assignments that the service has just given.
pub(super) struct Accepted {
    pub assignments: Assignments,
    /// Their launch numbers say nothing about the workers that run.
    pub from_new_service: bool,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Refusal {
    #[error(
        "refused assignments of revision {offered}, older than the {held} held; the workers stay \
         as they are. If the service was deliberately replaced or restored from a backup, restart \
         the agent once with --new-service"
    )]
    Older { offered: u64, held: u64 },
    #[error("refused assignments for another node, `{0}`; check what answers at --server")]
    OtherNode(String),
    #[error("refused assignments with two workers on port {0}; check what answers at --server")]
    PortTwice(u16),
}

pub(super) struct Held {
    node: String,
    revision: u64,
    path: PathBuf,
    /// Whether the service has given any since the agent started.
    is_confirmed: bool,
    new_service: bool,
    supervisor: Sender<Event>,
}

impl Held {
    /// Also returns the assignments that were saved.
    pub fn load(
        folder: &Folder,
        settings: &Settings,
        supervisor: Sender<Event>,
    ) -> Result<(Self, Assignments), AgentError> {
        let (path, node, new_service) =
            (folder.assignments(), settings.node.clone(), settings.new_service);
        let fix = "start the agent once with --new-service, which replaces it";
        let saved: Option<Assignments> = if new_service { None } else { folder::load(&path, fix)? };
        let saved = saved.unwrap_or(Assignments { node: node.clone(), ..Assignments::default() });
        if saved.node != node {
            return Err(AgentError::OtherNode { path, theirs: saved.node, ours: node });
        }
        let revision = saved.revision;
        Ok((Self { node, revision, path, is_confirmed: false, new_service, supervisor }, saved))
    }

    /// The revision, once the service has confirmed or replaced what was saved.
    pub fn confirmed_revision(&self) -> Option<u64> {
        self.is_confirmed.then_some(self.revision)
    }

    /// Saves them and passes them to the supervisor, if they are news. `asked_at` is what
    /// [`Self::confirmed_revision`] was when they were asked for.
    pub fn offer(&mut self, offered: Assignments, asked_at: Option<u64>) -> Result<(), Refusal> {
        self.check(&offered)?;
        if offered.revision < self.revision {
            let was_overtaken = self.confirmed_revision() != asked_at;
            let refusal = Refusal::Older { offered: offered.revision, held: self.revision };
            return if was_overtaken { Ok(()) } else { Err(refusal) };
        }
        if self.confirmed_revision() == Some(offered.revision) {
            return Ok(());
        }
        // A full disk must not keep workers from being stopped.
        if let Err(error) = folder::save(&self.path, &offered) {
            error!(%error, "the assignments are carried out, but not saved");
        }
        info!(revision = offered.revision, workers = offered.workers.len(), "took assignments");
        let from_new_service = self.new_service && !self.is_confirmed;
        (self.revision, self.is_confirmed) = (offered.revision, true);
        let accepted = Accepted { assignments: offered, from_new_service };
        _ = self.supervisor.send(Event::Assigned(accepted));
        Ok(())
    }

    fn check(&self, offered: &Assignments) -> Result<(), Refusal> {
        let mut nodes = offered.workers.iter().map(|worker| &worker.node).chain([&offered.node]);
        if let Some(other) = nodes.find(|&node| *node != self.node) {
            return Err(Refusal::OtherNode(other.escape_debug().to_string()));
        }
        let mut ports = BTreeSet::new();
        let repeated = offered.workers.iter().find(|worker| !ports.insert(worker.port));
        repeated.map_or(Ok(()), |worker| Err(Refusal::PortTwice(worker.port)))
    }
}
