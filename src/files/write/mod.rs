//! Writes our files as a person would.

mod syntax;
pub(super) mod topology;
