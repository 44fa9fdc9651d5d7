//! `rackwise kill`, `cancel`, `pin`, `unpin` and `scale`, and waiting for topologies.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use anyhow::Context;
use ureq::http::Method;

use super::batch::Batch;
use super::service::{Service, Why, name, topology_path};
use super::status::write_topology;
use super::wait::{Progress, Waiting};
use crate::api::{Scale, TopologyDetail, TopologySummary};
use crate::cli::Exit;
use crate::cli::exit::Usage;
use crate::cli::view::write_line;
use crate::client::{Client, ClientError};
use crate::model::Status;

#[derive(clap::Args)]
pub(in crate::cli) struct Names {
    /// The topologies' names
    #[arg(required = true, value_name = "TOPOLOGY", value_parser = name)]
    names: Vec<String>,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    service: Service,
}

pub(super) struct Action {
    method: Method,
    /// What follows the topology's own path.
    route: &'static str,
    done: &'static str,
}

pub(super) const KILL: Action = Action { method: Method::DELETE, route: "", done: "Killed" };
pub(super) const CANCEL: Action =
    Action { method: Method::POST, route: "/cancel", done: "Cancelled" };
pub(super) const PIN: Action = Action { method: Method::PUT, route: "/pin", done: "Pinned" };
pub(super) const UNPIN: Action = Action { method: Method::DELETE, route: "/pin", done: "Unpinned" };

pub(super) fn act(arguments: &Names, action: Action) -> anyhow::Result<Exit> {
    let Names { names, why, service } = arguments;
    let client = service.client()?;
    let once = names.iter().enumerate().filter(|&(index, name)| !names[..index].contains(name));
    let names: Vec<String> = once.map(|(_, name)| name.clone()).collect();
    let send = |name: &String| {
        client.send(action.method.clone(), &why.add_to(&(topology_path(name) + action.route)))
    };
    let batch = Batch::send(&names, |name| name, send)?;
    service.printing.show(&batch, |out| {
        let mut lines = batch.topologies.iter().map(|it| format!("{} {}", action.done, it.name));
        lines.try_for_each(|line| write_line(out, line))
    })?;
    Ok(batch.exit())
}

#[derive(clap::Args)]
pub(in crate::cli) struct Scaling {
    /// The topology's name
    #[arg(value_name = "TOPOLOGY", value_parser = name)]
    name: String,
    /// The executors that a component should have, as in count=8
    #[arg(required = true, value_name = "COMPONENT=N")]
    parallelism: Vec<String>,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    service: Service,
}

pub(super) fn scale(arguments: &Scaling) -> anyhow::Result<Exit> {
    let Scaling { name, parallelism, why, waiting, service } = arguments;
    let mut scale = Scale::default();
    parallelism.iter().try_for_each(|setting| add_setting(&mut scale, setting))?;
    let (client, path) = (service.client()?, topology_path(name));
    let mut detail: TopologyDetail = client.post(&why.add_to(&format!("{path}/scale")), &scale)?;
    let exit = wait_for(&client, waiting, std::slice::from_mut(&mut detail.summary))?;
    if waiting.wait {
        detail = client.get(&path)?;
    }
    service.printing.show(&detail, |out| write_topology(out, &detail))?;
    Ok(exit)
}

/// Reads `COMPONENT=N`.
pub(super) fn add_setting(scale: &mut Scale, setting: &str) -> Result<(), Usage> {
    let parts = setting.rsplit_once('=').filter(|(component, _)| !component.trim().is_empty());
    let parsed = parts
        .and_then(|(id, count)| Some((id.trim(), count.trim().parse::<NonZeroU32>().ok()?.get())));
    let (component, executors) = parsed.ok_or_else(|| {
        Usage(format!("`{setting}` is not COMPONENT=N; give a whole number above 0, as in count=8"))
    })?;
    match scale.parallelism.insert(component.to_owned(), executors) {
        Some(earlier) if earlier != executors => Err(Usage(format!(
            "`{component}` is given both {earlier} and {executors} executors; give one number"
        ))),
        _ => Ok(()),
    }
}

/// Waits until each has been scheduled and its workers are up, and keeps the summaries current.
pub(super) fn wait_for(
    client: &Client,
    waiting: &Waiting,
    topologies: &mut [TopologySummary],
) -> anyhow::Result<Exit> {
    waiting.until(|| {
        refresh(client, topologies)?;
        if topologies.iter().all(is_at_rest) {
            let is_whole = topologies.iter().all(|topology| topology.status == Status::Placed);
            return Ok(Progress::Over(if is_whole { Exit::Done } else { Exit::Incomplete }));
        }
        let sum =
            |count: fn(&TopologySummary) -> usize| topologies.iter().map(count).sum::<usize>();
        Ok(Progress::Going(format!(
            "Scheduled: {} of {}; workers up: {} of {}",
            sum(|topology| topology.scheduled.into()),
            topologies.len(),
            sum(|topology| topology.workers_up),
            sum(|topology| topology.worker_count),
        )))
    })
}

pub(super) fn is_at_rest(topology: &TopologySummary) -> bool {
    topology.scheduled
        && topology.pending_steps == 0
        && topology.workers_up >= topology.worker_count
}

fn refresh(client: &Client, topologies: &mut [TopologySummary]) -> anyhow::Result<()> {
    let latest = latest_of(client, topologies)?;
    let mut latest: BTreeMap<_, _> = latest.into_iter().map(|it| (it.name.clone(), it)).collect();
    for topology in topologies {
        let name = &topology.name;
        let now = latest.remove(name).with_context(|| format!("`{name}` has been removed"))?;
        // A standby may still show what was there before.
        if now.generation >= topology.generation {
            *topology = now;
        }
    }
    Ok(())
}

fn latest_of(
    client: &Client,
    topologies: &[TopologySummary],
) -> Result<Vec<TopologySummary>, ClientError> {
    match topologies {
        [] => Ok(Vec::new()),
        [only] => Ok(vec![client.get(&topology_path(&only.name))?]),
        _ => client.list("/v1/topologies", usize::MAX),
    }
}
