//! Durable records and their history, in SQLite or PostgreSQL. It knows nothing of the model.

mod backup;
mod error;
mod folder;
mod lease;
mod location;
mod read;
mod schema;
mod session;
#[cfg(test)]
mod tests;
mod write;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use backup::Backup;
pub(crate) use error::StoreError;
use folder::Folder;
use lease::Lease;
pub(crate) use location::Location;
use session::{Access, Database, within};

const CALL_LIMIT: Duration = Duration::from_secs(20);
/// Below the length of the lease, so that a leader hears of trouble before it is replaced.
const LEASE_CALL_LIMIT: Duration = Duration::from_secs(4);
/// For work that grows with the store: migration, backup and restore.
const BULK_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub kind: String,
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub kind: &'static str,
    pub key: String,
    /// `None` deletes the record.
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NewEvent {
    pub at_millis: i64,
    pub kind: String,
    pub subject: String,
    pub body: String,
}

/// What one commit writes. Of several changes to one record, the last counts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Batch {
    pub changes: Vec<Change>,
    pub events: Vec<NewEvent>,
    /// How many of the newest events to keep; 0 keeps all.
    pub keep_events: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Committed {
    pub revision: u64,
    pub last_event: u64,
}

/// The store at one revision. Both lists are sorted by kind, then key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Contents {
    pub revision: u64,
    pub last_event: u64,
    pub changed: Vec<Record>,
    /// The kind and key of every live record, changed or not.
    pub keys: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StoredEvent {
    pub id: u64,
    pub body: String,
}

/// Selects at most `limit` events. The ids `after` and `before` are themselves left out.
#[derive(Clone, Debug, Default)]
pub(crate) struct EventQuery {
    pub after: Option<u64>,
    pub before: Option<u64>,
    pub kind: Option<String>,
    pub subject: Option<String>,
    pub newest_first: bool,
    pub limit: u32,
}

/// A fencing token: it stands for one unbroken spell of leadership.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Term(u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Leadership {
    Ours(Term),
    Theirs { address: String },
}

/// What keeps two servers from writing at once.
enum Guard {
    Folder(Folder),
    Lease(Lease),
}

/// One server's handle on the store. Its clones are the same lease holder.
#[derive(Clone)]
pub(crate) struct Store {
    database: Database,
    guard: Arc<Guard>,
}

impl Store {
    /// Opens the store for a server: creates it if need be, locks its folder, and migrates it.
    pub(crate) async fn open(location: &Location) -> Result<Self, StoreError> {
        let guard = match location {
            Location::Folder(path) => Guard::Folder(Folder::lock(path).await?),
            Location::Postgres(_) => Guard::Lease(Lease::new()?),
        };
        let store = Self { database: Database::connect(location).await?, guard: Arc::new(guard) };
        if let Err(error) = within(BULK_LIMIT, schema::prepare(&store.database, location)).await {
            store.close().await;
            return Err(error);
        }
        Ok(store)
    }

    /// Whether other servers may use the store at the same time.
    #[cfg(test)]
    fn is_shared(&self) -> bool {
        matches!(*self.guard, Guard::Lease(_))
    }

    /// Takes the lease or renews it; call it each second. Once it gives a new term, every commit
    /// of the earlier leaders can be read.
    pub(crate) async fn lead(&self, address: &str) -> Result<Leadership, StoreError> {
        match &*self.guard {
            Guard::Folder(folder) => Ok(Leadership::Ours(folder.term())),
            Guard::Lease(lease) => {
                within(LEASE_CALL_LIMIT, lease.lead(&self.database, address)).await
            }
        }
    }

    /// Ends a term, so that a standby need not wait for the lease to run out.
    pub(crate) async fn resign(&self, term: Term) -> Result<(), StoreError> {
        match &*self.guard {
            Guard::Folder(folder) => folder.resign(term),
            Guard::Lease(lease) => {
                within(LEASE_CALL_LIMIT, lease.resign(&self.database, term)).await?;
            }
        }
        Ok(())
    }

    /// What was written after a revision, or `None` if the store is at that revision. It gives
    /// every record for 0, and for a revision that the store has not reached.
    pub(crate) async fn read_since(&self, revision: u64) -> Result<Option<Contents>, StoreError> {
        within(CALL_LIMIT, async {
            let mut session = self.database.session(Access::Read).await?;
            if read::head(&mut session).await?.revision == revision {
                return Ok(None);
            }
            session.begin().await?;
            let contents = read::contents(&mut session, revision).await;
            session.end(contents).await.map(Some)
        })
        .await
    }

    /// Writes all of a batch or none, and returns once it is on the disk.
    ///
    /// After `TimedOut` or `Database` it may have been written all the same. `read_since` tells,
    /// and another commit on the same revision is then `Stale`, so nothing is written twice.
    pub(crate) async fn commit(
        &self,
        term: Term,
        on_revision: u64,
        batch: &Batch,
    ) -> Result<Committed, StoreError> {
        within(CALL_LIMIT, async {
            let mut session = self.database.session(Access::Write).await?;
            let stored_term = match &*self.guard {
                Guard::Folder(folder) => folder.admit(term, &mut session).await?,
                Guard::Lease(_) => term,
            };
            session.begin().await?;
            let committed = write::batch(&mut session, stored_term, on_revision, batch).await;
            session.end(committed).await
        })
        .await
        .map_err(|error| match &*self.guard {
            Guard::Folder(folder) => folder.explain(error),
            Guard::Lease(_) => error,
        })
    }

    pub(crate) async fn events(&self, query: &EventQuery) -> Result<Vec<StoredEvent>, StoreError> {
        within(CALL_LIMIT, async {
            let mut session = self.database.session(Access::Read).await?;
            read::events(&mut session, query).await
        })
        .await
    }

    /// Closes the connections and unlocks the folder, for every clone. It does not resign.
    pub(crate) async fn close(&self) {
        self.database.close().await;
        if let Guard::Folder(folder) = &*self.guard {
            folder.unlock();
        }
    }
}
