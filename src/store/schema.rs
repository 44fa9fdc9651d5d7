//! The tables, and how they are brought up to date.

use super::session::{Access, Database, Dialect, Parameter, Session};
use super::{Location, StoreError};

#[derive(Clone)]
pub(super) struct Migration {
    /// For both databases. On SQLite, `BYTEA` becomes `BLOB`.
    pub common: &'static str,
    pub postgres: &'static str,
}

/// A store's version is how many of these it has had. Add to the end, and never edit one.
pub(super) const MIGRATIONS: &[Migration] = &[Migration {
    common: "CREATE TABLE rackwise_schema (version BIGINT NOT NULL);
        INSERT INTO rackwise_schema VALUES (0);
        CREATE TABLE rackwise_head (
            revision BIGINT NOT NULL, last_event BIGINT NOT NULL, term BIGINT PRIMARY KEY
        );
        INSERT INTO rackwise_head VALUES (1, 0, 0);
        CREATE TABLE rackwise_records (
            kind BYTEA NOT NULL, key BYTEA NOT NULL, revision BIGINT NOT NULL,
            value BYTEA NOT NULL, PRIMARY KEY (kind, key)
        );
        CREATE TABLE rackwise_events (
            id BIGINT PRIMARY KEY, at_millis BIGINT NOT NULL, kind BYTEA NOT NULL,
            subject BYTEA NOT NULL, body BYTEA NOT NULL
        );
        CREATE INDEX rackwise_events_by_kind ON rackwise_events (kind, id);
        CREATE INDEX rackwise_events_by_subject ON rackwise_events (subject, id);",
    postgres: "CREATE TABLE rackwise_lease (
            term BIGINT PRIMARY KEY, holder BIGINT, address BYTEA NOT NULL,
            expires_at TIMESTAMPTZ NOT NULL
        );
        INSERT INTO rackwise_lease VALUES (0, NULL, '', '-infinity');",
}];

pub(super) const VERSION: u64 = MIGRATIONS.len() as u64;

/// The key is "rackwise" in ASCII.
const TAKE_TURNS: &str = "SELECT pg_advisory_xact_lock(x'7261636b77697365'::bigint)";

/// Checks a store and brings it up to date. One that is refused is not written to.
pub(super) async fn prepare(database: &Database, location: &Location) -> Result<(), StoreError> {
    let mut session = database.session(Access::Write).await?;
    let found = version(&mut session, location, VERSION).await?;
    if session.dialect == Dialect::Sqlite {
        check_pages(&mut session).await?;
        if found == 0 {
            session.script("PRAGMA auto_vacuum = FULL").await?;
        }
        session.script("PRAGMA journal_mode = WAL").await?;
    }
    if found < VERSION {
        migrate(&mut session, location, MIGRATIONS).await?;
    }
    Ok(())
}

async fn check_pages(session: &mut Session) -> Result<(), StoreError> {
    let verdict = "SELECT CAST(quick_check AS BLOB) FROM pragma_quick_check LIMIT 1";
    match session.row(verdict).await?.text(0)?.as_str() {
        "ok" => Ok(()),
        fault => Err(StoreError::Corrupt(fault.replace('\n', " "))),
    }
}

/// The version of the schema, at most `known`, or 0 if there is none yet.
pub(super) async fn version(
    session: &mut Session,
    location: &Location,
    known: u64,
) -> Result<u64, StoreError> {
    // A PostgreSQL database may be shared with other programs; a SQLite file may not.
    let census = match session.dialect {
        Dialect::Sqlite => {
            "SELECT count(*) FILTER (WHERE name = 'rackwise_schema'), count(*) FROM sqlite_schema"
        }
        Dialect::Postgres => {
            "SELECT count(*), count(*) FROM pg_tables
             WHERE tablename = 'rackwise_schema' AND schemaname = ANY (current_schemas(false))"
        }
    };
    let tables = session.row(census).await?;
    let location = location.to_string();
    match (tables.count(0)?, tables.count(1)?) {
        (0, 0) => Ok(0),
        (0, _) => Err(StoreError::Foreign { location }),
        _ => match session.row("SELECT version FROM rackwise_schema").await?.count(0)? {
            found if found > known => Err(StoreError::NewerSchema { location, found, known }),
            found => Ok(found),
        },
    }
}

/// Applies all the migrations that are due, or none.
pub(super) async fn migrate(
    session: &mut Session,
    location: &Location,
    migrations: &[Migration],
) -> Result<(), StoreError> {
    session.begin_bulk().await?;
    let applied = apply(session, location, migrations).await;
    session.end(applied).await
}

async fn apply(
    session: &mut Session,
    location: &Location,
    migrations: &[Migration],
) -> Result<(), StoreError> {
    if session.dialect == Dialect::Postgres {
        session.script(TAKE_TURNS).await?;
    }
    // Another server may have got here first.
    let known = migrations.len() as u64;
    let found = version(session, location, known).await?;
    for migration in &migrations[found as usize..] {
        let script = match session.dialect {
            Dialect::Sqlite => migration.common.replace("BYTEA", "BLOB"),
            Dialect::Postgres => [migration.common, migration.postgres].join("\n"),
        };
        session.script(&script).await?;
    }
    let stamp = "UPDATE rackwise_schema SET version = $1";
    session.rows(stamp, &[Parameter::count(known)]).await.map(drop)
}
