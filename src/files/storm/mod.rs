//! Reads the files of Apache Storm. Without the `import` feature, it only recognises them.

#[cfg(feature = "import")]
pub(crate) mod config;
#[cfg(feature = "import")]
mod flux;
pub(super) mod layout;
#[cfg(feature = "import")]
mod nimbus;
#[cfg(feature = "import")]
mod own;
#[cfg(feature = "import")]
pub(crate) mod properties;
#[cfg(feature = "cli")]
pub(crate) mod supervisor;
#[cfg(feature = "import")]
mod topologies;
#[cfg(feature = "import")]
pub(crate) mod yaml;

use std::path::PathBuf;

#[cfg(not(feature = "import"))]
pub(super) use super::without_import::Converted;
pub(crate) use layout::EXTENSIONS;
#[cfg(feature = "import")]
pub(super) use topologies::Converted;
#[cfg(feature = "import")]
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
