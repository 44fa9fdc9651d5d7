//! What both the dashboard and the reports show. No view here has a button.

mod graph;
pub(super) mod map;
pub(super) mod node;
pub(super) mod owners;
pub(super) mod plan;
mod reach;
pub(super) mod summary;
pub(super) mod topologies;
pub(super) mod topology;
