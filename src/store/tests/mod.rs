//! The same cases on both databases, then what is particular to each.

mod backup;
mod both;
mod folder;
mod lease;
#[path = "../../../tests/it/postgres.rs"]
mod postgres;

use tempfile::TempDir;

use super::*;
use postgres::Postgres;

/// Somewhere to keep a store, which goes with the test.
enum Site {
    Folder(TempDir),
    Postgres(Postgres),
}

impl Site {
    fn sqlite() -> Self {
        Self::Folder(TempDir::new().unwrap())
    }

    fn postgres() -> Self {
        Self::Postgres(Postgres::new())
    }

    fn location(&self) -> Location {
        match self {
            Self::Folder(folder) => Location::Folder(folder.path().join("data ?#%41")),
            Self::Postgres(database) => Location::Postgres(database.url().to_owned()),
        }
    }

    async fn open(&self) -> Store {
        Store::open(&self.location()).await.unwrap()
    }

    async fn refusal(&self) -> StoreError {
        Store::open(&self.location()).await.err().expect("it opened")
    }

    async fn leader(&self) -> (Store, Term) {
        let store = self.open().await;
        let term = take_over(&store, "first").await;
        (store, term)
    }
}

/// Makes a test for each database from an async function that takes a [`Site`].
macro_rules! on_both {
    ($(async fn $name:ident($site:ident: Site) $body:block)+) => {$(
        #[rstest::rstest]
        #[case::sqlite(Site::sqlite())]
        #[ignore = "needs PostgreSQL"]
        #[case::postgres(Site::postgres())]
        #[tokio::test]
        async fn $name(#[case] $site: Site) $body
    )+};
}
use on_both;

/// Asks until it leads, for as long as a failover may take.
async fn take_over(store: &Store, address: &str) -> Term {
    let asking = async {
        loop {
            if let Ok(Leadership::Ours(term)) = store.lead(address).await {
                return Ok(term);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    within(Duration::from_secs(10), asking).await.unwrap()
}

fn changes(changes: &[(&str, Option<&str>)]) -> Batch {
    let change = |&(key, value): &(&str, Option<&str>)| Change {
        kind: "topology",
        key: key.to_owned(),
        value: value.map(str::to_owned),
    };
    Batch { changes: changes.iter().map(change).collect(), ..Batch::default() }
}

fn put(key: &str, value: &str) -> Batch {
    let event = event("submitted", key, value);
    Batch { events: vec![event], ..changes(&[(key, Some(value))]) }
}

fn event(kind: &str, subject: &str, body: &str) -> NewEvent {
    NewEvent { at_millis: 1 << 40, kind: kind.into(), subject: subject.into(), body: body.into() }
}

async fn everything(store: &Store) -> Contents {
    store.read_since(0).await.unwrap().unwrap()
}

fn pairs(contents: &Contents) -> Vec<(&str, &str)> {
    contents.changed.iter().map(|record| (&*record.key, &*record.value)).collect()
}

fn all_events() -> EventQuery {
    EventQuery { limit: u32::MAX, ..EventQuery::default() }
}

async fn ids(store: &Store, query: EventQuery) -> Vec<u64> {
    store.events(&query).await.unwrap().iter().map(|event| event.id).collect()
}

/// Runs SQL on the connection that commits.
async fn tamper(store: &Store, sql: &str) {
    store.database.session(Access::Write).await.unwrap().script(sql).await.unwrap();
}
