//! The thread that runs rounds. It works from a copy of the world, so nothing waits for a search.

mod cluster_edit;
mod failures;
mod isolation;
mod rebalance;
mod round;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub(super) use round::Rounds;

use super::clock;
use super::fleet::Heard;
use super::hub::Hub;
use super::summons::Call;
use super::world::{IN_FORCE, World};
use crate::api::{ApiError, ErrorCode};
use crate::model::{Cluster, NodeLoad, State, Time};
use crate::scheduler::{Scheduler, Snapshot};
use cluster_edit::Considered;
use failures::Starts;
use isolation::guarded;

/// Time alone can change a round: nodes go stale, blacklistings end and buckets fill.
const TICK: Duration = Duration::from_secs(1);

pub(super) struct Planner {
    hub: Arc<Hub>,
    rounds: Rounds,
    /// `None` when it must be made afresh from the world.
    current: Option<Current>,
    /// By node: what rounds remember beside the measurements, for the next `current`.
    loads: BTreeMap<String, NodeLoad>,
    starts: Starts,
    /// By node: the last heartbeat that was listened to.
    told: HashMap<String, Arc<Heard>>,
    considered: Option<Considered>,
    listened_at: Time,
    /// When the topologies that are set aside are next tried.
    retry_at: Time,
}

/// A scheduler, and the world that it has been told of.
struct Current {
    scheduler: Scheduler,
    world: Arc<World>,
    /// Since when this server had led, when it was made.
    since: Time,
}

impl Planner {
    pub fn new(hub: Arc<Hub>, rounds: Rounds) -> Self {
        let (current, loads, starts, told, considered, listened_at, retry_at) = Default::default();
        Self { hub, rounds, current, loads, starts, told, considered, listened_at, retry_at }
    }

    pub fn run(mut self) {
        while !*self.hub.closing.borrow() {
            let tick = TICK.min(self.hub.world().cluster.service().heartbeat_every);
            let due = self.listened_at + tick;
            let is_leading = self.hub.leading_since().is_ok();
            let call =
                self.hub.planner.wait(if is_leading { due.since(clock::now()) } else { tick });
            let listens = call == Call::Listen || clock::now() >= due;
            let trouble = guarded(|| self.pass(listens)).err().filter(|error| {
                self.current = None;
                error.code != ErrorCode::Internal || !guarded(|| self.isolate()).unwrap_or(false)
            });
            self.report(trouble.map(|error| error.message));
        }
    }

    fn report(&mut self, trouble: Option<String>) {
        let known = std::mem::replace(&mut self.hub.trouble.lock().round, trouble.clone());
        if let Some(error) = trouble {
            if known.as_ref() != Some(&error) && !*self.hub.closing.borrow() {
                tracing::error!(error, "a round failed, and will be tried again");
            }
            std::thread::sleep(TICK);
        }
    }

    fn pass(&mut self, listens: bool) -> Result<(), ApiError> {
        let Ok(since) = self.hub.leading_since() else {
            (self.current, self.considered, self.starts, self.told) = Default::default();
            return Ok(());
        };
        if self.hub.world().cluster_files.get(IN_FORCE).is_none() {
            return self.consider_cluster_file();
        }
        let world = self.hub.world();
        let (mut current, changed) = self.catch_up(&world, since)?;
        let listens = listens || changed == Changed::Cluster;
        let is_outdated = (listens && self.listen(&mut current)?)
            || ((listens || changed != Changed::Nothing)
                && !self.run_round(&mut current, !listens)?);
        if is_outdated {
            self.remember_loads(&current.scheduler.snapshot().state);
            self.hub.planner.call();
            return Ok(());
        }
        self.current = Some(current);
        self.consider_cluster_file()?;
        self.retry_set_aside()?;
        self.plan_rebalance()?;
        self.hub.settled_basis.store(world.general.basis, Ordering::Release);
        Ok(())
    }

    /// Tells the scheduler what has changed, or makes a new one.
    fn catch_up(
        &mut self,
        world: &Arc<World>,
        since: Time,
    ) -> Result<(Current, Changed), ApiError> {
        let mut current = match self.current.take() {
            Some(current) if (current.world.epoch, current.since) == (world.epoch, since) => {
                current
            }
            outdated => {
                if let Some(outdated) = outdated.filter(|_| self.loads.is_empty()) {
                    self.remember_loads(&outdated.scheduler.snapshot().state);
                }
                self.told.retain(|node, _| world.nodes.get(node).is_some());
                let loads = std::mem::take(&mut self.loads);
                let scheduler = Scheduler::new(self.snapshot(world, loads))?;
                return Ok((
                    Current { scheduler, world: Arc::clone(world), since },
                    Changed::Cluster,
                ));
            }
        };
        let before = std::mem::replace(&mut current.world, Arc::clone(world));
        let (scheduler, mut changed) = (&mut current.scheduler, Changed::Nothing);
        let mut differences = world.topologies.since(&before.topologies);
        // In order of arrival, which is the order of the queue.
        differences.sort_by_key(|difference| difference.after.map(|entry| entry.serial));
        for difference in differences {
            let [old, new] =
                [difference.before, difference.after].map(|it| it.filter(|it| it.is_wanted()));
            let at = world
                .histories
                .get(difference.key)
                .and_then(|it| it.submitted_at)
                .unwrap_or_default();
            if old.is_some_and(|old| new.is_none_or(|new| new.serial != old.serial)) {
                _ = scheduler.kill(difference.key, at);
            }
            if let Some(new) = new {
                scheduler.accept(new.for_rounds(&world.cluster), at);
            }
            changed = Changed::Topologies;
        }
        if !Arc::ptr_eq(&world.cluster, &before.cluster) {
            tell_of_cluster(scheduler, world.cluster_for_rounds(), clock::now());
            changed = Changed::Cluster;
        }
        Ok((current, changed))
    }

    fn snapshot(&self, world: &World, loads: BTreeMap<String, NodeLoad>) -> Snapshot {
        let mut snapshot = self.hub.snapshot(world, clock::now());
        for (node, NodeLoad { started, shifts, .. }) in loads {
            let load = &mut snapshot.state.nodes.entry(node).or_default().load;
            (load.started, load.shifts) = (started, shifts);
        }
        snapshot
    }

    fn remember_loads(&mut self, state: &State) {
        self.loads = loads_of(state);
    }
}

/// Where only states differ, the next round looks at no more than what those nodes run.
fn tell_of_cluster(scheduler: &mut Scheduler, cluster: Arc<Cluster>, now: Time) {
    let known = &scheduler.snapshot().cluster;
    let pairs = known.node_ids().zip(cluster.node_ids());
    let pairs = pairs.map(|(old, new)| (known.node(old), cluster.node(new)));
    let differing = pairs.filter(|(old, new)| old.state != new.state);
    let states: Vec<_> = differing.map(|(_, new)| (&*new.name, new.state)).collect();
    if known.with_states(&states) != *cluster || scheduler.set_node_states(&states, now).is_err() {
        scheduler.set_cluster(cluster, now);
    }
}

fn loads_of(state: &State) -> BTreeMap<String, NodeLoad> {
    state.nodes.iter().map(|(node, vitals)| (node.clone(), vitals.load.clone())).collect()
}

/// What has changed since the last pass.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Changed {
    Nothing,
    Topologies,
    Cluster,
}
