//! The network cost in the form that search wants: what is gained by keeping things together.
//!
//! The share of tuples that stays inside a place depends only on how many executors of each
//! part it holds. That *row* of counts has a column for each part, and one more for executor 0
//! of each global stream's receiver: its *lead*.

use std::collections::BTreeMap;

use crate::model::{Cluster, Grouping};
use crate::placement::draft::{Draft, DraftWorker};
use crate::placement::shape::Shape;

/// What a tuple saves by staying in its worker, its node and its rack.
pub(crate) const LEVEL_WEIGHTS: [f32; 3] = [1.0, 1.0, 2.0];

/// All the streams between two columns, seen from one of them.
///
/// With `x` of this column and `y` of the other in a place, the share of the topology's tuples
/// that stays there is `min(x * own, y * theirs) + x * y * paired`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Link {
    pub other: u32,
    pub own: f32,
    pub theirs: f32,
    pub paired: f32,
}

impl Link {
    /// The gain as this column goes from `x` to `x + change`, beside `y` of the other.
    #[inline]
    pub fn gain(&self, x: f32, change: f32, y: f32) -> f32 {
        let matched = y * self.theirs;
        lesser((x + change) * self.own, matched) - lesser(x * self.own, matched)
            + change * y * self.paired
    }

    /// The same link, seen from the other end, which is told that this end is `column`.
    #[inline]
    pub fn reversed(&self, column: usize) -> Self {
        Self { other: column as u32, own: self.theirs, theirs: self.own, paired: self.paired }
    }
}

/// `f32::min` without its handling of NaN, which costs as much as the rest of `Link::gain`.
#[inline]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// One column's streams.
#[derive(Clone, Debug, Default)]
pub(crate) struct Column {
    pub links: Vec<Link>,
    /// For streams to itself: `x * x * looped` stays in a place.
    pub looped: f32,
    /// The part that it counts.
    pub part: usize,
    /// The column of this part's lead, if it has one.
    pub lead: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Affinity {
    /// The parts, then the leads.
    pub columns: Vec<Column>,
    /// By column: the cost of the streams between it and earlier columns if all their tuples
    /// change rack. Shuffles to oneself never do.
    stakes: Vec<f64>,
}

impl Affinity {
    pub fn new(shape: &Shape) -> Self {
        let column = |part| Column { part, ..Column::default() };
        let mut columns: Vec<Column> = (0..shape.parts.len()).map(column).collect();
        let total: f64 = shape.topology.flows().map(|flow| flow.rate).sum();
        let size = |at: usize| shape.parts.get(at).map_or(1.0, |part| f64::from(part.count));
        let mut pairs: BTreeMap<(usize, usize), (f64, f64)> = BTreeMap::new();
        for flow in shape.topology.flows().filter(|flow| flow.rate > 0.0) {
            let mut to = flow.to;
            if flow.grouping == Grouping::Global && size(to) > 1.0 {
                let next = columns.len();
                to = *columns[flow.to].lead.get_or_insert(next);
                if to == next {
                    columns.push(column(flow.to));
                }
            }
            let near = flow.grouping.prefers_near();
            if flow.from != to || !near {
                let (shuffled, paired) =
                    pairs.entry((flow.from.min(to), flow.from.max(to))).or_default();
                *if near { shuffled } else { paired } += flow.rate / total;
            }
        }
        let mut stakes = vec![0.0; columns.len()];
        for ((a, b), (shuffled, paired)) in pairs {
            stakes[b] += (shuffled + paired) * f64::from(LEVEL_WEIGHTS.iter().sum::<f32>());
            let paired = (paired / size(a) / size(b)) as f32;
            if a == b {
                columns[a].looped = paired;
                continue;
            }
            let (own, theirs) = ((shuffled / size(a)) as f32, (shuffled / size(b)) as f32);
            let link = Link { other: b as u32, own, theirs, paired };
            columns[a].links.push(link);
            columns[b].links.push(link.reversed(a));
        }
        Self { columns, stakes }
    }

    /// The network cost of a whole topology's workers.
    pub fn cost(&self, workers: &[DraftWorker], cluster: &Cluster) -> f64 {
        (self.stakes.iter().sum::<f64>() - self.locality(workers, cluster)).max(0.0)
    }

    /// By column: the most that the streams among it and the columns before it can cost.
    pub fn stakes_by_column(&self) -> Vec<f64> {
        let running = |sum: &mut f64, stake: &f64| {
            *sum += stake;
            Some(*sum)
        };
        self.stakes.iter().scan(0.0, running).collect()
    }

    /// The cost that these workers, which are sorted by node, save among themselves.
    pub fn locality(&self, workers: &[DraftWorker], cluster: &Cluster) -> f64 {
        let mut scratch = (vec![0.0; self.columns.len()], Vec::new());
        let mut kept = |place: &[DraftWorker]| self.kept_in(place, &mut scratch.0, &mut scratch.1);
        let same_rack =
            |a: &DraftWorker, b: &DraftWorker| cluster.rack_of(a.node) == cluster.rack_of(b.node);
        let levels: [f64; 3] = [
            workers.chunks(1).map(&mut kept).sum(),
            workers.chunk_by(|a, b| a.node == b.node).map(&mut kept).sum(),
            workers.chunk_by(same_rack).map(&mut kept).sum(),
        ];
        levels.iter().zip(LEVEL_WEIGHTS).map(|(kept, weight)| kept * f64::from(weight)).sum()
    }

    /// A worker's columns with their counts.
    pub fn entries<'a>(&'a self, worker: &'a DraftWorker) -> impl Iterator<Item = (usize, u32)> {
        let leads = worker.leads.iter().filter_map(|&part| self.columns[part as usize].lead);
        worker.counts.iter().chain(leads.map(|column| (column, 1)))
    }

    /// Gives each lead that has no worker yet the one where most of its senders are.
    pub fn with_leads(&self, draft: Draft) -> Draft {
        let mut workers = draft.into_workers();
        for lead in self.columns.iter().filter_map(|column| column.lead) {
            let Column { part, links, .. } = &self.columns[lead];
            if workers.iter().any(|worker| worker.leads.contains(&(*part as u32))) {
                continue;
            }
            let pull = |worker: &DraftWorker| -> f32 {
                links
                    .iter()
                    .map(|link| link.paired * worker.counts.of(link.other as usize) as f32)
                    .sum()
            };
            let holders = workers.iter_mut().filter(|worker| worker.counts.of(*part) > 0);
            if let Some(best) = holders.max_by(|a, b| pull(a).total_cmp(&pull(b))) {
                best.leads.push(*part as u32);
                best.leads.sort_unstable();
            }
        }
        Draft::new(workers)
    }

    fn kept_in(&self, place: &[DraftWorker], row: &mut [f64], present: &mut Vec<usize>) -> f64 {
        for (column, count) in place.iter().flat_map(|worker| self.entries(worker)) {
            if row[column] == 0.0 {
                present.push(column);
            }
            row[column] += f64::from(count);
        }
        let mut kept = 0.0;
        // Clearing each column once it is counted keeps a link from counting twice.
        for column in present.drain(..) {
            let x = std::mem::take(&mut row[column]);
            kept += x * x * f64::from(self.columns[column].looped);
            for link in &self.columns[column].links {
                let y = row[link.other as usize];
                kept += (x * f64::from(link.own)).min(y * f64::from(link.theirs))
                    + x * y * f64::from(link.paired);
            }
        }
        kept
    }
}
