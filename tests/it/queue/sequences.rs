//! Seeded random events, checked against a plain record of who is present and who runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rackwise::model::{Cluster, ClusterSpec, NodeState, Placement, Rate, Topology};
use rackwise::placement::Effort;
use rackwise::scheduler::{
    HeartbeatSource, Options, RemovalCause, Scheduler, Snapshot, reschedule,
};

use super::{assert_same, at, nodes};
use crate::random_rounds::Generator;

const NODES: u32 = 6;

struct Trial {
    random: Generator,
    spec: ClusterSpec,
    scheduler: Scheduler,
    seconds: u32,
    present: BTreeSet<String>,
    running: BTreeSet<String>,
    causes: BTreeMap<RemovalCause, u64>,
    submitted: u64,
    launches: u64,
    skipped_rounds: u32,
    releases: usize,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut random = Generator::new(seed);
        let mut spec = random.cluster(NODES, 4);
        spec.racks[1].cell = Some("second".to_owned());
        let policy = &mut spec.scheduling;
        (policy.queue.max_failures, policy.health.strikes) = (3, 2);
        policy.health.stale_after = Duration::from_secs(200);
        policy.health.blacklist_for = Duration::from_secs(400);
        policy.health.stable_after = Duration::from_secs(100);
        policy.limits.rate = random.one_in(4).then(|| Rate::new(0.03125, 6));
        policy.limits.owner_rate = random.one_in(4).then(|| Rate::new(0.015625, 4));
        policy.preemption.urgency_probability = random.pick(&[1.0, 1.0, 0.3]);
        let cluster = Arc::new(Cluster::new(spec.clone()).unwrap());
        let mut snapshot = Snapshot::new(cluster, Vec::new(), Placement::default());
        for node in (0..NODES).filter(|_| random.one_in(3)) {
            snapshot.state.nodes.entry(format!("n{node}")).or_default().blacklisted_until =
                Some(at(900));
        }
        let scheduler = Scheduler::new(snapshot).unwrap();
        let (seconds, present, running, causes) = Default::default();
        let (submitted, launches, skipped_rounds, releases) = Default::default();
        Self {
            random,
            spec,
            scheduler,
            seconds,
            present,
            running,
            causes,
            submitted,
            launches,
            skipped_rounds,
            releases,
        }
    }

    fn step(&mut self) {
        self.seconds += self.random.pick(&[0, 1, 10, 30]);
        let (now, name) = (at(self.seconds), format!("t{}", self.random.number(0..=5)));
        let any_node = format!("n{}", self.random.number(1..=NODES) - 1);
        let own_node = nodes(&self.scheduler, &name).pop().unwrap_or_else(|| any_node.clone());
        let (is_present, runs) = (self.present.contains(&name), self.running.contains(&name));
        let scheduler = &mut self.scheduler;
        match self.random.number(0..=19) {
            0 => assert_eq!(scheduler.cancel(&name, now).is_ok(), is_present && !runs),
            1 => assert_eq!(scheduler.kill(&name, now).is_ok(), is_present),
            2 => assert_eq!(scheduler.finish(&name, now).is_ok(), runs),
            3 | 4 => assert_eq!(scheduler.launch_failed(&name, &own_node, now).is_ok(), runs),
            5 | 6 => assert_eq!(scheduler.worker_crashed(&name, now).is_ok(), runs),
            7 | 8 => {
                let from = self
                    .random
                    .pick(&[HeartbeatSource::Node(&any_node), HeartbeatSource::Cell("second")]);
                scheduler.heartbeat(from, self.random.pick(&[0, 0, 0, 9999]), now).unwrap();
            }
            9 => self.toggle(&any_node),
            10..=15 => self.submit(name),
            _ => (0..self.random.number(1..=6)).for_each(|_| self.round()),
        }
        self.check();
    }

    fn toggle(&mut self, name: &str) {
        let mut nodes = self.spec.racks.iter_mut().flat_map(|rack| &mut rack.nodes);
        let node = nodes.find(|node| node.name == name).unwrap();
        node.state =
            if node.state == NodeState::Dead { NodeState::Active } else { NodeState::Dead };
        self.scheduler
            .set_cluster(Arc::new(Cluster::new(self.spec.clone()).unwrap()), at(self.seconds));
    }

    fn submit(&mut self, name: String) {
        let mut spec = self.random.topology(&name, 3).spec().clone();
        spec.owner = self.random.pick(&["red", "blue"]).to_owned();
        spec.priority = self.random.number(0..=3);
        let result =
            self.scheduler.submit(Arc::new(Topology::new(spec).unwrap()), at(self.seconds));
        self.submitted += u64::from(result.is_err() || self.present.insert(name));
    }

    /// Every round, skipped or not, must give just what running it gives.
    fn round(&mut self) {
        self.seconds += self.random.pick(&[1, 10, 40]);
        let mut options = Options::default();
        options.effort = Effort::Fast;
        let mut snapshot = self.scheduler.snapshot().clone();
        snapshot.state.now = at(self.seconds);
        let expected = reschedule(&snapshot, &options).unwrap();

        // With two cells, a round that runs asks the time.
        let ran = Arc::new(AtomicBool::new(false));
        let asked = Arc::clone(&ran);
        options.out_of_time = Some(Arc::new(move || {
            asked.store(true, Ordering::Relaxed);
            false
        }));
        let outcome = self.scheduler.round(at(self.seconds), &options).unwrap();
        assert_same(outcome, &expected);
        assert_eq!(self.scheduler.snapshot().state, expected.state);
        self.skipped_rounds += u32::from(!ran.load(Ordering::Relaxed));

        let health = &expected.report.health;
        self.releases += health.released.len();
        for entry in &expected.placement.topologies {
            let before = &snapshot.running.topology(&entry.name).unwrap().workers;
            let is_old =
                |node: &str, port| before.iter().any(|it| it.node == node && it.port == port);
            for worker in entry.workers.iter().filter(|it| !is_old(&it.node, it.port)) {
                let excluded = health.excluded.iter().find(|it| it.node == worker.node);
                let is_released = |host: &str| {
                    health.released.iter().any(|it| it.host == host && it.topology == entry.name)
                };
                assert!(excluded.is_none_or(|it| is_released(&it.host)), "{excluded:?} got work");
            }
        }
        self.check();
    }

    /// Only removals take topologies out of the record, so a missing or repeated one shows.
    fn check(&mut self) {
        for removal in self.scheduler.take_removals() {
            let name = &removal.topology;
            assert_eq!(self.running.remove(name), !removal.workers.is_empty(), "{removal:?}");
            let is_final = removal.cause.is_final();
            assert!(if is_final { self.present.remove(name) } else { !removal.workers.is_empty() });
            *self.causes.entry(removal.cause).or_default() += 1;
        }
        let names = self.scheduler.snapshot().topologies.iter().map(|it| it.name().to_owned());
        assert_eq!(names.collect::<BTreeSet<_>>(), self.present);
        for name in &self.present {
            match nodes(&self.scheduler, name).is_empty() {
                true => assert!(!self.running.contains(name), "{name} stopped unreported"),
                false => self.launches += u64::from(self.running.insert(name.clone())),
            }
        }
        self.check_counters();
    }

    fn check_counters(&self) {
        use RemovalCause::{Cancelled, Finished, Killed, Preempted, Terminated};
        let it = self.scheduler.counters();
        let ended = [it.finished, it.cancelled, it.killed, it.terminated];
        assert_eq!(it.submitted, it.waiting + it.running + ended.iter().sum::<u64>() + it.refused);
        let seen = |cause| self.causes.get(&cause).copied().unwrap_or(0);
        assert_eq!(ended, [Finished, Cancelled, Killed, Terminated].map(seen));
        assert_eq!(
            [it.submitted, it.launches, it.running, it.preemptions],
            [self.submitted, self.launches, self.running.len() as u64, seen(Preempted)]
        );
        assert_eq!(it.nodes_up + it.nodes_down, u64::from(NODES));
    }
}

#[test]
fn removals_come_once_counters_add_up_and_skipped_rounds_are_exact() {
    let (mut causes, mut skipped_rounds, mut releases) = (BTreeSet::new(), 0, 0);
    for seed in 0..20 {
        println!("seed {seed}");
        let mut trial = Trial::new(seed);
        (0..120).for_each(|_| trial.step());
        causes.extend(trial.causes.into_keys());
        skipped_rounds += trial.skipped_rounds;
        releases += trial.releases;
    }
    assert_eq!(causes.len(), 7, "{causes:?}");
    assert!(skipped_rounds > 300 && releases > 5, "{skipped_rounds} skipped, {releases} released");
}
