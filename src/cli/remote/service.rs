//! What every command of the service takes.

use std::io::Read;
use std::time::Duration;

use anyhow::Context;

use super::ConnectionArguments;
use crate::cli::arguments::Printing;
use crate::client::{Client, segment, with_query};
use crate::files::sources::Source;
use crate::model::Time;

/// For a request that runs a search before it answers.
const SEARCH_LIMIT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub(in crate::cli) struct Service {
    #[command(flatten)]
    pub printing: Printing,
    #[command(flatten)]
    pub connection: ConnectionArguments,
}

impl Service {
    pub fn client(&self) -> anyhow::Result<Client> {
        self.connection.patient_client()
    }

    /// A client for requests that run a search before they answer.
    pub fn client_for_search(&self) -> anyhow::Result<Client> {
        Ok(self.client()?.within(SEARCH_LIMIT))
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

/// A topology's file, as it was submitted.
pub(in crate::cli) fn source_of(client: &Client, name: &str) -> anyhow::Result<Source> {
    let mut text = String::new();
    let mut answer = client.stream(&format!("{}/source", topology_path(name)))?;
    answer.read_to_string(&mut text).context("the answer broke off; try again")?;
    Ok(Source { name: name.to_owned(), text })
}

/// Parses the name of a topology or a place.
pub(super) fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("a name cannot be empty")
}

/// The same time without its fraction of a second, so that times line up.
pub(super) fn to_the_second(time: Time) -> Time {
    Time::from_millis(time.as_millis() / 1000 * 1000)
}
