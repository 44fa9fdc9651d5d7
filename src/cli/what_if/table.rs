//! A what-if answer for people to read.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::Answer;
use crate::cli::columns::columns;
use crate::cli::view::write_section;
use crate::files::printable;
use crate::model::Status;
use crate::placement::{Usage, Utilisation};
use crate::scheduler::questions::{Affected, Copies, Impact, NodeChanges, RackLoss};
use crate::wording::{counted, decimal, percent, some_of};

/// The table lists this many of the topologies that stay whole.
const MOST_ROWS: usize = 10;

pub(super) fn write(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    match (&answer.impact, answer.incomplete.as_slice()) {
        (Some(_), []) => writeln!(out, "Every topology would be wholly placed.")?,
        (None, []) => writeln!(out, "Every topology is wholly placed now.")?,
        (impact, names) => {
            let when = if impact.is_some() { "afterwards" } else { "now" };
            let names = printable(&some_of(names), usize::MAX);
            writeln!(out, "Not wholly placed {when}: {names}")?;
        }
    }
    answer.impact.iter().try_for_each(|impact| write_impact(out, impact))?;
    answer.any_rack.iter().try_for_each(|losses| write_rack_losses(out, losses))?;
    answer.copies.iter().try_for_each(|copies| write_copies(out, copies))
}

fn write_impact(out: &mut dyn Write, impact: &Impact) -> io::Result<()> {
    write_section(out, "Nodes", node_lines(&impact.nodes))?;
    write_section(out, "Broken if nothing moved", &impact.broken)?;
    let restarts: usize = impact.restarts.values().sum();
    let reasons = impact.restarts.iter().map(|(reason, count)| format!("{count} {reason}"));
    write!(out, "\nRestarts: {restarts} of {}", counted(impact.before.workers, "worker"))?;
    if restarts > 0 {
        write!(out, " ({})", reasons.collect::<Vec<_>>().join(", "))?;
    }
    writeln!(out)?;
    write_figures(out, impact)?;
    write_affected(out, &impact.topologies)?;
    let why = |it: &Affected| Some(format!("{}: {}", it.name, it.reason.as_ref()?));
    write_section(out, "Why", impact.topologies.iter().filter_map(why))
}

fn node_lines(changes: &NodeChanges) -> Vec<String> {
    let NodeChanges { added, removed, lost, moved, changed } = changes;
    let line = |what: &str, nodes: &[String]| format!("{} {what}: {}", nodes.len(), some_of(nodes));
    let lists = [("added", added), ("removed", removed), ("lost", lost)].into_iter();
    let mut lines: Vec<String> = lists
        .filter(|(_, nodes)| !nodes.is_empty())
        .map(|(what, nodes)| line(what, nodes))
        .collect();
    lines.extend(
        moved
            .iter()
            .map(|it| line(&format!("moved from {} to {}", it.before, it.after), &it.nodes)),
    );
    lines.extend(
        changed
            .iter()
            .map(|it| line(&format!("with {} {} -> {}", it.key, it.before, it.after), &it.nodes)),
    );
    if lines.is_empty() { vec!["no change".to_owned()] } else { lines }
}

fn write_figures(out: &mut dyn Write, impact: &Impact) -> io::Result<()> {
    let Impact { before, after, cost_before, cost_after, .. } = impact;
    let change = |usage: fn(&Utilisation) -> Usage| {
        [before, after].map(|it| percent(usage(&it.utilisation).share())).join(" -> ")
    };
    if let Some((before, after)) = cost_before.zip(*cost_after) {
        writeln!(out, "Network cost of what stays whole: {before:.3} -> {after:.3}")?;
    }
    let [cpu, memory, slots] =
        [change(|it| it.cpu), change(|it| it.memory_mb), change(|it| it.slots)];
    writeln!(out, "In use: CPU {cpu}, memory {memory}, slots {slots}")
}

fn write_affected(out: &mut dyn Write, topologies: &[Affected]) -> io::Result<()> {
    if topologies.is_empty() {
        return Ok(());
    }
    let is_routine = |it: &Affected| [it.status_before, it.status] == [Status::Placed; 2];
    let mut sorted: Vec<&Affected> = topologies.iter().collect();
    sorted.sort_by_key(|it| (is_routine(it), Reverse(it.restarts)));
    sorted.truncate(MOST_ROWS.max(sorted.partition_point(|it| !is_routine(it))));
    let row = |it: &&Affected| {
        let status = if it.status == it.status_before {
            it.status.to_string()
        } else {
            format!("{} -> {}", it.status_before, it.status)
        };
        let [before, after] = [it.cost_before, it.cost_after].map(decimal);
        vec![
            it.name.clone(),
            status,
            format!("{} of {}", it.restarts, it.workers_before),
            before,
            after,
        ]
    };
    let header = ["Topology", "Status", "Restarts", "Cost before", "Cost after"];
    writeln!(out, "\n{}", columns(&header, 2, sorted.iter().map(row)))?;
    match topologies.len() - sorted.len() {
        0 => Ok(()),
        rest => writeln!(out, "and {rest} more still placed; --format json lists all"),
    }
}

fn write_rack_losses(out: &mut dyn Write, losses: &[RackLoss]) -> io::Result<()> {
    let row = |loss: &RackLoss| {
        let result = match loss.harmed.as_slice() {
            [] => "survived".to_owned(),
            harmed => format!("harms {}", some_of(harmed)),
        };
        let cost = decimal(loss.cost);
        vec![loss.rack.clone(), result, loss.nodes.to_string(), loss.restarts.to_string(), cost]
    };
    let header = ["Rack lost", "Result", "Nodes", "Restarts", "Cost after"];
    writeln!(out, "\n{}\n", columns(&header, 2, losses.iter().map(row)))?;
    match losses.iter().filter(|loss| !loss.harmed.is_empty()).count() {
        0 => writeln!(out, "The cluster survives the loss of any one rack."),
        fatal => writeln!(
            out,
            "Losses that the cluster does not survive: {fatal} of {}. `--lose RACK` says why.",
            losses.len()
        ),
    }
}

fn write_copies(out: &mut dyn Write, copies: &Copies) -> io::Result<()> {
    let Copies { topology, fit, at_most, next, hold } = copies;
    let at_least = if next.is_some() || hold.is_some() { "" } else { "at least " };
    writeln!(
        out,
        "\nMore copies of {} that fit: {at_least}{fit}",
        printable(topology, usize::MAX)
    )?;
    if at_most > fit {
        writeln!(out, "By the sum of what is free, no packing holds more than {at_most}.")?;
    }
    let why = hold.iter().map(ToString::to_string).chain(next.iter().map(ToString::to_string));
    write_section(out, "Why not one more", why)
}
