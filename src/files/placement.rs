//! The placement file.

use super::{Diagnostic, Kind, Loaded, Place, Report, Severity, json, plan};
use crate::model::{Placement, Status, check_placement};

/// Reads a placement from JSON, and refuses one that lists a topology, a slot or an executor twice.
///
/// `name` stands for the file in messages.
pub fn parse_placement(name: &str, text: &str) -> Result<Loaded<Placement>, Report> {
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
    let source = "the output of `rackwise schedule --format json`";
    json::parse(name, text, Kind::Placement, source).map_err(|report| {
        let message = "this is a plan, but a placement is needed here";
        let fix = "give the plan to `rackwise apply --plan`, which makes a placement of it";
        if plan::is_plan(text) {
            Diagnostic::error(Place::file(name), message, fix).into()
        } else {
            report
        }
    })
}
