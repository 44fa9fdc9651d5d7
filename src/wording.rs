//! Figures and names in words, the same on the terminal and on a page.

use std::collections::BTreeMap;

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

/// The first few names, and how many more there are.
pub(crate) fn some_of<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    let mut names = names.into_iter().map(String::as_str);
    let first = names.by_ref().take(MOST_NAMES).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}
