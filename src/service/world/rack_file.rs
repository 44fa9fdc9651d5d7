//! A cluster file that has been read without errors.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::files::{self, Loaded, Report};
use crate::model::Cluster;

/// All that reading it took from disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::service) struct RackText {
    pub name: String,
    pub text: Arc<str>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "RackText", into = "RackText")]
pub(in crate::service) struct RackFile {
    pub source: RackText,
    pub cluster: Arc<Cluster>,
    pub warnings: Vec<String>,
}

impl TryFrom<RackText> for RackFile {
    type Error = Report;

    fn try_from(source: RackText) -> Result<Self, Report> {
        let Loaded { value, warnings } = files::parse_cluster(&source.name, &source.text)?;
        Ok(Self { source, cluster: Arc::new(value), warnings: warnings.blocks(false) })
    }
}

impl From<RackFile> for RackText {
    fn from(file: RackFile) -> Self {
        file.source
    }
}
