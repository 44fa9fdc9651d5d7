//! The `[scheduling.health]` table of a cluster file.

use super::reader::{Table, Value};
use crate::model::{HealthPolicy, SpecPart};

pub(super) fn read_health(table: &mut Table<'_, '_>) -> HealthPolicy {
    table.becomes(SpecPart::Health);
    let plain = HealthPolicy::default();
    HealthPolicy {
        stale_after: table.get("stale_after", Value::duration).unwrap_or(plain.stale_after),
        max_unacknowledged: table
            .get("max_unacknowledged", Value::count)
            .unwrap_or(plain.max_unacknowledged),
        strikes: table.get("strikes", Value::count).unwrap_or(plain.strikes),
        strike_window: table.get("strike_window", Value::duration).unwrap_or(plain.strike_window),
        blacklist_for: table.get("blacklist_for", Value::duration).unwrap_or(plain.blacklist_for),
        stable_after: table.get("stable_after", Value::duration).unwrap_or(plain.stable_after),
    }
}
