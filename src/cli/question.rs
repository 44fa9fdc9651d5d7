//! What `explain`, `what-if` and `shares` have in common.

use std::path::PathBuf;

use super::arguments::Printing;
use super::exit::Usage;
use super::inputs::Inputs;
use super::output;
use super::past::Past;
use super::round::Search;
use crate::files::Report;
use crate::scheduler::questions::{QuestionError, Situation};
use crate::scheduler::{Options, Snapshot};
use crate::wording::counted;

#[derive(clap::Args)]
pub(super) struct Question {
    #[command(flatten)]
    inputs: Inputs,
    /// What runs now [default: what `schedule` would place]
    #[arg(long, value_name = "PLACEMENT")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    past: Past,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    pub printing: Printing,
}

impl Question {
    pub fn read(&self) -> Result<(Snapshot, Options), Report> {
        let snapshot = self.inputs.snapshot(self.from.as_deref())?;
        Ok((self.past.add_to(snapshot, None)?, self.search.options()))
    }

    /// Reads the files, and schedules what they say.
    pub fn situation(&self) -> anyhow::Result<Situation> {
        let (snapshot, options) = self.read()?;
        let situation = Situation::new(snapshot, &options)?;
        let steps = situation.outcome().plan.as_ref().map_or(0, |plan| plan.steps().count());
        if self.from.is_some() && steps > 0 {
            output::note(format_args!(
                "note: the placement does not match the files; this answer is for after \
                 `schedule --from`, which takes {}",
                counted(steps, "step")
            ));
        }
        Ok(situation)
    }
}

/// Gives status 2 to the errors that are the caller's.
pub(super) fn blame(error: QuestionError) -> anyhow::Error {
    match error {
        QuestionError::Schedule(error) => error.into(),
        mistake => Usage(mistake.to_string()).into(),
    }
}
