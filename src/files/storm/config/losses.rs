//! Tells of the settings that a topology cannot carry over.

use std::collections::BTreeSet;

use serde_json::Value;

use super::keys::{OF_COMPONENTS, USED};
use super::settings::{Settings, number};
use super::{Conversion, Spot};
use crate::model::SpecPart;
use crate::wording::counted;

/// Keys named in the one line about those that do not bear on scheduling.
const MAX_NAMED: usize = 8;

/// A key that changes what Storm's schedulers do, and has no counterpart in a topology.
struct Loss {
    key: &'static str,
    /// Whether a value asks for anything. Storm's defaults mostly do not.
    matters: fn(&Value) -> bool,
    instead: &'static str,
}

const HEAP_CAP_FIX: &str =
    "a worker's heap is the sum of its executors'; cap it with `topology.worker.max.heap.size.mb`";
const EFFORT_FIX: &str = "the search is bounded by --effort";

const LOSSES: [Loss; 8] = [
    Loss {
        key: "topology.workers",
        matters: is_set,
        instead: "as under Storm's resource-aware scheduler, the number of workers follows from \
            the executors' heap and `topology.worker.max.heap.size.mb`",
    },
    Loss {
        key: "worker.heap.memory.mb",
        matters: |value| is_set(value) && number(value) != Some(768.0),
        instead: HEAP_CAP_FIX,
    },
    Loss { key: "topology.worker.childopts", matters: sets_heap, instead: HEAP_CAP_FIX },
    Loss { key: "topology.worker.gc.childopts", matters: sets_heap, instead: HEAP_CAP_FIX },
    Loss {
        key: "topology.eventlogger.executors",
        matters: |value| number(value) != Some(0.0),
        instead: "event loggers are not placed; add a bolt to hold room for them",
    },
    Loss {
        key: "topology.metrics.consumer.register",
        matters: is_set,
        instead: "metrics consumers are not placed; add a bolt to hold room for them",
    },
    Loss {
        key: "topology.ras.constraint.max.state.search",
        matters: |value| is_set(value) && number(value) != Some(10_000.0),
        instead: EFFORT_FIX,
    },
    Loss { key: "topology.ras.constraint.max.time.secs", matters: is_set, instead: EFFORT_FIX },
];

/// Any other key that starts like one of these is for a scheduler too.
const SCHEDULING_PREFIXES: [&str; 6] = [
    "topology.ras.",
    "topology.scheduler.",
    "topology.component.resources.",
    "topology.acker.resources.",
    "topology.metrics.consumer.resources.",
    "topology.metrics.consumer.cpu.",
];

fn is_set(value: &Value) -> bool {
    !value.is_null() && value != "" && value.as_array().is_none_or(|items| !items.is_empty())
}

fn sets_heap(value: &Value) -> bool {
    value.to_string().contains("-Xmx")
}

/// Whether a key is used or warned of by name. No other need be kept.
pub(crate) fn affects_scheduling(key: &str) -> bool {
    USED.contains(&key)
        || LOSSES.iter().any(|loss| loss.key == key)
        || SCHEDULING_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether a key has no counterpart, but loses nothing with this value.
pub(crate) fn asks_for_nothing(key: &str, value: &Value) -> bool {
    match LOSSES.iter().find(|loss| loss.key == key) {
        Some(loss) => !(loss.matters)(value),
        None => !USED.contains(&key) && !is_set(value),
    }
}

impl Conversion<'_> {
    pub(super) fn warn_of_losses(&mut self, topology: Settings<'_>) {
        let description = self.description;
        let mut unrelated = BTreeSet::new();
        for (key, value) in &description.config {
            if !USED.contains(&key.as_str()) && !self.warn_of_loss(topology, key, value) {
                unrelated.insert(key.as_str());
            }
        }
        for (key, value) in &description.defaults {
            if !USED.contains(&key.as_str()) && !description.config.contains_key(key) {
                self.warn_of_loss(topology, key, value);
            }
        }
        for (index, component) in description.components.iter().enumerate() {
            let own = Settings::of_component(index, component);
            for key in component.config.keys().map(String::as_str) {
                if OF_COMPONENTS.contains(&key) {
                    continue;
                }
                if USED.contains(&key) {
                    let message = format!("{} has no effect, as in Storm", own.subject(key));
                    self.warn(own.spot(key), &message, "set it for the whole topology");
                } else if !self.warn_of_typo(own, key) {
                    unrelated.insert(key);
                }
            }
        }
        self.summarise(&unrelated);
    }

    /// Returns whether the key is about scheduling.
    fn warn_of_loss(&mut self, settings: Settings<'_>, key: &str, value: &Value) -> bool {
        if self.warn_of_typo(settings, key) {
            return true;
        }
        let instead = match LOSSES.iter().find(|loss| loss.key == key) {
            Some(loss) if (loss.matters)(value) => loss.instead,
            None if affects_scheduling(key) && is_set(value) => "it has no counterpart here",
            _ => return false,
        };
        self.warn(settings.spot(key), &format!("`{key}` is not carried over"), instead);
        true
    }

    fn warn_of_typo(&mut self, settings: Settings<'_>, key: &str) -> bool {
        let is_near = |used: &&str| {
            key.len().abs_diff(used.len()) <= 2 && strsim::osa_distance(key, used) <= 2
        };
        let Some(near) = USED.into_iter().find(is_near) else { return false };
        let message = format!("{} is not one of Storm's keys", settings.subject(key));
        self.warn(settings.spot(key), &message, &format!("did you mean `{near}`?"));
        true
    }

    fn summarise(&mut self, unrelated: &BTreeSet<&str>) {
        if unrelated.is_empty() {
            return;
        }
        let named: Vec<_> = unrelated.iter().take(MAX_NAMED).copied().collect();
        let more = if unrelated.len() > MAX_NAMED { ", ..." } else { "" };
        let keys = counted(unrelated.len(), "configuration key");
        let message =
            format!("left out {keys} with no effect on placement: {}{more}", named.join(", "));
        let fix = "keep the original file for the workers' own settings";
        self.warn(Spot::Field(SpecPart::Whole, "config"), &message, fix);
    }
}
