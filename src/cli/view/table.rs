//! A placement for people to read.

use std::io::{self, Write};

use super::{View, write_list};
use crate::cli::columns::columns;
use crate::model::{Amount, TopologyPlacement, Worker};
use crate::placement::{Figures, Summary, Usage};
use crate::wording::{held, percent};

impl View<'_> {
    /// One row for each topology; then its workers if asked for, what went unmet, and the totals.
    pub fn write_table(&self, out: &mut dyn Write, with_workers: bool) -> io::Result<()> {
        self.write_rows(out)?;
        if with_workers {
            write_workers(out, &self.placement.topologies)?;
        }
        write_reasons(out, &self.placement.topologies)?;
        self.write_unmet_preferences(out)?;
        write_totals(out, &self.score.summary)?;
        write_capacity(out, &self.score.summary)
    }

    fn write_rows(&self, out: &mut dyn Write) -> io::Result<()> {
        let header = [
            "Topology",
            "Status",
            "Executors",
            "Workers",
            "Nodes",
            "Racks",
            "Cross-worker",
            "Cross-node",
            "Cross-rack",
            "Cost",
        ];
        let rows = self.entries().map(|(entry, score)| {
            let Figures { executors, workers, nodes, racks, network, .. } = score.figures;
            let mut row = vec![entry.name.clone(), entry.status.to_string(), executors.to_string()];
            row.extend([workers, nodes, racks].map(|count| count.to_string()));
            match network {
                Some(network) => {
                    let shares = [network.cross_worker, network.cross_node, network.cross_rack];
                    row.extend(shares.map(percent));
                    row.push(format!("{:.3}", network.cost));
                }
                None => row.resize(header.len(), "-".to_owned()),
            }
            row
        });
        writeln!(out, "{}", columns(&header, 2, rows))
    }

    fn write_unmet_preferences(&self, out: &mut dyn Write) -> io::Result<()> {
        for score in self.score.topologies.iter().filter(|s| !s.unmet_preferences.is_empty()) {
            let heading = format!("Unmet preferences of {}", score.name);
            write_list(out, &heading, &score.unmet_preferences)?;
        }
        Ok(())
    }
}

pub(in crate::cli) fn write_workers(
    out: &mut dyn Write,
    entries: &[TopologyPlacement],
) -> io::Result<()> {
    for entry in entries.iter().filter(|entry| !entry.workers.is_empty()) {
        let heading = format!("Workers of {}", entry.name);
        write_list(out, &heading, entry.workers.iter().map(describe))?;
    }
    Ok(())
}

pub(in crate::cli) fn write_reasons(
    out: &mut dyn Write,
    entries: &[TopologyPlacement],
) -> io::Result<()> {
    for entry in entries {
        let Some(reason) = &entry.reason else { continue };
        write_list(out, &format!("{} is {}", entry.name, entry.status), reason.lines())?;
    }
    Ok(())
}

fn describe(worker: &Worker) -> String {
    format!("{}:{}  {}", worker.node, worker.port, held(&worker.executors))
}

fn write_totals(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let Summary { placed, degraded, unplaced, executors, workers, network, .. } = summary;
    writeln!(out, "\nTopologies: {placed} placed, {degraded} degraded, {unplaced} unplaced")?;
    writeln!(out, "Executors: {executors}, workers: {workers}")?;
    writeln!(
        out,
        "Network cost: mean {:.3}, weighted by rate {:.3} (modelled; 0 is in-worker, 4 cross-rack)",
        network.cost, summary.traffic_cost
    )
}

fn write_capacity(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let Summary { utilisation: all, stranded, .. } = summary;
    let row = |name: &str, usage: Usage, stranded: Option<Amount>| {
        let amounts = [usage.used, usage.total].map(|amount| amount.to_string());
        let stranded = stranded.map_or_else(|| "-".to_owned(), |amount| amount.to_string());
        let [used, total] = amounts;
        vec![name.to_owned(), used, total, percent(usage.share()), stranded]
    };
    let mut rows = vec![
        row("CPU", all.cpu, Some(stranded.cpu)),
        row("Memory (MB)", all.memory_mb, Some(stranded.memory_mb)),
    ];
    rows.extend(all.custom.iter().map(|(name, usage)| row(name, *usage, None)));
    let counted = [("Slots", all.slots), ("Nodes", all.nodes), ("Racks", all.racks)];
    rows.extend(counted.map(|(name, usage)| row(name, usage, None)));
    let header = ["Resource", "Used", "Total", "Utilisation", "Stranded"];
    writeln!(out, "\n{}", columns(&header, 1, rows))
}
