use rstest::rstest;

use super::super::schema::{MIGRATIONS, Migration};
use super::*;

/// The limit on pages gives SQLite's own error. PostgreSQL has none, so a trigger gives its code.
fn fill_and_free(store: &Store) -> [&'static str; 2] {
    if !store.is_shared() {
        return ["PRAGMA max_page_count = 40", "PRAGMA max_page_count = 1000000"];
    }
    let fill = "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER fill BEFORE INSERT ON rackwise_events EXECUTE FUNCTION fill()";
    [fill, "DROP FUNCTION fill CASCADE"]
}

on_both! {
    async fn a_new_store_is_empty_at_revision_one(site: Site) {
        let store = site.open().await;
        let empty = Contents { revision: 1, last_event: 0, changed: vec![], keys: vec![] };
        assert_eq!(everything(&store).await, empty);
        assert_eq!(store.read_since(1).await.unwrap(), None);
        assert_eq!(store.is_shared(), matches!(site, Site::Postgres(_)));
    }

    async fn reads_give_what_changed_and_every_key(site: Site) {
        let (store, term) = site.leader().await;
        let first = changes(&[("a", Some("1")), ("b", Some("2")), ("c", Some("3"))]);
        store.commit(term, 1, &first).await.unwrap();
        let second = changes(&[("b", None), ("c", None), ("c", Some("4")), ("never", None)]);
        let committed = store.commit(term, 2, &second).await.unwrap();
        assert_eq!(committed, Committed { revision: 3, last_event: 0 });
        store.close().await;

        let store = site.open().await;
        let since = store.read_since(2).await.unwrap().unwrap();
        assert_eq!(pairs(&since), [("c", "4")]);
        assert_eq!(since.keys, ["a", "c"].map(|key| ("topology".to_owned(), key.to_owned())));
        assert_eq!(pairs(&everything(&store).await), [("a", "1"), ("c", "4")]);
        assert_eq!(store.read_since(3).await.unwrap(), None);
        assert_eq!(store.read_since(u64::MAX).await.unwrap(), Some(everything(&store).await));
    }

    async fn any_text_comes_back_as_it_went(site: Site) {
        let (store, term) = site.leader().await;
        let large = "é\0".repeat(2 << 20);
        let texts = [("", ""), ("\0", "a\0b"), ("007", "1e3"), ("'; $1 ROWS", "\\x00"), ("é", &large)];
        for (revision, (key, value)) in (1..).zip(texts) {
            store.commit(term, revision, &put(key, value)).await.unwrap();
            let query = EventQuery { subject: Some(key.to_owned()), ..all_events() };
            let found = store.events(&query).await.unwrap();
            assert!(found == [StoredEvent { id: revision, body: value.to_owned() }], "{key:?}");
        }
        let mut sorted = texts;
        sorted.sort_unstable();
        assert!(pairs(&everything(&store).await) == sorted);
    }

    async fn keys_have_one_limit(site: Site) {
        let (store, term) = site.leader().await;
        // PostgreSQL would compress anything regular.
        let longest: String = (0..2000u64).map(|n| char::from(33 + (n.pow(5) % 9973 % 90) as u8)).collect();
        let refused = store.commit(term, 1, &put(&longest, "")).await;
        assert!(matches!(refused, Err(StoreError::TooLong { bytes: 2008, limit: 2000 })));
        store.commit(term, 1, &put(&longest[8..], "")).await.unwrap();
    }

    async fn a_batch_may_have_thousands_of_changes(site: Site) {
        let (store, term) = site.leader().await;
        let keys: Vec<_> = (0..5000).map(|number| format!("{number:04}")).collect();
        let mut batch = changes(&keys.iter().map(|key| (&**key, Some(&**key))).collect::<Vec<_>>());
        batch.events = keys.iter().map(|key| event("submitted", key, key)).collect();
        store.commit(term, 1, &batch).await.unwrap();
        let gone: Vec<_> = keys[1..4999].iter().map(|key| (&**key, None)).collect();
        assert_eq!(everything(&store).await.changed.len(), 5000);
        store.commit(term, 2, &changes(&gone)).await.unwrap();
        assert_eq!(pairs(&everything(&store).await), [("0000", "0000"), ("4999", "4999")]);
        assert_eq!(ids(&store, all_events()).await, Vec::from_iter(1..=5000));
    }

    async fn of_commits_on_one_revision_only_one_is_written(site: Site) {
        let (store, term) = site.leader().await;
        let tasks = ["a", "b", "c", "d"].map(|key| {
            let store = store.clone();
            tokio::spawn(async move { store.commit(term, 1, &put(key, "")).await })
        });
        let mut stale = 0;
        for task in tasks {
            stale += usize::from(matches!(task.await.unwrap(), Err(StoreError::Stale)));
        }
        let contents = everything(&store).await;
        assert_eq!((stale, contents.revision, contents.last_event, contents.keys.len()), (3, 2, 1, 1));
    }

    async fn a_term_that_was_resigned_is_over(site: Site) {
        let (store, old) = site.leader().await;
        assert_eq!(store.lead("first").await.unwrap(), Leadership::Ours(old));
        store.resign(old).await.unwrap();
        assert!(matches!(store.commit(old, 1, &put("a", "")).await, Err(StoreError::Deposed)));
        let new = take_over(&store, "first").await;
        assert!(new.0 > old.0);
        store.resign(old).await.unwrap();
        store.commit(new, 1, &put("a", "")).await.unwrap();
    }

    async fn events_are_filtered_and_paged(site: Site) {
        let (store, term) = site.leader().await;
        let events = [("up", "a"), ("up", "b"), ("down", "a"), ("up", "a"), ("down", "b")];
        let events = events.map(|(kind, subject)| event(kind, subject, "")).to_vec();
        store.commit(term, 1, &Batch { events, ..Batch::default() }).await.unwrap();
        let (kind, subject) = (Some("up".to_owned()), Some("a".to_owned()));
        for (query, expected) in [
            (EventQuery { after: Some(1), before: Some(4), ..all_events() }, vec![2, 3]),
            (EventQuery { newest_first: true, limit: 2, ..all_events() }, vec![5, 4]),
            (EventQuery { kind: kind.clone(), ..all_events() }, vec![1, 2, 4]),
            (EventQuery { kind, subject, ..all_events() }, vec![1, 4]),
            (EventQuery { after: Some(u64::MAX), ..all_events() }, vec![]),
        ] {
            assert_eq!(ids(&store, query).await, expected);
        }
    }

    async fn history_is_trimmed_and_ids_go_on(site: Site) {
        let (store, term) = site.leader().await;
        let steps = [(5, 2, 4..=5), (1, 0, 4..=6), (0, 1, 6..=6), (2, 9, 6..=8)];
        for (revision, (added, keep_events, left)) in (1..).zip(steps) {
            let batch = Batch { events: vec![event("up", "a", ""); added], keep_events, changes: vec![] };
            assert_eq!(store.commit(term, revision, &batch).await.unwrap().last_event, *left.end());
            assert_eq!(ids(&store, all_events()).await, Vec::from_iter(left));
        }
    }

    async fn reads_neither_wait_for_a_commit_nor_see_half_of_it(site: Site) {
        let (store, term) = site.leader().await;
        let mut writer = store.database.session(Access::Write).await.unwrap();
        writer.begin().await.unwrap();
        let stored_term = if store.is_shared() { term } else { Term(0) };
        write::batch(&mut writer, stored_term, 1, &put("half", "")).await.unwrap();
        assert_eq!(everything(&store).await.keys, []);
        assert_eq!(store.lead("first").await.unwrap(), Leadership::Ours(term));

        // As when a call is cancelled.
        drop(writer);
        store.commit(term, 1, &put("whole", "")).await.unwrap();
        assert_eq!(pairs(&everything(&store).await), [("whole", "")]);
    }

    async fn reads_and_backups_under_commits_are_of_one_moment(site: Site) {
        let (store, term) = site.leader().await;
        let writer = store.clone();
        let writing = tokio::spawn(async move {
            for revision in 1..=100 {
                writer.commit(term, revision, &put(&revision.to_string(), "")).await.unwrap();
            }
        });
        while !writing.is_finished() {
            let Contents { revision, changed, keys, .. } = everything(&store).await;
            assert_eq!([changed.len(), keys.len()], [revision as usize - 1; 2]);
            let backup = Backup::take(&site.location()).await.unwrap();
            assert_eq!([backup.records.len(), backup.events.len()], [backup.revision as usize - 1; 2]);
        }
        writing.await.unwrap();
    }

    async fn a_full_disk_damages_nothing(site: Site) {
        let (store, term) = site.leader().await;
        store.commit(term, 1, &put("a", "kept")).await.unwrap();
        let before = everything(&store).await;
        let [fill, free] = fill_and_free(&store);
        let large = put("a", &"x".repeat(1 << 20));
        tamper(&store, fill).await;
        for _ in 0..2 {
            let refused = store.commit(term, 2, &large).await;
            assert!(matches!(refused, Err(StoreError::Full(_))), "{refused:?}");
            assert_eq!(everything(&store).await, before);
        }
        tamper(&store, free).await;
        let committed = store.commit(term, 2, &large).await.unwrap();
        assert_eq!(committed, Committed { revision: 3, last_event: 2 });
    }

    async fn commits_wait_for_the_disk(site: Site) {
        let store = site.open().await;
        let sql = match site {
            Site::Folder(_) => "SELECT count(*) FROM pragma_synchronous, pragma_journal_mode
                WHERE synchronous = 2 AND journal_mode = 'wal'",
            Site::Postgres(_) => "SELECT count(*) FROM pg_settings
                WHERE name = 'synchronous_commit' AND setting = 'on' AND source = 'session'",
        };
        let mut writer = store.database.session(Access::Write).await.unwrap();
        assert_eq!(writer.row(sql).await.unwrap().count(0).unwrap(), 1);
    }

    async fn migrations_apply_whole_and_a_newer_schema_is_refused(site: Site) {
        let (store, term) = site.leader().await;
        store.commit(term, 1, &put("a", "kept")).await.unwrap();
        let location = site.location();
        let mut session = store.database.session(Access::Write).await.unwrap();
        let mut later = MIGRATIONS.to_vec();
        later.push(Migration { common: "CREATE TABLE added (text BYTEA);", postgres: "" });
        let mut broken = later.clone();
        broken.push(Migration { common: "not SQL;", postgres: "" });
        schema::migrate(&mut session, &location, &broken).await.unwrap_err();
        assert_eq!(schema::version(&mut session, &location, 99).await.unwrap(), schema::VERSION);
        schema::migrate(&mut session, &location, &later).await.unwrap();
        drop(session);
        assert_eq!(pairs(&everything(&store).await), [("a", "kept")]);
        store.close().await;

        for refusal in [site.refusal().await, Backup::take(&location).await.unwrap_err()] {
            let newer = schema::VERSION + 1;
            assert!(matches!(refusal, StoreError::NewerSchema { found, .. } if found == newer));
        }
    }
}

#[rstest]
#[case::plain("postgres://me:secret@db:5432/main", "`postgres://db:5432/main`")]
#[case::in_query("postgresql://[::1]/main?password=secret", "`postgres://[::1]/main`")]
#[case::unescaped("postgres://me:se/cr@et@db/main", "`postgres://db/main`")]
#[case::at_in_query("postgres://db/main?password=a@secret", "the PostgreSQL database")]
#[case::no_host("postgres://me:secret", "the PostgreSQL database")]
#[case::keywords("host=db password=secret", "the PostgreSQL database")]
fn a_location_shows_no_password(#[case] url: &str, #[case] shown: &str) {
    let location = Location::Postgres(url.to_owned());
    assert_eq!([format!("{location}"), format!("{location:?}")], [shown; 2]);
}

#[tokio::test]
async fn every_call_can_move_between_threads() {
    let site = Site::sqlite();
    let location = site.location();
    let calls = tokio::spawn(async move {
        let store = Store::open(&location).await?;
        let term = take_over(&store, "first").await;
        store.commit(term, 1, &put("a", "")).await?;
        let found = (store.read_since(2).await?, store.events(&all_events()).await?.len());
        store.resign(term).await?;
        store.close().await;
        Ok::<_, StoreError>(found)
    });
    assert_eq!(calls.await.unwrap().unwrap(), (None, 1));
}
