//! Reads the files of Apache Storm.

pub(crate) mod config;
mod flux;
pub(super) mod nimbus;
pub(crate) mod properties;
#[cfg(feature = "cli")]
pub(crate) mod supervisor;
mod topologies;
pub(crate) mod yaml;

use std::path::PathBuf;

pub(super) use topologies::Converted;
pub(crate) use topologies::EXTENSIONS;
#[cfg(feature = "cli")]
pub(crate) use topologies::read_topology;

/// What a Flux file needs beside itself. By default that is its includes and nothing else.
#[derive(Default)]
pub(crate) struct Options {
    /// A later file beats an earlier one.
    pub properties: Vec<PathBuf>,
    /// Folders that stand for the class path.
    pub resource_roots: Vec<PathBuf>,
    /// Whether `${ENV-NAME}` reads the environment.
    pub environment: bool,
    pub storm_yaml: Option<PathBuf>,
}
