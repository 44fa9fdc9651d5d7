//! The figures that tables and reports list, and runs are compared by.

use std::collections::BTreeSet;

use super::{Figures, Trial};
use crate::model::{CPU, MEMORY};
use crate::wording::{decimal, number, percent, span};

type Getter = dyn Fn(&Figures) -> Option<f64>;

pub(crate) struct Measure {
    /// In JSON.
    pub key: String,
    pub label: String,
    pub of: Box<Getter>,
    pub show: fn(f64) -> String,
}

macro_rules! count {
    ($key:ident, $label:literal) => {
        Measure::new(stringify!($key), $label, number, |it| Some(it.counts.$key as f64))
    };
}

/// In the order of a table's rows, with each custom resource that any of the runs has.
pub(crate) fn measures(trials: &[Trial]) -> Vec<Measure> {
    let resources = trials.iter().flat_map(|trial| trial.summary.overall.utilisation.keys());
    let custom: BTreeSet<_> =
        resources.filter(|name| ![CPU, MEMORY].contains(&name.as_str())).collect();
    let mut all = vec![
        count!(submitted, "Submitted"),
        count!(succeeded, "Succeeded"),
        count!(cancelled, "Cancelled"),
        count!(terminated, "Terminated"),
        count!(running_at_end, "Running at the end"),
        count!(waiting_at_end, "Waiting at the end"),
        Measure::new("wait_mean_seconds", "Wait, mean", span, |it| Some(it.wait_seconds.mean)),
        Measure::new("wait_p95_seconds", "Wait, 95th percentile", span, |it| {
            Some(it.wait_seconds.p95)
        }),
        Measure::new("wait_max_seconds", "Wait, longest", span, |it| Some(it.wait_seconds.max)),
        Measure::reserved("cpu_utilisation", "CPU", CPU),
        Measure::reserved("memory_utilisation", "Memory", MEMORY),
    ];
    all.extend(
        custom
            .into_iter()
            .map(|name| Measure::reserved(&format!("utilisation.{name}"), name, name)),
    );
    all.extend([
        count!(preemptions, "Preemptions"),
        count!(failed_launches, "Failed launches"),
        count!(lost, "Lost to outages"),
        count!(forced_restarts, "Forced restarts"),
        count!(chosen_restarts, "Chosen restarts"),
        Measure::new("running_seconds", "Time running", span, |it| Some(it.running_seconds)),
        Measure::new("degraded_seconds", "Time degraded", span, |it| Some(it.degraded_seconds)),
        Measure::new(
            "network_cost",
            "Network cost",
            |cost| decimal(Some(cost)),
            |it| it.network_cost,
        ),
        Measure::new("energy_kwh", "Energy, kWh", number, |it| Some(it.energy_kwh)),
    ]);
    all
}

impl Measure {
    fn new(
        key: &str,
        label: &str,
        show: fn(f64) -> String,
        of: impl Fn(&Figures) -> Option<f64> + 'static,
    ) -> Self {
        Self { key: key.to_owned(), label: label.to_owned(), of: Box::new(of), show }
    }

    fn reserved(key: &str, title: &str, resource: &str) -> Self {
        let (label, resource) = (format!("{title} reserved"), resource.to_owned());
        Self::new(key, &label, percent, move |it| it.utilisation.get(&resource).copied())
    }

    pub fn cell(&self, figures: &Figures) -> String {
        (self.of)(figures).map_or("-".to_owned(), self.show)
    }
}
