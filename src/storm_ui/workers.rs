//! Where one topology's executors run.

use std::collections::BTreeMap;

use super::answers::ComponentRow;
use super::nodes::Nodes;
use super::survey::Surveyed;
use crate::model::{Status, TopologyPlacement, Worker};
use crate::wording::counted;

/// A host and a port.
type Slot<'s> = (&'s str, u16);

pub(super) fn placement(
    surveyed: &Surveyed,
    nodes: &Nodes<'_>,
    notices: &mut Vec<String>,
) -> TopologyPlacement {
    let Surveyed { listed, page, .. } = surveyed;
    let supervisors: BTreeMap<Slot<'_>, &str> =
        page.workers.iter().map(|it| ((&*it.host, it.port), &*it.supervisor_id)).collect();
    let mut workers: BTreeMap<(String, u16), BTreeMap<String, Vec<u32>>> = BTreeMap::new();
    let mut missing = 0;
    for row in page.spouts.iter().chain(&page.bolts).filter(|row| super::is_carried(&row.id)) {
        let executors = row.executors.count().unwrap_or(0);
        let located = slots_of(surveyed, row, executors as usize).into_iter().filter_map(|slot| {
            Some((nodes.name(slot.0, supervisors.get(&slot).copied())?, slot.1))
        });
        missing += executors as usize;
        for (number, slot) in (0..executors).zip(located) {
            workers.entry(slot).or_default().entry(row.id.clone()).or_default().push(number);
            missing -= 1;
        }
    }
    let status = match missing {
        _ if workers.is_empty() => Status::Unplaced,
        0 => Status::Placed,
        _ => Status::Degraded,
    };
    if missing > 0 {
        let missing = counted(missing, "executor");
        notices.push(format!(
            "`{}` is {status}: the UI shows no live worker for {missing}",
            listed.name
        ));
    }
    let workers =
        workers.into_iter().map(|((node, port), executors)| Worker::new(node, port, executors));
    TopologyPlacement::new(&listed.name, status, workers.collect())
}

/// The slot of each executor, in the order of their tasks as far as that is known.
fn slots_of<'s>(surveyed: &'s Surveyed, row: &ComponentRow, executors: usize) -> Vec<Slot<'s>> {
    let pages = surveyed.components.get(&row.id).into_iter();
    let mut heard: Vec<_> = pages.flat_map(|page| &page.executor_stats).collect();
    heard.sort_by_key(|executor| executor.first_task());
    let heard: Vec<Slot<'_>> = heard.into_iter().map(|it| (&*it.host, it.port)).collect();
    // Executors that have sent no heartbeat yet show only in their workers' counts of tasks.
    let tasks = row.tasks.count().map_or(executors, |tasks| tasks as usize);
    if heard.len() >= executors || !tasks.is_multiple_of(executors) || tasks == 0 {
        return heard;
    }
    let assigned = surveyed.page.workers.iter().flat_map(|worker| {
        let here = worker.component_num_tasks.get(&row.id).and_then(|it| it.count()).unwrap_or(0);
        std::iter::repeat_n((&*worker.host, worker.port), here as usize / (tasks / executors))
    });
    let assigned: Vec<Slot<'_>> = assigned.take(executors).collect();
    if assigned.len() > heard.len() { assigned } else { heard }
}
