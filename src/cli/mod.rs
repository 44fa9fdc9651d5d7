//! The command line: arguments in, tables or JSON out. Each command has a file of its own.

mod agent;
mod apply;
mod arguments;
mod backup;
mod cluster;
mod columns;
mod delivery;
mod exit;
mod explain;
mod flux;
mod folder;
mod import;
mod init;
mod inputs;
mod listening;
mod location;
mod logging;
mod moves;
mod output;
mod past;
mod question;
mod rebalance;
mod remote;
mod round;
mod schedule;
mod schema;
mod score;
mod serve;
mod shares;
mod simulate;
mod token;
mod validate;
mod view;
mod what_if;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use exit::Outcome;
use remote::Form;

/// Places stream topologies on racks of machines.
#[derive(Parser)]
#[command(name = "rackwise", version, after_help = exit::HELP)]
struct Cli {
    #[command(flatten)]
    logging: logging::Logging,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Place topologies on a cluster; with --from, repair and scale what runs
    #[command(after_help = exit::HELP)]
    Schedule(schedule::Arguments),
    /// Move running workers toward a goal, or off nodes and racks, within a budget of restarts
    #[command(after_help = exit::HELP, override_usage = rebalance::USAGE)]
    Rebalance(Form<rebalance::Arguments, remote::Rebalance>),
    /// Carry out a plan on the service; or check a saved plan, and give the placement it leads to
    #[command(after_help = exit::HELP, override_usage = apply::USAGE)]
    #[command(mut_arg("paths", |paths| paths.help(apply::PATHS_HELP)))]
    Apply(Form<apply::Arguments, remote::Apply>),
    /// Check any placement, show its network cost and utilisation, and compare it with another
    #[command(after_help = score::EXIT_HELP)]
    Score(score::Arguments),
    /// Say why a topology is where it is, or why it waits and what would place it
    #[command(after_help = exit::HELP, override_usage = explain::USAGE)]
    Explain(Form<explain::Arguments, explain::OnService>),
    /// Preview lost or added nodes or an edited cluster file, and find how much room is left
    #[command(after_help = exit::HELP)]
    WhatIf(what_if::Arguments),
    /// Show each owner's guarantee, fair share, use and demand, and what the next round would do
    #[command(override_usage = shares::USAGE)]
    Shares(Form<shares::Arguments, remote::Service>),
    /// Run a workload through the real scheduler under a virtual clock, and compare clusters,
    /// strategies and seeds
    Simulate(simulate::Arguments),
    /// Rank the racks and nodes, and show what each has available
    Cluster(cluster::Arguments),
    /// Check cluster, topology, state, workload, placement and plan files, and report every mistake
    Validate(validate::Arguments),
    /// Convert the topologies, rack maps and clusters that you already have
    #[command(subcommand)]
    Import(import::Command),
    /// Print the JSON Schema of one of our files, for completion and checks in an editor
    Schema(schema::Arguments),
    /// Write a commented cluster file and topologies to start from; never overwrites
    Init(init::Arguments),
    /// Run the scheduler as a service, which operators submit to and agents take work from
    Serve(serve::Arguments),
    /// Make, list and revoke the tokens that callers of the service need
    Token(token::Arguments),
    #[command(flatten)]
    Remote(remote::Command),
    /// Copy the service's state and history to a file, even while it runs
    Backup(backup::BackupArguments),
    /// Load a backup into a data folder or a database that no server is using
    Restore(backup::RestoreArguments),
    /// Run the workers that the service assigns to this node
    Agent(agent::Arguments),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.logging.start(matches!(cli.command, Command::Serve(_) | Command::Agent(_)));
    exit::code(match cli.command {
        Command::Schedule(arguments) => schedule::run(&arguments),
        Command::Rebalance(Form::Files(arguments)) => rebalance::run(&arguments),
        Command::Rebalance(Form::Service(arguments)) => remote::rebalance(&arguments),
        Command::Apply(Form::Files(arguments)) => apply::run(&arguments),
        Command::Apply(Form::Service(arguments)) => remote::apply(&arguments),
        Command::Score(arguments) => score::run(&arguments),
        Command::Explain(Form::Files(arguments)) => explain::run(&arguments),
        Command::Explain(Form::Service(arguments)) => explain::ask(&arguments),
        Command::WhatIf(arguments) => what_if::run(&arguments),
        Command::Shares(Form::Files(arguments)) => shares::run(&arguments),
        Command::Shares(Form::Service(arguments)) => shares::ask(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Cluster(arguments) => cluster::run(&arguments),
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Import(command) => import::run(&command),
        Command::Schema(arguments) => schema::run(&arguments),
        Command::Init(arguments) => init::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::Token(arguments) => token::run(&arguments),
        Command::Remote(command) => remote::run(&command),
        Command::Backup(arguments) => backup::back_up(&arguments),
        Command::Restore(arguments) => backup::restore(&arguments),
        Command::Agent(arguments) => agent::run(&arguments),
    })
}
