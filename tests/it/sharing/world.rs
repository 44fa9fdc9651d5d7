//! A random shared cluster, whose topologies come and go, scheduled round after round.

use std::fmt;
use std::sync::Arc;

use rackwise::model::{
    Ackers, Amount, Cell, Cluster, ClusterSpec, Component, FairOrder, Machine, Node, Owner,
    Placement, PriorityClass, RackSpec, Request, Resources, Status, StrategyName, Time, Topology,
    TopologySpec,
};
use rackwise::placement::{Effort, verify};
use rackwise::scheduler::{Options, Outcome, Snapshot, reschedule};

use crate::random_rounds::Generator;

/// The CPU of an executor. Nothing else is ever short, so a topology fits wherever the totals do.
pub const UNIT: u32 = 100;
pub const OWNERS: [&str; 3] = ["a", "b", "c"];
/// The one class that is not preemptible.
pub const FIRM: &str = "firm";

pub fn cpu(units: u32) -> Resources {
    Resources::new(Amount::whole(UNIT * units), Amount::ZERO)
}

pub fn size(topology: &Topology) -> u32 {
    topology.spec().components[0].executors()
}

pub fn spec(name: String, owner: &str, units: u32) -> TopologySpec {
    let mut spec = TopologySpec::new(name);
    let mut spout = Component::spout("s", units);
    spout.request = Request::new(Amount::whole(UNIT), Amount::whole(1));
    (spec.owner, spec.ackers, spec.components) = (owner.to_owned(), Ackers::Count(0), vec![spout]);
    spec
}

/// A rack, a cell and a node, all of one name.
pub fn cell(name: &str, units: u32) -> RackSpec {
    let capacity = Resources::new(Amount::whole(UNIT * units), Amount::whole(100_000));
    let mut rack = RackSpec::new(name, vec![Node::new(name, Machine::new(capacity, 18))]);
    rack.cell = Some(name.to_owned());
    rack
}

pub struct World {
    pub random: Generator,
    pub now: Snapshot,
    seed: u64,
    submitted: u32,
}

impl World {
    pub fn new(seed: u64, cluster: ClusterSpec) -> Self {
        let cluster = Arc::new(Cluster::new(cluster).unwrap());
        let now = Snapshot::new(cluster, Vec::new(), Placement::default());
        Self { random: Generator::new(seed), now, seed, submitted: 0 }
    }

    pub fn random(seed: u64, order: FairOrder, adjust: impl FnOnce(&mut ClusterSpec)) -> Self {
        let mut random = Generator::new(!seed);
        let mut cluster = ClusterSpec::new("shared", Vec::new());
        for name in &["x", "y", "z"][..random.pick(&[1, 1, 2, 3])] {
            let mut rack = cell(name, random.number(3..=8));
            for index in 0..random.number(0..=1) {
                rack.nodes.extend(cell(&format!("{name}{index}"), random.number(1..=4)).nodes);
            }
            cluster.racks.push(rack);
            let mut cell = Cell::new(*name);
            cell.pool = random.pick(&["p", "p", "q"]).to_owned();
            cluster.cells.push(cell);
        }
        for name in OWNERS {
            let mut owner = Owner::new(name);
            owner.weight = random.pick(&[1.0, 1.0, 2.0, 3.0]);
            owner.guarantee = cpu(random.pick(&[0, 0, 0, 2, 3, 5]));
            cluster.owners.push(owner);
        }
        let classes = [("urgent", 0), (FIRM, 1), ("default", 1), ("batch", 2)];
        let mut classes = classes.map(|(name, priority)| PriorityClass::new(name, priority));
        classes[1].preemptible = false;
        (cluster.scheduling.classes, cluster.scheduling.fairness.order) = (classes.into(), order);
        adjust(&mut cluster);
        Self::new(seed, cluster)
    }

    pub fn submit(&mut self, spec: TopologySpec) {
        self.now.topologies.push(Arc::new(Topology::new(spec).unwrap()));
    }

    /// Some topologies leave and some arrive. Half of all worlds have no clock.
    pub fn churn(&mut self) {
        self.now.topologies.retain(|_| !self.random.one_in(8));
        for _ in 0..self.random.number(1..=4) {
            self.submitted += 1;
            let random = &mut self.random;
            let name = format!("t{}-{}", random.number(0..=9), self.submitted);
            let mut spec = spec(name, random.pick(&OWNERS), random.pick(&[1, 1, 2, 2, 3, 4, 5]));
            spec.priority = random.pick(&[10, 29, 29]);
            spec.class = random.one_in(3).then(|| random.pick(&["urgent", FIRM, "batch"]).into());
            self.submit(spec);
        }
        if self.seed.is_multiple_of(2) {
            self.now.state.now = Time::from_millis(self.now.state.now.as_millis() + 10_000);
        }
    }

    /// Runs a round, checks its plan and keeps its result. Gives what it started from too.
    pub fn round(&mut self) -> (Snapshot, Outcome) {
        let mut options = Options::default();
        options.effort = Effort::Fast;
        // The default strategy anneals, which is slow and has no say in who runs.
        options.strategy.name =
            (!self.seed.is_multiple_of(13)).then_some(StrategyName::ResourceAware);
        let before = self.now.clone();
        let outcome = reschedule(&before, &options).unwrap_or_else(|e| panic!("{e:?}: {self}"));
        verify(&before.cluster, &before.topologies, &outcome.placement).unwrap();
        let applied = outcome.plan.as_ref().unwrap().apply(&before).unwrap();
        for entry in &outcome.placement.topologies {
            let workers = applied.topology(&entry.name).map_or(&[][..], |entry| &entry.workers);
            assert_eq!(workers, entry.workers, "{self}");
        }
        (self.now.running, self.now.state) = (outcome.placement.clone(), outcome.state.clone());
        (before, outcome)
    }

    /// The units free in the cell that a node is in.
    pub fn free_beside(&self, node: &str) -> u32 {
        self.capacity(&node[..1]) - self.held(|it| self.cell_of(it) == Some(&node[..1]))
    }

    pub fn capacity(&self, cell: &str) -> u32 {
        let nodes = self.now.cluster.node_ids().map(|id| self.now.cluster.node(id));
        let nodes = nodes.filter(|node| node.name.starts_with(cell));
        nodes.map(|node| node.machine.capacity.cpu.to_f64() as u32 / UNIT).sum()
    }

    pub fn cell_of(&self, topology: &Topology) -> Option<&str> {
        Some(&self.now.running.topology(topology.name())?.workers.first()?.node[..1])
    }

    /// The units of the running topologies that `wanted` picks.
    pub fn held(&self, wanted: impl Fn(&Topology) -> bool) -> u32 {
        let running = self.now.topologies.iter().filter(|it| runs(&self.now, it));
        running.filter(|it| wanted(it)).map(|it| size(it)).sum()
    }

    pub fn held_by(&self, owner: &str) -> u32 {
        self.held(|it| it.spec().owner == owner)
    }

    pub fn guarantee(&self, owner: &str) -> u32 {
        let owner = self.now.cluster.owners().iter().find(|it| it.name == owner).unwrap();
        owner.guarantee.cpu.to_f64() as u32 / UNIT
    }
}

pub fn runs(snapshot: &Snapshot, topology: &Topology) -> bool {
    snapshot.running.topology(topology.name()).is_some_and(|entry| entry.status == Status::Placed)
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {}", self.seed)?;
        for Cell { name, pool, .. } in self.now.cluster.cells() {
            writeln!(f, "cell {name} of pool {pool}: {}", self.capacity(name))?;
        }
        for Owner { name, weight, .. } in self.now.cluster.owners() {
            writeln!(f, "owner {name}: weight {weight}, guarantee {}", self.guarantee(name))?;
        }
        self.now.topologies.iter().try_for_each(|it| {
            let TopologySpec { name, owner, priority, class, .. } = it.spec();
            let (class, cell) = (class.as_deref().unwrap_or("-"), self.cell_of(it).unwrap_or("-"));
            writeln!(f, "{name}: {owner} {class} {priority}, size {}, in {cell}", size(it))
        })
    }
}
