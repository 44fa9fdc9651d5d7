//! The state file.

use rackwise::files::{format_state, parse_state};
use rackwise::model::{State, Time};
use rstest::rstest;

use super::mistakes::{assert_only, diagnostics};
use crate::support::Sandbox;

fn read(rest: &str) -> State {
    parse_state("s.toml", &format!("version = 1\n{rest}")).unwrap().value
}

#[test]
fn what_is_written_is_read_back() {
    let state = read(
        r#"now = 900.25
        last_cell = "east"
        tokens = { left = 0.1, at = 1 }
        owner_tokens."a.b" = { left = 7, at = 2 }
        cells.east = { heartbeat_at = 3 }
        nodes."big/\"0\"" = { heartbeat_at = 4, unacknowledged = 5 }
        topologies.idle = {}
        [topologies."größe"]
        submitted_at = 6
        overtaken = 7
        failures = 8
        cancelled = true
        preempted_by = "idle""#,
    );
    let written: toml::Table = format_state(&state).parse().unwrap();
    assert_eq!(written["owner_tokens"]["a.b"]["left"].as_float(), Some(7.0));
    assert_eq!(written["owner_tokens"]["a.b"]["at"].as_str(), Some("1970-01-01T00:00:02Z"));
    let history = &state.topologies["größe"];
    assert_eq!((history.overtaken, history.failures, history.cancelled), (7, 8, true));
    assert_eq!(state.nodes["big/\"0\""].unacknowledged, 5);
    for state in [state, State::default()] {
        assert_eq!(parse_state("s.toml", &format_state(&state)).unwrap().value, state);
    }
}

#[rstest]
#[case::quoted("'2001-09-09T01:46:40.5Z'")]
#[case::unquoted("2001-09-09T01:46:40.5Z")]
#[case::offset_and_space("2001-09-09 03:46:40.500+02:00")]
#[case::unix_seconds("1_000_000_000.5")]
#[case::quoted_seconds("' 1000000000.5'")]
fn a_time_has_several_spellings(#[case] text: &str) {
    assert_eq!(read(&format!("now = {text}")).now, Time::from_millis(1_000_000_000_500));
}

#[rstest]
#[case::none("", 0)]
#[case::its_own("now = 9\nnodes.n.heartbeat_at = 5", 9)]
#[case::a_later_heartbeat("now = 5\nnodes.n.heartbeat_at = 9", 9)]
#[case::a_submission("topologies.t.submitted_at = 9", 9)]
#[case::never_a_deadline("now = 5\nnodes.n.blacklisted_until = 9", 5)]
fn the_time_is_the_latest_in_the_file(#[case] text: &str, #[case] seconds: i64) {
    assert_eq!(read(text).now, Time::from_millis(seconds * 1000));
}

#[rstest]
#[case::later_version("version = 2", 1, "has version 2")]
#[case::no_zone("version = 1\nnow = 2031-05-04T09:30:00", 2, "and a zone")]
#[case::milliseconds("version = 1\nnow = 1935653400000", 2, "divide milliseconds")]
#[case::not_a_number("version = 1\nnow = nan", 2, "not a time")]
#[case::misspelt_key("version = 1\n[topologies.t]\ncanceled = true", 3, "mean `cancelled`?")]
#[case::negative("version = 1\n[nodes.n]\nunacknowledged = -1", 3, "out of range")]
#[case::tokens_at_no_time("version = 1\ntokens = { left = 1 }", 2, "`at` is missing")]
fn a_mistake_is_shown_at_its_line(#[case] text: &str, #[case] line: u64, #[case] words: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", text);
    assert_only(&diagnostics(&sandbox, "s.toml", 2), line, words);
}

#[test]
fn validate_tells_it_from_a_cluster_file() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", "version = 1\n[nodes.n]\nheartbeat_at = 60");
    let file = &sandbox.run("validate s.toml --format json").exits(0).json()["files"][0];
    assert_eq!(file["kind"], "state");
    assert_eq!(file["summary"], "state at 1970-01-01T00:01:00Z, of 0 topologies and 1 node");
}
