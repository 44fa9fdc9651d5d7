//! What is scheduled and where: resources, topologies, racks and nodes, placements.
//!
//! A [`Topology`] or [`Cluster`] is valid by construction. Each is made from a plain `*Spec`,
//! and refuses it with every mistake that it holds.

mod amount;
mod check;
mod cluster;
mod component;
mod health;
mod keywords;
pub mod limits;
mod load;
mod mistake;
mod node;
mod placement;
mod policy;
mod resources;
mod rules;
#[cfg(feature = "cli")]
mod scaling;
mod service;
mod sharing;
mod spelling;
mod state;
mod topology;
#[cfg(feature = "cli")]
pub(crate) mod workload;

pub use amount::Amount;
pub(crate) use check::{
    Offer, check_placement, excess, is_control, name_fault, range_fault, unlisted_resources,
};
pub use cluster::{Cluster, ClusterSpec, DEFAULT_RACK, NodeId, Rack, RackId, RackSpec};
pub use component::{Component, Grouping, Request, Role, SharedMemory, Stream};
pub use health::{Exclusion, HealthPolicy};
pub(crate) use keywords::{Keyword, keywords};
pub use load::{CpuMemory, LoadPolicy, Measurement, NodeLoad, Shift, Weighers};
pub use mistake::{Fault, Invalid, Location, Mistake, Part};
pub use node::{FIRST_PORT, Machine, Node, NodeState};
pub use placement::{Placement, Status, TopologyPlacement, Worker};
pub use policy::{ExecutorOrder, Owner, RackOrder, Scheduling, StrategyChoice, StrategyName};
pub use resources::Resources;
pub use rules::{Domain, NodeFilter, Rules, Spread};
pub use service::{Goal, Nightly, ServicePolicy, Timetable};
pub(crate) use sharing::{CPU, DEFAULT_NAME, MEMORY};
pub use sharing::{
    Cell, FairOrder, Fairness, Limits, Preemption, PriorityClass, QueuePolicy, Rate, Tier,
};
pub(crate) use spelling::Speller;
pub(crate) use spelling::counted;
pub use state::{History, State, Time, Tokens, Vitals};
pub use topology::{ACKER, Ackers, ComponentId, Topology, TopologySpec};
