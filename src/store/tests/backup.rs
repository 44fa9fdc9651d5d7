use rstest::rstest;

use super::*;

/// Of a store at revision 4 that holds `a` and `b`, and the events 2 and 3.
async fn sample(site: &Site) -> Backup {
    let (store, term) = site.leader().await;
    for (revision, (key, value)) in (1..).zip([("a", "old"), ("a", "\0\n"), ("b", "é")]) {
        store.commit(term, revision, &Batch { keep_events: 2, ..put(key, value) }).await.unwrap();
    }
    Backup::take(&site.location()).await.unwrap()
}

#[rstest]
#[case::sqlite_to_sqlite(Site::sqlite(), Site::sqlite())]
#[ignore = "needs PostgreSQL"]
#[case::sqlite_to_postgres(Site::sqlite(), Site::postgres())]
#[ignore = "needs PostgreSQL"]
#[case::postgres_to_sqlite(Site::postgres(), Site::sqlite())]
#[tokio::test]
async fn a_backup_restores_into_either_database(#[case] from: Site, #[case] to: Site) {
    let backup = Backup::read(&*sample(&from).await.to_bytes()).unwrap().unwrap();
    assert_eq!(backup.restore(&to.location(), false, 1000).await.unwrap(), 1000);
    assert_eq!(Backup::take(&to.location()).await.unwrap().events, backup.events);
    let (store, term) = to.leader().await;
    assert_eq!(pairs(&everything(&store).await), [("a", "\0\n"), ("b", "é")]);
    store.commit(term, 1000, &put("c", "")).await.unwrap();
    assert_eq!(ids(&store, all_events()).await, [2, 3, 4]);
}

on_both! {
    async fn a_restore_needs_an_idle_store_and_leave_to_replace(site: Site) {
        let (backup, location) = (sample(&Site::sqlite()).await, site.location());
        let (store, term) = site.leader().await;
        let batch = Batch { events: vec![event("up", "z", ""); 9], ..put("z", "") };
        store.commit(term, 1, &batch).await.unwrap();
        assert!(matches!(backup.restore(&location, true, 0).await, Err(StoreError::InUse { .. })));
        store.resign(term).await.unwrap();
        store.close().await;
        let refused = backup.restore(&location, false, 0).await;
        assert!(matches!(refused, Err(StoreError::NotEmpty { .. })));

        // With the clock far behind, the backup's revision counts, and then the store's.
        assert_eq!(backup.restore(&location, true, 0).await.unwrap(), 5);
        assert_eq!(backup.restore(&location, true, 0).await.unwrap(), 6);
        let since = site.open().await.read_since(2).await.unwrap().unwrap();
        assert_eq!(pairs(&since), [("a", "\0\n"), ("b", "é")]);
        assert_eq!((since.keys.len(), since.last_event), (2, 9));
    }

    async fn there_is_no_backup_of_nothing(site: Site) {
        assert!(matches!(Backup::take(&site.location()).await, Err(StoreError::Missing { .. })));
    }
}

#[tokio::test]
async fn a_file_cut_or_altered_anywhere_is_refused() {
    let bytes = sample(&Site::sqlite()).await.to_bytes();
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        for file in [&bytes[..at], &altered] {
            assert!(Backup::read(file).unwrap().is_err(), "at byte {at}");
        }
    }
}
