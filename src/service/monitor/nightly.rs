//! Starts the nightly rebalance. The night is ticked off in the commit that starts it, so it
//! starts exactly once whenever the service stops.

use std::time::Duration;

use crate::api::{RebalanceRequest, RolloutKind};
use crate::model::{Nightly, Time};
use crate::service::edit::Edit;
use crate::service::world::World;

/// A night that was missed by more than this is skipped: the quiet hours may be over.
const AT_MOST_LATE: Duration = Duration::from_secs(3600);

/// When the schedule next fires, if it is being followed.
pub(in crate::service) fn next_night(world: &World) -> Option<Time> {
    let (nightly, (schedule, followed_to)) =
        world.cluster.nightly().zip(world.general.nightly.as_ref())?;
    (*schedule == nightly.describe()).then(|| nightly.next_after(*followed_to)).flatten()
}

fn is_followed(world: &World) -> bool {
    let followed = world.general.nightly.as_ref().map(|(schedule, _)| schedule);
    world.cluster.nightly().map(Nightly::describe).as_ref() == followed
}

pub(super) fn needs_attention(world: &World, now: Time) -> bool {
    !is_followed(world) || next_night(world).is_some_and(|due| due <= now)
}

pub(super) fn attend(edit: &mut Edit, now: Time) {
    if !needs_attention(&edit.world, now) {
        return;
    }
    let (due, nightly) = (next_night(&edit.world), edit.world.cluster.nightly().cloned());
    edit.world.general_mut().nightly = nightly.as_ref().map(|nightly| (nightly.describe(), now));
    let Some((due, nightly)) = due.zip(nightly) else { return };
    let earliest = Time::from_millis(now.as_millis() - AT_MOST_LATE.as_millis() as i64);
    let started = if edit.world.general.nightly_paused {
        Err("the nightly rebalance is paused".to_owned())
    } else if nightly.next_after(earliest).is_none_or(|latest| latest > now) {
        Err(format!("no server led at {due}, or in the hour after"))
    } else {
        let request = RebalanceRequest::from(&nightly);
        edit.request_rebalance(RolloutKind::Nightly, request).map_err(|refusal| refusal.message)
    };
    if let Err(why) = started {
        edit.note("nightly_skipped", "cluster", why);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rstest::rstest;

    use super::*;
    use crate::service::edit::Author;
    use crate::service::testing::cluster_text;

    /// The kinds of the events, after looking at each of these minutes past midnight.
    #[rstest]
    #[case::early(&[0, 179], &[])]
    #[case::on_time(&[0, 180, 180, 181], &["rollout_started"])]
    #[case::just_after_a_restart(&[0, 235], &["rollout_started"])]
    #[case::long_after(&[0, 245, 246], &["nightly_skipped"])]
    #[case::nights_missed(&[0, 3 * 1440 + 181], &["rollout_started"])]
    #[case::scheduled_after_the_hour(&[181, 182], &[])]
    #[case::clock_set_back(&[0, 180, 170, 180], &["rollout_started"])]
    #[case::last_night_still_runs(&[0, 180, 1620], &["rollout_started", "nightly_skipped"])]
    fn a_night_starts_at_most_once(#[case] minutes: &[i64], #[case] kinds: &[&str]) {
        let text = format!("rebalance.schedule = '0 3 * * *'\n{}", cluster_text("n1"));
        let cluster = crate::files::parse_cluster("racks.toml", &text).unwrap().value;
        let mut edit = Edit::new(&World::empty(Arc::new(cluster)), Author::service());
        minutes.iter().for_each(|minute| attend(&mut edit, Time::from_millis(minute * 60_000)));
        assert_eq!(edit.finish().1.iter().map(|event| &event.kind).collect::<Vec<_>>(), kinds);
    }
}
