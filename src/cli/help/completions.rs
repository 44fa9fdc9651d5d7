//! `rackwise completions`

use clap::CommandFactory;
use clap_complete::{Shell, generate};

use crate::cli::{Cli, Exit, output};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The shell to print them for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub(in crate::cli) fn run(Arguments { shell }: &Arguments) -> anyhow::Result<Exit> {
    // The generator panics if a write fails, so it gets a buffer.
    let (mut root, mut script) = (Cli::command(), Vec::new());
    let name = root.get_name().to_owned();
    generate(*shell, &mut root, name, &mut script);
    output::print(|out| out.write_all(&script))?;
    Ok(Exit::Done)
}
