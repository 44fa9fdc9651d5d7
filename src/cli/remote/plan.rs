//! `rackwise plan`, and `apply` and `rebalance` on the service.

use std::io::{self, Write};
use std::path::PathBuf;

use ureq::http::Method;

use super::rollout::Watch;
use super::service::{Service, Why, name};
use super::topology::add_setting;
use crate::api::{Change, Document, Proposal, RebalanceRequest};
use crate::cli::exit::Usage;
use crate::cli::flux::Flux;
use crate::cli::moves::{Moves, Pace};
use crate::cli::report::Reporting;
use crate::cli::view::{write_line, write_list, write_plan, write_section};
use crate::cli::{Exit, output};
use crate::client::Client;
use crate::files::sources::{Source, read_sources};
use crate::model::Status;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    #[command(flatten)]
    changes: Changes,
    /// Show a plan that was made earlier, and whether it is stale
    #[arg(long, value_name = "ID", conflicts_with_all = ["Changes", "Moves", "Pace", "why"])]
    show: Option<u64>,
    /// List each step of a long plan
    #[arg(long)]
    workers: bool,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    service: Service,
    #[command(flatten)]
    flux: Flux,
    #[command(flatten, next_help_heading = "With --rebalance")]
    options: RebalanceOptions,
}

#[derive(clap::Args)]
struct Changes {
    /// Topology files to add or update, and folders of them
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Give a topology's component this many executors; may be repeated
    #[arg(long, num_args = 2, value_names = ["TOPOLOGY", "COMPONENT=N"], value_parser = name)]
    scale: Vec<String>,
    /// Stop and remove this topology; may be repeated
    #[arg(long, value_name = "TOPOLOGY", value_parser = name)]
    kill: Vec<String>,
    /// Give this node, host or rack no new work; may be repeated
    #[arg(long, value_name = "NODE_OR_RACK", value_parser = name)]
    cordon: Vec<String>,
    /// Empty this node, host or rack; may be repeated
    #[arg(long, value_name = "NODE_OR_RACK", value_parser = name)]
    drain: Vec<String>,
    /// Let this node, host or rack take work again; may be repeated
    #[arg(long, value_name = "NODE_OR_RACK", value_parser = name)]
    uncordon: Vec<String>,
    /// Take the edit of the cluster file that waits, and mend the rules that edits have broken
    #[arg(long)]
    cluster_edit: bool,
    /// Also move running workers toward a goal
    #[arg(long)]
    rebalance: bool,
}

#[derive(Default, PartialEq, clap::Args)]
struct RebalanceOptions {
    #[command(flatten)]
    moves: Moves,
    #[command(flatten)]
    pace: Pace,
}

impl RebalanceOptions {
    fn request(&self) -> RebalanceRequest {
        let Moves { goal, max_restarts, max_restarts_per_topology, min_gain } = self.moves;
        let (goal, max_down) = (goal.unwrap_or_default(), self.pace.max_down);
        RebalanceRequest { goal, max_restarts, max_restarts_per_topology, min_gain, max_down }
    }
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { changes, options, show, workers, reporting, why, service, flux } = arguments;
    let client = service.client_for_search()?;
    let proposal: Proposal = match show {
        Some(id) => client.get(&format!("/v1/plans/{id}"))?,
        None => client.post(&why.add_to("/v1/plans"), &changes.read(options, flux)?)?,
    };
    service.printing.show(&proposal, |out| write_proposal(out, &proposal, *workers, service))?;
    save_report(&client, proposal.id, reporting)?;
    let is_whole = proposal.plan.by_topology.iter().all(|it| it.status == Status::Placed);
    Ok(if is_whole && proposal.undrained.is_empty() { Exit::Done } else { Exit::Incomplete })
}

fn save_report(client: &Client, id: u64, reporting: &Reporting) -> anyhow::Result<()> {
    reporting.write(|| Ok(io::read_to_string(client.stream(&format!("/v1/plans/{id}/report"))?)?))
}

impl Changes {
    fn read(&self, options: &RebalanceOptions, flux: &Flux) -> anyhow::Result<Change> {
        if !self.rebalance && *options != RebalanceOptions::default() {
            Err(Usage(
                "--goal and the limits on restarts are for a rebalance; add --rebalance".into(),
            ))?;
        }
        let sources = output::warned(read_sources(&self.paths, &flux.options())?);
        let mut change = Change {
            submit: sources.into_iter().map(document).collect::<Result<_, _>>()?,
            kill: self.kill.clone(),
            cordon: self.cordon.clone(),
            drain: self.drain.clone(),
            uncordon: self.uncordon.clone(),
            cluster_edit: self.cluster_edit,
            rebalance: self.rebalance.then(|| options.request()),
            ..Change::default()
        };
        for [name, setting] in self.scale.as_chunks().0 {
            add_setting(change.scale.entry(name.clone()).or_default(), setting)?;
        }
        if change == Change::default() {
            let fix = "give topology files, or --scale, --kill, --cordon, --drain, --uncordon, \
                --cluster-edit or --rebalance";
            Err(Usage(format!("there is no change to plan; {fix}")))?;
        }
        Ok(change)
    }
}

fn document(source: Source) -> serde_json::Result<Document> {
    match source.is_json() {
        true => serde_json::from_str(&source.text).map(Document::Json),
        false => Ok(Document::Toml(source.text)),
    }
}

fn write_proposal(
    out: &mut dyn Write,
    proposal: &Proposal,
    in_full: bool,
    service: &Service,
) -> io::Result<()> {
    let Proposal { id, made_by, plan, .. } = proposal;
    write_line(out, format_args!("Plan {id}, made by {made_by}"))?;
    // Even so, it may cordon nodes or queue topologies.
    if plan.waves.is_empty() {
        writeln!(out, "\nNo worker would stop, change or start.")?;
    } else {
        write_plan(out, plan, in_full)?;
    }
    for topology in plan.by_topology.iter().filter(|it| it.status != Status::Placed) {
        let reason = topology.reason.iter().flat_map(|reason| reason.lines());
        write_list(out, &format!("{} would be {}", topology.name, topology.status), reason)?;
    }
    for (name, why) in &proposal.undrained {
        write_list(out, &format!("{name} would stay on draining nodes"), why.lines())?;
    }
    write_section(out, "Warnings", &proposal.warnings)?;
    if proposal.stale {
        return writeln!(out, "\nThings have changed since, so it cannot be applied; plan again.");
    }
    let command = format!("rackwise apply {id} --wait{}", service.connection.as_typed());
    write_list(out, "To carry it out", [command])
}

#[derive(clap::Args)]
pub(in crate::cli) struct Apply {
    // The file form has its topologies in this place.
    paths: Vec<PathBuf>,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    watch: Watch,
}

pub(in crate::cli) fn apply(Apply { paths, why, watch }: &Apply) -> anyhow::Result<Exit> {
    let id = match &paths[..] {
        [only] => only.to_str().and_then(|text| text.trim().parse::<u64>().ok()),
        _ => None,
    };
    let id = id.ok_or_else(|| {
        let fix = "give the one number that `rackwise plan` printed; or, to apply a plan to \
            files, add --cluster, --from and --plan";
        Usage(format!("this is not a plan's number; {fix}"))
    })?;
    let path = why.add_to(&format!("/v1/plans/{id}/apply"));
    watch.start(|client| client.send(Method::POST, &path))
}

#[derive(clap::Args)]
pub(in crate::cli) struct Rebalance {
    #[command(flatten)]
    options: RebalanceOptions,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    watch: Watch,
}

pub(in crate::cli) fn rebalance(arguments: &Rebalance) -> anyhow::Result<Exit> {
    let Rebalance { options, reporting, why, watch } = arguments;
    if reporting.file().is_none() {
        return watch.start(|client| client.post(&why.add_to("/v1/rebalance"), &options.request()));
    }
    // Only a stored plan has a report, and nothing starts until that is saved.
    let change = Change { rebalance: Some(options.request()), ..Change::default() };
    let client = watch.service.client_for_search()?;
    let Proposal { id, .. } = client.post(&why.add_to("/v1/plans"), &change)?;
    save_report(&client, id, reporting)?;
    watch.start(|client| client.send(Method::POST, &why.add_to(&format!("/v1/plans/{id}/apply"))))
}
