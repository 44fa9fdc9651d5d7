//! What a Flux file means.

use rstest::rstest;

use super::{WORDS, configured, import, spec, with};
use crate::support::Run;

/// [`WORDS`] as TOML, with more keys at the top and for the bolt.
fn words(top: &str, bolt: &str) -> String {
    format!(
        "name = 'words'\n{top}\n[[spouts]]\nid = 'read'\nparallelism = 2\n\
         [[bolts]]\nid = 'count'\nparallelism = 3\n{bolt}\n\
         [[streams]]\nfrom = 'read'\nto = 'count'\ngrouping = 'fields'\n"
    )
}

#[rstest]
#[case::owner(
    "topology.submitter.user: ads, topology.priority: '7'",
    "owner = 'ads'\npriority = 7",
    ""
)]
#[case::heap_cap("topology.worker.max.heap.size.mb: 2_048", "max_worker_heap_mb = 2048", "")]
#[case::null_ackers("topology.acker.executors: null", "", "")]
#[case::no_ackers("topology.ras.acker.executors.per.worker: 0", "ackers = 0", "")]
#[case::ackers(
    "topology.acker.executors: 2, topology.acker.cpu.pcore.percent: 5",
    "ackers = 2\nacker = { cpu = 5 }",
    ""
)]
#[case::map_beats_scalar(
    "topology.component.cpu.pcore.percent: 20, \
     topology.component.resources.map: { cpu.pcore.percent: 30, gpu: 1 }",
    "defaults = { cpu = 30, resources = { gpu = 1 } }",
    ""
)]
#[case::one_executor(
    "topology.ras.one.executor.per.worker: yes",
    "one_executor_per_worker = true",
    ""
)]
#[case::hosts(
    "topology.scheduler.favored.nodes: [a], topology.scheduler.unfavored.nodes: [a, b]",
    "favoured_hosts = 'a'\nunfavoured_hosts = 'b'",
    ""
)]
#[case::round_robin(
    "topology.scheduler.strategy: x.RoundRobinResourceAwareStrategy",
    "strategy = 'round-robin'\nexclusive_nodes = true",
    ""
)]
#[case::old_constraints(
    "topology.ras.constraints: [[read, count], [count, read]], topology.spread.components: [count]",
    "incompatible = [['read', 'count']]",
    "max_per_node = 1"
)]
#[case::new_constraints(
    "topology.spread.components: [count], \
     topology.ras.constraints: { count: { maxNodeCoLocationCnt: '2', incompatibleComponents: read } }",
    "incompatible = [['count', 'read']]",
    "max_per_node = 2"
)]
fn configuration_is_carried_over(#[case] entries: &str, #[case] top: &str, #[case] bolt: &str) {
    assert_eq!(import(&with(configured(entries)), "words.yaml").0, spec(&words(top, bolt)));
}

#[rstest]
#[case::loads(
    "cpuLoad: 50, onHeapMemoryLoad: 64, offHeapMemoryLoad: 8",
    "cpu = 50\nheap_mb = 64\noff_heap_mb = 8"
)]
#[case::unset("cpuLoad: -1, offHeapMemoryLoad: 8", "")]
#[case::tasks("numTasks: 9, config: { topology.tasks: 5 }", "tasks = 9")]
#[case::capped("numTasks: 9, config: { topology.max.task.parallelism: 4 }", "tasks = 4")]
#[case::load_beats_key(
    "cpuLoad: 50, config: { topology.component.cpu.pcore.percent: 1 }",
    "cpu = 50"
)]
#[case::map_beats_load(
    "cpuLoad: 50, config: { topology.component.resources.map: { cpu.pcore.percent: 1 } }",
    "cpu = 1"
)]
fn a_component_states_its_own(#[case] fields: &str, #[case] bolt: &str) {
    let own = format!("{{ id: count, parallelism: 3, {fields} }}");
    let sandbox = with(WORDS.replace("id: count\n    parallelism: 3", &own));
    assert_eq!(import(&sandbox, "words.yaml").0, spec(&words("", bolt)));
}

#[rstest]
#[case::workers("topology.workers: 41414", "`topology.workers` is not carried over")]
#[case::heap("topology.worker.childopts: -Xmx41414m", "`topology.worker.childopts` is not")]
#[case::strategy("topology.scheduler.strategy: x.Own41414", "has no counterpart")]
#[case::typo("topology.priorty: 41414", "did you mean `topology.priority`?")]
#[case::unknown_id("topology.spread.components: [gone]", "unknown component `gone`")]
#[case::application("db.password: x41414, db.user: y", "2 configuration keys")]
fn what_is_lost_is_named_without_its_value(#[case] entries: &str, #[case] warning: &str) {
    let (_, warnings) = import(&with(configured(entries)), "words.yaml");
    assert!(warnings.contains(warning) && !warnings.contains("41414"), "{warnings}");
}

#[test]
fn the_graph_is_the_one_that_flux_builds() {
    let flux = WORDS.replace("bolts:\n", "bolts:\n  - id: count\n  - id: idle\n").replace(
        "streams:\n",
        "streams:\n  - { from: __system, to: count, grouping: { type: ALL } }\n  \
         - { from: read, to: count, grouping: { type: SHUFFLE, streamId: default } }\n",
    );
    let (found, warnings) = import(&with(flux), "words.yaml");
    assert_eq!(found, spec(&words("", "")));
    for warning in ["`count` is listed again", "enters the bolt `idle`", "left out 1 stream"] {
        assert!(warnings.contains(warning), "{warnings}");
    }
}

#[rstest]
#[case::added("false", "words", 1)]
#[case::overriding("true", "other", 2)]
fn includes_apply_in_order(#[case] overrides: &str, #[case] name: &str, #[case] priority: u32) {
    let sandbox = with("");
    let includes = format!(
        "includes:\n- {{ file: /base.yaml, resource: true }}\n- {{ file: /jar.yaml, resource: true }}\n\
         - {{ file: conf/more.yaml, override: {overrides} }}\n"
    );
    sandbox
        .write(
            "app/conf/main.flux",
            format!("name: words\nconfig: {{ topology.priority: 1 }}\n{includes}"),
        )
        .write("app/conf/more.yaml", "name: other\nconfig: { topology.priority: 2 }")
        .write("classes/base.yaml", WORDS);
    let (found, warnings) = import(&sandbox, "app/conf/main.flux --resource-root classes");
    assert_eq!((found.name.as_str(), found.priority, found.components.len()), (name, priority, 2));
    assert!(warnings.contains("the resource `/jar.yaml` was not found"), "{warnings}");
}

#[test]
fn placeholders_are_filled_and_the_environment_only_on_request() {
    let flux = WORDS
        .replace("words", "${a}${b}")
        .replace('2', "${sizes[1]}")
        .replace('3', "${ENV-COUNTERS}");
    let sandbox = with(flux + "components: [{ id: x, className: '${harmless}' }]");
    sandbox.write("p", b"# caf\xe9\na=lost\na = wo\nb:r\\\n  ds\nsizes=[\"1\", \"2\"]");
    let run = |flag: &str| {
        let arguments = format!("import topology words.yaml --properties p {flag}");
        Run::of(sandbox.command(&arguments).env("COUNTERS", "3"))
    };
    run("").exits(2).says("unresolved placeholder `${ENV-COUNTERS}`");
    assert_eq!(spec(&run("--env").exits(0).stdout), spec(&words("", "")));
}

#[test]
fn storm_yaml_gives_what_the_topology_leaves_out() {
    let sandbox = with(configured("topology.priority: 1"));
    sandbox.write("storm.yaml", "topology.priority: 2\ntopology.acker.executors: 4");
    let (found, _) = import(&sandbox, "words.yaml --storm-yaml storm.yaml");
    assert_eq!(found, spec(&words("priority = 1\nackers = 4", "")));
}

#[test]
fn java_objects_are_not_dropped_silently() {
    let sandbox = with(format!("{WORDS}components: [{{ id: pool, className: a.Pool }}]\n"));
    assert!(import(&sandbox, "words.yaml").1.contains("`components` is left out"));
}
