//! The strategies besides `traffic`, and what the resource model demands of every strategy.

mod accounting;
mod choices;
mod spreading;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Run, Sandbox};

const RESOURCE_AWARE: &str = "--strategy resource-aware";
const PROXIMITY: &str = "--strategy resource-aware --executor-order proximity";
const ROUND_ROBIN: &str = "--strategy round-robin";
const LEAST_LOADED: &str = "--strategy least-loaded";
const WEIGHTED: &str = "--strategy weighted";
const TRAFFIC: &str = "--strategy traffic --effort fast";
const EVERY: &[&str] = &[RESOURCE_AWARE, PROXIMITY, ROUND_ROBIN, LEAST_LOADED, WEIGHTED, TRAFFIC];

/// A finished `schedule`.
struct Scheduled {
    sandbox: Sandbox,
    run: Run,
}

/// Schedules topologies `t0`, `t1` and so on, each given without its name.
fn schedule(cluster: &str, topologies: &[&str], flags: &str) -> Scheduled {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster);
    for (index, text) in topologies.iter().enumerate() {
        sandbox.write(&format!("t/{index}.toml"), format!("name = 't{index}'\n{text}"));
    }
    let run = sandbox.run(&format!("schedule --cluster c.toml t --format json {flags}"));
    assert!(matches!(run.code, 0 | 3), "{}", run.stderr);
    Scheduled { sandbox, run }
}

impl Scheduled {
    fn workers(&self) -> Vec<Value> {
        let placement = self.run.json();
        let topologies = placement["topologies"].as_array().unwrap();
        topologies.iter().flat_map(|entry| entry["workers"].as_array().unwrap().clone()).collect()
    }

    fn nodes(&self) -> BTreeSet<String> {
        self.workers().iter().map(|worker| worker["node"].as_str().unwrap().to_owned()).collect()
    }

    /// Each worker, such as `n1 a*2 b*1`.
    fn layout(&self) -> Vec<String> {
        let line = |worker: &Value| {
            let start = worker["node"].as_str().unwrap().to_owned();
            worker["executors"].as_object().unwrap().iter().fold(start, |line, (id, numbers)| {
                format!("{line} {id}*{}", numbers.as_array().unwrap().len())
            })
        };
        self.workers().iter().map(line).collect()
    }

    /// The CPU and memory that the placement takes of the cluster.
    fn charged(&self) -> [u64; 2] {
        self.sandbox.write("p.json", &self.run.stdout);
        let run = self.sandbox.run("cluster --cluster c.toml t --from p.json --format json");
        let cluster = run.exits(0).json();
        let amount = |kind: &str, key: &str| cluster[kind][key].as_u64().unwrap();
        ["cpu", "memory_mb"].map(|key| amount("total", key) - amount("available", key))
    }
}

/// A spout and bolts, with shuffle streams between the given ids.
fn graph(components: &[(&str, u32)], streams: &[(&str, &str)]) -> String {
    let components = components.iter().enumerate().map(|(index, (id, parallelism))| {
        let role = if index == 0 { "spouts" } else { "bolts" };
        format!("[[{role}]]\nid = '{id}'\nparallelism = {parallelism}\n")
    });
    let streams =
        streams.iter().map(|(from, to)| format!("[[streams]]\nfrom = '{from}'\nto = '{to}'\n"));
    components.chain(streams).collect()
}

fn spout(parallelism: u32) -> String {
    graph(&[("s", parallelism)], &[])
}
