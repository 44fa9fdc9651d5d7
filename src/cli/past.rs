//! The arguments that tell a round the time, and what earlier rounds left behind.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::delivery::is_same_file;
use super::output;
use crate::files::{Report, parse_time, read_state};
use crate::model::{Speller, State, Time};
use crate::scheduler::Snapshot;
use crate::wording::some_of;

#[derive(clap::Args)]
pub(super) struct Past {
    /// The state file: waiting times, rate limits' tokens, heartbeats and measurements
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// The time: RFC 3339, Unix seconds, or `now` [default: the latest in the state file]
    #[arg(long, value_name = "TIME", value_parser = time)]
    now: Option<Time>,
}

impl Past {
    pub fn file(&self) -> Option<&PathBuf> {
        self.state.as_ref()
    }

    /// The state file may be missing only if it is `about_to_write`, as on a job's first run.
    pub fn add_to(
        &self,
        snapshot: Snapshot,
        about_to_write: Option<&Path>,
    ) -> Result<Snapshot, Report> {
        let is_yet_to_come = |path: &Path| {
            about_to_write.is_some_and(|out| is_same_file(out, path))
                && matches!(path.try_exists(), Ok(false))
        };
        let path = self.state.as_deref().filter(|path| !is_yet_to_come(path));
        let state = path.map(read_state).transpose()?.map(output::warned).unwrap_or_default();
        let now = self.now.unwrap_or(state.now);
        if path.is_some() && now < state.now {
            output::note(format_args!(
                "warning: --now is {now}, but the state file goes up to {}",
                state.now
            ));
        }
        let snapshot = Snapshot { state: State { now, ..state }, ..snapshot };
        warn_of_unknown_names(&snapshot);
        Ok(snapshot)
    }
}

/// A misspelt name would leave a node unwatched, or a topology uncancelled. The history of a
/// topology that is gone is no mistake.
fn warn_of_unknown_names(Snapshot { cluster, topologies, state, .. }: &Snapshot) {
    let nodes = cluster.node_ids().map(|id| cluster.node(id).name.as_str());
    warn_of("nodes", state.nodes.keys(), nodes);
    warn_of("cells", state.cells.keys(), cluster.cells().iter().map(|cell| cell.name.as_str()));
    let cancelled = state.topologies.iter().filter(|(_, history)| history.cancelled);
    // A command that reads no topologies cannot tell which exist.
    let cancelled = cancelled.filter(|_| !topologies.is_empty());
    warn_of("topologies", cancelled.map(|(name, _)| name), topologies.iter().map(|it| it.name()));
}

fn warn_of<'n>(
    things: &str,
    named: impl Iterator<Item = &'n String>,
    known: impl Iterator<Item = &'n str>,
) {
    // Most runs name nothing, and need not gather what is known.
    let mut named = named.peekable();
    let known: BTreeSet<&str> = named.peek().map(|_| known.collect()).unwrap_or_default();
    let unknown: Vec<_> = named.filter(|name| !known.contains(name.as_str())).collect();
    let Some(first) = unknown.first() else { return };
    let near = Speller::hint(first, known);
    output::note(format_args!(
        "warning: the state file names {things} that do not exist: {}{}",
        some_of(unknown),
        near
    ));
}

fn time(text: &str) -> Result<Time, String> {
    if text.trim().eq_ignore_ascii_case("now") {
        return Ok(Time::from_millis(Timestamp::now().as_millisecond()));
    }
    parse_time(text).map_err(|complaint| format!("{}, or `now`", complaint.fix))
}
