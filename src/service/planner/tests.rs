//! The planner with its keeper and store, under rounds that fail as no real one is known to.

use std::time::Instant;

use rstest::rstest;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use super::*;
use crate::api::{RebalanceRequest, RolloutKind, RolloutState};
use crate::front::Caller;
use crate::model::{NodeState, Placement, Status};
use crate::placement::verify;
use crate::scheduler::Options;
use crate::service::edit::{Author, Edit};
use crate::service::keeper::Keeper;
use crate::service::new_hub;
use crate::service::saved_file::SavedFile;
use crate::service::testing::{cluster, cluster_text};
use crate::service::world::{Crew, Definition, Source};
use crate::store::{Location, Store};

/// A topology of this priority makes rounds fail.
const POISON: u32 = 13;

const PANICKING: Rounds = Rounds {
    decide: |scheduler, world, options, is_brief| {
        assert!(poisoned(scheduler) == 0, "the index is out of range");
        (Rounds::REAL.decide)(scheduler, world, options, is_brief)
    },
    reschedule: |_, _| panic!("the index is out of range"),
    rebalance: |_, _, _| panic!("the index is out of range"),
};

const UNVERIFIED: Rounds = Rounds {
    decide: |scheduler, world, options, is_brief| {
        if poisoned(scheduler) > 0 {
            let Snapshot { cluster, topologies, .. } = scheduler.snapshot();
            let stray = r#"{"topologies": [{"name": "stray", "status": "placed", "workers": []}]}"#;
            verify(cluster, topologies, &serde_json::from_str(stray).unwrap())?;
        }
        (Rounds::REAL.decide)(scheduler, world, options, is_brief)
    },
    ..Rounds::REAL
};

fn poisoned(scheduler: &Scheduler) -> usize {
    scheduler.snapshot().topologies.iter().filter(|it| it.spec().priority == POISON).count()
}

/// So many workers of so many CPU points each.
fn definition(name: &str, priority: u32, workers: u32, cpu: u32) -> Definition {
    let text = format!(
        "name = '{name}'\npriority = {priority}\nackers = 0\none_executor_per_worker = true\n\
         spouts = [{{ id = 'work', parallelism = {workers}, cpu = {cpu} }}]"
    );
    Definition::read(name, Source::Toml(text.into()), None).unwrap().0
}

struct Service {
    hub: Arc<Hub>,
    runtime: Runtime,
    stop: Option<(oneshot::Sender<()>, tokio::task::JoinHandle<()>)>,
}

impl Service {
    fn start(folder: &TempDir, hosts: &str, rounds: Rounds) -> Self {
        let (runtime, path) = (Runtime::new().unwrap(), folder.path().join("racks.toml"));
        std::fs::write(&path, cluster_text(hosts)).unwrap();
        let store = runtime.block_on(Store::open(&Location::Folder(folder.path().join("data"))));
        let saved = Arc::new(SavedFile::read(&path));
        let (hub, requests) = new_hub(store.unwrap(), saved, Options::default()).unwrap();
        let keeper = runtime.block_on(Keeper::start(Arc::clone(&hub), String::new())).unwrap();
        let (stop, stopped) = oneshot::channel();
        let stop = Some((stop, runtime.spawn(keeper.run(requests, stopped))));
        let planner = Planner::new(Arc::clone(&hub), rounds);
        std::thread::spawn(move || planner.run());
        let service = Self { hub, runtime, stop };
        service.settled();
        service
    }

    fn edit<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Edit) -> Result<T, ApiError> + Send + 'static,
    ) -> T {
        self.runtime.block_on(self.hub.desk.edit(Author::service(), change)).unwrap()
    }

    /// In one commit, so that one round sees them all.
    fn submit<const N: usize>(&self, definitions: [Definition; N]) -> Arc<World> {
        self.edit(|edit| {
            definitions.into_iter().try_for_each(|it| edit.submit(&Caller::local(), it).map(drop))
        });
        self.settled()
    }

    fn settled(&self) -> Arc<World> {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let world = self.hub.world();
            if self.hub.has_caught_up(&world) && self.hub.trouble.lock().round.is_none() {
                return world;
            }
            assert!(Instant::now() < deadline, "{:?}", self.hub.trouble.lock().round);
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.hub.closing.send_replace(true);
        if let Some((stop, keeper)) = self.stop.take() {
            drop(stop);
            _ = self.runtime.block_on(keeper);
        }
    }
}

fn crew<'w>(world: &'w World, name: &str) -> &'w Crew {
    world.crews.get(name).unwrap()
}

fn statuses<const N: usize>(world: &World, names: [&str; N]) -> [Status; N] {
    names.map(|name| crew(world, name).status)
}

fn launches(world: &World, name: &str) -> Vec<(u16, u64)> {
    crew(world, name).assigned.iter().map(|it| (it.worker.port, it.launch)).collect()
}

#[rstest]
#[case::panic(PANICKING, "the index is out of range")]
#[case::verifier(UNVERIFIED, "the placement breaks a rule")]
fn the_others_are_placed_and_the_culprits_are_told_why(
    #[case] rounds: Rounds,
    #[case] cause: &str,
) {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::start(&folder, "n[1-2]", rounds);
    let all = [("a", 1), ("bad", POISON), ("c", 1), ("d", 1), ("worse", POISON)];
    let world = service.submit(all.map(|(name, priority)| definition(name, priority, 1, 10)));
    assert_eq!(statuses(&world, ["a", "c", "d"]), [Status::Placed; 3]);
    for name in ["bad", "worse"] {
        let Crew { status, reason, .. } = crew(&world, name);
        let reason = reason.as_deref().unwrap();
        assert!(reason.starts_with("set aside") && reason.contains(cause), "{reason}");
        assert!(*status == Status::Unplaced && world.is_scheduled(world.entry(name).unwrap()));
    }

    let world = service.submit([definition("bad", 1, 1, 10)]);
    assert!(world.entry("bad").unwrap().placed_as.is_none());
    assert_eq!(statuses(&world, ["bad", "worse"]), [Status::Placed, Status::Unplaced]);
}

#[rstest]
#[case::same_size(100)]
#[case::asks_for_its_neighbours_room(200)]
#[case::asks_for_less(10)]
fn one_that_runs_keeps_its_workers_and_their_room_until_it_is_killed(#[case] cpu: u32) {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::start(&folder, "n1", PANICKING);
    let before = service.submit([definition("bad", 1, 2, 100), definition("neighbour", 1, 1, 200)]);
    let world = service.submit([definition("bad", POISON, 2, cpu), definition("late", 1, 1, 100)]);
    let names = ["bad", "neighbour", "late"];
    assert_eq!(statuses(&world, names), [Status::Degraded, Status::Placed, Status::Unplaced]);
    assert!(names.iter().take(2).all(|name| launches(&world, name) == launches(&before, name)));

    service.edit(|edit| edit.kill(&Caller::local(), "bad"));
    assert_eq!(statuses(&service.settled(), ["late"]), [Status::Placed]);
}

#[test]
fn its_slots_are_not_given_away_and_a_mended_release_takes_it_back() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::start(&folder, "n1", PANICKING);
    service.submit([definition("bad", 1, 2, 10)]);
    let before = service.submit([definition("bad", POISON, 2, 10), definition("other", 1, 2, 10)]);
    let ports = |name| Vec::from_iter(launches(&before, name).into_iter().map(|(port, _)| port));
    assert_eq!([ports("bad"), ports("other")], [[6700, 6701], [6702, 6703]]);
    drop(service);

    let world = Service::start(&folder, "n1", PANICKING).settled();
    assert_eq!(statuses(&world, ["bad"]), [Status::Degraded]);
    let world = Service::start(&folder, "n1", Rounds::REAL).settled();
    assert_eq!(statuses(&world, ["bad", "other"]), [Status::Placed; 2]);
    assert_eq!(launches(&world, "bad"), launches(&before, "bad"));
}

#[test]
fn a_rebalance_that_fails_is_halted_and_a_cluster_file_rejected() {
    let folder = tempfile::tempdir().unwrap();
    let service = Service::start(&folder, "n1", PANICKING);
    service.submit([definition("a", 1, 1, 10)]);
    let id = service
        .edit(|it| it.request_rebalance(RolloutKind::Rebalance, RebalanceRequest::default()));
    let mut worlds = service.hub.world.subscribe();
    let is_planned = |it: &Arc<World>| it.rollout(id).unwrap().view.state != RolloutState::Planning;
    let planned = async {
        tokio::time::timeout(Duration::from_secs(60), worlds.wait_for(is_planned)).await.is_ok()
    };
    assert!(service.runtime.block_on(planned));
    let view = service.settled().rollout(id).unwrap().view.clone();
    assert!(view.state == RolloutState::Halted && view.note.unwrap().contains("out of range"));
    drop(service);

    let world = Service::start(&folder, "n[1-2]", PANICKING).submit([definition("b", 1, 1, 10)]);
    assert!(world.general.cluster_error.as_ref().unwrap().contains("out of range"));
    assert_eq!((world.cluster.node_ids().len(), statuses(&world, ["b"])), (1, [Status::Placed]));
}

#[rstest]
#[case::a_state("n[1-2]", 1)]
#[case::a_state_and_a_node("n[1-3]", 2)]
fn only_an_edit_of_more_than_states_has_everything_counted_again(
    #[case] hosts: &str,
    #[case] whole_rounds: u64,
) {
    let topologies = vec![definition("a", 1, 1, 10).topology];
    let snapshot = Snapshot::new(cluster("n[1-2]"), topologies, Placement::default());
    let (mut scheduler, options) = (Scheduler::new(snapshot).unwrap(), Options::default());
    let outcome = scheduler.round(Time::default(), &options).unwrap();
    let first = outcome.placement.topologies[0].workers[0].node.clone();
    let edited = Arc::new(cluster(hosts).with_states(&[(&first, NodeState::Dead)]));
    tell_of_cluster(&mut scheduler, Arc::clone(&edited), Time::default());
    let outcome = scheduler.round(Time::default(), &options).unwrap();
    assert_ne!(outcome.placement.topologies[0].workers[0].node, first);
    assert_eq!(
        (&scheduler.snapshot().cluster, scheduler.counters().whole_rounds),
        (&edited, whole_rounds)
    );
}
