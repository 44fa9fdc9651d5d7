//! A resource-aware, rack-aware scheduler for Storm-style stream topologies.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod files;
pub mod model;
pub mod placement;
pub mod scheduler;
