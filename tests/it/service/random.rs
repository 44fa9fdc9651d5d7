//! Seeded mixes of everything that people and machines do to a service, with agents that dawdle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rackwise::files::{parse_cluster, parse_topology};
use rackwise::placement::verify;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rstest::rstest;
use serde_json::{Value, json};

use super::{Answer, Server, eventually, racks};
use crate::support::Sandbox;

const STEPS: usize = 80;
const NODES: [&str; 5] = ["n1", "n2", "n3", "n4", "n5"];
/// Edits remove this node, and what runs on a removed node is taken to be gone.
const REMOVABLE: &str = "n5";
const LAYOUTS: [[(&str, &str); 2]; 3] = [
    [("r1", "n[1-2]"), ("r2", "n[3-5]")],
    [("r1", "n[1-3]"), ("r2", "n[4-5]")],
    [("r1", "n[1-2]"), ("r2", "n[3-4]")],
];
const SETTINGS: &str = "[service]\nheartbeat_every = '50ms'\nlost_after = '1h'\n\
    [scheduling.queue]\nmax_failures = 1000\n[scheduling.health]\nblacklist_for = 0\n";

#[rstest]
fn nothing_runs_twice_or_overfills_and_it_all_settles(#[values(1, 2, 3)] seed: u64) {
    run(seed);
}

#[rstest]
#[ignore = "takes minutes"]
fn many_more_seeds(#[values(100, 200, 300, 400)] first: u64) {
    (first..first + 10).for_each(run);
}

fn run(seed: u64) {
    println!("seed {seed}");
    let mut trial = Trial::new(seed);
    for _ in 0..STEPS {
        trial.act();
        for _ in 0..trial.random.random_range(0..6) {
            let (node, is_prompt) = (trial.pick(&NODES), trial.random.random_bool(0.6));
            let fails = trial.random.random_bool(0.08);
            trial.run_agent(node, is_prompt, fails);
            std::thread::sleep(Duration::from_millis(4));
        }
    }
    trial.settle();
    trial.verify();
}

/// By port and launch: the assignment and its state.
type Processes = BTreeMap<(u64, u64), (Value, &'static str)>;

struct Trial {
    random: ChaCha8Rng,
    server: Server,
    sandbox: Sandbox,
    /// By name: the executors of `work`.
    submitted: BTreeMap<String, u32>,
    /// By node.
    processes: BTreeMap<&'static str, Processes>,
    /// By name. Workers launched up to this revision are of an earlier topology.
    killed_at: BTreeMap<String, u64>,
}

/// `t0` to `t5` differ in size, owner, priority and rules.
fn topology(name: &str, count: u32) -> String {
    let number: usize = name[1..].parse().unwrap();
    let (owner, cpu) = (["ads", "search"][number % 2], [60, 130, 90][number % 3]);
    let shape = ["ackers = 0\none_executor_per_worker = true", ""][number / 3];
    let rule = ["", "max_per_rack = 3", "max_per_node = 2"][number % 3];
    format!(
        "name = '{name}'\nowner = '{owner}'\npriority = {number}\n{shape}\n\
         [[spouts]]\nid = 'work'\nparallelism = {count}\ncpu = {cpu}\n{rule}\n"
    )
}

#[track_caller]
fn succeeds(answer: Answer) -> Option<Value> {
    assert!(matches!(answer.status, 200..300 | 404 | 409 | 422), "{answer:?}");
    (answer.status < 300).then(|| answer.json())
}

impl Trial {
    fn new(seed: u64) -> Self {
        let sandbox = Sandbox::new();
        let server = Server::on(&sandbox, &(racks(&LAYOUTS[0]) + SETTINGS));
        server.enlist(&NODES);
        let (submitted, processes, killed_at) = Default::default();
        let random = ChaCha8Rng::seed_from_u64(seed);
        Self { random, server, sandbox, submitted, processes, killed_at }
    }

    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.random.random_range(0..among.len())]
    }

    fn act(&mut self) {
        let name = format!("t{}", self.random.random_range(0..6));
        let (count, node) = (self.random.random_range(1..7), self.pick(&NODES));
        let (goal, layout) = (self.pick(&["balance", "pack", "traffic"]), self.pick(&LAYOUTS));
        let verb = self.pick(&["pause", "resume", "resume", "cancel"]);
        let scale = json!({ "parallelism": { "work": count } });
        let (server, path) = (&self.server, format!("/v1/topologies/{name}"));
        let mark =
            |verb: &str, places| _ = succeeds(server.post(verb, &json!({ "places": places })));
        let mut is_resized = false;
        match self.random.random_range(0..24) {
            0..4 => is_resized = succeeds(server.put(&name, &topology(&name, count))).is_some(),
            4..6 => is_resized = succeeds(server.post(&format!("{path}/scale"), &scale)).is_some(),
            6 => is_resized = self.apply(&json!({ "scale": { &name: scale } })),
            7..9 => self.kill(&name),
            9..11 => mark("/v1/drain", vec![node]),
            11 => mark("/v1/cordon", vec![node]),
            12..14 => mark("/v1/uncordon", vec!["r1", "r2"]),
            14..16 => _ = succeeds(server.post("/v1/rebalance", &json!({ "goal": goal }))),
            16..18 => self.steer(verb),
            18 => _ = self.apply(&json!({ "drain": [node], "rebalance": { "goal": goal } })),
            19 => _ = self.sandbox.write("racks.toml", racks(&layout) + SETTINGS),
            20 => _ = self.apply(&json!({ "cluster_edit": true })),
            21 => {
                _ = succeeds(server.call(["PUT", "DELETE"][count as usize % 2], &(path + "/pin")))
            }
            22 => self.restart(),
            _ => NODES.iter().for_each(|node| self.run_agent(node, true, false)),
        }
        if is_resized {
            self.submitted.insert(name, count);
        }
    }

    fn kill(&mut self, name: &str) {
        let answer = self.server.call("DELETE", &format!("/v1/topologies/{name}"));
        assert_eq!(succeeds(answer).is_some(), self.submitted.remove(name).is_some());
        let revision = self.server.get("/v1/status")["revision"].as_u64().unwrap();
        self.killed_at.insert(name.to_owned(), revision);
    }

    fn apply(&self, change: &Value) -> bool {
        let path = |plan: Value| format!("/v1/plans/{}/apply", plan["id"]);
        succeeds(self.server.post("/v1/plans", change))
            .is_some_and(|plan| succeeds(self.server.call("POST", &path(plan))).is_some())
    }

    fn steer(&self, verb: &str) {
        for rollout in self.server.get("/v1/status")["rollouts"].as_array().unwrap() {
            succeeds(self.server.call("POST", &format!("/v1/rollouts/{}/{verb}", rollout["id"])));
        }
    }

    fn restart(&mut self) {
        self.server.kill();
        self.server = Server::again(&self.sandbox);
    }

    /// One turn of an agent. Only in a prompt one do workers exit or come up.
    fn run_agent(&mut self, node: &'static str, is_prompt: bool, fails: bool) {
        let held = self.server.get(&format!("/v1/agents/{node}/assignments"));
        let assigned = held["workers"].as_array().unwrap();
        let ports: BTreeSet<_> = assigned.iter().map(|it| it["port"].as_u64()).collect();
        let cpu: f64 = assigned.iter().map(|it| it["cpu"].as_f64().unwrap()).sum();
        assert!(ports.len() == assigned.len() && cpu <= 400.0, "{held}\n{}", self.server.log());

        let key = |it: &Value| (it["port"].as_u64().unwrap(), it["launch"].as_u64().unwrap());
        let processes = self.processes.entry(node).or_default();
        processes.retain(|slot, (_, state)| {
            let stays = assigned.iter().any(|it| key(it) == *slot);
            let lingers = !is_prompt && *state != "failed";
            *state = if stays { *state } else { "stopping" };
            stays || lingers
        });
        for assignment in assigned {
            let new = || (assignment.clone(), "starting");
            let (_, state) = processes.entry(key(assignment)).or_insert_with(new);
            if *state == "starting" && is_prompt {
                *state = if fails { "failed" } else { "running" };
            }
        }
        let reports = processes.iter().map(
            |((port, launch), (_, state))| json!({ "port": port, "launch": launch, "state": state }),
        );
        let heartbeat = json!({ "revision": held["revision"], "workers": Vec::from_iter(reports) });
        self.check_that_no_executor_runs_twice();
        succeeds(self.server.post(&format!("/v1/agents/{node}/heartbeat"), &heartbeat));
    }

    fn check_that_no_executor_runs_twice(&self) {
        let mut running = BTreeMap::new();
        let lasting = self.processes.iter().filter(|(node, _)| **node != REMOVABLE);
        for ((_, launch), (assignment, state)) in lasting.flat_map(|(_, processes)| processes) {
            let name = assignment["topology"].as_str().unwrap();
            if *state == "failed" || self.killed_at.get(name).is_some_and(|at| launch <= at) {
                continue;
            }
            for (component, numbers) in assignment["executors"].as_object().unwrap() {
                for number in numbers.as_array().unwrap() {
                    if let Some(other) =
                        running.insert((name, component, number.as_u64()), assignment)
                    {
                        panic!("both run:\n{other}\n{assignment}\n{}", self.server.log());
                    }
                }
            }
        }
    }

    fn settle(&mut self) {
        self.sandbox.write("racks.toml", racks(&LAYOUTS[0]) + SETTINGS);
        self.restart();
        eventually(|| {
            NODES.iter().for_each(|node| self.run_agent(node, true, false));
            succeeds(self.server.post("/v1/uncordon", &json!({ "places": ["r1", "r2"] })));
            self.apply(&json!({ "cluster_edit": true }));
            self.steer("resume");
            let status = self.server.get("/v1/status");
            let is_settled = status["settled"] == true
                && status["rollouts"] == json!([])
                && status["cluster_file"]["broken_rules"] == json!([])
                && status["nodes"]["active"] == NODES.len();
            is_settled.then_some(()).ok_or_else(|| format!("{status}\n{}", self.server.log()))
        });
    }

    fn verify(&mut self) {
        let (placement, log) = (self.server.get("/v1/placement"), self.server.log());
        assert!(!log.contains("ERROR") && !log.contains("panicked"), "{log}");
        assert_eq!(placement["topologies"].as_array().unwrap().len(), self.submitted.len());
        let cluster = parse_cluster("racks.toml", &self.sandbox.read("racks.toml")).unwrap().value;
        let read = |(name, &count): (&String, &u32)| {
            Arc::new(parse_topology(name, &topology(name, count)).unwrap().value)
        };
        let topologies: Vec<_> = self.submitted.iter().map(read).collect();
        let placed = serde_json::from_value(placement.clone()).unwrap();
        assert!(verify(&cluster, &topologies, &placed).is_ok(), "{placement}\n{log}");
        self.server.for_rounds(3, || {});
        assert_eq!(self.server.get("/v1/placement"), placement, "it does not stand still");
    }
}
