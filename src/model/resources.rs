use std::collections::BTreeMap;

use serde::Serialize;

use super::Amount;

/// CPU, memory and custom resources: what a node offers, or what work takes of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// Points; 100 is one core.
    pub cpu: Amount,
    /// Heap, off-heap and shared memory together.
    pub memory_mb: Amount,
    /// Anything else that can be counted, such as `gpu`. Absent means none.
    #[serde(rename = "resources", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, Amount>,
}

impl Resources {
    /// CPU and memory, with no custom resources.
    pub fn new(cpu: Amount, memory_mb: Amount) -> Self {
        Self { cpu, memory_mb, custom: BTreeMap::new() }
    }

    /// The amount of one custom resource.
    pub fn custom(&self, name: &str) -> Amount {
        self.custom.get(name).copied().unwrap_or_default()
    }
}
