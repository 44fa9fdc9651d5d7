//! What `kubectl get nodes -o json` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::reading::{MapFile, Reading};
use super::{Entry, Facts, word_list};
use crate::files::Diagnostic;
use crate::files::reader::Complaint;
use crate::model::limits::MAX_LABELS;
use crate::model::{Amount, NodeState};

const ZONE_LABELS: [&str; 2] =
    ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];
const REGION_LABEL: &str = "topology.kubernetes.io/region";
/// It differs on every node, so no two could be written as a group.
const HOST_LABEL: &str = "kubernetes.io/hostname";
/// Kubernetes mirrors a node's state in these.
const STATE_TAINTS: [&str; 3] = [
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
];

#[derive(Deserialize)]
struct List<'t> {
    #[serde(borrow)]
    items: Option<Vec<&'t RawValue>>,
}

#[derive(Deserialize)]
struct Node {
    kind: Option<String>,
    metadata: Metadata,
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    labels: Option<BTreeMap<String, String>>,
}

#[derive(Default, Deserialize)]
struct Spec {
    unschedulable: Option<bool>,
    taints: Option<Vec<Taint>>,
}

#[derive(Deserialize)]
struct Taint {
    key: String,
    value: Option<String>,
    effect: Option<String>,
}

#[derive(Default, Deserialize)]
struct Status {
    allocatable: Option<BTreeMap<String, serde_json::Value>>,
    capacity: Option<BTreeMap<String, serde_json::Value>>,
    conditions: Option<Vec<Condition>>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

pub(super) fn read(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    let fix = "save the whole output of `kubectl get nodes -o json`";
    let items = match serde_json::from_str::<List<'_>>(&file.text) {
        Ok(List { items: Some(items) }) => items.into_iter().map(RawValue::get).collect(),
        Ok(List { items: None }) => vec![file.text.trim()],
        Err(error) => {
            let message = format!("not a list of Kubernetes nodes: {error}");
            return reading.fail(Diagnostic::error(file.whole(), &message, fix));
        }
    };
    let chosen = reading.options.rack_label.as_deref();
    let (mut left_out, mut labels) = (BTreeSet::new(), BTreeSet::new());
    for item in items {
        let at = file.spot_of(item);
        let node = serde_json::from_str::<Node>(item).map_err(|error| {
            Complaint::new(format!("not a Kubernetes node: {error} of this item"), fix)
        });
        match node.and_then(|node| {
            labels.extend(node.metadata.labels.iter().flat_map(BTreeMap::keys).cloned());
            entry_of(node, chosen, &mut left_out)
        }) {
            _ if reading.is_hopeless() => return,
            Ok(entry) => reading.add_entry(&at, entry),
            Err(wrong) => reading.error(&at, wrong),
        }
    }
    if let Some(label) = chosen.filter(|label| !labels.contains(*label)) {
        let (message, fix) = (format!("no node has the label `{label}`"), word_list(&labels));
        reading.fail(Diagnostic::error(file.whole(), &message, &format!("use one of {fix}")));
    }
    if chosen.is_none() {
        reading.notices.push("each zone is a rack; --rack-label names another label".into());
    }
    reading.tell_racks_apart(REGION_LABEL);
    reading.tell_racks_apart(ZONE_LABELS[0]);
    if !left_out.is_empty() {
        reading.notices.push(format!("left out: {}", Vec::from_iter(left_out).join(", ")));
    }
}

fn entry_of(
    node: Node,
    chosen: Option<&str>,
    left_out: &mut BTreeSet<String>,
) -> Result<Entry, Complaint> {
    let Node { kind, metadata: Metadata { name, labels }, spec, status } = node;
    if let Some(kind) = kind.filter(|kind| kind != "Node") {
        let message = format!("`{name}` is a {kind}, not a node");
        return Err(Complaint::new(message, "save the output of `kubectl get nodes -o json`"));
    }
    let (labels, spec, status) =
        (labels.unwrap_or_default(), spec.unwrap_or_default(), status.unwrap_or_default());
    let value_of = |label: &str| labels.get(label).filter(|value| !value.is_empty()).cloned();
    let rack = chosen.map_or_else(|| ZONE_LABELS.into_iter().find_map(value_of), value_of);

    let mut facts = Facts { state: state_of(&spec, &status), ..Facts::default() };
    for (key, value) in labels {
        if key == HOST_LABEL || facts.labels.len() == MAX_LABELS {
            left_out.insert(format!("the label `{key}`"));
        } else {
            facts.labels.insert(key, if value.is_empty() { "true".into() } else { value });
        }
    }
    for Taint { key, value, effect } in spec.taints.unwrap_or_default() {
        if effect.as_deref() == Some("PreferNoSchedule") {
            left_out.insert(format!("the soft taint `{key}`"));
        } else if !STATE_TAINTS.contains(&key.as_str()) {
            let value = value.filter(|value| !value.is_empty());
            facts.taints.insert(value.map_or(key.clone(), |value| format!("{key}={value}")));
        }
    }
    let mut quantities = status.capacity.unwrap_or_default();
    quantities.extend(status.allocatable.unwrap_or_default());
    for (resource, value) in quantities {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let amount = |scale: fn(f64) -> f64| {
            quantity(&text).map(scale).and_then(Amount::from_f64).ok_or_else(|| {
                let message = format!("`{text}` is not a quantity of {resource}, on `{name}`");
                Complaint::new(message, "write it as in `7910m` or `32Gi`")
            })
        };
        match resource.as_str() {
            "cpu" => facts.cpu = Some(amount(|cores| cores * 100.0)?),
            "memory" => facts.memory_mb = Some(amount(|it| (it / f64::from(1 << 20)).floor())?),
            _ => match amount(|count| count).ok().filter(|_| resource.contains('/')) {
                Some(Amount::ZERO) => {}
                Some(count) => _ = facts.resources.insert(resource, count),
                None => _ = left_out.insert(format!("the resource `{resource}`")),
            },
        }
    }
    Ok(Entry { names: vec![name], rack, facts: Arc::new(facts) })
}

fn state_of(spec: &Spec, status: &Status) -> NodeState {
    let mut conditions = status.conditions.iter().flatten();
    if conditions.any(|it| it.r#type == "Ready" && it.status != "True") {
        NodeState::Dead
    } else if spec.unschedulable == Some(true) {
        NodeState::Cordoned
    } else {
        NodeState::Active
    }
}

fn quantity(text: &str) -> Option<f64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let power = |all: &[&str], unit| all.iter().position(|it| *it == unit).map(|it| it as i32);
    let unit = &text[digits.len()..];
    let binary = power(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"], unit).map(|it| 1024_f64.powi(it));
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"], unit);
    Some(digits.parse::<f64>().ok()? * binary.or(decimal.map(|it| 1000_f64.powi(it - 3)))?)
}
