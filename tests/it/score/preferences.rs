use rstest::rstest;

use super::{Case, each};

const THREE: &str = "spouts = [{ id = 'a', parallelism = 3 }]";
const SPREAD: &str = "spouts = [{ id = 'a', parallelism = 3, prefer_spread = 'rack' }]";

#[track_caller]
fn assert_unmet(case: &Case, expected: &[&str]) {
    assert_eq!(each(&case.json(0)["topologies"][0]["unmet_preferences"], "message"), expected);
}

#[rstest]
#[case::favoured("ackers = 0; favoured_hosts = ['e1']", THREE, "e1:6700 a=0; e2:6700 a=1,2", &["executors outside the favoured hosts: 2"])]
#[case::unfavoured("ackers = 0; unfavoured_hosts = ['e1']", THREE, "e1:6700 a=0; e2:6700 a=1,2", &["executors on unfavoured hosts: 1"])]
#[case::hosts_met("ackers = 0; favoured_hosts = ['e1']; unfavoured_hosts = ['e2']", THREE, "e1:6700 a=0,1,2", &[])]
#[case::uneven("ackers = 0", SPREAD, "e1:6700 a=0,1,2", &["`a` is not spread evenly by rack: east holds 3, and none may hold more than 2"])]
#[case::outside("ackers = 0", SPREAD, "e1:6700 a=0; stray:6700 a=1,2", &["executors of `a` on nodes with no rack: 2"])]
#[case::even("ackers = 0", SPREAD, "e1:6700 a=0,1; w1:6700 a=2", &[])]
#[case::lone_acker("ackers = 1", THREE, "e1:6700 a=0,1,2; e1:6701 __acker=0", &["workers that hold only ackers: 1"])]
#[case::bunched("ackers = 2", THREE, "e1:6700 a=0 __acker=0,1; e1:6701 a=1,2", &["one worker holds 2 ackers, where an even spread gives 1"])]
#[case::ackers_even("ackers = 3", THREE, "e1:6700 a=0 __acker=0,1; e1:6701 a=1,2 __acker=2", &[])]
fn a_preference_is_reported_only_when_unmet(
    #[case] keys: &str,
    #[case] spouts: &str,
    #[case] workers: &str,
    #[case] expected: &[&str],
) {
    assert_unmet(&Case::single(&format!("{keys}; {spouts}"), workers), expected);
}

#[rstest]
#[case::by_rack("rack", [3, 2, 2, 3, 2, 2, 7], &["spreading `a` by rack loads n6: one node holds 7 against 2-3 elsewhere"])]
#[case::others_packed("rack", [7, 0, 0, 4, 3, 0, 7], &["spreading `a` by rack loads n6: one node holds 7 against 2-3 elsewhere"])]
#[case::by_node("node", [3; 7], &[])]
fn a_spread_over_unequal_racks_warns_of_the_small_one(
    #[case] over: &str,
    #[case] held: [usize; 7],
    #[case] expected: &[&str],
) {
    let rack = |(name, hosts)| {
        format!(
            "[[racks]]\nname = '{name}'\nnodes = [{{ hosts = '{hosts}', cpu = 800, memory_mb = 8192, slots = 8 }}]\n"
        )
    };
    let cluster = [("x", "n[0-2]"), ("y", "n[3-5]"), ("z", "n6")].map(rack).concat();
    let slots = (0..7).flat_map(|node| (6700..).take(held[node]).map(move |port| (node, port)));
    let workers: Vec<_> =
        slots.zip(0..).map(|((node, port), number)| format!("n{node}:{port} a={number}")).collect();
    let topology =
        format!("ackers = 0; spouts = [{{ id = 'a', parallelism = 21, spread = '{over}' }}]");
    assert_unmet(&Case::single(&topology, &workers.join(";")).cluster(&cluster), expected);
}
