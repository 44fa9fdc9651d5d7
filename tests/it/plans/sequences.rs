//! Seeded random histories of a cluster, with every plan checked wave by wave.

use std::collections::BTreeSet;
use std::sync::Arc;

use rackwise::model::{Cluster, NodeState, Placement, Topology};
use rackwise::placement::Effort;
use rackwise::scheduler::{
    Goal, Options, Outcome, Reason, Rebalance, Snapshot, rebalance, reschedule,
};
use rstest::rstest;

use super::waves;
use crate::random_rounds::Generator;

const GOALS: &[Goal] = &[Goal::Traffic, Goal::Balance, Goal::Pack];

struct History {
    random: Generator,
    snapshot: Snapshot,
    options: Options,
    /// What the last round was asked, if it was a rebalance.
    request: Option<Rebalance>,
}

impl History {
    fn new(seed: u64) -> Self {
        let mut random = Generator::new(seed);
        let nodes = random.number(4..=20);
        let cluster = Arc::new(Cluster::new(random.cluster(nodes, 8)).unwrap());
        let topologies = ["a", "b", "c"].map(|name| random.topology(name, 6)).into();
        let mut options = Options::default();
        (options.effort, options.seed) = (Effort::Fast, seed);
        options.max_down = random.pick(&[0.0, 0.25, 0.5, 1.0]);
        Self {
            random,
            snapshot: Snapshot::new(cluster, topologies, Placement::default()),
            options,
            request: None,
        }
    }

    /// Makes something happen, and returns the round that follows.
    fn step(&mut self) -> Outcome {
        match self.random.number(0..=9) {
            0 | 1 => self.submit_or_remove(),
            2 | 3 => self.scale(),
            4..=6 => {
                let states = [NodeState::Dead, NodeState::Active, NodeState::Draining];
                let (name, state) = (self.any_node(), self.random.pick(&states));
                self.set_state(&name, state);
            }
            _ => return self.rebalance(),
        }
        let outcome = reschedule(&self.snapshot, &self.options).unwrap();
        assert_eq!(outcome.plan.as_ref().unwrap().restarts.chosen, 0);
        outcome
    }

    /// A name that runs already is removed, or given a wholly new definition.
    fn submit_or_remove(&mut self) {
        let name = self.random.pick(&["b", "c", "d", "e", "f"]);
        self.snapshot.topologies.retain(|topology| topology.name() != name);
        if !self.random.one_in(4) {
            self.snapshot.topologies.push(self.random.topology(name, 6));
        }
    }

    fn scale(&mut self) {
        let index = self.random.number(1..=self.snapshot.topologies.len() as u32) as usize - 1;
        let mut spec = self.snapshot.topologies[index].spec().clone();
        let component = self.random.number(1..=spec.components.len() as u32) as usize - 1;
        spec.components[component].parallelism = self.random.number(1..=10);
        self.snapshot.topologies[index] = Arc::new(Topology::new(spec).unwrap());
    }

    fn any_node(&mut self) -> String {
        format!("n{}", self.random.number(1..=self.snapshot.cluster.node_ids().len() as u32) - 1)
    }

    fn set_state(&mut self, name: &str, state: NodeState) {
        let mut spec = self.snapshot.cluster.to_spec();
        let nodes = spec.racks.iter_mut().flat_map(|rack| &mut rack.nodes);
        nodes.filter(|node| node.name == name).for_each(|node| node.state = state);
        self.snapshot.cluster = Arc::new(Cluster::new(spec).unwrap());
    }

    fn rebalance(&mut self) -> Outcome {
        let mut request = Rebalance::default();
        request.goal = (!self.random.one_in(5)).then(|| self.random.pick(GOALS));
        request.max_restarts = self.random.one_in(2).then(|| self.random.number(0..=6));
        request.max_restarts_per_topology =
            self.random.one_in(3).then(|| self.random.number(0..=3));
        request.pinned.extend(self.random.one_in(4).then(|| "a".to_owned()));
        request.drain.extend(self.random.one_in(3).then(|| self.any_node()));
        let outcome = rebalance(&self.snapshot, &self.options, &request).unwrap();
        let plan = outcome.plan.as_ref().unwrap();
        let cap = request.max_restarts.or(request.goal.is_none().then_some(0));
        assert!(cap.is_none_or(|cap| plan.restarts.chosen <= cap as usize), "{request:?}");
        for change in &plan.by_topology {
            let is_pinned = request.pinned.contains(&change.name);
            let cap = if is_pinned { Some(0) } else { request.max_restarts_per_topology };
            assert!(cap.is_none_or(|cap| change.restarts.chosen <= cap as usize), "{request:?}");
        }
        for entry in &outcome.placement.topologies {
            let lingers = entry.workers.iter().any(|worker| request.drain.contains(&worker.node));
            assert!(!lingers || outcome.undrained.contains_key(&entry.name), "{request:?}");
        }
        self.request = Some(request);
        outcome
    }

    /// Puts a placement into effect, and checks that another round leaves it alone.
    fn settle(&mut self, placement: Placement) {
        self.snapshot.running = placement;
        let again = match self.request.take() {
            None => reschedule(&self.snapshot, &self.options),
            Some(mut request) => {
                let is_capped =
                    request.max_restarts.or(request.max_restarts_per_topology).is_some();
                request.goal = request.goal.filter(|_| !is_capped);
                rebalance(&self.snapshot, &self.options, &request)
            }
        };
        assert_eq!(again.unwrap().plan.unwrap().waves, []);
    }
}

#[rstest]
fn every_wave_of_every_history_is_safe(#[values(0, 1, 2, 3)] batch: u64) {
    let (mut reasons, mut longest) = (BTreeSet::new(), 0);
    for seed in (0..30).map(|seed| 4 * seed + batch) {
        let mut history = History::new(seed);
        for step in 0..12 {
            println!("seed {seed}, step {step}");
            let outcome = history.step();
            waves::check(&history.snapshot, &outcome);
            let plan = outcome.plan.unwrap();
            reasons.extend(plan.steps().map(|step| step.reason));
            longest = longest.max(plan.waves.len());
            history.settle(outcome.placement);
        }
    }
    use Reason::{Admitted, Drained, NodeLost, Rebalanced, Removed, Repaired, RuleBroken, Scaled};
    let expected = [Admitted, Drained, NodeLost, Rebalanced, Removed, Repaired, RuleBroken, Scaled];
    assert!(reasons.is_superset(&expected.into()) && longest > 2, "{reasons:?}, {longest} waves");
}
