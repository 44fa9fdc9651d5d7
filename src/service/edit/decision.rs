//! What a round or a plan decided, and its merging into a world that may have moved on.
//!
//! Topologies may have been submitted, updated or killed since the round began. The result is as
//! if those came just after it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Edit;
use crate::api::RolloutKind;
use crate::model::{History, Status, Worker};
use crate::scheduler::{Action, Eviction, Reason, Wave};
use crate::service::world::{Crew, Entry, Move, NodeHealth, Pending, Turns, World};
use crate::wording::counted;

#[derive(Default)]
pub(in crate::service) struct Decision {
    /// By topology: only those for which something changes.
    pub verdicts: BTreeMap<String, Verdict>,
    pub waves: usize,
    /// Each with the serial of its topology.
    pub histories: Vec<(String, u64, History)>,
    pub health: Vec<(String, NodeHealth)>,
    pub turns: Option<Turns>,
    pub report: Option<Value>,
}

pub(in crate::service) struct Verdict {
    pub serial: u64,
    pub generation: u64,
    pub status: Status,
    pub reason: Option<String>,
    pub eviction: Option<Eviction>,
    pub moves: Vec<Move>,
    pub causes: BTreeSet<Reason>,
}

impl Decision {
    /// The changes to `world` that these statuses and waves make.
    pub fn new<'a>(
        world: &World,
        statuses: impl Iterator<Item = (&'a str, Status, Option<&'a String>)>,
        waves: &[Wave],
    ) -> Self {
        let mut steps: BTreeMap<&str, (Vec<Move>, BTreeSet<Reason>)> = BTreeMap::new();
        for (number, wave) in waves.iter().enumerate() {
            for step in &wave.steps {
                let (moves, causes) = steps.entry(&step.topology).or_default();
                let worker = |executors| Worker::new(&step.node, step.port, executors);
                if step.action != Action::Start {
                    moves.push(Move { phase: 2 * number, worker: worker(BTreeMap::new()) });
                }
                if step.action != Action::Stop {
                    moves.push(Move { phase: 2 * number + 1, worker: worker(step.after.clone()) });
                }
                causes.insert(step.reason);
            }
        }
        let verdict = |(name, status, reason): (&str, Status, Option<&String>)| {
            let (entry, crew) = (world.topologies.get(name)?, world.crews.get(name)?);
            let (mut moves, causes) = steps.remove(name).unwrap_or_default();
            moves.sort_by_key(|it| it.phase);
            let (serial, generation) = (entry.serial, entry.generation);
            let is_news = !moves.is_empty()
                || (crew.generation, crew.status, crew.reason.as_ref())
                    != (generation, status, reason);
            is_news.then(|| {
                let (reason, eviction) = (reason.cloned(), None);
                (
                    name.to_owned(),
                    Verdict { serial, generation, status, reason, eviction, moves, causes },
                )
            })
        };
        Self {
            verdicts: statuses.filter_map(verdict).collect(),
            waves: waves.len(),
            ..Self::default()
        }
    }

    pub fn has_moves(&self) -> bool {
        self.verdicts.values().any(|verdict| !verdict.moves.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.verdicts.is_empty() && self.histories.is_empty() && self.health.is_empty()
    }

    /// The rollouts that must end before these moves can be made. The round took them to be done,
    /// so it may move their topologies again, or use room that they have yet to free.
    pub fn rollouts_in_the_way(&self, world: &World) -> BTreeSet<u64> {
        let moves = self.verdicts.values().flat_map(|verdict| &verdict.moves);
        let filled: BTreeSet<&str> =
            moves.filter(|it| it.starts()).map(|it| &*it.worker.node).collect();
        let in_the_way = |(name, crew): (&str, &Crew)| {
            let Pending { rollout, moves } = crew.pending.as_ref()?;
            let is_moved = self.verdicts.get(name).is_some_and(|verdict| !verdict.moves.is_empty());
            let holds_room =
                moves.iter().any(|it| !it.starts() && filled.contains(&*it.worker.node));
            (is_moved || holds_room).then_some(*rollout)
        };
        world.crews.iter().filter_map(in_the_way).collect()
    }

    /// Whether something would be evicted for a topology that has since been killed.
    pub fn evicts_in_vain(&self, world: &World) -> bool {
        let mut evictions = self.verdicts.values().filter_map(|verdict| verdict.eviction.as_ref());
        evictions.any(|eviction| world.topologies.get(&eviction.by).is_none())
    }
}

impl Edit {
    /// Records a decision, whose moves become those of `rollout`, or of a new one if it has any.
    pub fn adopt(&mut self, mut decision: Decision, rollout: Option<u64>) {
        let is_current = |world: &World, name: &str, serial: u64| {
            world.topologies.get(name).is_some_and(|it| it.serial == serial && it.is_wanted())
        };
        decision.verdicts.retain(|name, verdict| is_current(&self.world, name, verdict.serial));
        for (name, serial, history) in std::mem::take(&mut decision.histories) {
            if is_current(&self.world, &name, serial) {
                self.world.histories.put(&name, history);
            }
        }
        for (node, health) in std::mem::take(&mut decision.health) {
            self.record_health(&node, health);
        }
        if let Some(turns) = decision.turns.take() {
            self.world.general_mut().turns = turns;
        }
        let has_moves = decision.has_moves();
        let rollout =
            rollout.or_else(|| has_moves.then(|| self.open_rollout(RolloutKind::Round, None)));
        if has_moves {
            self.outdate_plans();
        }
        if let Some(report) = decision.report.filter(|_| has_moves) {
            let changed = decision.verdicts.values().filter(|it| !it.moves.is_empty()).count();
            let (changed, waves) = (counted(changed, "topology"), counted(decision.waves, "wave"));
            self.note_with(
                "round",
                "cluster",
                format!("changed {changed}, in {waves}"),
                Some(report),
            );
        }
        let mut moved = BTreeSet::new();
        for (name, verdict) in decision.verdicts {
            if !verdict.moves.is_empty() {
                moved.insert(name.clone());
            }
            self.announce(&name, &verdict);
            let is_caught_up =
                |entry: &Entry| entry.placed_as.is_some() && entry.generation == verdict.generation;
            if self.world.topologies.get(&name).is_some_and(is_caught_up)
                && let Some(entry) = self.world.topologies.get_mut(&name)
            {
                entry.placed_as = None;
            }
            let Some(crew) = self.world.crews.get_mut(&name) else { continue };
            let Verdict { generation, status, reason, moves, .. } = verdict;
            (crew.generation, crew.status, crew.reason) = (generation, status, reason);
            if let Some(rollout) = rollout.filter(|_| !moves.is_empty()) {
                crew.pending = Some(Pending { rollout, moves });
            }
        }
        if let Some(id) = rollout {
            self.launch_rollout(id, moved, decision.waves);
        }
    }

    fn announce(&mut self, name: &str, verdict: &Verdict) {
        let Some(crew) = self.world.crews.get(name) else { return };
        let starts = verdict.moves.iter().filter(|it| it.starts()).count();
        let stops = verdict.moves.len() - starts;
        let reason = verdict.reason.clone().unwrap_or_default();
        let (is_first, before) = (crew.generation != verdict.generation, crew.status);
        if let Some(Eviction { by, claim }) = &verdict.eviction {
            self.note("preempted", name, format!("evicted for `{by}`, by right of {claim}"));
        } else if before != Status::Unplaced && !verdict.moves.is_empty() {
            let causes: Vec<String> = verdict.causes.iter().map(Reason::to_string).collect();
            let (stops, causes) = (counted(stops, "worker"), causes.join(", "));
            self.note("changed", name, format!("stops {stops} and starts {starts}: {causes}"));
        }
        match verdict.status {
            Status::Placed if before == Status::Unplaced => {
                self.note("placed", name, format!("placed in {}", counted(starts, "worker")));
            }
            _ if verdict.status == before && !is_first => {}
            Status::Placed => {}
            Status::Degraded => self.note("degraded", name, reason),
            Status::Unplaced => self.note("waiting", name, reason),
        }
    }

    fn record_health(&mut self, node: &str, health: NodeHealth) {
        let before = self.world.nodes.get(node).and_then(|record| record.health.excluded);
        if before != health.excluded {
            self.outdate_plans();
            match health.excluded {
                Some(why) => self.note("node_excluded", node, format!("gets no work while {why}")),
                None => self.note("node_included", node, "is no longer excluded"),
            }
        }
        self.world.nodes.update(node, |record| record.health = health);
    }
}
