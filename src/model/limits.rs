//! Upper bounds on input. Each is far above real use, and is checked before memory is spent.

use std::time::Duration;

/// The largest amount of any resource: 32 TiB in MB. A full cluster's total still fits an `i64`.
pub const MAX_AMOUNT: u32 = 33_554_432;
/// Nodes in a cluster.
pub const MAX_NODES: usize = 250_000;
/// Slots on a node.
pub const MAX_SLOTS_PER_NODE: usize = 4_096;
/// Distinct custom resources in a cluster, or in a topology.
pub const MAX_CUSTOM_RESOURCES: usize = 64;
/// Executors in a topology, and in all the topologies of one run.
pub const MAX_EXECUTORS: u32 = 5_000_000;
/// Components in a topology.
pub const MAX_COMPONENTS: usize = 20_000;
/// Streams in a topology.
pub const MAX_STREAMS: usize = 200_000;
/// Tuples a second on one stream.
pub const MAX_RATE: f64 = 1e15;
/// Bytes in a name.
pub const MAX_NAME_BYTES: usize = 255;
/// Slots in a cluster.
pub const MAX_SLOTS: usize = 32_000_000;
/// Labels, and taints, on a rack or a group of nodes.
pub const MAX_LABELS: usize = 128;
/// Hosts that a topology favours, and hosts that it does not.
pub const MAX_LISTED_HOSTS: usize = 25_000;
/// An owner's weight.
pub const MAX_WEIGHT: f64 = 1e9;
/// The multiple of its fair share up to which an owner is safe from eviction.
pub const MAX_PROTECTED_FRACTION: f64 = 10.0;
/// The percentage of a request that may be expected to be used.
pub const MAX_LOAD_FACTOR: u32 = 1_000;
/// A weigher's multiplier, either way from zero, and a resource's weight in the load score.
pub const MAX_MULTIPLIER: u32 = 1_000_000;
/// The best nodes that `weighted` picks among.
pub const MAX_SUBSET: u32 = 1_000;
/// The network cost of a topology whose every tuple crosses racks.
pub const MAX_NETWORK_COST: f64 = 4.0;
/// Each duration of the service's policy: a week.
pub const MAX_SERVICE_WAIT: Duration = Duration::from_hours(7 * 24);
