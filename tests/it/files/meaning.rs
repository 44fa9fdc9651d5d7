use rackwise::files::{parse_cluster, parse_topology};
use rackwise::model::{
    Ackers, Amount, Cluster, Component, Domain, Grouping, NodeState, RackOrder, Spread,
    StrategyName, Stream, Topology, TopologySpec,
};
use rstest::rstest;

use super::{SIZE, rack, topology};

fn cluster(text: &str) -> Cluster {
    parse_cluster("racks/main.toml", text).unwrap().value
}

fn spec(top: &str, rest: &str) -> TopologySpec {
    parse_topology("t.toml", &topology(top, rest)).unwrap().value.spec().clone()
}

#[rstest]
#[case::a_name("'solo'", "solo")]
#[case::zero_padding("'n[008-010,50]'", "n008 n009 n010 n50")]
#[case::no_padding("'n[9-10].dc'", "n9.dc n10.dc")]
#[case::two_ranges("'r[1-2]n[1, 3]'", "r1n1 r1n3 r2n1 r2n3")]
#[case::a_list("['b', 'a[1-2]']", "b a1 a2")]
fn host_patterns_expand_in_order(#[case] hosts: &str, #[case] expected: &str) {
    let cluster = cluster(&rack("r1", hosts, ""));
    let names: Vec<_> = cluster.node_ids().map(|id| cluster.node(id).name.as_str()).collect();
    assert_eq!(names.join(" "), expected);
}

#[test]
fn a_group_adds_to_what_its_rack_says() {
    let cluster = cluster(&format!(
        "[[racks]]\nname = 'r'\nlabels = {{ zone = 'a', disk = 'hdd' }}\ntaints = 'old'\n\
         state = 'draining'\n[[racks.nodes]]\nhosts = 'h'\ninstance = 'numa-0'\n{SIZE}\
         labels = {{ disk = 'ssd' }}\ntaints = ['gpu']\nstate = 'cordoned'"
    ));
    let node = cluster.node(cluster.node_id("h/numa-0").unwrap());
    assert_eq!((node.host.as_str(), node.state), ("h", NodeState::Draining));
    assert_eq!(Vec::from_iter(node.machine.labels.values()), ["ssd", "a"]);
    assert_eq!(Vec::from_iter(&node.machine.taints), ["gpu", "old"]);
    assert_eq!(node.machine.ports, [6700, 6701].into());
}

#[test]
fn a_cluster_has_policy_owners_and_nodes_of_no_rack() {
    let cluster = cluster(&format!(
        "scheduling = {{ min_worker_cpu = 12.5, rack_order = 'average' }}\n\
         [[nodes]]\nhosts = 'h'\n{SIZE}\
         [[owners]]\nname = 'a'\nweight = 2\nguarantee = {{ memory_mb = '64 TiB' }}"
    ));
    assert_eq!(cluster.name(), "main");
    assert_eq!(cluster.scheduling().min_worker_cpu.to_f64(), 12.5);
    assert_eq!(cluster.scheduling().strategy.rack_order, Some(RackOrder::Average));
    assert_eq!(cluster.rack(cluster.rack_of(cluster.node_id("h").unwrap())).name(), "default-rack");
    let owner = &cluster.owners()[0];
    assert_eq!((owner.weight, owner.guarantee.memory_mb), (2.0, Amount::whole(64 << 20)));
}

#[test]
fn what_is_left_out_takes_the_default() {
    let mut expected = TopologySpec::new("t");
    expected.components.push(Component::spout("split", 1));
    assert_eq!(spec("", ""), expected);
}

#[test]
fn defaults_apply_key_by_key_and_resources_are_replaced_whole() {
    let top = "defaults = { heap_mb = 256, resources = { a = 1 } }\nacker = { cpu = 5 }";
    let spec = spec(top, "cpu = 30\nresources = { b = 2 }");
    let (own, acker) = (&spec.components[0].request, &spec.acker);
    assert_eq!(
        [own.cpu, own.heap_mb, acker.cpu, acker.heap_mb],
        [30, 256, 5, 256].map(Amount::whole)
    );
    assert_eq!(own.custom, [("b".to_owned(), Amount::whole(2))].into());
    assert_eq!(acker.custom, [("a".to_owned(), Amount::whole(1))].into());
}

#[test]
fn every_rule_reaches_the_model() {
    let spec = spec(
        "ackers = 3\nstrategy = 'round-robin'\nwithin_one = 'Rack'\nexclusive_nodes = true\n\
         favoured_hosts = 'a[1-2]'\nunfavoured_hosts = ['b']\ntolerations = ['gpu']\n\
         incompatible = [['split', 'split']]\none_component_per_worker = true",
        "spread = 'zone'\nprefer_spread = ['node']\nselector = { zone = ['a', 'b'] }\n\
         max_per_node = 2\nmax_per_rack = 4",
    );
    let (rules, split) = (&spec.rules, &spec.components[0]);
    assert_eq!(
        (spec.ackers, spec.strategy.name),
        (Ackers::Count(3), Some(StrategyName::RoundRobin))
    );
    assert_eq!(rules.within_one, Some(Domain::Rack));
    assert!(
        rules.exclusive_nodes && rules.one_component_per_worker && !rules.one_executor_per_worker
    );
    assert_eq!(rules.favoured_hosts, ["a1", "a2"]);
    assert_eq!(rules.unfavoured_hosts, ["b"]);
    assert_eq!(Vec::from_iter(&rules.nodes.tolerations), ["gpu"]);
    assert_eq!(rules.incompatible, [("split".to_owned(), "split".to_owned())]);
    assert_eq!(
        split.spread,
        [Spread::required(Domain::named("zone")), Spread::preferred(Domain::Node)]
    );
    assert_eq!(Vec::from_iter(&split.nodes.selector["zone"]), ["a", "b"]);
    assert_eq!((split.max_per_node, split.max_per_rack), (Some(2), Some(4)));
}

#[rstest]
#[case::heap_at_the_cap("", "heap_mb = 768", 1)]
#[case::off_heap_above_the_cap("", "off_heap_mb = 9000", 1)]
#[case::a_large_acker_that_never_runs("ackers = 0\nacker = { heap_mb = 900 }", "", 1)]
#[case::two_million_executors("", "parallelism = 2_000_000", 2_000_000)]
#[case::fewer_tasks_than_executors("", "parallelism = 8\ntasks = 3", 3)]
fn edge_cases_are_valid(#[case] top: &str, #[case] rest: &str, #[case] executors: u32) {
    assert_eq!(spec(top, rest).components[0].executors(), executors);
}

#[test]
fn a_cluster_may_have_100_000_nodes() {
    assert_eq!(cluster(&rack("r", "'n[1-100000]'", "")).node_ids().len(), 100_000);
}

#[test]
fn the_model_refuses_a_spec_with_all_its_mistakes_as_data() {
    let mut spec = TopologySpec::new("t");
    spec.components.push(Component::bolt("count", 0));
    spec.streams.push(Stream::new("count", "cuont", Grouping::Shuffle));
    let invalid = Topology::new(spec).unwrap_err();
    let found = invalid.mistakes().iter().map(|one| [one.location(), one.message()]);
    let expected = [
        ["spouts", "the topology has no spout"],
        ["components[0].parallelism", "`parallelism` is 0"],
        ["streams[0].to", "there is no component `cuont`"],
    ];
    assert_eq!(Vec::from_iter(found), expected);
    assert_eq!(invalid.mistakes()[2].fix(), "did you mean `count`?");
}
