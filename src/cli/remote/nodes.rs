//! `rackwise nodes`

use std::io::{self, Write};

use serde::Serialize;

use super::service::{Service, name, to_the_second};
use crate::api::{NodeDetail, NodeSummary, WorkerState, WorkerView};
use crate::cli::Exit;
use crate::cli::columns::columns;
use crate::cli::exit::Usage;
use crate::cli::view::write_line;
use crate::client::{segment, with_query};
use crate::wording::held;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// Show this node and its workers
    #[arg(value_name = "NODE", value_parser = name)]
    name: Option<String>,
    /// List only this rack's nodes
    #[arg(long, value_name = "RACK", value_parser = name, conflicts_with = "name")]
    rack: Option<String>,
    #[command(flatten)]
    service: Service,
}

#[derive(Serialize)]
struct Listing {
    nodes: Vec<NodeSummary>,
}

pub(super) fn run(Arguments { name, rack, service }: &Arguments) -> anyhow::Result<Exit> {
    let client = service.client()?;
    if let Some(name) = name {
        let detail: NodeDetail = client.get(&format!("/v1/nodes/{}", segment(name)))?;
        service.printing.show(&detail, |out| write_node(out, &detail))?;
    } else {
        let path = with_query("/v1/nodes", &[("rack", rack.as_deref())]);
        let listing = Listing { nodes: client.list(&path, usize::MAX)? };
        if let Some(rack) = rack.as_ref().filter(|_| listing.nodes.is_empty()) {
            Err(Usage(format!("no node is in a rack `{rack}`; `rackwise nodes` lists the racks")))?;
        }
        service.printing.show(&listing, |out| write_nodes(out, &listing.nodes))?;
    }
    Ok(Exit::Done)
}

fn write_nodes(out: &mut dyn Write, nodes: &[NodeSummary]) -> io::Result<()> {
    let header = [
        "Node",
        "Rack",
        "State",
        "Agent",
        "Workers",
        "CPU reserved",
        "MB reserved",
        "CPU used",
        "MB used",
    ];
    writeln!(out, "{}", columns(&header, 4, nodes.iter().map(row)))
}

fn row(node: &NodeSummary) -> Vec<String> {
    let NodeSummary { state, capacity, reserved, measured, .. } = node;
    let agent = match (node.has_agent, node.silent) {
        (false, _) => "none",
        (true, true) => "silent",
        (true, false) => "alive",
    };
    let used = |amount: Option<f64>| amount.map_or_else(|| "-".into(), |it| format!("{it:.0}"));
    vec![
        node.name.clone(),
        node.rack.clone(),
        node.excluded.map_or_else(|| state.to_string(), |why| format!("{state}, {why}")),
        agent.to_owned(),
        format!("{} of {}", node.worker_count, node.slots),
        format!("{:.0} of {:.0}", reserved.cpu, capacity.cpu),
        format!("{:.0} of {:.0}", reserved.memory_mb, capacity.memory_mb),
        used(measured.map(|usage| usage.cpu)),
        used(measured.map(|usage| usage.memory_mb)),
    ]
}

fn write_node(out: &mut dyn Write, NodeDetail { summary, workers }: &NodeDetail) -> io::Result<()> {
    write_nodes(out, std::slice::from_ref(summary))?;
    let heartbeat =
        summary.heartbeat_at.map(|at| format!("; last heartbeat {}", to_the_second(at)));
    writeln!(out)?;
    write_line(out, format_args!("Host: {}{}", summary.host, heartbeat.unwrap_or_default()))?;
    write_workers(out, "Topology", |worker| &worker.topology, workers)
}

/// A table of workers whose first column is the caller's; nothing if there are none.
pub(super) fn write_workers(
    out: &mut dyn Write,
    heading: &str,
    first: fn(&WorkerView) -> &String,
    workers: &[WorkerView],
) -> io::Result<()> {
    if workers.is_empty() {
        return Ok(());
    }
    let row = |worker: &WorkerView| {
        let state = match worker.state {
            None => "assigned",
            Some(WorkerState::Starting) => "starting",
            Some(WorkerState::Running) => "running",
            Some(WorkerState::Failed) => "failed",
            Some(WorkerState::Stopping) => "stopping",
        };
        vec![first(worker).clone(), worker.port.to_string(), state.into(), held(&worker.executors)]
    };
    let header = [heading, "Port", "State", "Executors"];
    writeln!(out, "\n{}", columns(&header, header.len(), workers.iter().map(row)))
}
