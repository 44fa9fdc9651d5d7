#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rackwise::files::write_atomically;

use crate::support::{Sandbox, repository};

#[test]
fn replacing_a_file_keeps_its_link_and_permissions_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    let (file, link) = (sandbox.path("file"), sandbox.path("link"));
    write_atomically(&file, b"old").unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    let opened_before = fs::File::open(&file).unwrap();

    write_atomically(&link, b"new").unwrap();

    assert_eq!(sandbox.read("file"), "new");
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "old");
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwise"));
    let output = command.arg("validate").arg(repository("racks")).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
