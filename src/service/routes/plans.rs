//! Dry runs, and applying them.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use utoipa_axum::routes;

use super::extract::{Body, Key, Why, Writer, Written};
use super::{Routes, Shared};
use crate::api::*;
use crate::front::Caller;
use crate::model::Inventory;
use crate::scheduler::{Outcome, rebalance, reschedule};
use crate::service::edit::{Author, DryRun, Edit, Prepared};
use crate::service::hub::Hub;
use crate::service::world::{Definition, Entry, Turns, World};
use crate::service::{dashboard, views};

const MAX_WARNINGS: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(plan))
        .routes(routes!(get_plan))
        .routes(routes!(report))
        .routes(routes!(apply))
}

/// Work out what a change would do, and keep the plan for applying
#[utoipa::path(
    post,
    path = "/v1/plans",
    params(Why),
    request_body = Change,
    responses((status = 201, body = Proposal)),
)]
async fn plan(
    State(hub): Shared,
    Writer(caller, author): Writer,
    body: Body,
) -> Result<(StatusCode, Written), ApiError> {
    caller.may_operate()?;
    hub.leading_since()?;
    let shared = Arc::clone(&hub);
    let search = move || dry_run(&shared, &caller, Prepared::new(body.json()?)?);
    let dry_run = hub.side_work.search(search).await?;
    let save = move |edit: &mut Edit| Ok((edit.save_plan(dry_run), edit.world.clone()));
    let (id, world) = hub.desk.edit(author, save).await?;
    Ok((StatusCode::CREATED, show(&hub, Arc::new(world), id).await?))
}

fn dry_run(hub: &Hub, caller: &Caller, prepared: Prepared) -> Result<DryRun, ApiError> {
    let world = &hub.world();
    let mut trial = Edit::new(world, Author::service());
    trial.make(caller, &prepared)?;
    let outcome = loop {
        let outcome = outcome_of(hub, world, &trial.world, &prepared)?;
        if !outcome.plan.as_ref().is_some_and(|plan| trial.enforce_rules_for(plan)) {
            break outcome;
        }
    };
    let undrained = outcome.undrained.into_iter().map(|(name, why)| (name, why.to_string()));
    Ok(DryRun {
        basis: world.general.basis,
        plan: outcome.plan.ok_or_else(ApiError::bug)?,
        undrained: undrained.collect(),
        warnings: warnings(&trial.world, &prepared),
        turns: Turns::of(&outcome.state),
        change: prepared.change,
    })
}

/// What the change would have topologies name that the cluster lacks.
fn warnings(changed: &World, prepared: &Prepared) -> Vec<String> {
    let inventory = Inventory::of(&changed.cluster);
    let submitted = prepared.definitions.iter().flat_map(|Definition { topology, .. }| {
        let mistakes = inventory.unmatched(topology.spec()).into_iter();
        mistakes.map(|mistake| format!("`{}`: {mistake}", topology.name()))
    });
    let edited = changed.topologies.values().filter(|_| prepared.change.cluster_edit);
    submitted.chain(edited.flat_map(Entry::losses)).take(MAX_WARNINGS).collect()
}

/// `changed` is `world` once the change is made.
fn outcome_of(
    hub: &Hub,
    world: &World,
    changed: &World,
    prepared: &Prepared,
) -> Result<Outcome, ApiError> {
    let snapshot = hub.snapshot_for_plan(world, changed, &prepared.change);
    let mut outcome = match &prepared.change.rebalance {
        None => reschedule(&snapshot, &hub.options)?,
        Some(request) => {
            let (request, options) = changed.rebalance(request, &hub.options);
            rebalance(&snapshot, &options, &request)?
        }
    };
    if let Some(plan) = &mut outcome.plan {
        let definitions: Vec<_> = world.wanted().map(|it| Arc::clone(it.topology())).collect();
        plan.recount_before(&world.cluster_for_rounds(), &definitions, &snapshot.running);
    }
    Ok(outcome)
}

/// Show a recent plan
#[utoipa::path(
    get,
    path = "/v1/plans/{id}",
    params(("id" = u64, Path)),
    responses((status = 200, body = Proposal)),
)]
async fn get_plan(
    State(hub): Shared,
    caller: Caller,
    Key(id): Key<u64>,
) -> Result<Written, ApiError> {
    caller.may_read()?;
    show(&hub, hub.world(), id).await
}

async fn show(hub: &Hub, world: Arc<World>, id: u64) -> Result<Written, ApiError> {
    hub.side_work.chore(move || Written::new(&views::proposal(&world, world.plan(id)?))).await
}

/// Give a plan that is not stale as a report: one HTML page that needs nothing else
#[utoipa::path(
    get,
    path = "/v1/plans/{id}/report",
    params(("id" = u64, Path)),
    responses((status = 200, body = String, content_type = "text/html")),
)]
async fn report(
    State(hub): Shared,
    caller: Caller,
    Key(id): Key<u64>,
) -> Result<Html<String>, ApiError> {
    caller.may_read()?;
    let shared = Arc::clone(&hub);
    hub.side_work.chore(move || dashboard::report(&shared, &shared.world(), id).map(Html)).await
}

/// Carry out a plan exactly, unless things have changed since it was made
///
/// Applying it again gives the same rollout, and does nothing more.
#[utoipa::path(
    post,
    path = "/v1/plans/{id}/apply",
    params(("id" = u64, Path), Why),
    responses((status = 200, body = RolloutView)),
)]
async fn apply(
    State(hub): Shared,
    Writer(caller, author): Writer,
    Key(id): Key<u64>,
) -> Result<Json<RolloutView>, ApiError> {
    caller.may_operate()?;
    hub.leading_since()?;
    let world = hub.world();
    let prepared =
        hub.side_work.chore(move || Prepared::new(world.plan(id)?.change.clone())).await?;
    let change = move |edit: &mut Edit| {
        let rollout = edit.apply(&caller, id, &prepared)?;
        Ok(Json(edit.world.rollout(rollout)?.view.clone()))
    };
    hub.desk.edit(author, change).await
}
