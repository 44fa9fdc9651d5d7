//! Who leads on PostgreSQL. Only the database's clock counts.
//!
//! The term is in two rows. Renewal touches only the lease row, so a long commit cannot delay it.
//! A commit checks and locks only the head row, which a takeover must change too.

use super::session::Parameter::{Number, Text};
use super::session::{Access, Database, Parameter, Session};
use super::{Leadership, StoreError, Term};

const RENEW: &str = "UPDATE rackwise_lease
    SET address = $2, expires_at = clock_timestamp() + interval '5 seconds'
    WHERE holder = $1 RETURNING term";
const LEADER: &str = "SELECT address FROM rackwise_lease WHERE expires_at > clock_timestamp()";
const VACATE: &str = "UPDATE rackwise_lease SET holder = NULL, term = term + 1
    WHERE expires_at <= clock_timestamp() RETURNING term";
/// PostgreSQL's time limits miss a client that froze between two messages of one statement.
const END_WRITERS: &str = "SELECT pg_terminate_backend(pid)
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE relation = 'rackwise_head'::regclass AND mode = 'RowExclusiveLock'
    AND datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()";
const RESIGN: &str = "WITH freed AS (
        UPDATE rackwise_lease SET holder = NULL, term = term + 1, expires_at = '-infinity'
        WHERE holder = $1 AND term = $2 RETURNING term
    ) UPDATE rackwise_head SET term = freed.term FROM freed";

/// One candidate for the lease.
pub(super) struct Lease {
    holder: i64,
}

impl Lease {
    pub(super) fn new() -> Result<Self, StoreError> {
        let holder = getrandom::u64()
            .map_err(|error| StoreError::Database(format!("no random numbers: {error}")))?;
        Ok(Self { holder: holder.cast_signed() })
    }

    pub(super) async fn lead(
        &self,
        database: &Database,
        address: &str,
    ) -> Result<Leadership, StoreError> {
        let mut session = database.session(Access::Lease).await?;
        let mut term = self.renew(&mut session, address).await?;
        // It goes round again only if another candidate was quicker.
        loop {
            if let Some(term) = term {
                return Ok(Leadership::Ours(term));
            }
            if let Some(address) = leader(&mut session).await? {
                return Ok(Leadership::Theirs { address });
            }
            session.begin().await?;
            let taken = self.take(&mut session, address).await;
            term = session.end(taken).await?;
        }
    }

    async fn renew(
        &self,
        session: &mut Session,
        address: &str,
    ) -> Result<Option<Term>, StoreError> {
        let rows = session.rows(RENEW, &[Number(self.holder), Text(address)]).await?;
        rows.first().map(|row| row.count(0).map(Term)).transpose()
    }

    async fn take(&self, session: &mut Session, address: &str) -> Result<Option<Term>, StoreError> {
        if !vacate(session).await? {
            return Ok(None);
        }
        session.rows("UPDATE rackwise_lease SET holder = $1", &[Number(self.holder)]).await?;
        self.renew(session, address).await
    }

    pub(super) async fn resign(&self, database: &Database, term: Term) -> Result<(), StoreError> {
        let mut session = database.session(Access::Lease).await?;
        session.rows(RESIGN, &[Number(self.holder), Parameter::count(term.0)]).await.map(drop)
    }
}

/// The address of the server whose lease still runs.
pub(super) async fn leader(session: &mut Session) -> Result<Option<String>, StoreError> {
    session.rows(LEADER, &[]).await?.first().map(|row| row.text(0)).transpose()
}

/// Inside a transaction, ends the term of a lease that has run out, and says whether it had.
pub(super) async fn vacate(session: &mut Session) -> Result<bool, StoreError> {
    let Some(row) = session.rows(VACATE, &[]).await?.pop() else {
        return Ok(false);
    };
    let term = row.number(0)?;
    session.script(END_WRITERS).await?;
    session.rows("UPDATE rackwise_head SET term = $1", &[Number(term)]).await?;
    Ok(true)
}
