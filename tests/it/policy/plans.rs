//! Plans under the sharing policy.

use rstest::rstest;

use super::{CLASSES, RATE, about_to_evict, json, rack, run, set_policy, site, submit};
use crate::support::Sandbox;

const APPLY: &str = "apply --from p.json --plan plan.json";

fn planned() -> Sandbox {
    let sandbox = site("");
    submit(&sandbox, "only", 100, "");
    sandbox.write("p.json", r#"{ "topologies": [] }"#);
    run(&sandbox, "schedule --from p.json --plan plan.json").exits(0);
    sandbox
}

#[rstest]
#[case::order("scheduling.order = 'fifo'")]
#[case::fair_resources("scheduling.fair_resources = 'cpu'")]
#[case::scarcity("scheduling.scarcity.cpu = 2")]
#[case::preemption("scheduling.preemption.urgency_probability = 0.5")]
#[case::round_limit("scheduling.limits.round = 0.5")]
#[case::rate(RATE)]
#[case::queue("scheduling.queue.max_failures = 3")]
#[case::health("scheduling.health.stale_after = '1m'")]
#[case::classes(CLASSES)]
#[case::pool("cells = [{ name = 'default', pool = 'live' }]")]
#[case::owner_limit("owners = [{ name = 'o', limit = 0.5 }]")]
#[case::owner_rate("owners = [{ name = 'o', rate = { per_second = 1, burst = 1 } }]")]
fn another_policy_makes_a_plan_stale(#[case] policy: &str) {
    let sandbox = planned();
    set_policy(&sandbox, policy);
    run(&sandbox, APPLY).exits(2).says("the cluster changed");
}

#[test]
fn so_does_a_rack_that_changes_cell() {
    let sandbox = planned();
    let cells = "cells = [{ name = 'east' }, { name = 'west' }]\n";
    sandbox.write("c.toml", cells.to_owned() + &rack("r", "cell = 'east'"));
    run(&sandbox, "schedule --from p.json --plan plan.json").exits(0);
    sandbox.write("c.toml", cells.to_owned() + &rack("r", "cell = 'west'"));
    run(&sandbox, APPLY).exits(2).says("the cluster changed");
}

#[rstest]
fn so_does_a_topology_that_names_one(#[values("class", "pool", "cell")] key: &str) {
    let sandbox = planned();
    submit(&sandbox, "only", 100, &format!("{key} = 'default'"));
    run(&sandbox, APPLY).exits(2).says("the topologies changed");
}

#[test]
fn defaults_that_are_written_out_do_not() {
    let sandbox = planned();
    set_policy(
        &sandbox,
        "classes = [{ name = 'default', priority = 0 }]
        cells = [{ name = 'default' }]
        [scheduling]
        default_class = 'default'
        fair_resources = ['memory_mb', 'cpu']
        preemption = true",
    );
    run(&sandbox, APPLY).exits(0);
}

#[rstest]
#[case::eviction("")]
#[case::cancellation("topologies.old.cancelled = true")]
#[case::termination("topologies.old.failures = 10")]
#[case::held_newcomer("topologies.new.cancelled = true")]
fn apply_accepts_what_the_policy_decided(#[case] state: &str) {
    let sandbox = about_to_evict();
    sandbox.write("s.toml", format!("version = 1\n{state}"));
    let decided = json(&sandbox, "schedule --from p.json --state s.toml --plan plan.json", 3);
    assert_eq!(json(&sandbox, APPLY, 3)["topologies"], decided["topologies"]);
}
