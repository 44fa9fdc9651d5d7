//! The keys that say who runs.

use std::collections::BTreeMap;

use rackwise::files::parse_cluster;
use rackwise::model::{Amount, Cluster, FairOrder, Rate, Tier};
use rstest::rstest;

use super::mistakes::{assert_only, diagnostics};
use super::{rack, topology};
use crate::support::Sandbox;

const CLASS: &str = "[[classes]]\nname = 'gold'\npriority = 1\n";

/// The policy starts on line 1.
fn cluster(policy: &str) -> String {
    format!("{policy}\n{}", rack("r", "'n'", "resources = { gpu = 1 }"))
}

fn read(policy: &str) -> Cluster {
    parse_cluster("c.toml", &cluster(policy)).unwrap().value
}

fn table(entries: &[(&str, f64)]) -> BTreeMap<String, f64> {
    entries.iter().map(|&(name, value)| (name.to_owned(), value)).collect()
}

#[test]
fn every_key_reaches_the_model() {
    let cluster = read(
        "classes = [{ name = 'gold', priority = 3, preemptible = false, tier = 'batch' }]
        cells = [{ name = 'east', pool = 'live', min_topology = { memory_mb = '1 GiB' } }]
        owners = [{ name = 'o', limit = { gpu = 0.5 }, rate = { per_second = 1, burst = 2 } }]
        [scheduling]
        order = 'scarcity'
        fair_resources = ['gpu']
        scarcity = { gpu = 100, memory_mb = 0.5 }
        default_class = 'gold'
        queue = { max_overtakes = 0, max_failures = 2 }
        [scheduling.preemption]
        urgency = false
        protected_fraction = '150%'
        urgency_probability = 0.25
        fair_share_probability = 0.75
        [scheduling.limits]
        round = '25%'
        owner = { memory_mb = '50 %' }
        rate = { per_second = 0.5, burst = 10 }
        owner_rate = { per_second = 3, burst = 4 }",
    );
    let policy = cluster.scheduling();
    let (fairness, preemption, limits) = (&policy.fairness, &policy.preemption, &policy.limits);
    assert_eq!((fairness.order, &*fairness.resources), (FairOrder::Scarcity, &["gpu".into()][..]));
    assert_eq!(fairness.scarcity, table(&[("gpu", 100.0), ("memory_mb", 0.5)]));
    assert_eq!((preemption.urgency, preemption.fair_share), (false, true));
    assert_eq!(preemption.protected_fraction, 1.5);
    assert_eq!((preemption.urgency_probability, preemption.fair_share_probability), (0.25, 0.75));
    assert_eq!(limits.round, table(&[("cpu", 0.25), ("memory_mb", 0.25)]));
    assert_eq!(limits.owner, table(&[("memory_mb", 0.5)]));
    assert_eq!([limits.rate, limits.owner_rate], [Rate::new(0.5, 10), Rate::new(3.0, 4)].map(Some));
    assert_eq!((policy.queue.max_overtakes, policy.queue.max_failures), (0, 2));
    let (class, cell, owner) = (&policy.classes[0], &cluster.cells()[0], &cluster.owners()[0]);
    assert_eq!((class.priority, class.preemptible, class.tier), (3, false, Tier::Batch));
    assert_eq!((&*cell.pool, cell.min_topology.memory_mb), ("live", Amount::whole(1024)));
    assert_eq!((&owner.limit, owner.rate), (&table(&[("gpu", 0.5)]), Some(Rate::new(1.0, 2))));
}

#[test]
fn one_flag_turns_off_both_kinds_of_eviction() {
    let both = read("[scheduling.preemption]\nurgency = false\nfair_share = false");
    assert_eq!(read("[scheduling]\npreemption = false"), both);
    assert_ne!(read(""), both);
}

#[rstest]
#[case::unknown_order("[scheduling]\norder = 'fifi'", 2, "did you mean `fifo`?")]
#[case::no_resources("[scheduling]\nfair_resources = []", 2, "is empty")]
#[case::repeated_resource("[scheduling]\nfair_resources = ['cpu', 'cpu']", 2, "listed twice")]
#[case::nothing_is_scarce("[scheduling]\nscarcity = { cpu = 0 }", 2, "`scarcity` is 0")]
#[case::worth_is_no_size("[scheduling]\nscarcity = { memory_mb = '1g' }", 2, "not a number")]
#[case::undefined_default("[scheduling]\ndefault_class = 'gold'", 2, "no class `gold`")]
#[case::misspelt_default(&format!("{CLASS}[scheduling]\ndefault_class = 'gld'"), 5, "mean `gold`?")]
#[case::implicit_default(CLASS, 2, "set `default_class`")]
#[case::repeated_class(&format!("scheduling.default_class = 'gold'\n{CLASS}{CLASS}"), 6, "twice")]
#[case::class_without_priority("[[classes]]\nname = 'default'", 1, "`priority` is missing")]
#[case::probability("[scheduling.preemption]\nurgency_probability = 2", 2, "0 to 1")]
#[case::percent_without_its_sign("[scheduling.limits]\nround = 25", 2, "\"25%\"")]
#[case::size_for_a_fraction("[scheduling.limits.owner]\nmemory_mb = '1g'", 2, "not a number")]
#[case::no_burst("[scheduling.limits]\nrate = { per_second = 1 }", 2, "`burst` is missing")]
#[case::zero_burst("[scheduling.limits.rate]\nper_second = 1\nburst = 0", 3, "`burst` is 0")]
#[case::zero_failures("[scheduling.queue]\nmax_failures = 0", 2, "`max_failures` is 0")]
#[case::repeated_cell("[[cells]]\nname = 'a'\n[[cells]]\nname = 'a'", 4, "listed twice")]
#[case::not_a_duration("[scheduling.health]\nstale_after = 'soon'", 2, "not a duration")]
#[case::negative_duration("[scheduling.health]\nstale_after = '-5m'", 2, "not a duration")]
fn a_mistake_is_shown_at_its_line(#[case] policy: &str, #[case] line: u64, #[case] words: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster(policy));
    assert_only(&diagnostics(&sandbox, "c.toml", 2), line, words);
}

#[rstest]
#[case::seconds("5400", 5400)]
#[case::short_units("'1h 30m'", 5400)]
#[case::words("'90 minutes'", 5400)]
#[case::days("'2d'", 172_800)]
fn a_duration_has_several_spellings(#[case] text: &str, #[case] seconds: u64) {
    let cluster = read(&format!("scheduling.health.stale_after = {text}"));
    assert_eq!(cluster.scheduling().health.stale_after.as_secs(), seconds);
}

#[test]
fn a_rack_may_name_any_cell_only_while_none_is_listed() {
    let sandbox = Sandbox::new();
    let racks =
        rack("r", "'n'", "").replacen("[[racks.nodes]]", "cell = 'eats'\n[[racks.nodes]]", 1);
    sandbox.write("c.toml", &racks).run("validate c.toml").exits(0);
    sandbox.write("c.toml", racks + "[[cells]]\nname = 'east'");
    assert_only(&diagnostics(&sandbox, "c.toml", 2), 3, "did you mean `east`?");
}

#[rstest]
#[case::class("class = 'defualt'", "did you mean `default`?")]
#[case::pool("pool = 'lvie'", "did you mean `live`?")]
#[case::cell("cell = 'eats'", "did you mean `east`?")]
#[case::cell_of_another_pool("pool = 'default'\ncell = 'east'", "is in pool `live`")]
fn a_name_that_the_cluster_lacks_is_a_warning(#[case] top: &str, #[case] words: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster("cells = [{ name = 'east', pool = 'live' }]"));
    sandbox.write("t.toml", topology(top, ""));
    assert_only(&diagnostics(&sandbox, "c.toml t.toml", 0), 2, words);
}

#[rstest]
#[case::unknown_resource("[scheduling]\nfair_resources = [\n'memory']", 3, "mean `memory_mb`?")]
#[case::limit_on_nothing("[scheduling.limits.owner]\ncpu = 1\ngpus = 1", 3, "mean `gpu`?")]
#[case::owner_limit_on_nothing("[[owners]]\nname = 'o'\nlimit = { tpu = 1 }", 3, "resource `tpu`")]
#[case::minimum_of_nothing("[[cells]]\nname = 'a'\nmin_topology.resources.tpu = 1", 3, "`tpu`")]
#[case::scarcity("[scheduling]\nscarcity = { tpu = 1 }", 2, "resource `tpu`")]
#[case::guarantee("[[owners]]\nname = 'o'\nguarantee.resources.gpus = 1", 3, "mean `gpu`?")]
fn a_resource_that_no_node_lists_is_a_warning(
    #[case] policy: &str,
    #[case] line: u64,
    #[case] words: &str,
) {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster(policy));
    assert_only(&diagnostics(&sandbox, "c.toml", 0), line, words);
}
