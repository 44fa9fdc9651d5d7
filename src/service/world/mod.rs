//! Everything that the service has accepted or decided, as one value that is cheap to copy.
//!
//! Readers share the last committed world. An edit changes a copy, and what differs is stored.

mod aside;
mod cluster_file;
mod crew;
mod derived;
mod entry;
mod node;
mod records;
mod rollout;
mod table;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub(super) use cluster_file::{ClusterFile, ClusterText};
pub(super) use crew::{Crew, Launched, Move, Pending};
pub(super) use entry::{Definition, Entry, Source};
pub(super) use node::{Contact, NodeHealth, NodeRecord};
pub(crate) use records::Unreadable;
pub(super) use rollout::{Order, Ordered, Rollout, SavedPlan, Turns, key_of};
pub(super) use table::Table;

use derived::NodeWork;

use crate::api::{ApiError, ErrorCode, RebalanceRequest, WaitingEdit};
use crate::model::{Cluster, History, NodeId, NodeLoad, Placement, Speller, State, Time, Vitals};
use crate::scheduler::{Options, Rebalance, Snapshot, SubmitCheck};

/// The keys of `cluster_files`.
pub(super) const IN_FORCE: &str = "in_force";
pub(super) const WAITING: &str = "waiting";

#[derive(Clone)]
pub(super) struct World {
    pub revision: u64,
    pub last_event: u64,

    pub topologies: Table<Entry>,
    pub crews: Table<Crew>,
    /// By topology: the [stops](Crew::leaving) of one that was lately removed, which the next of
    /// its name waits for. Those that are overdue go at the next removal or submission.
    pub departures: Table<Vec<Order>>,
    pub histories: Table<History>,
    pub nodes: Table<NodeRecord>,
    pub rollouts: Table<Rollout>,
    pub plans: Table<SavedPlan>,
    pub cluster_files: Table<ClusterFile>,
    pub general: Arc<General>,

    /// The cluster file in force, changed by what `nodes` says. This and the rest are not stored.
    pub cluster: Arc<Cluster>,
    /// By node.
    pub work: Table<NodeWork>,
    /// The revision at which this process last read the world from the store.
    pub read_at: u64,
    /// It rises when workers change behind the planner's back, which must then start afresh.
    pub epoch: u64,
    submit_check: Arc<OnceLock<SubmitCheck>>,
}

/// What belongs to no one topology or node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct General {
    /// It rises with every change that a plan depends on.
    pub basis: u64,
    pub last_serial: u64,
    pub last_rollout: u64,
    pub last_plan: u64,
    pub turns: Turns,
    #[serde(rename = "rack_error")]
    pub cluster_error: Option<String>,
    pub waiting_edit: Option<WaitingEdit>,
    pub nightly_paused: bool,
    /// The schedule, and the time up to which it has been followed.
    pub nightly: Option<(String, Time)>,
}

impl World {
    /// Before anything is stored. `cluster` stands in until a cluster file is in force.
    pub fn empty(cluster: Arc<Cluster>) -> Self {
        let (topologies, crews, departures, histories, nodes, rollouts, plans, cluster_files) =
            Default::default();
        let (revision, last_event, general, work, read_at, epoch, submit_check) =
            Default::default();
        Self {
            revision,
            last_event,
            topologies,
            crews,
            departures,
            histories,
            nodes,
            rollouts,
            plans,
            cluster_files,
            general,
            cluster,
            work,
            read_at,
            epoch,
            submit_check,
        }
    }

    pub fn general_mut(&mut self) -> &mut General {
        Arc::make_mut(&mut self.general)
    }

    pub fn submit_check(&self) -> &SubmitCheck {
        self.submit_check.get_or_init(|| SubmitCheck::new(&self.cluster))
    }

    pub fn entry(&self, name: &str) -> Result<&Entry, ApiError> {
        let names = self.topologies.iter().map(|(name, _)| name);
        self.topologies.get(name).ok_or_else(|| unknown("topology", name, names))
    }

    pub fn node_id(&self, name: &str) -> Result<NodeId, ApiError> {
        let names = self.cluster.node_ids().map(|id| &*self.cluster.node(id).name);
        self.cluster.node_id(name).ok_or_else(|| unknown("node", name, names))
    }

    pub fn rollout(&self, id: u64) -> Result<&Rollout, ApiError> {
        self.rollouts.get(&key_of(id)).ok_or_else(|| forgotten("rollout", id))
    }

    /// The crews that have moves of this rollout pending.
    pub fn crews_of(&self, id: u64) -> impl Iterator<Item = (&String, &Crew)> {
        let names = self.rollout(id).into_iter().flat_map(|rollout| &rollout.topologies);
        let crews = names.filter_map(|name| Some((name, self.crews.get(name)?)));
        crews.filter(move |(_, crew)| crew.pending.as_ref().is_some_and(|it| it.rollout == id))
    }

    pub fn plan(&self, id: u64) -> Result<&SavedPlan, ApiError> {
        self.plans.get(&key_of(id)).ok_or_else(|| forgotten("plan", id))
    }

    /// The names of the nodes that names of nodes, hosts and racks stand for.
    pub fn nodes_at(&self, places: &[String]) -> Result<BTreeSet<String>, ApiError> {
        let cluster = &self.cluster;
        let mut found = BTreeSet::new();
        for place in places.iter().map(|place| place.trim()) {
            let nodes = cluster.nodes_named(place);
            let nodes =
                nodes.ok_or_else(|| unknown("node, host or rack", place, cluster.places()))?;
            found.extend(nodes.into_iter().map(|id| cluster.node(id).name.clone()));
        }
        Ok(found)
    }

    pub fn contact(&self, node: &str) -> Contact {
        self.nodes.get(node).map(|record| record.contact).unwrap_or_default()
    }

    pub fn is_repair_paused(&self) -> bool {
        let mut held = self.nodes.iter().filter(|(_, record)| record.contact == Contact::Held);
        held.any(|(name, _)| self.cluster.node_id(name).is_some())
    }

    /// What reading the cluster file in force warned of, and what its edits have taken away.
    pub fn cluster_warnings(&self) -> Vec<String> {
        let read = self.cluster_files.get(IN_FORCE).into_iter().flat_map(|file| &file.warnings);
        read.cloned().chain(self.topologies.values().flat_map(Entry::losses)).collect()
    }

    /// Whether a round has seen the topology as it is now.
    pub fn is_scheduled(&self, entry: &Entry) -> bool {
        self.crews.get(entry.name()).is_some_and(|crew| crew.generation == entry.generation)
    }

    /// The topologies that rounds are given.
    pub fn wanted(&self) -> impl Iterator<Item = &Entry> {
        self.topologies.values().filter(|entry| entry.is_wanted())
    }

    /// Where the wanted topologies are once every pending move is made.
    pub fn planned(&self) -> Placement {
        let entry = |it: &Entry| Some(self.crews.get(it.name())?.placement(it.name()));
        Placement::new(self.wanted().filter_map(entry).collect())
    }

    /// What a round starts from, without what only heartbeats tell.
    pub fn snapshot(&self, now: Time) -> Snapshot {
        let Turns { last_cell, tokens, owner_tokens } = self.general.turns.clone();
        let vitals = |(name, record): (&str, &NodeRecord)| {
            let NodeHealth { down, strikes, blacklisted_until, .. } = record.health.clone();
            let (load, heartbeat_at, unacknowledged) = (NodeLoad::default(), None, 0);
            let vitals =
                Vitals { load, heartbeat_at, down, strikes, blacklisted_until, unacknowledged };
            (name.to_owned(), vitals)
        };
        let state = State {
            now,
            topologies: self.histories.iter().map(|(name, it)| (name.into(), it.clone())).collect(),
            nodes: self.nodes.iter().map(vitals).collect(),
            last_cell,
            tokens,
            owner_tokens,
            ..State::default()
        };
        let topologies = self.wanted().map(|entry| entry.for_rounds(&self.cluster)).collect();
        Snapshot { cluster: self.cluster_for_rounds(), topologies, running: self.planned(), state }
    }

    /// A rebalance that leaves alone what is pinned, and what waits to have its rules mended.
    pub fn rebalance(&self, request: &RebalanceRequest, options: &Options) -> (Rebalance, Options) {
        let (mut rebalance, options) = request.settings(options);
        let fixed = self.wanted().filter(|entry| entry.pinned || !entry.broken_rules.is_empty());
        rebalance.pinned = fixed.map(|entry| entry.name().to_owned()).collect();
        (rebalance, options)
    }
}

fn unknown<'n>(kind: &str, name: &str, known: impl Iterator<Item = &'n str>) -> ApiError {
    let message = format!("no {kind} is named `{name}`{}", Speller::hint(name, known));
    ApiError::new(ErrorCode::NotFound, message)
}

fn forgotten(kind: &str, id: u64) -> ApiError {
    ApiError::new(
        ErrorCode::NotFound,
        format!("there is no {kind} {id}; only recent ones are kept"),
    )
}
