use rstest::rstest;
use serde_json::json;

use super::Case;

#[test]
fn utilisation_is_over_live_nodes() {
    let topology = "spouts = [{ id = 'a', parallelism = 3, resources = { gpu = 0.5 }, tolerations = ['gpu'] }]";
    let result = Case::single(topology, "gpu:6700 a=0,1 __acker=0; gpu:6701 a=2 __acker=1").json(0);
    let expected = json!({
        "cpu": { "used": 55, "total": 700 },
        "memory_mb": { "used": 640, "total": 14336 },
        "slots": { "used": 2, "total": 36 },
        "nodes": { "used": 1, "total": 7 },
        "racks": { "used": 1, "total": 3 },
        "resources": { "gpu": { "used": 1.5, "total": 2 } },
    });
    assert_eq!(result["summary"]["utilisation"], expected);
}

/// A worker of `a` and its acker needs 60 CPU and 256 MB; one of `b` needs 20 CPU and 628 MB. The
/// two together fill `full`, so only `spare` can strand anything.
#[rstest]
#[case::fits_a(60, 256, 1, false)]
#[case::fits_b(20, 628, 1, false)]
#[case::no_slot(400, 4096, 0, true)]
#[case::no_cpu(19, 4096, 1, true)]
#[case::no_memory(400, 255, 1, true)]
#[case::enough_of_each_but_for_neither(59, 627, 1, true)]
fn capacity_is_stranded_where_no_worker_can_start(
    #[case] cpu: u32,
    #[case] memory_mb: u32,
    #[case] slots: u32,
    #[case] is_stranded: bool,
) {
    let cluster = format!(
        "nodes = [{{ hosts = 'full', cpu = 70, memory_mb = 756, slots = 2 }},
          {{ hosts = 'dead', cpu = 1, memory_mb = 1, slots = 1, state = 'dead' }},
          {{ hosts = 'spare', cpu = {cpu}, memory_mb = {memory_mb}, slots = {slots} }}]"
    );
    let topology = "spouts = [{ id = 'a', cpu = 50 }, { id = 'b', heap_mb = 500 }]";
    let result = Case::single(topology, "full:6700 a=0 b=0 __acker=0").cluster(&cluster).json(0);
    let (cpu, memory_mb, nodes) = if is_stranded { (cpu, memory_mb, 2) } else { (0, 0, 1) };
    let expected = json!({ "cpu": cpu, "memory_mb": memory_mb, "nodes": nodes });
    assert_eq!(result["summary"]["stranded"], expected);
}
