//! `rackwise simulate`.

mod figures;
mod mistakes;
mod random;
mod sequences;

use serde_json::Value;

use crate::support::{Run, Sandbox};

/// A rack of nodes that each hold one `job`.
fn nodes(rack: &str, count: u32) -> String {
    format!(
        "[[racks]]\nname = '{rack}'\n\
         nodes = [{{ hosts = '{rack}-n[1-{count}]', cpu = 3200, memory_mb = 4096, slots = 4 }}]\n"
    )
}

/// A template whose copies each fill a node. `more` has its other keys.
fn job(id: &str, owner: &str, more: &str) -> String {
    let runtime = if more.contains("runtime") { "" } else { "runtime = '1m'" };
    format!(
        "[[templates]]\nid = '{id}'\nowner = '{owner}'\n{runtime}\n{more}\n\
         topology = {{ ackers = 0, spouts = [{{ id = 's', cpu = 3200 }}] }}\n"
    )
}

fn attempt(cluster: &str, workload: &str, flags: &str) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", cluster).write("work.toml", workload);
    let run = sandbox.run(&format!("simulate --cluster racks.toml work.toml {flags}"));
    (sandbox, run)
}

struct Simulated {
    summary: Value,
    events: Vec<Value>,
}

#[track_caller]
fn simulate(cluster: &str, workload: &str) -> Simulated {
    let (sandbox, run) = attempt(cluster, workload, "--verify --format json --events log.jsonl");
    let summary = run.exits(0).json();
    let events =
        sandbox.read("log.jsonl").lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    Simulated { summary, events }
}

impl Simulated {
    /// The seconds at which events of one kind happened.
    fn times(&self, kind: &str) -> Vec<f64> {
        self.events
            .iter()
            .filter(|it| it["event"] == kind)
            .map(|it| it["seconds"].as_f64().unwrap())
            .collect()
    }

    fn overall(&self, pointer: &str) -> f64 {
        self.summary["overall"].pointer(pointer).and_then(Value::as_f64).unwrap()
    }
}
