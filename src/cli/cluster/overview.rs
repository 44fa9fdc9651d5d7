//! A cluster's racks and nodes in rank order, as JSON or as tables.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use crate::cli::columns::columns;
use crate::files::printable;
use crate::model::{Amount, Cluster, Exclusion, NodeId, NodeState, RackId, RackOrder, Resources};
use crate::placement::{Bundle, Ledger, LedgerError, Ranked, Ranker};
use crate::scheduler::HealthReport;
use crate::wording::counted;

#[derive(Serialize)]
pub(super) struct Overview<'a> {
    name: &'a str,
    rack_order: RackOrder,
    #[serde(flatten)]
    stock: Stock,
    racks: Vec<RackEntry<'a>>,
    #[serde(skip_serializing_if = "HealthReport::is_empty")]
    health: &'a HealthReport,
}

#[derive(Serialize)]
struct RackEntry<'a> {
    name: &'a str,
    scarcest: &'a str,
    scarcest_share: f64,
    average_share: f64,
    #[serde(flatten)]
    stock: Stock,
    nodes: Vec<NodeEntry<'a>>,
}

#[derive(Serialize)]
struct NodeEntry<'a> {
    name: &'a str,
    host: &'a str,
    state: NodeState,
    #[serde(skip_serializing_if = "Option::is_none")]
    excluded: Option<Exclusion>,
    #[serde(flatten)]
    stock: Stock,
    topologies: Vec<&'a str>,
}

#[derive(Serialize)]
struct Stock {
    /// To new work, so nothing of a node that is not active, or is excluded.
    available: Amounts,
    total: Amounts,
}

#[derive(Serialize)]
struct Amounts {
    #[serde(flatten)]
    resources: Resources,
    slots: i64,
}

impl<'a> Overview<'a> {
    pub fn new(
        ledger: &'a Ledger,
        rack_order: RackOrder,
        health: &'a HealthReport,
    ) -> Result<Self, LedgerError> {
        let (cluster, ranker) = (ledger.cluster(), Ranker::new(ledger.room(), rack_order));
        let racks = ranker.racks().into_iter().map(|rack| RackEntry::new(ledger, &ranker, rack));
        Ok(Self {
            name: cluster.name(),
            rack_order,
            health,
            stock: Stock::new(cluster, ledger.room().free_in_all(), cluster.node_ids()),
            racks: racks.collect::<Result<_, _>>()?,
        })
    }

    pub fn write_table(&self, out: &mut dyn Write, with_nodes: bool) -> io::Result<()> {
        let rows = self.racks.iter().zip(1..).map(|(rack, rank)| rack.row(rank));
        let header = ["Rank", "Rack", "Nodes", "Scarcest", "Share", "Average"];
        writeln!(out, "{}\n", self.table(&header, 4, rows))?;
        if with_nodes {
            let rows = self.racks.iter().flat_map(|rack| rack.nodes.iter().map(|n| n.row(rack)));
            writeln!(out, "{}\n", self.table(&["Rack", "Node", "State", "Topologies"], 3, rows))?;
        }
        let nodes = counted(self.racks.iter().map(|rack| rack.nodes.len()).sum(), "node");
        let (name, racks) = (printable(self.name, usize::MAX), counted(self.racks.len(), "rack"));
        writeln!(out, "{name}: {nodes} in {racks}, ranked by {} share.", self.rack_order)?;
        let totals = self.stock.headings().zip(self.stock.cells());
        let totals: Vec<_> = totals.map(|(heading, cell)| format!("{heading} {cell}")).collect();
        writeln!(out, "Available / total: {}", printable(&totals.join(", "), usize::MAX))
    }

    /// A table whose last columns are the resources.
    fn table(
        &self,
        first: &[&str],
        text: usize,
        rows: impl Iterator<Item = Vec<String>>,
    ) -> String {
        let resources: Vec<_> = self.stock.headings().map(|h| printable(h, usize::MAX)).collect();
        let header = first.iter().copied().chain(resources.iter().map(String::as_str));
        columns(&header.collect::<Vec<_>>(), text, rows)
    }
}

impl<'a> RackEntry<'a> {
    fn new(
        ledger: &'a Ledger,
        ranker: &Ranker<'a>,
        Ranked { id, standing }: Ranked<'a, RackId>,
    ) -> Result<Self, LedgerError> {
        let (cluster, rack) = (ledger.cluster(), ledger.cluster().rack(id));
        let nodes = ranker.nodes(id).into_iter().map(|node| NodeEntry::new(ledger, node.id));
        Ok(Self {
            name: rack.name(),
            scarcest: standing.scarcest,
            scarcest_share: standing.scarcest_share,
            average_share: standing.average_share,
            stock: Stock::new(cluster, ledger.room().free_in_rack(id), rack.nodes()),
            nodes: nodes.collect::<Result<_, _>>()?,
        })
    }

    fn row(&self, rank: usize) -> Vec<String> {
        let percent = |share: f64| format!("{:.2}%", 100.0 * share);
        let mut row = vec![rank.to_string(), self.name.to_owned(), self.census()];
        row.push(self.scarcest.to_owned());
        row.extend([self.scarcest_share, self.average_share].map(percent));
        row.extend(self.stock.cells());
        row
    }

    /// Such as `38 active, 2 dead`.
    fn census(&self) -> String {
        let mut states = BTreeMap::<_, usize>::new();
        self.nodes.iter().for_each(|node| *states.entry(node.condition()).or_default() += 1);
        let counts: Vec<_> = states.iter().map(|((_, state), n)| format!("{n} {state}")).collect();
        if counts.is_empty() { "none".to_owned() } else { counts.join(", ") }
    }
}

impl<'a> NodeEntry<'a> {
    fn new(ledger: &'a Ledger, id: NodeId) -> Result<Self, LedgerError> {
        let (cluster, state) = (ledger.cluster(), ledger.state(id)?);
        let nothing = Bundle::default();
        let free = if ledger.room().is_active(id) { ledger.room().free(id) } else { &nothing };
        let name_of = |topology| Ok(ledger.topology(topology)?.name());
        let topologies = ledger.topologies_on(id)?.into_iter().map(name_of);
        Ok(Self {
            name: &cluster.node(id).name,
            host: &cluster.node(id).host,
            state,
            excluded: ledger.room().exclusion(id),
            stock: Stock::new(cluster, free, [id]),
            topologies: topologies.collect::<Result<_, LedgerError>>()?,
        })
    }

    /// Its state, or the exclusion of an active node, after what to sort it by.
    fn condition(&self) -> (NodeState, String) {
        let excluded = self.excluded.filter(|_| self.state == NodeState::Active);
        (self.state, excluded.map_or_else(|| self.state.to_string(), |it| it.to_string()))
    }

    fn row(&self, rack: &RackEntry<'_>) -> Vec<String> {
        let mut row = vec![rack.name.to_owned(), self.name.to_owned(), self.condition().1];
        row.push(self.topologies.len().to_string());
        row.extend(self.stock.cells());
        row
    }
}

impl Stock {
    fn new(cluster: &Cluster, free: &Bundle, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let mut total = Bundle::default();
        for node in nodes {
            total += &Bundle::offered_by(&cluster.node(node).machine, cluster);
        }
        let named = |bundle: &Bundle| Amounts {
            resources: bundle.to_resources(cluster),
            slots: bundle.slots,
        };
        Self { available: named(free), total: named(&total) }
    }

    fn headings(&self) -> impl Iterator<Item = &str> {
        let custom = self.total.resources.custom.keys().map(String::as_str);
        ["CPU", "Memory MB", "Slots"].into_iter().chain(custom)
    }

    fn cells(&self) -> impl Iterator<Item = String> {
        let pairs = self.available.figures().zip(self.total.figures());
        pairs.map(|(available, total)| format!("{available} / {total}"))
    }
}

impl Amounts {
    /// In the order of `Stock::headings`.
    fn figures(&self) -> impl Iterator<Item = String> {
        let Resources { cpu, memory_mb, custom } = &self.resources;
        let basic = [cpu.to_string(), memory_mb.to_string(), self.slots.to_string()];
        basic.into_iter().chain(custom.values().map(Amount::to_string))
    }
}
