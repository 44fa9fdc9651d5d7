//! `--state`, `--state-out` and `--now`.

use rstest::rstest;

use super::{RATE, json, run, site, submit};
use crate::support::Sandbox;

fn two_under_a_rate_limit() -> Sandbox {
    let sandbox = site(RATE);
    submit(&sandbox, "first", 100, "");
    submit(&sandbox, "second", 100, "");
    sandbox
}

#[rstest]
#[case::schedule("schedule")]
#[case::rebalance("rebalance")]
fn tokens_are_carried_from_round_to_round(#[case] command: &str) {
    let sandbox = two_under_a_rate_limit();
    let files = "--state s.toml --state-out ./s.toml --out p.json";
    run(&sandbox, &format!("schedule {files} --now 2001-09-09T01:46:40Z")).exits(3);
    let (again, saved) = (format!("{command} {files} --from p.json"), sandbox.read("s.toml"));
    let held = json(&sandbox, &again, 3);
    assert_eq!(held["round"]["topologies"][1]["hold"]["kind"], "rate");
    assert_eq!(sandbox.read("s.toml"), saved, "no time passes without --now");
    run(&sandbox, &format!("{again} --now 1000000009")).exits(3);
    assert_eq!(json(&sandbox, &format!("{again} --now 1000000010"), 0)["round"]["started"], 1);
}

#[test]
fn the_clock_is_read_only_when_asked_for() {
    let sandbox = two_under_a_rate_limit();
    run(&sandbox, "schedule --state-out s.toml --out p.json").exits(3);
    assert!(sandbox.read("s.toml").contains("now = \"1970-01-01T00:00:00Z\""));
    run(&sandbox, "schedule --state s.toml --from p.json --now now").exits(0);
}

#[rstest]
#[case::missing("schedule --state none.toml", "cannot read `none.toml`")]
#[case::missing_and_not_written("schedule --state none.toml --state-out s.toml", "cannot read")]
#[case::missing_for_a_question("shares --state none.toml", "cannot read")]
#[case::another_kind("schedule --state c.toml", "a state file is needed")]
#[case::no_version("schedule --state bare.toml", "`version` is missing")]
#[case::over_the_cluster("schedule --state-out c.toml", "a file of its own")]
#[case::over_a_topology("schedule --state-out t/first.toml", "among the topologies")]
#[case::over_the_placement("schedule --state-out p.json --out p.json", "a file of its own")]
#[case::no_time("schedule --now yesterday", "Unix seconds")]
fn a_mistake_gives_no_placement(#[case] command: &str, #[case] words: &str) {
    let sandbox = two_under_a_rate_limit();
    sandbox.write("bare.toml", "[nodes.r1]\nheartbeat_at = 5");
    assert_eq!(run(&sandbox, command).exits(2).says(words).stdout, "");
}

#[rstest]
#[case::node("nodes.r11.heartbeat_at = 9", "did you mean `r1`?")]
#[case::cancellation("topologies.frist.cancelled = true", "did you mean `first`?")]
#[case::time_runs_backward("now = 10", "goes up to 1970-01-01T00:00:10Z")]
fn a_doubtful_state_is_a_warning(#[case] text: &str, #[case] words: &str) {
    let sandbox = site("");
    submit(&sandbox, "first", 100, "");
    sandbox.write("s.toml", format!("version = 1\n{text}"));
    run(&sandbox, "schedule --state s.toml --now 9").exits(0).says(words);
}

#[test]
fn a_cancelled_topology_says_how_to_end_its_exit_status() {
    let sandbox = site("");
    submit(&sandbox, "first", 100, "");
    submit(&sandbox, "second", 100, "");
    sandbox.write("s.toml", "version = 1\ntopologies.first.cancelled = true");
    let held = run(&sandbox, "schedule --state s.toml").exits(3);
    assert!(held.stdout.contains("remove its topology file"), "{held:?}");
    std::fs::remove_file(sandbox.path("t/first.toml")).unwrap();
    run(&sandbox, "schedule --state s.toml").exits(0);
}

#[test]
fn a_missing_placement_says_how_to_make_the_first() {
    let sandbox = site("");
    submit(&sandbox, "first", 100, "");
    run(&sandbox, "schedule --from gone.json").exits(2).says("`rackwise schedule --out FILE`");
}
