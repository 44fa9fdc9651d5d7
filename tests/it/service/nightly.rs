//! The rebalance that the service starts by itself. The first test waits for a real minute to turn.

use serde_json::json;

use super::{Server, racks, workers};
use crate::support::Sandbox;

fn scheduled(schedule: &str) -> String {
    let nightly =
        format!("[rebalance]\nschedule = '{schedule}'\ngoal = 'balance'\nmax_restarts = 1\n");
    racks(&[("r1", "n[1-2]")]) + &nightly
}

#[test]
fn it_runs_once_within_its_budget_and_not_while_paused() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    let [server, paused] = [&sandbox, &other].map(|sandbox| {
        let server = Server::on(sandbox, &scheduled("0 0 29 2 *"));
        server.post("/v1/cordon", &json!({ "places": ["n2"] })).is(200);
        server.submit("t", &(workers("t", 4) + "cpu = 80"));
        server.post("/v1/uncordon", &json!({ "places": ["n2"] })).is(200);
        server
    });
    assert_eq!(paused.call("POST", "/v1/nightly/pause").is(200).json()["paused"], true);

    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(65))
        .to_zoned(jiff::tz::TimeZone::UTC);
    let tonight = scheduled(&format!("{} {} * * *", soon.minute(), soon.hour()));
    [&sandbox, &other].iter().for_each(|sandbox| _ = sandbox.write("racks.toml", &tonight));
    std::thread::sleep(std::time::Duration::from_secs(u64::try_from(60 - soon.second()).unwrap()));
    server.until("/v1/rollouts", |page| {
        page["items"][0]["kind"] == "nightly" && page["items"][0]["state"] == "done"
    });
    drop(server);
    let server = Server::again(&sandbox);
    server.for_rounds(1, || {});
    assert_eq!(
        (server.events("rollout_started").len(), server.layout("t", ["n1", "n2"])),
        (1, [3, 1])
    );

    paused.until("/v1/events?kind=nightly_skipped", |page| page["items"][0].is_object());
    assert_eq!(paused.layout("t", ["n1", "n2"]), [4, 0]);
}

#[test]
fn there_is_nothing_to_pause_without_a_schedule() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "n1")]));
    server.call("POST", "/v1/nightly/pause").refuses("conflict", "[rebalance]");
}
