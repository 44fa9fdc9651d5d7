//! `least-loaded` and `weighted`: which node each worker goes to.

use std::collections::BTreeSet;

use rstest::rstest;

use super::{LEAST_LOADED, WEIGHTED, schedule};

/// `big` has most CPU, `deep` most memory, and `slim` most memory for each core.
const NODES: &str = "nodes = [
    { hosts = 'big', cpu = 3200, memory_mb = 8000, slots = 400 },
    { hosts = 'deep', cpu = 1600, memory_mb = 64000, slots = 400 },
    { hosts = 'slim', cpu = 200, memory_mb = 16000, slots = 400 },
]\n";
const ALIKE: &str = "nodes = [{ hosts = 'n[1-4]', cpu = 800, memory_mb = 8000, slots = 8 }]\n";

fn workers(count: u32) -> String {
    format!(
        "ackers = 0\none_executor_per_worker = true\n\
         spouts = [{{ id = 's', parallelism = {count}, cpu = 0.5, heap_mb = 8 }}]"
    )
}

fn weighers(settings: &str) -> String {
    let unset = ["free_memory", "free_cpu"].into_iter().filter(|key| !settings.contains(key));
    unset.fold(format!("[scheduling.weighers]\n{settings}\n"), |all, key| all + key + " = 0\n")
}

fn counts(cluster: &str, topologies: &[&str], flags: &str) -> Vec<usize> {
    let scheduled = schedule(cluster, topologies, flags);
    let workers = scheduled.workers();
    let count = |node: &String| workers.iter().filter(|worker| worker["node"] == **node).count();
    scheduled.nodes().iter().map(count).collect()
}

#[rstest]
fn equal_nodes_fill_evenly_across_topologies(#[values(LEAST_LOADED, WEIGHTED)] flags: &str) {
    assert_eq!(counts(ALIKE, &[&workers(3), &workers(6), &workers(3)], flags), [3, 3, 3, 3]);
}

#[test]
fn least_loaded_has_a_bucket_for_any_number_of_workers() {
    assert_eq!(counts(NODES, &[&workers(750)], LEAST_LOADED), [250, 250, 250]);
}

#[test]
fn least_loaded_passes_over_an_emptier_node_that_is_too_small() {
    let topology = "ackers = 0\none_executor_per_worker = true\n\
                    spouts = [{ id = 's', parallelism = 4, cpu = 300 }]";
    assert_eq!(counts(NODES, &[topology], LEAST_LOADED), [2, 2]);
}

#[rstest]
#[case::free_memory("free_memory = 1", "deep")]
#[case::free_cpu("free_cpu = 1", "big")]
#[case::memory_per_core("memory_per_core = 1", "slim")]
#[case::least_cpu_capacity("cpu_capacity = -1", "slim")]
#[case::ranges_are_normalised("free_memory = 1\nfree_cpu = 2", "big")]
#[case::a_flat_weigher_is_ignored("workers = 1000\nfree_memory = 0.001", "deep")]
fn weighers_choose_the_node(#[case] settings: &str, #[case] node: &str) {
    let cluster = NODES.to_owned() + &weighers(settings);
    assert_eq!(schedule(&cluster, &[&workers(1)], WEIGHTED).nodes(), [node.to_owned()].into());
}

#[rstest]
#[case::packs("workers = 1", &[8, 4])]
#[case::spreads("workers = -1", &[3, 3, 3, 3])]
fn the_sign_of_a_multiplier(#[case] settings: &str, #[case] expected: &[usize]) {
    let cluster = ALIKE.to_owned() + &weighers(settings);
    assert_eq!(counts(&cluster, &[&workers(12)], WEIGHTED), expected);
}

#[test]
fn the_seed_picks_among_the_best() {
    let cluster = NODES.to_owned() + &weighers("free_memory = 1\nsubset_size = 2");
    let pick = |seed| schedule(&cluster, &[&workers(1)], &format!("{WEIGHTED} --seed {seed}"));
    let picks = || (0..12).flat_map(|seed| pick(seed).nodes()).collect::<Vec<_>>();
    assert_eq!(picks(), picks());
    assert_eq!(BTreeSet::from_iter(picks()), ["deep", "slim"].map(String::from).into());
}
