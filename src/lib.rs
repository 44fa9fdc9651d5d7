//! A resource-aware, rack-aware scheduler for Storm-style stream topologies.
//!
//! [`model`] describes clusters, topologies and placements, and [`files`] reads them.
//! [`scheduler`] decides what runs and what changes. [`placement`] has the slot ledger, the
//! verifier and the network cost.
//!
//! ```
//! use std::sync::Arc;
//!
//! use rackwise::files::{parse_cluster, parse_topology};
//! use rackwise::model::Status;
//! use rackwise::scheduler::{Options, schedule};
//!
//! let racks = r#"
//!     [[racks]]
//!     name = "r1"
//!     nodes = [{ hosts = "n[1-2]", cpu = 400, memory_mb = "4 GiB", slots = 4 }]
//! "#;
//! let words = r#"
//!     name = "words"
//!     spouts = [{ id = "read", parallelism = 2 }]
//!     bolts = [{ id = "count", parallelism = 2 }]
//!     streams = [{ from = "read", to = "count" }]
//! "#;
//! let cluster = Arc::new(parse_cluster("lab.toml", racks)?.value);
//! let topology = Arc::new(parse_topology("words.toml", words)?.value);
//!
//! let outcome = schedule(&cluster, &[topology], &Options::default())?;
//! let placed = &outcome.placement.topologies[0];
//! assert_eq!((placed.status, placed.workers.len()), (Status::Placed, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "cli")]
mod agent;
#[cfg(feature = "cli")]
mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod client;
pub mod files;
#[cfg(feature = "cli")]
mod front;
pub mod model;
pub mod placement;
pub mod scheduler;
#[cfg(feature = "cli")]
mod service;
#[cfg(feature = "cli")]
mod simulator;
#[cfg(feature = "cli")]
mod store;
#[cfg(feature = "cli")]
mod storm_ui;
