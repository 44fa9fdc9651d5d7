//! The long-running scheduler. See docs/architecture.md for how its parts work together.

mod answers;
mod clock;
mod dashboard;
mod desk;
mod edit;
mod fleet;
mod hub;
mod keeper;
mod metrics;
mod monitor;
mod planner;
mod routes;
mod saved_file;
mod scenery;
mod side_work;
mod summons;
#[cfg(test)]
mod testing;
mod views;
mod watcher;
mod world;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, oneshot, watch};

use crate::files::Report;
use crate::front::{Front, FrontError, FrontSettings};
use crate::model::Cluster;
use crate::scheduler::Options;
use crate::store::{Location, Store, StoreError};
use desk::{Desk, Request};
use hub::{Hub, Standing};
use keeper::Keeper;
use metrics::Metrics;
use planner::{Planner, Rounds};
use saved_file::SavedFile;
use side_work::SideWork;
use world::{IN_FORCE, Unreadable, World};

/// How long the first round may keep the service from answering.
const FIRST_ROUND: Duration = Duration::from_secs(1);

pub(crate) struct Settings {
    pub cluster_file: PathBuf,
    pub location: Location,
    pub front: FrontSettings,
    /// The URL that standbys give as the leader's, if not the one listened on.
    pub advertise: Option<String>,
    pub options: Options,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ServiceError {
    /// The cluster file is broken, and no good one has been stored.
    #[error(transparent)]
    ClusterFile(Report),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error(transparent)]
    Front(#[from] FrontError),
    #[error("cannot start the service's threads")]
    Threads(#[from] std::io::Error),
}

/// Serves until SIGTERM or SIGINT. `on_ready` is given the URL once requests are answered.
pub(crate) async fn serve(
    settings: Settings,
    on_ready: impl FnOnce(&str),
) -> Result<(), ServiceError> {
    let Settings { cluster_file, location, front, advertise, options } = settings;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Unheard, it would end the process; heard, the write fails as it does on a full disk.
    let _file_too_large = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    let saved = Arc::new(SavedFile::read(&cluster_file));
    let store = Store::open(&location).await?;
    let front = Front::bind(front)?;
    let (hub, requests) = new_hub(store, Arc::clone(&saved), options)?;
    let keeper = Keeper::start(Arc::clone(&hub), advertise.unwrap_or_else(|| front.url())).await?;
    if let Err(report) = &saved.reading {
        if hub.world().cluster_files.get(IN_FORCE).is_none() {
            return Err(ServiceError::ClusterFile(report.clone()));
        }
        tracing::error!(error = report.to_string(), "the last good cluster file stays in force");
    }
    let (stop, stopped) = oneshot::channel();
    let keeper = tokio::spawn(keeper.run(requests, stopped));
    let monitor = tokio::spawn(monitor::run(Arc::clone(&hub)));
    let (planner, watched) = (Planner::new(Arc::clone(&hub), Rounds::REAL), Arc::clone(&hub));
    std::thread::Builder::new().name("planner".into()).spawn(move || planner.run())?;
    std::thread::Builder::new().name("watcher".into()).spawn(move || watcher::watch(&watched))?;
    _ = tokio::time::timeout(FIRST_ROUND, first_round(&hub)).await;

    let signalled = Arc::clone(&hub);
    let shutdown = async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("stopping");
        signalled.closing.send_replace(true);
    };
    on_ready(&front.url());
    let served = front.serve(routes::router(Arc::clone(&hub)), shutdown).await;
    // A round that is under way is abandoned: nothing was promised of it.
    hub.closing.send_replace(true);
    monitor.abort();
    _ = stop.send(());
    _ = keeper.await;
    Ok(served?)
}

fn new_hub(
    store: Store,
    saved: Arc<SavedFile>,
    options: Options,
) -> Result<(Arc<Hub>, mpsc::Receiver<Request>), ServiceError> {
    let cluster = saved.reading.as_ref().map(|file| Arc::clone(&file.cluster));
    let world = World::empty(cluster.unwrap_or_else(|_| Arc::new(Cluster::empty())));
    let (desk, requests) = Desk::new();
    let (fleet, planner, monitor, trouble, closing) = Default::default();
    let hub = Hub {
        options,
        store,
        desk,
        fleet,
        metrics: Metrics::new(),
        scenery: Default::default(),
        side_work: SideWork::new().map_err(std::io::Error::other)?,
        world: watch::Sender::new(Arc::new(world)),
        standing: watch::Sender::new(Standing::Unknown),
        saved_file: Mutex::new(saved),
        planner,
        monitor,
        settled_basis: AtomicU64::new(u64::MAX),
        trouble,
        closing,
    };
    Ok((Arc::new(hub), requests))
}

/// So that the first request finds a cluster file that was edited while the service was away.
async fn first_round(hub: &Hub) {
    while hub.leading_since().is_ok() && !hub.has_caught_up(&hub.world()) {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
