//! Figures and names in words, the same in messages, on the terminal and on a page.

use std::collections::BTreeMap;
use std::fmt::Display;

/// The most names that one sentence lists.
const MOST_NAMES: usize = 4;

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A cost or a ratio, or a dash for none.
pub(crate) fn decimal(figure: Option<f64>) -> String {
    figure.map_or_else(|| "-".to_owned(), |figure| format!("{figure:.3}"))
}

/// With one decimal where that tells something.
pub(crate) fn number(value: f64) -> String {
    if value.fract() == 0.0 || value >= 100.0 {
        format!("{value:.0}")
    } else {
        format!("{value:.1}")
    }
}

/// The seconds in the unit that suits a span of time, and the unit's name.
pub(crate) fn unit_of_time(seconds: f64) -> (f64, &'static str) {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    units.into_iter().find(|&(length, _)| seconds >= 2.0 * length).unwrap_or((1.0, "s"))
}

pub(crate) fn span(seconds: f64) -> String {
    let (length, unit) = unit_of_time(seconds);
    format!("{} {unit}", number(seconds / length))
}

/// A worker's executors, such as `count[0-3,7] split[1]`.
pub(crate) fn held(executors: &BTreeMap<String, Vec<u32>>) -> String {
    let held = executors.iter().map(|(id, numbers)| format!("{id}[{}]", ranges(numbers)));
    held.collect::<Vec<_>>().join(" ")
}

fn ranges(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}

/// A count and its noun: `1 rack`, `2 racks`, `3 topologies`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) => format!("{count} {stem}ies"),
        None => format!("{count} {noun}s"),
    }
}

/// The first `shown` items, and how many more there are.
pub(crate) fn first_few(items: impl IntoIterator<Item: Display>, shown: usize) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(shown).map(|item| item.to_string()).collect();
    match items.count() {
        0 => first.join(", "),
        rest => format!("{} and {rest} more", first.join(", ")),
    }
}

/// As many names as suit one sentence.
pub(crate) fn some_of(names: impl IntoIterator<Item: Display>) -> String {
    first_few(names, MOST_NAMES)
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
