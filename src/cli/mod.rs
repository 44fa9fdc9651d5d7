//! The command line: arguments in, tables or JSON out. Each command has a file of its own.

mod arguments;
mod cluster;
mod columns;
mod exit;
mod init;
mod output;
mod schedule;
mod score;
mod validate;
mod view;
mod workload;

use std::io;
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use exit::Outcome;

/// Places stream topologies on racks of machines.
#[derive(Parser)]
#[command(name = "rackwise", version, after_help = exit::HELP)]
struct Cli {
    /// Log each decision to standard error; twice for more. RUST_LOG also works
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Place topologies on a cluster
    #[command(after_help = exit::HELP)]
    Schedule(schedule::Arguments),
    /// Check any placement, show its network cost and utilisation, and compare it with another
    #[command(after_help = score::EXIT_HELP)]
    Score(score::Arguments),
    /// Rank the racks and nodes, and show what each has available
    Cluster(cluster::Arguments),
    /// Check cluster, topology and placement files, and report every mistake
    Validate(validate::Arguments),
    /// Write a commented cluster file and topologies to start from; never overwrites
    Init(init::Arguments),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging(cli.verbose);
    exit::code(match cli.command {
        Command::Schedule(arguments) => schedule::run(&arguments),
        Command::Score(arguments) => score::run(&arguments),
        Command::Cluster(arguments) => cluster::run(&arguments),
        Command::Validate(arguments) => validate::run(&arguments),
        Command::Init(arguments) => init::run(&arguments),
    })
}

fn start_logging(verbosity: u8) {
    let filter = match verbosity {
        0 => EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn")),
        1 => EnvFilter::new("warn,rackwise=debug"),
        _ => EnvFilter::new("warn,rackwise=trace"),
    };
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(output::colour_on(&io::stderr()))
        .log_internal_errors(false)
        .without_time()
        .init();
}
