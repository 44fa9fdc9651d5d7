//! Recounts what a plan promises, from its steps and the placements between them.

use std::collections::{BTreeMap, BTreeSet};

use rackwise::model::{ACKER, Ackers, Placement};
use rackwise::placement::{ViolationKind as Kind, verify};
use rackwise::scheduler::{Action, Outcome, Plan, Reason, Snapshot, Step};

type Executors = BTreeMap<String, Vec<u32>>;
type Executor<'a> = (&'a str, &'a str, u32);

/// The executors in each topology's slots.
fn slots(placement: &Placement) -> BTreeMap<(&str, &str, u16), &Executors> {
    let entries = placement.topologies.iter();
    entries
        .flat_map(|e| e.workers.iter().map(|w| ((&*e.name, &*w.node, w.port), &w.executors)))
        .collect()
}

fn each<'a>(topology: &'a str, held: &'a Executors) -> impl Iterator<Item = Executor<'a>> {
    held.iter().flat_map(move |(id, numbers)| numbers.iter().map(move |&n| (topology, &**id, n)))
}

fn cannot_stay(step: &Step) -> bool {
    use Reason::{NodeLost, NodeShrunk, Removed, RuleBroken};
    step.action != Action::Start
        && matches!(step.reason, NodeLost | NodeShrunk | Removed | RuleBroken)
}

pub fn check(snapshot: &Snapshot, outcome: &Outcome) {
    let plan = outcome.plan.as_ref().unwrap();
    assert_eq!(serde_json::from_str::<Plan>(&serde_json::to_string(plan).unwrap()).unwrap(), *plan);
    assert_eq!(plan.apply(snapshot).unwrap(), outcome.placement);

    let after = slots(&outcome.placement);
    let before = slots(&snapshot.running);
    let restarted = before.iter().filter(|(slot, held)| after.get(slot) != Some(held)).count();
    assert_eq!(plan.restarts.forced + plan.restarts.chosen, restarted);
    assert!(plan.waves.iter().skip(1).all(|wave| !wave.steps.iter().any(cannot_stay)));

    for wave in 1..=plan.waves.len() {
        let placement = plan.apply_waves(snapshot, wave).unwrap();
        let found = verify(&snapshot.cluster, &snapshot.topologies, &placement).err();
        for violation in found.iter().flat_map(|all| all.as_slice()) {
            let is_unsafe = matches!(
                violation.kind,
                Kind::OverCapacity { .. }
                    | Kind::SharedSlot { .. }
                    | Kind::RepeatedExecutors { .. }
                    | Kind::ExclusiveNodes { .. }
                    | Kind::MaxPerNode { .. }
            );
            assert!(!is_unsafe, "after wave {wave}: {violation}");
        }
    }
    check_peaks(snapshot, plan, &outcome.placement);
}

fn check_peaks(snapshot: &Snapshot, plan: &Plan, target: &Placement) {
    let is_counted = |&(name, id, _): &Executor| {
        let topology = snapshot.topologies.iter().find(|topology| topology.name() == name);
        id != ACKER || topology.unwrap().spec().ackers != Ackers::OnePerWorker
    };
    let wanted = slots(target).into_iter().flat_map(|((name, ..), held)| each(name, held));
    let wanted: BTreeSet<Executor> = wanted.filter(is_counted).collect();
    let (mut down, mut peaks) = (BTreeSet::new(), vec![0; plan.by_topology.len()]);
    for wave in &plan.waves {
        let stops = wave.steps.iter().filter(|step| !cannot_stay(step));
        down.extend(
            stops.flat_map(|s| each(&s.topology, &s.before)).filter(|e| wanted.contains(e)),
        );
        for (change, peak) in plan.by_topology.iter().zip(&mut peaks) {
            *peak = down.iter().filter(|executor| executor.0 == change.name).count().max(*peak);
        }
        for started in wave.steps.iter().flat_map(|step| each(&step.topology, &step.after)) {
            down.remove(&started);
        }
    }
    let recorded: Vec<usize> = plan.by_topology.iter().map(|own| own.peak_down as usize).collect();
    assert_eq!(recorded, peaks);
}
