//! `rackwise import`: other systems' files in, our own out.

mod racks;
mod topology;

use super::Outcome;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print a cluster file for a rack map that you already have
    Racks(racks::Arguments),
    /// Print one of Storm's topologies as a topology file
    Topology(topology::Arguments),
}

pub(super) fn run(command: &Command) -> anyhow::Result<Outcome> {
    match command {
        Command::Racks(arguments) => racks::run(arguments),
        Command::Topology(arguments) => topology::run(arguments),
    }
}
