//! `rackwise cordon`, `uncordon`, `drain` and `forget-agent`

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;
use ureq::http::Method;

use super::service::{Service, Why, name};
use super::topology::is_at_rest;
use super::wait::{Progress, Waiting};
use crate::api::{Marked, NodeSummary, Places, ServiceStatus, TopologySummary};
use crate::cli::view::{write_line, write_section};
use crate::cli::{Exit, output};
use crate::client::{Client, ClientError, segment};
use crate::model::{NodeState, Placement, Status};
use crate::wording::{counted, some_of};

#[derive(clap::Args)]
pub(in crate::cli) struct Marking {
    /// Names of nodes, hosts or racks
    #[arg(required = true, value_name = "NODE_OR_RACK", value_parser = name)]
    places: Vec<String>,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    service: Service,
}

impl Marking {
    fn send(&self, client: &Client, route: &str) -> Result<Marked, ClientError> {
        client.post(&self.why.add_to(route), &Places { places: self.places.clone() })
    }
}

pub(super) fn cordon(marking: &Marking) -> anyhow::Result<Exit> {
    let marked = marking.send(&marking.service.client()?, "/v1/cordon")?;
    marking.service.printing.show(&marked, |out| write_marked(out, "Cordoned", &marked.nodes))?;
    Ok(Exit::Done)
}

pub(super) fn uncordon(marking: &Marking) -> anyhow::Result<Exit> {
    let client = marking.service.client()?;
    let marked = marking.send(&client, "/v1/uncordon")?;
    marking.service.printing.show(&marked, |out| write_marked(out, "Uncordoned", &marked.nodes))?;
    // The change is made, so a failure to look afterwards is not the command's.
    let mut closed: Vec<NodeSummary> = client.list("/v1/nodes", usize::MAX).unwrap_or_default();
    let named: BTreeSet<&String> = marked.nodes.iter().collect();
    closed.retain(|node| node.state != NodeState::Active && named.contains(&node.name));
    if !closed.is_empty() {
        output::note_text(format_args!(
            "note: still not active, by a `state` in the cluster file or a silent agent: {}",
            some_of(closed.iter().map(|node| &node.name))
        ));
    }
    Ok(Exit::Done)
}

#[derive(clap::Args)]
pub(in crate::cli) struct Forgetting {
    /// The node's name
    #[arg(value_parser = name)]
    node: String,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    service: Service,
}

pub(super) fn forget_agent(Forgetting { node, why, service }: &Forgetting) -> anyhow::Result<Exit> {
    let path = why.add_to(&format!("/v1/agents/{}", segment(node)));
    let marked: Marked = service.client()?.send(Method::DELETE, &path)?;
    service.printing.show(&marked, |out| match &marked.nodes[..] {
        [] => write_line(out, format_args!("{node} has no agent; nothing changed")),
        nodes => write_marked(out, "Forgot the agent of", nodes),
    })?;
    Ok(Exit::Done)
}

fn write_marked(out: &mut dyn Write, done: &str, nodes: &[String]) -> io::Result<()> {
    write_line(out, format_args!("{done} {}: {}", counted(nodes.len(), "node"), some_of(nodes)))
}

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    #[command(flatten)]
    marking: Marking,
    #[command(flatten)]
    waiting: Waiting,
}

#[derive(Serialize)]
struct Drain {
    nodes: Vec<String>,
    /// After waiting: the workers that are still there, by topology.
    #[serde(skip_serializing_if = "Option::is_none")]
    remaining: Option<BTreeMap<String, usize>>,
}

pub(super) fn run(Arguments { marking, waiting }: &Arguments) -> anyhow::Result<Exit> {
    let client = marking.service.client()?;
    let before = if waiting.wait { client.get("/v1/placement")? } else { Placement::default() };
    let Marked { nodes } = marking.send(&client, "/v1/drain")?;
    let drained: BTreeSet<&String> = nodes.iter().collect();
    let movers = workers_on(&before, &drained);
    let exit = waiting.until(|| look(&client, &drained, &movers))?;
    let remaining = match exit {
        Exit::Done => waiting.wait.then(BTreeMap::new),
        _ => Some(workers_on(&client.get("/v1/placement")?, &drained)),
    };
    let drain = Drain { nodes, remaining };
    marking.service.printing.show(&drain, |out| write_drain(out, &drain))?;
    Ok(exit)
}

/// `movers` has the topologies that were on the drained nodes.
fn look(
    client: &Client,
    drained: &BTreeSet<&String>,
    movers: &BTreeMap<String, usize>,
) -> anyhow::Result<Progress> {
    // This is read first, so that whatever is left on the nodes afterwards is stuck.
    let ServiceStatus { settled, .. } = client.get("/v1/status")?;
    let mut nodes: Vec<NodeSummary> = client.list("/v1/nodes", usize::MAX)?;
    nodes.retain(|node| drained.contains(&node.name));
    if let Some(node) = nodes.iter().find(|node| node.state == NodeState::Active) {
        anyhow::bail!("`{}` has been uncordoned", node.name);
    }
    let left: usize = nodes.iter().map(|node| node.worker_count).sum();
    if left > 0 {
        let going = Progress::Going(format!("Workers left to move: {left}"));
        return Ok(if settled { Progress::Over(Exit::Incomplete) } else { going });
    }
    let mut moved: Vec<TopologySummary> = client.list("/v1/topologies", usize::MAX)?;
    moved.retain(|topology| movers.contains_key(&topology.name));
    let is_whole = moved.iter().all(|topology| topology.status == Status::Placed);
    Ok(match moved.iter().filter(|topology| !is_at_rest(topology)).count() {
        0 if is_whole => Progress::Over(Exit::Done),
        0 => {
            output::note("note: not all that left is wholly placed; see `rackwise status`");
            Progress::Over(Exit::Incomplete)
        }
        starting => Progress::Going(format!("Topologies still starting elsewhere: {starting}")),
    })
}

fn workers_on(placement: &Placement, nodes: &BTreeSet<&String>) -> BTreeMap<String, usize> {
    let counts = placement.topologies.iter().map(|topology| {
        let there = topology.workers.iter().filter(|worker| nodes.contains(&worker.node));
        (topology.name.clone(), there.count())
    });
    counts.filter(|&(_, count)| count > 0).collect()
}

fn write_drain(out: &mut dyn Write, Drain { nodes, remaining }: &Drain) -> io::Result<()> {
    let is_empty = remaining.as_ref().is_some_and(BTreeMap::is_empty);
    write_marked(out, if is_empty { "Drained" } else { "Draining" }, nodes)?;
    let line = |(name, workers): (&String, &usize)| {
        format!("{} of {name}; `rackwise explain {name}` says why", counted(*workers, "worker"))
    };
    write_section(out, "Still there", remaining.iter().flatten().map(line))
}
