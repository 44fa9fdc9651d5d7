use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rstest::rstest;

use super::super::folder::{DATABASE_FILE, LOG_FILE};
use super::*;

fn path(site: &Site, file: &str) -> PathBuf {
    let Location::Folder(folder) = site.location() else { unreachable!() };
    folder.join(file)
}

#[tokio::test]
async fn a_second_server_is_refused_until_the_first_closes() {
    let site = Site::sqlite();
    let first = site.open().await;
    let message = site.refusal().await.to_string();
    let holder = format!("in use by another rackwise server (process {})", std::process::id());
    assert!(message.contains(&holder), "{message}");
    first.close().await;
    assert_eq!(everything(&site.open().await).await.revision, 1);
}

#[rstest]
#[case::new(false)]
#[case::made_beforehand(true)]
#[tokio::test]
async fn the_folder_is_private(#[case] exists: bool) {
    let site = Site::sqlite();
    if exists {
        fs::create_dir(path(&site, "")).unwrap();
    }
    let _store = site.open().await;
    let mode = |file| fs::metadata(path(&site, file)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["", DATABASE_FILE, LOG_FILE].map(mode), [0o700, 0o600, 0o600]);
}

#[rstest]
#[case::newer("UPDATE rackwise_schema SET version = 99", |_: &mut _| (), "schema version 99")]
#[case::of_another_program("DROP TABLE rackwise_schema", |_: &mut _| (), "not a rackwise store")]
#[case::text("", |file: &mut Vec<u8>| *file = b"my notes\n".repeat(99), "not a rackwise store")]
#[case::cut_off("", |file: &mut Vec<u8>| file.truncate(file.len() / 2), "is damaged")]
#[case::overwritten("", |file: &mut Vec<u8>| file[20_480..28_672].fill(7), "is damaged")]
#[tokio::test]
async fn an_unusable_file_is_refused_untouched(
    #[case] sql: &str,
    #[case] damage: fn(&mut Vec<u8>),
    #[case] expected: &str,
) {
    let site = Site::sqlite();
    let (store, term) = site.leader().await;
    store.commit(term, 1, &put("a", &"x".repeat(100_000))).await.unwrap();
    tamper(&store, sql).await;
    store.close().await;
    assert!(!path(&site, LOG_FILE).exists());
    let file = path(&site, DATABASE_FILE);
    let mut bytes = fs::read(&file).unwrap();
    damage(&mut bytes);
    fs::write(&file, &bytes).unwrap();

    let message = site.refusal().await.to_string();
    assert!(message.contains(expected), "{message}");
    assert!(fs::read(&file).unwrap() == bytes);
}

#[tokio::test]
async fn the_files_stay_small_under_churn_and_after_a_long_read() {
    let site = Site::sqlite();
    let (store, term) = site.leader().await;
    let mebibytes = |file| fs::metadata(path(&site, file)).unwrap().len() >> 20;
    let mut reader = store.database.session(Access::Read).await.unwrap();
    reader.begin().await.unwrap();
    read::head(&mut reader).await.unwrap();
    for revision in 1..=40 {
        let batch = Batch { keep_events: 1, ..put("a", &format!("{revision:02}").repeat(1 << 19)) };
        store.commit(term, revision, &batch).await.unwrap();
        if revision == 12 {
            assert!(mebibytes(LOG_FILE) > 16);
            reader.end(Ok(())).await.unwrap();
        }
        assert!(revision <= 12 || mebibytes(LOG_FILE) <= 8, "at revision {revision}");
    }
    assert_eq!(mebibytes(DATABASE_FILE), 2);
}
