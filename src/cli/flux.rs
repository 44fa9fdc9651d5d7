//! The options for reading Flux files, which every command that takes topologies has.

use std::path::PathBuf;

use crate::files::storm::Options;

pub(super) const HEADING: &str = "Flux files";

#[derive(clap::Args)]
pub(super) struct Flux {
    /// Fill `${name}` placeholders from this Java properties file; may be repeated
    #[arg(long, alias = "filter", value_name = "FILE", help_heading = HEADING)]
    properties: Vec<PathBuf>,
    /// Look for includes under this folder, as on the class path; may be repeated
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    resource_root: Vec<PathBuf>,
    /// Fill `${ENV-NAME}` placeholders from the environment
    #[arg(long, alias = "env-filter", help_heading = HEADING)]
    env: bool,
    /// Take the defaults for topologies from the cluster's storm.yaml
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    storm_yaml: Option<PathBuf>,
}

impl Flux {
    pub fn options(&self) -> Options {
        Options {
            properties: self.properties.clone(),
            resource_roots: self.resource_root.clone(),
            environment: self.env,
            storm_yaml: self.storm_yaml.clone(),
        }
    }
}
