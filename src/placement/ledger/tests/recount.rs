//! Any sequence of calls leaves the ledger equal to a recount made without its code.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::NodeState;
use crate::placement::LedgerError;
use crate::placement::draft::{Draft, DraftWorker};

#[derive(Clone, Debug)]
enum Call {
    Assign(TopologyId, Slot, Vec<Executor>),
    Merge(TopologyId, Slot, Executor),
    /// Frees the executor at this position among all that are placed.
    FreeExecutor(usize),
    FreeSlots(Vec<Slot>),
    FreeNode(NodeId),
    FreeTopology(TopologyId),
    SetState(NodeId, NodeState),
    Commit(TopologyId, Draft),
}

/// The slot of each placed executor.
type Seats = BTreeMap<(TopologyId, Executor), Slot>;

/// Each range runs one past what exists.
fn any_call() -> impl Strategy<Value = Call> {
    let id = || prop_oneof![9 => 0..2_u32, 1 => Just(2)].prop_map(TopologyId);
    let node = || (0..=NODES).prop_map(NodeId::at);
    let slot = || (node(), 6700..6705_u16).prop_map(|(node, port)| Slot::new(node, port));
    let one = || (0..=ACKER, 0..4_u32).prop_map(|(part, number)| executor(part, number));
    let state = prop_oneof![3 => Just(NodeState::Active), 1 => Just(NodeState::Dead)];
    let worker = (node(), vec((0..ACKER, 1..3_u32), 1..3)).prop_map(|(node, counts)| DraftWorker {
        node,
        counts: counts.into_iter().collect(),
        leads: Default::default(),
    });
    prop_oneof![
        8 => (id(), slot(), vec(one(), 0..4)).prop_map(|(t, s, e)| Call::Assign(t, s, e)),
        8 => (id(), slot(), one()).prop_map(|(t, s, e)| Call::Merge(t, s, e)),
        3 => (0..12_usize).prop_map(Call::FreeExecutor),
        2 => vec(slot(), 0..3).prop_map(Call::FreeSlots),
        1 => node().prop_map(Call::FreeNode),
        1 => id().prop_map(Call::FreeTopology),
        1 => (node(), state).prop_map(|(node, state)| Call::SetState(node, state)),
        3 => (id(), vec(worker, 0..4)).prop_map(|(t, w)| Call::Commit(t, Draft::new(w))),
    ]
}

/// Makes the call, and if it succeeds, the same change to `seats`.
fn apply(call: Call, ledger: &mut Ledger, seats: &mut Seats) -> Result<(), LedgerError> {
    match call {
        Call::Assign(id, slot, executors) => {
            ledger.assign(id, slot, executors.iter().copied())?;
            executors.into_iter().for_each(|e| assert_eq!(seats.insert((id, e), slot), None));
        }
        Call::Merge(id, slot, executor) => {
            ledger.merge(id, slot, executor)?;
            assert_eq!(seats.insert((id, executor), slot), None);
        }
        Call::FreeExecutor(position) => {
            if let Some((&(id, executor), &slot)) = seats.iter().nth(position) {
                ledger.free_executor(id, slot, executor).unwrap();
                seats.remove(&(id, executor));
            }
        }
        Call::FreeSlots(slots) => {
            ledger.free_slots(slots.iter().copied())?;
            seats.retain(|_, slot| !slots.contains(slot));
        }
        Call::FreeNode(node) => {
            ledger.free_node(node)?;
            seats.retain(|_, slot| slot.node != node);
        }
        Call::FreeTopology(id) => {
            ledger.free_topology(id)?;
            seats.retain(|(holder, _), _| *holder != id);
        }
        Call::SetState(node, state) => ledger.set_state(node, state)?,
        Call::Commit(id, draft) => {
            ledger.commit(&[(id, &draft)])?;
            assert_eq!(sorted_counts(&draft_of(ledger, id)), sorted_counts(&draft));
            seats.retain(|(holder, _), _| *holder != id);
            seats.extend(seats_of(ledger, id));
            let settled = snapshot(ledger);
            ledger.commit(&[(id, &draft)]).unwrap();
            assert_eq!(snapshot(ledger), settled, "committing again moved something");
        }
    }
    Ok(())
}

fn sorted_counts(draft: &Draft) -> Vec<impl Ord + std::fmt::Debug + use<>> {
    let mut counts: Vec<_> = draft.workers().iter().map(|w| (w.node, w.counts.clone())).collect();
    counts.sort();
    counts
}

fn seats_of(ledger: &Ledger, id: TopologyId) -> Seats {
    let mut seats = Seats::new();
    for worker in ledger.workers_of(id) {
        let slot = Slot::new(ledger.cluster().node_id(&worker.node).unwrap(), worker.port);
        for (name, numbers) in worker.executors {
            let component = ledger.topology(id).unwrap().component_id(&name).unwrap();
            for number in numbers {
                assert_eq!(seats.insert((id, Executor::new(component, number)), slot), None);
            }
        }
    }
    seats
}

/// The parts of the executors in each of a node's slots, and who holds it.
fn workers_on(node: NodeId, seats: &Seats) -> BTreeMap<u16, (TopologyId, Vec<usize>)> {
    let mut workers = BTreeMap::new();
    for (&(id, executor), slot) in seats.iter().filter(|(_, slot)| slot.node == node) {
        let (holder, parts) = workers.entry(slot.port).or_insert((id, Vec::new()));
        assert_eq!(*holder, id, "two topologies in one slot");
        parts.push(executor.component.index());
    }
    workers
}

fn check_node(ledger: &Ledger, node: NodeId, seats: &Seats) {
    let workers = workers_on(node, seats);
    let mut left = ledger.capacity(node).unwrap();
    let mut sharers = BTreeSet::new();
    for (id, parts) in workers.values() {
        let spec = ledger.topology(*id).unwrap().spec();
        let sum = |amount: fn(&Request) -> Amount| -> Amount {
            let request = |part: &usize| spec.components.get(*part).map(|c| &c.request);
            parts.iter().map(|part| amount(request(part).unwrap_or(&spec.acker))).sum()
        };
        let mut heap = sum(|request| request.heap_mb);
        if parts.contains(&SINK) || parts.contains(&MODEL) {
            let shared = &spec.shared_memory[0];
            heap += shared.heap_mb;
            left.memory_mb -= shared.off_heap_worker_mb;
            left.memory_mb -= shared.off_heap_node_mb * u32::from(sharers.insert(id));
        }
        assert!(heap <= spec.max_worker_heap_mb);
        left.cpu -= sum(|request| request.cpu).max(MIN_CPU);
        left.memory_mb -= heap + sum(|request| request.off_heap_mb);
        *left.custom.get_mut("gpu").unwrap() -= sum(|r| r.custom.values().copied().sum());
    }
    assert!(left.cpu.min(left.memory_mb).min(left.custom("gpu")) >= Amount::ZERO);
    assert_eq!(ledger.room().free(node).to_resources(ledger.cluster()), left);
    assert_eq!(ledger.room().free(node).slots, 4 - workers.len() as i64);
    assert_eq!(ledger.slots(node).unwrap().used, workers.len());
    let holders: BTreeSet<TopologyId> = workers.values().map(|&(id, _)| id).collect();
    assert_eq!(ledger.room().tenants(node) as usize, holders.len());
    assert_eq!(ledger.topologies_on(node).unwrap(), Vec::from_iter(holders));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_ledger_equals_a_recount(calls in vec(any_call(), 0..80)) {
        let (mut ledger, ids) = setup();
        let mut seats = Seats::new();
        for call in calls {
            let before = snapshot(&ledger);
            if apply(call, &mut ledger, &mut seats).is_err() {
                prop_assert_eq!(snapshot(&ledger), before);
            }
            let booked: Seats = ids.iter().flat_map(|&id| seats_of(&ledger, id)).collect();
            prop_assert_eq!(&booked, &seats);
            ledger.cluster().node_ids().for_each(|node| check_node(&ledger, node, &seats));
            prop_assert_eq!(ledger.room().free_in_all().slots, ledger.live_slots().free as i64);
        }
    }
}
