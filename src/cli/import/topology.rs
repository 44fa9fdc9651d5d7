//! `rackwise import topology`

use std::path::PathBuf;

use crate::cli::flux::Flux;
use crate::cli::{Outcome, output};
use crate::files::format_topology;
use crate::files::storm::read_topology;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// A Flux file
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    flux: Flux,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let topology = output::warned(read_topology(&arguments.file, &arguments.flux.options())?);
    output::print(|out| out.write_all(format_topology(&topology).as_bytes()))?;
    Ok(Outcome::Done)
}
