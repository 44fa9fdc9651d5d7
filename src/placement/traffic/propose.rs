//! Draws the exchanges that annealing tries. Most bring an executor to one that it talks to.

use super::board::{Board, Exchange};
use crate::model::Amount;
use crate::placement::dice::Dice;

/// The size of the table from which streams are drawn by weight, for each column.
const DRAWS_PER_COLUMN: usize = 16;
/// How often an overfull worker may push something back before the exchange is given up.
const PUSHES: usize = 5;

/// How often each kind of exchange is drawn. Results change little with these.
mod percent {
    /// The executor is chosen through a heavy stream, not through a random worker.
    pub const BY_STREAM: usize = 65;
    pub const WHOLE_WORKER: usize = 12;
    pub const ONE_EXECUTOR: usize = 60;
    /// Of the rest: all that the worker holds of the part.
    pub const WHOLE_PART: usize = 50;
    /// Executors of a second part go along.
    pub const WITH_COMPANY: usize = 20;
    pub const LEAD_FOLLOWS: usize = 30;
    // The destination, cumulatively. What remains is any node.
    pub const PARTNERS_WORKER: usize = 60;
    pub const PARTNERS_NODE: usize = 80;
    pub const OWN_NODE: usize = 90;
}

pub(super) struct Proposer {
    /// Linked pairs of columns; heavier streams appear more often.
    pairs: Vec<(u32, u32)>,
    /// Whether workers of different components can only trade everything.
    segregated: bool,
}

impl Proposer {
    pub fn new(board: &Board<'_>) -> Self {
        let size = |column: usize| {
            board.holders[column].iter().map(|&w| board.held(w as usize, column)).sum::<i32>()
                as f32
        };
        let sizes: Vec<f32> = (0..board.columns.len()).map(size).collect();
        let mut weighted = Vec::new();
        for (at, column) in board.columns.iter().enumerate() {
            for link in &column.links {
                let traffic = sizes[at] * (link.own + link.paired * sizes[link.other as usize]);
                weighted.push(((traffic * sizes[at]).sqrt(), (at as u32, link.other)));
            }
            weighted.push((
                column.looped.sqrt() * sizes[at] * sizes[at].sqrt(),
                (at as u32, at as u32),
            ));
        }
        weighted.retain(|&(weight, _)| weight > 0.0);
        let total: f32 = weighted.iter().map(|&(weight, _)| weight).sum();
        let draws = (DRAWS_PER_COLUMN * board.columns.len()) as f32;
        let copies = |&(weight, pair): &(f32, _)| {
            std::iter::repeat_n(pair, (draws * weight / total).ceil() as usize)
        };
        let rules = board.sketch.shape.rules();
        Self {
            pairs: weighted.iter().flat_map(copies).collect(),
            segregated: rules.one_component_per_worker || rules.one_executor_per_worker,
        }
    }

    /// Fills in `exchange`, and says whether it is worth pricing.
    #[inline]
    pub fn draw(&self, board: &mut Board<'_>, dice: &mut Dice, exchange: &mut Exchange) -> bool {
        let Some((from, column, partner)) = self.source(board, dice) else { return false };
        if board.restarts.forbids(from) {
            return false;
        }
        let whole = dice.chance(percent::WHOLE_WORKER);
        let to = self.target(board, dice, from, partner, whole);
        if from == to || board.restarts.forbids(to) {
            return false;
        }
        let workers = board.sketch.workers();
        exchange.workers = [from, to];
        exchange.moves.clear();
        exchange.loads = [workers[from].load, workers[to].load];
        let strangers =
            self.segregated && exchange.loads[1].executors > 0 && board.held(to, column) == 0;
        exchange.whole = whole || strangers;
        if exchange.whole {
            return trade_workers(board, exchange);
        }
        if board.is_lead(column) {
            let part = board.column_of[board.columns[column].part] as usize;
            exchange.moves.push((column as u32, 1));
            if board.held(to, part) > 0 {
                return true;
            }
            send(board, exchange, 0, part, 1);
            return rebalance(board, dice, exchange) && carry_leads(board, dice, exchange);
        }
        let held = board.held(from, column);
        let count = if held == 1 || dice.chance(percent::ONE_EXECUTOR) {
            1
        } else if dice.chance(percent::WHOLE_PART) {
            held
        } else {
            1 + dice.below(held as usize) as i32
        };
        send(board, exchange, 0, column, count);
        if dice.chance(percent::WITH_COMPANY) && !workers[from].counts.is_empty() {
            let counts = &workers[from].counts;
            let (part, count) = counts.entry(dice.below(counts.len()));
            if board.column_of[part] as usize != column {
                send(
                    board,
                    exchange,
                    0,
                    board.column_of[part] as usize,
                    1 + dice.below(count as usize) as i32,
                );
            }
        }
        rebalance(board, dice, exchange) && carry_leads(board, dice, exchange)
    }

    /// A worker, one of its columns, and a column that this one talks to.
    #[inline]
    fn source(&self, board: &Board<'_>, dice: &mut Dice) -> Option<(usize, usize, usize)> {
        if !self.pairs.is_empty() && dice.chance(percent::BY_STREAM) {
            let (column, partner) = dice.pick(&self.pairs);
            let worker = dice.pick(&board.holders[column as usize]);
            return Some((worker as usize, column as usize, partner as usize));
        }
        let worker = dice.below(board.sketch.workers().len());
        let counts = &board.sketch.workers()[worker].counts;
        if counts.is_empty() {
            return None;
        }
        let column = board.column_of[counts.entry(dice.below(counts.len())).0] as usize;
        let links = &board.columns[column].links;
        Some((
            worker,
            column,
            if links.is_empty() { column } else { dice.pick(links).other as usize },
        ))
    }

    #[inline]
    fn target(
        &self,
        board: &mut Board<'_>,
        dice: &mut Dice,
        from: usize,
        partner: usize,
        whole: bool,
    ) -> usize {
        let near = dice.pick(&board.holders[partner]) as usize;
        let site_of = |worker: usize| board.sketch.workers()[worker].site;
        let roll = dice.below(100);
        let site = if roll < percent::PARTNERS_WORKER && !whole && !self.segregated {
            return near;
        } else if roll < percent::PARTNERS_NODE {
            site_of(near)
        } else if roll < percent::OWN_NODE && !whole {
            site_of(from)
        } else {
            dice.below(board.sketch.sites().len())
        };
        let here = &board.sketch.sites()[site].workers;
        match here.get(dice.below(here.len() + 1)) {
            Some(&worker) => worker as usize,
            None => board.vacancy(site),
        }
    }
}

/// Makes the exchange a swap of two whole workers on different nodes.
fn trade_workers(board: &Board<'_>, exchange: &mut Exchange) -> bool {
    let [from, to] = exchange.workers;
    exchange.loads.swap(0, 1);
    let workers = board.sketch.workers();
    if workers[from].site == workers[to].site
        || (0..2).any(|side| excess(board, exchange, side).is_some())
    {
        return false;
    }
    for (column, count) in board.entries(from) {
        exchange.moves.push((column, count - board.held(to, column as usize)));
    }
    let theirs =
        board.entries(to).into_iter().filter(|&(at, _)| board.held(from, at as usize) == 0);
    exchange.moves.extend(theirs.map(|(column, count)| (column, -count)));
    exchange.moves.retain(|&mut (_, count)| count != 0);
    !exchange.moves.is_empty()
}

/// Adds `count` of a column that leave the worker on `side`.
#[inline]
fn send(board: &Board<'_>, exchange: &mut Exchange, side: usize, column: usize, count: i32) {
    let (shape, part) = (board.sketch.shape, board.columns[column].part);
    exchange.loads[side] = shape.minus(exchange.loads[side], part, count as u32);
    exchange.loads[1 - side] = shape.plus(exchange.loads[1 - side], part, count as u32);
    let count = if side == 0 { count } else { -count };
    match exchange.moves.iter_mut().find(|entry| entry.0 as usize == column) {
        Some(entry) => entry.1 += count,
        None => exchange.moves.push((column as u32, count)),
    }
}

/// How many of a column the exchange takes from the worker on `side`.
#[inline]
fn leaving(exchange: &Exchange, side: usize, column: usize) -> i32 {
    let count =
        exchange.moves.iter().find(|entry| entry.0 as usize == column).map_or(0, |entry| entry.1);
    if side == 0 { count } else { -count }
}

/// The heap, CPU and memory by which one side would be overfull. Only an estimate: the sketch
/// has the last word.
#[inline]
fn excess(board: &Board<'_>, exchange: &Exchange, side: usize) -> Option<[Amount; 3]> {
    let (shape, workers) = (board.sketch.shape, board.sketch.workers());
    let (worker, other) = (&workers[exchange.workers[side]], &workers[exchange.workers[1 - side]]);
    let after = shape.with_acker(exchange.loads[side]);
    let mut excess = [after.heap - shape.heap_cap, Amount::ZERO, Amount::ZERO];
    if worker.site != other.site {
        let (before, free) =
            (shape.with_acker(worker.load), &board.sketch.sites()[worker.site].free);
        excess[1] = shape.cpu_charged(&after) - shape.cpu_charged(&before) - free.cpu;
        excess[2] = after.memory - before.memory - free.memory;
    }
    excess.iter().any(|&amount| amount > Amount::ZERO).then_some(excess)
}

/// Has overfull workers push executors to the other side until both fit.
#[inline]
fn rebalance(board: &Board<'_>, dice: &mut Dice, exchange: &mut Exchange) -> bool {
    let overfull = |exchange: &Exchange| {
        [1, 0].into_iter().find_map(|side| Some((side, excess(board, exchange, side)?)))
    };
    for _ in 0..PUSHES {
        let Some((side, excess)) = overfull(exchange) else { return true };
        let counts = &board.sketch.workers()[exchange.workers[side]].counts;
        if counts.is_empty() {
            return false;
        }
        let (part, held) = counts.entry(dice.below(counts.len()));
        let column = board.column_of[part] as usize;
        let gone = leaving(exchange, side, column);
        if gone < 0 || gone == held as i32 {
            if counts.len() == 1 {
                return false;
            }
            continue;
        }
        let each = &board.sketch.shape.parts[part];
        let sizes = [each.heap, each.cpu, each.memory];
        let needed =
            excess.iter().zip(sizes).map(|(&over, size)| over.needs(size)).max().unwrap_or(1);
        send(board, exchange, side, column, needed.min(held - gone as u32) as i32);
    }
    overfull(exchange).is_none()
}

/// Sends each lead along with the last executor of its part, and sometimes with an earlier one.
#[inline]
fn carry_leads(board: &Board<'_>, dice: &mut Dice, exchange: &mut Exchange) -> bool {
    for index in 0..exchange.moves.len() {
        let (column, count) = exchange.moves[index];
        let Some(lead) = board.columns[column as usize].lead else { continue };
        let from = exchange.workers[usize::from(count < 0)];
        let emptied = board.held(from, column as usize) == count.abs();
        if board.held(from, lead) > 0
            && leaving(exchange, 0, lead) == 0
            && (emptied || dice.chance(percent::LEAD_FOLLOWS))
        {
            exchange.moves.push((lead as u32, count.signum()));
        }
    }
    true
}
