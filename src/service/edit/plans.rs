//! Dry runs of a change, and applying them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Decision, Edit, conflict};
use crate::api::{ApiError, Change, ErrorCode, RolloutKind};
use crate::front::Caller;
use crate::model::NodeState;
use crate::scheduler::{Action, Plan};
use crate::service::clock;
use crate::service::world::{Definition, SavedPlan, Turns, World, key_of};
use crate::wording::counted;

/// How many plans are remembered for each caller, and in all.
const PLANS_EACH: usize = 16;
const PLANS_IN_ALL: usize = 64;

/// What a change would do to the world of this `basis`.
pub(in crate::service) struct DryRun {
    pub basis: u64,
    pub change: Change,
    pub plan: Plan,
    pub undrained: BTreeMap<String, String>,
    pub warnings: Vec<String>,
    pub turns: Turns,
}

/// A change whose topologies have been read.
pub(in crate::service) struct Prepared {
    pub change: Change,
    pub definitions: Vec<Definition>,
}

impl Prepared {
    pub fn new(change: Change) -> Result<Self, ApiError> {
        change.rebalance.iter().try_for_each(|request| request.check())?;
        let mut definitions: Vec<Definition> = Vec::new();
        let mut names = BTreeSet::new();
        for (index, document) in change.submit.iter().enumerate() {
            let (definition, _) =
                Definition::read(&format!("submit[{index}]"), document.into(), None)?;
            let name = definition.topology.name();
            if !names.insert(name.to_owned()) || change.kill.iter().any(|killed| killed == name) {
                let message =
                    format!("`{name}` is in the change twice; submit it or kill it, once");
                return Err(ApiError::new(ErrorCode::Invalid, message));
            }
            definitions.push(definition);
        }
        Ok(Self { change, definitions })
    }
}

impl Edit {
    /// Makes every part of a change but the rebalance, if the caller may make them all.
    pub fn make(&mut self, caller: &Caller, prepared: &Prepared) -> Result<(), ApiError> {
        let Change { submit: _, scale, kill, cordon, drain, uncordon, cluster_edit, rebalance } =
            &prepared.change;
        let marks = [
            (uncordon, NodeState::Active),
            (cordon, NodeState::Cordoned),
            (drain, NodeState::Draining),
        ];
        if *cluster_edit
            || rebalance.is_some()
            || marks.iter().any(|(places, _)| !places.is_empty())
        {
            caller.may_administer()?;
        }
        caller.may_operate()?;
        if *cluster_edit {
            self.confirm_cluster_edit()?;
        }
        for (places, mark) in marks {
            self.mark(places, mark)?;
        }
        for definition in &prepared.definitions {
            self.submit(caller, definition.clone())?;
        }
        for (name, scale) in scale {
            self.scale(caller, name, &scale.parallelism)?;
        }
        kill.iter().try_for_each(|name| self.kill(caller, name))?;
        self.derive();
        Ok(())
    }

    /// Workers that a plan starts must obey every rule, so their topologies' broken rules are no
    /// longer tolerated. Says whether any were.
    pub fn enforce_rules_for(&mut self, plan: &Plan) -> bool {
        let epoch = self.world.epoch;
        let starts = plan.steps().filter(|step| step.action != Action::Stop);
        starts.for_each(|step| self.stop_tolerating(&step.topology));
        self.world.epoch != epoch
    }

    pub fn save_plan(&mut self, dry_run: DryRun) -> u64 {
        let DryRun { basis, change, plan, undrained, warnings, turns } = dry_run;
        self.world.general_mut().last_plan += 1;
        let id = self.world.general.last_plan;
        let restarts = counted(plan.restarts.total(), "restart");
        self.note("planned", id, format!("{restarts} in {}", counted(plan.waves.len(), "wave")));
        if let Some(spare) = spare_plan(&self.world, &self.author.name) {
            self.world.plans.remove(&key_of(spare));
        }
        let (made_by, made_at, applied) = (self.author.name.clone(), clock::wall(), None);
        let saved = SavedPlan {
            id,
            made_by,
            made_at,
            basis,
            change,
            plan,
            undrained,
            warnings,
            turns,
            applied,
        };
        self.world.plans.put(&key_of(id), saved);
        id
    }

    /// Gives the rollout that carries the plan out. `prepared` is its change.
    pub fn apply(
        &mut self,
        caller: &Caller,
        id: u64,
        prepared: &Prepared,
    ) -> Result<u64, ApiError> {
        let before = self.world.clone();
        let saved @ SavedPlan { plan, turns, .. } = before.plan(id)?;
        if let Some(rollout) = saved.applied {
            return Ok(rollout);
        }
        saved.check_fresh_in(&self.world)?;
        self.make(caller, prepared)?;
        self.enforce_rules_for(plan);
        let statuses = plan.by_topology.iter().map(|it| (&*it.name, it.status, it.reason.as_ref()));
        let decision = Decision {
            turns: Some(turns.clone()),
            ..Decision::new(&self.world, statuses, &plan.waves)
        };
        if let Some(rollout) = decision.rollouts_in_the_way(&self.world).first() {
            return Err(conflict(format!(
                "rollout {rollout} is in the way; apply plan {id} when that is done"
            )));
        }
        // If it has to be planned again, it still restarts no more than was approved.
        let mut rebalance = prepared.change.rebalance.clone();
        if let Some(request) = &mut rebalance {
            self.make_way_for_rebalance()?;
            request.max_restarts = u32::try_from(plan.restarts.total()).ok();
        }
        let rollout = self.open_rollout(RolloutKind::Plan, rebalance);
        self.note("applied", id, format!("plan {id} is rollout {rollout}"));
        // What it kills has been told to stop already, and is in no crew's moves.
        if let Some(opened) = self.world.rollouts.get_mut(&key_of(rollout)) {
            opened.view.restarts_done = plan.removed.iter().map(|it| it.restarts.total()).sum();
        }
        self.adopt(decision, Some(rollout));
        self.unsettle();
        if let Some(saved) = self.world.plans.get_mut(&key_of(id)) {
            saved.applied = Some(rollout);
        }
        Ok(rollout)
    }
}

/// The plan to forget before `maker` adds one. One that can still be applied, or is being carried
/// out, goes only when no other can, and then from whoever has the most.
fn spare_plan(world: &World, maker: &str) -> Option<u64> {
    let plans = || world.plans.values();
    let count = |name: &str| plans().filter(|saved| saved.made_by == name).count();
    let is_at_own_limit = count(maker) >= PLANS_EACH;
    if !is_at_own_limit && plans().count() < PLANS_IN_ALL {
        return None;
    }
    let is_of_use = |saved: &SavedPlan| match saved.applied {
        None => !saved.is_stale_in(world),
        Some(id) => world.rollout(id).is_ok_and(|rollout| !rollout.view.state.is_final()),
    };
    let rank = |saved: &&SavedPlan| {
        (is_of_use(saved), Reverse(count(&saved.made_by)), saved.applied.is_some(), saved.id)
    };
    let candidates = plans().filter(|saved| !is_at_own_limit || saved.made_by == maker);
    candidates.min_by_key(rank).map(|saved| saved.id)
}
