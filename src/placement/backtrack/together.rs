//! The exhaustive search over several topologies at once.

use rustc_hash::FxHashSet;

use super::exhaustive::{Exhaustive, Progress};
use super::symmetry::Lineup;
use super::{Steps, finish, hardest_first};
use crate::placement::bundle::Bundle;
use crate::placement::draft::Draft;
use crate::placement::job::Job;
use crate::placement::room::Room;
use crate::placement::shape::Shape;
use crate::placement::shortfall::Shortfall;
use crate::placement::sketch::Sketch;
use crate::placement::terms::{Leniency, Terms};

/// Beyond any of these the search could not get far, so it is not begun.
const MOST_TOPOLOGIES: usize = 12;
const MOST_EXECUTORS: u32 = 256;
const MOST_NODES: usize = 256;

/// Places all of a few small topologies, where packing them one by one leaves some out.
///
/// Gives one draft for each shape, and leaves the room as it was. `None` proves nothing.
pub(crate) fn together(
    shapes: &[&Shape],
    room: &mut Room,
    budget_steps: u64,
) -> Option<Vec<Draft>> {
    let executors = shapes.iter().flat_map(|shape| &shape.parts).map(|part| part.count);
    if shapes.len() > MOST_TOPOLOGIES
        || executors.fold(0, u32::saturating_add) > MOST_EXECUTORS
        || room.cluster().node_ids().len() > MOST_NODES
    {
        return None;
    }
    let mut steps = Steps::new(budget_steps);
    let has_preferences = shapes.iter().any(|shape| Leniency::ladder(shape).len() > 1);
    let even = has_preferences.then(|| {
        steps.lend(budget_steps / 4, |steps| in_any_order(shapes, room, Leniency::Even, steps))
    });
    let mut drafts =
        even.flatten().or_else(|| in_any_order(shapes, room, Leniency::Ignored, &mut steps))?;
    even_out_ackers(shapes, room, &mut drafts);
    Some(drafts)
}

/// Lets each topology go first in turn: an early bad choice can use up any number of steps.
fn in_any_order(
    shapes: &[&Shape],
    room: &Room,
    leniency: Leniency,
    steps: &mut Steps,
) -> Option<Vec<Draft>> {
    let mut order = shapes.to_vec();
    for first in 0..shapes.len().max(1) {
        let share = steps.left() / (shapes.len() - first).max(1) as u64;
        let (found, finished) = steps
            .lend(share, |steps| (in_order(&order, room, leniency, steps), !steps.are_spent()));
        if let Some(mut drafts) = found {
            drafts.rotate_right(first);
            return Some(drafts);
        }
        if finished {
            break;
        }
        order.rotate_left(1);
    }
    None
}

/// Tries each placement of the first topology until the rest fit beside it. Recurses by topology.
fn in_order(
    shapes: &[&Shape],
    room: &Room,
    leniency: Leniency,
    steps: &mut Steps,
) -> Option<Vec<Draft>> {
    let Some((&shape, rest)) = shapes.split_first() else {
        return Some(Vec::new());
    };
    steps.spend(room.cluster().node_ids().len() * shapes.len() * 8);
    if is_counted_out(shapes, room) {
        return None;
    }
    let job = Job::new(shape, room);
    let (mut beside, mut tried) = (room.clone(), FxHashSet::default());
    for scope in job.scopes() {
        let terms = job.terms_in(&scope, leniency);
        let sketch = job.sketch(&terms);
        let (lineup, order) = (Lineup::new(&sketch, &scope.nodes, shapes), hardest_first(&sketch));
        let mut search = Exhaustive::new(sketch, &lineup, order);
        while search.advance(steps) == Progress::Found {
            let draft = search.sketch().to_draft();
            steps.spend(draft.workers().len() * 4);
            // The rest see only what is taken of each node, not how it is laid out in workers.
            let taken = draft.charges(shape).map(|(node, charge)| {
                let custom = (0..shape.custom_names.len()).map(|column| charge.custom(column));
                (node, charge.cpu, charge.memory, charge.slots, custom.collect::<Vec<_>>())
            });
            if !tried.insert(taken.collect::<Vec<_>>()) {
                continue;
            }
            beside.reserve(shape, &draft);
            if let Some(mut drafts) = in_order(rest, &beside, leniency, steps) {
                drafts.insert(0, draft);
                return Some(drafts);
            }
            beside.release(shape, &draft);
        }
    }
    None
}

fn is_counted_out(shapes: &[&Shape], room: &Room) -> bool {
    let mut demand = Bundle::default();
    shapes.iter().for_each(|shape| demand += &shape.demand());
    !room.free_in_all().covers(&demand)
        || shapes.iter().any(|shape| {
            let job = Job::new(shape, room);
            job.scopes().iter().all(|scope| {
                let terms = job.terms_in(scope, Leniency::Ignored);
                Shortfall::find(&job, &mut job.sketch(&terms), &scope.nodes).is_some()
            })
        })
}

/// Evens out each topology's ackers in the room that the others leave.
pub(super) fn even_out_ackers(shapes: &[&Shape], room: &mut Room, drafts: &mut [Draft]) {
    shapes.iter().zip(&*drafts).for_each(|(shape, draft)| room.reserve(shape, draft));
    for (shape, draft) in shapes.iter().zip(&mut *drafts) {
        room.release(shape, draft);
        let terms = Terms::keeping(shape, room, draft);
        let mut sketch = Sketch::new(shape, room, &terms);
        draft.workers().iter().for_each(|worker| _ = sketch.insert(worker));
        *draft = finish(&sketch, 0);
        room.reserve(shape, draft);
    }
    shapes.iter().zip(&*drafts).for_each(|(shape, draft)| room.release(shape, draft));
}
