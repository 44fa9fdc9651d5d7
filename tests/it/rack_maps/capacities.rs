use rstest::rstest;

use super::formats::KUBERNETES;
use super::{cluster_of, import, node};
use crate::support::{Run, Sandbox};

const STORM_YAML: &str = "supervisor.slots.ports: [6800, 6805]\nsupervisor.cpu.capacity: 1_600\n\
    supervisor.memory.capacity.mb: 1\nsupervisor.resources.map: {memory.mb: 8192, gpu: 1}\n\
    supervisor.numa.meta: {0: {}}\nresource.aware.scheduler.user.pools: {ads: {cpu: 100}}\n";

fn size(run: &Run, name: &str) -> (f64, f64, usize) {
    let machine = node(run, name).machine;
    (machine.capacity.cpu.to_f64(), machine.capacity.memory_mb.to_f64(), machine.ports.len())
}

#[rstest]
#[case::defaults("a1 /r", "", (400.0, 4096.0, 4), "Storm's default of 400 CPU")]
#[case::flags("a1 /r", "--cpu 800 --memory 2g --slots 9", (800.0, 2048.0, 9), "1 node")]
#[case::file_first("host,rack,cores\na1,r,2", "--cpu 1 --memory 5", (200.0, 5.0, 4), "4 slots")]
#[case::kubernetes(KUBERNETES, "", (350.0, 8192.0, 4), "4 slots")]
#[case::decimal_commas("Host;Rack;vCPUs;RAM (GB);Slots\na1;r;1,5;0,5;2", "", (150.0, 512.0, 2), "csv")]
#[case::thousands("host;rack;CPU points;memory_mb\na1;r;1.600;65 536,5", "", (1600.0, 65536.5, 4), "csv")]
#[case::quoted("host,rack,cpu,memory_mb\na1,r,800,\"65,536\"", "", (800.0, 65536.0, 4), "as points")]
#[case::cell_units("host,rack,cpu,memory\na1,r,8 cores,1 TiB", "", (800.0, 1048576.0, 4), "csv")]
#[case::no_units("host,rack,cpu,memory\na1,r,16,64", "", (1600.0, 65536.0, 4), "read as GB")]
fn sizes(
    #[case] text: &str,
    #[case] flags: &str,
    #[case] expected: (f64, f64, usize),
    #[case] said: &str,
) {
    assert_eq!(size(&import(text, flags).says(said), "a1"), expected);
}

#[test]
fn storm_yaml_fills_in_and_flags_beat_it() {
    let sandbox = Sandbox::new();
    sandbox.write("map", "a /r").write("storm.yaml", STORM_YAML);
    let run = sandbox.run("import racks map --storm-yaml storm.yaml").says("supervisor.numa.meta");
    assert_eq!(size(&run, "a"), (1600.0, 8192.0, 2));
    assert!(run.stdout.contains("ports = [6800, 6805]\nresources = { gpu = 1 }"));
    assert!(!run.stderr.contains("default"), "{}", run.stderr);
    assert_eq!(cluster_of(&run).owners()[0].guarantee.cpu.to_f64(), 100.0);
    let run = sandbox.run("import racks map --storm-yaml storm.yaml --cpu 50 --slots 3");
    assert_eq!(size(&run, "a"), (50.0, 8192.0, 3));
}

#[test]
fn a_pools_file_replaces_the_guarantees_of_storm_yaml() {
    let sandbox = Sandbox::new();
    sandbox.write("map", "a /r").write("storm.yaml", STORM_YAML);
    sandbox.write("p.yaml", "resource.aware.scheduler.user.pools:\n  web: {cpu: 5, memory: 8.5}");
    let run =
        sandbox.run("import racks map --storm-yaml storm.yaml --pools p.yaml").says("--pools");
    let cluster = cluster_of(&run);
    let [owner] = cluster.owners() else { panic!("{}", run.stdout) };
    assert_eq!((&*owner.name, owner.guarantee.memory_mb.to_f64()), ("web", 8.5));

    sandbox.write("p.yaml", "resource.aware.scheduler.user.pools:\n  web: {cpu: lots}");
    sandbox.run("import racks map --pools p.yaml").exits(2).says("p.yaml:2");
}
