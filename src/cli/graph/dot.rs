//! A topology in Graphviz's language.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::{Placed, Subject};
use crate::model::{Component, Keyword, Role, Topology};
use crate::placement::{NetworkCost, Reach, stream_costs};
use crate::wording::{counted, percent};

const UNKNOWN_REACH: &str = "#444444";
/// A component on more nodes than this names only its racks, unless every node is asked for.
const MOST_NODES: usize = 4;

/// A component's executors, by rack and then by node.
type Spread<'a> = BTreeMap<&'a str, BTreeMap<&'a str, usize>>;

pub(super) struct Drawing<'a> {
    topology: &'a Topology,
    placed: Option<&'a Placed>,
    /// For each component.
    spreads: Vec<Spread<'a>>,
    lists_every_node: bool,
}

impl<'a> Drawing<'a> {
    pub fn new(Subject { topology, placed }: &'a Subject, lists_every_node: bool) -> Self {
        let mut spreads = vec![Spread::new(); topology.spec().components.len()];
        for (rack, worker) in placed.iter().flat_map(Placed::located) {
            for (id, numbers) in worker.executors.iter().filter(|(_, it)| !it.is_empty()) {
                // The ackers have a number past the last component, and no box.
                let spread = topology.component_id(id).and_then(|id| spreads.get_mut(id.index()));
                if let Some(spread) = spread {
                    *spread.entry(rack).or_default().entry(&worker.node).or_default() +=
                        numbers.len();
                }
            }
        }
        Self { topology, placed: placed.as_ref(), spreads, lists_every_node }
    }

    /// Whether there is a placement, and some component is short in it.
    pub fn lacks_executors(&self) -> bool {
        let is_short = |(it, spread): (&Component, _)| running(spread) < it.executors() as usize;
        self.placed.is_some() && self.components().any(is_short)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let costs = (self.placed.filter(|_| !self.lacks_executors()))
            .map(|Placed { cluster, workers }| stream_costs(cluster, self.topology, workers));
        writeln!(out, "digraph topology {{")?;
        writeln!(out, "  graph [label={}, labelloc=t, fontname=Helvetica];", self.title())?;
        writeln!(
            out,
            "  node [shape=box, fontname=Helvetica, fontsize=11, margin=\"0.15,0.08\"];"
        )?;
        writeln!(out, "  edge [fontname=Helvetica, fontsize=9];")?;
        for (index, (component, spread)) in self.components().enumerate() {
            let style = if component.role == Role::Spout { "rounded,bold" } else { "solid" };
            let label = label(self.describe(component, spread));
            writeln!(out, "  c{index} [label={label}, style=\"{style}\"];")?;
        }
        self.write_streams(out, costs.as_deref())?;
        if costs.is_some_and(|costs| !costs.is_empty()) {
            write_key(out)?;
        }
        writeln!(out, "}}")
    }

    fn components(&self) -> impl Iterator<Item = (&Component, &Spread<'a>)> {
        self.topology.spec().components.iter().zip(&self.spreads)
    }

    fn title(&self) -> String {
        let extent = |placed: &Placed| {
            let (racks, nodes): (BTreeSet<_>, BTreeSet<_>) =
                placed.located().map(|(rack, worker)| (rack, &worker.node)).unzip();
            let workers = counted(placed.workers.len(), "worker");
            let (nodes, racks) = (counted(nodes.len(), "node"), counted(racks.len(), "rack"));
            match (placed.workers.is_empty(), self.lacks_executors()) {
                (true, _) => ": unplaced".to_owned(),
                (false, true) => format!(": degraded, with {workers} on {nodes} in {racks}"),
                (false, false) => format!(": {workers} on {nodes} in {racks}"),
            }
        };
        let extent = self.placed.map(extent).unwrap_or_default();
        format!("\"{}{extent}\"", escaped(self.topology.name()))
    }

    fn describe(&self, component: &Component, spread: &Spread) -> Vec<String> {
        let (wanted, running) = (component.executors() as usize, running(spread));
        let mut size = counted(wanted, "executor");
        if self.placed.is_some() && running != wanted {
            size = format!("{running} of {size}");
        }
        let role = if component.role == Role::Spout { "spout" } else { "bolt" };
        let mut lines = vec![component.id.clone(), format!("{role}, {size}")];
        let are_few = spread.values().map(BTreeMap::len).sum::<usize>() <= MOST_NODES;
        for (rack, nodes) in spread {
            let executors: usize = nodes.values().sum();
            if are_few || self.lists_every_node {
                lines.push(format!("{rack}: {executors}"));
                lines.extend(nodes.iter().map(|(node, count)| format!("    {node}: {count}")));
            } else {
                lines.push(format!("{rack}: {executors} on {}", counted(nodes.len(), "node")));
            }
        }
        lines
    }

    fn write_streams(
        &self,
        out: &mut dyn Write,
        costs: Option<&[(NetworkCost, f64)]>,
    ) -> io::Result<()> {
        let busiest = self.topology.flows().map(|flow| flow.rate).fold(f64::MIN_POSITIVE, f64::max);
        for (index, flow) in self.topology.flows().enumerate() {
            let rate =
                self.topology.spec().streams[index].rate.map(|rate| format!(", {rate:.0}/s"));
            let mut lines = vec![format!("{}{}", flow.grouping, rate.unwrap_or_default())];
            let parts: Vec<_> = costs.iter().flat_map(|costs| costs[index].0.by_reach()).collect();
            lines.extend(
                parts
                    .iter()
                    .map(|&(reach, share)| format!("{} {}", percent(share), reach.in_words())),
            );
            let label = label(lines.into_iter().map(|line| format!(" {line} ")));
            let (colour, width) = (colours(parts), 1.5 + 3.0 * flow.rate / busiest);
            let look = format!("label={label}, color=\"{colour}\", penwidth={width:.1}");
            writeln!(out, "  c{} -> c{} [{look}];", flow.from, flow.to)?;
        }
        Ok(())
    }
}

fn running(spread: &Spread) -> usize {
    spread.values().flat_map(BTreeMap::values).sum()
}

/// The dashboard's colours, none of which needs red to be told from green.
fn colour(reach: Reach) -> &'static str {
    match reach {
        Reach::Worker => "#9aa7b7",
        Reach::Node => "#2474cf",
        Reach::Rack => "#eda000",
        Reach::Cluster => "#8a1c00",
    }
}

/// Divides the line among the reaches. The largest comes last, to colour the arrowhead, and takes
/// the rest, so that rounding cannot exceed 1.
fn colours(mut parts: Vec<(Reach, f64)>) -> String {
    parts.sort_by(|one, other| one.1.total_cmp(&other.1));
    let Some((last, others)) = parts.split_last() else { return UNKNOWN_REACH.to_owned() };
    let others = others.iter().map(|&(reach, share)| format!("{};{share:.4}:", colour(reach)));
    others.collect::<String>() + colour(last.0)
}

fn write_key(out: &mut dyn Write) -> io::Result<()> {
    let row = |&reach: &Reach| {
        let (distance, colour) = (reach.in_words(), colour(reach));
        format!(
            r#"<tr><td bgcolor="{colour}" width="24"></td><td align="left">{distance}</td></tr>"#
        )
    };
    let heading = r#"<tr><td colspan="2" align="left">Tuples go to</td></tr>"#;
    let table = format!(
        r#"<table border="0">{heading}{}</table>"#,
        Reach::ALL.iter().map(row).collect::<String>()
    );
    writeln!(out, "  key [shape=plain, fontsize=9, label=<{table}>];")
}

/// Lines that are aligned left. Each is a string of its own, as Graphviz limits a string's length.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    let strings = lines.into_iter().map(|line| format!("\"{}\\l\"", escaped(&line)));
    strings.collect::<Vec<_>>().join(" + ")
}

/// Graphviz obeys backslashes and HTML entities even in a plain label. Names have no control
/// characters, and nothing else is special outside records and HTML labels.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
}
