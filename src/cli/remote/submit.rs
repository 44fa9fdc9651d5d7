//! `rackwise submit`

use std::path::PathBuf;

use super::batch::Batch;
use super::gravest;
use super::service::{Service, Why, topology_path};
use super::status::write_topologies;
use super::topology::wait_for;
use super::wait::Waiting;
use crate::api::TopologyDetail;
use crate::cli::flux::Flux;
use crate::cli::{Exit, output};
use crate::files::sources::{Source, read_sources};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// Topology files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    service: Service,
    #[command(flatten)]
    flux: Flux,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { paths, why, waiting, service, flux } = arguments;
    let loaded = read_sources(paths, &flux.options())?;
    let shown: Vec<_> = loaded.warnings.diagnostics().iter().map(|it| it.message.clone()).collect();
    let sources = output::warned(loaded);
    let client = service.client()?;
    let submit = |source: &Source| {
        let content_type = if source.is_json() { "application/json" } else { "application/toml" };
        let path = why.add_to(&topology_path(&source.name));
        let detail: TopologyDetail = client.put(&path, content_type, &source.text)?;
        // A service of another version may warn of more.
        let is_new = |warning: &&String| !shown.iter().any(|message| warning.contains(message));
        for warning in detail.warnings.iter().filter(is_new) {
            let warning = warning.trim_start_matches("warning: ");
            output::note_text(format_args!("warning: {}: {warning}", source.name));
        }
        Ok(detail.summary)
    };
    let mut batch = Batch::send(&sources, |source| &source.name, submit)?;
    let waited = wait_for(&client, waiting, &mut batch.topologies);
    service.printing.show(&batch, |out| write_topologies(out, &batch.topologies))?;
    Ok(gravest([batch.exit(), waited?]))
}
