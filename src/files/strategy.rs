use super::reader::{Table, Value};
use crate::model::StrategyChoice;

/// The keys that a topology and a cluster's `[scheduling]` table share.
pub(super) fn read_strategy(table: &mut Table<'_, '_>) -> StrategyChoice {
    StrategyChoice {
        name: table.get("strategy", Value::keyword),
        executor_order: table.get("executor_order", Value::keyword),
        rack_order: table.get("rack_order", Value::keyword),
    }
}
