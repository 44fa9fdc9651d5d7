//! Small pieces of text that every layer writes alike.

use std::fmt::Display;

/// A count and its noun: `1 rack`, `2 racks`, `3 topologies`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

/// The first `shown` items, and how many more there are.
pub(crate) fn first_few(items: impl ExactSizeIterator<Item: Display>, shown: usize) -> String {
    let hidden = items.len().saturating_sub(shown);
    let shown = items.take(shown).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if hidden == 0 { shown } else { format!("{shown} and {hidden} more") }
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
