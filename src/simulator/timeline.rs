//! A run's figures over time, for plots.

use std::time::Duration;

use super::books::{Account, Books, Meter};
use super::summary::Counts;
use crate::model::Time;
use crate::scheduler::Snapshot;

/// A run has between this many periods and twice as many.
const PERIODS: u32 = 150;
const SHORTEST_PERIOD: Duration = Duration::from_millis(1);

/// How a run went, and how it left the cluster.
pub(crate) struct Recording {
    pub periods: Vec<Period>,
    pub end: Snapshot,
}

/// The means over one period, and the counts up to its end.
pub(crate) struct Period {
    /// From the start of the run to the end of the period.
    pub seconds: f64,
    /// Shares of the cluster.
    pub cpu: f64,
    pub memory: f64,
    /// In the order of the summary's owners.
    pub cpu_by_owner: Vec<f64>,
    pub running: f64,
    pub waiting: f64,
    pub degraded: f64,
    pub network_cost: Option<f64>,
    pub nodes_down: f64,
    pub watts: f64,
    pub counts: Counts,
}

/// The books' integrals at one moment. A mean is the difference of two, so no peak goes uncounted.
#[derive(Clone, Default)]
struct Mark {
    seconds: f64,
    cpu_by_owner: Vec<f64>,
    memory: f64,
    present: f64,
    running: f64,
    degraded: f64,
    costs: f64,
    costed: f64,
    nodes_down: f64,
    watts: f64,
    counts: Counts,
}

pub(super) struct Timeline {
    start: Time,
    period: Duration,
    marks: Vec<Mark>,
    /// The topologies that run or wait.
    present: Meter,
}

impl Timeline {
    pub fn new(start: Time, duration: Option<Duration>) -> Self {
        let period = duration.map_or(SHORTEST_PERIOD, |it| it / PERIODS).max(SHORTEST_PERIOD);
        Self { start, period, marks: Vec::new(), present: Meter::default() }
    }

    /// Marks the ends of periods up to `to`. Nothing changes between `from` and then.
    pub fn advance(&mut self, books: &Books, present: usize, from: Time, to: Time) {
        self.present.set(from, present as f64);
        while let next = self.start + self.period * (self.marks.len() as u32 + 1)
            && next <= to
        {
            self.marks.push(self.mark(books, next));
            // How long a run without a duration takes is known only when it ends.
            if self.marks.len() == 2 * PERIODS as usize {
                self.marks = self.marks.drain(..).skip(1).step_by(2).collect();
                self.period *= 2;
            }
        }
    }

    fn mark(&self, books: &Books, at: Time) -> Mark {
        let total = |meter: fn(&Account) -> &Meter| {
            books.accounts.iter().map(|account| meter(account).total(at)).sum()
        };
        Mark {
            seconds: at.since(self.start).as_secs_f64(),
            cpu_by_owner: books.accounts.iter().map(|it| it.reserved[0].total(at)).collect(),
            memory: total(|it| &it.reserved[1]),
            present: self.present.total(at),
            running: total(|it| &it.running),
            degraded: total(|it| &it.degraded),
            costs: total(|it| &it.costs),
            costed: total(|it| &it.costed),
            nodes_down: books.nodes_down.total(at),
            watts: books.watts.total(at),
            counts: Counts::sum(&books.accounts),
        }
    }

    pub fn periods(mut self, books: &Books, end: Time) -> Vec<Period> {
        // A sliver of a period at the end joins the one before it.
        let (last, half) = (self.mark(books, end), self.period.as_secs_f64() / 2.0);
        self.marks.pop_if(|mark| last.seconds - mark.seconds < half);
        let first = Mark { cpu_by_owner: vec![0.0; books.accounts.len()], ..Mark::default() };
        let marks: Vec<Mark> = [first].into_iter().chain(self.marks).chain([last]).collect();
        let offered: Vec<f64> = books.capacities().map(|it| it.1.max(f64::MIN_POSITIVE)).collect();
        let pairs = marks.array_windows().filter(|[from, to]| from.seconds < to.seconds);
        pairs.map(|[from, to]| Period::between(from, to, offered[0], offered[1])).collect()
    }
}

impl Period {
    fn between(from: &Mark, to: &Mark, all_cpu: f64, all_memory: f64) -> Self {
        let length = to.seconds - from.seconds;
        // Rounding leaves a trace where a level is nothing.
        let mean =
            |of: &dyn Fn(&Mark) -> f64| ((of(to) - of(from)) / length * 1e6).round().max(0.0) / 1e6;
        let owners = 0..to.cpu_by_owner.len();
        let cpu_by_owner: Vec<f64> =
            owners.map(|at| mean(&|it| it.cpu_by_owner[at]) / all_cpu).collect();
        let costed = mean(&|it| it.costed);
        Self {
            seconds: to.seconds,
            cpu: cpu_by_owner.iter().sum(),
            memory: mean(&|it| it.memory) / all_memory,
            cpu_by_owner,
            running: mean(&|it| it.running),
            waiting: mean(&|it| it.present - it.running),
            degraded: mean(&|it| it.degraded),
            network_cost: (costed > 1e-3).then(|| mean(&|it| it.costs) / costed),
            nodes_down: mean(&|it| it.nodes_down),
            watts: mean(&|it| it.watts),
            counts: to.counts,
        }
    }
}
