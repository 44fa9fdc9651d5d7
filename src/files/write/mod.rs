//! Writes our files as a person would.

pub(super) mod cluster;
mod syntax;
pub(super) mod topology;
