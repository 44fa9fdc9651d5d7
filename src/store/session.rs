//! Connections, statements and transactions, alike for both databases.

use std::time::Duration;

use sqlx::any::{AnyConnectOptions, AnyPoolOptions, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyPool, AssertSqlSafe, ConnectOptions, Connection, Executor, Row as _};

use super::{CALL_LIMIT, Location, StoreError, error, folder, location};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// A connection that has been idle for longer is tested before use.
const TRUSTED_IDLENESS: Duration = Duration::from_secs(2);
/// Larger statements are not kept prepared, where they would hold memory for good.
const CACHED_PARAMETERS: usize = 40;
const CACHED_BYTES: usize = 64 << 10;

const SQLITE_SETTINGS: &str =
    "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608";
/// A frozen client must lose its locks well within the length of the lease.
const POSTGRES_SETTINGS: &str = "SET synchronous_commit = on;
    SET idle_in_transaction_session_timeout = '3s';
    SET lock_timeout = '3s';
    SET statement_timeout = '20s';
    SET default_transaction_isolation = 'read committed';
    SET client_min_messages = error";

pub(super) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(StoreError::TimedOut))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
}

/// Each has connections of its own, so that none queues behind another.
#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
    Lease,
}

#[derive(Clone)]
pub(super) struct Database {
    dialect: Dialect,
    /// Indexed by [`Access`].
    pools: [AnyPool; 3],
}

impl Database {
    /// Connects to a database that exists, and changes nothing in it.
    pub(super) async fn connect(location: &Location) -> Result<Self, StoreError> {
        sqlx::any::install_default_drivers();
        let (dialect, options, sizes) = match location {
            Location::Folder(path) => (Dialect::Sqlite, folder::url(path)?.parse()?, [4, 1, 1]),
            Location::Postgres(url) => (Dialect::Postgres, postgres_options(url)?, [4, 2, 2]),
        };
        let options = AnyConnectOptions::disable_statement_logging(options);
        probe(dialect, &options, location).await?;
        Ok(Self { dialect, pools: sizes.map(|size| pool(dialect, options.clone(), size)) })
    }

    pub(super) async fn session(&self, access: Access) -> Result<Session, StoreError> {
        let connection = Some(self.pools[access as usize].acquire().await?);
        Ok(Session { connection, dialect: self.dialect, access, is_busy: false, is_open: false })
    }

    pub(super) async fn close(&self) {
        let closing = self.pools.each_ref().map(|pool| pool.close());
        // One at a time: SQLite tidies its log away only when a connection is the last.
        let closed = async {
            for pool in closing {
                pool.await;
            }
        };
        _ = tokio::time::timeout(CONNECT_LIMIT, closed).await;
    }
}

fn postgres_options(url: &str) -> Result<AnyConnectOptions, StoreError> {
    location::after_scheme(url).ok_or(StoreError::BadUrl)?;
    let options: AnyConnectOptions = url.parse().map_err(|_| StoreError::BadUrl)?;
    // An unescaped password would be taken for a host or a database, and be shown as one.
    let parsed = &options.database_url;
    let stray_query = parsed.query_pairs().any(|(name, _)| name.contains('@'));
    if parsed.path().contains('@') || parsed.fragment().is_some() || stray_query {
        return Err(StoreError::BadUrl);
    }
    Ok(options)
}

fn settings(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Sqlite => SQLITE_SETTINGS,
        Dialect::Postgres => POSTGRES_SETTINGS,
    }
}

/// A pool retries until its time is up and then hides the cause, so the first try is direct.
async fn probe(
    dialect: Dialect,
    options: &AnyConnectOptions,
    location: &Location,
) -> Result<(), StoreError> {
    let attempt = async {
        let mut connection = options.connect().await?;
        let configured = connection.execute(settings(dialect)).await;
        configured.and(connection.close().await)
    };
    let location = location.to_string();
    let cause = match tokio::time::timeout(CONNECT_LIMIT, attempt).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(error)) if error::is_not_a_database(&error) => {
            return Err(StoreError::Foreign { location });
        }
        Ok(Err(error)) => match StoreError::from(error) {
            StoreError::Database(cause) => cause,
            other => return Err(other),
        },
        Err(_) => "it did not answer in time".to_owned(),
    };
    Err(StoreError::Unreachable { location, cause })
}

fn pool(dialect: Dialect, options: AnyConnectOptions, size: u32) -> AnyPool {
    let pool = AnyPoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        .after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(settings(dialect)).await.map(drop) })
        });
    let pool = match dialect {
        // Kept open, because opening needs room on the disk and reading does not.
        Dialect::Sqlite => pool.acquire_timeout(CALL_LIMIT).idle_timeout(None).max_lifetime(None),
        Dialect::Postgres => {
            pool.acquire_timeout(CONNECT_LIMIT).before_acquire(|connection, age| {
                Box::pin(async move {
                    if age.idle_for > TRUSTED_IDLENESS {
                        connection.ping().await?;
                    }
                    Ok(true)
                })
            })
        }
    };
    pool.connect_lazy_with(options)
}

#[derive(Clone, Copy)]
pub(super) enum Parameter<'a> {
    Number(i64),
    /// Stored as bytes, because PostgreSQL's text cannot hold NUL.
    Text(&'a str),
}

impl Parameter<'_> {
    /// No revision or id reaches the point at which this saturates.
    pub(super) fn count(count: u64) -> Self {
        Self::Number(count.try_into().unwrap_or(i64::MAX))
    }

    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Number(_) => size_of::<i64>(),
            Self::Text(text) => text.len(),
        }
    }
}

pub(super) struct Row(AnyRow);

impl Row {
    pub(super) fn number(&self, column: usize) -> Result<i64, StoreError> {
        Ok(self.0.try_get(column)?)
    }

    pub(super) fn count(&self, column: usize) -> Result<u64, StoreError> {
        let number = self.number(column)?;
        number.try_into().map_err(|_| StoreError::Corrupt(format!("a counter is {number}")))
    }

    pub(super) fn text(&self, column: usize) -> Result<String, StoreError> {
        String::from_utf8(self.0.try_get(column)?)
            .map_err(|_| StoreError::Corrupt("some text is not UTF-8".to_owned()))
    }
}

/// A borrowed connection. If it is dropped in the middle of a statement or a transaction it is
/// closed, which rolls back, so every call may be cancelled.
pub(super) struct Session {
    connection: Option<PoolConnection<Any>>,
    pub(super) dialect: Dialect,
    access: Access,
    is_busy: bool,
    is_open: bool,
}

impl Session {
    /// Runs statements that have no parameters, in one round trip.
    pub(super) async fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        let connection = self.connection.as_deref_mut().expect("only dropping takes it");
        self.is_busy = true;
        let result = connection.execute(AssertSqlSafe(sql)).await;
        self.is_busy = false;
        Ok(result.map(drop)?)
    }

    /// Runs one statement. Data belongs in the parameters `$1`, `$2` and so on, never in `sql`.
    pub(super) async fn rows(
        &mut self,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<Vec<Row>, StoreError> {
        let bytes: usize = parameters.iter().map(Parameter::bytes).sum();
        let is_small = parameters.len() <= CACHED_PARAMETERS && bytes <= CACHED_BYTES;
        let mut query = sqlx::query::<Any>(AssertSqlSafe(sql)).persistent(is_small);
        for parameter in parameters {
            query = match *parameter {
                Parameter::Number(number) => query.bind(number),
                Parameter::Text(text) => query.bind(text.as_bytes()),
            };
        }
        let connection = self.connection.as_deref_mut().expect("only dropping takes it");
        self.is_busy = true;
        let result = connection.fetch_all(query).await;
        self.is_busy = false;
        Ok(result?.into_iter().map(Row).collect())
    }

    /// Runs a statement that gives a row in any sound store.
    pub(super) async fn row(&mut self, sql: &str) -> Result<Row, StoreError> {
        let row = self.rows(sql, &[]).await?.pop();
        row.ok_or_else(|| StoreError::Corrupt(format!("`{sql}` found nothing")))
    }

    /// Starts a transaction. One for reading sees a single moment throughout.
    pub(super) async fn begin(&mut self) -> Result<(), StoreError> {
        let sql = match (self.dialect, self.access) {
            (Dialect::Postgres, Access::Read) => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            (Dialect::Sqlite, Access::Write) => "BEGIN IMMEDIATE",
            _ => "BEGIN",
        };
        self.script(sql).await?;
        self.is_open = true;
        Ok(())
    }

    /// Starts a transaction for work that grows with the store.
    pub(super) async fn begin_bulk(&mut self) -> Result<(), StoreError> {
        self.begin().await?;
        if self.dialect == Dialect::Postgres {
            let patience = "SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '60s'";
            self.script(patience).await?;
        }
        Ok(())
    }

    /// Commits the transaction if its work went well, and otherwise rolls it back.
    pub(super) async fn end<T>(&mut self, work: Result<T, StoreError>) -> Result<T, StoreError> {
        let result = match work {
            Ok(value) => self.script("COMMIT").await.map(|()| value),
            failure => failure,
        };
        if result.is_err() {
            // It fails if SQLite has rolled back by itself, or the connection is gone.
            _ = self.script("ROLLBACK").await;
        }
        self.is_open = false;
        result
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        match self.connection.take() {
            Some(connection) if self.is_busy || self.is_open => drop(connection.detach()),
            Some(mut connection) => connection.shrink_buffers(),
            None => {}
        }
    }
}
