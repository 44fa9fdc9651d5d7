//! The workload file, which drives a simulation.

mod dependencies;
mod faults;
mod template;

use std::path::Path;
use std::time::Duration;

use super::reader::{Complaint, Document, Table, Value};
use super::sharing::read_owner;
use super::{Kind, Loaded, MAX_TOML_BYTES, Report, Severity, read_text};
use crate::model::workload::{Delay, Power, Workload};
use crate::model::{Fault, Owner, Time};
use template::Templates;

/// The longest of any duration here.
pub(crate) const MAX_SPAN: Duration = Duration::from_secs(100 * 365 * 86_400);
/// The most arrivals of one template, or outages of one table, that a run is expected to have.
pub(crate) const MAX_OCCURRENCES: u32 = 10_000_000;
const MAX_WATTS: f64 = 1e6;
/// Midnight UTC on Monday 7 January 2030.
const USUAL_START: Time = Time::from_millis(1_893_974_400_000);

/// Reads a workload, and the topology files that it names.
pub(crate) fn read_workload(path: &Path) -> Result<Loaded<Workload>, Report> {
    let (name, text) = (path.to_string_lossy(), read_text(path, MAX_TOML_BYTES)?);
    read(&Document::parse(&name, &text)?, path)
}

pub(super) fn read(document: &Document<'_>, path: &Path) -> Result<Loaded<Workload>, Report> {
    Kind::Workload.expect(document)?;
    let (mut report, mut of_topologies) = (Report::default(), Report::default());
    let folder = path.parent().unwrap_or(path);
    let read =
        document.read(|file| read_tables(file, folder, &mut of_topologies), |it, _| Some(it));
    let workload = report.absorb(read);
    report.absorb(of_topologies.conclude(Some(())));
    report.conclude(workload)
}

fn read_tables(file: &mut Table<'_, '_>, folder: &Path, of_topologies: &mut Report) -> Workload {
    let given = file.value("duration");
    let duration = given.as_ref().and_then(positive_span);
    // A duration that cannot be read must not make every endless template a mistake as well.
    let horizon = given.map(|_| duration.unwrap_or_default());
    let mut workload = Workload {
        start: file.get("start", Value::time).unwrap_or(USUAL_START),
        duration,
        round_every: file.get("round_every", span).unwrap_or_default(),
        launch_delay: file.get("launch_delay", delay).unwrap_or_default(),
        resubmit_delay: file.get("resubmit_delay", delay).unwrap_or_default(),
        owners: read_owners(file),
        templates: Vec::new(),
        outages: Vec::new(),
        launch_failures: Vec::new(),
        power: Vec::new(),
    };
    file.each("outages", |table| workload.outages.push(faults::read_outage(table, horizon)));
    file.each("launch_failures", |table| {
        workload.launch_failures.push(faults::read_launch_failures(table))
    });
    file.each("power", |table| workload.power.push(read_power(table)));
    let mut templates = Templates::new(folder, horizon, of_topologies);
    if file.value("templates").is_none_or(|all| all.items().len() == 0) {
        let fix = "add a [[templates]] table, with a `topology` and a `runtime`";
        file.complain(Severity::Error, Complaint::new("the workload has no templates", fix));
    }
    file.each("templates", |table| templates.read(table));
    workload.templates = templates.finish();
    let has_work =
        |name: &str| workload.templates.iter().any(|it| it.topology.spec().owner == name);
    for (owner, table) in
        workload.owners.iter().zip(file.value("owners").iter().flat_map(Value::items))
    {
        if !has_work(&owner.name) {
            let message = format!("no template has the owner `{}`", owner.name);
            table.warn(Complaint::new(message, "check its spelling, or remove it"));
        }
    }
    workload
}

fn read_owners(file: &mut Table<'_, '_>) -> Vec<Owner> {
    let mut owners: Vec<Owner> = Vec::new();
    file.each("owners", |table| {
        let owner = read_owner(table);
        if owners.iter().any(|earlier| earlier.name == owner.name) {
            table.complain(
                Severity::Error,
                Fault::Duplicate { kind: "owner", name: owner.name.clone() }.into(),
            );
        }
        owners.push(owner);
    });
    owners
}

fn read_power(table: &mut Table<'_, '_>) -> Power {
    let watts = |value: &Value<'_, '_>| value.plain_number(MAX_WATTS);
    let idle_watts = table.require("idle_watts", "100", watts).unwrap_or_default();
    let peak_watts = table.require("peak_watts", "350", |value| {
        let below =
            || Complaint::new("`peak_watts` is below `idle_watts`", "give the draw at full CPU");
        watts(value).filter(|&peak| value.unless((peak < idle_watts).then(below)).is_some())
    });
    Power {
        places: table.get("places", Value::names).unwrap_or_default(),
        idle_watts,
        peak_watts: peak_watts.unwrap_or_default(),
        empty_watts: table.get("empty_watts", watts).unwrap_or(idle_watts),
    }
}

fn span(value: &Value<'_, '_>) -> Option<Duration> {
    let span = value.duration()?;
    let too_long =
        || Complaint::new("this is over 100 years", "write a shorter time, as in \"30 days\"");
    value.unless((span > MAX_SPAN).then(too_long)).map(|()| span)
}

fn positive_span(value: &Value<'_, '_>) -> Option<Duration> {
    let span = span(value)?;
    let none = || Complaint::new("this is no time at all", "write at least \"1ms\"");
    value.unless((span.as_millis() == 0).then(none)).map(|()| span)
}

/// A fixed time, or `{ minimum = ..., tail_mean = ... }`.
fn delay(value: &Value<'_, '_>) -> Option<Delay> {
    if !value.is_table() {
        return span(value).map(|minimum| Delay { minimum, ..Delay::default() });
    }
    value.table(|table| Delay {
        minimum: table.get("minimum", span).unwrap_or_default(),
        tail_mean: table.get("tail_mean", span).unwrap_or_default(),
    })
}

/// The same, or `None` for `"endless"`.
fn delay_or_endless(value: &Value<'_, '_>) -> Option<Option<Delay>> {
    if value.is_word("endless") { Some(None) } else { delay(value).map(Some) }
}

/// Refuses something that would happen so often that the run would seem to hang.
fn check_pace(value: &Value<'_, '_>, gap: Delay, horizon: Option<Duration>) -> Option<()> {
    let is_too_often = gap.mean().as_millis() == 0
        || gap.mean().saturating_mul(MAX_OCCURRENCES) < horizon.unwrap_or_default();
    let message = format!("this would happen more than {MAX_OCCURRENCES} times");
    value.unless(
        is_too_often.then(|| Complaint::new(message, "make it rarer, or shorten `duration`")),
    )
}
