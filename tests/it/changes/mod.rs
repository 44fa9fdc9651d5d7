//! Changes to a running cluster, through `schedule --from` and `rebalance`.

mod drain;
mod goals;
mod make_room;
mod repair;

use std::collections::{BTreeMap, BTreeSet};

use rackwise::model::{Placement, Status, TopologyPlacement};
use serde_json::{Value, json};

use crate::placing::topology;
use crate::support::{Run, Sandbox};

/// A cluster, its topologies and what runs. Each change starts where the last one ended.
struct Site(Sandbox);

/// A topology whose workers hold one executor of `s` each.
fn singles(name: &str, count: u32, request: &str) -> String {
    let keys =
        format!("name = \"{name}\"; one_executor_per_worker = true; max_worker_heap_mb = 4096");
    topology(&keys, &[("s", count, request)])
}

impl Site {
    fn new(cluster: &[String], topologies: &[String]) -> Self {
        let site = Self(Sandbox::new());
        site.cluster(cluster).topologies(topologies).running(&[]);
        site
    }

    fn cluster(&self, racks: &[String]) -> &Self {
        self.0.write("cluster.toml", racks.concat());
        self
    }

    fn topologies(&self, topologies: &[String]) -> &Self {
        _ = std::fs::remove_dir_all(self.0.path("topologies"));
        for (index, topology) in topologies.iter().enumerate() {
            self.0.write(&format!("topologies/{index}.toml"), topology);
        }
        self
    }

    /// Says what runs: for each topology its workers, as `a b:2` for one executor of `s` on node
    /// `a` and two on `b`.
    fn running(&self, layouts: &[(&str, &str)]) -> &Self {
        let mut ports: BTreeMap<&str, u16> = BTreeMap::new();
        let mut entries = Vec::new();
        for (name, layout) in layouts {
            let (mut numbers, mut workers) = (0.., Vec::new());
            for worker in layout.split(' ') {
                let (node, count) = worker.split_once(':').unwrap_or((worker, "1"));
                let port = *ports.entry(node).and_modify(|port| *port += 1).or_insert(6700);
                let held: Vec<u32> = numbers.by_ref().take(count.parse().unwrap()).collect();
                workers.push(json!({ "node": node, "port": port, "executors": { "s": held } }));
            }
            entries.push(json!({ "name": name, "status": "placed", "workers": workers }));
        }
        self.0.write("now.json", json!({ "topologies": entries }).to_string());
        self
    }

    /// Runs a command without keeping its result.
    fn preview(&self, command: &str) -> Run {
        self.0.run(&format!("{command} --cluster cluster.toml topologies --from now.json"))
    }

    #[track_caller]
    fn change(&self, command: &str, code: i32) -> Change {
        let before = serde_json::from_str(&self.0.read("now.json")).unwrap();
        let json =
            self.preview(&format!("{command} --format json --out now.json")).exits(code).json();
        Change { before, after: serde_json::from_value(json.clone()).unwrap(), json }
    }
}

struct Change {
    before: Placement,
    after: Placement,
    json: Value,
}

impl Change {
    fn entry(&self, name: &str) -> &TopologyPlacement {
        self.after.topology(name).unwrap()
    }

    /// The node of each worker that ran and is not the same afterwards, from the placements alone.
    fn restarted(&self) -> Vec<&str> {
        let mut nodes = Vec::new();
        for entry in &self.before.topologies {
            let after = self.after.topology(&entry.name).map_or(&[][..], |entry| &entry.workers);
            let gone = entry.workers.iter().filter(|worker| !after.contains(worker));
            nodes.extend(gone.map(|worker| &*worker.node));
        }
        nodes.sort_unstable();
        nodes
    }

    /// The workers on each node in use, as `a:2 b:1`.
    fn layout(&self) -> String {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for worker in self.after.topologies.iter().flat_map(|entry| &entry.workers) {
            *counts.entry(&worker.node).or_default() += 1;
        }
        counts.iter().map(|(node, count)| format!("{node}:{count}")).collect::<Vec<_>>().join(" ")
    }

    fn executors(&self, name: &str, component: &str) -> usize {
        let workers = self.entry(name).workers.iter();
        workers.filter_map(|worker| worker.executors.get(component)).map(Vec::len).sum()
    }

    /// The reasons that the plan gives for stopping or changing workers.
    fn reasons(&self) -> Vec<&str> {
        let waves = self.json["plan"]["waves"].as_array().unwrap().iter();
        let steps = waves.flat_map(|wave| wave["steps"].as_array().unwrap());
        let restarts = steps.filter(|step| step["action"] != "start");
        let reasons: BTreeSet<&str> =
            restarts.map(|step| step["reason"].as_str().unwrap()).collect();
        reasons.into_iter().collect()
    }

    #[track_caller]
    fn refuses(&self, name: &str, status: Status, text: &str) {
        let entry = self.entry(name);
        assert_eq!(entry.status, status);
        assert!(entry.reason.as_ref().unwrap().contains(text), "no {text:?} in {:?}", entry.reason);
    }
}
