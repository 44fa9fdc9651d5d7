//! The plan file.

use serde::Deserialize;

use super::{Diagnostic, Kind, Loaded, Place, Report, json};
use crate::scheduler::{ApplyError, Plan};

const SOURCE: &str = "a file that `rackwise schedule` or `rackwise rebalance` saved with --plan";

/// What can be read of a plan of any version, or of a placement that holds one.
#[derive(Deserialize)]
struct Envelope {
    plan_version: Option<u32>,
    plan: Option<Box<Envelope>>,
}

#[derive(Deserialize)]
struct Holder {
    plan: Plan,
}

/// Whether JSON is a plan on its own. A file that is cut off is told by its first key.
pub(super) fn is_plan(text: &str) -> bool {
    match serde_json::from_str::<Envelope>(text) {
        Ok(envelope) => envelope.plan_version.is_some(),
        Err(_) => text.split('"').nth(1) == Some("plan_version"),
    }
}

/// Reads a plan from JSON: on its own, or as the `plan` in what a command printed.
///
/// `name` stands for the file in messages. Only [`Plan::apply`] can tell whether the steps are
/// sound.
pub fn parse_plan(name: &str, text: &str) -> Result<Loaded<Plan>, Report> {
    let refuse =
        |message: &str, fix: &str| Err(Diagnostic::error(Place::file(name), message, fix).into());
    let envelope: Envelope = json::parse(name, text, Kind::Plan, SOURCE)?;
    let is_alone = envelope.plan_version.is_some();
    let plan = match envelope.plan_version.or(envelope.plan.and_then(|held| held.plan_version)) {
        None => {
            return refuse(
                "this is not a plan: it has no `plan_version`",
                &format!("give {SOURCE}"),
            );
        }
        Some(version) if !Plan::reads(version) => {
            let fix = "use the release that made the plan, or make a new plan";
            return refuse(&ApplyError::Version(version).to_string(), fix);
        }
        Some(_) if is_alone => json::parse(name, text, Kind::Plan, SOURCE)?,
        Some(_) => json::parse::<Holder>(name, text, Kind::Plan, SOURCE)?.plan,
    };
    Report::default().conclude(Some(plan))
}
