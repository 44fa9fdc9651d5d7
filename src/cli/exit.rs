//! How a command's result becomes the exit status.

use std::process::ExitCode;

use super::{output, remote};
use crate::files::Report;
use crate::front::FrontError;

pub(super) const HELP: &str = "Exit status: 0 done; 3 done, but some topology is not wholly \
    placed or a drain is unfinished; 2 bad usage or input; 1 anything else.";

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    /// A check failed, and the command has said how.
    Failed = 1,
    /// The input is wrong, and the command has said how.
    BadInput = 2,
    /// Some topology is not wholly placed, or is still on draining nodes.
    Incomplete = 3,
}

/// A mistake in how a command was called. Like a [`Report`], it gives status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Usage(pub String);

/// Prints the error, if there is one.
pub(super) fn code(result: anyhow::Result<Exit>) -> ExitCode {
    let error = match result {
        Ok(exit) => return ExitCode::from(exit as u8),
        Err(error) => error,
    };
    let front = error.downcast_ref::<FrontError>();
    match error.downcast_ref::<Report>().or(front.and_then(FrontError::report)) {
        Some(report) => output::show_report(report),
        None => output::note_text(format_args!("error: {error:#}")),
    }
    if error.is::<Report>() || error.is::<Usage>() || front.is_some_and(FrontError::is_bad_input) {
        ExitCode::from(Exit::BadInput as u8)
    } else if let Some(error) = error.downcast_ref() {
        ExitCode::from(remote::exit_of(error) as u8)
    } else {
        ExitCode::FAILURE
    }
}
