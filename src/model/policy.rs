use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::{
    Amount, DEFAULT_NAME, Fairness, HealthPolicy, Limits, LoadPolicy, Preemption, PriorityClass,
    QueuePolicy, Rate, Resources, Weighers, keywords,
};

/// Cluster-wide policy.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scheduling {
    /// The least CPU that a worker is charged.
    pub min_worker_cpu: Amount,
    /// How to place topologies for which neither their file nor the run says.
    pub strategy: StrategyChoice,
    /// How `weighted` ranks nodes.
    pub weighers: Weighers,
    /// How measured load bears on placement.
    pub load: LoadPolicy,
    /// How shares are measured.
    pub fairness: Fairness,
    /// When running topologies give way.
    pub preemption: Preemption,
    /// The priority classes. With none, there is one preemptible class, `default`.
    pub classes: Vec<PriorityClass>,
    /// The class of topologies that name none; `default` if unset. It must be defined.
    pub default_class: Option<String>,
    /// Bounds on what starts.
    pub limits: Limits,
    /// How topologies wait.
    pub queue: QueuePolicy,
    /// When nodes and cells get no work.
    pub health: HealthPolicy,
}

impl Scheduling {
    /// The class of that name, or the default class for no name.
    pub(crate) fn class(&self, name: Option<&str>) -> Option<&PriorityClass> {
        let name = name.or(self.default_class.as_deref()).unwrap_or(DEFAULT_NAME);
        let implicit =
            (self.classes.is_empty() && name == DEFAULT_NAME).then_some(&*IMPLICIT_CLASS);
        self.classes.iter().find(|class| class.name == name).or(implicit)
    }

    /// The names that a topology can give as its class.
    pub(crate) fn class_names(&self) -> impl Iterator<Item = &str> {
        let listed = self.classes.iter().map(|class| class.name.as_str());
        listed.chain(self.classes.is_empty().then_some(DEFAULT_NAME))
    }

    /// For a topology whose class is not defined.
    pub(crate) fn fallback_class(&self) -> &PriorityClass {
        self.class(None).unwrap_or(&IMPLICIT_CLASS)
    }
}

static IMPLICIT_CLASS: LazyLock<PriorityClass> =
    LazyLock::new(|| PriorityClass::new(DEFAULT_NAME, 0));

/// A team that submits topologies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Owner {
    /// What topologies give as their `owner`.
    pub name: String,
    /// Its claim on the cluster, relative to other owners'.
    pub weight: f64,
    /// What it gets before anyone gets more than theirs.
    pub guarantee: Resources,
    /// By resource: the most of a pool that it may hold, in place of `Limits::owner`.
    pub limit: BTreeMap<String, f64>,
    /// In place of `Limits::owner_rate`.
    pub rate: Option<Rate>,
}

impl Owner {
    /// An owner with weight 1 and no guarantee.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            weight: 1.0,
            guarantee: Resources::default(),
            limit: BTreeMap::new(),
            rate: None,
        }
    }
}

/// A strategy and its settings. What is unset is taken from the next, more general, choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StrategyChoice {
    /// The strategy.
    pub name: Option<StrategyName>,
    /// For `resource-aware`: the order in which executors are placed.
    pub executor_order: Option<ExecutorOrder>,
    /// For `resource-aware` and `round-robin`: how racks and nodes are ranked.
    pub rack_order: Option<RackOrder>,
}

impl StrategyChoice {
    /// This choice, with its gaps filled from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            name: self.name.or(fallback.name),
            executor_order: self.executor_order.or(fallback.executor_order),
            rack_order: self.rack_order.or(fallback.rack_order),
        }
    }
}

keywords! {
    /// A way of placing executors.
    #[derive(Default)]
    pub enum StrategyName {
        /// Keep network cost low, and pack so that everything fits.
        #[default]
        Traffic = "traffic",
        /// Storm's algorithm: first fit over ranked racks and nodes.
        ResourceAware = "resource-aware",
        /// Deal executors out over the nodes in turn.
        RoundRobin = "round-robin",
        /// Each worker to a node that holds the fewest.
        LeastLoaded = "least-loaded",
        /// Each worker to the node that the cluster's weighers rank best.
        Weighted = "weighted",
    }
}

keywords! {
    /// The order in which `resource-aware` takes executors.
    #[derive(Default)]
    pub enum ExecutorOrder {
        /// The best-connected components first, interleaved with their neighbours.
        #[default]
        Connections = "connections",
        /// Each sender followed by its share of the receivers.
        Proximity = "proximity",
    }
}

keywords! {
    /// How racks, and the nodes in them, are ranked by what they have free.
    #[derive(Default)]
    pub enum RackOrder {
        /// By their share of the resource that they are shortest of.
        #[default]
        Scarcest = "scarcest",
        /// By their mean share over the resources.
        Average = "average",
    }
}
