//! `rackwise score`, on placements written by hand.

mod capacity;
mod cost;
mod output;
mod preferences;
mod validity;

use serde_json::{Map, Value, json};

use crate::support::{Run, Sandbox};

/// Two racks with a zone each, and `stray`, which has neither. `gpu` and `dead` are in east.
const CLUSTER: &str = r#"
scheduling = { min_worker_cpu = 25 }
nodes = [{ hosts = "stray", cpu = 100, memory_mb = 2048, slots = 4 }]

[[racks]]
name = "east"
labels = { zone = "a" }
nodes = [
  { hosts = "e[1-2]", cpu = 100, memory_mb = 2048, slots = 8 },
  { hosts = "gpu", cpu = 100, memory_mb = 2048, slots = 4, resources = { gpu = 2 }, taints = ["gpu"] },
  { hosts = "dead", cpu = 100, memory_mb = 2048, slots = 4, state = "dead" },
]

[[racks]]
name = "west"
labels = { zone = "b" }
nodes = [
  { hosts = "w1", cpu = 100, memory_mb = 2048, slots = 4 },
  { hosts = "cordoned", cpu = 100, memory_mb = 2048, slots = 4, state = "cordoned" },
  { hosts = "draining", cpu = 100, memory_mb = 2048, slots = 4, state = "draining" },
]
"#;

const SCORE: &str = "score --cluster cluster.toml topologies --placement placement.json";

/// A topology's entry, from workers written as `e1:6700 a=0,1 b=0; e2:6700 a=2`.
fn entry(name: &str, status: &str, workers: &str) -> Value {
    let worker = |text: &str| {
        let mut words = text.split_whitespace();
        let (node, port) = words.next().unwrap().split_once(':').unwrap();
        let held = words.map(|word| word.split_once('=').unwrap());
        let executors: Map<_, _> =
            held.map(|(id, list)| (id.to_owned(), format!("[{list}]").parse().unwrap())).collect();
        json!({ "node": node, "port": port.parse::<u16>().unwrap(), "executors": executors })
    };
    let workers: Vec<_> = workers.split_terminator(';').map(worker).collect();
    json!({ "name": name, "status": status, "workers": workers })
}

/// Topologies on [`CLUSTER`], and a placement of them.
struct Case(Sandbox);

impl Case {
    fn new() -> Self {
        Self(Sandbox::new()).cluster(CLUSTER)
    }

    /// One topology, `t`, said to be placed.
    fn single(topology: &str, workers: &str) -> Self {
        Self::new().topology("t", topology).placement(&[entry("t", "placed", workers)])
    }

    fn cluster(self, text: &str) -> Self {
        self.0.write("cluster.toml", text);
        self
    }

    /// `; ` in `body` starts a new line.
    fn topology(self, name: &str, body: &str) -> Self {
        let text = format!("name = '{name}'\n{}\n", body.replace("; ", "\n"));
        self.0.write(&format!("topologies/{name}.toml"), text);
        self
    }

    fn placement(self, entries: &[Value]) -> Self {
        self.file("placement.json", entries)
    }

    fn file(self, name: &str, entries: &[Value]) -> Self {
        self.0.write(name, json!({ "topologies": entries }).to_string());
        self
    }

    fn run(&self, options: &str) -> Run {
        self.0.run(&format!("{SCORE} {options}"))
    }

    #[track_caller]
    fn json(&self, code: i32) -> Value {
        self.run("--format json").exits(code).json()
    }
}

/// One text field of each object of a list, which may be absent.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().map(|item| item[field].as_str().unwrap()).collect()
}
