//! A whole store as one file, which restores into either database.
//!
//! The file has three lines: the format and its version, the data as JSON, and a checksum.

use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::session::{Access, Database, Dialect, Parameter, Session, within};
use super::{BULK_LIMIT, Location, NewEvent, Record, Store, StoreError};
use super::{lease, read, schema, write};

const MAGIC: &str = "rackwise-backup ";
const FORMAT: &str = "1\n";

const NOT_A_BACKUP: &str = "it is not a rackwise backup; name a file that `rackwise backup` \
    wrote, uncompressed";
const NEWER: &str = "it is from a newer rackwise; restore it with that version or a later one";
const DAMAGED: &str = "it is cut off or has been altered; copy it again, or use another backup";

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Backup {
    schema: u64,
    pub revision: u64,
    last_event: u64,
    pub records: Vec<Record>,
    pub events: Vec<NumberedEvent>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NumberedEvent {
    id: u64,
    event: NewEvent,
}

#[derive(Deserialize)]
struct Stamp {
    schema: u64,
}

impl Backup {
    /// Reads a store as it is at one moment. It takes no lock, so a server may be running.
    pub(crate) async fn take(location: &Location) -> Result<Self, StoreError> {
        let database = Database::connect(location).await?;
        let backup = within(BULK_LIMIT, async {
            let mut session = database.session(Access::Read).await?;
            session.begin_bulk().await?;
            let backup = Self::select(&mut session, location).await;
            session.end(backup).await
        })
        .await;
        database.close().await;
        backup
    }

    async fn select(session: &mut Session, location: &Location) -> Result<Self, StoreError> {
        let schema = match schema::version(session, location, schema::VERSION).await? {
            0 => return Err(StoreError::Missing { location: location.to_string() }),
            schema::VERSION => schema::VERSION,
            found => return Err(StoreError::OlderSchema { location: location.to_string(), found }),
        };
        let head = read::head(session).await?;
        let records = read::records(session, 0).await?;
        let sql = "SELECT id, at_millis, kind, subject, body FROM rackwise_events ORDER BY id";
        let events = read::decode(session.rows(sql, &[]).await?, |row| {
            let (kind, subject, body) = (row.text(2)?, row.text(3)?, row.text(4)?);
            let event = NewEvent { at_millis: row.number(1)?, kind, subject, body };
            Ok(NumberedEvent { id: row.count(0)?, event })
        })?;
        Ok(Self { schema, revision: head.revision, last_event: head.last_event, records, events })
    }

    /// Makes a store hold this backup, in one transaction, and gives its new revision.
    ///
    /// Agents refuse a lower revision than they hold, and the store that gave them theirs may be
    /// lost. No store commits a thousand times a second for long, so `now_millis` is above it.
    pub(crate) async fn restore(
        &self,
        location: &Location,
        replace: bool,
        now_millis: u64,
    ) -> Result<u64, StoreError> {
        let store = Store::open(location).await?;
        let revision = within(BULK_LIMIT, async {
            let mut session = store.database.session(Access::Write).await?;
            session.begin_bulk().await?;
            let revision = match claim(&mut session, location, replace).await {
                Ok(()) => self.overwrite(&mut session, now_millis).await,
                Err(refusal) => Err(refusal),
            };
            session.end(revision).await
        })
        .await;
        store.close().await;
        revision
    }

    async fn overwrite(&self, session: &mut Session, now_millis: u64) -> Result<u64, StoreError> {
        let old = read::head(session).await?;
        let revision = old.revision.max(self.revision).saturating_add(1).max(now_millis);
        let head = [revision, old.last_event.max(self.last_event)].map(Parameter::count);
        session.rows("UPDATE rackwise_head SET revision = $1, last_event = $2", &head).await?;
        session.script("DELETE FROM rackwise_records; DELETE FROM rackwise_events").await?;
        let records = self.records.iter().map(|it| [&*it.kind, &*it.key, &*it.value]).collect();
        write::put(session, revision, records).await?;
        let events = self.events.iter().map(|numbered| (numbered.id, &numbered.event)).collect();
        write::append(session, events).await?;
        Ok(revision)
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [MAGIC, FORMAT].concat().into_bytes();
        serde_json::to_writer(&mut bytes, self).expect("text and numbers are always JSON");
        bytes.push(b'\n');
        let trailer = trailer(&bytes);
        bytes.extend(trailer.as_bytes());
        bytes
    }

    /// Whether a file starts as a backup does. It reads only that far.
    pub(crate) fn is_start_of_one(file: impl Read) -> io::Result<bool> {
        let mut start = Vec::new();
        file.take(MAGIC.len() as u64).read_to_end(&mut start)?;
        Ok(start == MAGIC.as_bytes())
    }

    /// Reads and checks a file. The inner error is about what it holds.
    pub(crate) fn read(file: impl Read) -> io::Result<Result<Self, StoreError>> {
        let mut file = BufReader::new(file);
        if !Self::is_start_of_one(&mut file)? {
            return Ok(Err(StoreError::BadBackup(NOT_A_BACKUP)));
        }
        let mut bytes = MAGIC.as_bytes().to_vec();
        file.read_until(b'\n', &mut bytes)?;
        let data_start = bytes.len();
        file.read_to_end(&mut bytes)?;
        Ok(Self::parse(&bytes, data_start).map_err(StoreError::BadBackup))
    }

    fn parse(bytes: &[u8], data_start: usize) -> Result<Self, &'static str> {
        let format = String::from_utf8_lossy(&bytes[MAGIC.len()..data_start]);
        if format != FORMAT {
            let is_number = format.strip_suffix('\n').is_some_and(|it| it.parse::<u64>().is_ok());
            return Err(if is_number { NEWER } else { DAMAGED });
        }
        let data_end = bytes.len().saturating_sub(trailer(&[]).len()).max(data_start);
        if bytes[data_end..] != *trailer(&bytes[..data_end]).as_bytes() {
            return Err(DAMAGED);
        }
        // The schema is read alone first, because a newer one may have another shape.
        let data = &bytes[data_start..data_end];
        let Stamp { schema } = serde_json::from_slice(data).map_err(|_| DAMAGED)?;
        if schema > schema::VERSION {
            return Err(NEWER);
        }
        serde_json::from_slice(data).map_err(|_| DAMAGED)
    }
}

/// Keeps servers out until the transaction ends, and checks that the store may be overwritten.
async fn claim(
    session: &mut Session,
    location: &Location,
    replace: bool,
) -> Result<(), StoreError> {
    let location = location.to_string();
    if session.dialect == Dialect::Postgres && !lease::vacate(session).await? {
        let address = lease::leader(session).await?.unwrap_or_default();
        return Err(StoreError::InUse { location, holder: format!("leading at {address}") });
    }
    let rows = "SELECT (SELECT count(*) FROM rackwise_records) + count(*) FROM rackwise_events";
    if !replace && session.row(rows).await?.count(0)? > 0 {
        return Err(StoreError::NotEmpty { location });
    }
    Ok(())
}

fn trailer(content: &[u8]) -> String {
    let digits: String = Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256 {digits}\n")
}
