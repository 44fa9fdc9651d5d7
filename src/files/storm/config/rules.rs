//! Constraints, preferences and the strategy.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::settings::{self, Settings};
use super::{Conversion, keys};
use crate::model::{ExecutorOrder, RackOrder, StrategyName, TopologySpec};

const SOLVER: &str = "ConstraintSolverStrategy";
const CAP: &str = "maxNodeCoLocationCnt";
const INCOMPATIBLE: &str = "incompatibleComponents";

/// `topology.ras.constraints`, in either of its forms.
#[derive(Default)]
struct Constraints {
    pairs: Vec<(String, String)>,
    caps: Vec<(String, f64)>,
    unknown_keys: BTreeSet<String>,
}

impl Constraints {
    fn read(value: &Value) -> Option<Self> {
        let mut found = Self::default();
        if let Some(pairs) = value.as_array() {
            let pair = |pair| <[String; 2]>::try_from(settings::names(pair)?).ok().map(Into::into);
            found.pairs = pairs.iter().map(pair).collect::<Option<_>>()?;
            return Some(found);
        }
        for (id, entry) in value.as_object()? {
            for (key, value) in entry.as_object()?.iter().filter(|(_, value)| !value.is_null()) {
                match key.as_str() {
                    CAP => found.caps.push((id.clone(), settings::number(value)?)),
                    INCOMPATIBLE => {
                        let others = settings::names(value)?.into_iter();
                        found.pairs.extend(others.map(|other| (id.clone(), other)));
                    }
                    _ => _ = found.unknown_keys.insert(key.clone()),
                }
            }
        }
        Some(found)
    }
}

impl Conversion<'_> {
    pub(super) fn rules(&mut self, settings: Settings<'_>, spec: &mut TopologySpec) {
        spec.rules.one_executor_per_worker = self.flag(settings, keys::ONE_EXECUTOR);
        spec.rules.one_component_per_worker = self.flag(settings, keys::ONE_COMPONENT);
        // Storm favours a host that is in both lists.
        let mut listed = BTreeSet::new();
        [spec.rules.favoured_hosts, spec.rules.unfavoured_hosts] =
            [keys::FAVOURED, keys::UNFAVOURED].map(|key| {
                let hosts = self.names(settings, key).into_iter();
                hosts.filter(|host| listed.insert(host.clone())).collect()
            });
        if self.count(settings, keys::ISOLATE).is_some_and(|machines| machines > 0) {
            spec.rules.exclusive_nodes = true;
            let message = format!("the number in `{}` is not carried over", keys::ISOLATE);
            let fix = "the topology gets nodes of its own, as many as it needs";
            self.warn(settings.spot(keys::ISOLATE), &message, fix);
        }
        let class = self.read(settings, keys::STRATEGY, "the name of a class", Value::as_str);
        let class = class.and_then(|class| class.trim().rsplit('.').next());
        self.strategy(settings, class, spec);
        self.constraints(settings, spec);
        let is_capped = spec.components.iter().any(|component| component.max_per_node.is_some());
        if class != Some(SOLVER) && (is_capped || !spec.rules.incompatible.is_empty()) {
            let key = settings.get(keys::CONSTRAINTS).map_or(keys::SPREAD, |_| keys::CONSTRAINTS);
            let message = format!("`{key}` is enforced here; in Storm only {SOLVER} does that");
            self.warn(settings.spot(key), &message, "remove the constraints that you do not want");
        }
    }

    fn strategy(&mut self, settings: Settings<'_>, class: Option<&str>, spec: &mut TopologySpec) {
        let strategy = &mut spec.strategy;
        if self.flag(settings, keys::PROXIMITY) {
            strategy.executor_order = Some(ExecutorOrder::Proximity);
        }
        match class {
            // These ask only for a good placement, which is left to the cluster's own strategy.
            None
            | Some("DefaultResourceAwareStrategy" | "GenericResourceAwareStrategy" | SOLVER) => {}
            Some("DefaultResourceAwareStrategyOld") => {
                strategy.name = Some(StrategyName::ResourceAware);
                strategy.rack_order = Some(RackOrder::Scarcest);
            }
            Some("GenericResourceAwareStrategyOld") => {
                strategy.name = Some(StrategyName::ResourceAware);
                strategy.rack_order = Some(RackOrder::Average);
            }
            Some("RoundRobinResourceAwareStrategy") => {
                strategy.name = Some(StrategyName::RoundRobin);
                spec.rules.exclusive_nodes = true;
            }
            Some(_) => {
                let message = format!("the class in `{}` has no counterpart here", keys::STRATEGY);
                self.warn(
                    settings.spot(keys::STRATEGY),
                    &message,
                    "the cluster's strategy is used",
                );
            }
        }
    }

    fn constraints(&mut self, settings: Settings<'_>, spec: &mut TopologySpec) {
        let wanted = format!("a list of pairs of ids, or a map of ids to {CAP} and {INCOMPATIBLE}");
        let stated = self.read(settings, keys::CONSTRAINTS, &wanted, Constraints::read);
        let Constraints { pairs, caps, unknown_keys } = stated.unwrap_or_default();
        let spread =
            self.names(settings, keys::SPREAD).into_iter().map(|id| (keys::SPREAD, id, 1.0));
        let caps = caps.into_iter().map(|(id, cap)| (keys::CONSTRAINTS, id, cap));
        let mut components: BTreeMap<_, _> =
            spec.components.iter_mut().map(|component| (component.id.clone(), component)).collect();
        let mut dropped: BTreeSet<_> = unknown_keys
            .iter()
            .map(|key| (keys::CONSTRAINTS, format!("unknown key `{key}`")))
            .collect();
        for (key, id, cap) in spread.chain(caps) {
            match components.get_mut(&id) {
                Some(component) if cap >= 1.0 => component.max_per_node = Some(cap as u32),
                Some(_) => _ = dropped.insert((key, format!("cap below 1 for `{id}`"))),
                None => _ = dropped.insert((key, format!("unknown component `{id}`"))),
            }
        }
        let mut seen = BTreeSet::new();
        for (one, other) in pairs {
            if let Some(id) = [&one, &other].into_iter().find(|id| !components.contains_key(*id)) {
                dropped.insert((keys::CONSTRAINTS, format!("unknown component `{id}`")));
            } else if seen.insert(BTreeSet::from([one.clone(), other.clone()])) {
                spec.rules.incompatible.push((one, other));
            }
        }
        for (key, what) in dropped {
            let message = format!("the {what} in `{key}` is left out, as in Storm");
            self.warn(settings.spot(key), &message, "correct it, or remove it");
        }
    }
}
