//! Stored plans and rollouts, as pages show them.

use std::sync::Arc;

use crate::api::{ApiError, ErrorCode};
use crate::front::Caller;
use crate::scheduler::Snapshot;
use crate::scheduler::questions::present_shares;
use crate::service::edit::{Author, Edit, Prepared};
use crate::service::hub::Hub;
use crate::service::world::{SavedPlan, World};
use crate::service::{clock, views};
use crate::web::Scene;
use crate::web::dashboard::{Outlook, PendingStep, PlanEntry, StoredPlan};
use crate::web::report::{self, Decided, Origin};

pub(super) fn entries(world: &World) -> Vec<PlanEntry<'_>> {
    let entry = |saved| {
        let &SavedPlan { id, ref change, ref made_by, made_at, ref plan, applied, .. } = saved;
        let (restarts, is_stale) = (plan.restarts.total(), saved.is_stale_in(world));
        PlanEntry {
            id,
            change,
            made_by,
            made_at,
            restarts,
            is_stale,
            is_applied: applied.is_some(),
        }
    };
    world.plans.values().rev().map(entry).collect()
}

pub(super) fn stored<'w>(
    hub: &Hub,
    world: &'w World,
    caller: &Caller,
    id: u64,
) -> Result<StoredPlan<'w>, ApiError> {
    let saved = world.plan(id)?;
    let prepared = Prepared::new(saved.change.clone())?;
    let trial = Edit::new(world, Author::service()).make(caller, &prepared);
    let ends = (!saved.is_stale_in(world)).then(|| ends(hub, world, saved, &prepared));
    Ok(StoredPlan {
        proposal: views::proposal(world, saved),
        change: &saved.change,
        is_applied: saved.applied.is_some(),
        rollout: saved.applied.and_then(|id| world.rollout(id).ok()).map(|rollout| &rollout.view),
        preview: ends.transpose()?.map(|ends| ends.map(scene)),
        refusal: trial.err().filter(|it| it.code == ErrorCode::Forbidden).map(|it| it.message),
    })
}

/// The cluster now, and once the plan is carried out. The plan must not be stale.
fn ends(
    hub: &Hub,
    world: &World,
    saved: &SavedPlan,
    prepared: &Prepared,
) -> Result<[Snapshot; 2], ApiError> {
    let mut trial = Edit::new(world, Author::service());
    // Whoever may read a plan may see where it leads.
    trial.make(&Caller::local(), prepared)?;
    let mut after = hub.snapshot_for_plan(world, &trial.world, &saved.change);
    after.running = saved.plan.replay(&after).map_err(|_| ApiError::bug())?;
    Ok([hub.snapshot(world, clock::now()), after])
}

fn scene(snapshot: Snapshot) -> Scene {
    Scene::new(Arc::clone(&snapshot.cluster), &snapshot.topologies, snapshot.running)
}

pub(in crate::service) fn report(hub: &Hub, world: &World, id: u64) -> Result<String, ApiError> {
    let saved = world.plan(id)?;
    saved.check_fresh_in(world)?;
    let [before, after] = ends(hub, world, saved, &Prepared::new(saved.change.clone())?)?;
    let owners = &present_shares(&after, hub.options.seed);
    let (before, scene, gauges) = (scene(before), &scene(after), &hub.viewing(world));
    let request = format!("plan {id} of {}: {}", saved.made_by, saved.change);
    let decided = Decided {
        scene,
        plan: Some((&saved.plan, &before)),
        undrained: &saved.undrained,
        owners,
        gauges,
    };
    Ok(report::of_round(&Origin { kind: "Plan", request, made_at: saved.made_at }, &decided))
}

pub(super) fn outlook(world: &World, id: u64) -> Result<Outlook<'_>, ApiError> {
    let rollout = world.rollout(id)?;
    let step = |phase: usize, is_ordered, topology, node, port| {
        let (wave, starts) = (rollout.earlier_waves + phase / 2 + 1, phase % 2 == 1);
        PendingStep { wave, starts, is_ordered, topology, node, port }
    };
    let mut steps = Vec::new();
    if let Some(order) = &rollout.order {
        steps.extend(
            order.workers.iter().map(|it| step(order.phase, true, &it.topology, &it.node, it.port)),
        );
    }
    for (name, crew) in world.crews_of(id) {
        steps.extend(
            crew.moves()
                .iter()
                .map(|it| step(it.phase, false, name, &it.worker.node, it.worker.port)),
        );
    }
    steps.sort_by_key(|step| (step.wave, step.starts));
    let plan = world.plans.values().find(|plan| plan.applied == Some(id)).map(|plan| plan.id);
    Ok(Outlook { rollout: &rollout.view, plan, steps })
}
