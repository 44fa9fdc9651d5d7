//! The tokens in force, which follow their file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::watch;

use super::Caller;
use crate::files::Report;
use crate::files::stamp::Stamp;
use crate::files::tokens::{self, TokenHash};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// File times are coarse, so a second write can leave the stamp of the first. Not after this long.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

/// Looking a hash up reveals nothing by its timing: no caller can choose the bytes compared.
type Callers = FxHashMap<TokenHash, Caller>;

pub(super) struct Keyring {
    path: PathBuf,
    callers: watch::Sender<Callers>,
    last_reading: Mutex<Reading>,
}

struct Reading {
    stamp: Stamp,
    /// When to read once more, whatever the stamp.
    again_at: Option<Instant>,
    mistakes: Option<Report>,
}

fn read(path: &Path) -> Result<Callers, Report> {
    Ok(tokens::read(path)?.into_iter().map(|entry| (entry.hash, entry.grant.into())).collect())
}

impl Keyring {
    pub fn open(path: PathBuf) -> Result<Arc<Self>, Report> {
        let again_at = Some(Instant::now() + SETTLED_AFTER);
        let last_reading =
            Mutex::new(Reading { stamp: Stamp::of(&path), again_at, mistakes: None });
        let callers = read(&path)?;
        if callers.is_empty() {
            tracing::warn!(file = ?path, "nobody may call until `rackwise token add` makes a token");
        }
        Ok(Arc::new(Self { path, callers: watch::Sender::new(callers), last_reading }))
    }

    pub fn find(&self, hash: &TokenHash) -> Option<Caller> {
        self.callers.borrow().get(hash).cloned()
    }

    /// Completes once a token no longer stands for this caller.
    pub async fn revoked(&self, hash: &TokenHash, caller: &Caller) {
        _ = self.callers.subscribe().wait_for(|callers| callers.get(hash) != Some(caller)).await;
    }

    /// Never completes.
    pub async fn follow(self: &Arc<Self>) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            self.refresh().await;
        }
    }

    pub async fn refresh(self: &Arc<Self>) {
        let keyring = Arc::clone(self);
        _ = tokio::task::spawn_blocking(move || keyring.read_if_changed()).await;
    }

    fn read_if_changed(&self) {
        let mut last = self.last_reading.lock();
        let (stamp, now) = (Stamp::of(&self.path), Instant::now());
        let is_changed = stamp != last.stamp;
        if !is_changed && last.again_at.is_none_or(|at| now < at) {
            return;
        }
        let mistakes = read(&self.path).map(|callers| self.replace(callers)).err();
        if let Some(report) = mistakes.as_ref().filter(|_| mistakes != last.mistakes) {
            self.complain(report);
        }
        // A failure may be the system's, such as a lack of file descriptors, and pass by itself.
        let again_at = (is_changed || mistakes.is_some()).then_some(now + SETTLED_AFTER);
        *last = Reading { stamp, again_at, mistakes };
    }

    fn replace(&self, callers: Callers) {
        if *self.callers.borrow() != callers {
            tracing::info!(file = ?self.path, tokens = callers.len(), "the tokens changed");
            self.callers.send_replace(callers);
        }
    }

    /// Quotes no line of the file, which may hold a secret by mistake.
    fn complain(&self, report: &Report) {
        if let Some(first) = report.diagnostics().first() {
            tracing::error!(
                file = ?self.path,
                line = first.place.excerpt.as_ref().map(|excerpt| excerpt.line),
                "the token file is rejected, and the last good one stays in force: {}; {}",
                first.message,
                first.fix,
            );
        }
    }
}
