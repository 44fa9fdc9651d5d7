//! A cluster file that has been read without errors.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::files::rack_map::Lookup;
use crate::files::{self, Loaded, Report};
use crate::model::Cluster;

/// All that reading it took from disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::service) struct ClusterText {
    pub name: String,
    pub text: Arc<str>,
    /// What its rack map or script gave, if it names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lookup: Option<Arc<Lookup>>,
    /// The warnings about the map's own lines, as they are shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub map_warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "ClusterText", into = "ClusterText")]
pub(in crate::service) struct ClusterFile {
    pub source: ClusterText,
    pub cluster: Arc<Cluster>,
    pub warnings: Vec<String>,
}

impl TryFrom<ClusterText> for ClusterFile {
    type Error = Report;

    fn try_from(source: ClusterText) -> Result<Self, Report> {
        let Loaded { value, warnings } =
            files::parse_mapped_cluster(&source.name, &source.text, source.lookup.as_deref())?;
        let warnings = [warnings.blocks(false), source.map_warnings.clone()].concat();
        Ok(Self { source, cluster: Arc::new(value), warnings })
    }
}

impl From<ClusterFile> for ClusterText {
    fn from(file: ClusterFile) -> Self {
        file.source
    }
}
