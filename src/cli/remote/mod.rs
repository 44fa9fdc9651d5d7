//! The commands that talk to a running service.

mod batch;
mod connection;
mod drain;
mod events;
mod form;
mod nodes;
mod placement;
mod plan;
mod rollout;
mod service;
mod status;
mod submit;
mod switches;
mod topology;
mod wait;

use clap::Subcommand;

pub(super) use connection::{CONNECTION_HEADING, ConnectionArguments};
pub(super) use form::Form;
pub(super) use plan::{Apply, Rebalance, apply, rebalance};
pub(super) use service::{Service, source_of, topology_path};

use super::Exit;
use super::exit::HELP;
use crate::api::ErrorCode;
use crate::client::ClientError;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Give topologies to the service, or update them
    ///
    /// A mistake in any file submits none.
    #[command(after_help = HELP)]
    Submit(submit::Arguments),
    /// Show the service at a glance, or one topology and its workers
    Status(status::Arguments),
    /// Show where the service has placed every worker
    Placement(placement::Arguments),
    /// List the service's nodes, or show one and its workers
    Nodes(nodes::Arguments),
    /// Stop topologies, and remove them from the service
    Kill(topology::Names),
    /// Remove topologies that wait; one that runs is left alone
    Cancel(topology::Names),
    /// Change how many executors a topology's components have
    #[command(after_help = HELP)]
    Scale(topology::Scaling),
    /// Keep rebalances from restarting these topologies' workers
    Pin(topology::Names),
    /// Let rebalances move these topologies again
    Unpin(topology::Names),
    /// Give nodes, hosts or racks no new work; what runs stays
    Cordon(drain::Marking),
    /// Let cordoned or drained nodes, hosts or racks take work again
    Uncordon(drain::Marking),
    /// Move all work off nodes, hosts or racks, wave by wave
    #[command(after_help = HELP)]
    Drain(drain::Arguments),
    /// Stop expecting to hear from an agent that has been removed
    ///
    /// Its node then counts as alive, like one that never had an agent.
    ForgetAgent(drain::Forgetting),
    /// Preview any mix of changes; nothing happens until `apply`
    #[command(after_help = HELP)]
    Plan(Box<plan::Arguments>),
    /// List, watch, pause, resume or cancel changes that go in waves
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Pause or resume the nightly rebalance
    #[command(subcommand)]
    Nightly(switches::Nightly),
    /// Resume repair after the loss of most nodes has paused it
    #[command(subcommand)]
    Repair(switches::Repair),
    /// Show the history: who did what, and why
    Events(events::Arguments),
    /// Show what the latest scheduling rounds did
    Rounds(events::Rounds),
}

pub(super) fn run(command: &Command) -> anyhow::Result<Exit> {
    match command {
        Command::Submit(arguments) => submit::run(arguments),
        Command::Status(arguments) => status::run(arguments),
        Command::Placement(arguments) => placement::run(arguments),
        Command::Nodes(arguments) => nodes::run(arguments),
        Command::Kill(names) => topology::act(names, topology::KILL),
        Command::Cancel(names) => topology::act(names, topology::CANCEL),
        Command::Scale(arguments) => topology::scale(arguments),
        Command::Pin(names) => topology::act(names, topology::PIN),
        Command::Unpin(names) => topology::act(names, topology::UNPIN),
        Command::Cordon(marking) => drain::cordon(marking),
        Command::Uncordon(marking) => drain::uncordon(marking),
        Command::Drain(arguments) => drain::run(arguments),
        Command::ForgetAgent(arguments) => drain::forget_agent(arguments),
        Command::Plan(arguments) => plan::run(arguments),
        Command::Rollout(command) => rollout::run(command),
        Command::Nightly(command) => switches::nightly(command),
        Command::Repair(command) => switches::repair(command),
        Command::Events(arguments) => events::run(arguments),
        Command::Rounds(arguments) => events::rounds(arguments),
    }
}

/// The exit status of a request that failed.
pub(super) fn exit_of(error: &ClientError) -> Exit {
    match error.code() {
        Some(ErrorCode::Invalid | ErrorCode::NotFound | ErrorCode::TooLarge) => Exit::BadInput,
        Some(ErrorCode::NeverFits) => Exit::Incomplete,
        _ => Exit::Failed,
    }
}

/// The exit status of several steps together.
fn gravest(exits: impl IntoIterator<Item = Exit>) -> Exit {
    let exits: Vec<_> = exits.into_iter().collect();
    let mut by_gravity = [Exit::BadInput, Exit::Failed, Exit::Incomplete].into_iter();
    by_gravity.find(|exit| exits.contains(exit)).unwrap_or(Exit::Done)
}
