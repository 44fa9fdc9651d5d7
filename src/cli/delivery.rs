//! Saves and prints a placement, with the plan that leads to it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;

use super::arguments::{Format, Printing};
use super::exit::Usage;
use super::view::{View, write_health, write_json, write_list, write_plan, write_round};
use super::{Exit, output};
use crate::files::{format_state, write_atomically};
use crate::model::{Placement, State};
use crate::placement::{Cause, Refusal};
use crate::scheduler::{Plan, RoomOffer, RoundReport, Snapshot};

#[derive(clap::Args)]
pub(super) struct Delivery {
    /// List each worker, and each step of a long plan, below the table
    #[arg(long)]
    workers: bool,
    #[command(flatten)]
    printing: Printing,
    /// Also write the placement JSON to this file, atomically; it may be the --from file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// What a command has to show.
pub(super) struct Delivered<'a> {
    pub placement: &'a Placement,
    pub plan: Option<&'a Plan>,
    pub undrained: &'a BTreeMap<String, Refusal>,
    pub offers: &'a BTreeMap<String, RoomOffer>,
    pub round: Option<&'a RoundReport>,
    pub schedule_ms: f64,
    /// The next state, and the file to save it in.
    pub state: Option<(&'a Path, &'a State)>,
}

#[derive(Serialize)]
struct Document<'a, V> {
    #[serde(flatten)]
    view: V,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    undrained: BTreeMap<&'a str, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    make_room: &'a BTreeMap<String, RoomOffer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<&'a Plan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    round: Option<&'a RoundReport>,
    stats: Stats,
}

#[derive(Serialize)]
struct Stats {
    schedule_ms: f64,
}

impl Delivery {
    /// Refuses a plan file that is also a placement file of this command.
    pub fn keep_apart(&self, plan: &Path, from: Option<&PathBuf>) -> Result<(), Usage> {
        for (flag, path) in [("--from", from), ("--out", self.out.as_ref())] {
            if path.is_some_and(|path| is_same_file(path, plan)) {
                let file = plan.display();
                return Err(Usage(format!(
                    "--plan and {flag} both name `{file}`; give the plan a file of its own"
                )));
            }
        }
        Ok(())
    }

    /// Where the placement is saved, if it is.
    pub fn out(&self) -> Option<&PathBuf> {
        self.out.as_ref()
    }

    /// The result is printed even if it cannot be saved, and saved even if it cannot be printed.
    pub fn deliver(
        &self,
        snapshot: &Snapshot,
        delivered: &Delivered,
        plan_file: Option<&Path>,
    ) -> anyhow::Result<Exit> {
        let Delivered { placement, plan, undrained, offers, round, schedule_ms, state } =
            *delivered;
        let view = View::new(&snapshot.cluster, &snapshot.topologies, placement);
        let undrained = undrained.iter().map(|(name, why)| (&**name, missing(why))).collect();
        let document = Document {
            view: view.json(true),
            undrained,
            make_room: offers,
            plan,
            round,
            stats: Stats { schedule_ms },
        };
        // `--out` may replace the only state from which the plan can be made, so it comes second.
        let saved = (plan_file.zip(plan).map_or(Ok(()), |(path, plan)| save(path, plan)))
            .and_then(|()| self.out.as_deref().map_or(Ok(()), |path| save(path, &document)))
            // The state counts what the placement started, so it is saved only with it.
            .and_then(|()| {
                state.map_or(Ok(()), |(path, state)| {
                    save_bytes(path, format_state(state).as_bytes())
                })
            });
        let printed = output::print(|out| match self.printing.format {
            Format::Json => write_json(out, &document),
            Format::Table => {
                view.write_table(out, self.workers)?;
                round.map_or(Ok(()), |it| write_round(out, it, ["Evicted", "Held back"]))?;
                round.map_or(Ok(()), |it| write_health(out, &it.health))?;
                for (name, offer) in offers {
                    write_list(out, &format!("To make room for {name}, move"), &offer.moves)?;
                }
                plan.map_or(Ok(()), |plan| write_plan(out, plan, self.workers))?;
                document.undrained.iter().try_for_each(|(name, why)| {
                    write_list(out, &format!("{name} stays on draining nodes"), why.lines())
                })
            }
        });
        saved.and(printed)?;
        Ok(if document.undrained.is_empty() { view.exit() } else { Exit::Incomplete })
    }
}

pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    resolved(one) == resolved(other)
}

/// The same for every path to one file, whether or not the file exists yet.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let through_folder = || {
        let path = std::path::absolute(path).ok()?;
        Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?))
    };
    fs::canonicalize(path).ok().or_else(through_folder).unwrap_or_else(|| path.to_owned())
}

fn save(path: &Path, document: &impl Serialize) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    write_json(&mut bytes, document)?;
    save_bytes(path, &bytes)
}

pub(super) fn save_bytes(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    output::unless_unread(write_atomically(path, bytes))
        .with_context(|| format!("cannot write `{}`", path.display()))
}

/// Why a drain is stuck, with the number of executors where the refusal gives no amount.
pub(super) fn missing(refusal: &Refusal) -> String {
    match &*refusal.cause {
        Cause::Component { component, executors, room_for: 0 } => {
            format!("{refusal} Executors of `{component}` with nowhere to go: {executors}.")
        }
        _ => refusal.to_string(),
    }
}
