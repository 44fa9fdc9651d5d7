//! Logs, which go to standard error.

use std::io;

use clap::{ArgAction, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::{ParseError, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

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
        let own = |level| Targets::new().with_default(Level::WARN).with_target("rackwise", level);
        let usual = if runs_on { Level::INFO } else { Level::WARN };
        let filter = match self.verbose {
            0 => levels_in_environment().unwrap_or_else(|| own(usual)),
            1 => own(Level::DEBUG),
            _ => own(Level::TRACE),
        };
        let logs = fmt::layer()
            .with_writer(io::stderr)
            .with_ansi(output::colour_on(&io::stderr()))
            .log_internal_errors(false);
        let logs = match self.log_format {
            LogFormat::Json => logs.json().flatten_event(true).boxed(),
            LogFormat::Text if runs_on => logs.with_target(false).boxed(),
            LogFormat::Text => logs.without_time().boxed(),
        };
        tracing_subscriber::registry().with(logs).with(filter).init();
    }
}

fn levels_in_environment() -> Option<Targets> {
    let levels = std::env::var("RUST_LOG").ok().filter(|asked| !asked.trim().is_empty())?;
    let complain = |error: &ParseError| {
        output::note_text(format_args!(
            "note: RUST_LOG is ignored: {error}; write it as in `warn,rackwise=debug`"
        ));
    };
    let parts = levels.split(',').map(str::trim).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(",").parse().inspect_err(complain).ok()
}
