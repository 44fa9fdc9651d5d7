//! `rackwise what-if`

mod table;

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use serde::Serialize;

use super::exit::Usage;
use super::question::{Question, blame};
use super::{Exit, output};
use crate::files::read_cluster;
use crate::scheduler::questions::{Change, Copies, Impact, RackLoss};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("asked").required(true).multiple(true))]
pub(super) struct Arguments {
    #[command(flatten)]
    question: Question,
    /// Suppose that this file replaces the cluster file
    #[arg(long, value_name = "FILE", group = "asked")]
    edited: Option<PathBuf>,
    /// Suppose that the nodes of a cluster file are added, or N nodes --like one; may be repeated
    #[arg(long, value_name = "FILE|N", group = "asked")]
    add: Vec<PathBuf>,
    /// The node that `--add N` copies, into its rack; one for each `--add N`
    #[arg(long, value_name = "NODE", requires = "add")]
    like: Vec<String>,
    /// Suppose that a rack, host or node dies; may be repeated
    #[arg(long, value_name = "NODE_OR_RACK", group = "asked")]
    lose: Vec<String>,
    /// Does the cluster survive the loss of any one rack, after those changes?
    #[arg(long, group = "asked")]
    any_rack: bool,
    /// How many more copies of a topology fit, after those changes?
    #[arg(long, value_name = "TOPOLOGY", group = "asked")]
    copies: Option<String>,
}

#[derive(Serialize)]
struct Answer {
    /// The topologies that are not wholly placed after the changes.
    incomplete: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    impact: Option<Impact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    any_rack: Option<Vec<RackLoss>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copies: Option<Copies>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let changes = arguments.changes()?;
    let now = arguments.question.situation()?;
    let changed = (!changes.is_empty()).then(|| now.after(&changes)).transpose().map_err(blame)?;
    let then = changed.as_ref().unwrap_or(&now);
    let answer = Answer {
        incomplete: then.incomplete().map(str::to_owned).collect(),
        copies: arguments
            .copies
            .as_ref()
            .map(|name| then.copies(name))
            .transpose()
            .map_err(blame)?,
        impact: changed.as_ref().map(|after| now.impact(after)),
        any_rack: arguments.any_rack.then(|| then.rack_losses()).transpose().map_err(blame)?,
    };
    arguments.question.printing.show(&answer, |out| table::write(out, &answer))?;
    let survives = answer.any_rack.iter().flatten().all(|loss| loss.harmed.is_empty());
    Ok(if survives && answer.incomplete.is_empty() { Exit::Done } else { Exit::Incomplete })
}

impl Arguments {
    /// The edit, then the additions, then the losses.
    fn changes(&self) -> anyhow::Result<Vec<Change>> {
        let read = |path: &Path| read_cluster(path).map(output::warned);
        let edited = self.edited.as_deref().map(read).transpose()?;
        let mut changes = Vec::from_iter(edited.map(|cluster| Change::Replace(cluster.into())));
        let mut models = self.like.iter().cloned();
        for addition in &self.add {
            changes.push(match count_in(addition) {
                None => Change::Add(read(addition)?.to_spec().racks),
                Some(count) => {
                    let unpaired = || Usage(format!("`--add {count}` needs `--like NODE`"));
                    Change::AddLike { count, like: models.next().ok_or_else(unpaired)? }
                }
            });
        }
        if let Some(like) = models.next() {
            return Err(
                Usage(format!("`--like {like}` needs `--add N`, with a whole number")).into()
            );
        }
        changes.extend(self.lose.iter().cloned().map(Change::Lose));
        Ok(changes)
    }
}

/// The number that an argument is, if it is all digits. One too large is over any limit.
fn count_in(argument: &Path) -> Option<u32> {
    let digits = argument.to_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some(digits.parse().unwrap_or(u32::MAX))
}
