//! A round on a snapshot that the caller sends. It reads and stores nothing of the service's own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use serde::Serialize;
use utoipa_axum::routes;

use super::extract::{Body, Written};
use super::{Routes, Shared};
use crate::api::{milliseconds_since, *};
use crate::files::{self, Loaded};
use crate::front::Caller;
use crate::model::{Inventory, StrategyChoice, TopologyPlacement};
use crate::placement::{Summary, score};
use crate::scheduler::{self, Options, Plan, RoundReport, Snapshot};
use crate::service::world::Source;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(schedule))
}

#[derive(Serialize)]
struct Answer<'a> {
    topologies: &'a [TopologyPlacement],
    summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<&'a Plan>,
    round: &'a RoundReport,
    /// The text of the state file for the next call.
    state: String,
    warnings: Vec<String>,
    stats: BTreeMap<&'static str, f64>,
}

/// Schedule or rebalance a whole snapshot, and give the placement JSON
#[utoipa::path(
    post,
    path = "/v1/schedule",
    request_body = ScheduleRequest,
    responses((status = 200, body = Object)),
)]
async fn schedule(State(hub): Shared, caller: Caller, body: Body) -> Result<Written, ApiError> {
    caller.may_operate()?;
    hub.side_work.search(move || answer(&body.json()?)).await
}

fn answer(request: &ScheduleRequest) -> Result<Written, ApiError> {
    let (snapshot, warnings) = read(request)?;
    let options = Options {
        strategy: StrategyChoice { name: request.strategy, ..StrategyChoice::default() },
        effort: request.effort.unwrap_or_default(),
        seed: request.seed.unwrap_or_default(),
        ..Options::default()
    };
    let started = Instant::now();
    let outcome = match (&request.rebalance, &request.placement) {
        (Some(rebalance), _) => {
            rebalance.check()?;
            let (rebalance, options) = rebalance.settings(&options);
            scheduler::rebalance(&snapshot, &options, &rebalance)?
        }
        (None, Some(_)) => scheduler::reschedule(&snapshot, &options)?,
        (None, None) => scheduler::schedule_without_plan(&snapshot, &options)?,
    };
    let schedule_ms = milliseconds_since(started);
    Written::new(&Answer {
        topologies: &outcome.placement.topologies,
        summary: score(&snapshot.cluster, &snapshot.topologies, &outcome.placement).summary,
        plan: outcome.plan.as_ref(),
        round: &outcome.report,
        state: files::format_state(&outcome.state),
        warnings,
        stats: BTreeMap::from([("schedule_ms", schedule_ms)]),
    })
}

fn read(request: &ScheduleRequest) -> Result<(Snapshot, Vec<String>), ApiError> {
    fn noting<T>(warnings: &mut Vec<String>, loaded: Loaded<T>) -> T {
        warnings.extend(loaded.warnings.blocks(false));
        loaded.value
    }
    let mut warnings = Vec::new();
    let cluster = noting(&mut warnings, Source::from(&request.cluster).cluster("cluster")?);
    let cluster = Arc::new(cluster);
    let inventory = Inventory::of(&cluster);
    let mut snapshot = Snapshot::new(Arc::clone(&cluster), Vec::new(), Default::default());
    for (index, document) in request.topologies.iter().enumerate() {
        let topology =
            Source::from(document).topology(&format!("topologies[{index}]"), Some(&inventory))?;
        snapshot.topologies.push(Arc::new(noting(&mut warnings, topology)));
    }
    if let Some(placement) = &request.placement {
        let text = serde_json::to_string_pretty(placement).map_err(|_| ApiError::bug())?;
        snapshot.running = noting(&mut warnings, files::parse_placement("placement", &text)?);
    }
    if let Some(text) = &request.state {
        snapshot.state = noting(&mut warnings, files::parse_state("state", text)?);
    }
    Ok((snapshot, warnings))
}
