//! A resource-aware, rack-aware scheduler for Storm-style stream topologies.
//!
//! Given a cluster and its topologies, it decides which of them run and where each executor goes,
//! so that no node is overcommitted and tuples travel as little as they can. It explains what does
//! not fit, and turns every change into a plan that restarts as few workers as it can.
//!
//! | Module | What it has |
//! |---|---|
//! | [`model`] | Clusters, topologies and placements |
//! | [`files`] | Their TOML and JSON files, with every mistake located |
//! | [`scheduler`] | Scheduling, repair, rebalancing, plans, and the long-lived [`Scheduler`](scheduler::Scheduler) |
//! | [`placement`] | The verifier, the network cost, refusals, and the slot [`Ledger`](placement::Ledger) |
//!
//! # Placing a topology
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
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `import` | To [`files`]: Storm's topology files, and the rack map or script that a cluster file names |
//! | `cli` (default) | The `rackwise` command with its service and agent, and `import` |
//!
//! No feature adds a public item, so a program that uses the library should set
//! `default-features = false`.
//!
//! # Stability
//!
//! What is documented here follows semantic versioning. Structs and enums are `#[non_exhaustive]`:
//! make one with `new` or `default` and then set its fields, and end each pattern with `..` or `_`.
//! The wording of messages may change, and so may which valid placement a search finds.

// Much of what is private to the crate is there for the command. The default build finds what
// nothing uses.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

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
#[cfg(feature = "cli")]
mod web;
mod wording;
