//! Depth-first search over how many executors of each part each worker holds.
//!
//! Parts take turns. In its turn a part visits the nodes in order, and on each the workers that
//! are there and then new ones, taking as many executors as fit and one fewer on each return.
//! Taking an executor out never makes a placement invalid, so this meets every valid placement,
//! up to swapping equal workers or equal nodes.

use smallvec::SmallVec;

use super::Steps;
use super::symmetry::Lineup;
use crate::model::Amount;
use crate::placement::bounds::{joint_capacity, node_capacity, occupied, usable_cpu};
use crate::placement::sketch::Sketch;

/// A turn starts by checking the parts after it too, up to this many pairs of part and node.
const LOOKAHEAD: usize = 512;
/// The steps that one `node_capacity` is worth.
const CAPACITY_STEPS: usize = 3;

/// Where `advance` stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    /// The sketch is complete. Advancing again looks for another way.
    Found,
    Exhausted,
    OutOfSteps,
}

/// The worker whose count is decided next.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    /// Index into the order of parts.
    turn: usize,
    /// Index into the lineup.
    at: usize,
    /// Index into the node's open workers; one past them is a new worker.
    rank: usize,
    /// What this turn has put on the node so far.
    on_node: u32,
}

/// A count that has smaller ones still to try.
struct Choice {
    cursor: Cursor,
    count: u32,
    opened_worker: bool,
}

pub(super) struct Exhaustive<'a> {
    sketch: Sketch<'a>,
    lineup: &'a Lineup,
    order: Vec<usize>,
    /// Workers below this index were running, and have no twins.
    running: usize,
    /// By node of the lineup: the workers that may take more, oldest first.
    open: Vec<SmallVec<[usize; 4]>>,
    /// By turn begun, then by node: the most that this node and those after it can take.
    room_from: Vec<Vec<u64>>,
    choices: Vec<Choice>,
    /// `None` at a dead end.
    cursor: Option<Cursor>,
}

impl<'a> Exhaustive<'a> {
    /// `order` lists every part that the sketch has left.
    pub fn new(sketch: Sketch<'a>, lineup: &'a Lineup, order: Vec<usize>) -> Self {
        let unsealed = |&node| {
            occupied(&sketch, node).filter(|(_, worker)| !worker.sealed).map(|(at, _)| at).collect()
        };
        Self {
            open: lineup.nodes.iter().map(unsealed).collect(),
            running: sketch.workers().len(),
            sketch,
            lineup,
            order,
            room_from: Vec::new(),
            choices: Vec::new(),
            cursor: Some(Cursor::default()),
        }
    }

    pub fn sketch(&self) -> &Sketch<'a> {
        &self.sketch
    }

    pub fn advance(&mut self, steps: &mut Steps) -> Progress {
        while !steps.are_spent() {
            steps.spend(1);
            self.cursor = match self.cursor {
                Some(cursor) if cursor.turn == self.order.len() => {
                    self.cursor = None;
                    return Progress::Found;
                }
                Some(cursor) => self.go_on(cursor, steps),
                None => match self.choices.pop() {
                    Some(choice) => Some(self.take_one_fewer(&choice)),
                    None => return Progress::Exhausted,
                },
            };
        }
        Progress::OutOfSteps
    }

    fn go_on(&mut self, cursor: Cursor, steps: &mut Steps) -> Option<Cursor> {
        let part = self.order[cursor.turn];
        let left = self.sketch.left(part);
        if left == 0 {
            return Some(Cursor { turn: cursor.turn + 1, ..Cursor::default() });
        }
        if self.room_from.len() == cursor.turn {
            let room_from = self.look_ahead(cursor.turn, steps)?;
            self.room_from.push(room_from);
        }
        if u64::from(left + cursor.on_node) > self.room_from[cursor.turn][cursor.at] {
            return None;
        }
        let worker = self.worker_at(cursor);
        let limit =
            left.min(self.twin_worker_limit(cursor, worker)).min(self.twin_node_limit(cursor));
        Some(self.take(cursor, self.sketch.most(worker, part, limit)))
    }

    fn take(&mut self, cursor: Cursor, count: u32) -> Cursor {
        let opened_worker = cursor.rank == self.open[cursor.at].len();
        if count > 0 {
            let worker = self.worker_at(cursor);
            self.sketch.add(worker, self.order[cursor.turn], count);
            if opened_worker {
                self.open[cursor.at].push(worker);
            }
            self.choices.push(Choice { cursor, count, opened_worker });
        } else if opened_worker {
            return Cursor { at: cursor.at + 1, rank: 0, on_node: 0, ..cursor };
        }
        Cursor { rank: cursor.rank + 1, on_node: cursor.on_node + count, ..cursor }
    }

    fn take_one_fewer(&mut self, choice: &Choice) -> Cursor {
        let Choice { cursor, count, opened_worker } = *choice;
        self.sketch.remove(self.open[cursor.at][cursor.rank], self.order[cursor.turn], count);
        if opened_worker {
            self.open[cursor.at].pop();
        }
        self.room_from.truncate(cursor.turn + 1);
        self.take(cursor, count - 1)
    }

    fn worker_at(&mut self, cursor: Cursor) -> usize {
        self.open[cursor.at].get(cursor.rank).copied().unwrap_or_else(|| {
            let site = self.sketch.site(self.lineup.nodes[cursor.at]);
            self.sketch.vacancy(site)
        })
    }

    /// A turn's entry in `room_from`, or `None` if a bound shows that what is left cannot fit.
    fn look_ahead(&mut self, turn: usize, steps: &mut Steps) -> Option<Vec<u64>> {
        let (sketch, nodes) = (&mut self.sketch, &self.lineup.nodes);
        let parts = &self.order[turn..];
        let checked = (LOOKAHEAD / nodes.len().max(1)).clamp(1, parts.len());
        let mut of_use = vec![checked < parts.len(); nodes.len()];
        let mut capacities = Vec::with_capacity(nodes.len());
        for &part in parts[..checked].iter().rev() {
            steps.spend(nodes.len() * CAPACITY_STEPS);
            capacities.clear();
            capacities.extend(nodes.iter().map(|&node| node_capacity(sketch, node, part)));
            if joint_capacity(sketch, nodes, &capacities, part) < sketch.left(part) {
                return None;
            }
            of_use.iter_mut().zip(&capacities).for_each(|(of_use, &most)| *of_use |= most > 0);
        }
        let (mut cpu, mut memory) = (Amount::ZERO, Amount::ZERO);
        for (&node, _) in nodes.iter().zip(of_use).filter(|&(_, of_use)| of_use) {
            cpu += usable_cpu(sketch, node);
            memory += sketch.free(node).memory;
        }
        for &part in parts {
            cpu -= sketch.shape.parts[part].cpu * sketch.left(part);
            memory -= sketch.shape.parts[part].memory * sketch.left(part);
        }
        let mut room_from = vec![0; nodes.len() + 1];
        for at in (0..nodes.len()).rev() {
            room_from[at] = room_from[at + 1] + u64::from(capacities[at]);
        }
        (cpu >= Amount::ZERO && memory >= Amount::ZERO).then_some(room_from)
    }

    /// Of two workers that were equal when the turn began, the later takes no more.
    fn twin_worker_limit(&self, cursor: Cursor, worker: usize) -> u32 {
        let part = self.order[cursor.turn];
        let before = cursor.rank.checked_sub(1).map(|rank| self.open[cursor.at][rank]);
        let twin = before.filter(|&before| {
            before.min(worker) >= self.running && self.were_equal(before, worker, part)
        });
        twin.map_or(u32::MAX, |twin| self.sketch.workers()[twin].counts.of(part))
    }

    /// Of two nodes that were equal when the turn began, the later takes no more.
    fn twin_node_limit(&self, cursor: Cursor) -> u32 {
        if !self.lineup.is_twin[cursor.at] {
            return u32::MAX;
        }
        let (part, workers) = (self.order[cursor.turn], self.sketch.workers());
        let older = |at: usize| {
            let has_others = move |&&worker: &&usize| {
                workers[worker].counts.iter().any(|(other, _)| other != part)
            };
            self.open[at].iter().filter(has_others)
        };
        let (before, here) = (older(cursor.at - 1), older(cursor.at));
        if before.clone().count() != here.clone().count()
            || !before.zip(here).all(|(&a, &b)| self.were_equal(a, b, part))
        {
            return u32::MAX;
        }
        let taken = self.open[cursor.at - 1].iter().map(|&worker| workers[worker].counts.of(part));
        taken.sum::<u32>() - cursor.on_node
    }

    fn were_equal(&self, a: usize, b: usize, part: usize) -> bool {
        let others = |worker: usize| {
            self.sketch.workers()[worker].counts.iter().filter(move |&(other, _)| other != part)
        };
        others(a).eq(others(b))
    }
}
