//! The world as the dashboard draws it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::world::{Crew, World};
use crate::model::{Placement, TopologyPlacement};
use crate::web::Scene;

/// The scene of the last world that was looked at, which all visitors share.
#[derive(Default)]
pub(super) struct Scenery(Mutex<Option<(u64, Arc<Scene>)>>);

impl Scenery {
    pub fn of(&self, world: &World) -> Arc<Scene> {
        // Held while counting, so that many visitors cost one count.
        let mut kept = self.0.lock();
        kept.take_if(|(revision, _)| *revision != world.revision);
        let (_, scene) = kept.get_or_insert_with(|| (world.revision, Arc::new(as_assigned(world))));
        Arc::clone(scene)
    }
}

/// What agents are told to run now, so that a rollout shows on the map as it goes.
fn as_assigned(world: &World) -> Scene {
    let entry = |(name, crew): (&str, &Crew)| {
        let workers = crew.assigned.iter().map(|launched| launched.worker.clone()).collect();
        TopologyPlacement {
            reason: crew.reason.clone(),
            ..TopologyPlacement::new(name, crew.status, workers)
        }
    };
    let topologies: Vec<_> =
        world.topologies.values().map(|it| Arc::clone(it.topology())).collect();
    Scene::new(
        Arc::clone(&world.cluster),
        &topologies,
        Placement::new(world.crews.iter().map(entry).collect()),
    )
}
