//! The fields that we use of the Storm UI's answers. All others are skipped unread.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// The UI writes a figure as a number or as text, and one that it lacks as null or `"N/A"`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Figure(pub Option<f64>);

impl<'de> Deserialize<'de> for Figure {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = match Value::deserialize(deserializer)? {
            Value::String(text) => text.trim().parse().ok(),
            other => other.as_f64(),
        };
        Ok(Self(number.filter(|number: &f64| number.is_finite() && *number >= 0.0)))
    }
}

impl Figure {
    pub fn count(self) -> Option<u32> {
        self.0.map(|number| number as u32)
    }
}

/// An empty list or map may be written as null.
fn or_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Deserialize)]
pub(super) struct Supervisors {
    pub supervisors: Vec<Supervisor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Supervisor {
    pub id: String,
    pub host: String,
    pub slots_total: Figure,
    #[serde(default)]
    pub total_mem: Figure,
    #[serde(default)]
    pub total_cpu: Figure,
    /// A boolean, or that as text.
    #[serde(default)]
    pub blacklisted: Value,
    pub total_generic_resources: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Topologies {
    pub topologies: Vec<Listed>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Listed {
    pub id: String,
    pub name: String,
    pub owner: Option<String>,
    pub status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TopologyPage {
    #[serde(default)]
    pub uptime_seconds: Figure,
    /// It holds secrets: nothing but the keys that we use may leave this.
    #[serde(default, deserialize_with = "or_empty")]
    pub configuration: Map<String, Value>,
    #[serde(deserialize_with = "or_empty")]
    pub spouts: Vec<ComponentRow>,
    #[serde(default, deserialize_with = "or_empty")]
    pub bolts: Vec<ComponentRow>,
    #[serde(default, deserialize_with = "or_empty")]
    pub workers: Vec<WorkerRow>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ComponentRow {
    #[serde(alias = "spoutId", alias = "boltId")]
    pub id: String,
    pub executors: Figure,
    #[serde(default)]
    pub tasks: Figure,
    #[serde(default)]
    pub requested_mem_on_heap: Figure,
    #[serde(default)]
    pub requested_mem_off_heap: Figure,
    #[serde(default)]
    pub requested_cpu: Figure,
    pub requested_generic_resources_comp: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkerRow {
    pub supervisor_id: String,
    pub host: String,
    pub port: u16,
    #[serde(default, deserialize_with = "or_empty")]
    pub component_num_tasks: BTreeMap<String, Figure>,
    #[serde(default)]
    pub executors_total: Figure,
    #[serde(default)]
    pub assigned_mem_on_heap: Figure,
    #[serde(default)]
    pub assigned_mem_off_heap: Figure,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ComponentPage {
    #[serde(default, deserialize_with = "or_empty")]
    pub executor_stats: Vec<ExecutorRow>,
    #[serde(default, deserialize_with = "or_empty")]
    pub input_stats: Vec<InputRow>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExecutorRow {
    /// Its range of tasks, as in `[3-4]`.
    pub id: String,
    pub host: String,
    pub port: u16,
    #[serde(default)]
    pub uptime_seconds: Figure,
}

impl ExecutorRow {
    pub fn first_task(&self) -> Option<u64> {
        self.id.trim_start_matches('[').split(['-', ' ', ']']).next()?.parse().ok()
    }
}

#[derive(Deserialize)]
pub(super) struct InputRow {
    pub component: String,
    pub stream: String,
    #[serde(default)]
    pub executed: Figure,
}

/// By component.
pub(super) type Visualization = BTreeMap<String, Vertex>;

#[derive(Deserialize)]
pub(super) struct Vertex {
    #[serde(rename = ":inputs", default, deserialize_with = "or_empty")]
    pub inputs: Vec<Edge>,
}

#[derive(Deserialize)]
pub(super) struct Edge {
    #[serde(rename = ":component")]
    pub component: String,
    #[serde(rename = ":stream")]
    pub stream: String,
    #[serde(rename = ":grouping")]
    pub grouping: String,
}

#[derive(Deserialize)]
pub(super) struct Owners {
    pub owners: Vec<OwnerRow>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OwnerRow {
    pub owner: String,
    #[serde(default)]
    pub cpu_guarantee: Figure,
    #[serde(default)]
    pub memory_guarantee: Figure,
}

/// The custom resources in text such as `gpu.count=2.0 memory.mb=4096.0`.
pub(super) fn generic_resources(text: Option<&str>) -> impl Iterator<Item = (&str, f64)> {
    const BUILT_IN: [&str; 4] =
        ["cpu.pcore.percent", "memory.mb", "onheap.memory.mb", "offheap.memory.mb"];
    let pairs = text.unwrap_or_default().split([' ', ',']).filter_map(|pair| pair.split_once('='));
    pairs
        .filter(|(name, _)| !BUILT_IN.contains(name))
        .filter_map(|(name, amount)| Some((name, amount.parse().ok()?)))
}
