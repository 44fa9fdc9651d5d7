//! The task that watches the clock and the agents: silences, acknowledgements and the night.

mod liveness;
mod nightly;
mod removed;

use std::sync::Arc;
use std::time::Duration;

use super::clock;
use super::edit::{Author, Edit};
use super::hub::Hub;
use crate::api::RolloutState;
use liveness::Liveness;
pub(super) use nightly::next_night;

const TICK: Duration = Duration::from_millis(100);
/// However many agents have news, it looks no more often than this.
const BREATH: Duration = Duration::from_millis(5);
/// After a commit that failed.
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn run(hub: Arc<Hub>) {
    let mut liveness = Liveness::default();
    loop {
        tokio::time::sleep(BREATH).await;
        _ = tokio::time::timeout(TICK, hub.monitor.notified()).await;
        let Ok(since) = hub.leading_since() else { continue };
        let world = hub.world();
        let sightings = liveness.survey(&world, &hub.fleet, since, clock::now());
        let running = world.rollouts.values().filter(|it| it.view.state == RolloutState::Running);
        let running: Vec<u64> = running.map(|rollout| rollout.view.id).collect();
        if sightings.is_empty()
            && running.is_empty()
            && !nightly::needs_attention(&world, clock::wall())
            && !removed::needs_attention(&world, clock::wall())
        {
            continue;
        }
        let shared = Arc::clone(&hub);
        let attend = move |edit: &mut Edit| {
            liveness::record(edit, sightings);
            running.into_iter().for_each(|id| edit.advance(id, Some((&shared.fleet, since))));
            nightly::attend(edit, clock::wall());
            removed::attend(edit, clock::wall()).iter().for_each(|it| shared.fleet.forget_node(it));
            Ok(())
        };
        if hub.desk.edit(Author::service(), attend).await.is_err() {
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }
}
