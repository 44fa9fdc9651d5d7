//! Small clusters and topologies, placed through the command.

use std::collections::BTreeMap;

use rackwise::model::{Placement, Status, TopologyPlacement};

use crate::support::{Run, Sandbox};

/// Every strategy. Each is printed in its turn, so that a failure shows which it was.
pub fn strategies() -> impl Iterator<Item = &'static str> {
    let all = ["traffic", "resource-aware", "round-robin", "least-loaded", "weighted"];
    all.into_iter().inspect(|strategy| println!("strategy: {strategy}"))
}

/// A rack of one group of nodes with 4 slots, 400 CPU and 4096 MB, unless `keys` says otherwise.
pub fn rack(name: &str, hosts: &str, keys: &str) -> String {
    format!("[[racks]]\nname = \"{name}\"\n[[racks.nodes]]\n{}", group(hosts, keys))
}

/// The keys of a group of nodes, such as `n[1-3]` or `a,b`. Those in `keys` are separated by `; `.
pub fn group(hosts: &str, keys: &str) -> String {
    let defaults = ["slots = 4", "cpu = 400", "memory_mb = 4096"];
    let hosts = match hosts.contains(',') && !hosts.contains('[') {
        true => format!("{:?}", hosts.split(',').collect::<Vec<_>>()),
        false => format!("\"{hosts}\""),
    };
    table(&format!("hosts = {hosts}; {keys}"), &defaults)
}

/// A topology with no ackers, unless `keys` says otherwise. Each component is its id, its
/// parallelism and its other keys; the first is a spout that feeds the rest.
pub fn topology(keys: &str, components: &[(&str, u32, &str)]) -> String {
    let mut text = table(keys, &["name = \"t\"", "ackers = 0"]);
    for (index, (id, parallelism, keys)) in components.iter().enumerate() {
        let role = if index == 0 { "spouts" } else { "bolts" };
        text += &format!("[[{role}]]\nid = \"{id}\"\nparallelism = {parallelism}\n");
        text += &table(keys, &[]);
        if index > 0 {
            text += &format!("[[streams]]\nfrom = \"{}\"\nto = \"{id}\"\n", components[0].0);
        }
    }
    text
}

fn table(keys: &str, defaults: &[&str]) -> String {
    let key = |line: &str| line.split(' ').next().map(str::to_owned);
    let given: Vec<&str> = keys.split("; ").collect();
    let unset = defaults.iter().filter(|line| given.iter().all(|own| key(own) != key(line)));
    given.iter().chain(unset).map(|line| format!("{line}\n")).collect()
}

/// Runs `schedule` with JSON output.
pub fn schedule(strategy: &str, cluster: &[String], topologies: &[String]) -> Placed {
    let sandbox = Sandbox::new();
    sandbox.write("cluster.toml", cluster.concat());
    for (index, topology) in topologies.iter().enumerate() {
        sandbox.write(&format!("topologies/{index}.toml"), topology);
    }
    let arguments = format!("schedule --cluster cluster.toml topologies --strategy {strategy}");
    let run = sandbox.run(&format!("{arguments} --format json"));
    let placement: Placement = serde_json::from_value(run.json()).unwrap();
    let all_placed = placement.topologies.iter().all(|entry| entry.status == Status::Placed);
    run.exits(if all_placed { 0 } else { 3 });
    Placed { placement, sandbox, arguments }
}

/// A placement, with questions about the topology named `t`.
pub struct Placed {
    placement: Placement,
    sandbox: Sandbox,
    arguments: String,
}

impl Placed {
    /// The entry of a topology that must have been placed.
    #[track_caller]
    pub fn entry(&self, name: &str) -> &TopologyPlacement {
        let entry = self.placement.topology(name).unwrap();
        assert_eq!(entry.status, Status::Placed, "{:?}", entry.reason);
        entry
    }

    /// For each worker, how many executors of each component it holds.
    #[track_caller]
    pub fn workers(&self) -> Vec<BTreeMap<&str, usize>> {
        let workers = self.entry("t").workers.iter();
        workers.map(|w| w.executors.iter().map(|(id, all)| (&**id, all.len())).collect()).collect()
    }

    /// The executors of a component on each node that has any.
    #[track_caller]
    pub fn by_node(&self, component: &str) -> BTreeMap<&str, usize> {
        self.count_by(component, |node| node)
    }

    /// The executors of a component by the first letter of their node, which stands for its rack.
    #[track_caller]
    pub fn by_rack(&self, component: &str) -> BTreeMap<&str, usize> {
        self.count_by(component, |node| &node[..1])
    }

    #[track_caller]
    pub fn reason(&self) -> &str {
        let entry = self.placement.topology("t").unwrap();
        assert_eq!((entry.status, entry.workers.len()), (Status::Unplaced, 0));
        entry.reason.as_deref().unwrap()
    }

    /// Asserts that the readable output of the same run holds some text.
    #[track_caller]
    pub fn reports(&self, text: &str) {
        let Run { stdout, stderr, .. } = self.sandbox.run(&self.arguments);
        let output = (stdout + &stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(output.contains(text), "no {text:?} in:\n{output}");
    }

    #[track_caller]
    fn count_by(&self, component: &str, place: fn(&str) -> &str) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for worker in &self.entry("t").workers {
            if let Some(executors) = worker.executors.get(component) {
                *counts.entry(place(&worker.node)).or_default() += executors.len();
            }
        }
        counts
    }
}
