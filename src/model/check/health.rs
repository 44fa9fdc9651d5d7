//! The rules for the health policy.

use super::Findings;
use crate::model::{Fault, HealthPolicy, SpecPart};

impl Findings {
    /// A `blacklist_for` of nothing is allowed: it turns the blacklist off.
    pub(super) fn health(&mut self, policy: &HealthPolicy) {
        for (key, is_zero) in [
            ("stale_after", policy.stale_after.as_millis() == 0),
            ("strikes", policy.strikes == 0),
            ("strike_window", policy.strike_window.as_millis() == 0),
            ("stable_after", policy.stable_after.as_millis() == 0),
        ] {
            self.add(SpecPart::Health.key(key), is_zero.then_some(Fault::Zero { key }));
        }
    }
}
