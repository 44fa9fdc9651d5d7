//! `shares`, the round's report, `explain` and `what-if`.

use rstest::rstest;
use serde_json::{Value, json};

use super::{CLASSES, RATE, about_to_evict, assert_prints, json, run, site, submit};

fn shares_of(owner: &Value) -> [f64; 4] {
    let keys = ["guaranteed_share", "fair_share", "used_share", "demand_share"];
    keys.map(|key| (owner[key].as_f64().unwrap() * 1e6).round() / 1e6)
}

#[test]
fn shares_follow_the_weights() {
    let sandbox = site("owners = [{ name = 'a', weight = 3, guarantee = { cpu = 100 } }]");
    for (owner, number) in ["a", "b"].into_iter().flat_map(|it| (0..4).map(move |n| (it, n))) {
        submit(&sandbox, &format!("{owner}{number}"), 100, &format!("owner = '{owner}'"));
    }
    let owners = &json(&sandbox, "shares", 0)["owners"];
    assert_eq!(shares_of(&owners[0]), [0.25, 0.75, 0.75, 1.0]);
    assert_eq!(shares_of(&owners[1]), [0.0, 0.25, 0.25, 1.0]);
    let table = run(&sandbox, "shares").exits(0).stdout;
    let row: Vec<&str> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row, ["default", "a", "3", "25.0%", "75.0%", "75.0%", "100.0%", "3", "1"]);
}

#[test]
fn shares_shows_what_runs_now_and_what_the_next_round_would_do() {
    let sandbox = about_to_evict();
    let answer = json(&sandbox, "shares --from p.json", 0);
    assert_eq!(shares_of(&answer["owners"][0]), [0.0, 0.75, 1.0, 1.0]);
    assert_eq!(answer["next_round"]["owners"][0]["used_share"], 0.0);
    let table = run(&sandbox, "shares --from p.json");
    assert_prints(&table, "would start:\n  new of b");
    assert_prints(&table, "would evict:\n  old of a, for `new`, whose class is more urgent");
}

#[test]
fn an_eviction_is_reported_and_explained_in_later_rounds() {
    let sandbox = about_to_evict();
    let eviction = json!({ "by": "new", "claim": "urgency" });
    assert_eq!(json(&sandbox, "explain old --from p.json", 3)["eviction"], eviction);
    let round = &json(&sandbox, "schedule --from p.json", 3)["round"];
    assert_eq!((&round["preempted"], &round["topologies"][1]["eviction"]), (&json!(1), &eviction));
    let table = run(&sandbox, "schedule --from p.json --out p.json --state-out s.toml");
    assert_prints(&table, "Evicted:\n  old of a, for `new`");
    let later = run(&sandbox, "explain old --from p.json --state s.toml").exits(3);
    assert_prints(&later, "evicted for `new`, in an earlier round");
}

#[test]
fn explain_shows_the_class_the_cell_and_the_guarantee() {
    let sandbox = site("owners = [{ name = 'default', guarantee = { cpu = 100 } }]");
    submit(&sandbox, "first", 100, "priority = 1");
    submit(&sandbox, "second", 100, "");
    assert_prints(&run(&sandbox, "explain first"), "class default, cell default; within a");
    assert_eq!(json(&sandbox, "explain second", 0)["guaranteed"], false);
    assert!(!run(&sandbox, "schedule").exits(0).stdout.contains("Held back"));
}

#[rstest]
#[case::round("scheduling.limits.round = '25%'", "round limit", json!({ "kind": "next_round", "evicts": [] }))]
#[case::rate(RATE, "rate limit", json!({ "kind": "wait", "seconds": 10 }))]
#[case::owner(
    "scheduling.limits.owner = '25%'",
    "owner limit",
    json!({ "kind": "raise_owner_limit", "owner": "default", "to": 0.5 })
)]
fn explain_names_the_limit_and_what_lifts_it(
    #[case] policy: &str,
    #[case] words: &str,
    #[case] remedy: Value,
) {
    let sandbox = site(policy);
    submit(&sandbox, "first", 100, "");
    submit(&sandbox, "second", 100, "");
    assert_prints(&run(&sandbox, "schedule"), "Held back:\n  second of default: held by");
    assert_prints(&run(&sandbox, "explain second"), words);
    let answer = json(&sandbox, "explain second", 3);
    let remedies = answer["remedies"].as_array().unwrap().iter();
    // More nodes raise a limit that is a fraction, but no smaller request helps here.
    assert_eq!(remedies.filter(|it| it["kind"] != "add_nodes").collect::<Vec<_>>(), [&remedy]);
}

#[test]
fn only_a_remedy_that_names_its_victims_evicts() {
    let sandbox = site(CLASSES);
    submit(&sandbox, "old", 300, "owner = 'a'");
    run(&sandbox, "schedule --out p.json").exits(0);
    submit(&sandbox, "new", 400, "owner = 'b'");
    let answer = json(&sandbox, "explain new --from p.json", 3);
    let remedies = answer["remedies"].as_array().unwrap();
    assert_eq!((&remedies[0]["key"], remedies[0]["to"].as_f64()), (&json!("cpu"), Some(100.0)));
    let class = json!({ "kind": "change_class", "class": "urgent", "evicts": ["old"] });
    assert_eq!(remedies.last(), Some(&class));
}

#[rstest]
#[case::no_limit("", 7, Value::Null)]
#[case::limit("scheduling.limits.owner = 0.5", 3, json!("owner_limit"))]
#[case::guarantee_above_the_limit(
    "owners = [{ name = 'default', limit = 0.25, guarantee = { cpu = 250 } }]",
    4,
    json!("owner_limit")
)]
#[case::a_rate_only_delays(RATE, 7, Value::Null)]
fn copies_stop_at_the_owner_limit(#[case] policy: &str, #[case] fit: u64, #[case] hold: Value) {
    let sandbox = site(policy);
    submit(&sandbox, "only", 50, "");
    let copies = &json(&sandbox, "what-if --copies only", 0)["copies"];
    assert_eq!((copies["fit"].as_u64(), &copies["hold"]["kind"]), (Some(fit), &hold));
}

#[test]
fn what_if_does_not_spend_tokens_twice() {
    let sandbox = site(RATE);
    submit(&sandbox, "first", 100, "");
    submit(&sandbox, "second", 100, "");
    assert_eq!(json(&sandbox, "what-if --add 1 --like r1", 3)["incomplete"], json!(["second"]));
}

#[test]
fn explain_counts_the_nodes_that_the_state_rules_out() {
    let sandbox = site("");
    submit(&sandbox, "only", 100, "");
    sandbox.write("s.toml", "version = 1\nnodes.r1.heartbeat_at = 0");
    let answer = json(&sandbox, "explain only --state s.toml --now 3600", 3);
    assert_eq!(answer["narrowed_by"], json!([{ "by": "being stale", "nodes": 1 }]));
}
