//! Several runs side by side, with each figure's spread over the seeds.

use std::io::{self, Write};

use serde::Serialize;

use crate::cli::columns::columns;
use crate::simulator::{Contender, Trial, measures};

#[derive(Serialize)]
pub(super) struct Comparison<'a> {
    comparison: Vec<Contender<'a>>,
    runs: &'a [Trial],
}

impl<'a> Comparison<'a> {
    pub fn new(runs: &'a [Trial], seeds: usize) -> Self {
        Self { comparison: Contender::all(runs, seeds), runs }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let all = &self.comparison;
        let row = |label: &str, cell: &dyn Fn(&Contender<'_>) -> String| {
            [label.to_owned()].into_iter().chain(all.iter().map(cell)).collect::<Vec<String>>()
        };
        let header: Vec<&str> = [""].into_iter().chain(all.iter().map(|it| it.cluster)).collect();
        let figures = measures(self.runs)
            .into_iter()
            .map(|measure| row(&measure.label, &|it| it.cell(&measure)));
        writeln!(
            out,
            "{}",
            columns(
                &header,
                1,
                [row("", &|it| it.strategy.to_string())].into_iter().chain(figures)
            )
        )?;
        match all.first().map(|it| it.seeds) {
            Some(seeds @ 2..) => {
                writeln!(out, "\nThe mean of {seeds} seeds, ± one standard deviation.")
            }
            _ => Ok(()),
        }
    }
}
