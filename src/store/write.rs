//! The statements that write. All of them run inside a transaction.

use std::collections::BTreeMap;

use super::session::Parameter::{Number, Text};
use super::session::{Parameter, Session};
use super::{Batch, Change, Committed, NewEvent, StoreError, Term};

/// PostgreSQL cannot index much more, and what one database takes must restore into the other.
const NAME_LIMIT_BYTES: usize = 2000;
const ROWS_PER_STATEMENT: usize = 128;
const BYTES_PER_STATEMENT: usize = 4 << 20;

// `ROWS` stands for a list of rows.
const PUT: &str = "INSERT INTO rackwise_records (kind, key, revision, value) VALUES ROWS
    ON CONFLICT (kind, key) DO UPDATE SET revision = excluded.revision, value = excluded.value";
const DELETE: &str =
    "DELETE FROM rackwise_records WHERE (kind, key) IN (SELECT * FROM (VALUES ROWS) AS gone)";
const APPEND: &str = "INSERT INTO rackwise_events (id, at_millis, kind, subject, body) VALUES ROWS";

pub(super) async fn batch(
    session: &mut Session,
    term: Term,
    on_revision: u64,
    batch: &Batch,
) -> Result<Committed, StoreError> {
    check_names(batch)?;
    let added = batch.events.len() as u64;
    let committed = advance(session, term, on_revision, added).await?;
    // What frees room comes before what takes it.
    let last_dropped = committed.last_event.saturating_sub(batch.keep_events);
    let last_dropped = if batch.keep_events == 0 { 0 } else { last_dropped };
    if last_dropped > 0 {
        let trim = "DELETE FROM rackwise_events WHERE id <= $1";
        session.rows(trim, &[Parameter::count(last_dropped)]).await?;
    }
    change(session, committed.revision, &batch.changes).await?;
    let numbered = (committed.last_event - added + 1..).zip(&batch.events);
    let kept = numbered.filter(|(id, _)| *id > last_dropped).collect();
    append(session, kept).await?;
    Ok(committed)
}

fn check_names(batch: &Batch) -> Result<(), StoreError> {
    let keys = batch.changes.iter().map(|change| change.kind.len() + change.key.len());
    let subjects = batch.events.iter().map(|event| event.kind.len().max(event.subject.len()));
    match keys.chain(subjects).find(|&bytes| bytes > NAME_LIMIT_BYTES) {
        Some(bytes) => Err(StoreError::TooLong { bytes, limit: NAME_LIMIT_BYTES }),
        None => Ok(()),
    }
}

/// The fence: it checks the term and the revision, and locks both until the transaction ends.
async fn advance(
    session: &mut Session,
    Term(term): Term,
    on_revision: u64,
    events: u64,
) -> Result<Committed, StoreError> {
    let sql = "UPDATE rackwise_head SET revision = revision + 1, last_event = last_event + $1
        WHERE term = $2 AND revision = $3 RETURNING revision, last_event";
    let parameters = [events, term, on_revision].map(Parameter::count);
    if let Some(row) = session.rows(sql, &parameters).await?.pop() {
        return Ok(Committed { revision: row.count(0)?, last_event: row.count(1)? });
    }
    let current = session.row("SELECT term FROM rackwise_head").await?.count(0)?;
    Err(if current == term { StoreError::Stale } else { StoreError::Deposed })
}

async fn change(
    session: &mut Session,
    revision: u64,
    changes: &[Change],
) -> Result<(), StoreError> {
    let mut last = BTreeMap::new();
    for change in changes {
        last.insert((change.kind, change.key.as_str()), change.value.as_deref());
    }
    let (mut written, mut deleted) = (Vec::new(), Vec::new());
    for ((kind, key), value) in last {
        match value {
            Some(value) => written.push([kind, key, value]),
            None => deleted.push([Text(kind), Text(key)]),
        }
    }
    in_chunks(session, DELETE, &deleted).await?;
    put(session, revision, written).await
}

/// Writes records, each as its kind, key and value. No record may be there twice.
pub(super) async fn put(
    session: &mut Session,
    revision: u64,
    records: Vec<[&str; 3]>,
) -> Result<(), StoreError> {
    let revision = Parameter::count(revision);
    let rows: Vec<_> = records
        .into_iter()
        .map(|[kind, key, value]| [Text(kind), Text(key), revision, Text(value)])
        .collect();
    in_chunks(session, PUT, &rows).await
}

pub(super) async fn append(
    session: &mut Session,
    events: Vec<(u64, &NewEvent)>,
) -> Result<(), StoreError> {
    let mut rows = Vec::with_capacity(events.len());
    for (id, NewEvent { at_millis, kind, subject, body }) in events {
        rows.push([
            Parameter::count(id),
            Number(*at_millis),
            Text(kind),
            Text(subject),
            Text(body),
        ]);
    }
    in_chunks(session, APPEND, &rows).await
}

/// Sends many rows in each statement, to save round trips.
async fn in_chunks<const WIDTH: usize>(
    session: &mut Session,
    template: &str,
    mut rows: &[[Parameter<'_>; WIDTH]],
) -> Result<(), StoreError> {
    while !rows.is_empty() {
        let (mut length, mut bytes) = (0, 0);
        while length < rows.len().min(ROWS_PER_STATEMENT) && bytes < BYTES_PER_STATEMENT {
            bytes += rows[length].iter().map(Parameter::bytes).sum::<usize>();
            length += 1;
        }
        let sql = template.replace("ROWS", &placeholders(length, WIDTH));
        session.rows(&sql, rows[..length].as_flattened()).await?;
        rows = &rows[length..];
    }
    Ok(())
}

/// `($1, $2), ($3, $4)` for two rows of two.
fn placeholders(rows: usize, width: usize) -> String {
    let numbers: Vec<_> = (1..=rows * width).map(|number| format!("${number}")).collect();
    let rows: Vec<_> = numbers.chunks(width).map(|row| format!("({})", row.join(", "))).collect();
    rows.join(", ")
}
