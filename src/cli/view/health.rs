//! Excluded nodes, released hosts and crashing topologies, for people to read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::write_list;
use crate::model::Exclusion;
use crate::scheduler::{ExcludedNode, HealthReport};
use crate::wording::first_few;

/// The most nodes that one line names.
const MOST_NAMED: usize = 10;

/// Writes nothing if all is well.
pub(in crate::cli) fn write_health(out: &mut dyn Write, report: &HealthReport) -> io::Result<()> {
    let released = report.released.iter().map(|it| format!("{}, for {}", it.host, it.topology));
    let flagged = report.flagged.iter().map(|it| {
        format!("{}: {} recent crashes, {} failures in all", it.topology, it.crashes, it.failures)
    });
    let lists = [
        ("Excluded nodes", exclusions(&report.excluded)),
        ("Blacklisted hosts released", released.collect()),
        ("Topologies that keep crashing", flagged.collect()),
    ];
    let mut lists = lists.into_iter().filter(|(_, lines)| !lines.is_empty());
    lists.try_for_each(|(heading, lines)| write_list(out, heading, lines))
}

/// One line for the nodes that share a reason and an expiry.
fn exclusions(excluded: &[ExcludedNode]) -> Vec<String> {
    let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    excluded.iter().for_each(|it| groups.entry(reason(it)).or_default().push(&it.node));
    let line = |(reason, nodes)| format!("{}: {reason}", first_few(nodes, MOST_NAMED));
    groups.into_iter().map(line).collect()
}

fn reason(excluded: &ExcludedNode) -> String {
    let of_cell = excluded.cell.as_ref().map_or_else(String::new, |it| format!(" of cell `{it}`"));
    let own = match excluded.reason {
        Exclusion::Stale => Some(format!("stale until the next heartbeat{of_cell}")),
        Exclusion::Lagging => Some(format!("lagging until assignments{of_cell} are acknowledged")),
        Exclusion::Blacklisted => None,
    };
    let listed = excluded.blacklisted_until.map(|until| format!("blacklisted until {until}"));
    own.into_iter().chain(listed).collect::<Vec<_>>().join(", and ")
}
