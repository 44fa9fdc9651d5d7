//! A sketch with the count rows that price a change in a few multiplications.

use smallvec::SmallVec;

use super::affinity::{Affinity, Column, LEVEL_WEIGHTS, Link};
use super::anchor::{Anchor, Drift};
use super::prices::Prices;
use crate::model::RackId;
use crate::placement::charge::Load;
use crate::placement::sketch::{Site, Sketch};

const ABSENT: u32 = u32::MAX;

/// Executors passing between two workers.
#[derive(Clone, Debug, Default)]
pub(super) struct Exchange {
    pub workers: [usize; 2],
    /// By column: how many go from the first worker to the second. Negative ones come back.
    pub moves: SmallVec<[(u32, i32); 12]>,
    /// The workers' loads afterwards, shared memory aside.
    pub loads: [Load; 2],
    /// The workers trade all their executors, so that no tuple leaves or joins a worker.
    pub whole: bool,
}

pub(super) struct Board<'a> {
    pub sketch: Sketch<'a>,
    /// Only the columns that the sketch holds, so that rows stay short for a piece of a topology.
    pub columns: Vec<Column>,
    pub column_of: Vec<u32>,
    /// By column: the workers that hold any.
    pub holders: Vec<Vec<u32>>,
    pub restarts: Drift,
    prices: &'a Prices,
    /// The rows of the workers, the sites and the racks.
    rows: [Vec<f32>; 3],
    rack_of_site: Vec<usize>,
    /// By site: the price of each executor there.
    rents: Vec<f32>,
    /// By site: the executors and leads there.
    population: Vec<i32>,
}

impl<'a> Board<'a> {
    /// The sketch must have all its sites already.
    pub fn new(sketch: Sketch<'a>, affinity: &Affinity, prices: &'a Prices) -> Self {
        let cluster = sketch.room.cluster();
        let rack = |site: &Site| cluster.rack_of(site.node);
        let mut racks: Vec<RackId> = sketch.sites().iter().map(rack).collect();
        racks.sort_unstable();
        racks.dedup();
        let rack_of_site =
            sketch.sites().iter().map(|site| racks.partition_point(|&r| r < rack(site))).collect();
        let (columns, column_of) = present_columns(&sketch, affinity);
        let places = [sketch.workers().len(), sketch.sites().len(), racks.len()];
        let mut board = Self {
            holders: vec![Vec::new(); columns.len()],
            rows: places.map(|places| vec![0.0; places * columns.len()]),
            rents: sketch
                .sites()
                .iter()
                .map(|s| prices.rent(sketch.shape, cluster.node(s.node)))
                .collect(),
            population: vec![0; sketch.sites().len()],
            restarts: Drift::default(),
            sketch,
            columns,
            column_of,
            prices,
            rack_of_site,
        };
        for worker in 0..board.sketch.workers().len() {
            for (column, count) in board.entries(worker) {
                board.record(worker, column as usize, count);
            }
        }
        board
    }

    /// From now on, changing a worker that is `anchored` counts as a restart.
    pub fn anchor(&mut self, anchor: &Anchor<'_>, anchored: Vec<bool>) {
        self.restarts = Drift::new(anchor, anchored, &self.rows[0], self.columns.len());
    }

    /// How many of a column a worker holds.
    #[inline]
    pub fn held(&self, worker: usize, column: usize) -> i32 {
        self.rows[0][worker * self.columns.len() + column] as i32
    }

    #[inline]
    pub fn is_lead(&self, column: usize) -> bool {
        self.column_of[self.columns[column].part] as usize != column
    }

    /// A worker's columns with their counts.
    pub fn entries(&self, worker: usize) -> SmallVec<[(u32, i32); 12]> {
        let worker = &self.sketch.workers()[worker];
        let parts = worker.counts.iter().map(|(part, count)| (self.column_of[part], count as i32));
        let lead = |&part: &u32| self.columns[self.column_of[part as usize] as usize].lead;
        parts.chain(worker.leads.iter().filter_map(lead).map(|column| (column as u32, 1))).collect()
    }

    pub fn vacancy(&mut self, site: usize) -> usize {
        let worker = self.sketch.vacancy(site);
        self.rows[0].resize(self.sketch.workers().len() * self.columns.len(), 0.0);
        worker
    }

    /// How much better the objective is after an exchange.
    #[inline]
    pub fn gain(&mut self, exchange: &Exchange) -> f32 {
        let [from, to] = exchange.workers.map(|worker| self.places(worker));
        let mut gain = -self.restarts.price_of(exchange.workers, &exchange.moves, &self.rows[0]);
        for level in usize::from(exchange.whole)..3 {
            if from[level] == to[level] {
                break;
            }
            gain += LEVEL_WEIGHTS[level]
                * self.gain_at(level, [from[level], to[level]], &exchange.moves);
        }
        if from[1] != to[1] {
            let moved: i32 = exchange.moves.iter().map(|&(_, count)| count).sum();
            let in_use = |moved: i32| {
                i32::from(self.population[from[1]] > moved)
                    + i32::from(self.population[to[1]] > -moved)
            };
            gain += (in_use(0) - in_use(moved)) as f32 * self.prices.of_node();
        }
        for (&worker, after) in exchange.workers.iter().zip(&exchange.loads) {
            let before = &self.sketch.workers()[worker];
            let rent = self.rents[before.site];
            gain += self.prices.of_worker(&before.load, rent) - self.prices.of_worker(after, rent);
        }
        gain
    }

    /// Carries out an exchange if every rule allows it.
    pub fn commit(&mut self, exchange: &Exchange) -> bool {
        let transfers = exchange.moves.iter().map(|&(column, count)| {
            let [from, to] = exchange.workers;
            let (from, to) = if count > 0 { (from, to) } else { (to, from) };
            Transfer { from, to, column: column as usize, count: count.unsigned_abs() }
        });
        self.transfer(&transfers.collect::<SmallVec<[Transfer; 4]>>())
    }

    /// How much better the objective is if two sites trade all their workers.
    pub fn gain_of_trading(&mut self, sites: [usize; 2]) -> f32 {
        let mut workers = sites.iter().flat_map(|&site| &self.sketch.sites()[site].workers);
        if workers.any(|&worker| self.restarts.is_intact(worker as usize)) {
            return f32::NEG_INFINITY;
        }
        let width = self.columns.len();
        let [first, second] = sites.map(|site| &self.rows[1][site * width..][..width]);
        let differences = first.iter().zip(second).map(|(a, b)| (a - b) as i32).enumerate();
        let moves: Vec<(u32, i32)> = differences
            .filter(|&(_, count)| count != 0)
            .map(|(at, count)| (at as u32, count))
            .collect();
        let executors: i32 =
            moves.iter().filter(|m| !self.is_lead(m.0 as usize)).map(|m| m.1).sum();
        let rent = executors as f32 * (self.rents[sites[0]] - self.rents[sites[1]]);
        let racks = sites.map(|site| self.rack_of_site[site]);
        if racks[0] == racks[1] {
            rent
        } else {
            rent + LEVEL_WEIGHTS[2] * self.gain_at(2, racks, &moves)
        }
    }

    /// Makes two sites trade all their workers, if every rule allows it.
    pub fn trade(&mut self, sites: [usize; 2]) -> bool {
        let mut transfers: SmallVec<[Transfer; 64]> = SmallVec::new();
        for (site, other) in [(sites[0], sites[1]), (sites[1], sites[0])] {
            let mut workers = self.sketch.sites()[site].workers.clone();
            workers.retain(|&mut worker| !self.sketch.workers()[worker as usize].load.is_empty());
            while self.sketch.sites()[other].workers.len() < workers.len() {
                self.sketch.open(other);
            }
            for (&from, &to) in workers.iter().zip(&self.sketch.sites()[other].workers) {
                let (from, to) = (from as usize, to as usize);
                let transfer = |(column, count): (u32, i32)| Transfer {
                    from,
                    to,
                    column: column as usize,
                    count: count as u32,
                };
                transfers.extend(self.entries(from).into_iter().map(transfer));
            }
        }
        self.rows[0].resize(self.sketch.workers().len() * self.columns.len(), 0.0);
        self.transfer(&transfers)
    }

    /// Takes everything out before it puts anything in, so that full workers can swap.
    fn transfer(&mut self, transfers: &[Transfer]) -> bool {
        let real: SmallVec<[(&Transfer, usize); 32]> = (transfers.iter())
            .filter(|transfer| !self.is_lead(transfer.column))
            .map(|transfer| (transfer, self.columns[transfer.column].part))
            .collect();
        let sketch = &mut self.sketch;
        real.iter().for_each(|&(t, part)| sketch.remove(t.from, part, t.count));
        if let Some(failed) =
            real.iter().position(|&(t, part)| !sketch.try_add(t.to, part, t.count))
        {
            real[..failed].iter().for_each(|&(t, part)| sketch.remove(t.to, part, t.count));
            real.iter().for_each(|&(t, part)| sketch.add(t.from, part, t.count));
            return false;
        }
        for &Transfer { from, to, column, count } in transfers {
            if self.is_lead(column) {
                let part = self.columns[column].part as u32;
                self.sketch.leads_mut(from).retain(|&mut lead| lead != part);
                self.sketch.leads_mut(to).push(part);
            }
            self.record(from, column, -(count as i32));
            self.record(to, column, count as i32);
        }
        true
    }

    #[inline]
    fn places(&self, worker: usize) -> [usize; 3] {
        let site = self.sketch.workers()[worker].site;
        [worker, site, self.rack_of_site[site]]
    }

    #[inline]
    fn gain_at(&mut self, level: usize, places: [usize; 2], moves: &[(u32, i32)]) -> f32 {
        let width = self.columns.len();
        let ranges = places.map(|place| place * width..(place + 1) * width);
        let Ok([from, to]) = self.rows[level].get_disjoint_mut(ranges) else { return 0.0 };
        let mut gain = 0.0;
        for &(at, count) in moves {
            let (at, count) = (at as usize, count as f32);
            let column = &self.columns[at];
            let (left, joined) = (from[at], to[at]);
            for link in &column.links {
                let other = link.other as usize;
                gain += link.gain(left, -count, from[other]) + link.gain(joined, count, to[other]);
            }
            gain += column.looped * 2.0 * count * (joined - left + count);
            (from[at], to[at]) = (left - count, joined + count);
        }
        for &(at, count) in moves {
            from[at as usize] += count as f32;
            to[at as usize] -= count as f32;
        }
        gain
    }

    #[inline]
    fn record(&mut self, worker: usize, column: usize, change: i32) {
        let before = self.held(worker, column);
        self.restarts.record(worker, column, before, change);
        let (places, width) = (self.places(worker), self.columns.len());
        for (rows, place) in self.rows.iter_mut().zip(places) {
            rows[place * width + column] += change as f32;
        }
        self.population[places[1]] += change;
        let holders = &mut self.holders[column];
        if before == 0 {
            holders.push(worker as u32);
        } else if before + change == 0
            && let Some(at) = holders.iter().position(|&holder| holder as usize == worker)
        {
            holders.swap_remove(at);
        }
    }
}

#[derive(Clone, Copy)]
struct Transfer {
    from: usize,
    to: usize,
    column: usize,
    count: u32,
}

/// The affinity's columns that the sketch holds, renumbered, and the new number of each old one.
fn present_columns(sketch: &Sketch<'_>, affinity: &Affinity) -> (Vec<Column>, Vec<u32>) {
    let mut renumbered = vec![ABSENT; affinity.columns.len()];
    let mut present = Vec::new();
    for worker in sketch.workers() {
        let leads = worker.leads.iter().filter_map(|&part| affinity.columns[part as usize].lead);
        for column in worker.counts.iter().map(|(part, _)| part).chain(leads) {
            if renumbered[column] == ABSENT {
                renumbered[column] = present.len() as u32;
                present.push(column);
            }
        }
    }
    let find = |column: usize| Some(renumbered[column]).filter(|&at| at != ABSENT);
    let columns = present.iter().map(|&at| {
        let column = &affinity.columns[at];
        let link = |link: &Link| Some(Link { other: find(link.other as usize)?, ..*link });
        let lead = column.lead.and_then(find).map(|at| at as usize);
        Column { links: column.links.iter().filter_map(link).collect(), lead, ..*column }
    });
    (columns.collect(), renumbered)
}
