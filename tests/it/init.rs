use std::fs;

use crate::support::{Sandbox, repository};

#[test]
fn writes_every_example_of_the_repository_and_they_are_clean() {
    let sandbox = Sandbox::new();
    sandbox.run("init new/project").exits(0);
    for folder in ["racks", "topologies"] {
        for entry in fs::read_dir(repository(folder)).unwrap().map(Result::unwrap) {
            let copy = format!("new/project/{folder}/{}", entry.file_name().display());
            assert_eq!(sandbox.read(&copy), fs::read_to_string(entry.path()).unwrap());
        }
    }
    sandbox.run("validate new/project/workloads/example.toml").exits(0);
    assert_eq!(sandbox.run("validate new").exits(0).stderr, "");
}

#[test]
fn keeps_a_file_that_exists_and_writes_the_rest() {
    let sandbox = Sandbox::new();
    let run = sandbox.write("racks/example.toml", "mine").run("init").exits(0);
    assert!(run.stdout.contains("kept  racks/example.toml"), "{run:?}");
    assert_eq!(sandbox.read("racks/example.toml"), "mine");
    sandbox.run("validate topologies").exits(0);
}

#[test]
fn a_file_in_place_of_the_folder_is_bad_usage() {
    Sandbox::new().write("notes", "").run("init notes").exits(2).says("`notes` is a file");
}
