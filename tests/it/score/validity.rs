use rstest::rstest;

use super::{Case, each, entry};

const ONE: &str = "ackers = 0; spouts = [{ id = 'a' }]";
const TWO: &str = "ackers = 0; spouts = [{ id = 'a', parallelism = 2 }]";
const AUTOMATIC_ACKERS: &str = "spouts = [{ id = 'a', parallelism = 2 }]";

/// Spout `a` with some keys of its own, and no ackers.
fn spout(keys: &str) -> String {
    format!("ackers = 0; spouts = [{{ id = 'a', {keys} }}]")
}

/// Spout `a` and bolt `b`, of two executors each, under some keys of the topology.
fn pair(keys: &str) -> String {
    format!(
        "{keys}; spouts = [{{ id = 'a', parallelism = 2 }}]; bolts = [{{ id = 'b', parallelism = 2 }}]"
    )
}

fn sharing(keys: &str) -> String {
    pair(&format!(
        "ackers = 0; shared_memory = [{{ name = 'm', components = ['a', 'b'], {keys} }}]"
    ))
}

const TOGETHER: &str = "e1:6700 a=0,1 b=0,1";
const PAIRED: &str = "e1:6700 a=0 b=0; e1:6701 a=1 b=1";

#[rstest]
#[case::unknown_node(ONE, "x:6700 a=0", "unknown_node", "t: worker x:6700 is on a node that")]
#[case::unknown_port(ONE, "w1:6704 a=0", "unknown_port", "t: worker w1:6704 is on a port that")]
#[case::dead_node(ONE, "dead:6700 a=0", "dead_node", "t: worker dead:6700 is on a dead node")]
#[case::slot_twice(
    TWO,
    "e1:6700 a=0; e1:6700 a=1",
    "shared_slot",
    "worker e1:6700 shares its slot"
)]
#[case::empty_worker(ONE, "e1:6700 a=0; e1:6701 a=", "empty_worker", "e1:6701 holds no executor")]
#[case::unknown_component(ONE, "e1:6700 a=0 z=0", "unknown_component", "holds `z`")]
#[case::placed_without_workers(
    ONE,
    "",
    "wrong_status",
    "status placed, but its number of workers is 0"
)]
#[case::missing(TWO, "e1:6700 a=0", "missing_executors", "`a` are missing: 1")]
#[case::many_missing(
    spout("parallelism = 12"),
    "e1:6700 a=1",
    "missing_executors",
    "0, 2, 3, 4, 5, 6, 7, 8 and 3 more"
)]
#[case::twice_in_a_worker(ONE, "e1:6700 a=0,0", "repeated_executors", "more than once: 0")]
#[case::in_two_workers(
    TWO,
    "e1:6700 a=0,1; e2:6700 a=1",
    "repeated_executors",
    "more than once: 1"
)]
#[case::huge_number(ONE, "e1:6700 a=0,4294967295", "unknown_executors", "do not exist: 4294967295")]
#[case::more_than_tasks(
    spout("parallelism = 2, tasks = 1"),
    "e1:6700 a=0,1",
    "unknown_executors",
    "do not exist: 1"
)]
#[case::acker_with_none_stated(
    ONE,
    "e1:6700 a=0 __acker=0",
    "unknown_executors",
    "`__acker` has 0"
)]
#[case::stated_acker_missing(
    pair("ackers = 2"),
    "e1:6700 a=0,1 b=0,1 __acker=1",
    "missing_executors",
    "`__acker` are missing: 0"
)]
#[case::worker_without_acker(
    AUTOMATIC_ACKERS,
    "e1:6700 a=0 __acker=0; e2:6700 a=1",
    "ackers_in_worker",
    "e2:6700 holds 0 ackers"
)]
#[case::worker_with_two_ackers(
    AUTOMATIC_ACKERS,
    "e1:6700 a=0,1 __acker=0,1",
    "ackers_in_worker",
    "holds 2 ackers"
)]
#[case::only_one_executor_excuses_an_acker(
    "spouts = [{ id = 'a', parallelism = 2, heap_mb = 384 }]",
    "e1:6700 a=0,1; e2:6700 __acker=0",
    "ackers_in_worker",
    "holds 0 ackers"
)]
#[case::exact_room_for_an_acker(
    "spouts = [{ id = 'a', heap_mb = 640 }]",
    "e1:6700 a=0; e2:6700 __acker=0",
    "ackers_in_worker",
    "holds 0 ackers"
)]
#[case::acker_number_twice(
    AUTOMATIC_ACKERS,
    "e1:6700 a=0 __acker=5; e2:6700 a=1 __acker=5",
    "repeated_executors",
    "more than once: 5"
)]
#[case::no_acker_at_all(
    "spouts = [{ id = 'a', heap_mb = 768 }]",
    "e1:6700 a=0",
    "no_acker",
    "t: has no acker"
)]
#[case::heap(
    spout("parallelism = 2, heap_mb = 384.5"),
    "e1:6700 a=0,1",
    "worker_heap",
    "769 MB of heap, over the max_worker_heap_mb of 768"
)]
#[case::shared_heap(sharing("heap_mb = 257"), TOGETHER, "worker_heap", "has 769 MB")]
#[case::cpu(
    spout("parallelism = 2, cpu = 50.5"),
    "e1:6700 a=0,1",
    "over_capacity",
    "node e1 uses 101 cpu of 100"
)]
#[case::minimum_worker_cpu(
    spout("parallelism = 5"),
    "e1:6700 a=0; e1:6701 a=1; e1:6702 a=2; e1:6703 a=3; e1:6704 a=4",
    "over_capacity",
    "uses 125 cpu"
)]
#[case::off_heap(
    spout("parallelism = 2, off_heap_mb = 897"),
    "e1:6700 a=0,1",
    "over_capacity",
    "uses 2050 memory_mb of 2048"
)]
#[case::shared_in_each_worker(
    sharing("off_heap_worker_mb = 769"),
    PAIRED,
    "over_capacity",
    "uses 2050 memory_mb"
)]
#[case::shared_on_the_node(
    sharing("off_heap_node_mb = 1537"),
    PAIRED,
    "over_capacity",
    "uses 2049 memory_mb"
)]
#[case::custom(
    spout("parallelism = 3, resources = { gpu = 1 }, tolerations = ['gpu']"),
    "gpu:6700 a=0,1,2",
    "over_capacity",
    "uses 3 gpu of 2"
)]
#[case::custom_not_offered(
    spout("resources = { gpu = 1 }"),
    "e1:6700 a=0",
    "over_capacity",
    "uses 1 gpu of 0"
)]
#[case::one_executor(
    pair("ackers = 0; one_executor_per_worker = true"),
    TOGETHER,
    "one_executor_per_worker",
    "holds 4 executors"
)]
#[case::one_component(
    pair("ackers = 0; one_component_per_worker = true"),
    TOGETHER,
    "one_component_per_worker",
    "holds 2 components"
)]
#[case::incompatible(
    pair("ackers = 0; incompatible = [['b', 'a']]"),
    "e1:6700 a=0; e2:6700 a=1 b=0,1",
    "incompatible",
    "e2:6700 holds `b` beside `a`"
)]
#[case::incompatible_with_itself(
    pair("ackers = 0; incompatible = [['a', 'a']]"),
    TOGETHER,
    "incompatible",
    "`a` beside `a`"
)]
#[case::max_per_node(
    spout("parallelism = 2, max_per_node = 1"),
    "e1:6700 a=0; e1:6701 a=1",
    "max_per_node",
    "node e1 holds 2 executors of `a`"
)]
#[case::max_per_rack(
    spout("parallelism = 3, max_per_rack = 1"),
    "e1:6700 a=0; w1:6700 a=2; e2:6700 a=1",
    "max_per_rack",
    "rack east holds 2"
)]
#[case::selector(
    spout("selector = { zone = 'b' }"),
    "e1:6700 a=0",
    "selector",
    "selector on `zone`"
)]
#[case::acker_outside_the_selector(
    pair("ackers = 1; selector = { zone = 'a' }"),
    "e1:6700 a=0,1 b=0,1; w1:6700 __acker=0",
    "selector",
    "node w1 holds `__acker`"
)]
#[case::taint(ONE, "gpu:6700 a=0", "taint", "does not tolerate the taint `gpu`")]
#[case::toleration_of_a_neighbour(
    spout("tolerations = ['gpu'] }]; bolts = [{ id = 'b'"),
    "gpu:6700 a=0 b=0",
    "taint",
    "holds `b`"
)]
#[case::two_racks(
    pair("ackers = 0; within_one = 'rack'"),
    "e1:6700 a=0,1; w1:6700 b=0,1",
    "within_one",
    "one rack, but runs in east, west"
)]
#[case::within_default_rack(
    pair("ackers = 0; within_one = 'rack'"),
    "stray:6700 a=0,1 b=0,1",
    "default_rack",
    "node stray is in default-rack"
)]
#[case::rack_rule_of_a_neighbour(
    spout("max_per_rack = 1 }]; bolts = [{ id = 'b'"),
    "e1:6700 a=0; stray:6700 b=0",
    "default_rack",
    "node stray"
)]
#[case::spread_into_default_rack(
    spout("spread = 'rack'"),
    "stray:6700 a=0",
    "default_rack",
    "node stray"
)]
#[case::within_no_zone(
    pair("ackers = 0; within_one = 'zone'"),
    "stray:6700 a=0,1 b=0,1",
    "missing_label",
    "lacks the label `zone`"
)]
#[case::spread_into_no_zone(
    spout("spread = 'zone'"),
    "stray:6700 a=0",
    "missing_label",
    "lacks the label `zone`"
)]
#[case::above_the_even_share(
    spout("parallelism = 4, spread = 'rack'"),
    "e1:6700 a=0,1; e2:6700 a=2; w1:6700 a=3",
    "spread",
    "east holds 3, and none may hold more than 2"
)]
#[case::too_many_rounded_up(
    spout("parallelism = 5, spread = 'node'"),
    "e1:6700 a=0,1; e2:6700 a=2,3; w1:6700 a=4",
    "spread",
    "e1 holds 2, e2 holds 2, and only 1 may hold more than 1"
)]
#[case::more_places_than_executors(
    spout("parallelism = 2, spread = 'host'"),
    "e1:6700 a=0,1",
    "spread",
    "none may hold more than 1"
)]
fn one_broken_rule_is_one_violation(
    #[case] topology: impl AsRef<str>,
    #[case] workers: &str,
    #[case] rule: &str,
    #[case] words: &str,
) {
    let result = Case::single(topology.as_ref(), workers).json(1);
    assert_eq!(result["valid"], false);
    assert_eq!(each(&result["violations"], "rule"), [rule], "{result}");
    let message = each(&result["violations"], "message")[0];
    assert!(message.contains(words), "{message}");
}

#[rstest]
#[case::cordoned_and_draining(TWO, "cordoned:6700 a=0; draining:6700 a=1")]
#[case::default_rack_without_a_rack_rule(spout("prefer_spread = 'rack'"), "stray:6700 a=0")]
#[case::exactly_full(
    spout("parallelism = 2, cpu = 50, heap_mb = 384, off_heap_mb = 640"),
    "e1:6700 a=0,1"
)]
#[case::heap_shared_once_in_a_worker(sharing("heap_mb = 256"), TOGETHER)]
#[case::shared_once_on_a_node(sharing("off_heap_node_mb = 1536"), PAIRED)]
#[case::acker_numbers_with_gaps(
    AUTOMATIC_ACKERS,
    "e1:6700 a=0 __acker=7; e2:6700 a=1 __acker=4294967295"
)]
#[case::no_heap_for_an_acker(
    "spouts = [{ id = 'a', heap_mb = 641 }]",
    "e1:6700 a=0; e2:6700 __acker=0"
)]
#[case::ackers_are_exempt(
    "one_executor_per_worker = true; one_component_per_worker = true; ackers = 2; spouts = [{ id = 'a' }]",
    "e1:6700 a=0 __acker=0,1"
)]
#[case::one_of_itself_in_each(pair("ackers = 0; incompatible = [['a', 'a']]"), PAIRED)]
#[case::acker_tolerates_what_a_component_does(
    "spouts = [{ id = 'a', tolerations = ['gpu'] }]",
    "gpu:6700 a=0 __acker=0"
)]
#[case::even_over_racks(spout("parallelism = 3, spread = 'rack'"), "e1:6700 a=0,1; w1:6700 a=2")]
#[case::spread_counts_active_untainted_nodes(
    spout("parallelism = 5, spread = 'node'"),
    "e1:6700 a=0,1; e2:6700 a=2; w1:6700 a=3; stray:6700 a=4"
)]
#[case::spread_counts_selected_nodes(
    spout("parallelism = 2, spread = 'node', selector = { zone = 'b' }"),
    "w1:6700 a=0,1"
)]
#[case::spread_counts_real_racks_nodes(
    spout("parallelism = 4, spread = ['node', 'rack']"),
    "e1:6700 a=0; e2:6700 a=1; w1:6700 a=2,3"
)]
#[case::spread_counts_inside_the_one_rack(format!("within_one = 'rack'; {}", spout("parallelism = 4, spread = 'node'")), "e1:6700 a=0,1; e2:6700 a=2,3")]
#[case::spread_with_no_active_place(format!("within_one = 'node'; {}", spout("parallelism = 2, spread = 'node'")), "cordoned:6700 a=0,1")]
fn a_placement_at_the_edge_of_a_rule_is_valid(
    #[case] topology: impl AsRef<str>,
    #[case] workers: &str,
) {
    assert_eq!(Case::single(topology.as_ref(), workers).json(0)["valid"], true);
}

#[rstest]
#[case::unplaced("unplaced", "", 3, &[])]
#[case::degraded_without_an_acker("degraded", "e1:6700 a=1", 3, &[])]
#[case::degraded_with_a_stranger("degraded", "e1:6700 a=2", 1, &["unknown_executors"])]
#[case::degraded_to_nothing("degraded", "", 1, &["wrong_status"])]
#[case::unplaced_but_running("unplaced", "e1:6700 a=0", 1, &["wrong_status"])]
fn a_topology_that_is_not_whole(
    #[case] status: &str,
    #[case] workers: &str,
    #[case] code: i32,
    #[case] rules: &[&str],
) {
    let case = Case::new().topology("t", "spouts = [{ id = 'a', parallelism = 2, heap_mb = 768 }]");
    let result = case.placement(&[entry("t", status, workers)]).json(code);
    assert_eq!(each(&result["violations"], "rule"), rules);
}

#[rstest]
#[case::one_slot(ONE, "e1:6700", "worker e1:6700 shares its slot; the slot has workers of t, u")]
#[case::too_much_together(spout("cpu = 76"), "e1:6701", "node e1 uses 101 cpu of 100")]
#[case::exclusive(format!("exclusive_nodes = true; {ONE}"), "e1:6701", "u: node e1 also runs t, against exclusive_nodes")]
fn topologies_break_rules_together(
    #[case] second: impl AsRef<str>,
    #[case] slot: &str,
    #[case] message: &str,
) {
    let case = Case::new().topology("t", ONE).topology("u", second.as_ref());
    let at =
        |slot| [entry("t", "placed", "e1:6700 a=0"), entry("u", "placed", &format!("{slot} a=0"))];
    let case = case.placement(&at(slot));
    assert_eq!(each(&case.json(1)["violations"], "message"), [message]);
    case.placement(&at("e2:6700")).run("").exits(0);
}

#[test]
fn every_violation_is_listed() {
    let t = entry("t", "placed", "dead:1 a=7");
    let case = Case::new().topology("t", ONE).topology("absent", ONE);
    let result = case.placement(&[t.clone(), t, entry("stranger", "unplaced", "")]).json(1);
    let rules = [
        "repeated_topology",
        "unknown_topology",
        "missing_topology",
        "unknown_port",
        "dead_node",
        "unknown_executors",
        "missing_executors",
    ];
    assert_eq!(each(&result["violations"], "rule"), rules);
}
