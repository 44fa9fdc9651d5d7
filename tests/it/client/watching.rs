//! Pages, waits and followed streams.

use rstest::rstest;
use serde_json::{Value, json};

use super::mock::{HANG_UP, Mock, answer, ok, refusal};
use super::run;

fn event(id: u64) -> Value {
    json!({
        "id": id, "at": "2031-05-04T09:30:00Z", "actor": "local", "kind": "placed",
        "subject": "words", "message": "it runs",
    })
}

fn sent(ids: &[u64]) -> String {
    ids.iter().map(|&id| format!(": alive\n\nid: {id}\r\ndata: {}\r\n\r\n", event(id))).collect()
}

fn rollout(state: &str) -> String {
    ok(&json!({
        "id": 4, "kind": "rebalance", "state": state, "started_by": "local",
        "started_at": "2031-05-04T09:30:00Z", "waves": 3, "waves_done": 1, "restarts": 6,
        "restarts_done": 2,
    }))
}

#[test]
fn a_list_follows_pages_up_to_its_limit() {
    let server = Mock::new(&[
        ok(&json!({ "items": [event(9), event(8)], "next": "a/8" })),
        ok(&json!({ "items": [event(7)], "next": "a/7" })),
    ]);
    let listed = run(&server, "events --limit 3 --subject r1/n&1 --format json").exits(0).json();
    assert_eq!(listed["events"], json!([event(7), event(8), event(9)]));
    let second = "GET /v1/events?subject=r1%2Fn%261&limit=1&cursor=a%2F8 ";
    assert!(server.requests()[1].starts_with(second), "{:?}", server.requests());
}

#[test]
fn following_reconnects_without_gaps_or_repeats() {
    let server = Mock::new(&[
        ok(&json!({ "items": [event(2), event(1)] })),
        answer(200, "", &(sent(&[3]) + "id: 4\ndata: {\"id\": 4, \"at")),
        HANG_UP,
        answer(200, "", &sent(&[3, 4, 5])),
        answer(200, "", &sent(&[8])),
        refusal(401, "unauthenticated", "the token is revoked"),
    ]);
    let run = run(&server, "events --follow --format json").exits(1).says("no longer holds: 2");
    let printed: Vec<Value> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(printed, [1, 2, 3, 4, 5, 8].map(event));
    for (request, after) in server.requests()[1..].iter().zip([2, 3, 3, 5, 8]) {
        assert!(request.starts_with(&format!("GET /v1/events/stream?after={after} ")), "{request}");
    }
}

#[rstest]
#[case::halted("halted", "", "`rackwise rollout resume 4`")]
#[case::cancelled("cancelled", "", "is cancelled")]
#[case::timed_out("running", "--timeout 300ms", "is running")]
fn a_rollout_that_does_not_finish_fails_the_wait(
    #[case] state: &str,
    #[case] flags: &str,
    #[case] shown: &str,
) {
    let server = Mock::new(&[rollout("planning"), rollout("running"), rollout(state)]);
    let run = run(&server, &format!("rebalance --wait {flags}")).exits(1);
    assert!(run.stdout.contains(shown), "{run:?}");
    assert_eq!(run.stderr.matches("1 of 3 waves, 2 of 6 restarts").count(), 1, "{run:?}");
}

#[test]
fn a_rebalance_leaves_what_was_not_typed_to_the_service() {
    let server = Mock::new(&[rollout("planning")]);
    run(&server, "rebalance --goal pack --max-down 25% --why a&b").exits(0);
    let request = server.requests().remove(0);
    assert!(request.starts_with("POST /v1/rebalance?why=a%26b "), "{request}");
    let body: Value = request.lines().last().unwrap().parse().unwrap();
    let sent = json!([body["goal"], body["max_down"], body["min_gain"]]);
    assert_eq!(sent, json!(["pack", 0.25, null]));
}
