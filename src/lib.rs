//! A resource-aware, rack-aware scheduler for Storm-style stream topologies.

pub mod model;
pub mod placement;
pub mod scheduler;
