use std::time::Duration;

use rstest::rstest;
use serde_json::json;

use crate::files::parse_cluster;
use crate::model::{Cluster, Goal, ServicePolicy, Time};

fn cluster(tables: &str) -> Cluster {
    let text = format!("{tables}\n[[nodes]]\nhosts = 'n'\ncpu = 400\nmemory_mb = 4096\nslots = 2");
    parse_cluster("c.toml", &text).unwrap().value
}

const EVERY_KEY: &str = "[service]
    heartbeat_every = '500ms'\nlost_after = 1\nlaunch_timeout = '1m'\npause_repair_above = '30%'
    wave_pause = '2s'\nkeep_events = 10
    [rebalance]
    schedule = ' 0  3 * * mon-fri'\ntime_zone = 'europe/oslo'\ngoal = 'pack'\nmax_restarts = 9
    max_restarts_per_topology = 2\nmin_gain = 0.1\nmax_down = '10%'";

#[test]
fn every_key_is_read_and_survives_a_spec() {
    let cluster = Cluster::new(cluster(EVERY_KEY).to_spec()).unwrap();
    let (service, nightly) = (cluster.service(), cluster.nightly().unwrap());
    let waits =
        [service.heartbeat_every, service.lost_after, service.launch_timeout, service.wave_pause];
    assert_eq!(waits, [500, 1000, 60_000, 2000].map(Duration::from_millis));
    assert_eq!((service.pause_repair_above, service.keep_events), (0.3, 10));
    assert_eq!(nightly.describe(), "0 3 * * mon-fri Europe/Oslo");
    assert_eq!(nightly.goal, Goal::Pack);
    assert_eq!((nightly.max_restarts, nightly.max_restarts_per_topology), (Some(9), Some(2)));
    assert_eq!((nightly.min_gain, nightly.max_down), (Some(0.1), Some(0.1)));
}

#[test]
fn both_tables_are_optional() {
    let plain = cluster("");
    assert_eq!((plain.service(), plain.nightly()), (&ServicePolicy::default(), None));
    let daily = cluster("[rebalance]\nschedule = '@daily'");
    assert_eq!(daily.nightly().unwrap().describe(), "@daily UTC");
}

// Oslo's clocks go from 02:00 to 03:00 on 28 March 2027, and back to 02:00 on 31 October.
#[rstest]
#[case::plain_nights("30 2 * * *", "01-10T01:29:59.999", ["01-10T01:30", "01-11T01:30"])]
#[case::at_the_start("30 2 * * *", "01-10T01:30:00", ["01-11T01:30", "01-12T01:30"])]
#[case::just_after_it("30 2 * * *", "01-10T01:30:00.001", ["01-11T01:30", "01-12T01:30"])]
#[case::skipped_hour("30 2 * * *", "03-27T12:00:00", ["03-28T01:00", "03-29T00:30"])]
#[case::last_second_before_it("30 2 * * *", "03-28T00:59:59.5", ["03-28T01:00", "03-29T00:30"])]
#[case::skipped_in_a_list("30 2,14 * * *", "03-27T14:00:00", ["03-28T01:00", "03-28T12:30"])]
#[case::repeated_hour("30 2 * * *", "10-30T12:00:00", ["10-31T00:30", "11-01T01:30"])]
#[case::within_the_repeat("30 2 * * *", "10-31T01:10:00", ["11-01T01:30", "11-02T01:30"])]
#[case::repeated_in_a_step("30 */2 * * *", "10-31T00:00:00", ["10-31T00:30", "10-31T03:30"])]
fn a_schedule_fires_once_a_night(
    #[case] schedule: &str,
    #[case] after: &str,
    #[case] expected: [&str; 2],
) {
    let cluster =
        cluster(&format!("[rebalance]\nschedule = '{schedule}'\ntime_zone = 'Europe/Oslo'"));
    let mut time: Time = serde_json::from_value(json!(format!("2027-{after}Z"))).unwrap();
    for start in expected {
        time = cluster.nightly().unwrap().next_after(time).unwrap();
        assert_eq!(time.to_string(), format!("2027-{start}:00Z"));
    }
}
