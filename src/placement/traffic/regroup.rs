//! Places a few small topologies afresh together, so that one can give way to another.

use super::construct::Traffic;
use super::improve::{Pass, Placed, polish};
use super::merit::Merit;
use super::prices::Prices;
use super::style::Style;
use crate::placement::dice::Dice;
use crate::placement::draft::Draft;
use crate::placement::placer;
use crate::placement::room::Room;
use crate::placement::terms::Terms;

const GROUP: usize = 3;
/// Larger topologies gain little from a neighbour's nodes, and take long to place again.
const MOST_EXECUTORS: u32 = 48;

/// Tries random groups until `budget` executors have been placed again. A group's new placement
/// stays if its total is better.
pub(crate) fn regroup(
    all: &mut [Placed<'_>],
    room: &mut Room,
    budget: u32,
    pass: Pass,
    mut dice: Dice,
) {
    let size = |placed: &Placed<'_>| placed.shape.topology.executors();
    let mut small: Vec<&mut Placed<'_>> =
        all.iter_mut().filter(|p| size(p) <= MOST_EXECUTORS).collect();
    let mut spent = 0;
    while spent < budget && small.iter().any(|placed| !placed.is_perfect(room.cluster())) {
        let members = GROUP.min(small.len());
        for index in 0..members {
            let other = index + dice.below(small.len() - index);
            small.swap(index, other);
        }
        spent += small[..members].iter().map(|placed| size(placed)).sum::<u32>();
        try_group(&mut small[..members], room, pass, &mut dice);
    }
}

fn try_group(group: &mut [&mut Placed<'_>], room: &mut Room, pass: Pass, dice: &mut Dice) {
    group.iter().for_each(|placed| room.release(placed.shape, placed.draft));
    let mut drafts: Vec<Draft> = Vec::new();
    for placed in group.iter() {
        let style = Style { wanders: true, ..Style::default() }.varied(dice.fork());
        let built =
            placer::attempt(placed.shape, room, &Traffic { affinity: placed.affinity, style });
        let Some(draft) = built.map(|draft| placed.affinity.with_leads(draft)) else { break };
        room.reserve(placed.shape, &draft);
        drafts.push(draft);
    }
    let whole = drafts.len() == group.len();
    if whole {
        let rivals =
            group.iter().zip(&mut drafts).map(|(placed, draft)| Placed { draft, ..**placed });
        polish(&mut rivals.collect::<Vec<_>>(), room, pass, dice.fork());
    }
    group.iter().zip(&drafts).for_each(|(placed, draft)| room.release(placed.shape, draft));
    if whole && is_better(group, &drafts, room) {
        group.iter_mut().zip(drafts).for_each(|(placed, draft)| *placed.draft = draft);
    }
    group.iter().for_each(|placed| room.reserve(placed.shape, placed.draft));
}

fn is_better(group: &[&mut Placed<'_>], drafts: &[Draft], room: &Room) -> bool {
    let (mut before, mut after) = (Merit::default(), Merit::default());
    for (placed, draft) in group.iter().zip(drafts) {
        let terms = |draft: &Draft| Terms::keeping(placed.shape, room, draft);
        if terms(placed.draft).is_stricter_than(&terms(draft)) {
            return false;
        }
        let prices = Prices::new(placed.shape, placed.draft);
        before += placed.merit(placed.draft.workers(), &prices, room.cluster());
        after += placed.merit(draft.workers(), &prices, room.cluster());
    }
    after.beats(before)
}
