//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::Context;
use serde::Serialize;
use tokio::io::Interest;
use tokio::net::unix::pipe::Sender;

use crate::files::{Loaded, Report, printable};
use crate::model::is_control;

/// Writes a result through a buffer. A reader that stops early, such as `head`, is no error.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    unless_unread(write(&mut out).and_then(|()| out.flush()))
        .context("cannot write to standard output")
}

/// Forgives a write that failed only because its reader has stopped.
pub(super) fn unless_unread(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// A file that may be a pipe, and takes what is written even when its reader has stopped.
pub(super) struct MayBeUnread(pub File);

impl Write for MayBeUnread {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_unread(self.0.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Ends the process as soon as standard output's reader stops, for a command that may have nothing
/// to write for hours.
pub(super) fn exit_once_unread() {
    std::thread::spawn(|| {
        if wait_until_unread().is_ok() {
            std::process::exit(0);
        }
    });
}

/// Fails at once for a file, which has no reader to stop.
fn wait_until_unread() -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        // The checked constructor would make our own writes non-blocking.
        let pipe = Sender::from_owned_fd_unchecked(io::stdout().as_fd().try_clone_to_owned()?)?;
        while !pipe.ready(Interest::WRITABLE).await?.is_write_closed() {
            // This forgets that there is room, so that the next wait lasts until a change.
            _ = pipe.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
        }
        Ok(())
    })
}

/// Writes one JSON object as the result.
pub(super) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    print(|out| write_escaped(out, &serde_json::to_string_pretty(value)?))
}

/// JSON, with escapes for the control characters that JSON itself lets through.
pub(super) fn write_escaped(out: &mut dyn Write, json: &str) -> io::Result<()> {
    let mut written = 0;
    for (at, found) in json.char_indices().filter(|&(_, it)| it != '\n' && is_control(it)) {
        write!(out, "{}\\u{:04x}", &json[written..at], u32::from(found))?;
        written = at + found.len_utf8();
    }
    writeln!(out, "{}", &json[written..])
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
