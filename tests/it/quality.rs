//! What the `traffic` strategy promises about its results, on the benchmark's generated cases.

use std::collections::BTreeSet;

use rackwise::placement::Effort;
use rstest::rstest;
use serde_json::Value;

use crate::cases::gap::Gap;
use crate::cases::{Case, at_effort, mixed, oracle, rates, tiny};
use crate::support::{Run, Sandbox};

const SCHEDULE: &str = "schedule --cluster case/cluster.toml case/topologies --format json";

fn gap_at_normal() -> Gap {
    let cases: Vec<Case> = (0..150).map(tiny::case).collect();
    let optima: Vec<_> = cases.iter().map(oracle::best).collect();
    let feasible = optima.iter().flatten().count();
    assert!((60..140).contains(&feasible), "the batch is lopsided: {feasible} can be placed");
    Gap::measure(&cases, &optima, Effort::Normal).unwrap()
}

#[test]
fn normal_places_small_instances_whenever_that_is_possible() {
    assert_eq!(gap_at_normal().missed, [""; 0]);
}

#[test]
fn normal_is_within_one_percent_of_the_exact_best() {
    let gap = gap_at_normal();
    assert!(gap.cost_ratio() <= 1.01, "{}: {gap:?}", gap.cost_ratio());
}

#[rstest]
#[case::roomy(vec![mixed::case("roomy", 8, 0.6)])]
#[case::tight(vec![mixed::case("tight", 8, 0.9)])]
#[case::measured_rates(vec![rates::case(1, 8)])]
#[case::tiny((0..15).map(tiny::case).collect())]
fn a_higher_effort_is_never_worse(#[case] cases: Vec<Case>) {
    for case in cases {
        let scores = [Effort::Fast, Effort::Normal, Effort::Thorough]
            .map(|effort| case.score(&case.schedule(&at_effort(effort)).unwrap()));
        for (lower, higher) in scores.iter().zip(&scores[1..]) {
            let (before, after) = (&lower.summary, &higher.summary);
            assert!(after.placed >= before.placed, "{}", case.name());
            let no_worse =
                after.placed > before.placed || after.network.cost <= before.network.cost + 1e-9;
            assert!(no_worse, "{}: {:?}, then {:?}", case.name(), before.network, after.network);
        }
    }
}

#[rstest]
#[case::fast(mixed::case("tight", 60, 0.9), "--effort fast")]
#[case::normal(mixed::case("tight", 60, 0.9), "--effort normal --seed 7")]
#[case::thorough(rates::case(2, 8), "--effort thorough")]
#[case::resource_aware(mixed::case("roomy", 60, 0.6), "--strategy resource-aware")]
#[case::round_robin(mixed::case("roomy", 60, 0.6), "--strategy round-robin")]
fn the_bytes_do_not_depend_on_the_threads(#[case] case: Case, #[case] flags: &str) {
    let sandbox = Sandbox::new();
    case.write(&sandbox.path("case")).unwrap();
    let [one, two, five] = ["1", "2", "5"].map(|threads| {
        let mut command = sandbox.command(&format!("{SCHEDULE} {flags}"));
        let run = Run::of(command.env("RAYON_NUM_THREADS", threads));
        assert!(run.json()["summary"]["placed"].as_u64().unwrap() > 1);
        without_stats(&run.stdout)
    });
    assert!(one == two, "two threads differ from one");
    assert!(one == five, "five threads differ from one");
}

fn without_stats(json: &str) -> String {
    let (before, stats) = json.rsplit_once("\"stats\"").unwrap();
    format!("{before}{}", stats.split_once('}').unwrap().1)
}

/// Two of the three executors fit together, so one of the two streams has to cross.
#[rstest]
#[case::worker_upstream(300, [1000, 1], ["read", "parse"], 1.0)]
#[case::worker_downstream(300, [1, 1000], ["parse", "store"], 1.0)]
#[case::node_upstream(200, [1000, 1], ["read", "parse"], 2.0)]
#[case::node_downstream(200, [1, 1000], ["parse", "store"], 2.0)]
fn the_busier_stream_stays_local(
    #[case] node_cpu: u32,
    #[case] rates: [u32; 2],
    #[case] together: [&str; 2],
    #[case] crossing_cost: f64,
    #[values("fast", "normal")] effort: &str,
) {
    let cluster = format!(
        "name = 'pair'\n[[racks]]\nname = 'r1'\n\
         [[racks.nodes]]\nhosts = 'n[1-2]'\nmemory_mb = 4096\nslots = 2\ncpu = {node_cpu}"
    );
    let [upstream, downstream] = rates;
    let topology = format!(
        "name = 'chain'
         ackers = 0
         max_worker_heap_mb = 512
         defaults = {{ cpu = 100, heap_mb = 256 }}
         spouts = [{{ id = 'read' }}]
         bolts = [{{ id = 'parse' }}, {{ id = 'store' }}]
         streams = [
             {{ from = 'read', to = 'parse', rate = {upstream} }},
             {{ from = 'parse', to = 'store', rate = {downstream} }},
         ]"
    );
    let sandbox = Sandbox::new();
    sandbox.write("case/cluster.toml", cluster).write("case/topologies/chain.toml", topology);
    let placement = sandbox.run(&format!("{SCHEDULE} --effort {effort}")).exits(0).json();

    let workers = placement["topologies"][0]["workers"].as_array().unwrap();
    assert!(workers.iter().any(|worker| components(worker) == together.into()), "{workers:?}");
    let cost = placement["summary"]["cost"].as_f64().unwrap();
    assert!((cost - crossing_cost / 1001.0).abs() < 1e-9, "{cost}");
}

fn components(worker: &Value) -> BTreeSet<&str> {
    worker["executors"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn knowing_the_rates_lowers_the_cost_that_they_give() {
    let measured = rates::case(3, 16);
    let mut specs: Vec<_> = measured.topologies.iter().map(|each| each.spec().clone()).collect();
    specs.iter_mut().flat_map(|spec| &mut spec.streams).for_each(|stream| stream.rate = None);
    let unmeasured = Case::new(measured.cluster.to_spec(), specs);

    let [informed, blind] = [&measured, &unmeasured]
        .map(|case| measured.score(&case.schedule(&at_effort(Effort::Normal)).unwrap()));
    let ratio = informed.against(&blind).cost_ratio.unwrap();
    assert!(ratio < 0.8, "{ratio}");
}

/// A placement exists: one `a` and one `b` on half of the nodes, one `c` and two `d` on the rest.
#[test]
fn topologies_that_fit_only_when_interleaved_are_all_placed() {
    let cluster = "name = 'tight'\n[[racks]]\nname = 'r1'\n\
                   nodes = [{ hosts = 'n[1-120]', cpu = 1000, memory_mb = 10000, slots = 8 }]";
    let sandbox = Sandbox::new();
    sandbox.write("case/cluster.toml", cluster);
    let kinds =
        [("a", 60, 440, 4400), ("b", 60, 530, 5300), ("c", 60, 340, 3000), ("d", 120, 310, 3300)];
    for (name, executors, cpu, heap) in kinds {
        let topology = format!(
            "name = '{name}'\nackers = 0\nmax_worker_heap_mb = 9000\n\
             spouts = [{{ id = 's', parallelism = {executors}, cpu = {cpu}, heap_mb = {heap} }}]"
        );
        sandbox.write(&format!("case/topologies/{name}.toml"), topology);
    }
    assert_eq!(sandbox.run(SCHEDULE).exits(0).json()["summary"]["placed"], 4);
}
