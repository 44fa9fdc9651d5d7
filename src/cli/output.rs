//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::Context;
use serde::Serialize;

use crate::files::{Loaded, Report, printable};
pub(super) use crate::model::counted;

/// Writes a result through a buffer. A reader that stops early, such as `head`, is no error.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Writes one JSON object as the result.
pub(super) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    print(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Writes a line to standard error. If that is closed there is nobody left to tell.
pub(super) fn note(line: impl Display) {
    _ = writeln!(io::stderr().lock(), "{line}");
}

/// The same for text of any origin, which may have several lines.
pub(super) fn note_text(text: impl Display) {
    text.to_string().lines().for_each(|line| note(printable(line, usize::MAX)));
}

pub(super) fn show_report(report: &Report) {
    if !report.is_empty() {
        note(format_args!("{}\n", report.render(colour_on(&io::stderr()))));
    }
}

/// Shows the warnings of what was read, and returns its value.
pub(super) fn warned<T>(loaded: Loaded<T>) -> T {
    show_report(&loaded.warnings);
    loaded.value
}

/// Whether a stream is a terminal that wants colour.
pub(super) fn colour_on(stream: &impl IsTerminal) -> bool {
    let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let dumb = std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
    stream.is_terminal() && !refused && !dumb
}
