//! Placement by measured load: the filter, the score, and cooling.

use std::collections::BTreeMap;

use rackwise::files::{parse_topology, read_cluster};
use rackwise::model::{Amount, CpuMemory, Measurement, Placement, Status, Time};
use rackwise::scheduler::{Options, Scheduler, Snapshot};
use rstest::rstest;
use serde_json::{Value, json};

use crate::placing::strategies;
use crate::support::Sandbox;

const MEASURED_AT: u32 = 1_000;
const ONE_NODE: &str = "nodes = [{ hosts = 'n1', cpu = 1600, memory_mb = '32 GiB', slots = 8 }]\n";
const THREE_NODES: &str =
    "nodes = [{ hosts = 'n[1-3]', cpu = 1600, memory_mb = '32 GiB', slots = 8 }]\n";
/// Estimated at 340 CPU and 5734.4 MB.
const LARGE: &str = "cpu = 400, heap_mb = '8 GiB'";
/// Estimated at 85 CPU and 700 MB.
const SMALL: &str = "cpu = 100, heap_mb = 1000";

/// A cluster whose placement and state are carried from one command to the next.
struct Site(Sandbox);

impl Site {
    fn new(cluster: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("c.toml", cluster).write("p.json", r#"{"topologies": []}"#);
        sandbox.write("s.toml", "version = 1\n");
        Self(sandbox)
    }

    /// A topology whose executors each have a worker.
    fn submit(&self, name: &str, settings: &str, executors: u32, request: &str) -> &Self {
        let text = format!(
            "name = '{name}'\nackers = 0\nmax_worker_heap_mb = 8192\n{settings}\n\
             one_executor_per_worker = true\n\
             spouts = [{{ id = 's', parallelism = {executors}, {request} }}]"
        );
        self.0.write(&format!("t/{name}.toml"), text);
        self
    }

    /// Makes topology `a` run on these nodes. Executor N has port 6700 + N.
    fn runs(&self, nodes: &[&str], request: &str) -> &Self {
        let worker = |(n, node)| json!({"node": node, "port": 6700 + n, "executors": {"s": [n]}});
        let workers: Vec<Value> = nodes.iter().enumerate().map(worker).collect();
        let entry = json!({"name": "a", "status": "placed", "workers": workers});
        self.0.write("p.json", json!({"topologies": [entry]}).to_string());
        self.submit("a", "", nodes.len() as u32, request)
    }

    /// Adds a measurement, and any more lines of its table.
    fn measure(&self, node: &str, cpu: u32, memory_mb: u32, more: &str) -> &Self {
        let table = format!(
            "[nodes.{node}.measured]\nat = {MEASURED_AT}\ncpu = {cpu}\nmemory_mb = {memory_mb}\n{more}\n"
        );
        self.0.write("s.toml", self.0.read("s.toml") + &table);
        self
    }

    fn measure_cpu(&self, cpus: &[u32]) -> &Self {
        (1..).zip(cpus).fold(self, |site, (n, &cpu)| site.measure(&format!("n{n}"), cpu, 2000, ""))
    }

    #[track_caller]
    fn run(&self, command: &str, code: i32) -> Round {
        let run = self.0.run(&format!(
            "{command} --cluster c.toml t --from p.json --state s.toml --state-out s.toml \
             --format json"
        ));
        let run = run.exits(code);
        self.0.write("p.json", &run.stdout);
        Round(run.json())
    }
}

struct Round(Value);

impl Round {
    fn entry(&self, name: &str) -> &Value {
        self.0["topologies"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
    }

    /// Each executor's node, by number.
    fn nodes(&self, name: &str) -> Vec<&str> {
        let workers = self.entry(name)["workers"].as_array().unwrap().iter();
        let by_number = workers.map(|it| (it["executors"]["s"][0].as_u64(), it["node"].as_str()));
        BTreeMap::from_iter(by_number).into_values().flatten().collect()
    }

    fn count(&self, name: &str, node: &str) -> usize {
        self.nodes(name).into_iter().filter(|&own| own == node).count()
    }

    #[track_caller]
    fn refuses(&self, name: &str, text: &str) {
        let reason = self.entry(name)["reason"].as_str().unwrap();
        assert!(reason.starts_with("no room now") && reason.contains(text), "{reason}");
    }
}

#[test]
fn the_filter_binds_at_the_threshold() {
    for name in strategies() {
        let command = format!("schedule --strategy {name}");
        Site::new(ONE_NODE)
            .submit("a", "", 1, LARGE)
            .measure("n1", 700, 14336, "")
            .run(&command, 0);
        let site = Site::new(ONE_NODE);
        let round = site.submit("a", "", 1, LARGE).measure("n1", 710, 14336, "").run(&command, 3);
        round.refuses("a", "n1: measured CPU would be 66%, over the 65% threshold");
    }
}

#[test]
fn the_back_of_a_long_queue_is_not_told_that_it_never_fits() {
    let site = Site::new(&ONE_NODE.replace("slots = 8", "slots = 1"));
    for cpu in 10..70 {
        site.submit(&format!("t{cpu}"), "", 1, &format!("cpu = {cpu}"));
    }
    let round = site.measure("n1", 0, 0, "").run("schedule", 3);
    (11..70).for_each(|cpu| round.refuses(&format!("t{cpu}"), "`s`"));
}

#[test]
fn a_topology_is_split_by_headroom() {
    for name in strategies() {
        let site = Site::new(THREE_NODES);
        site.submit("a", "streams = [{ from = 's', to = 's', grouping = 'fields' }]", 5, SMALL);
        let round =
            site.measure_cpu(&[1200, 850, 750]).run(&format!("schedule --strategy {name}"), 0);
        assert_eq!(["n1", "n2", "n3"].map(|node| round.count("a", node)), [0, 2, 3]);
        assert_eq!(site.run("rebalance --goal traffic", 0).nodes("a"), round.nodes("a"));
        assert_eq!(site.run("rebalance --goal pack", 0).nodes("a"), round.nodes("a"));
    }
}

#[rstest]
#[case::a_limit_replaces_the_request("", "", "cpu = 100, limits = { cpu = 800 }", 3)]
#[case::without_it("", "", "cpu = 100", 0)]
#[case::limits_are_inherited("", "defaults = { limits = { cpu = 800 } }", "cpu = 100", 3)]
#[case::a_higher_threshold("scheduling.load.thresholds.cpu = '90%'", "", "cpu = 800", 0)]
#[case::no_threshold("scheduling.load.thresholds.cpu = 0", "", "cpu = 1600", 0)]
#[case::a_lower_factor("scheduling.load.factors.cpu = 0.25", "", "cpu = 1600", 0)]
#[case::a_zero_request("scheduling.load.zero_request.cpu = 800", "", "cpu = 0", 3)]
#[case::a_batch_class(
    "classes = [{ name = 'default', priority = 1, tier = 'batch' }]",
    "",
    "cpu = 1600",
    0
)]
#[case::reservations_still_hold("scheduling.load.factors.cpu = 0.01", "", "cpu = 1601", 3)]
fn settings_change_the_estimate(
    #[case] policy: &str,
    #[case] settings: &str,
    #[case] request: &str,
    #[case] code: i32,
) {
    let site = Site::new(&format!("{ONE_NODE}{policy}"));
    site.submit("a", settings, 1, request).measure_cpu(&[600]).run("schedule", code);
}

#[test]
fn raw_capacity_is_what_counts() {
    let site = Site::new(&ONE_NODE.replace("slots", "raw = { cpu = 800 }, slots"));
    let round = site.submit("a", "", 1, LARGE).measure_cpu(&[220]).run("schedule", 3);
    round.refuses("a", "would be 70%");
}

#[test]
fn a_total_beyond_the_headroom_is_named() {
    let site = Site::new(ONE_NODE);
    let round = site.submit("a", "", 3, SMALL).measure_cpu(&[848]).run("schedule", 3);
    round.refuses("a", "to use 255 CPU (`s` most), and 200 CPU is left under the threshold");
}

#[rstest]
#[case::fresh(179, 3)]
#[case::expired(180, 0)]
fn an_expired_measurement_passes(#[case] age: u32, #[case] code: i32) {
    let command = format!("schedule --now {}", MEASURED_AT + age);
    Site::new(ONE_NODE).submit("a", "", 1, SMALL).measure_cpu(&[1500]).run(&command, code);
}

#[rstest]
#[case::coolest(&[500, 100, 300], "n2")]
#[case::unmeasured_scores_lowest(&[800, 700], "n2")]
fn cooler_nodes_come_first(
    #[case] cpus: &[u32],
    #[case] node: &str,
    #[values("traffic", "resource-aware", "weighted")] name: &str,
    #[values(false, true)] in_own_racks: bool,
) {
    let rack =
        |n| format!("[[racks]]\nname = 'r{n}'\n{}", ONE_NODE.replace("n1", &format!("n{n}")));
    let site =
        Site::new(&if in_own_racks { (1..=3).map(rack).collect() } else { THREE_NODES.to_owned() });
    site.submit("a", "", 1, "cpu = 10").measure_cpu(cpus);
    assert_eq!(site.run(&format!("schedule --strategy {name}"), 0).nodes("a"), [node]);
}

#[test]
fn a_recent_worker_adds_what_it_does_not_use_yet() {
    let site = Site::new(ONE_NODE);
    let worker =
        "workers.6700 = { cpu = 100, memory_mb = '6 GiB' }\n[nodes.n1.started]\n6700 = 970";
    site.runs(&["n1"], LARGE).submit("b", "", 1, LARGE).measure("n1", 400, 28672, worker);
    site.run("schedule", 3).refuses("b", "measured memory would be 105%, over the 95% threshold");
    site.0.write("s.toml", site.0.read("s.toml").replace("cpu = 400", "cpu = 480"));
    site.run("schedule", 3).refuses("b", "measured CPU would be 66%");
}

#[test]
fn a_worker_is_too_new_until_a_later_measurement() {
    let site = Site::new(ONE_NODE);
    site.submit("a", "", 1, LARGE).measure_cpu(&[400]).run("schedule", 0);
    site.submit("b", "", 1, LARGE).run("schedule", 3).refuses("b", "would be 68%");
    let measure_at = |time: &str| {
        let mut state: toml::Table = site.0.read("s.toml").parse().unwrap();
        state["nodes"]["n1"]["measured"]["at"] = time.into();
        site.0.write("s.toml", state.to_string());
    };
    measure_at("1059");
    site.run("schedule", 3);
    measure_at("1060");
    site.run("schedule", 0);
    site.run("schedule --now 1300", 0);
    assert!(!site.0.read("s.toml").contains("started"));
}

#[test]
fn load_neither_evicts_nor_stops_a_repair() {
    let site = Site::new(THREE_NODES);
    site.runs(&["n1", "gone"], SMALL).measure_cpu(&[1600, 1500, 900]);
    assert_eq!(site.run("schedule", 0).nodes("a"), ["n1", "n3"]);
    let site = Site::new(ONE_NODE);
    site.runs(&["n1", "gone"], SMALL).measure_cpu(&[1600]);
    assert_eq!(site.run("schedule", 0).nodes("a"), ["n1", "n1"]);
}

#[rstest]
#[case::cool(300, "b")]
#[case::hot(1500, "a")]
fn nothing_is_evicted_for_room_on_a_hot_node(#[case] cpu: u32, #[case] runs: &str) {
    let site = Site::new(ONE_NODE);
    site.runs(&["n1"], "cpu = 1500").submit("b", "priority = 1", 1, LARGE).measure_cpu(&[cpu]);
    assert_eq!(site.run("schedule", 3).nodes(runs), ["n1"]);
}

#[test]
fn balance_moves_the_smallest_worker_that_cools_a_node() {
    let site = Site::new(THREE_NODES);
    let workers = "workers.6700 = { cpu = 50, memory_mb = 500 }\n\
                   workers.6701 = { cpu = 300, memory_mb = 500 }\n\
                   workers.6702 = { cpu = 900, memory_mb = 500 }";
    site.runs(&["n1", "n1", "n1"], SMALL).measure("n1", 1250, 2000, workers);
    site.measure("n2", 800, 2000, "").measure("n3", 700, 2000, "");
    for _ in 0..2 {
        assert_eq!(site.run("rebalance --goal balance", 0).nodes("a"), ["n1", "n3", "n1"]);
    }
}

#[rstest]
#[case::until_cool(&[1160, 1500, 0], "", [3, 2, 3])]
#[case::hottest_first(&[1160, 1500, 0], "--max-restarts 1", [4, 3, 1])]
#[case::only_while_the_destination_stays_under(&[1160, 1500, 500], "", [4, 3, 1])]
#[case::nowhere_to_go(&[1160, 1500, 900], "", [4, 4, 0])]
fn balance_cools(#[case] cpus: &[u32], #[case] flags: &str, #[case] expected: [usize; 3]) {
    let site = Site::new(THREE_NODES);
    site.runs(&["n1", "n2"].repeat(4), SMALL).measure_cpu(cpus);
    let round = site.run(&format!("rebalance --goal balance {flags}"), 0);
    assert_eq!(["n1", "n2", "n3"].map(|node| round.count("a", node)), expected);
    if flags.is_empty() {
        assert_eq!(site.run("rebalance --goal balance", 0).nodes("a"), round.nodes("a"));
    }
}

#[rstest]
#[case::a_bare_percentage("scheduling.load.thresholds.cpu = 65", "as in \"25%\"")]
#[case::part_of_a_percentage("scheduling.load.factors.cpu = '85.5%'", "whole percentages")]
#[case::no_expiry("scheduling.load.expiry = 0", "expiry")]
#[case::an_empty_subset("scheduling.weighers.subset_size = 0", "subset_size")]
#[case::not_a_number("scheduling.weighers.workers = nan", "use -1000000 to 1000000")]
fn a_bad_setting_is_named(#[case] setting: &str, #[case] message: &str) {
    let site = Site::new(&format!("{ONE_NODE}{setting}"));
    site.0.run("validate c.toml").exits(2).says("c.toml:2").says(message);
}

#[test]
fn a_worker_is_named_by_its_port() {
    let site = Site::new(ONE_NODE);
    site.measure("n1", 1, 1, "workers.split = { cpu = 1, memory_mb = 1 }");
    site.0.run("validate s.toml").exits(2).says("`split` is not a port");
}

#[rstest]
#[case::the_node_cools(true, 2_000)]
#[case::the_measurement_expires(false, 180_000)]
fn a_scheduler_that_is_idle_notices(#[case] cools: bool, #[case] millis: i64) {
    let site = Site::new(ONE_NODE);
    site.submit("a", "", 1, SMALL);
    let cluster = read_cluster(site.0.path("c.toml")).unwrap().value;
    let topology = parse_topology("a.toml", &site.0.read("t/a.toml")).unwrap().value;
    let snapshot = Snapshot::new(cluster.into(), vec![topology.into()], Placement::default());
    let mut scheduler = Scheduler::new(snapshot).unwrap();
    let measured = |millis, cpu| {
        Measurement::new(
            Time::from_millis(millis),
            CpuMemory::new(Amount::whole(cpu), Amount::ZERO),
        )
    };
    let status = |scheduler: &mut Scheduler, millis| {
        let outcome = scheduler.round(Time::from_millis(millis), &Options::default()).unwrap();
        outcome.placement.topologies[0].status
    };
    scheduler.measure("n1", measured(0, 1500)).unwrap();
    for millis in 0..4 {
        assert_eq!(status(&mut scheduler, millis), Status::Unplaced);
    }
    if cools {
        scheduler.measure("n1", measured(1_000, 100)).unwrap();
    }
    assert_eq!(status(&mut scheduler, millis), Status::Placed);
}
