//! The figures that tables and reports list, and runs are compared by.

use super::Figures;
use crate::model::{CPU, MEMORY};
use crate::wording::{decimal, number, percent, span};

pub(crate) struct Measure {
    /// In JSON.
    pub key: &'static str,
    pub label: &'static str,
    pub of: fn(&Figures) -> Option<f64>,
    pub show: fn(f64) -> String,
}

macro_rules! count {
    ($key:ident, $label:literal) => {
        Measure {
            key: stringify!($key),
            label: $label,
            of: |it| Some(it.counts.$key as f64),
            show: number,
        }
    };
}

macro_rules! measure {
    ($key:literal, $label:literal, $show:expr, $of:expr) => {
        Measure { key: $key, label: $label, of: $of, show: $show }
    };
}

pub(crate) const MEASURES: [Measure; 20] = [
    count!(submitted, "Submitted"),
    count!(succeeded, "Succeeded"),
    count!(cancelled, "Cancelled"),
    count!(terminated, "Terminated"),
    count!(running_at_end, "Running at the end"),
    count!(waiting_at_end, "Waiting at the end"),
    measure!("wait_mean_seconds", "Wait, mean", span, |it| Some(it.wait_seconds.mean)),
    measure!("wait_p95_seconds", "Wait, 95th percentile", span, |it| Some(it.wait_seconds.p95)),
    measure!("wait_max_seconds", "Wait, longest", span, |it| Some(it.wait_seconds.max)),
    measure!("cpu_utilisation", "CPU reserved", percent, |it| it.utilisation.get(CPU).copied()),
    measure!("memory_utilisation", "Memory reserved", percent, |it| it
        .utilisation
        .get(MEMORY)
        .copied()),
    count!(preemptions, "Preemptions"),
    count!(failed_launches, "Failed launches"),
    count!(lost, "Lost to outages"),
    count!(forced_restarts, "Forced restarts"),
    count!(chosen_restarts, "Chosen restarts"),
    measure!("running_seconds", "Time running", span, |it| Some(it.running_seconds)),
    measure!("degraded_seconds", "Time degraded", span, |it| Some(it.degraded_seconds)),
    measure!("network_cost", "Network cost", |cost| decimal(Some(cost)), |it| it.network_cost),
    measure!("energy_kwh", "Energy, kWh", number, |it| Some(it.energy_kwh)),
];

impl Measure {
    pub fn cell(&self, figures: &Figures) -> String {
        (self.of)(figures).map_or("-".to_owned(), self.show)
    }
}
