//! `rackwise serve`

use std::path::PathBuf;

use anyhow::Context;

use super::exit::Usage;
use super::listening::ListenArguments;
use super::location::LocationArguments;
use super::round::Search;
use super::{Exit, output};
use crate::service::{self, ServiceError, Settings};
use crate::store::StoreError;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The cluster file. Edits apply as they are saved
    #[arg(long, value_name = "FILE")]
    cluster: PathBuf,
    #[command(flatten)]
    location: LocationArguments,
    /// The URL that standbys give for this server when it leads [default: the one it listens on]
    #[arg(long, value_name = "URL")]
    advertise: Option<String>,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    listening: ListenArguments,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let settings = Settings {
        cluster_file: arguments.cluster.clone(),
        location: arguments.location.location(),
        front: arguments.listening.settings(),
        advertise: arguments.advertise.clone(),
        options: arguments.search.options(),
    };
    let runtime = tokio::runtime::Runtime::new().context("cannot start the service's threads")?;
    let announce = |url: &str| _ = output::print(|out| writeln!(out, "listening on {url}"));
    let served = runtime.block_on(service::serve(settings, announce));
    // A search that some request began is not waited for.
    runtime.shutdown_background();
    served.map(|()| Exit::Done).map_err(|error| match error {
        ServiceError::ClusterFile(report) => report.into(),
        ServiceError::Front(error) => error.into(),
        ServiceError::Store(StoreError::BadUrl) => Usage(error.to_string()).into(),
        error => error.into(),
    })
}
