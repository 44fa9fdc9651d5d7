//! A topology as it was accepted.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::api::{ApiError, Document, ErrorCode};
use crate::files::{self, Loaded, Report};
use crate::model::{Cluster, Inventory, Time, Topology};

/// A file's text, kept as it was sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::service) enum Source {
    Toml(Arc<str>),
    Json(Arc<str>),
}

impl Source {
    /// It warns of what the topology names that is not in `inventory`.
    pub fn topology(
        &self,
        label: &str,
        inventory: Option<&Inventory<'_>>,
    ) -> Result<Loaded<Topology>, Report> {
        match self {
            Self::Toml(text) => files::parse_topology_toml(label, text, inventory),
            Self::Json(text) => files::parse_topology_json(label, text, inventory),
        }
    }

    pub fn cluster(&self, label: &str) -> Result<Loaded<Cluster>, Report> {
        match self {
            Self::Toml(text) => files::parse_cluster(label, text),
            Self::Json(text) => files::parse_cluster_json(label, text),
        }
    }
}

impl From<&Document> for Source {
    fn from(document: &Document) -> Self {
        match document {
            Document::Toml(text) => Self::Toml(text.as_str().into()),
            Document::Json(keys) => {
                Self::Json(format!("{:#}", serde_json::Value::Object(keys.clone())).into())
            }
        }
    }
}

/// What a topology is made from: a file, and any scaling since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::service) struct Recipe {
    pub source: Source,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parallelism: BTreeMap<String, u32>,
}

/// A recipe, with the topology that it gives.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Recipe", into = "Recipe")]
pub(in crate::service) struct Definition {
    pub recipe: Recipe,
    pub topology: Arc<Topology>,
}

impl Definition {
    /// Also gives the warnings.
    pub fn read(
        label: &str,
        source: Source,
        inventory: Option<&Inventory<'_>>,
    ) -> Result<(Self, Report), ApiError> {
        let Loaded { value, warnings } = source.topology(label, inventory)?;
        let recipe = Recipe { source, parallelism: BTreeMap::new() };
        Ok((Self { recipe, topology: Arc::new(value) }, warnings))
    }

    pub fn scaled(&self, parallelism: &BTreeMap<String, u32>) -> Result<Self, ApiError> {
        let topology = self.topology.scaled(parallelism);
        let topology =
            topology.map_err(|error| ApiError::new(ErrorCode::Invalid, error.to_string()))?;
        let mut recipe = self.recipe.clone();
        recipe.parallelism.extend(parallelism.clone());
        Ok(Self { recipe, topology: Arc::new(topology) })
    }
}

impl TryFrom<Recipe> for Definition {
    type Error = ApiError;

    fn try_from(Recipe { source, parallelism }: Recipe) -> Result<Self, ApiError> {
        let (plain, _) = Self::read("stored topology", source, None)?;
        if parallelism.is_empty() { Ok(plain) } else { plain.scaled(&parallelism) }
    }
}

impl From<Definition> for Recipe {
    fn from(definition: Definition) -> Self {
        definition.recipe
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Entry {
    pub definition: Definition,
    /// Tells it from an earlier or a later topology of the same name.
    pub serial: u64,
    pub generation: u64,
    pub submitted_at: Time,
    pub submitted_by: String,
    #[serde(default)]
    pub pinned: bool,
    #[serde(default)]
    pub terminated: bool,
    /// What its workers have broken since an edit of the cluster file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken_rules: Vec<String>,
    /// What it names that an edit has taken out of the cluster file, such as "class `gold`".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost_names: Vec<String>,
    /// Why rounds go on without it. Its workers stay as they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<String>,
    /// What its workers were placed for, from an update until a round has seen that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placed_as: Option<Definition>,
}

impl Entry {
    pub fn topology(&self) -> &Arc<Topology> {
        &self.definition.topology
    }

    pub fn name(&self) -> &str {
        self.topology().name()
    }

    /// A sentence for each of `lost_names`.
    pub fn losses(&self) -> impl Iterator<Item = String> {
        let topology = self.name();
        let loss = move |name| {
            format!("`{topology}` names the {name}, which the cluster file no longer has")
        };
        self.lost_names.iter().map(loss)
    }

    /// Whether rounds are given it.
    pub fn is_wanted(&self) -> bool {
        !self.terminated && self.set_aside.is_none()
    }

    /// What rounds are given. While broken rules are tolerated it has no rules about nodes, so
    /// that rounds leave it where it is.
    pub fn for_rounds(&self, cluster: &Cluster) -> Arc<Topology> {
        let relaxed = (!self.broken_rules.is_empty()).then(|| self.topology().anywhere_in(cluster));
        relaxed.map_or_else(|| Arc::clone(self.topology()), Arc::new)
    }
}
