//! Rounds that leave running topologies out, checked against rounds that count everything.

use std::sync::Arc;
use std::time::Duration;

use rackwise::model::{
    Amount, Cluster, ClusterSpec, CpuMemory, FairOrder, Measurement, NodeState, Owner, Placement,
    PriorityClass, Rate, Resources, Time, Topology,
};
use rackwise::placement::{Effort, verify};
use rackwise::scheduler::{
    Changes, EventError, HeartbeatSource, Options, Outcome, Rebalance, Scheduler, Snapshot,
    rebalance, reschedule,
};
use rstest::rstest;

use super::{assert_same, at, cluster, nodes, scheduler, singles};
use crate::placing::rack;
use crate::random_rounds::Generator;

const NODES: u32 = 12;

fn fast() -> Options {
    let mut options = Options::default();
    options.effort = Effort::Fast;
    options
}

fn random_cluster(random: &mut Generator) -> ClusterSpec {
    let mut spec = random.cluster(NODES, 8);
    spec.racks[1].cell = random.one_in(3).then(|| "second".to_owned());
    let mut red = Owner::new("red");
    red.guarantee = Resources::new(Amount::whole(random.pick(&[0, 0, 150])), Amount::ZERO);
    spec.owners.push(red);
    let policy = &mut spec.scheduling;
    policy.classes = vec![PriorityClass::new("default", 5), PriorityClass::new("urgent", 1)];
    policy.classes[1].preemptible = false;
    policy.fairness.order = random.pick(&[FairOrder::Fifo, FairOrder::Guarantee]);
    if !random.one_in(5) {
        policy.fairness.order = FairOrder::DominantShare;
    }
    (policy.preemption.urgency, policy.preemption.fair_share) =
        (random.one_in(2), random.one_in(2));
    (policy.queue.max_overtakes, policy.health.strikes) = (2, 2);
    policy.health.stale_after = Duration::from_secs(200);
    policy.health.stable_after = Duration::from_secs(100);
    policy.limits.owner_rate = random.one_in(4).then(|| Rate::new(0.0625, 8));
    policy.limits.owner.extend(random.one_in(4).then(|| ("cpu".to_owned(), 0.25)));
    policy.limits.round.extend(random.one_in(6).then(|| ("cpu".to_owned(), 0.02)));
    spec
}

struct Trial {
    random: Generator,
    scheduler: Scheduler,
    seconds: u32,
    is_measured: bool,
    /// Those that changed some workers, and left other running topologies out.
    partial_rounds: u32,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut random = Generator::new(seed);
        let cluster = Arc::new(Cluster::new(random_cluster(&mut random)).unwrap());
        let scheduler = Scheduler::new(Snapshot::new(cluster, vec![], Placement::default()));
        let is_measured = random.one_in(3);
        Self { random, scheduler: scheduler.unwrap(), seconds: 0, is_measured, partial_rounds: 0 }
    }

    /// Events that do not apply change nothing, so their errors are passed over.
    fn event(&mut self) {
        let (now, name) = (at(self.seconds), format!("t{}", self.random.number(0..=9)));
        let node = format!("n{}", self.random.number(1..=NODES) - 1);
        let own_node = nodes(&self.scheduler, &name).pop().unwrap_or_else(|| node.clone());
        let (random, scheduler) = (&mut self.random, &mut self.scheduler);
        match random.number(0..=15) {
            0..=2 => _ = scheduler.kill(&name, now),
            3 => _ = scheduler.launch_failed(&name, &own_node, now),
            4 => _ = scheduler.worker_crashed(&name, now),
            5 => {
                _ = scheduler.heartbeat(
                    HeartbeatSource::Node(&node),
                    random.pick(&[0, 0, 9999]),
                    now,
                )
            }
            6 => {
                let state = random.pick(&[NodeState::Dead, NodeState::Draining]);
                scheduler.set_node_states(&[(&own_node, state)], now).unwrap();
            }
            7 | 8 => scheduler.set_node_states(&[(&node, NodeState::Active)], now).unwrap(),
            9 | 10 if self.is_measured => {
                let cpu = Amount::whole(random.number(0..=100));
                let measurement = Measurement::new(now, CpuMemory::new(cpu, Amount::ZERO));
                scheduler.measure(&own_node, measurement).unwrap();
            }
            _ => {
                let mut spec = random.topology(&name, 2).spec().clone();
                spec.owner = random.pick(&["red", "blue", "green"]).to_owned();
                spec.priority = random.number(0..=1);
                spec.class = random.one_in(5).then(|| "urgent".to_owned());
                _ = scheduler.submit(Arc::new(Topology::new(spec).unwrap()), now);
            }
        }
    }

    fn round(&mut self) {
        self.seconds += self.random.pick(&[1, 10, 60]);
        let (now, mut before) = (at(self.seconds), self.scheduler.snapshot().clone());
        before.state.now = now;
        let expected = reschedule(&before, &fast()).unwrap();
        let has_steps = expected.plan.as_ref().is_some_and(|plan| !plan.waves.is_empty());
        assert!(!has_steps || self.scheduler.next_change().is_some_and(|time| time <= now));

        let whole_rounds = self.scheduler.counters().whole_rounds;
        if self.random.one_in(2) {
            assert_same(self.scheduler.round(now, &fast()).unwrap(), &expected);
        } else {
            let changes = self.scheduler.round_changes(now, &fast()).unwrap();
            check_step(&before, &changes, self.scheduler.snapshot(), &expected);
        }
        let after = self.scheduler.snapshot();
        verify(&after.cluster, &after.topologies, &after.running).unwrap();
        let was_partial = self.scheduler.counters().whole_rounds == whole_rounds;
        if has_steps && was_partial && self.scheduler.counters().running > 2 {
            self.partial_rounds += 1;
            self.check_nothing_is_left(&expected);
        }
    }

    /// A round limit starts afresh in each round, and so does the estimate of what a start adds.
    fn check_nothing_is_left(&self, done: &Outcome) {
        let after = self.scheduler.snapshot();
        let was_simple = done.plan.as_ref().is_some_and(|plan| plan.restarts.forced == 0);
        if was_simple && after.cluster.scheduling().limits.round.is_empty() && !self.is_measured {
            assert_eq!(reschedule(after, &fast()).unwrap().plan.unwrap().waves, []);
        }
    }

    fn check_against_a_recount(&self) {
        let fresh = Scheduler::new(self.scheduler.snapshot().clone()).unwrap();
        let counts = |it: &Scheduler| {
            let counters = it.counters();
            [counters.running, counters.waiting, counters.nodes_down]
        };
        assert_eq!(self.scheduler.owners(), fresh.owners());
        assert_eq!(counts(&self.scheduler), counts(&fresh));
    }
}

fn check_step(before: &Snapshot, changes: &Changes, after: &Snapshot, expected: &Outcome) {
    let plan = expected.plan.as_ref().unwrap();
    assert_eq!((&changes.waves, changes.restarts), (&plan.waves, plan.restarts));
    assert_eq!(after.state.topologies, expected.state.topologies);
    for (index, entry) in after.running.topologies.iter().enumerate() {
        let (whole, report) =
            (&expected.placement.topologies[index], &expected.report.topologies[index]);
        assert_eq!((entry.status, &entry.workers), (whole.status, &whole.workers));
        match changes.topologies.iter().find(|it| it.entry.name == entry.name) {
            None => assert_eq!(*entry, before.running.topologies[index]),
            Some(it) => assert_eq!(
                (&it.entry, it.started, &it.eviction, &it.hold),
                (entry, report.started, &report.eviction, &report.hold)
            ),
        }
    }
}

#[test]
fn a_partial_round_gives_what_a_whole_one_does() {
    let mut partial_rounds = 0;
    for seed in 0..24 {
        println!("seed {seed}");
        let mut trial = Trial::new(seed);
        for _ in 0..60 {
            (0..trial.random.number(0..=3)).for_each(|_| trial.event());
            trial.check_against_a_recount();
            trial.round();
            trial.check_against_a_recount();
        }
        partial_rounds += trial.partial_rounds;
    }
    assert!(partial_rounds > 100, "{partial_rounds}");
}

/// Three nodes of two slots, on which `a` and `b` have started with two workers each.
fn started(policy: &str) -> Scheduler {
    let cluster = cluster(&[policy, &rack("r", "n[1-3]", "slots = 2")]);
    let mut scheduler = scheduler(cluster, &[singles("a", 2, ""), singles("b", 2, "")]);
    assert_eq!(scheduler.round_changes(at(1), &fast()).unwrap().topologies.len(), 2);
    scheduler
}

#[rstest]
#[case::it_fits(2, "", true, 0)]
#[case::it_must_wait(3, "", false, 0)]
#[case::it_evicts(3, "priority = 0", true, 1)]
fn only_an_eviction_needs_a_whole_round(
    #[case] workers: u32,
    #[case] keys: &str,
    #[case] starts: bool,
    #[case] whole_rounds: u64,
) {
    let mut scheduler = started("");
    scheduler.submit(singles("c", workers, keys), at(2)).unwrap();
    let changes = scheduler.round_changes(at(2), &fast()).unwrap();
    assert_eq!(changes.topologies.last().unwrap().started, starts);
    assert_eq!(scheduler.counters().whole_rounds, 1 + whole_rounds);
}

#[test]
fn a_lost_node_is_repaired_without_a_whole_round() {
    let mut scheduler = started("");
    let lost = nodes(&scheduler, "a").remove(0);
    let unknown =
        scheduler.set_node_states(&[(&lost, NodeState::Dead), ("x", NodeState::Dead)], at(2));
    assert_eq!(unknown, Err(EventError::UnknownPlace("x".to_owned())));
    assert_eq!(scheduler.next_change(), None);

    scheduler.set_node_states(&[(&lost, NodeState::Dead)], at(2)).unwrap();
    assert_eq!(scheduler.next_change(), Some(at(2)));
    assert_eq!(scheduler.round_changes(at(2), &fast()).unwrap().restarts.forced, 2);
    assert!(nodes(&scheduler, "a").iter().filter(|&node| *node != lost).count() == 2);
    assert_eq!((scheduler.counters().whole_rounds, scheduler.counters().nodes_down), (1, 1));
}

#[test]
fn the_next_change_is_when_a_token_comes() {
    let mut scheduler =
        started("[scheduling]\nlimits = { rate = { per_second = 0.125, burst = 4 } }\n");
    scheduler.submit(singles("c", 1, ""), at(1)).unwrap();
    let mut times: Vec<Time> = Vec::new();
    while let Some(time) = scheduler.next_change() {
        scheduler.round_changes(time, &fast()).unwrap();
        times.push(time);
    }
    assert_eq!((times, scheduler.counters().running), (vec![at(1), at(1), at(9)], 3));
}

#[test]
fn a_rebalance_is_adopted() {
    let mut scheduler = started("");
    let mut request = Rebalance::default();
    request.drain.push(nodes(&scheduler, "a").remove(0));
    let expected = rebalance(scheduler.snapshot(), &fast(), &request).unwrap();
    assert_same(&scheduler.rebalance(at(1), &fast(), &request).unwrap(), &expected);
    assert!(!nodes(&scheduler, "a").contains(&request.drain[0]));
    assert_eq!(
        (&scheduler.snapshot().running, &scheduler.snapshot().state),
        (&expected.placement, &expected.state)
    );
    assert_eq!(scheduler.round_changes(at(2), &fast()).unwrap(), Changes::default());
}
