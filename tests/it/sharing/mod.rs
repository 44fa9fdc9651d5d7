//! Who runs on a shared cluster.

mod cells;
mod limits;
mod orders;
mod preemption;
mod properties;
mod world;

use serde_json::Value;

use crate::placing::{rack, topology};
use crate::support::Sandbox;

/// A cluster that `schedule --from` runs on again and again. A node holds one unit: one executor.
struct Shared(Sandbox);

fn nodes(name: &str, count: u32) -> String {
    rack(name, &format!("{name}[1-{count}]"), "cpu = 100; memory_mb = 1000")
}

fn owner(name: &str, keys: &str) -> String {
    format!("[[owners]]\nname = \"{name}\"\n{keys}\n")
}

fn guaranteed(name: &str, units: u32) -> String {
    owner(name, &format!("guarantee = {{ cpu = {}, memory_mb = {} }}", 100 * units, 1000 * units))
}

impl Shared {
    /// `policy` starts inside `[scheduling]`.
    fn new(units: u32, policy: &str) -> Self {
        Self::of(&nodes("n", units), policy)
    }

    fn of(racks: &str, policy: &str) -> Self {
        let shared = Self(Sandbox::new());
        shared.0.write("now.json", r#"{"topologies": []}"#);
        shared.cluster(racks, policy);
        shared
    }

    fn cluster(&self, racks: &str, policy: &str) -> &Self {
        self.0.write("cluster.toml", format!("[scheduling]\n{policy}\n{racks}"));
        self
    }

    /// Adds topologies of `units` each. The first letter of a name is the owner.
    fn submit(&self, names: &str, units: u32, keys: &str) -> &Self {
        self.submit_asking(names, units, keys, "cpu = 100; heap_mb = 500; off_heap_mb = 500")
    }

    fn submit_asking(&self, names: &str, executors: u32, keys: &str, request: &str) -> &Self {
        for name in names.split(' ') {
            let keys = format!("name = \"{name}\"; owner = \"{}\"; {keys}", &name[..1]);
            let text = topology(&keys, &[("s", executors, request)]);
            self.0.write(&format!("topologies/{name}.toml"), text);
        }
        self
    }

    fn remove(&self, name: &str) -> &Self {
        std::fs::remove_file(self.0.path(&format!("topologies/{name}.toml"))).unwrap();
        self
    }

    fn round_with(&self, flags: &str) -> Round {
        let files = "--cluster cluster.toml topologies --from now.json --out now.json";
        let run = self.0.run(&format!("schedule {files} --effort fast --format json {flags}"));
        assert!(matches!(run.code, 0 | 3), "{run:?}");
        Round(run.json())
    }

    fn round(&self) -> Round {
        self.round_with("")
    }

    /// A round that keeps a state file.
    fn round_at(&self, seconds: u32) -> Round {
        let now = 1_900_000_000 + seconds;
        self.round_with(&format!("--state state.toml --state-out state.toml --now {now}"))
    }
}

struct Round(Value);

impl Round {
    fn entries(&self) -> impl Iterator<Item = &Value> {
        self.0["topologies"].as_array().unwrap().iter()
    }

    fn entry(&self, name: &str) -> &Value {
        self.entries().find(|entry| entry["name"] == name).unwrap()
    }

    fn running(&self) -> String {
        let placed = self.entries().filter(|entry| entry["status"] == "placed");
        placed.map(|entry| entry["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn runs(self, names: &str) -> Self {
        assert_eq!(self.running(), names, "{:#}", self.0["round"]);
        self
    }

    #[track_caller]
    fn tells(self, name: &str, text: &str) -> Self {
        let reason = self.entry(name)["reason"].as_str().unwrap();
        assert!(reason.contains(text), "no {text:?} in {reason:?}");
        self
    }

    #[track_caller]
    fn changes_nothing(self) -> Self {
        assert_eq!(self.0["plan"]["waves"], Value::Array(Vec::new()));
        self
    }

    /// In the order of the report: by pool, then by owner.
    fn fair_percentages(&self) -> Vec<f64> {
        let owners = self.0["round"]["owners"].as_array().unwrap().iter();
        owners.map(|owner| (owner["fair_share"].as_f64().unwrap() * 100.0).round()).collect()
    }
}
