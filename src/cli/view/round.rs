//! What a round's policy did, for people to read.

use std::io::{self, Write};

use super::write_section;
use crate::scheduler::{Claim, Eviction, RoundReport, TopologyReport};

/// The evicted and the held, under these headings; nothing if there are none.
pub(in crate::cli) fn write_round(
    out: &mut dyn Write,
    round: &RoundReport,
    [evicted, held]: [&str; 2],
) -> io::Result<()> {
    let eviction = |topology: &TopologyReport| {
        let why = evicted_for(topology.eviction.as_ref()?);
        let moved = topology.cell.as_ref().map(|cell| format!("; it starts again in cell {cell}"));
        Some(format!("{} of {}, {why}{}", topology.name, topology.owner, moved.unwrap_or_default()))
    };
    let hold = |topology: &TopologyReport| {
        Some(format!("{} of {}: {}", topology.name, topology.owner, topology.hold.as_ref()?))
    };
    write_section(out, evicted, round.topologies.iter().filter_map(eviction))?;
    write_section(out, held, round.topologies.iter().filter_map(hold))
}

/// Such as "for `alerts`, whose class is more urgent".
pub(in crate::cli) fn evicted_for(Eviction { by, claim }: &Eviction) -> String {
    let right = match claim {
        Claim::Guarantee => "which is within its owner's guarantee",
        Claim::Urgency => "whose class is more urgent",
        Claim::Priority => "which is more important to the same owner",
        Claim::FairShare => "whose owner is due more",
    };
    format!("for `{by}`, {right}")
}
