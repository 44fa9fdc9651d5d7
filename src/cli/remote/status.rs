//! `rackwise status`

use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use serde_json::json;

use super::nodes::write_workers;
use super::rollout::describe;
use super::service::{Service, name, source_of, to_the_second, topology_path};
use super::switches::describe_nightly;
use crate::api::{
    ClusterFileStatus, NodeCounts, ServiceStatus, TopologyCounts, TopologyDetail, TopologySummary,
};
use crate::cli::Exit;
use crate::cli::columns::columns;
use crate::cli::view::{write_line, write_list, write_section};
use crate::client::{Client, with_query};
use crate::wording::{counted, some_of};

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// Show this topology and its workers
    #[arg(value_name = "TOPOLOGY", value_parser = name)]
    name: Option<String>,
    /// Print the topology's file, as it was submitted
    #[arg(long, requires = "name", conflicts_with = "owner")]
    source: bool,
    /// List only this owner's topologies
    #[arg(long, value_name = "OWNER", conflicts_with = "name")]
    owner: Option<String>,
    #[command(flatten)]
    service: Service,
}

#[derive(Serialize)]
struct Overview {
    service: ServiceStatus,
    topologies: Vec<TopologySummary>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { name, source, owner, service } = arguments;
    let client = service.client()?;
    match name {
        Some(name) if *source => show_source(service, &client, name)?,
        Some(name) => {
            let detail: TopologyDetail = client.get(&topology_path(name))?;
            service.printing.show(&detail, |out| write_topology(out, &detail))?;
        }
        None => {
            let list = with_query("/v1/topologies", &[("owner", owner.as_deref())]);
            let overview = Overview {
                service: client.get("/v1/status")?,
                topologies: client.list(&list, usize::MAX)?,
            };
            service.printing.show(&overview, |out| {
                write_service(out, &overview.service)?;
                if !overview.topologies.is_empty() {
                    writeln!(out)?;
                }
                write_topologies(out, &overview.topologies)
            })?;
        }
    }
    Ok(Exit::Done)
}

fn show_source(service: &Service, client: &Client, name: &str) -> anyhow::Result<()> {
    let text = source_of(client, name)?.text;
    service.printing.show(&json!({ "name": name, "source": text }), |out| {
        match io::stdout().is_terminal() {
            true => text.lines().try_for_each(|line| write_line(out, line)),
            false => out.write_all(text.as_bytes()),
        }
    })
}

fn write_service(out: &mut dyn Write, status: &ServiceStatus) -> io::Result<()> {
    write_glance(out, status)?;
    if let Some(trouble) = &status.trouble {
        write_list(out, "The last write or round failed", trouble.lines())?;
    }
    if status.repair_paused {
        let lines = [
            "most nodes fell silent at once, so their workers are left where they are",
            "if they are really lost, run `rackwise repair resume`",
        ];
        write_list(out, "Repair is paused", lines)?;
    }
    if status.settled && !status.undrained.is_empty() {
        let workers = counted(status.undrained.values().sum(), "worker");
        let nodes = some_of(status.undrained.keys());
        let lines = [
            &format!("there is nowhere else yet for {workers} on {nodes}"),
            "`rackwise plan --drain NODE` says what is missing",
        ];
        write_list(out, "A drain is unfinished", lines)?;
    }
    write_cluster_file(out, &status.cluster_file)?;
    write_section(out, "Rollouts", status.rollouts.iter().map(describe))
}

fn write_glance(out: &mut dyn Write, status: &ServiceStatus) -> io::Result<()> {
    let ServiceStatus { version, cluster, revision, workers, .. } = status;
    let TopologyCounts { placed, degraded, waiting, terminated } = status.topologies;
    let NodeCounts { active, cordoned, draining, dead, excluded, with_agents } = status.nodes;
    let role = match (status.leads, &status.leader) {
        (true, _) => "leads".to_owned(),
        (false, Some(leader)) => format!("stands by for {leader}"),
        (false, None) => "stands by, and knows of no leader".to_owned(),
    };
    let pace = if status.settled { "settled" } else { "changes under way" };
    write_line(out, format_args!("Cluster: {cluster}, at revision {revision}; {pace}"))?;
    write_line(out, format_args!("Server: rackwise {version}; it {role}"))?;
    writeln!(
        out,
        "Nodes: {active} active, {cordoned} cordoned, {draining} draining, {dead} dead; \
         {excluded} excluded, {with_agents} with agents"
    )?;
    writeln!(
        out,
        "Topologies: {placed} placed, {degraded} degraded, {waiting} waiting, \
         {terminated} terminated; {}",
        counted(*workers, "worker")
    )?;
    status.nightly.iter().try_for_each(|nightly| write_line(out, describe_nightly(nightly)))
}

fn write_cluster_file(out: &mut dyn Write, cluster_file: &ClusterFileStatus) -> io::Result<()> {
    const CONFIRM: &str = "run `rackwise plan --cluster-edit`, and then the `apply` that it prints";
    if let Some(error) = &cluster_file.error {
        let heading = "The cluster file is rejected, and the last good one is in force";
        write_list(out, heading, error.lines())?;
    }
    if let Some(edit) = &cluster_file.waiting_edit {
        let (workers, whose) = (counted(edit.restarts, "worker"), some_of(&edit.topologies));
        let lines =
            [format!("it would restart {workers} of {whose}"), format!("to confirm it, {CONFIRM}")];
        write_list(out, "An edit of the cluster file waits", lines)?;
    }
    if !cluster_file.broken_rules.is_empty() {
        write_section(out, "Rules that an edit has broken", &cluster_file.broken_rules)?;
        writeln!(out, "  to mend them, {CONFIRM}")?;
    }
    let warnings = cluster_file.warnings.iter().flat_map(|warning| warning.lines());
    write_section(out, "Warnings of the cluster file", warnings)
}

/// A row for each, and then why some do not wholly run. Nothing if there are none.
pub(super) fn write_topologies(
    out: &mut dyn Write,
    topologies: &[TopologySummary],
) -> io::Result<()> {
    if topologies.is_empty() {
        return Ok(());
    }
    let row = |topology: &TopologySummary| {
        vec![
            topology.name.clone(),
            topology.owner.clone(),
            standing(topology),
            topology.priority.to_string(),
            topology.executors.to_string(),
            topology.workers_up_in_words(),
        ]
    };
    let header = ["Topology", "Owner", "Status", "Priority", "Executors", "Workers up"];
    writeln!(out, "{}", columns(&header, 3, topologies.iter().map(row)))?;
    for topology in topologies.iter().filter(|topology| topology.scheduled) {
        let Some(reason) = &topology.reason else { continue };
        write_list(out, &format!("{} is {}", topology.name, topology.status), reason.lines())?;
    }
    Ok(())
}

/// Its status, and whatever qualifies that.
fn standing(topology: &TopologySummary) -> String {
    let status = match topology {
        TopologySummary { terminated: true, .. } => "terminated".to_owned(),
        TopologySummary { scheduled: false, .. } => "accepted".to_owned(),
        TopologySummary { status, .. } => status.to_string(),
    };
    let steps = topology.pending_steps;
    let pending = (steps > 0).then(|| format!("{} to go", counted(steps, "step")));
    let parts = [Some(status), pending, topology.pinned.then(|| "pinned".to_owned())];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub(super) fn write_topology(out: &mut dyn Write, detail: &TopologyDetail) -> io::Result<()> {
    let summary = &detail.summary;
    let TopologySummary { name, owner, priority, generation, submitted_by, .. } = summary;
    let class = summary.class.as_ref().map(|class| format!(", class {class}")).unwrap_or_default();
    let submitted_at = to_the_second(summary.submitted_at);
    let parallelism: Vec<_> =
        detail.parallelism.iter().map(|(id, count)| format!("{id}={count}")).collect();
    for line in [
        format!("{name} is {}", standing(summary)),
        format!("Owner: {owner}, priority {priority}{class}"),
        format!("Submitted: {submitted_at} by {submitted_by}; generation {generation}"),
        format!("Parallelism: {}", parallelism.join(" ")),
        format!("Workers up: {}", summary.workers_up_in_words()),
    ] {
        write_line(out, line)?;
    }
    if let Some(reason) = summary.reason.as_ref().filter(|_| summary.scheduled) {
        write_list(out, "Why", reason.lines())?;
    }
    write_workers(out, "Node", |worker| &worker.node, &detail.workers)
}
