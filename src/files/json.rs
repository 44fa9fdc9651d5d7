//! JSON into a value, with any mistake located.

use serde::Deserialize;
use serde_json::error::Category;

use super::{Diagnostic, Kind, Place, Report};

/// `source` tells where a sound file of this kind comes from.
pub(super) fn parse<'t, T: Deserialize<'t>>(
    name: &str,
    text: &'t str,
    kind: Kind,
    source: &str,
) -> Result<T, Report> {
    serde_json::from_str(text).map_err(|error| {
        let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let at = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let full = error.to_string();
        let cause = full.rsplit_once(" at line ").map_or(full.as_str(), |(cause, _)| cause);
        let fix = match error.classify() {
            Category::Eof => "restore the file: it is empty or cut off".to_owned(),
            _ => format!("give {source}, or correct this by hand"),
        };
        let place = Place::span(name, text, &(at..at + 1));
        Diagnostic::error(place, &format!("not a valid {kind}: {cause}"), &fix).into()
    })
}
