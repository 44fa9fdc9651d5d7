//! Sets a workload against a cluster, and finds before the run what would spoil it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::agenda::{Agenda, Happening};
use super::books::Books;
use super::chance::Chance;
use super::lives::Source;
use super::outages::{Faults, Stricken};
use super::run::Run;
use super::timeline::Timeline;
use super::{Observer, Scenario, SimulationError};
use crate::files::MAX_SPAN;
use crate::model::workload::{Power, Workload};
use crate::model::{Cluster, NodeId, NodeState, Speller, State};
use crate::scheduler::{Scheduler, Snapshot, SubmitCheck};

impl<'a> Run<'a> {
    pub fn new(
        scenario: &'a Scenario<'a>,
        observer: Observer<'a>,
    ) -> Result<Self, SimulationError> {
        let (workload, seed) = (scenario.workload, scenario.options.seed);
        let (cluster, start) = (as_simulated(&scenario.cluster, workload)?, workload.start);
        check_fit(&cluster, workload)?;
        let owners: BTreeSet<&String> =
            workload.templates.iter().map(|it| &it.topology.spec().owner).collect();
        let books = Books::new(
            &cluster,
            owners.into_iter().cloned().collect(),
            power(&cluster, workload)?,
            start,
        );
        let sources =
            workload.templates.iter().map(|template| Source::new(template, seed)).collect();
        let mut snapshot =
            Snapshot::new(Arc::clone(&cluster), Vec::new(), scenario.running.clone());
        snapshot.state = State { now: start, ..State::default() };
        let mut adopted = Vec::new();
        for entry in &scenario.running.topologies {
            let mut templates = workload.templates.iter();
            let position =
                templates.position(|it| it.id == entry.name && it.arrivals.total() == Some(1));
            let position =
                position.ok_or_else(|| SimulationError::Unaccounted(entry.name.clone()))?;
            snapshot
                .topologies
                .push(Arc::new(workload.templates[position].topology.renamed(entry.name.clone())));
            adopted.push((position, entry));
        }
        let mut run = Self {
            scenario,
            observer,
            scheduler: Scheduler::new(snapshot)?,
            now: start,
            agenda: Agenda::default(),
            round_due: Some(start),
            jobs: Default::default(),
            ids: Default::default(),
            last_job: 0,
            sources,
            faults: faults(&cluster, workload, seed)?,
            launches: Chance::new(seed, "launches"),
            measured_at: None,
            idle_moments: 0,
            books,
            timeline: scenario.records.then(|| Timeline::new(start, workload.duration)),
        };
        run.begin(&adopted)?;
        run.plan_outages();
        if let Some(night) = cluster.nightly().and_then(|nightly| nightly.next_after(start)) {
            run.agenda.plan(night, Happening::Night);
        }
        Ok(run)
    }
}

fn as_simulated(cluster: &Cluster, workload: &Workload) -> Result<Arc<Cluster>, SimulationError> {
    let mut spec = cluster.to_spec();
    // Nodes report only when their use has changed, so what they last said stays true.
    spec.scheduling.load.expiry = MAX_SPAN;
    spec.owners.retain(|own| workload.owners.iter().all(|other| other.name != own.name));
    spec.owners.extend(workload.owners.iter().cloned());
    Cluster::new(spec).map(Arc::new).map_err(SimulationError::Owners)
}

/// Every copy of a template is the same, so the submit check is made once.
fn check_fit(cluster: &Cluster, workload: &Workload) -> Result<(), SimulationError> {
    let submit_check = SubmitCheck::new(cluster);
    for template in &workload.templates {
        for topology in
            [&template.topology].into_iter().chain(template.scaling.iter().map(|(_, it)| it))
        {
            let refuse = |cause| SimulationError::NeverStarts {
                template: template.id.clone(),
                cause: Box::new(cause),
            };
            submit_check.check(topology).map_err(refuse)?;
        }
    }
    Ok(())
}

/// No places stand for all.
fn nodes_at(
    cluster: &Cluster,
    table: &'static str,
    places: &[String],
) -> Result<BTreeSet<NodeId>, SimulationError> {
    let mut nodes = BTreeSet::from_iter(cluster.node_ids().filter(|_| places.is_empty()));
    for place in places {
        nodes.extend(cluster.nodes_named(place).ok_or_else(|| {
            let hint = Speller::hint(place, cluster.places());
            SimulationError::UnknownPlace { table, place: place.clone(), hint }
        })?);
    }
    Ok(nodes)
}

fn power(cluster: &Cluster, workload: &Workload) -> Result<Vec<Power>, SimulationError> {
    let mut by_node = vec![Power::default(); cluster.node_ids().len()];
    for power in &workload.power {
        for node in nodes_at(cluster, "power", &power.places)? {
            by_node[node.index()] = Power { places: Vec::new(), ..*power };
        }
    }
    Ok(by_node)
}

fn faults(cluster: &Cluster, workload: &Workload, seed: u64) -> Result<Faults, SimulationError> {
    let nodes = cluster.node_ids().len();
    let mut faults = Faults { tables: Vec::new(), nodes: vec![Stricken::default(); nodes] };
    for (position, outage) in workload.outages.iter().enumerate() {
        let mut nodes = nodes_at(cluster, "outages", &outage.places)?;
        nodes.retain(|&node| cluster.node(node).state != NodeState::Dead);
        faults
            .tables
            .push((nodes.into_iter().collect(), Chance::new(seed, &format!("outages {position}"))));
    }
    for failures in &workload.launch_failures {
        for node in nodes_at(cluster, "launch_failures", &failures.places)? {
            faults.nodes[node.index()].launch_failure = failures.probability;
        }
    }
    Ok(faults)
}
