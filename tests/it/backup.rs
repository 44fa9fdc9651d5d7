//! `rackwise backup` and `rackwise restore`

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use rstest::rstest;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::postgres::Postgres;
use crate::support::{Run, Sandbox};

fn data() -> Value {
    json!({
        "schema": 1, "revision": 7, "last_event": 3,
        "records": [{"kind": "topology", "key": "words", "value": "a\u{0}b"}],
        "events": [{"id": 3, "event": {"at_millis": 5, "kind": "up", "subject": "n1", "body": ""}}],
    })
}

/// Written from the manual, so that a change to the format fails here.
fn backup_file(data: &Value) -> String {
    let content = format!("rackwise-backup 1\n{data}\n");
    let sum: String = Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{content}sha256 {sum}\n")
}

/// With the backup `old`, restored into the folder `data`.
fn restored() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old", backup_file(&data()));
    sandbox.run("restore old --data data").exits(0).says("restored 1 record and 1 event");
    sandbox
}

#[track_caller]
fn assert_same_but_later(sandbox: &Sandbox, file: &str) {
    let mut saved: Value = sandbox.read(file).lines().nth(1).unwrap().parse().unwrap();
    let year_2020 = 1_577_836_800_000;
    assert!(saved["revision"].as_u64().unwrap() > year_2020);
    saved["revision"] = data()["revision"].clone();
    assert_eq!(saved, data());
}

#[test]
fn a_backup_is_private_and_replaces_only_a_backup() {
    let sandbox = restored();
    sandbox.run("backup --data data --out data/rackwise.db").exits(2).says("is not a backup");
    for _ in 0..2 {
        sandbox.run("backup --data data --out new").exits(0).says("1 record and 1 event");
    }
    assert_same_but_later(&sandbox, "new");
    assert_eq!(fs::metadata(sandbox.path("new")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_restore_overwrites_only_when_told_and_never_under_a_server() {
    let sandbox = restored();
    sandbox.run("restore old --data data").exits(2).says("--replace");
    sandbox.run("restore old --data data --replace").exits(0);
    let server = File::open(sandbox.path("data/rackwise.lock")).unwrap();
    server.lock().unwrap();
    sandbox.run("restore old --data data --replace").exits(1).says("in use by another");
    sandbox.run("backup --data data --out new").exits(0);
}

#[rstest]
#[case::empty(String::new(), "not a rackwise backup")]
#[case::other("name = \"words\"".into(), "not a rackwise backup")]
#[case::cut_off(backup_file(&data())[..99].into(), "cut off")]
#[case::edited(backup_file(&data()).replace("words", "wards"), "altered")]
#[case::newer_format("rackwise-backup 2\n".into(), "newer rackwise")]
#[case::newer_schema(backup_file(&json!({"schema": 99})), "newer rackwise")]
fn a_bad_file_is_refused_before_anything_is_made(#[case] file: String, #[case] message: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("bad", file).run("restore bad --data data").exits(2).says("`bad`").says(message);
    assert!(!sandbox.path("data").exists());
}

#[rstest]
#[case::none("", "--data <DIR>")]
#[case::no_store("--data typo", "no rackwise store in `typo`")]
#[case::both("--data data --database postgres://me:secret@", "only one")]
#[case::other_scheme("--data mysql://me:secret@/main", "URL is not valid")]
#[case::keywords("--database password=secret", "URL is not valid")]
fn a_wrong_location_is_explained(#[case] location: &str, #[case] message: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("backup --out new {location}"));
    let run = Run::of(command.env_remove("RACKWISE_DATABASE")).exits(2).says(message);
    assert!(!run.stderr.contains("secret"), "{run:?}");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

#[test]
fn the_variable_is_hidden_in_help_and_gives_way_to_data() {
    let sandbox = restored();
    let run = |arguments| Run::of(sandbox.command(arguments).env("RACKWISE_DATABASE", "secret"));
    let help = run("backup --help").exits(0).stdout;
    assert!(help.contains("RACKWISE_DATABASE") && !help.contains("secret"), "{help}");
    run("backup --out new").exits(2).says("URL is not valid");
    run("backup --out new --data data").exits(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_moves_from_a_folder_to_postgres() {
    let (sandbox, database) = (restored(), Postgres::new());
    sandbox.run("backup --data data --out moving").exits(0);
    sandbox.run(&format!("restore moving --database {}", database.url())).exits(0);
    sandbox.run(&format!("backup --data {} --out moved", database.url())).exits(0);
    assert_same_but_later(&sandbox, "moved");
}
