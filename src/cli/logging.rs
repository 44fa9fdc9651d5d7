//! Logs, which go to standard error.

use std::io;

use clap::{ArgAction, ValueEnum};
use tracing_subscriber::EnvFilter;

use super::output;

#[derive(clap::Args)]
pub(super) struct Logging {
    /// Log each decision to standard error; twice for more. RUST_LOG also works
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 100)]
    verbose: u8,
    /// How to write logs; `json` is one object a line
    #[arg(long, global = true, value_enum, default_value_t, display_order = 100)]
    #[arg(value_name = "FORMAT", env = "RACKWISE_LOG_FORMAT")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum LogFormat {
    #[default]
    Text,
    Json,
}

impl Logging {
    /// A process that runs on says what it does, and when; a command only warns.
    pub fn start(&self, runs_on: bool) {
        let usual = if runs_on { "warn,rackwise=info" } else { "warn" };
        let filter = match self.verbose {
            0 => EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(usual)),
            1 => EnvFilter::new("warn,rackwise=debug"),
            _ => EnvFilter::new("warn,rackwise=trace"),
        };
        let logs = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(io::stderr)
            .with_ansi(output::colour_on(&io::stderr()))
            .log_internal_errors(false);
        match self.log_format {
            LogFormat::Json => logs.json().flatten_event(true).init(),
            LogFormat::Text if runs_on => logs.with_target(false).init(),
            LogFormat::Text => logs.without_time().init(),
        }
    }
}
