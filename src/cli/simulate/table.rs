//! One run's summary, with a column for the whole and one for each owner.

use std::io::{self, Write};

use crate::cli::columns::columns;
use crate::files::printable;
use crate::simulator::{Figures, OwnerFigures, Trial, measures};
use crate::wording::percent;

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

pub(super) fn write(out: &mut dyn Write, trial: &Trial) -> io::Result<()> {
    let summary = &trial.summary;
    writeln!(out, "{}\n", printable(&trial.headline(), usize::MAX))?;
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
    let measures = measures(std::slice::from_ref(trial));
    let rows = measures.iter().map(|measure| row(measure.label.clone(), &|it| measure.cell(it)));
    writeln!(out, "{}", columns(&header, 1, rows))?;
    if !below.is_empty() {
        let main = || measures.iter().filter(|measure| MAIN.contains(&&*measure.key));
        let header: Vec<&str> = ["Owner"].into_iter().chain(main().map(|it| &*it.label)).collect();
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
