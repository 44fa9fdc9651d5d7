//! The rules that one topology can break on its own.

use std::collections::{BTreeMap, BTreeSet};

use super::census::{Census, CountedWorker, Holding, Tally, common_places};
use super::eligibility::{Eligibility, domains_needed};
use super::spread::Spreads;
use super::{Violation, ViolationKind as Kind};
use crate::model::{
    ACKER, Ackers, Amount, ComponentId, Domain, NodeId, NodeState, RackId, Status, Worker,
};

/// Checks one topology without regard to any other. `heaps` has one entry for each counted worker.
pub(super) fn check(census: &Census, status: Status, heaps: &[Amount]) -> Vec<Violation> {
    let mut check = Check { census, found: Vec::new() };
    check.names();
    for (worker, heap) in census.workers.iter().zip(heaps) {
        check.slot(worker);
        check.contents(worker, *heap);
    }
    check.executor_numbers(status);
    check.incompatible_pairs();
    check.cells();
    check.domains();
    for component in 0..=census.acker() {
        check.eligibility(component);
    }
    check.limits();
    check.spreads();
    check.found
}

struct Check<'a> {
    census: &'a Census<'a>,
    found: Vec<Violation>,
}

impl Check<'_> {
    fn report(&mut self, kind: Kind) {
        self.found.push(Violation::of_topology(self.census.topology.name(), kind));
    }

    fn report_at(&mut self, node: &str, port: Option<u16>, kind: Kind) {
        let topology = Some(self.census.topology.name().to_owned());
        self.found.push(Violation { topology, ..Violation::on_node(node, port, kind) });
    }

    fn report_node(&mut self, node: NodeId, kind: Kind) {
        self.report_at(self.census.node_name(node), None, kind);
    }

    fn report_worker(&mut self, worker: &Worker, kind: Kind) {
        self.report_at(&worker.node, Some(worker.port), kind);
    }

    fn name(&self, component: usize) -> String {
        self.census.topology.component_name(ComponentId::at(component)).to_owned()
    }

    fn names(&mut self) {
        for worker in &self.census.on_unknown_nodes {
            self.report_worker(worker, Kind::UnknownNode);
        }
        for (worker, name) in &self.census.unknown_components {
            self.report_worker(worker, Kind::UnknownComponent { component: (*name).to_owned() });
        }
    }

    fn slot(&mut self, CountedWorker { worker, node, .. }: &CountedWorker) {
        let node = self.census.cluster.node(*node);
        if !node.machine.ports.contains(&worker.port) {
            self.report_worker(worker, Kind::UnknownPort);
        }
        if node.state == NodeState::Dead {
            self.report_worker(worker, Kind::DeadNode);
        }
    }

    fn contents(&mut self, counted: &CountedWorker, heap_mb: Amount) {
        let (census, worker) = (self.census, counted.worker);
        let spec = census.topology.spec();
        if worker.executors.values().all(Vec::is_empty) {
            return self.report_worker(worker, Kind::EmptyWorker);
        }
        let limit_mb = spec.max_worker_heap_mb;
        if heap_mb > limit_mb {
            self.report_worker(worker, Kind::WorkerHeap { heap_mb, limit_mb });
        }
        let (mut ackers, mut executors, mut components) = (0, 0, 0);
        for holding in census.held_by(counted) {
            if holding.component == census.acker() {
                ackers = holding.count();
            } else {
                executors += u64::from(holding.count());
                components += 1;
            }
        }
        let excused = ackers == 0 && executors == 1 && heap_mb + spec.acker.heap_mb > limit_mb;
        if spec.ackers == Ackers::OnePerWorker && ackers != 1 && !excused {
            self.report_worker(worker, Kind::AckersInWorker { ackers });
        }
        if spec.rules.one_executor_per_worker && executors > 1 {
            self.report_worker(worker, Kind::OneExecutorPerWorker { executors });
        }
        if spec.rules.one_component_per_worker && components > 1 {
            self.report_worker(worker, Kind::OneComponentPerWorker { components });
        }
    }

    fn executor_numbers(&mut self, status: Status) {
        let census = self.census;
        let spec = census.topology.spec();
        let mut numbers: Vec<Vec<u32>> = (0..=census.acker())
            .map(|component| Vec::with_capacity(census.executors(component) as usize))
            .collect();
        for Holding { component, numbers: held } in census.holdings() {
            numbers[*component].extend_from_slice(held);
        }
        // The executors of a worker on an unknown node are misplaced, not missing as well.
        for (name, held) in census.on_unknown_nodes.iter().flat_map(|worker| &worker.executors) {
            if let Some(id) = census.topology.component_id(name) {
                numbers[id.index()].extend_from_slice(held);
            }
        }
        let whole = status == Status::Placed;
        let mut ackers = numbers.pop().unwrap_or_default();
        for (component, held) in spec.components.iter().zip(&mut numbers) {
            self.numbers_of(&component.id, held, Some(component.executors()), whole);
        }
        match spec.ackers {
            Ackers::Count(count) => self.numbers_of(ACKER, &mut ackers, Some(count), whole),
            Ackers::OnePerWorker if whole && ackers.is_empty() => self.report(Kind::NoAcker),
            Ackers::OnePerWorker => self.numbers_of(ACKER, &mut ackers, None, whole),
        }
    }

    /// Any distinct numbers will do when there is no `wanted` count.
    fn numbers_of(&mut self, name: &str, held: &mut [u32], wanted: Option<u32>, whole: bool) {
        held.sort_unstable();
        let component = || name.to_owned();
        let runs = || held.chunk_by(|a, b| a == b);
        let numbers: Vec<u32> = runs().filter(|run| run.len() > 1).map(|run| run[0]).collect();
        if !numbers.is_empty() {
            self.report(Kind::RepeatedExecutors { component: component(), numbers });
        }
        let Some(executors) = wanted else { return };
        let numbers: Vec<u32> = runs().map(|run| run[0]).filter(|n| *n >= executors).collect();
        let present = runs().count() - numbers.len();
        if !numbers.is_empty() {
            self.report(Kind::UnknownExecutors { component: component(), executors, numbers });
        }
        if whole && present < executors as usize {
            let numbers = (0..executors).filter(|n| held.binary_search(n).is_err()).collect();
            self.report(Kind::MissingExecutors { component: component(), numbers });
        }
    }

    fn incompatible_pairs(&mut self) {
        let census = self.census;
        let tallies =
            |id| census.topology.component_id(id).map_or(&[][..], |c| census.by_worker(c.index()));
        for (first, second) in &census.topology.spec().rules.incompatible {
            for (worker, count, _) in common_places(tallies(first), tallies(second)) {
                if first != second || count > 1 {
                    let kind = Kind::Incompatible { first: first.clone(), second: second.clone() };
                    self.report_worker(census.workers[worker].worker, kind);
                }
            }
        }
    }

    fn cells(&mut self) {
        let Census { cluster, topology, .. } = *self.census;
        let cells = self.census.nodes().map(|workers| cluster.cell_of(workers[0].node));
        let cells: BTreeMap<_, _> = cells.map(|cell| (&cell.name, cell)).collect();
        if cells.len() > 1 {
            self.report(Kind::SeveralCells { cells: cells.keys().copied().cloned().collect() });
        }
        for cell in cells.values().filter(|cell| !cluster.is_open_to(cell, topology.spec())) {
            self.report(Kind::WrongCell { cell: cell.name.clone(), pool: cell.pool.clone() });
        }
    }

    fn domains(&mut self) {
        let census = self.census;
        let nodes = || census.nodes().map(|workers| workers[0].node);
        for domain in domains_needed(census.topology) {
            nodes().for_each(|node| self.has_place(node, domain));
        }
        let Some(domain) = &census.topology.spec().rules.within_one else { return };
        let places: BTreeSet<&str> =
            nodes().filter_map(|node| census.cluster.place_of(node, domain)).collect();
        if places.len() > 1 {
            let places = places.into_iter().map(str::to_owned).collect();
            self.report(Kind::WithinOne { domain: domain.to_string(), places });
        }
    }

    fn has_place(&mut self, node: NodeId, domain: &Domain) {
        if self.census.cluster.place_of(node, domain).is_none() {
            let kind = match domain {
                Domain::Label(label) => Kind::MissingLabel { label: label.clone() },
                _ => Kind::DefaultRack,
            };
            self.report_node(node, kind);
        }
    }

    fn eligibility(&mut self, component: usize) {
        let census = self.census;
        let Eligibility { filter, labels } = Eligibility::new(census.topology, component);
        for tally in census.by_node(component) {
            let node = NodeId::at(tally.place);
            let machine = &census.cluster.node(node).machine;
            if let Some(label) = filter.unmatched_label(machine).map(str::to_owned) {
                self.report_node(node, Kind::Selector { component: self.name(component), label });
            }
            if let Some(taint) = filter.untolerated_taint(machine).map(str::to_owned) {
                self.report_node(node, Kind::Taint { component: self.name(component), taint });
            }
            labels.iter().for_each(|label| self.has_place(node, label));
        }
    }

    fn limits(&mut self) {
        let census = self.census;
        let over =
            |tallies: Vec<Tally>, limit| tallies.into_iter().filter(move |t| t.count > limit);
        for (index, limited) in census.topology.spec().components.iter().enumerate() {
            if let Some(limit) = limited.max_per_node {
                for Tally { place, count: executors } in over(census.by_node(index), limit) {
                    let kind = Kind::MaxPerNode { component: self.name(index), executors, limit };
                    self.report_node(NodeId::at(place), kind);
                }
            }
            if let Some(limit) = limited.max_per_rack {
                for Tally { place, count: executors } in over(census.by_rack(index), limit) {
                    let rack = census.cluster.rack(RackId::at(place)).name().to_owned();
                    let component = self.name(index);
                    self.report(Kind::MaxPerRack { component, rack, executors, limit });
                }
            }
        }
    }

    fn spreads(&mut self) {
        let mut spreads = Spreads::new(self.census);
        for (index, component) in self.census.topology.spec().components.iter().enumerate() {
            for spread in component.spread.iter().filter(|spread| spread.required) {
                if let Some(unevenness) = spreads.unevenness(index, &spread.over) {
                    let (component, over) = (component.id.clone(), spread.over.to_string());
                    self.report(Kind::Spread { component, over, unevenness });
                }
            }
        }
    }
}
