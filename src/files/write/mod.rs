//! Writes our files as a person would.

#[cfg(feature = "cli")]
pub(super) mod cluster;
mod syntax;
pub(super) mod topology;
