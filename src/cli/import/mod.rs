//! `rackwise import`: other systems' files in, our own out.

mod map_choices;
mod racks;
mod storm;
mod topology;

use super::Exit;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print a cluster file for a rack map that you already have
    Racks(racks::Arguments),
    /// Write the cluster, topologies and placement of a running Storm cluster, from its UI
    Storm(storm::Arguments),
    /// Print one of Storm's topologies as a topology file
    Topology(topology::Arguments),
}

pub(super) fn run(command: &Command) -> anyhow::Result<Exit> {
    match command {
        Command::Racks(arguments) => racks::run(arguments),
        Command::Storm(arguments) => storm::run(arguments),
        Command::Topology(arguments) => topology::run(arguments),
    }
}
