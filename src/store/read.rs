//! The statements that read.

use super::session::{Parameter, Row, Session};
use super::{Committed, Contents, EventQuery, Record, StoreError, StoredEvent};

pub(super) async fn head(session: &mut Session) -> Result<Committed, StoreError> {
    let row = session.row("SELECT revision, last_event FROM rackwise_head").await?;
    Ok(Committed { revision: row.count(0)?, last_event: row.count(1)? })
}

/// Consistent only inside a transaction.
pub(super) async fn contents(session: &mut Session, since: u64) -> Result<Contents, StoreError> {
    let Committed { revision, last_event } = head(session).await?;
    // A reader is ahead of a database that was put back by other means than `restore`.
    let changed = records(session, if since > revision { 0 } else { since }).await?;
    let rows =
        session.rows("SELECT kind, key FROM rackwise_records ORDER BY kind, key", &[]).await?;
    let keys = decode(rows, |row| Ok((row.text(0)?, row.text(1)?)))?;
    Ok(Contents { revision, last_event, changed, keys })
}

pub(super) async fn records(session: &mut Session, since: u64) -> Result<Vec<Record>, StoreError> {
    let sql =
        "SELECT kind, key, value FROM rackwise_records WHERE revision > $1 ORDER BY kind, key";
    let rows = session.rows(sql, &[Parameter::count(since)]).await?;
    decode(rows, |row| Ok(Record { kind: row.text(0)?, key: row.text(1)?, value: row.text(2)? }))
}

pub(super) async fn events(
    session: &mut Session,
    query: &EventQuery,
) -> Result<Vec<StoredEvent>, StoreError> {
    let mut sql = "SELECT id, body FROM rackwise_events WHERE id > $1 AND id < $2".to_owned();
    let bounds = [query.after.unwrap_or(0), query.before.unwrap_or(u64::MAX), query.limit.into()];
    let mut parameters = bounds.map(Parameter::count).to_vec();
    for (column, wanted) in [("kind", &query.kind), ("subject", &query.subject)] {
        if let Some(wanted) = wanted {
            parameters.push(Parameter::Text(wanted));
            sql += &format!(" AND {column} = ${}", parameters.len());
        }
    }
    sql += if query.newest_first { " ORDER BY id DESC LIMIT $3" } else { " ORDER BY id LIMIT $3" };
    let rows = session.rows(&sql, &parameters).await?;
    decode(rows, |row| Ok(StoredEvent { id: row.count(0)?, body: row.text(1)? }))
}

pub(super) fn decode<T>(
    rows: Vec<Row>,
    one: impl FnMut(Row) -> Result<T, StoreError>,
) -> Result<Vec<T>, StoreError> {
    rows.into_iter().map(one).collect()
}
