//! What `explain`, `what-if` and `shares` have in common: their arguments, and their turns of phrase.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use super::arguments::Format;
use super::exit::Usage;
use super::inputs::Inputs;
use super::output::{self, counted};
use super::past::Past;
use super::round::Search;
use super::view::write_list;
use crate::files::Report;
use crate::scheduler::questions::{QuestionError, Situation};
use crate::scheduler::{Options, Snapshot};

/// The names that a line gives before it counts the rest.
const MOST_NAMES: usize = 4;
/// The same for the lines of a section.
const MOST_LINES: usize = 8;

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
    /// How to print the answer
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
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

/// Such as `a, b, c, d and 7 more`.
pub(super) fn some_of<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    let mut names = names.into_iter().map(String::as_str);
    let first = names.by_ref().take(MOST_NAMES).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}

/// A heading and the first of its lines, or nothing if it has none.
pub(super) fn write_section(
    out: &mut dyn Write,
    heading: &str,
    items: impl IntoIterator<Item: Display>,
) -> io::Result<()> {
    let mut items = items.into_iter();
    let mut lines: Vec<String> = items.by_ref().take(MOST_LINES).map(|it| it.to_string()).collect();
    match items.count() {
        0 => {}
        rest => lines.push(format!("and {rest} more; --format json lists all")),
    }
    if lines.is_empty() { Ok(()) } else { write_list(out, heading, lines) }
}
