//! `rackwise score`

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use super::Exit;
use super::arguments::{Format, Printing};
use super::inputs::Inputs;
use super::output;
use super::view::{Explained, View, write_json, write_list};
use crate::files::read_placement_unchecked;
use crate::placement::{Comparison, Violation, Violations, score, verify};
use crate::wording::{counted, decimal};

pub(super) const EXIT_HELP: &str = "Exit status: 0 valid; 3 valid, but some topology is not wholly \
    placed; 1 the placement breaks a rule; 2 bad usage or input.";

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The placement to check and score, from any source
    #[arg(long, value_name = "PLACEMENT")]
    placement: PathBuf,
    /// Another placement of the same topologies, to compare it with
    #[arg(long, value_name = "PLACEMENT")]
    against: Option<PathBuf>,
    /// List each worker
    #[arg(long)]
    workers: bool,
    #[command(flatten)]
    printing: Printing,
}

#[derive(Serialize)]
struct Document<'a, V> {
    valid: bool,
    violations: Vec<Explained<'a, Violation>>,
    #[serde(flatten)]
    view: V,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<Against>,
}

#[derive(Serialize)]
struct Against {
    /// Whether the other placement is.
    valid: bool,
    #[serde(flatten)]
    comparison: Comparison,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let (cluster, topologies) = arguments.inputs.read()?;
    let placement = read_placement_unchecked(&arguments.placement)?;
    let other = arguments.against.as_deref().map(read_placement_unchecked).transpose()?;

    let verdict = verify(&cluster, &topologies, &placement);
    let violations = verdict.as_ref().err().map_or(&[][..], Violations::as_slice);
    let view = View::new(&cluster, &topologies, &placement);
    let against = other.map(|other| Against {
        valid: verify(&cluster, &topologies, &other).is_ok(),
        comparison: view.score().against(&score(&cluster, &topologies, &other)),
    });
    output::print(|out| match arguments.printing.format {
        Format::Json => {
            let (valid, violations) = (verdict.is_ok(), Explained::all(violations));
            let view = view.json(arguments.workers);
            write_json(out, &Document { valid, violations, view, against })
        }
        Format::Table => {
            view.write_table(out, arguments.workers)?;
            against.iter().try_for_each(|against| against.write(out))?;
            write_verdict(out, violations)
        }
    })?;
    Ok(if verdict.is_ok() { view.exit() } else { Exit::Failed })
}

fn write_verdict(out: &mut dyn Write, violations: &[Violation]) -> io::Result<()> {
    if violations.is_empty() {
        return writeln!(out, "\nThe placement is valid.");
    }
    let count = counted(violations.len(), "violation");
    write_list(out, &format!("The placement is invalid, with {count}"), violations)
}

impl Against {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let figures = &self.comparison;
        let other = if self.valid { "placement" } else { "placement, which is invalid" };
        let both = counted(figures.compared, "topology");
        let lines = [
            format!("Cost ratio          {}", decimal(figures.cost_ratio)),
            format!("Traffic cost ratio  {}", decimal(figures.traffic_cost_ratio)),
            format!("Workers ratio       {}", decimal(figures.workers_ratio)),
            format!("Worst excess       {:+.3}", figures.worst_excess),
        ];
        write_list(out, &format!("Against the other {other}, over {both} placed in both"), lines)
    }
}
