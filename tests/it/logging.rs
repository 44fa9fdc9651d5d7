//! What `RUST_LOG` lets through.

use rstest::rstest;

use crate::support::{Run, Sandbox};

fn logged(levels: &str, flags: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0);
    let schedule = "schedule --cluster racks/example.toml topologies --strategy resource-aware";
    let mut command = sandbox.command(&format!("{schedule} {flags}"));
    Run::of(command.env("RUST_LOG", levels)).exits(0).stderr
}

#[rstest]
#[case::everything("debug", "", true)]
#[case::by_module("warn,rackwise::placement=debug", "", true)]
#[case::loosely_typed(" warn, rackwise=DEBUG,", "", true)]
#[case::another_module("rackwise::service=debug", "", false)]
#[case::empty("", "", false)]
#[case::the_flag_wins("off", "-v", true)]
fn levels_are_set_by_module(#[case] levels: &str, #[case] flags: &str, #[case] debugs: bool) {
    let log = logged(levels, flags);
    assert_eq!((log.contains("DEBUG"), log.is_empty()), (debugs, !debugs), "{log}");
}

#[test]
fn a_misspelt_level_is_named_and_stops_nothing() {
    let log = logged("rackwise=loud", "");
    assert!(log.contains("RUST_LOG is ignored") && log.contains("rackwise=debug"), "{log}");
}
