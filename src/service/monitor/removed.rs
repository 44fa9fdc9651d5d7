//! Forgets the nodes that have long been out of the cluster file.
//!
//! Not at once: a node may be missing only from a half-saved file, or be away for repair, and its
//! agent has yet to be told to stop its workers.

use std::time::Duration;

use crate::model::Time;
use crate::service::edit::Edit;
use crate::service::world::{NodeRecord, World};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

enum Due {
    /// To note when it was removed, or that it is back.
    Stamp(Option<Time>),
    Forget,
}

fn due(world: &World, now: Time) -> impl Iterator<Item = (&str, Due)> {
    let due = move |name: &str, record: &NodeRecord| match (
        world.cluster.node_id(name),
        record.removed_at,
    ) {
        (Some(_), None) => None,
        (Some(_), Some(_)) => Some(Due::Stamp(None)),
        (None, None) => Some(Due::Stamp(Some(now))),
        (None, Some(at)) => {
            let is_over = now >= at + KEPT_FOR && world.workers_on(name).next().is_none();
            is_over.then_some(Due::Forget)
        }
    };
    world.nodes.iter().filter_map(move |(name, record)| Some((name, due(name, record)?)))
}

pub(super) fn needs_attention(world: &World, now: Time) -> bool {
    due(world, now).next().is_some()
}

/// Gives the nodes that are forgotten.
pub(super) fn attend(edit: &mut Edit, now: Time) -> Vec<String> {
    let mut forgotten = Vec::new();
    for (name, due) in due(&edit.world.clone(), now) {
        match due {
            Due::Stamp(at) => _ = edit.world.nodes.update(name, |record| record.removed_at = at),
            Due::Forget => {
                edit.world.nodes.remove(name);
                edit.note("node_forgotten", name, "has been out of the cluster file for 30 days");
                forgotten.push(name.to_owned());
            }
        }
    }
    if !forgotten.is_empty() {
        // The planner's scheduler remembers them too.
        edit.unsettle();
    }
    forgotten
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::NodeState;
    use crate::service::edit::Author;
    use crate::service::testing::cluster;

    /// Each look is a day, and the hosts that the cluster file has then.
    #[rstest]
    #[case::present(&[(0, "n[1-2]"), (99, "n[1-2]")], true)]
    #[case::not_yet(&[(0, "n1"), (29, "n1")], true)]
    #[case::long_gone(&[(0, "n1"), (30, "n1")], false)]
    #[case::counted_from_its_removal(&[(0, "n[1-2]"), (20, "n1"), (49, "n1")], true)]
    #[case::back_in_between(&[(0, "n1"), (9, "n[1-2]"), (20, "n1"), (49, "n1")], true)]
    fn a_cordon_outlasts_its_node_by_30_days(#[case] looks: &[(i64, &str)], #[case] is_kept: bool) {
        let mut edit = Edit::new(&World::empty(cluster("n[1-2]")), Author::service());
        edit.mark(&["n2".to_owned()], NodeState::Cordoned).unwrap();
        for &(day, hosts) in looks {
            edit.world.cluster = cluster(hosts);
            let now = Time::from_millis(day * 86_400_000);
            attend(&mut edit, now);
            assert!(!needs_attention(&edit.world, now));
        }
        assert_eq!(edit.world.nodes.get("n2").is_some(), is_kept);
    }
}
