//! The node agent: it runs a process for each worker that the service assigns to its node.
//!
//! One thread supervises the workers and never waits for the network. Two more, in [`link`], talk
//! to the service. Workers depend on neither, and outlive the agent.

mod backoff;
mod folder;
mod held;
mod link;
mod logs;
mod meter;
mod process;
mod supervisor;
mod worker;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

use crate::client::Client;
use folder::Folder;
use held::{Accepted, Held};
use link::Link;
use supervisor::Supervisor;

pub(crate) struct Settings {
    pub node: String,
    pub data: PathBuf,
    /// The slots to report in place of the cluster file's.
    pub ports: Option<BTreeSet<u16>>,
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub readiness: Readiness,
    /// From SIGTERM to SIGKILL.
    pub grace: Duration,
    /// The size at which a worker's log is rotated.
    pub log_bytes: u64,
    /// Whether to stop the workers on the way out.
    pub stop_workers: bool,
    /// Whether to take the first assignments whatever their revision.
    pub new_service: bool,
}

/// When a worker that has been started counts as running.
#[derive(Clone, Copy)]
pub(crate) enum Readiness {
    Lived(Duration),
    CreatedFile,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AgentError {
    #[error("another agent is using `{0}`; stop it, or give this one its own --data")]
    InUse(PathBuf),
    #[error(
        "`{path}` holds the assignments of node `{theirs}`, not `{ours}`; give each node its own \
         --data, or pass --new-service once if the node has been renamed"
    )]
    OtherNode { path: PathBuf, theirs: String, ours: String },
    #[error("`{path}` is damaged ({cause}); {fix}")]
    Damaged { path: PathBuf, cause: serde_json::Error, fix: &'static str },
    #[error("cannot use `{path}`: {cause}")]
    Disk { path: PathBuf, cause: io::Error },
    #[error("cannot listen for signals: {0}")]
    Signals(io::Error),
    #[error("cannot read this machine's processes: {0}")]
    Machine(#[from] sysinfo::Error),
}

impl AgentError {
    fn disk(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Disk { path: path.to_owned(), cause }
    }
}

/// What the supervisor is told.
enum Event {
    Assigned(Accepted),
    Shutdown,
}

/// Supervises the node's workers until SIGTERM or SIGINT.
pub(crate) fn run(settings: &Settings, client: &Client) -> Result<(), AgentError> {
    let (events, inbox) = mpsc::channel();
    forward_signals(events.clone()).map_err(AgentError::Signals)?;
    let folder = Folder::claim(&settings.data)?;
    let (held, assignments) = Held::load(&folder, settings, events)?;
    info!(node = settings.node, revision = assignments.revision, "agent started");
    let supervisor = Supervisor::recover(settings, &folder, assignments)?;
    let reports = Link::start(settings, client, held, supervisor.report())?;
    supervisor.run(&inbox, &reports);
    Ok(())
}

fn forward_signals(events: Sender<Event>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (mut terminate, mut interrupt) = {
        let _context = runtime.enter();
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    thread::spawn(move || {
        runtime.block_on(async {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        });
        _ = events.send(Event::Shutdown);
    });
    Ok(())
}
