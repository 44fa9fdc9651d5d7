//! What every command of the service takes, and how it prints.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;

use super::ConnectionArguments;
use crate::cli::arguments::Format;
use crate::cli::output;
use crate::client::{Client, segment, with_query};
use crate::files::printable;
use crate::model::{Time, is_control};

/// Longer than a failover takes.
const PATIENCE: Duration = Duration::from_secs(15);
/// For a request that runs a search before it answers.
const SEARCH_LIMIT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub(in crate::cli) struct Service {
    /// How to print the answer
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    #[command(flatten)]
    pub connection: ConnectionArguments,
}

impl Service {
    pub fn client(&self) -> anyhow::Result<Client> {
        Ok(self.connection.client()?.with_patience(PATIENCE))
    }

    /// A client for requests that run a search before they answer.
    pub fn client_for_search(&self) -> anyhow::Result<Client> {
        Ok(self.client()?.within(SEARCH_LIMIT))
    }

    /// Prints an answer in the format that was asked for.
    pub fn show(
        &self,
        answer: &impl Serialize,
        write_table: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        output::print(|out| match self.format {
            Format::Json => write_escaped(out, &serde_json::to_string_pretty(answer)?),
            Format::Table => write_table(out),
        })
    }
}

#[derive(clap::Args)]
pub(super) struct Why {
    /// The reason, for the history
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
}

impl Why {
    pub fn add_to(&self, path: &str) -> String {
        with_query(path, &[("why", self.why.as_deref())])
    }
}

pub(in crate::cli) fn topology_path(name: &str) -> String {
    format!("/v1/topologies/{}", segment(name))
}

/// Parses the name of a topology or a place.
pub(super) fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("a name cannot be empty")
}

/// A line of text that may have come from the server.
pub(super) fn write_line(out: &mut dyn Write, line: impl Display) -> io::Result<()> {
    writeln!(out, "{}", printable(&line.to_string(), usize::MAX))
}

/// JSON, with escapes for the control characters that JSON itself lets through.
pub(super) fn write_escaped(out: &mut dyn Write, json: &str) -> io::Result<()> {
    let mut written = 0;
    for (at, found) in json.char_indices().filter(|&(_, it)| it != '\n' && is_control(it)) {
        write!(out, "{}\\u{:04x}", &json[written..at], u32::from(found))?;
        written = at + found.len_utf8();
    }
    writeln!(out, "{}", &json[written..])
}

/// The same time without its fraction of a second, so that times line up.
pub(super) fn to_the_second(time: Time) -> Time {
    Time::from_millis(time.as_millis() / 1000 * 1000)
}
