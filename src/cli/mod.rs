//! The command line: arguments in, tables or JSON out. Each command has a file of its own.
#![allow(rustdoc::bare_urls, reason = "doc comments here are the text of --help")]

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
mod graph;
mod help;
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
mod report;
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

use clap::{FromArgMatches, Parser, Subcommand};

use exit::Exit;
use remote::Form;

/// Places stream topologies on racks of machines
///
/// Given a cluster file and topology files, rackwise assigns every executor to a worker slot within
/// the limits of CPU, memory and slots, keeps tuples close to where they are consumed, and explains
/// what it cannot place. It works on files, or as a service.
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
    /// Place topologies on a cluster, or repair and scale what runs
    ///
    /// With --from, all that runs and is still valid stays where it is.
    #[command(after_help = exit::HELP)]
    Schedule(schedule::Arguments),
    /// Move running workers toward a goal, or off nodes and racks
    ///
    /// It keeps within a budget of restarts. With --cluster it works on files, and without it on
    /// the service.
    #[command(after_help = exit::HELP, override_usage = rebalance::USAGE)]
    Rebalance(Form<rebalance::Arguments, remote::Rebalance>),
    /// Carry out a plan
    ///
    /// With --cluster it checks a saved plan, and gives the placement that it leads to. Without
    /// it, the service carries out one of its own plans.
    #[command(after_help = exit::HELP, override_usage = apply::USAGE)]
    #[command(mut_arg("paths", |paths| paths.help(apply::PATHS_HELP)))]
    Apply(Form<apply::Arguments, remote::Apply>),
    /// Check any placement, and show its cost and utilisation
    #[command(after_help = score::EXIT_HELP)]
    Score(score::Arguments),
    /// Say why a topology is where it is, or what would place it
    #[command(after_help = exit::HELP, override_usage = explain::USAGE)]
    Explain(Form<explain::Arguments, explain::OnService>),
    /// Print a topology and where it runs, for Graphviz to draw
    ///
    /// A file alone gives the components and streams, in DOT. With --cluster, or a name on the
    /// service, components show their racks and nodes, and streams how far their tuples travel.
    #[command(after_help = exit::HELP, override_usage = graph::USAGE)]
    Graph(graph::Arguments),
    /// Preview lost or added nodes, and find how much room is left
    #[command(after_help = exit::HELP)]
    WhatIf(what_if::Arguments),
    /// Show each owner's guarantee, fair share, use and demand
    ///
    /// With --from, it also shows what the next round would start and evict.
    #[command(override_usage = shares::USAGE)]
    Shares(Form<shares::Arguments, remote::Service>),
    /// Run weeks of a workload under a virtual clock
    ///
    /// It uses the real scheduler, and compares clusters, strategies and seeds.
    Simulate(simulate::Arguments),
    /// Rank the racks and nodes, and show what each has available
    Cluster(cluster::Arguments),
    /// Check files, and report every mistake
    ///
    /// It tells the kind of each file from its content.
    Validate(validate::Arguments),
    /// Convert the topologies, rack maps and clusters that you have
    #[command(subcommand)]
    Import(import::Command),
    /// Print the JSON Schema of a kind of file, for an editor
    Schema(schema::Arguments),
    /// Write commented files to start from; never overwrites
    Init(init::Arguments),
    /// Run the scheduler as a service, with an API and a dashboard
    ///
    /// Operators submit topologies to it, and agents take work from it.
    Serve(serve::Arguments),
    /// Make, list and revoke the tokens of the service's callers
    Token(token::Arguments),
    #[command(flatten)]
    Remote(remote::Command),
    /// Copy the service's state and history, even while it runs
    Backup(backup::BackupArguments),
    /// Load a backup into a store that no server is using
    Restore(backup::RestoreArguments),
    /// Run the workers that the service assigns to this node
    Agent(agent::Arguments),
    /// Print the script that completes commands and flags in a shell
    Completions(help::completions::Arguments),
    /// Print the man page, which covers every command
    Man,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    // Only help and errors need the groups and examples, which are slow to put together.
    let cli = Cli::try_parse().unwrap_or_else(|_| {
        let mut command = help::command();
        Cli::from_arg_matches(&command.get_matches_mut())
            .unwrap_or_else(|error| error.format(&mut command).exit())
    });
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
        Command::Graph(arguments) => graph::run(&arguments),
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
        Command::Completions(arguments) => help::completions::run(&arguments),
        Command::Man => help::man::run(),
    })
}
