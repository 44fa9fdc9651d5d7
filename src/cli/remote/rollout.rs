//! `rackwise rollout`, and waiting for rollouts.

use std::io::{self, Write};

use clap::Subcommand;
use serde::Serialize;
use ureq::http::Method;

use super::service::{Service, Why, to_the_second};
use super::wait::{Progress, Waiting};
use crate::api::{RolloutState, RolloutView, ServiceStatus, TopologyCounts};
use crate::cli::columns::columns;
use crate::cli::exit::HELP;
use crate::cli::view::write_line;
use crate::cli::{Exit, output};
use crate::client::{Client, ClientError};
use crate::wording::{counted, some_of};

#[derive(Subcommand)]
pub(in crate::cli) enum Command {
    /// List rollouts, newest first
    List {
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
        #[command(flatten)]
        service: Service,
    },
    /// Show how far one is
    #[command(after_help = HELP)]
    Show {
        /// The rollout's number
        id: u64,
        #[command(flatten)]
        watch: Watch,
    },
    /// Stop a rebalance until it is resumed
    Pause {
        #[command(flatten)]
        order: Order,
        #[command(flatten)]
        service: Service,
    },
    /// Carry on with a rebalance that is paused, or that a failure halted
    #[command(after_help = HELP)]
    Resume {
        #[command(flatten)]
        order: Order,
        #[command(flatten)]
        watch: Watch,
    },
    /// Drop a rebalance's remaining waves; what has moved stays where it is
    Cancel {
        #[command(flatten)]
        order: Order,
        #[command(flatten)]
        service: Service,
    },
}

#[derive(clap::Args)]
pub(in crate::cli) struct Order {
    /// The rollout's number
    id: u64,
    #[command(flatten)]
    why: Why,
}

impl Order {
    fn send(&self, client: &Client, verb: &str) -> Result<RolloutView, ClientError> {
        client.send(Method::POST, &self.why.add_to(&format!("{}/{verb}", path(self.id))))
    }

    fn give(&self, service: &Service, verb: &str) -> anyhow::Result<Exit> {
        let rollout = self.send(&service.client()?, verb)?;
        service.printing.show(&rollout, |out| write_rollout(out, &rollout))?;
        Ok(Exit::Done)
    }
}

#[derive(Serialize)]
struct Listing {
    rollouts: Vec<RolloutView>,
}

pub(super) fn run(command: &Command) -> anyhow::Result<Exit> {
    match command {
        Command::List { limit, service } => {
            let listing = Listing { rollouts: service.client()?.list("/v1/rollouts", *limit)? };
            service.printing.show(&listing, |out| write_rollouts(out, &listing.rollouts))?;
            Ok(Exit::Done)
        }
        Command::Show { id, watch } => watch.start(|client| client.get(&path(*id))),
        Command::Pause { order, service } => order.give(service, "pause"),
        Command::Resume { order, watch } => watch.start(|client| order.send(client, "resume")),
        Command::Cancel { order, service } => order.give(service, "cancel"),
    }
}

fn path(id: u64) -> String {
    format!("/v1/rollouts/{id}")
}

#[derive(clap::Args)]
pub(in crate::cli) struct Watch {
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    pub(super) service: Service,
}

impl Watch {
    /// Sends a request that a rollout answers, waits for that if asked to, and shows it.
    pub(super) fn start(
        &self,
        request: impl FnOnce(&Client) -> Result<RolloutView, ClientError>,
    ) -> anyhow::Result<Exit> {
        let client = self.service.client()?;
        let mut rollout = request(&client)?;
        let exit = self.waiting.until(|| {
            rollout = client.get(&path(rollout.id))?;
            Ok(match rollout.state {
                RolloutState::Done => Progress::Over(Exit::Done),
                RolloutState::Halted | RolloutState::Cancelled => Progress::Over(Exit::Failed),
                _ => Progress::Going(describe(&rollout)),
            })
        })?;
        self.service.printing.show(&rollout, |out| write_rollout(out, &rollout))?;
        if self.waiting.wait && exit == Exit::Done { aftermath(&client) } else { Ok(exit) }
    }
}

/// As on files, the status tells of the whole cluster.
fn aftermath(client: &Client) -> anyhow::Result<Exit> {
    let status: ServiceStatus = client.get("/v1/status")?;
    let TopologyCounts { degraded, waiting, terminated, .. } = status.topologies;
    let short = degraded + waiting + terminated;
    if short > 0 {
        let short = counted(short, "topology");
        output::note(format_args!("note: not wholly placed: {short}; see `rackwise status`"));
    }
    let nodes = &status.undrained;
    if !nodes.is_empty() {
        let names = some_of(nodes.keys());
        output::note_text(format_args!("note: workers are still on draining nodes: {names}"));
    }
    Ok(if short == 0 && nodes.is_empty() { Exit::Done } else { Exit::Incomplete })
}

pub(super) fn describe(rollout: &RolloutView) -> String {
    let RolloutView { id, kind, state, waves, waves_done, restarts, restarts_done, .. } = rollout;
    let mut line = format!("Rollout {id} ({kind}) is {state}");
    if *state != RolloutState::Planning {
        line += &format!(": {waves_done} of {}", counted(*waves, "wave"));
        line += &format!(", {restarts_done} of {}", counted(*restarts, "restart"));
    }
    line.extend(rollout.awaits.iter().map(|awaited| format!("; it waits for {awaited}")));
    line.extend(rollout.note.iter().map(|note| format!("; {note}")));
    if matches!(state, RolloutState::Paused | RolloutState::Halted) {
        line += &format!("; `rackwise rollout resume {id}` carries on");
    }
    line
}

fn write_rollout(out: &mut dyn Write, rollout: &RolloutView) -> io::Result<()> {
    write_line(out, describe(rollout))?;
    let goal = rollout.rebalance.as_ref().map(|it| format!(", for {}", it.goal));
    let (at, by) = (to_the_second(rollout.started_at), &rollout.started_by);
    write_line(out, format_args!("Started: {at} by {by}{}", goal.unwrap_or_default()))
}

fn write_rollouts(out: &mut dyn Write, rollouts: &[RolloutView]) -> io::Result<()> {
    let row = |rollout: &RolloutView| {
        vec![
            rollout.id.to_string(),
            rollout.kind.to_string(),
            rollout.state.to_string(),
            to_the_second(rollout.started_at).to_string(),
            rollout.started_by.clone(),
            format!("{} of {}", rollout.waves_done, rollout.waves),
            format!("{} of {}", rollout.restarts_done, rollout.restarts),
            rollout.note.clone().unwrap_or_default(),
        ]
    };
    let header = ["Rollout", "Kind", "State", "Started", "By", "Waves", "Restarts", "Note"];
    writeln!(out, "{}", columns(&header, header.len(), rollouts.iter().map(row)))
}
