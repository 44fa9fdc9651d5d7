//! `rackwise agent`: runs the workers of one node.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::exit::{Exit, Usage};
use super::output;
use super::remote::ConnectionArguments;
use crate::agent::{self, Readiness, Settings};
use crate::files::agent::{AgentFile, GRACE, LOG_MB, SETTLE, parse_ports, read_agent};
use crate::files::parse_duration;
use crate::model::name_fault;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The worker's program and arguments. No shell reads them; the assignment is JSON on standard
    /// input, and in the file that RACKWISE_ASSIGNMENT names
    #[arg(last = true)]
    command: Vec<OsString>,
    /// A TOML file of these settings; what is typed here wins
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The node's name in the cluster file [default: the host name]
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// The agent's own folder, for its assignments and the workers' records and logs
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The node's slots, as in 6700-6703,6710 [default: those in the cluster file]
    #[arg(long, value_parser = parse_ports)]
    ports: Option<BTreeSet<u16>>,
    /// How long a worker must live to count as running [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    settle: Option<Duration>,
    /// Count a worker as running only once it creates the file that RACKWISE_READY names
    #[arg(long, conflicts_with = "settle")]
    ready_file: bool,
    /// How long a worker has from SIGTERM to SIGKILL [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    grace: Option<Duration>,
    /// The size at which a worker's log is rotated [default: 16]
    #[arg(long, value_name = "MB", value_parser = megabytes)]
    log_mb: Option<f64>,
    /// Stop the workers when the agent is told to exit, instead of leaving them running
    #[arg(long)]
    stop_workers: bool,
    /// Take the first assignments even if they are older than those held. Use it once, after the
    /// service was replaced or restored
    #[arg(long)]
    new_service: bool,
    #[command(flatten)]
    connection: ConnectionArguments,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let file = arguments.config.as_deref().map(read_agent).transpose()?;
    let file = file.map(output::warned).unwrap_or_default();
    let client = arguments.connection.or_from(&file).client()?;
    agent::run(&arguments.settings(file)?, &client)?;
    Ok(Exit::Done)
}

impl Arguments {
    fn settings(&self, file: AgentFile) -> Result<Settings, Usage> {
        let missing = |what: &str, key: &str| Usage(format!("{what}, or as `{key}` in --config"));
        let readiness = self.readiness(&file);
        let node = self.node.clone().or(file.node).or_else(|| sysinfo::System::host_name().ok());
        let node = node.ok_or_else(|| missing("give the node's name with --node", "node"))?;
        if let Some(fault) = name_fault(&node) {
            return Err(Usage(format!("--node: {fault}; {}", fault.fix())));
        }
        let data = self.data.clone().or(file.data);
        let mut words = self.command.clone();
        if words.is_empty() {
            words.extend(file.command.into_iter().flatten().map(OsString::from));
        }
        let (program, arguments) = (words.split_first())
            .ok_or_else(|| missing("give the worker's command after `--`", "command"))?;
        Ok(Settings {
            node,
            data: data.ok_or_else(|| missing("give the agent's folder with --data", "data"))?,
            ports: self.ports.clone().or(file.ports),
            program: program.clone(),
            arguments: arguments.to_vec(),
            readiness,
            grace: self.grace.or(file.grace).unwrap_or(GRACE),
            log_bytes: (self.log_mb.or(file.log_mb).unwrap_or(LOG_MB) * f64::from(1 << 20)) as u64,
            stop_workers: self.stop_workers || file.stop_workers == Some(true),
            new_service: self.new_service,
        })
    }

    fn readiness(&self, file: &AgentFile) -> Readiness {
        match self.settle {
            None if self.ready_file || file.ready_file == Some(true) => Readiness::CreatedFile,
            typed => Readiness::Lived(typed.or(file.settle).unwrap_or(SETTLE)),
        }
    }
}

fn megabytes(text: &str) -> Result<f64, &'static str> {
    let size = text.trim().parse().ok().filter(|size: &f64| size.is_finite() && *size >= 0.0);
    size.ok_or("give a number of megabytes, as in 16")
}
