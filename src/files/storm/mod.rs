//! Reads the files of Apache Storm.

pub(crate) mod properties;
#[cfg(feature = "cli")]
pub(crate) mod supervisor;
pub(crate) mod yaml;
