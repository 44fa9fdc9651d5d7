//! The manual's cron line, run as cron runs it.
#![cfg(target_os = "linux")]

use std::path::Path;

use assert_cmd::Command;

use super::running;
use crate::support::{Run, Sandbox};

fn tonight(sandbox: &Sandbox) -> Run {
    let manual = include_str!("../../../docs/nightly.md");
    let line = manual.lines().find_map(|line| line.strip_prefix("30 3 * * * ")).unwrap();
    assert!(!line.contains('%'), "cron ends a command at a percent sign");
    let binaries = Path::new(env!("CARGO_BIN_EXE_rackwise")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().env("HOME", sandbox.path("")).current_dir(sandbox.path(""));
    shell.env("PATH", format!("{}:/usr/bin:/bin", binaries.display()));
    Run::of(shell.arg("-c").arg(line.replace("/srv/rackwise", ".")))
}

#[test]
fn the_cron_line_rebalances_and_speaks_only_of_trouble() {
    let sandbox = running();
    let before = sandbox.read("now.json");
    sandbox.write("placement.json", &before);

    let lock = std::fs::File::create(sandbox.path("lock")).unwrap();
    lock.lock().unwrap();
    assert!(tonight(&sandbox).stdout.contains("exited 75"));
    assert_eq!(sandbox.read("placement.json"), before);
    lock.unlock().unwrap();

    let quiet = tonight(&sandbox).exits(0);
    assert_eq!(quiet.stdout + &quiet.stderr, "");
    assert!(sandbox.read("nightly.log").contains("Restarts: 0 forced"));
    sandbox.run("validate plan.json placement.json").exits(0);

    let rebalanced = sandbox.read("placement.json");
    assert_ne!(rebalanced, before);
    sandbox.write("topologies/typo.toml", "nmae = 'typo'");
    assert!(tonight(&sandbox).says("typo.toml").stdout.contains("exited 2"));
    assert_eq!(sandbox.read("placement.json"), rebalanced);
}
