//! Finds the running workers that break a topology's rules as they now stand.

use std::collections::BTreeMap;

use super::draft::DraftWorker;
use super::room::Room;
use super::shape::Shape;
use super::sketch::Sketch;
use super::terms::{Leniency, Terms};

/// For each worker, whether it may stay, given those before it that do. Capacity is not judged.
pub(crate) fn obey_rules<'w>(
    shape: &Shape,
    room: &Room,
    workers: impl Iterator<Item = &'w DraftWorker> + Clone,
) -> Vec<bool> {
    let terms = Terms::new(shape, room, home(shape, room, workers.clone()), Leniency::Ignored);
    let mut sketch = Sketch::new(shape, room, &terms);
    let obeys = |worker: &DraftWorker| {
        if terms.excludes(shape, room, worker.node).is_some() {
            return false;
        }
        let site = sketch.site(worker.node);
        let index = sketch.open(site);
        for (part, count) in worker.counts.iter() {
            if sketch.check_rules(index, part, count).is_err() {
                let added = sketch.workers()[index].counts.clone();
                added.iter().for_each(|(part, count)| sketch.remove(index, part, count));
                return false;
            }
            sketch.add(index, part, count);
        }
        true
    };
    workers.map(obeys).collect()
}

/// For a topology that stays within one place: the place that has most of its workers.
fn home<'r, 'w>(
    shape: &Shape,
    room: &'r Room,
    workers: impl Iterator<Item = &'w DraftWorker>,
) -> Option<&'r str> {
    let domain = shape.rules().within_one.as_ref()?;
    let mut held: BTreeMap<&str, usize> = BTreeMap::new();
    for place in workers.filter_map(|worker| room.cluster().place_of(worker.node, domain)) {
        *held.entry(place).or_default() += 1;
    }
    held.into_iter().max_by_key(|&(_, workers)| workers).map(|(place, _)| place)
}
