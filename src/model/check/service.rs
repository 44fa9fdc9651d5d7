//! The rules for the service's policy and its nightly rebalance.

use super::{Findings, range_fault};
use crate::model::limits::{MAX_NETWORK_COST, MAX_SERVICE_WAIT};
use crate::model::{Fault, Nightly, ServicePolicy, SpecPart};

impl Findings {
    pub(super) fn service(&mut self, policy: &ServicePolicy) {
        let mistakes_before = self.mistakes.len();
        for (key, wait, may_be_zero) in [
            ("heartbeat_every", policy.heartbeat_every, false),
            ("lost_after", policy.lost_after, false),
            ("launch_timeout", policy.launch_timeout, false),
            ("wave_pause", policy.wave_pause, true),
        ] {
            let is_zero = !may_be_zero && wait.as_millis() == 0;
            self.add(SpecPart::Service.key(key), is_zero.then_some(Fault::Zero { key }));
            let is_long = wait > MAX_SERVICE_WAIT;
            self.add(SpecPart::Service.key(key), is_long.then_some(Fault::LongWait { key }));
        }
        if self.mistakes.len() == mistakes_before {
            self.heartbeats(policy);
        }
        let key = "pause_repair_above";
        self.add(SpecPart::Service.key(key), range_fault(key, policy.pause_repair_above, 1.0));
        let key = "keep_events";
        self.add(
            SpecPart::Service.key(key),
            (policy.keep_events == 0).then_some(Fault::Zero { key }),
        );
    }

    fn heartbeats(&mut self, &ServicePolicy { heartbeat_every, lost_after, .. }: &ServicePolicy) {
        if lost_after < heartbeat_every * 2 {
            let is_default = lost_after == ServicePolicy::default().lost_after;
            let key = if is_default { "heartbeat_every" } else { "lost_after" };
            self.add(
                SpecPart::Service.key(key),
                Fault::LostTooSoon { lost_after, heartbeat_every },
            );
        }
    }

    pub(super) fn nightly(&mut self, nightly: &Nightly) {
        for (key, value, most) in
            [("min_gain", nightly.min_gain, MAX_NETWORK_COST), ("max_down", nightly.max_down, 1.0)]
        {
            self.add(
                SpecPart::Nightly.key(key),
                value.and_then(|value| range_fault(key, value, most)),
            );
        }
    }
}
