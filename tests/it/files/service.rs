//! The `[service]` and `[rebalance]` tables.

use std::sync::Arc;

use rackwise::files::parse_cluster;
use rackwise::model::Cluster;
use rackwise::scheduler::{Fingerprint, Snapshot};
use rstest::rstest;

use super::mistakes::{assert_only, diagnostics};
use super::rack;
use crate::support::Sandbox;

fn text(tables: &str) -> String {
    format!("{tables}\n{}", rack("r", "'n'", ""))
}

fn cluster(tables: &str) -> Cluster {
    parse_cluster("c.toml", &text(tables)).unwrap().value
}

#[test]
fn neither_table_makes_a_plan_stale() {
    let fingerprint = |tables| {
        Fingerprint::of(&Snapshot::new(Arc::new(cluster(tables)), Vec::new(), Default::default()))
    };
    let tables = "[service]\nlost_after = 60\n[rebalance]\nschedule = '@daily'\ngoal = 'pack'";
    assert_eq!(fingerprint(tables), fingerprint(""));
}

#[rstest]
#[case::misspelt("[service]\nlost_afer = 9", 2, "did you mean `lost_after`?")]
#[case::lost_too_soon("[service]\nlost_after = '5s'", 2, "at least twice")]
#[case::heartbeats_too_rare("[service]\nheartbeat_every = '20s'", 2, "at least twice")]
#[case::no_heartbeats("[service]\nheartbeat_every = 0", 2, "is 0")]
#[case::endless_wait("[service]\nheartbeat_every = 1e19", 2, "longer than a week")]
#[case::no_duration("[service]\nwave_pause = 'soon'", 2, "not a duration")]
#[case::share_as_a_count("[service]\npause_repair_above = 50", 2, "percentage in quotes")]
#[case::no_history("[service]\nkeep_events = 0", 2, "is 0")]
#[case::no_schedule("[rebalance]\ngoal = 'pack'", 1, "`schedule` is missing")]
#[case::clock_time("[rebalance]\nschedule = '03:00'", 2, "needs 5 fields, and has 1")]
#[case::with_seconds("[rebalance]\nschedule = '0 0 3 * * *'", 2, "needs 5 fields, and has 6")]
#[case::no_such_hour("[rebalance]\nschedule = '0 25 * * *'", 2, "not a cron schedule")]
#[case::no_such_date("[rebalance]\nschedule = '0 3 30 2 *'", 2, "no date matches")]
#[case::city("[rebalance]\nschedule = '@daily'\ntime_zone = 'new york'", 3, "`America/New_York`?")]
#[case::zone("[rebalance]\nschedule = '@daily'\ntime_zone = 'Europe/Olso'", 3, "`Europe/Oslo`?")]
#[case::offset("[rebalance]\nschedule = '@daily'\ntime_zone = '+01:00'", 3, "IANA")]
#[case::goal("[rebalance]\nschedule = '@daily'\ngoal = 'trafic'", 3, "did you mean `traffic`?")]
#[case::gain("[rebalance]\nschedule = '@daily'\nmin_gain = 5", 3, "0 to 4")]
fn a_mistake_is_located(#[case] tables: &str, #[case] line: u64, #[case] words: &str) {
    let sandbox = Sandbox::new();
    assert_only(&diagnostics(sandbox.write("c.toml", text(tables)), "c.toml", 2), line, words);
}
