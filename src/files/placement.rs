//! The placement file.

use serde_json::error::Category;

use super::{Diagnostic, Loaded, Place, Report, Severity};
use crate::model::{Placement, Status, check_placement};

pub(super) fn parse(name: &str, text: &str) -> Result<Loaded<Placement>, Report> {
    let placement = parse_unchecked(name, text)?;
    let mut report = Report::default();
    for mistake in check_placement(&placement).err().iter().flat_map(|wrong| wrong.mistakes()) {
        report.add_with(Severity::Error, || {
            let earlier = mistake.earlier.map(|at| format!(", first at {at}")).unwrap_or_default();
            let message = format!("{}: {}{earlier}", mistake.at, mistake.fault);
            Diagnostic::error(Place::file(name), &message, &mistake.fault.fix())
        });
    }
    // Unknown fields are ignored, so a misspelt `workers` would otherwise pass in silence.
    for entry in &placement.topologies {
        if entry.status != Status::Unplaced && entry.workers.is_empty() {
            let message =
                format!("topology `{}` is {}, but has no workers", entry.name, entry.status);
            let fix = "list its `workers`, or set its status to `unplaced`";
            report.add(Diagnostic::new(Severity::Warning, Place::file(name), &message, fix));
        }
    }
    report.conclude(Some(placement))
}

pub(super) fn parse_unchecked(name: &str, text: &str) -> Result<Placement, Report> {
    serde_json::from_str(text).map_err(|error| malformed(name, text, &error).into())
}

fn malformed(name: &str, text: &str, error: &serde_json::Error) -> Diagnostic {
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let full = error.to_string();
    let cause = full.rsplit_once(" at line ").map_or(full.as_str(), |(cause, _)| cause);
    let fix = match error.classify() {
        Category::Eof => "restore the file: it is empty or cut off",
        _ => "give the output of `rackwise schedule --format json`, or correct this by hand",
    };
    let place = Place::span(name, text, &(at..at + 1));
    Diagnostic::error(place, &format!("not a valid placement: {cause}"), fix)
}
