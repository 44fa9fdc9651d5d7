//! `--report`: one HTML page of what a command did.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::delivery::{missing, save_bytes};
use crate::model::{NodeState, Time};
use crate::scheduler::{Outcome, Snapshot};
use crate::web::Scene;
use crate::web::report::{Decided, Origin, Recorded, of_round};

#[derive(clap::Args)]
pub(super) struct Reporting {
    /// Also write a report to this file: one HTML page that needs nothing else
    #[arg(long, value_name = "FILE.html", value_parser = page)]
    report: Option<PathBuf>,
}

/// No file that is read has such a name, so a slip cannot overwrite one.
fn page(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let is_html =
        |ending: &&str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
    match ["html", "htm"].iter().any(is_html) {
        true => Ok(path),
        false => Err("a report is a web page; give a name that ends in .html".to_owned()),
    }
}

impl Reporting {
    pub fn file(&self) -> Option<&PathBuf> {
        self.report.as_ref()
    }

    /// Makes the page only if one is wanted.
    pub fn write(&self, page: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<()> {
        self.report.as_deref().map_or(Ok(()), |path| save_bytes(path, page()?.as_bytes()))
    }
}

/// This command, now.
pub(super) fn origin(kind: &'static str) -> Origin {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let request = ["rackwise".to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ");
    let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO);
    Origin { kind, request, made_at: Time::default() + since_epoch }
}

/// `drained` is given for a rebalance.
pub(super) fn of_outcome(
    snapshot: &Snapshot,
    drained: Option<&[String]>,
    outcome: &Outcome,
) -> String {
    let Snapshot { cluster, topologies, running, .. } = snapshot;
    let places = drained.into_iter().flatten().filter_map(|place| cluster.nodes_named(place));
    let draining: BTreeSet<&String> = places.flatten().map(|id| &cluster.node(id).name).collect();
    let marked = cluster.with_nodes(|node| {
        if draining.contains(&node.name) {
            node.state = node.state.max(NodeState::Draining);
        }
    });
    let before = Scene::new(Arc::clone(cluster), topologies, running.clone());
    let undrained = outcome.undrained.iter().map(|(name, why)| (name.clone(), missing(why)));
    let decided = Decided {
        scene: &Scene::new(Arc::new(marked), topologies, outcome.placement.clone()),
        plan: outcome.plan.as_ref().map(|plan| (plan, &before)),
        undrained: &undrained.collect(),
        owners: &outcome.report.owners,
        gauges: &Recorded::new(&snapshot.state, &outcome.report.health),
    };
    of_round(&origin(if drained.is_some() { "Rebalance" } else { "Placement" }), &decided)
}
