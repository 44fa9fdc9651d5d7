//! Nodes that go down, fall silent, lag, or cannot launch workers.

use super::SimulationError;
use super::agenda::Happening;
use super::chance::Chance;
use super::event::EventKind;
use super::job::JobId;
use super::run::{Run, Step};
use crate::files::MAX_OCCURRENCES;
use crate::model::workload::{OutageKind, Victim};
use crate::model::{NodeId, NodeState, Time};

pub(super) struct Faults {
    /// For each `[[outages]]` table: the nodes that it may strike, and its draws.
    pub tables: Vec<(Vec<NodeId>, Chance)>,
    pub nodes: Vec<Stricken>,
}

#[derive(Clone, Default)]
pub(super) struct Stricken {
    /// By kind: the outages in progress, which may overlap, and since when there has been one.
    outages: [(u32, Time); 3],
    is_given_up: bool,
    pub launch_failure: f64,
}

impl Stricken {
    fn since(&self, kind: OutageKind) -> Option<Time> {
        let (count, since) = self.outages[kind as usize];
        (count > 0).then_some(since)
    }
}

impl Faults {
    pub fn is_down(&self, node: NodeId) -> bool {
        self.nodes[node.index()].since(OutageKind::Down).is_some()
    }

    pub fn is_heard(&self, node: NodeId) -> bool {
        !self.is_down(node) && self.nodes[node.index()].since(OutageKind::Silent).is_none()
    }
}

impl Run<'_> {
    pub fn plan_outages(&mut self) {
        for (table, outage) in self.scenario.workload.outages.iter().enumerate() {
            let chance = &mut self.faults.tables[table].1;
            if let Some(first) = outage.at.or_else(|| outage.every.map(|every| chance.draw(every)))
            {
                self.agenda.plan(self.now + first, Happening::Outage(table));
            }
        }
    }

    pub fn strike(&mut self, table: usize) -> Step {
        let (outage, cluster) = (&self.scenario.workload.outages[table], &self.books.cluster);
        let (candidates, chance) = &mut self.faults.tables[table];
        let mut victims = match outage.pick {
            None => candidates.clone(),
            Some((victim, count)) => {
                let is_one = |&one: &NodeId, &other: &NodeId| {
                    victim == Victim::Rack && cluster.rack_of(one) == cluster.rack_of(other)
                };
                let units: Vec<&[NodeId]> = candidates.chunk_by(is_one).collect();
                chance
                    .pick(units.len(), count as usize)
                    .into_iter()
                    .flat_map(|it| units[it])
                    .copied()
                    .collect()
            }
        };
        victims.sort_unstable();
        if let Some(lasts) = outage.lasts {
            self.agenda.plan(
                self.now + chance.draw(lasts),
                Happening::Recovery(outage.kind, victims.clone()),
            );
        }
        if let Some(every) = outage.every {
            self.agenda.plan(self.now + chance.draw(every), Happening::Outage(table));
        }
        self.books.outages += 1;
        if self.books.outages > MAX_OCCURRENCES.into() && self.scenario.workload.duration.is_none()
        {
            return Err(SimulationError::Stuck(format!("it has had {MAX_OCCURRENCES} outages")));
        }
        victims.retain(|node| {
            let (count, since) = &mut self.faults.nodes[node.index()].outages[outage.kind as usize];
            (*count, *since) = (*count + 1, if *count == 0 { self.now } else { *since });
            *count == 1
        });
        if outage.kind == OutageKind::Down {
            self.agenda.plan(
                self.now + cluster.service().lost_after,
                Happening::Detection(victims.clone()),
            );
        }
        let event = match outage.kind {
            OutageKind::Down => EventKind::NodeDown,
            OutageKind::Silent => EventKind::NodeSilent,
            OutageKind::Lagging => EventKind::NodeLagging,
        };
        self.turn(outage.kind, &victims, event)
    }

    /// The service gives a node up once it has been silent for `lost_after`.
    pub fn detect(&mut self, nodes: &[NodeId]) -> Step {
        let lost_after = self.books.cluster.service().lost_after;
        let is_overdue = |it: &Stricken| {
            it.since(OutageKind::Down).is_some_and(|since| since + lost_after <= self.now)
        };
        let lost: Vec<NodeId> = nodes
            .iter()
            .copied()
            .filter(|node| is_overdue(&self.faults.nodes[node.index()]))
            .collect();
        self.give_up(&lost, true);
        Ok(())
    }

    pub fn recover(&mut self, kind: OutageKind, nodes: &[NodeId]) -> Step {
        let mut nodes = nodes.to_vec();
        nodes.retain(|node| {
            let (count, _) = &mut self.faults.nodes[node.index()].outages[kind as usize];
            *count -= 1;
            *count == 0
        });
        if kind == OutageKind::Down {
            self.give_up(&nodes, false);
        }
        self.turn(kind, &nodes, EventKind::NodeUp)
    }

    fn give_up(&mut self, nodes: &[NodeId], is_given_up: bool) {
        let cluster = &self.books.cluster;
        let changed = nodes.iter().filter(|node| {
            std::mem::replace(&mut self.faults.nodes[node.index()].is_given_up, is_given_up)
                != is_given_up
        });
        let changed = changed.map(|&node| cluster.node(node));
        let states: Vec<_> = changed
            .map(|it| (&*it.name, if is_given_up { NodeState::Dead } else { it.state }))
            .collect();
        if !states.is_empty() {
            _ = self.scheduler.set_node_states(&states, self.now);
            self.call_round();
        }
    }

    /// Follows up an outage's start or end on these nodes, which are in order.
    fn turn(&mut self, kind: OutageKind, nodes: &[NodeId], event: EventKind) -> Step {
        let cluster = self.books.cluster.clone();
        self.books.changed_at = self.now;
        // Outages of different kinds overlap, so a node may still be down after this one.
        let ended = (event == EventKind::NodeUp).then(|| format!("no longer {kind}"));
        for &node in nodes {
            let (name, stricken) = (&cluster.node(node).name, &self.faults.nodes[node.index()]);
            if kind == OutageKind::Down {
                self.books.set_down(node, event == EventKind::NodeDown, self.now);
            } else {
                let unacknowledged = stricken.since(OutageKind::Lagging).map_or(0, |_| u32::MAX);
                self.scheduler.set_contact(
                    name,
                    stricken.since(OutageKind::Silent),
                    unacknowledged,
                    self.now,
                );
                self.call_round();
            }
            self.tell_of_cluster(event, Some(name), ended.as_deref())?;
        }
        let jobs = self.jobs.iter().filter(|_| kind == OutageKind::Down);
        let touched = jobs.filter(|(_, job)| {
            job.holding.nodes.iter().any(|(it, _)| nodes.binary_search(it).is_ok())
        });
        let touched: Vec<JobId> = touched.map(|(&id, _)| id).collect();
        touched.into_iter().try_for_each(|id| self.review(id))
    }

    /// Draws for each of a launching job's workers.
    pub fn node_that_fails_to_launch(&mut self, id: JobId) -> Option<String> {
        if self.scenario.workload.launch_failures.is_empty() {
            return None;
        }
        let (cluster, workers) =
            (&self.books.cluster, self.scheduler.workers_of(self.jobs[&id].name()));
        let mut nodes = workers.iter().filter_map(|worker| cluster.node_id(&worker.node));
        let failing = nodes
            .find(|node| self.launches.happens(self.faults.nodes[node.index()].launch_failure));
        failing.map(|node| cluster.node(node).name.clone())
    }
}
