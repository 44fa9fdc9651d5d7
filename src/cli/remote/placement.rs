//! `rackwise placement`

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::service::Service;
use crate::cli::arguments::Format;
use crate::cli::columns::columns;
use crate::cli::view::{write_json, write_reasons, write_workers};
use crate::cli::{Exit, output};
use crate::model::TopologyPlacement;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// List each worker below the table
    #[arg(long)]
    workers: bool,
    #[command(flatten)]
    service: Service,
}

#[derive(Serialize, Deserialize)]
struct Served {
    topologies: Vec<TopologyPlacement>,
    revision: u64,
}

pub(super) fn run(Arguments { workers, service }: &Arguments) -> anyhow::Result<Exit> {
    let served: Served = service.client()?.get("/v1/placement")?;
    output::print(|out| match service.printing.format {
        Format::Json => write_json(out, &served),
        Format::Table => write_table(out, &served, *workers),
    })?;
    Ok(Exit::Done)
}

fn write_table(out: &mut dyn Write, served: &Served, with_workers: bool) -> io::Result<()> {
    let header = ["Topology", "Status", "Executors", "Workers", "Nodes"];
    writeln!(out, "{}", columns(&header, 2, served.topologies.iter().map(row)))?;
    if with_workers {
        write_workers(out, &served.topologies)?;
    }
    write_reasons(out, &served.topologies)?;
    writeln!(out, "\nRevision: {}", served.revision)
}

fn row(TopologyPlacement { name, status, workers, .. }: &TopologyPlacement) -> Vec<String> {
    let executors = workers.iter().flat_map(|worker| worker.executors.values()).map(Vec::len).sum();
    let nodes: BTreeSet<_> = workers.iter().map(|worker| &worker.node).collect();
    let counts = [executors, workers.len(), nodes.len()].map(|count: usize| count.to_string());
    [name.clone(), status.to_string()].into_iter().chain(counts).collect()
}
