use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Machine;

/// Which nodes some work may run on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NodeFilter {
    /// For each label, the values of which a node must have one.
    pub selector: BTreeMap<String, BTreeSet<String>>,
    /// The taints that do not keep this work away.
    pub tolerations: BTreeSet<String>,
}

impl NodeFilter {
    /// The first label of the selector that the machine does not match.
    pub(crate) fn unmatched_label(&self, machine: &Machine) -> Option<&str> {
        self.selector
            .iter()
            .find(|(label, values)| !machine.labels.get(*label).is_some_and(|v| values.contains(v)))
            .map(|(label, _)| label.as_str())
    }

    /// The first taint of the machine that is not tolerated.
    pub(crate) fn untolerated_taint<'m>(&self, machine: &'m Machine) -> Option<&'m str> {
        machine.taints.iter().find(|taint| !self.tolerations.contains(*taint)).map(String::as_str)
    }

    pub(crate) fn allows(&self, machine: &Machine) -> bool {
        self.unmatched_label(machine).is_none() && self.untolerated_taint(machine).is_none()
    }

    /// A filter that demands what both demand, and tolerates what either does.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.tolerations.extend(other.tolerations.iter().cloned());
        for (label, values) in &other.selector {
            both.selector
                .entry(label.clone())
                .and_modify(|own| own.retain(|value| values.contains(value)))
                .or_insert_with(|| values.clone());
        }
        both
    }
}

/// A way of dividing the cluster into places.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Domain {
    /// Each node is a place.
    Node,
    /// Each host is a place.
    Host,
    /// Each real rack is a place; `default-rack` is none.
    Rack,
    /// Each value of this label is a place; a node without the label is in none.
    Label(String),
}

impl Domain {
    /// `node`, `host` or `rack` in any letter case; any other word names a label.
    pub fn named(word: &str) -> Self {
        match word.to_ascii_lowercase().as_str() {
            "node" => Self::Node,
            "host" => Self::Host,
            "rack" => Self::Rack,
            _ => Self::Label(word.to_owned()),
        }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Node => "node",
            Self::Host => "host",
            Self::Rack => "rack",
            Self::Label(label) => label,
        })
    }
}

/// Spreads a component's executors evenly over the places of a domain.
///
/// With `n` executors and `d` places that have an active node which the component may use, no
/// place holds more than `n / d` rounded up, and only `n % d` places hold more than `n / d`
/// rounded down.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Spread {
    /// What to spread over.
    pub over: Domain,
    /// A rule if set; otherwise a preference, which gives way when it cannot be met.
    pub required: bool,
}

impl Spread {
    /// A spread that must hold.
    pub fn required(over: Domain) -> Self {
        Self { over, required: true }
    }

    /// A spread that holds where it can.
    pub fn preferred(over: Domain) -> Self {
        Self { over, required: false }
    }

    /// The key that states it in a file.
    pub(super) fn key(&self) -> &'static str {
        if self.required { "spread" } else { "prefer_spread" }
    }
}

/// The constraints and preferences that a topology states as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Rules {
    /// No worker holds two executors, ackers aside.
    pub one_executor_per_worker: bool,
    /// No worker holds two components, ackers aside.
    pub one_component_per_worker: bool,
    /// Pairs of component ids that never share a worker. A pair of equals means one a worker.
    pub incompatible: Vec<(String, String)>,
    /// The nodes that all of its executors may use.
    pub nodes: NodeFilter,
    /// Hosts to use before any other.
    pub favoured_hosts: Vec<String>,
    /// Hosts to use only when no other has room.
    pub unfavoured_hosts: Vec<String>,
    /// Its nodes run no other topology.
    pub exclusive_nodes: bool,
    /// All of it runs in one place of this domain, such as one rack.
    pub within_one: Option<Domain>,
}

impl Rules {
    /// Both lists of hosts, each with the key that states it in a file.
    pub(super) fn host_lists(&self) -> [(&'static str, &[String]); 2] {
        [("favoured_hosts", &self.favoured_hosts), ("unfavoured_hosts", &self.unfavoured_hosts)]
    }
}
