//! `rackwise shares`

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::Exit;
use super::columns::columns;
use super::question::Question;
use super::remote::Service;
use super::view::{write_round, write_section};
use crate::scheduler::questions::present_shares;
use crate::scheduler::{OwnerReport, RoundReport, reschedule};
use crate::wording::percent;

pub(super) const USAGE: &str = "rackwise shares [OPTIONS]
       rackwise shares [OPTIONS] --cluster <FILE> <PATH>...";

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    question: Question,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    owners: Vec<OwnerReport>,
    /// Only with `--from`.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    next_round: Option<RoundReport>,
}

pub(super) fn run(Arguments { question }: &Arguments) -> anyhow::Result<Exit> {
    let (snapshot, options) = question.read()?;
    let round = reschedule(&snapshot, &options)?.report;
    let answer = match question.from {
        Some(_) => {
            Answer { owners: present_shares(&snapshot, options.seed), next_round: Some(round) }
        }
        None => Answer { owners: round.owners, next_round: None },
    };
    question.printing.show(&answer, |out| write_table(out, &answer))?;
    Ok(Exit::Done)
}

pub(super) fn ask(service: &Service) -> anyhow::Result<Exit> {
    let answer: Answer = service.client_for_search()?.get("/v1/shares")?;
    service.printing.show(&answer, |out| write_owners(out, &answer.owners))?;
    Ok(Exit::Done)
}

fn write_owners(out: &mut dyn Write, owners: &[OwnerReport]) -> io::Result<()> {
    let header = [
        "Pool",
        "Owner",
        "Weight",
        "Guarantee",
        "Fair share",
        "Use",
        "Demand",
        "Running",
        "Waiting",
    ];
    writeln!(out, "{}", columns(&header, 2, owners.iter().map(row)))
}

fn write_table(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    write_owners(out, &answer.owners)?;
    let Some(next) = &answer.next_round else {
        return writeln!(out, "\nThis is after `schedule`; give --from for what runs now.");
    };
    if next.started + next.preempted == 0 {
        writeln!(out, "\nThe next round would start nothing, and evict nothing.")?;
    }
    let started = next.topologies.iter().filter(|topology| topology.started);
    let started = started.map(|topology| format!("{} of {}", topology.name, topology.owner));
    write_section(out, "The next round would start", started)?;
    write_round(out, next, ["It would evict", "It would hold back"])
}

fn row(owner: &OwnerReport) -> Vec<String> {
    let shares = [owner.guaranteed_share, owner.fair_share, owner.used_share, owner.demand_share];
    let mut row = vec![owner.pool.clone(), owner.owner.clone(), owner.weight.to_string()];
    row.extend(shares.map(percent));
    row.extend([owner.running, owner.waiting].map(|count| count.to_string()));
    row
}
