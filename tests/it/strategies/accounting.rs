//! Small cases with known charges, most of them those of Storm's own tests.

use rstest::rstest;

use super::*;
use crate::cluster_command::rack;

const PACKING: &[&str] = &[RESOURCE_AWARE, PROXIMITY, TRAFFIC];

fn nodes(count: u32, size: (u32, u32, u32), min_cpu: u32) -> String {
    let rack = rack("r", &format!("n[1-{count}]"), size, "");
    format!("[scheduling]\nmin_worker_cpu = {min_cpu}\n{rack}")
}

/// The top of a topology without ackers.
fn each(cpu: u32, heap: u32, off_heap: u32, cap: u32) -> String {
    format!(
        "ackers = 0\nmax_worker_heap_mb = {cap}\n\
         defaults = {{ cpu = {cpu}, heap_mb = {heap}, off_heap_mb = {off_heap} }}\n"
    )
}

fn pair(spouts: u32, bolts: u32) -> String {
    graph(&[("s", spouts), ("b", bolts)], &[("s", "b")])
}

fn region(component: &str, kind: &str, size: u32) -> String {
    format!("[[shared_memory]]\nname = '{kind}'\ncomponents = ['{component}']\n{kind} = {size}\n")
}

fn one_node() -> String {
    nodes(1, (4, 400, 4096), 0)
}

fn lopsided() -> String {
    each(250, 1000, 200, 8192)
        + &pair(2, 1).replace("id = 'b'", "id = 'b'\ncpu = 100\nheap_mb = 500\noff_heap_mb = 100")
}

fn sharing(kind: &str, size: u32) -> String {
    each(10, 10, 10, 2000)
        + "one_executor_per_worker = true\n"
        + &spout(4)
        + &region("s", kind, size)
}

fn chain(rule: &str) -> String {
    let components = [("s", 2), ("b1", 2), ("b2", 2), ("b3", 2)];
    each(10, 10, 10, 2000)
        + rule
        + &graph(&components, &[("s", "b1"), ("b1", "b2"), ("b2", "b3")])
        + &region("b1", "off_heap_worker_mb", 600)
        + &region("b2", "off_heap_node_mb", 700)
        + &region("b3", "heap_mb", 400)
}

fn cycle() -> String {
    let streams = [("s", "a"), ("s", "b"), ("a", "b"), ("b", "a")];
    each(10, 128, 0, 768) + &graph(&[("s", 2), ("a", 2), ("b", 2)], &streams)
}

/// The figures are workers, nodes, CPU and memory.
#[rstest]
#[case::small_pair(nodes(2, (2, 400, 2000), 0), each(20, 200, 0, 8192) + &pair(1, 1),
    PACKING, [1, 1, 40, 400])]
#[case::too_big_for_one_node(nodes(2, (2, 400, 2000), 0), lopsided(), EVERY, [2, 2, 600, 3000])]
#[case::heap_cap_fills_the_slots(nodes(2, (2, 400, 2000), 0), each(10, 128, 0, 128) + &pair(1, 3),
    EVERY, [4, 2, 40, 512])]
#[case::heap_cap_needs_a_fifth_slot(nodes(2, (2, 400, 2000), 0), each(10, 128, 0, 128) + &pair(1, 4),
    EVERY, [0; 4])]
#[case::minimum_cpu_fits(nodes(1, (4, 100, 60000), 50), each(10, 500, 500, 8192) + &pair(5, 5),
    EVERY, [1, 1, 100, 10000])]
#[case::minimum_cpu_of_three_workers(nodes(1, (4, 100, 60000), 50), each(10, 500, 500, 2000) + &pair(5, 5),
    EVERY, [0; 4])]
#[case::node_region(nodes(4, (4, 500, 1000), 0), sharing("off_heap_node_mb", 600),
    PACKING, [4, 1, 40, 680])]
#[case::worker_region(nodes(4, (4, 500, 1000), 0), sharing("off_heap_worker_mb", 400),
    PACKING, [4, 2, 40, 1680])]
#[case::heap_region(nodes(4, (4, 500, 1000), 0), sharing("heap_mb", 450),
    PACKING, [4, 2, 40, 1880])]
#[case::three_regions(nodes(4, (4, 500, 2000), 0), chain(""), PACKING, [1, 1, 80, 1860])]
#[case::three_regions_executors_apart(nodes(4, (4, 500, 2000), 0), chain("one_executor_per_worker = true\n"),
    &[RESOURCE_AWARE], [8, 2, 80, 3560])]
#[case::three_regions_components_apart(nodes(4, (4, 500, 2000), 0), chain("one_component_per_worker = true\n"),
    &[RESOURCE_AWARE, PROXIMITY], [4, 1, 80, 1860])]
#[case::cycle(one_node(), cycle(), EVERY, [1, 1, 60, 768])]
fn a_topology_is_charged(
    #[case] cluster: String,
    #[case] topology: String,
    #[case] strategies: &[&str],
    #[case] expected: [u64; 4],
) {
    for flags in strategies {
        let scheduled = schedule(&cluster, &[&topology], flags);
        let [cpu, memory] = scheduled.charged();
        let (workers, nodes) = (scheduled.workers().len() as u64, scheduled.nodes().len() as u64);
        assert_eq!([workers, nodes, cpu, memory], expected, "{flags}");
        assert_eq!(scheduled.run.code, if workers == 0 { 3 } else { 0 }, "{flags}");
    }
}

#[test]
fn the_minimum_cpu_leaves_room_for_two_of_three() {
    let topology = each(10, 500, 500, 8192) + &pair(1, 1);
    for flags in EVERY {
        let scheduled = schedule(&nodes(1, (4, 100, 60000), 40), &[topology.as_str(); 3], flags);
        assert_eq!((scheduled.workers().len(), scheduled.charged()), (2, [80, 4000]), "{flags}");
        scheduled.run.exits(3);
    }
}

#[test]
fn each_worker_gets_one_acker() {
    for flags in EVERY {
        let scheduled = schedule(&one_node(), &[&spout(12)], flags);
        let layout = scheduled.layout();
        assert!(layout.iter().all(|worker| worker.contains("__acker*1")), "{flags}: {layout:?}");
        assert_eq!((layout.len(), scheduled.charged()), (3, [150, 1920]), "{flags}");
    }
}

#[rstest]
#[case::spread_evenly("ackers = 4\n", 8, &["n1 __acker*2 s*4", "n1 __acker*2 s*4"])]
#[case::no_heap_beside_executors("ackers = 2\nacker.heap_mb = 100\ndefaults.heap_mb = 700\n", 1,
    &["n1 s*1", "n1 __acker*2"])]
#[case::at_least_one("acker.heap_mb = 100\ndefaults.heap_mb = 700\n", 1, &["n1 s*1", "n1 __acker*1"])]
fn ackers_join_workers_or_get_their_own(
    #[case] keys: &str,
    #[case] executors: u32,
    #[case] expected: &[&str],
    #[values(RESOURCE_AWARE, ROUND_ROBIN)] flags: &str,
) {
    let topology = keys.to_owned() + &spout(executors);
    assert_eq!(schedule(&one_node(), &[&topology], flags).layout(), expected);
}
