//! The data folder of a SQLite store, and its lock.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::session::Session;
use super::{Location, StoreError, Term};

pub(super) const DATABASE_FILE: &str = "rackwise.db";
pub(super) const LOG_FILE: &str = "rackwise.db-wal";
const LOCK_FILE: &str = "rackwise.lock";
const LOG_LIMIT_BYTES: u64 = 16 << 20;
/// A server that has just been killed holds its lock for a moment more.
const LOCK_ATTEMPTS: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(25);

/// A locked folder. The system drops the lock when the process ends, however it ends.
pub(super) struct Folder {
    path: PathBuf,
    lock: File,
    /// The lock does the fencing, so terms need no write, and a full disk cannot stop a start.
    term: AtomicU64,
}

impl Folder {
    pub(super) async fn lock(path: &Path) -> Result<Self, StoreError> {
        let failed = |cause| unusable(path, cause);
        create_private(path).map_err(failed)?;
        let lock = private_file(&path.join(LOCK_FILE)).map_err(failed)?;
        for _ in 0..LOCK_ATTEMPTS {
            match lock.try_lock() {
                Ok(()) => return Self::settle(path, lock).map_err(failed),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_PAUSE).await,
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            }
        }
        let note = fs::read_to_string(path.join(LOCK_FILE)).unwrap_or_default();
        let process = note.trim().parse::<u32>().map_or("unknown".to_owned(), |id| id.to_string());
        let location = Location::Folder(path.to_owned()).to_string();
        Err(StoreError::InUse { location, holder: format!("process {process}") })
    }

    fn settle(path: &Path, mut lock: File) -> io::Result<Self> {
        // Only for the message that a second server gives.
        _ = lock.set_len(0).and_then(|()| writeln!(lock, "{}", std::process::id()));
        // SQLite gives its other files the permissions of this one.
        let database = path.join(DATABASE_FILE);
        if !database.exists() {
            private_file(&database)?;
            File::open(path)?.sync_all()?;
        }
        Ok(Self { path: path.to_owned(), lock, term: AtomicU64::new(1) })
    }

    pub(super) fn unlock(&self) {
        _ = self.lock.unlock();
    }

    pub(super) fn term(&self) -> Term {
        Term(self.term.load(Ordering::SeqCst))
    }

    pub(super) fn resign(&self, Term(term): Term) {
        _ = self.term.compare_exchange(term, term + 1, Ordering::SeqCst, Ordering::SeqCst);
    }

    /// Makes ready for a commit in a term, and gives the term that the database holds.
    pub(super) async fn admit(&self, term: Term, writer: &mut Session) -> Result<Term, StoreError> {
        if term != self.term() {
            return Err(StoreError::Deposed);
        }
        self.bound_log(writer).await?;
        Ok(Term(0))
    }

    /// SQLite reports a quota or a limit on file size as it does a broken disk. A trial write,
    /// as far into a file as the log's next would be, tells them apart.
    pub(super) fn explain(&self, error: StoreError) -> StoreError {
        if !matches!(error, StoreError::Unwritable(_)) {
            return error;
        }
        let end = fs::metadata(self.path.join(LOG_FILE)).map_or(0, |log| log.len());
        let trial = tempfile::tempfile_in(&self.path).and_then(|file| file.write_all_at(&[0], end));
        match trial.map_err(|cause| unusable(&self.path, cause)) {
            Err(full @ StoreError::Full(_)) => full,
            _ => error,
        }
    }

    /// SQLite's own checkpoints never finish while reads overlap, so this one waits a little.
    async fn bound_log(&self, writer: &mut Session) -> Result<(), StoreError> {
        if fs::metadata(self.path.join(LOG_FILE)).is_ok_and(|log| log.len() > LOG_LIMIT_BYTES) {
            let checkpoint = "PRAGMA busy_timeout = 250; PRAGMA wal_checkpoint(TRUNCATE)";
            if let Err(error) = writer.script(checkpoint).await {
                tracing::warn!(%error, "cannot shorten the write-ahead log");
            }
            writer.script("PRAGMA busy_timeout = 5000").await?;
        }
        Ok(())
    }
}

/// The URL of the folder's database, which must exist.
pub(super) fn url(folder: &Path) -> Result<String, StoreError> {
    let file =
        fs::canonicalize(folder.join(DATABASE_FILE)).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                StoreError::Missing { location: Location::Folder(folder.to_owned()).to_string() }
            }
            _ => unusable(folder, cause),
        })?;
    let file = file.to_str();
    let file = file.ok_or_else(|| unusable(folder, io::Error::other("its path is not UTF-8")))?;
    Ok(format!("sqlite:{}", utf8_percent_encode(file, NON_ALPHANUMERIC)))
}

fn unusable(path: &Path, cause: io::Error) -> StoreError {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            StoreError::Full(cause.to_string())
        }
        _ => StoreError::Folder { path: path.to_owned(), cause },
    }
}

fn create_private(path: &Path) -> io::Result<()> {
    if !path.exists() {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        return File::open(path.join(".."))?.sync_all();
    }
    // A folder with other things in it is not ours to close off; our files are private anyway.
    if fs::read_dir(path)?.next().is_none() {
        _ = fs::set_permissions(path, Permissions::from_mode(0o700));
    }
    Ok(())
}

fn private_file(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}
