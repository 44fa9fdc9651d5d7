//! Decides whether a saved cluster file applies at once, waits for an apply, or is rejected.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Planner;
use super::isolation::{cause_of, guarded};
use crate::api::{ApiError, WaitingEdit};
use crate::model::{Cluster, NodeState, Resources};
use crate::placement::verify;
use crate::scheduler::Action;
use crate::service::clock;
use crate::service::edit::{Author, Edit};
use crate::service::saved_file::SavedFile;
use crate::service::world::{ClusterFile, IN_FORCE, World};

/// An edit that waits is tried again no more often than this, as workers come and go.
const RECONSIDER_AFTER: Duration = Duration::from_secs(2);

pub(super) struct Considered {
    file: Arc<SavedFile>,
    revision: u64,
    at: Instant,
}

/// By topology.
type BrokenRules = BTreeMap<String, Vec<String>>;

impl Planner {
    pub(super) fn consider_cluster_file(&mut self) -> Result<(), ApiError> {
        let (saved, world) = (Arc::clone(&self.hub.saved_file.lock()), self.hub.world());
        let is_settled = self.considered.as_ref().is_some_and(|last| {
            let may_differ =
                last.revision != world.revision && last.at.elapsed() >= RECONSIDER_AFTER;
            let is_held_back = world.general.waiting_edit.is_some()
                || (saved.reading.is_ok() && world.general.cluster_error.is_some());
            Arc::ptr_eq(&last.file, &saved) && !(is_held_back && may_differ)
        });
        if is_settled {
            return Ok(());
        }
        let in_force = world.cluster_files.get(IN_FORCE);
        let is_decided = match saved.reading.clone() {
            Err(report) => self.reject(&saved.path.display().to_string(), report.to_string())?,
            Ok(file) if in_force.is_some_and(|in_force| in_force.source == file.source) => {
                self.hub.desk.edit_blocking(Edit::forget_cluster_edit)?;
                true
            }
            Ok(file) => self.try_cluster_file(&world, file)?,
        };
        let considered = Considered { file: saved, revision: world.revision, at: Instant::now() };
        self.considered = is_decided.then_some(considered);
        Ok(())
    }

    fn reject(&self, name: &str, error: String) -> Result<bool, ApiError> {
        let name = name.to_owned();
        self.hub.desk.edit_blocking(move |edit| edit.reject_cluster_file(&name, error))?;
        Ok(true)
    }

    /// Says whether the verdict was recorded; it is not if workers have changed meanwhile.
    fn try_cluster_file(
        &self,
        world: &Arc<World>,
        file: Arc<ClusterFile>,
    ) -> Result<bool, ApiError> {
        let edited = |broken: &BrokenRules| {
            let mut trial = Edit::new(world, Author::service());
            trial.adopt_cluster_file(Arc::clone(&file), broken);
            trial.finish().0
        };
        let broken = broken_rules(&edited(&BrokenRules::new()));
        let edited = edited(&broken);
        let snapshot = self.hub.snapshot(&edited, clock::now());
        let reschedule = || Ok((self.rounds.reschedule)(&snapshot, &self.hub.options)?.plan);
        let has_work = !snapshot.running.topologies.is_empty();
        let plan = match if has_work { guarded(reschedule) } else { Ok(None) } {
            Ok(plan) => plan,
            Err(error) => {
                return self.reject(
                    &file.source.name,
                    format!("rounds fail with it: {}", cause_of(&error)),
                );
            }
        };
        let stops =
            plan.iter().flat_map(|plan| plan.steps()).filter(|it| it.action != Action::Start);
        let mut displaced = not_yet_gone(world, &edited.cluster);
        // A worker that is on the move would be counted twice: where it is, and where it is going.
        let leaving: BTreeSet<&str> = displaced.iter().map(|&(topology, ..)| topology).collect();
        let stops = stops.filter(|step| {
            let crew = world.crews.get(&step.topology);
            !leaving.contains(&*step.topology)
                || crew.is_some_and(|crew| crew.position(&step.node, step.port).is_ok())
        });
        displaced.extend(stops.map(|step| (&*step.topology, &*step.node, step.port)));
        let topologies: BTreeSet<&str> = displaced.iter().map(|&(topology, ..)| topology).collect();
        let waiting = WaitingEdit {
            restarts: displaced.len(),
            topologies: topologies.into_iter().map(str::to_owned).collect(),
        };
        let epoch = world.epoch;
        self.hub.desk.edit_blocking(move |edit| {
            let is_current = edit.world.epoch == epoch;
            if is_current && waiting.restarts > 0 {
                edit.hold_cluster_file(file, waiting);
            } else if is_current {
                edit.adopt_cluster_file(file, &broken);
            }
            is_current
        })
    }
}

/// The workers that rounds do not see on nodes that `edited` removes or resizes, by topology, node
/// and port: those that rollouts have yet to take off, and those of topologies that are set aside.
fn not_yet_gone<'w>(world: &'w World, edited: &Cluster) -> BTreeSet<(&'w str, &'w str, u16)> {
    let pending = world.crews.iter().flat_map(|(name, crew)| {
        let stops = crew.moves().iter().filter(|it| !it.starts());
        stops.map(move |it| (name, &*it.worker.node, it.worker.port))
    });
    let orders = world.rollouts.values().filter_map(|rollout| rollout.order.as_ref());
    let ordered = orders.filter(|order| !order.starts()).flat_map(|order| &order.workers);
    let ordered = ordered.map(|it| (&*it.topology, &*it.node, it.port));
    let aside = world.set_aside().flat_map(|entry| {
        let assigned = world.crews.get(entry.name()).into_iter().flat_map(|crew| &crew.assigned);
        assigned.map(|it| (entry.name(), &*it.worker.node, it.worker.port))
    });
    let is_resized = |name: &str| room_of(&world.cluster, name) != room_of(edited, name);
    pending.chain(ordered).chain(aside).filter(|(_, node, _)| is_resized(node)).collect()
}

fn room_of<'c>(cluster: &'c Cluster, name: &str) -> Option<(&'c Resources, &'c BTreeSet<u16>)> {
    let node = cluster.node(cluster.node_id(name)?);
    (node.state != NodeState::Dead).then(|| (&node.machine.capacity, &node.machine.ports))
}

/// The rules about nodes that running workers break.
fn broken_rules(world: &World) -> BrokenRules {
    let topologies: Vec<_> = world.wanted().map(|entry| Arc::clone(entry.topology())).collect();
    let violations = verify(&world.cluster, &topologies, &world.planned()).err();
    let mut broken = BrokenRules::new();
    for violation in violations.iter().flat_map(|all| all.as_slice()) {
        if let Some(name) = violation.topology.clone().filter(|_| violation.kind.is_about_places())
        {
            broken.entry(name).or_default().push(violation.to_string());
        }
    }
    // One broken selector is a violation in every worker.
    broken.values_mut().for_each(|rules| rules.truncate(10));
    broken
}
