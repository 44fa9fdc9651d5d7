use rstest::rstest;

use super::*;
use crate::model::NodeState;
use crate::placement::LedgerError;

#[test]
fn slots_are_counted_as_workers_come_and_go() {
    let (mut ledger, [a, b]) = setup();
    let node = NodeId::at(0);
    for (offset, topology, free) in [(0, a, 3), (1, a, 2), (2, b, 1), (3, b, 0)] {
        ledger.assign(topology, slot(0, offset), [executor(SOURCE, offset.into())]).unwrap();
        let slots = ledger.slots(node).unwrap();
        assert_eq!((slots.free, slots.used, slots.total), (free, 4 - free, 4));
    }
    assert_eq!(ledger.topologies_on(node), Ok(vec![a, b]));
    ledger.free_node(node).unwrap();
    assert_eq!(ledger.slots(node).unwrap().free, 4);
    assert_eq!(ledger.topologies_on(node), Ok(vec![]));
}

#[test]
fn a_dead_node_offers_nothing_but_can_be_freed() {
    let (mut ledger, [a, _]) = setup();
    let node = NodeId::at(0);
    ledger.assign(a, slot(0, 0), [executor(SINK, 0), executor(SINK, 1)]).unwrap();
    ledger.set_state(node, NodeState::Dead).unwrap();
    let slots = ledger.slots(node).unwrap();
    assert_eq!((slots.free, slots.used, ledger.live_slots().total), (0, 1, 12));
    assert_eq!(ledger.available(node).unwrap().cpu, Amount::ZERO);
    ledger.free_executor(a, slot(0, 0), executor(SINK, 0)).unwrap();
    ledger.free_slot(slot(0, 0)).unwrap();
    ledger.set_state(node, NodeState::Active).unwrap();
    assert_eq!(snapshot(&ledger), snapshot(&setup().0));
}

type Call = fn(&mut Ledger, TopologyId) -> Result<(), LedgerError>;

#[rstest]
#[case::dead_node(|l: &mut Ledger, a| l.assign(a, slot(2, 0), [executor(SOURCE, 1)]),
    r#"node "n2" is dead"#)]
#[case::foreign_slot(|l: &mut Ledger, a| l.merge(a, slot(1, 0), executor(SOURCE, 1)),
    r#"slot "n1:6700" belongs to topology "b""#)]
#[case::own_slot(|l: &mut Ledger, a| l.assign(a, slot(0, 0), [executor(SOURCE, 1)]),
    r#"slot "n0:6700" already holds a worker of this topology"#)]
#[case::unknown_port(|l: &mut Ledger, _| l.free_slots([slot(0, 0), slot(0, 4)]),
    r#"there is no slot "n0:6704""#)]
#[case::unknown_node(|l: &mut Ledger, _| l.free_node(NodeId::at(NODES)),
    "the node is not in this cluster")]
#[case::unknown_topology(|l: &mut Ledger, _| l.free_topology(TopologyId(2)),
    "the topology is not registered with this ledger")]
#[case::unknown_component(|l: &mut Ledger, a| l.merge(a, slot(0, 0), executor(4, 0)),
    r#"the component is not in topology "a""#)]
#[case::unknown_executor(|l: &mut Ledger, a| l.merge(a, slot(0, 0), executor(SOURCE, 8)),
    r#"there is no executor "source[8]": its component has 8, numbered from 0"#)]
#[case::placed(|l: &mut Ledger, a| l.assign(a, slot(1, 1), [executor(SINK, 0)]),
    r#"executor "sink[0]" is already placed"#)]
#[case::listed_twice(|l: &mut Ledger, a| l.assign(a, slot(0, 1), [executor(SOURCE, 1); 2]),
    r#"executor "source[1]" is already placed"#)]
#[case::empty(|l: &mut Ledger, a| l.assign(a, slot(0, 1), []),
    "a worker needs at least one executor")]
#[case::not_there(|l: &mut Ledger, a| l.free_executor(a, slot(0, 0), executor(SINK, 3)),
    r#"executor "sink[3]" is not in slot "n0:6700""#)]
#[case::already_free(|l: &mut Ledger, _| l.free_slot(slot(0, 1)),
    r#"slot "n0:6701" is already free"#)]
#[case::heap(|l: &mut Ledger, a| l.assign(a, slot(0, 1), (0..7).map(|n| executor(SOURCE, n))),
    r#"the worker in "n0:6701" would hold 896 MB of heap, over the cap of 768 MB"#)]
#[case::minimum_cpu(|l: &mut Ledger, a| l.assign(a, slot(0, 1), [executor(SOURCE, 0)]),
    r#"node "n0" is 5 CPU short"#)]
#[case::memory(|l: &mut Ledger, a| l.assign(a, slot(1, 1), [executor(MODEL, 0)]),
    r#"node "n1" is 200 MB of memory short"#)]
#[case::custom(|l: &mut Ledger, a| l.assign(a, slot(3, 0), [0, 1].map(|n| executor(MODEL, n))),
    r#"node "n3" is 0.2 "gpu" short"#)]
fn a_refused_call_says_why_and_changes_nothing(#[case] call: Call, #[case] message: &str) {
    let (mut ledger, [a, b]) = setup();
    ledger.assign(a, slot(0, 0), (0..3).map(|number| executor(SINK, number))).unwrap();
    ledger.assign(b, slot(1, 0), [executor(MODEL, 0)]).unwrap();
    ledger.set_state(NodeId::at(2), NodeState::Dead).unwrap();
    let before = snapshot(&ledger);
    assert_eq!(call(&mut ledger, a).unwrap_err().to_string(), message);
    assert_eq!(snapshot(&ledger), before);
}
