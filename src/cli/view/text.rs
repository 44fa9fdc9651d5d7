//! Lines, lists and figures, as every table words them.

use std::fmt::Display;
use std::io::{self, Write};

use crate::files::printable;

/// The names that a line gives before it counts the rest.
const MOST_NAMES: usize = 4;
/// The same for the lines of a section.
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

/// Such as `a, b, c, d and 7 more`.
pub(in crate::cli) fn some_of<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    let mut names = names.into_iter().map(String::as_str);
    let first = names.by_ref().take(MOST_NAMES).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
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

pub(in crate::cli) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A cost or a ratio, or a dash for none.
pub(in crate::cli) fn decimal(figure: Option<f64>) -> String {
    figure.map_or_else(|| "-".to_owned(), |figure| format!("{figure:.3}"))
}
