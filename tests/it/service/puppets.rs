//! Stand-ins for agents, which speak only when a test has them speak.

use serde_json::{Value, json};

use super::{Server, eventually};

impl Server {
    #[track_caller]
    pub fn assignments(&self, node: &str) -> Value {
        self.get(&format!("/v1/agents/{node}/assignments"))
    }

    /// A heartbeat that says that every worker assigned to the node is in this state.
    #[track_caller]
    pub fn beat(&self, node: &str, state: &str) {
        self.beat_with(node, state, &json!({}));
    }

    /// The same, with more keys.
    #[track_caller]
    pub fn beat_with(&self, node: &str, state: &str, more: &Value) {
        self.report(node, more, |_| json!({ "state": state }));
    }

    /// Says that every worker runs, and that those of one topology have crashed once.
    #[track_caller]
    pub fn beat_after_crash(&self, node: &str, topology: &str) {
        let crashes = |worker: &Value| u32::from(worker["topology"] == topology);
        self.report(node, &json!({}), |it| json!({ "state": "running", "crashes": crashes(it) }));
    }

    #[track_caller]
    fn report(&self, node: &str, more: &Value, say: impl Fn(&Value) -> Value) {
        let held = self.assignments(node);
        let report = |worker: &Value| {
            let mut report = say(worker);
            (report["port"], report["launch"]) = (worker["port"].clone(), worker["launch"].clone());
            report
        };
        let mut heartbeat = more.clone();
        let fields = heartbeat.as_object_mut().unwrap();
        fields.entry("revision").or_insert(held["revision"].clone());
        fields
            .entry("workers")
            .or_insert(held["workers"].as_array().unwrap().iter().map(report).collect());
        self.post(&format!("/v1/agents/{node}/heartbeat"), &heartbeat).is(200);
    }

    /// Has these nodes report their workers as running, until a read passes a test.
    #[track_caller]
    pub fn obey_until(&self, nodes: &[&str], path: &str, passes: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            nodes.iter().for_each(|node| self.beat(node, "running"));
            let value = self.get(path);
            if passes(&value) {
                Ok(value)
            } else {
                Err(format!("{path} gives {value}\n{}", self.log()))
            }
        })
    }

    #[track_caller]
    pub fn enlist(&self, nodes: &[&str]) {
        self.obey_until(nodes, "/v1/status", |it| it["nodes"]["with_agents"] == nodes.len());
    }

    /// The rounds that this server has run, whether or not they changed anything.
    pub fn rounds(&self) -> u64 {
        let metrics = self.call("GET", "/metrics").text;
        let count =
            metrics.lines().find_map(|line| line.strip_prefix("rackwise_round_seconds_count "));
        count.unwrap().parse().unwrap()
    }

    /// Does something again and again, until so many more rounds have run.
    #[track_caller]
    pub fn for_rounds(&self, rounds: u64, mut act: impl FnMut()) {
        let goal = self.rounds() + rounds;
        eventually(|| {
            act();
            if self.rounds() >= goal { Ok(()) } else { Err("no rounds run".to_owned()) }
        });
    }

    /// How many of a topology's workers are on each of these nodes.
    pub fn layout<const N: usize>(&self, name: &str, nodes: [&str; N]) -> [usize; N] {
        let slots = self.slots(name);
        nodes.map(|node| slots.iter().filter(|slot| slot.0 == node).count())
    }
}
