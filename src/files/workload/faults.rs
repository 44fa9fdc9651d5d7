//! The `[[outages]]` and `[[launch_failures]]` tables.

use std::time::Duration;

use super::{check_pace, delay, delay_or_endless, span};
use crate::files::Severity;
use crate::files::reader::{Complaint, Table, Value};
use crate::model::workload::{LaunchFailures, Outage};

pub(super) fn read_outage(table: &mut Table<'_, '_>, horizon: Option<Duration>) -> Outage {
    let (pick, count) = (table.get("pick", Value::keyword), table.get("count", Value::count));
    let every = |value: &Value<'_, '_>| {
        delay(value).filter(|&gap| check_pace(value, gap, horizon).is_some())
    };
    let outage = Outage {
        kind: table.get("kind", Value::keyword).unwrap_or_default(),
        places: table.get("places", Value::names).unwrap_or_default(),
        pick: pick.map(|victim| (victim, count.unwrap_or(1))),
        at: table.get("at", span),
        every: table.get("every", every),
        lasts: table.require("lasts", "\"10m\"", delay_or_endless).flatten(),
    };
    let has_no_places = table.value("places").is_none_or(|all| all.items().len() == 0);
    let mut lacks = |keys: &[&'static str]| keys.iter().all(|&key| table.value(key).is_none());
    let gaps = [
        (
            lacks(&["at", "every"]),
            "when",
            "add `at = \"2h\"`, or `every = { tail_mean = \"1 day\" }`",
        ),
        (
            has_no_places && lacks(&["pick"]),
            "where",
            "add `places = [\"r01\"]`, or `pick = \"node\"` for one at random",
        ),
        (
            count.is_some() && lacks(&["pick"]),
            "what `count` counts",
            "add `pick = \"node\"` or `pick = \"rack\"`",
        ),
    ];
    for (_, what, fix) in gaps.into_iter().filter(|gap| gap.0) {
        table.complain(
            Severity::Error,
            Complaint::new(format!("the outage does not say {what}"), fix),
        );
    }
    outage
}

pub(super) fn read_launch_failures(table: &mut Table<'_, '_>) -> LaunchFailures {
    LaunchFailures {
        places: table.get("places", Value::names).unwrap_or_default(),
        probability: table.require("probability", "\"1%\"", Value::fraction).unwrap_or_default(),
    }
}
