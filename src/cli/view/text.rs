//! Lines and lists, as every table writes them.

use std::fmt::Display;
use std::io::{self, Write};

use crate::files::printable;

/// The lines that a section gives before it counts the rest.
const MOST_LINES: usize = 8;

/// A line of text of any origin.
pub(in crate::cli) fn write_line(out: &mut dyn Write, line: impl Display) -> io::Result<()> {
    writeln!(out, "{}", printable(&line.to_string(), usize::MAX))
}

/// A blank line, a heading, and an indented line for each item.
pub(in crate::cli) fn write_list(
    out: &mut dyn Write,
    heading: &str,
    items: impl IntoIterator<Item: Display>,
) -> io::Result<()> {
    writeln!(out, "\n{}:", printable(heading, usize::MAX))?;
    let mut lines = items.into_iter().map(|item| printable(&item.to_string(), usize::MAX));
    lines.try_for_each(|line| writeln!(out, "  {line}"))
}

/// A heading and the first of its lines, or nothing if it has none.
pub(in crate::cli) fn write_section(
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
