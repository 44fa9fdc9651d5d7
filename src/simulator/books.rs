//! The running totals of a simulation. Each is brought up to date only when it changes, so idle
//! time costs nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::job::Job;
use super::summary::Counts;
use crate::model::workload::Power;
use crate::model::{Cluster, NodeId, NodeState, Time};
use crate::scheduler::OwnerReport;

/// The integral of a level over time, in seconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Meter {
    level: f64,
    since: Time,
    total: f64,
}

impl Meter {
    pub fn add(&mut self, now: Time, change: f64) {
        *self = Self { level: self.level + change, since: now, total: self.total(now) };
    }

    pub fn set(&mut self, now: Time, level: f64) {
        self.add(now, level - self.level);
    }

    pub fn total(&self, now: Time) -> f64 {
        // Rounding may leave a level that should be nothing just below it.
        self.total + self.level.max(0.0) * now.since(self.since).as_secs_f64()
    }
}

#[derive(Default)]
pub(super) struct Account {
    pub name: String,
    pub counts: Counts,
    /// In seconds.
    pub waits: Vec<f32>,
    /// CPU, memory, and then each custom resource.
    pub reserved: Vec<Meter>,
    pub running: Meter,
    pub degraded: Meter,
    /// The sum of the network costs, and how many there are.
    pub costs: Meter,
    pub costed: Meter,
    /// What its work adds to idle nodes' draw.
    pub watts: Meter,
    /// By pool: the sums of its sampled fair and actual shares.
    pub shares: BTreeMap<String, [f64; 2]>,
}

struct NodeDraw {
    power: Power,
    cpu: f64,
    used_cpu: f64,
    tenants: i32,
    is_down: bool,
}

impl NodeDraw {
    fn watts(&self) -> f64 {
        match self.tenants {
            _ if self.is_down => 0.0,
            0 => self.power.empty_watts,
            _ => self.power.idle_watts + self.watts_for(self.used_cpu.min(self.cpu)),
        }
    }

    fn watts_for(&self, cpu: f64) -> f64 {
        if self.cpu > 0.0 {
            (self.power.peak_watts - self.power.idle_watts) * cpu / self.cpu
        } else {
            0.0
        }
    }
}

pub(super) struct Books {
    pub cluster: Arc<Cluster>,
    pub accounts: Vec<Account>,
    nodes: Vec<NodeDraw>,
    pub watts: Meter,
    pub nodes_down: Meter,
    /// When any node's real use last changed.
    pub changed_at: Time,
    pub outages: u64,
    pub rounds: u64,
    pub samples: u64,
}

impl Books {
    /// `power` has an item for each node.
    pub fn new(
        cluster: &Arc<Cluster>,
        owners: Vec<String>,
        power: Vec<Power>,
        start: Time,
    ) -> Self {
        let reserved = vec![Meter::default(); 2 + cluster.custom_resources().len()];
        let account = |name| Account { name, reserved: reserved.clone(), ..Account::default() };
        let draw = |(id, power): (NodeId, Power)| {
            let node = cluster.node(id);
            let (cpu, is_down) =
                (node.machine.capacity.cpu.to_f64(), node.state == NodeState::Dead);
            NodeDraw { power, cpu, used_cpu: 0.0, tenants: 0, is_down }
        };
        let nodes: Vec<NodeDraw> = cluster.node_ids().zip(power).map(draw).collect();
        let mut watts = Meter::default();
        watts.add(start, nodes.iter().map(NodeDraw::watts).sum());
        let (accounts, nodes_down) = (owners.into_iter().map(account).collect(), Meter::default());
        Self {
            cluster: Arc::clone(cluster),
            accounts,
            nodes,
            watts,
            nodes_down,
            changed_at: start,
            outages: 0,
            rounds: 0,
            samples: 0,
        }
    }

    /// Books what a job holds with a `sign` of 1, and takes it back with -1.
    pub fn hold(&mut self, job: &Job, sign: i32, now: Time) {
        let (account, weight) = (&mut self.accounts[job.owner], f64::from(sign));
        for (node, taken) in &job.holding.nodes {
            let custom = self.cluster.custom_resources().iter().map(|name| taken.custom(name));
            for (meter, amount) in account
                .reserved
                .iter_mut()
                .zip([taken.cpu, taken.memory_mb].into_iter().chain(custom))
            {
                meter.add(now, weight * amount.to_f64());
            }
            let (draw, used_cpu) =
                (&mut self.nodes[node.index()], taken.cpu.to_f64() * job.uses.cpu);
            let before = draw.watts();
            (draw.used_cpu, draw.tenants) =
                (draw.used_cpu + weight * used_cpu, draw.tenants + sign);
            self.watts.add(now, draw.watts() - before);
            account.watts.add(now, weight * draw.watts_for(used_cpu.min(draw.cpu)));
        }
        if !job.holding.nodes.is_empty() {
            account.running.add(now, weight);
            self.changed_at = now;
        }
        if let Some(cost) = job.holding.cost {
            account.costs.add(now, weight * cost);
            account.costed.add(now, weight);
        }
    }

    pub fn set_down(&mut self, node: NodeId, is_down: bool, now: Time) {
        let draw = &mut self.nodes[node.index()];
        let before = draw.watts();
        draw.is_down = is_down;
        self.watts.add(now, draw.watts() - before);
        self.nodes_down.add(now, if is_down { 1.0 } else { -1.0 });
    }

    pub fn note_wait(&mut self, owner: usize, wait: Duration) {
        self.accounts[owner].waits.push(wait.as_secs_f32());
    }

    /// The shares as they stood at so many sampling times.
    pub fn sample(&mut self, reports: Vec<OwnerReport>, times: u64) {
        self.samples += times;
        for OwnerReport { owner, pool, fair_share, used_share, .. } in reports {
            if let Ok(at) = self.accounts.binary_search_by(|account| account.name.cmp(&owner)) {
                let [fair, actual] = self.accounts[at].shares.entry(pool).or_default();
                *fair += fair_share * times as f64;
                *actual += used_share * times as f64;
            }
        }
    }
}
