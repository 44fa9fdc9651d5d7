//! What is scheduled and where: resources, topologies, racks and nodes, placements.
//!
//! | To describe | Start from |
//! |---|---|
//! | A cluster | [`ClusterSpec`]: [`RackSpec`]s of [`Node`]s, [`Owner`]s, [`Cell`]s and the [`Scheduling`] policy |
//! | A topology | [`TopologySpec`]: [`Component`]s with their [`Request`]s, [`Stream`]s and [`Rules`] |
//! | What runs | [`Placement`]: the [`Worker`]s of each topology |
//! | The past | [`State`]: the time, each topology's [`History`] and each node's [`Vitals`] |
//!
//! A [`Cluster`] or a [`Topology`] is valid by construction. The only way to one is through its
//! spec, which is plain data: make it with `new`, and set the fields that differ. [`Cluster::new`]
//! and [`Topology::new`] refuse a spec with every mistake that it holds. The example of
//! [`Ledger`](crate::placement::Ledger) builds both in code; [`files`](crate::files) reads them.
//!
//! A [`Placement`] is not checked when it is made, since it may be older than the cluster and the
//! topologies. [`verify`](crate::placement::verify) judges it against them.
//!
//! CPU is in points (100 is one core) and memory in MB of 2<sup>20</sup> bytes, both as
//! [`Amount`]s.

mod amount;
mod check;
mod cluster;
mod component;
pub(crate) mod goal;
mod health;
mod keywords;
pub(crate) mod limits;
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
    Inventory, check_placement, excess, is_control, name_fault, range_fault, unlisted_resources,
};
pub use cluster::{Cluster, ClusterSpec, DEFAULT_RACK, NodeId, Rack, RackId, RackSpec};
pub use component::{Component, Grouping, Request, Role, SharedMemory, Stream};
pub(crate) use goal::Goal;
pub use health::{Exclusion, HealthPolicy};
pub(crate) use keywords::{Keyword, keywords};
pub(crate) use load::Shift;
pub use load::{CpuMemory, LoadPolicy, Measurement, NodeLoad, Weighers};
pub(crate) use mistake::{Fault, Location, SpecPart};
pub use mistake::{Invalid, Mistake};
pub use node::{FIRST_PORT, Machine, Node, NodeState};
pub use placement::{Placement, Status, TopologyPlacement, Worker};
pub use policy::{ExecutorOrder, Owner, RackOrder, Scheduling, StrategyChoice, StrategyName};
pub use resources::Resources;
pub use rules::{Domain, NodeFilter, Rules, Spread};
pub(crate) use service::{Nightly, ServicePolicy, Timetable};
pub(crate) use sharing::{CPU, DEFAULT_NAME, MEMORY};
pub use sharing::{
    Cell, FairOrder, Fairness, Limits, Preemption, PriorityClass, QueuePolicy, Rate, Tier,
};
pub(crate) use spelling::Speller;
pub(crate) use state::Tokens;
pub use state::{History, State, Time, Vitals};
pub use topology::{ACKER, Ackers, ComponentId, Topology, TopologySpec};
