//! From drafts to ports and executor numbers, and back.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::book::{Book, Held};
use super::numbering::{Numbers, Unused};
use super::{Executor, Ledger, LedgerError, Slot, TopologyId};
use crate::model::{ComponentId, NodeId};
use crate::placement::bundle::Bundle;
use crate::placement::counts::Counts;
use crate::placement::draft::{Draft, DraftWorker};

/// A draft worker on its way into the books.
struct Entry<'a> {
    draft: &'a DraftWorker,
    held: Held,
    /// The worker whose port it takes.
    heir_of: Option<&'a Held>,
    /// Whether it is that worker, unchanged.
    kept: bool,
}

/// What a topology is to hold on one node.
struct Holding {
    topology: TopologyId,
    node: NodeId,
    /// Each with whether it inherits its port.
    workers: Vec<(Held, bool)>,
    charge: Bundle,
}

impl Ledger {
    /// Each worker of a topology as counts, with its port.
    pub(crate) fn draft_workers(&self, topology: TopologyId) -> Vec<(DraftWorker, u16)> {
        let book = &self.books[topology.index()];
        let workers = book.nodes().flat_map(|(node, workers)| {
            workers.iter().map(move |worker| (book.draft_worker(node, worker), worker.port))
        });
        workers.collect()
    }

    pub(crate) fn worker_count(&self, topology: TopologyId) -> usize {
        self.books[topology.index()].nodes().map(|(_, workers)| workers.len()).sum()
    }

    pub(crate) fn ackers_in(&self, topology: TopologyId, slot: Slot) -> u32 {
        let book = &self.books[topology.index()];
        let is_acker = |executor: &&Executor| executor.component.index() == book.shape.acker();
        book.executors_in(slot).iter().filter(is_acker).count() as u32
    }

    /// Replaces all that these topologies hold, or nothing, restarting as few workers as it can.
    /// They may take over each other's capacity.
    pub(crate) fn commit(&mut self, drafts: &[(TopologyId, &Draft)]) -> Result<(), LedgerError> {
        let each: Vec<_> = drafts.par_iter().map(|&(id, draft)| self.holdings(id, draft)).collect();
        let mut holdings: Vec<Holding> =
            each.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        holdings.sort_by_key(|holding| holding.node);
        let changing: FxHashSet<TopologyId> =
            drafts.iter().map(|&(topology, _)| topology).collect();
        for on_node in holdings.chunk_by_mut(|a, b| a.node == b.node) {
            self.give_ports(on_node, &changing)?;
            self.check_holdings(on_node, &changing)?;
        }
        drafts.iter().try_for_each(|&(topology, _)| self.free_topology(topology))?;
        for Holding { topology, node, workers, charge } in holdings {
            let mut workers: Vec<Held> = workers.into_iter().map(|(held, _)| held).collect();
            workers.sort_unstable_by_key(|worker| worker.port);
            self.occupy(topology, node, workers, &charge);
        }
        Ok(())
    }

    fn holdings(&self, topology: TopologyId, draft: &Draft) -> Result<Vec<Holding>, LedgerError> {
        let book = self.book(topology)?;
        check_totals(book, draft)?;
        let mut entries = Vec::with_capacity(draft.workers().len());
        let mut charges = Vec::new();
        for (node, workers) in draft.by_node() {
            self.check_alive(node)?;
            let first = entries.len();
            entries.extend(workers.iter().map(|worker| Entry::new(book, worker)));
            let here = &mut entries[first..];
            match_heirs(book, node, here);
            for entry in here.iter_mut() {
                entry.held.port = entry.heir_of.map_or(0, |before| before.port);
                if !entry.kept {
                    self.check_heap(book, node, &entry.held)?;
                }
            }
            let charge = book.shape.charge(here.iter().map(|entry| &entry.held.counts));
            charges.push((node, workers.len(), charge));
        }
        give_numbers(book, &mut entries);
        let mut numbered = entries.into_iter().map(|entry| (entry.held, entry.heir_of.is_some()));
        let holdings = charges.into_iter().map(|(node, count, charge)| Holding {
            topology,
            node,
            workers: numbered.by_ref().take(count).collect(),
            charge,
        });
        Ok(holdings.collect())
    }

    /// New workers get the lowest free ports, and only then those that others are giving up,
    /// for which they would have to wait.
    fn give_ports(
        &self,
        on_node: &mut [Holding],
        changing: &FxHashSet<TopologyId>,
    ) -> Result<(), LedgerError> {
        let node = on_node[0].node;
        let (heirs, newcomers): (Vec<_>, Vec<_>) = on_node
            .iter_mut()
            .flat_map(|holding| &mut holding.workers)
            .partition(|worker| worker.1);
        let details = self.cluster().node(node);
        let ports = details.machine.ports.iter().copied();
        let free = ports.filter(|&port| self.holder_of_port(node, port).is_none());
        let given_up = self.holders[node.index()].iter().filter(|(port, holder)| {
            changing.contains(holder) && heirs.iter().all(|(heir, _)| heir.port != *port)
        });
        let mut ports = free.chain(given_up.map(|&(port, _)| port));
        for (worker, _) in newcomers {
            let short = || LedgerError::ShortOfSlots { node: details.name.clone() };
            worker.port = ports.next().ok_or_else(short)?;
        }
        Ok(())
    }

    fn check_holdings(
        &self,
        on_node: &[Holding],
        changing: &FxHashSet<TopologyId>,
    ) -> Result<(), LedgerError> {
        let node = on_node[0].node;
        let mut extra = Bundle::default();
        on_node.iter().for_each(|holding| extra += &holding.charge);
        for tenant in self.topologies_on(node)?.iter().filter(|tenant| changing.contains(tenant)) {
            let book = &self.books[tenant.index()];
            extra -= &book.charge(book.workers_on(node));
        }
        on_node
            .iter()
            .try_for_each(|holding| self.check_room(self.book(holding.topology)?, node, &extra))
    }
}

impl<'a> Entry<'a> {
    fn new(book: &Book, draft: &'a DraftWorker) -> Self {
        let counts = draft.counts_with_acker(&book.shape);
        let executors = Vec::with_capacity(counts.iter().map(|(_, count)| count as usize).sum());
        Self { draft, held: Held { port: 0, counts, executors }, heir_of: None, kept: false }
    }

    /// Takes those of `offered`, all of one component, that it needs and nobody else has.
    fn claim(&mut self, offered: &[Executor], book: &Book, used: &mut Numbers) {
        let component = offered[0].component;
        let executors = &mut self.held.executors;
        let have = executors.iter().filter(|executor| executor.component == component).count();
        let needed = self.held.counts.of(component.index()) as usize - have;
        let unclaimed = |executor: &&Executor| book.has(**executor) && used.insert(**executor);
        executors.extend(offered.iter().filter(unclaimed).take(needed));
    }

    fn top_up(&mut self, unused: &mut Unused) {
        let mut missing = self.held.counts.clone();
        for executor in &self.held.executors {
            missing.remove(executor.component.index(), 1);
        }
        for (part, count) in missing.iter() {
            self.held.executors.extend((0..count).map(|_| unused.take(part)));
        }
        self.held.executors.sort_unstable();
    }
}

/// Refuses empty workers, and more executors than the topology has numbers for.
fn check_totals(book: &Book, draft: &Draft) -> Result<(), LedgerError> {
    let mut totals = vec![0_u32; book.shape.parts.len()];
    for worker in draft.workers() {
        if worker.counts.is_empty() {
            return Err(LedgerError::NoExecutors);
        }
        worker.counts.iter().for_each(|(part, count)| totals[part] += count);
    }
    let mut used = totals.into_iter().enumerate().filter(|&(_, total)| total > 0);
    used.try_for_each(|(part, n)| book.check_exists(Executor::new(ComponentId::at(part), n - 1)))
}

/// Pairs a node's entries with its present workers: equal ones, then the most alike.
fn match_heirs<'a>(book: &'a Book, node: NodeId, entries: &mut [Entry<'a>]) {
    let mut unmatched: Vec<Option<&Held>> = book.workers_on(node).iter().map(Some).collect();
    for entry in entries.iter_mut() {
        let is_same = |before: &Held| {
            before.counts == entry.held.counts
                && book.leads_of(before) == entry.draft.leads
                && before.executors.iter().all(|&executor| book.has(executor))
        };
        entry.heir_of = unmatched.iter_mut().find_map(|before| before.take_if(|b| is_same(b)));
        entry.kept = entry.heir_of.is_some();
    }
    let mut pairs = Vec::new();
    for (new, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.kept) {
        for (old, before) in unmatched.iter().enumerate() {
            let Some(before) = before else { continue };
            let shared = overlap(&before.counts, &entry.held.counts);
            if shared > 0 {
                pairs.push((before.counts != entry.held.counts, Reverse(shared), new, old));
            }
        }
    }
    pairs.sort_unstable();
    for (_, _, new, old) in pairs {
        if entries[new].heir_of.is_none() {
            entries[new].heir_of = unmatched[old].take();
        }
    }
}

fn overlap(a: &Counts, b: &Counts) -> u32 {
    a.iter().map(|(part, count)| count.min(b.of(part))).sum()
}

/// Kept workers choose first, then leads, then heirs; the rest take what is left.
fn give_numbers(book: &Book, entries: &mut [Entry<'_>]) {
    let mut used = Numbers::new(&book.shape);
    let inherit = |entry: &mut Entry<'_>, used: &mut Numbers| {
        for executors in entry.heir_of.into_iter().flat_map(Held::components) {
            entry.claim(executors, book, used);
        }
    };
    entries.iter_mut().filter(|entry| entry.kept).for_each(|entry| inherit(entry, &mut used));
    for entry in entries.iter_mut().filter(|entry| !entry.kept) {
        for &part in &entry.draft.leads {
            entry.claim(&[Executor::new(ComponentId::at(part as usize), 0)], book, &mut used);
        }
    }
    entries.iter_mut().filter(|entry| !entry.kept).for_each(|entry| inherit(entry, &mut used));
    let mut unused = used.into_unused();
    entries.iter_mut().filter(|entry| !entry.kept).for_each(|entry| entry.top_up(&mut unused));
}
