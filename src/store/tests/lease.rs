use futures_util::future::join_all;
use rstest::rstest;

use super::*;

fn theirs(address: &str) -> Leadership {
    Leadership::Theirs { address: address.to_owned() }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_servers_that_start_together_agree_on_one_leader() {
    let site = Site::postgres();
    let stores = join_all((0..6).map(|_| site.open())).await;
    let addresses = ["0", "1", "2", "3", "4", "5"];
    let answers = join_all(stores.iter().zip(addresses).map(|(store, at)| store.lead(at))).await;
    let answers: Vec<_> = answers.into_iter().map(Result::unwrap).collect();
    let leader = answers.iter().position(|answer| matches!(answer, Leadership::Ours(_))).unwrap();
    assert_eq!(answers.iter().filter(|answer| **answer == theirs(addresses[leader])).count(), 5);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_lease_lasts_while_renewed_and_passes_at_once_on_resigning() {
    let site = Site::postgres();
    let (first, term) = site.leader().await;
    let second = site.open().await;
    for _ in 0..6 {
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(second.lead("second").await.unwrap(), theirs("first"));
        assert_eq!(first.lead("first").await.unwrap(), Leadership::Ours(term));
    }
    second.resign(term).await.unwrap();
    first.commit(term, 1, &put("a", "1")).await.unwrap();
    assert_eq!(pairs(&everything(&second).await), [("a", "1")]);
    first.resign(term).await.unwrap();
    assert!(matches!(second.lead("second").await.unwrap(), Leadership::Ours(_)));
}

/// To the database, a frozen process is a connection that stays open and says nothing.
#[rstest]
#[case::between_calls("")]
#[case::in_a_commit("BEGIN; UPDATE rackwise_head SET revision = 99")]
#[case::in_a_takeover("BEGIN; UPDATE rackwise_lease SET term = 99")]
#[case::where_no_time_limit_applies(
    "SET idle_in_transaction_session_timeout = 0; BEGIN; UPDATE rackwise_head SET revision = 99"
)]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_leader_that_froze_is_replaced_and_fenced(#[case] last_words: &str) {
    let site = Site::postgres();
    let (first, old) = site.leader().await;
    first.commit(old, 1, &put("a", "kept")).await.unwrap();
    let mut frozen = first.database.session(Access::Write).await.unwrap();
    frozen.script(last_words).await.unwrap();

    let second = site.open().await;
    let new = take_over(&second, "second").await;
    assert!(new.0 > old.0);
    assert_eq!(frozen.script("COMMIT").await.is_ok(), last_words.is_empty());
    drop(frozen);
    assert!(matches!(first.commit(old, 2, &put("a", "late")).await, Err(StoreError::Deposed)));
    assert_eq!(first.lead("first").await.unwrap(), theirs("second"));
    second.commit(new, 2, &put("b", "new")).await.unwrap();
    assert_eq!(pairs(&everything(&first).await), [("a", "kept"), ("b", "new")]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_database_that_vanished_gives_errors() {
    let site = Site::postgres();
    let (store, term) = site.leader().await;
    drop(site);
    store.lead("first").await.unwrap_err();
    store.commit(term, 1, &put("a", "")).await.unwrap_err();
    store.read_since(0).await.unwrap_err();
    store.close().await;
}

#[tokio::test]
async fn a_server_that_never_answers_gives_an_error() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://me:secret@{}/main", silent.local_addr().unwrap());
    let message = Store::open(&Location::Postgres(url)).await.err().unwrap().to_string();
    assert!(message.contains("did not answer in time") && !message.contains("secret"), "{message}");
}
