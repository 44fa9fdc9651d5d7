use super::*;
use crate::placement::LedgerError;
use crate::placement::draft::{Draft, DraftWorker};

fn worker(node: usize, counts: &[(usize, u32)]) -> DraftWorker {
    let counts = counts.iter().copied().collect();
    DraftWorker { node: NodeId::at(node), counts, leads: Default::default() }
}

fn leading(mut worker: DraftWorker) -> DraftWorker {
    worker.leads.push(SINK as u32);
    worker
}

fn commit(ledger: &mut Ledger, id: TopologyId, workers: Vec<DraftWorker>) -> Vec<String> {
    ledger.commit(&[(id, &Draft::new(workers))]).unwrap();
    let line = |worker: &Worker| format!("{}:{} {:?}", worker.node, worker.port, worker.executors);
    ledger.workers_of(id).iter().map(|worker| line(worker).replace('"', "")).collect()
}

#[test]
fn new_workers_take_the_lowest_free_ports_and_leads_get_executor_zero() {
    let (mut ledger, [a, b]) = setup();
    ledger.assign(a, slot(0, 1), [executor(SOURCE, 0)]).unwrap();
    let draft =
        vec![worker(0, &[(SINK, 1)]), worker(0, &[(SOURCE, 2)]), leading(worker(1, &[(SINK, 2)]))];
    let expected = [
        "n0:6700 {__acker: [0], sink: [1]}",
        "n0:6702 {__acker: [1], source: [0, 1]}",
        "n1:6700 {__acker: [2], sink: [0, 2]}",
    ];
    assert_eq!(commit(&mut ledger, b, draft.clone()), expected);
    assert_eq!(draft_of(&ledger, b), Draft::new(draft));
}

#[test]
fn kept_workers_stay_and_changed_ones_keep_what_they_can() {
    let (mut ledger, [_, b]) = setup();
    let sources = |numbers: &[u32], acker| -> Vec<Executor> {
        numbers.iter().map(|&n| executor(SOURCE, n)).chain([executor(ACKER, acker)]).collect()
    };
    ledger.assign(b, slot(0, 1), sources(&[0], 0)).unwrap();
    ledger.assign(b, slot(0, 2), sources(&[3, 5, 7], 9)).unwrap();
    ledger.assign(b, slot(0, 3), sources(&[2, 6], 70_000)).unwrap();
    let draft = [(0, 4), (0, 2), (1, 1)].map(|(node, count)| worker(node, &[(SOURCE, count)]));
    let expected = [
        "n0:6702 {__acker: [9], source: [0, 3, 5, 7]}",
        "n0:6703 {__acker: [70000], source: [2, 6]}",
        "n1:6700 {__acker: [0], source: [1]}",
    ];
    assert_eq!(commit(&mut ledger, b, draft.into()), expected);
}

#[test]
fn a_lead_moves_without_disturbing_other_numbers() {
    let (mut ledger, [a, _]) = setup();
    let sinks = |node| worker(node, &[(SINK, 2)]);
    commit(&mut ledger, a, vec![leading(sinks(0)), sinks(1)]);
    let moved = commit(&mut ledger, a, vec![sinks(0), leading(sinks(1))]);
    assert_eq!(moved, ["n0:6700 {sink: [1, 3]}", "n1:6700 {sink: [0, 2]}"]);
}

#[test]
fn numbers_beyond_the_count_are_replaced_in_place() {
    let (mut ledger, [a, _]) = setup();
    ledger.adopt(a, slot(0, 3), vec![executor(SOURCE, 4), executor(SOURCE, 11)]).unwrap();
    let draft = draft_of(&ledger, a).into_workers();
    assert_eq!(commit(&mut ledger, a, draft), ["n0:6703 {source: [0, 4]}"]);
}

#[test]
fn an_overfull_node_keeps_its_workers_but_takes_no_more() {
    let (mut ledger, [a, _]) = setup();
    ledger.adopt(a, slot(0, 0), (0..4).map(|number| executor(SINK, number)).collect()).unwrap();
    let mut draft = draft_of(&ledger, a).into_workers();
    assert_eq!(commit(&mut ledger, a, draft.clone()), ["n0:6700 {sink: [0, 1, 2, 3]}"]);
    draft.push(worker(0, &[(SOURCE, 1)]));
    let short = LedgerError::ShortOfCpu { node: "n0".to_owned(), short: Amount::whole(65) };
    assert_eq!(ledger.commit(&[(a, &Draft::new(draft))]), Err(short));
}
