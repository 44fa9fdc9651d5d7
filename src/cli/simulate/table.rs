//! One run's summary, with a column for the whole and one for each owner.

use std::io::{self, Write};

use super::Trial;
use crate::cli::columns::columns;
use crate::cli::view::percent;
use crate::files::printable;
use crate::model::{CPU, MEMORY, counted};
use crate::simulator::{Figures, OwnerFigures};

/// A figure that runs are compared by.
pub(super) struct Measure {
    /// In JSON.
    pub key: &'static str,
    pub label: &'static str,
    pub of: fn(&Figures) -> Option<f64>,
    pub show: fn(f64) -> String,
}

macro_rules! count {
    ($key:ident, $label:literal) => {
        Measure {
            key: stringify!($key),
            label: $label,
            of: |it| Some(it.counts.$key as f64),
            show: number,
        }
    };
}

macro_rules! measure {
    ($key:literal, $label:literal, $show:expr, $of:expr) => {
        Measure { key: $key, label: $label, of: $of, show: $show }
    };
}

pub(super) const MEASURES: [Measure; 19] = [
    count!(submitted, "Submitted"),
    count!(succeeded, "Succeeded"),
    count!(cancelled, "Cancelled"),
    count!(terminated, "Terminated"),
    count!(waiting_at_end, "Waiting at the end"),
    measure!("wait_mean_seconds", "Wait, mean", span, |it| Some(it.wait_seconds.mean)),
    measure!("wait_p95_seconds", "Wait, 95th percentile", span, |it| Some(it.wait_seconds.p95)),
    measure!("wait_max_seconds", "Wait, longest", span, |it| Some(it.wait_seconds.max)),
    measure!("cpu_utilisation", "CPU reserved", percent, |it| it.utilisation.get(CPU).copied()),
    measure!("memory_utilisation", "Memory reserved", percent, |it| it
        .utilisation
        .get(MEMORY)
        .copied()),
    count!(preemptions, "Preemptions"),
    count!(failed_launches, "Failed launches"),
    count!(lost, "Lost to outages"),
    count!(forced_restarts, "Forced restarts"),
    count!(chosen_restarts, "Chosen restarts"),
    measure!("running_seconds", "Time running", span, |it| Some(it.running_seconds)),
    measure!("degraded_seconds", "Time degraded", span, |it| Some(it.degraded_seconds)),
    measure!("network_cost", "Network cost", |cost| format!("{cost:.3}"), |it| it.network_cost),
    measure!("energy_kwh", "Energy, kWh", number, |it| Some(it.energy_kwh)),
];

/// Beyond this many owners, each has a row of the main figures instead.
const OWNERS_SIDE_BY_SIDE: usize = 6;
const MAIN: [&str; 7] = [
    "submitted",
    "wait_mean_seconds",
    "wait_max_seconds",
    "cpu_utilisation",
    "preemptions",
    "degraded_seconds",
    "network_cost",
];

fn number(value: f64) -> String {
    if value.fract() == 0.0 || value >= 100.0 {
        format!("{value:.0}")
    } else {
        format!("{value:.1}")
    }
}

fn span(seconds: f64) -> String {
    let units = [(2.0 * 86_400.0, 86_400.0, "d"), (7200.0, 3600.0, "h"), (120.0, 60.0, "min")];
    let (_, length, unit) =
        units.into_iter().find(|&(from, ..)| seconds >= from).unwrap_or((0.0, 1.0, "s"));
    format!("{} {unit}", number(seconds / length))
}

impl Measure {
    fn cell(&self, figures: &Figures) -> String {
        (self.of)(figures).map_or("-".to_owned(), self.show)
    }
}

pub(super) fn write(
    out: &mut dyn Write,
    Trial { cluster, strategy, seed, summary }: &Trial,
) -> io::Result<()> {
    let (rounds, outages) =
        (counted(summary.rounds as usize, "round"), counted(summary.outages as usize, "outage"));
    let (length, cluster) = (span(summary.simulated_seconds), printable(cluster, usize::MAX));
    writeln!(out, "{length} on {cluster} with {strategy}, seed {seed}: {rounds}, {outages}\n")?;
    let (beside, below) = match summary.owners.len() {
        ..=OWNERS_SIDE_BY_SIDE => (&summary.owners[..], &[][..]),
        _ => (&[][..], &summary.owners[..]),
    };
    let header: Vec<&str> =
        ["", "All"].into_iter().chain(beside.iter().map(|it| &*it.owner)).collect();
    let row = |label: String, cell: &dyn Fn(&Figures) -> String| {
        let all = [&summary.overall].into_iter().chain(beside.iter().map(|it| &it.figures));
        [label].into_iter().chain(all.map(cell)).collect::<Vec<String>>()
    };
    let custom =
        summary.overall.utilisation.keys().filter(|name| ![CPU, MEMORY].contains(&name.as_str()));
    let custom =
        custom.map(|name| row(format!("{name} reserved"), &|it| percent(it.utilisation[name])));
    let rows = MEASURES.iter().map(|measure| row(measure.label.to_owned(), &|it| measure.cell(it)));
    writeln!(out, "{}", columns(&header, 1, rows.chain(custom)))?;
    if !below.is_empty() {
        let main = || MEASURES.iter().filter(|measure| MAIN.contains(&measure.key));
        let header: Vec<&str> = ["Owner"].into_iter().chain(main().map(|it| it.label)).collect();
        let row = |it: &OwnerFigures| {
            [it.owner.clone()].into_iter().chain(main().map(|own| own.cell(&it.figures))).collect()
        };
        writeln!(out, "\n{}", columns(&header, 1, below.iter().map(row)))?;
    }
    let shares = summary.owners.iter().flat_map(|it| {
        it.shares.iter().map(|(pool, own)| {
            vec![it.owner.clone(), pool.clone(), percent(own.fair), percent(own.actual)]
        })
    });
    writeln!(out, "\n{}", columns(&["Owner", "Pool", "Fair share", "Actual share"], 2, shares))
}
