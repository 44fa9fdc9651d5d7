//! Seeded random clusters and topologies that use every feature, placed through the library.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rackwise::model::{
    ACKER, Ackers, Amount, Cluster, ClusterSpec, Component, DEFAULT_RACK, Domain, Grouping,
    Machine, Node, NodeFilter, NodeState, Placement, RackSpec, Request, Resources, Rules,
    SharedMemory, Spread, Status, StrategyName, Stream, Topology, TopologyPlacement, TopologySpec,
    Worker,
};
use rackwise::placement::{Effort, Verdict, verify};
use rackwise::scheduler::{Options, Outcome, schedule};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::placing::strategies;

pub struct Generator(ChaCha8Rng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn number(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    fn amount(&mut self, step: u32, steps: RangeInclusive<u32>) -> Amount {
        Amount::whole(step * self.number(steps))
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.0.random_ratio(1, odds)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.random_range(0..items.len())].clone()
    }

    fn domain(&mut self) -> Domain {
        self.pick(&[Domain::Node, Domain::Host, Domain::Rack, Domain::named("zone")])
    }

    /// Its nodes are `n0`, `n1`…, and only `n0` has the label `first`.
    pub fn cluster(&mut self, nodes: u32, size: u32) -> ClusterSpec {
        let mut racks =
            ["r0", "r1", "r2", DEFAULT_RACK].map(|name| RackSpec::new(name, Vec::new()));
        for index in 0..nodes {
            let mut node = Node::new(format!("n{index}"), self.machine(size, index));
            let rack = self.pick(&[0, 0, 0, 1, 1, 2, 3]);
            if self.one_in(4) {
                node.host = format!("host-in-{rack}");
            }
            if self.one_in(8) {
                node.state =
                    self.pick(&[NodeState::Cordoned, NodeState::Draining, NodeState::Dead]);
            }
            racks[rack].nodes.push(node);
        }
        let mut spec = ClusterSpec::new("random", racks.into());
        spec.scheduling.min_worker_cpu = Amount::whole(self.pick(&[0, 0, 25]));
        spec
    }

    fn machine(&mut self, size: u32, index: u32) -> Machine {
        let mut capacity = Resources::new(self.amount(40, 1..=size), self.amount(500, 1..=size));
        if self.one_in(2) {
            capacity.custom.insert("gpu".to_owned(), self.amount(1, 1..=size));
        }
        let mut machine = Machine::new(capacity, 0);
        // Nodes on one host may not share a port.
        machine.ports =
            (0..self.number(1..=size)).map(|n| (6700 + 10 * index + n) as u16).collect();
        if !self.one_in(6) {
            machine.labels.insert("zone".to_owned(), self.pick(&["east", "west"]).to_owned());
        }
        machine.labels.extend((index == 0).then(|| ("first".to_owned(), "yes".to_owned())));
        machine.taints.extend(self.one_in(8).then(|| "batch".to_owned()));
        machine
    }

    /// Every executor leaves heap for an acker, unless `size` is above 2.
    pub fn topology(&mut self, name: &str, size: u32) -> Arc<Topology> {
        let mut spec = TopologySpec::new(name);
        let ids: Vec<String> =
            (0..self.number(1..=size)).map(|index| format!("c{index}")).collect();
        spec.max_worker_heap_mb = Amount::whole(500);
        let stated = Ackers::Count(self.number(0..=size - 1));
        spec.ackers = self.pick(&[Ackers::OnePerWorker, stated]);
        spec.components = ids.iter().map(|id| self.component(id, size)).collect();
        for _ in 0..ids.len() {
            let grouping = self.pick(&[Grouping::Shuffle, Grouping::Fields, Grouping::Global]);
            if ids.len() > 1 {
                spec.streams.push(Stream::new(self.pick(&ids), self.pick(&ids[1..]), grouping));
            }
        }
        if self.one_in(4) {
            let mut region = SharedMemory::default();
            (region.name, region.heap_mb) = ("region".to_owned(), self.amount(50, 0..=1));
            region.components = ids[self.number(1..=ids.len() as u32) as usize - 1..].to_vec();
            region.off_heap_worker_mb = self.amount(50, 0..=1);
            region.off_heap_node_mb = self.amount(100, 1..=2);
            spec.shared_memory.push(region);
        }
        spec.rules = self.rules(&ids);
        Arc::new(Topology::new(spec).unwrap())
    }

    fn component(&mut self, id: &str, size: u32) -> Component {
        let role = if id == "c0" { Component::spout } else { Component::bolt };
        let mut component = role(id, self.number(1..=size));
        let heap = self.amount(100, 1..=if size > 2 { 4 } else { 3 });
        component.request = Request::new(self.amount(10, 0..=4), heap);
        component.request.off_heap_mb = self.amount(50, 0..=1);
        if self.one_in(10) {
            component.request.custom.insert("gpu".to_owned(), Amount::whole(1));
        }
        component.max_per_node = self.one_in(8).then(|| self.number(1..=2));
        component.max_per_rack = self.one_in(10).then(|| self.number(1..=size));
        if self.one_in(4) {
            let spread = if self.one_in(2) { Spread::required } else { Spread::preferred };
            component.spread.push(spread(self.domain()));
        }
        component.nodes = self.filter(&["east"]);
        component
    }

    fn filter(&mut self, zones: &[&str]) -> NodeFilter {
        let mut filter = NodeFilter::default();
        if self.one_in(10) {
            filter
                .selector
                .insert("zone".to_owned(), zones.iter().map(|&zone| zone.into()).collect());
        }
        filter.tolerations.extend(self.one_in(3).then(|| "batch".to_owned()));
        filter
    }

    fn rules(&mut self, ids: &[String]) -> Rules {
        let mut rules = Rules::default();
        rules.one_executor_per_worker = self.one_in(10);
        rules.one_component_per_worker = self.one_in(8);
        rules.incompatible.extend(self.one_in(3).then(|| (self.pick(ids), self.pick(ids))));
        rules.nodes = self.filter(&["east", "west"]);
        rules.favoured_hosts.extend(self.one_in(5).then(|| "n1".to_owned()));
        rules.unfavoured_hosts.extend(self.one_in(5).then(|| "n0".to_owned()));
        rules.exclusive_nodes = self.one_in(8);
        rules.within_one = self.one_in(6).then(|| self.domain());
        rules
    }
}

fn run(cluster: &Cluster, topologies: &[Arc<Topology>], name: StrategyName, seed: u64) -> Outcome {
    let mut options = Options::default();
    (options.strategy.name, options.seed) = (Some(name), seed);
    options.effort = if seed.is_multiple_of(8) { Effort::Normal } else { Effort::Fast };
    schedule(&Arc::new(cluster.clone()), topologies, &options)
        .unwrap_or_else(|error| panic!("seed {seed}: {error:?}"))
}

#[test]
fn every_placement_verifies() {
    for strategy in strategy_names() {
        let (mut placed, mut refused) = (0, 0);
        for seed in 0..150 {
            let mut random = Generator::new(seed);
            let nodes = random.number(2..=24);
            let cluster = Cluster::new(random.cluster(nodes, 8)).unwrap();
            let topologies = ["a", "b", "c", "d"].map(|name| random.topology(name, 5));
            let outcome = run(&cluster, &topologies, strategy, seed);
            verify(&cluster, &topologies, &outcome.placement).unwrap();
            refused += outcome.refusals.len();
            placed += topologies.len() - outcome.refusals.len();
        }
        assert!(placed > 200 && refused > 100, "{placed} placed and {refused} refused");
    }
}

/// A topology that can only run on `n0`, and goes first.
fn blocker() -> Arc<Topology> {
    let mut spec = TopologySpec::new("blocker");
    (spec.priority, spec.ackers) = (0, Ackers::Count(0));
    spec.components.push(Component::spout("s", 1));
    spec.rules.nodes.selector.insert("first".to_owned(), ["yes".to_owned()].into());
    Arc::new(Topology::new(spec).unwrap())
}

/// Whether the verifier accepts any way of putting the last topology's executors in slots.
fn fits(cluster: &Cluster, topologies: &[Arc<Topology>], others: &[TopologyPlacement]) -> bool {
    let spec = topologies.last().unwrap().spec();
    let nodes = cluster.node_ids().map(|id| cluster.node(id));
    let nodes = nodes.filter(|node| node.state == NodeState::Active);
    let slots: Vec<_> =
        nodes.flat_map(|node| node.machine.ports.iter().map(|&port| (&node.name, port))).collect();
    let stated = if let Ackers::Count(count) = spec.ackers { count } else { 0 };
    let counts =
        spec.components.iter().map(|it| (&*it.id, it.executors())).chain([(ACKER, stated)]);
    let executors: Vec<_> =
        counts.flat_map(|(id, count)| (0..count).map(move |n| (id, n))).collect();
    (0..slots.len().pow(executors.len() as u32)).any(|mut choice| {
        let mut held: BTreeMap<usize, BTreeMap<String, Vec<u32>>> = BTreeMap::new();
        for &(id, number) in &executors {
            let worker = held.entry(choice % slots.len()).or_default();
            worker.entry(id.to_owned()).or_default().push(number);
            choice /= slots.len();
        }
        let worker = |(slot, mut executors): (usize, BTreeMap<String, Vec<u32>>)| {
            if spec.ackers == Ackers::OnePerWorker {
                executors.insert(ACKER.to_owned(), vec![slot as u32]);
            }
            Worker::new(slots[slot].0, slots[slot].1, executors)
        };
        let workers = held.into_iter().map(worker).collect();
        let entry = TopologyPlacement::new(&spec.name, Status::Placed, workers);
        verify(cluster, topologies, &Placement::new([others, &[entry]].concat())).is_ok()
    })
}

#[test]
fn verdicts_agree_with_brute_force() {
    for strategy in strategy_names() {
        let mut seen: BTreeMap<Option<Verdict>, u32> = BTreeMap::new();
        for seed in 0..250 {
            let mut random = Generator::new(seed);
            let nodes = random.number(2..=3);
            let mut spec = random.cluster(nodes, 2);
            let cluster = Cluster::new(spec.clone()).unwrap();
            let topologies = [blocker(), random.topology("t", 2)];
            let outcome = run(&cluster, &topologies, strategy, seed);
            let verdict = outcome.refusals.get("t").map(|refusal| refusal.verdict);
            *seen.entry(verdict).or_default() += 1;
            if verdict.is_none() {
                continue;
            }
            assert!(
                !fits(&cluster, &topologies, &outcome.placement.topologies[..1]),
                "seed {seed}"
            );
            let nodes = spec.racks.iter_mut().flat_map(|rack| &mut rack.nodes);
            nodes.for_each(|node| node.state = NodeState::Active);
            let at_best = [cluster, Cluster::new(spec).unwrap()];
            let may_fit = at_best.iter().any(|cluster| fits(cluster, &topologies[1..], &[]));
            let expected = if may_fit { Verdict::NoRoomNow } else { Verdict::NeverFits };
            assert_eq!(verdict, Some(expected), "seed {seed}");
        }
        assert!(seen.len() == 3 && seen.values().all(|&count| count > 15), "{seen:?}");
    }
}

fn strategy_names() -> impl Iterator<Item = StrategyName> {
    strategies().map(|word| serde_json::from_value(word.into()).unwrap())
}
