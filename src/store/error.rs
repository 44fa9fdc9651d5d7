//! What can go wrong with a store, and what to do about it.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("this server no longer leads, so nothing was written; ask the leader")]
    Deposed,
    #[error("the store has changed since it was read, so nothing was written; try again")]
    Stale,
    #[error(
        "the store's disk is full, so nothing was written; free some space and try again ({0})"
    )]
    Full(String),
    #[error("the store's disk refused a write, so nothing was written; check the disk ({0})")]
    Unwritable(String),
    #[error("{location} is in use by another rackwise server ({holder}); stop that one first")]
    InUse { location: String, holder: String },
    #[error(
        "{location} has schema version {found}, from a newer rackwise, and this one knows \
         versions up to {known}; upgrade rackwise, or restore an older backup somewhere empty"
    )]
    NewerSchema { location: String, found: u64, known: u64 },
    #[error(
        "{location} has the older schema version {found}; back it up with the rackwise that \
         wrote it, or run `rackwise serve` on it to upgrade it"
    )]
    OlderSchema { location: String, found: u64 },
    #[error("there is no rackwise store in {location}; name the one that `rackwise serve` uses")]
    Missing { location: String },
    #[error(
        "{} in {location} is not a rackwise store, or is damaged at its start; use another \
         folder, or restore a backup into one",
        super::folder::DATABASE_FILE
    )]
    Foreign { location: String },
    #[error(
        "the store is damaged ({0}); keep it aside, and restore a backup into an empty folder or \
         database with `rackwise restore`"
    )]
    Corrupt(String),
    #[error("{location} already holds data; back it up, then add --replace to overwrite it")]
    NotEmpty { location: String },
    #[error("{0}")]
    BadBackup(&'static str),
    #[error("a key or subject of {bytes} bytes is over the store's limit of {limit}; shorten it")]
    TooLong { bytes: usize, limit: usize },
    #[error(
        "cannot use `{}` as the data folder: {cause}; name a folder that this user may write to",
        path.display()
    )]
    Folder { path: PathBuf, cause: io::Error },
    #[error(
        "the database URL is not valid; write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, \
         with any @ / ? # or % in the password percent-encoded"
    )]
    BadUrl,
    #[error("cannot open {location}: {cause}; check that it is there, and open to this user")]
    Unreachable { location: String, cause: String },
    #[error("the database did not answer in time; check that it is running and can be reached")]
    TimedOut,
    #[error("the database failed: {0}; check the database and its disk")]
    Database(String),
}

const SQLITE_CORRUPT: u32 = 11;
const SQLITE_FULL: u32 = 13;
const SQLITE_NOT_A_DATABASE: u32 = 26;
const SQLITE_WRITE_FAILED: u32 = 778;
/// The index of the write-ahead log could not grow.
const SQLITE_SHARED_MEMORY_SIZE: u32 = 4874;

/// SQLite's extended result code.
fn sqlite_code(error: &sqlx::Error) -> Option<u32> {
    let error = error.as_database_error()?;
    error.try_downcast_ref::<sqlx::sqlite::SqliteError>()?;
    error.code()?.parse().ok()
}

pub(super) fn is_not_a_database(error: &sqlx::Error) -> bool {
    sqlite_code(error) == Some(SQLITE_NOT_A_DATABASE)
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let Some(refusal) = error.as_database_error() else {
            return match error {
                sqlx::Error::PoolTimedOut => Self::TimedOut,
                sqlx::Error::ColumnDecode { .. } => Self::Corrupt(error.to_string()),
                _ => Self::Database(error.to_string()),
            };
        };
        let message = refusal.message().to_owned();
        match (sqlite_code(&error), refusal.code().as_deref()) {
            (Some(SQLITE_FULL | SQLITE_SHARED_MEMORY_SIZE), _) | (None, Some("53100")) => {
                Self::Full(message)
            }
            (Some(SQLITE_WRITE_FAILED), _) => Self::Unwritable(message),
            (Some(code), _) if matches!(code & 0xff, SQLITE_CORRUPT | SQLITE_NOT_A_DATABASE) => {
                Self::Corrupt(message)
            }
            (None, Some("XX001" | "XX002")) => Self::Corrupt(message),
            // PostgreSQL's own limits on locks, statements and idle transactions.
            (None, Some("55P03" | "57014" | "25P03")) => Self::TimedOut,
            _ => Self::Database(message),
        }
    }
}
