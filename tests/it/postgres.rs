//! Throwaway PostgreSQL databases. The store's own tests include this file too.
//!
//! A test that uses one is `#[ignore = "needs PostgreSQL"]` and has `postgres` in its name, which
//! is how `.ci/postgres` finds it.

use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection};

/// A new, empty database on the server that `RACKWISE_TEST_POSTGRES` names. Dropping it removes it.
pub struct Postgres {
    name: String,
    url: String,
}

impl Postgres {
    pub fn new() -> Self {
        let name = format!("rackwise_test_{:016x}", getrandom::u64().unwrap());
        run(&admin_url(), &format!("CREATE DATABASE {name}")).unwrap();
        let options: PgConnectOptions = admin_url().parse().unwrap();
        Self { url: options.database(&name).to_url_lossy().into(), name }
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = run(&admin_url(), &format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

fn admin_url() -> String {
    std::env::var("RACKWISE_TEST_POSTGRES")
        .expect("set RACKWISE_TEST_POSTGRES to an administrator's URL, or run .ci/postgres")
}

/// On a thread of its own, so that it works both inside and outside a runtime.
fn run(url: &str, sql: &str) -> sqlx::Result<()> {
    let work = || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let mut connection = PgConnection::connect(url).await?;
            connection.execute(AssertSqlSafe(sql)).await?;
            connection.close().await
        })
    };
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}
