//! Agents: here with the service, and in the modules with a stand-in that a test can steer.

mod node;
mod outages;
mod settings;
mod stand_in;
mod supervision;

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::Value;

use super::{Server, racks, workers};
use crate::support::Sandbox;
use node::{IDLE, Node, kill_group};

/// Long enough for a busy machine not to lose a node by accident.
const SOON_LOST: &str = "lost_after = '5s'";
const READY: &str = "touch $RACKWISE_READY; exec sleep 600";

/// A server whose `[service]` table goes on with `more`, and an agent for each script.
fn cluster<const N: usize>(
    sandbox: &Sandbox,
    more: &str,
    scripts: [&str; N],
) -> (Server, [Node; N]) {
    let racks = racks(&[("r1", &format!("n[1-{N}]"))]);
    let server =
        Server::on(sandbox, &format!("{racks}[service]\nheartbeat_every = '100ms'\n{more}"));
    let nodes = std::array::from_fn(|index| {
        Node::start(&format!("n{}", index + 1), &server.url, "--ready-file", scripts[index])
    });
    server.until("/v1/status", |status| status["nodes"]["with_agents"] == N);
    (server, nodes)
}

/// Waits until so many workers of `words` run, and gives their nodes.
#[track_caller]
fn runs(server: &Server, count: usize) -> Vec<String> {
    let detail = server.until("/v1/topologies/words", |it| {
        let all = it["workers"].as_array().unwrap();
        all.len() == count && all.iter().all(|worker| worker["state"] == "running")
    });
    let node = |worker: &Value| worker["node"].as_str().unwrap().to_owned();
    detail["workers"].as_array().unwrap().iter().map(node).collect()
}

#[track_caller]
fn sees(server: &Server, kind: &str) -> String {
    let page = server.until(&format!("/v1/events?kind={kind}"), |it| it["items"][0].is_object());
    page["items"][0]["message"].as_str().unwrap().to_owned()
}

#[test]
fn when_a_node_dies_only_its_workers_move() {
    let sandbox = Sandbox::new();
    let (server, [n1, n2, mut n3]) = cluster(&sandbox, SOON_LOST, [READY; 3]);
    server.submit("words", &format!("{}prefer_spread = 'node'", workers("words", 6)));
    assert_eq!(runs(&server, 6), ["n1", "n1", "n2", "n2", "n3", "n3"]);
    let [on_n1, on_n2, _] = [&n1, &n2, &n3].map(|node| node.has_processes(2));
    let before = server.get("/v1/topologies/words")["workers"].clone();

    n3.power_off();
    server.until("/v1/nodes/n3", |node| node["state"] == "dead" && node["worker_count"] == 0);
    assert_eq!(runs(&server, 6), ["n1", "n1", "n1", "n2", "n2", "n2"]);
    let after = server.get("/v1/topologies/words")["workers"].clone();
    let survivors = &before.as_array().unwrap()[..4];
    assert!(survivors.iter().all(|worker| after.as_array().unwrap().contains(worker)));
    for (node, earlier) in [(&n1, on_n1), (&n2, on_n2)] {
        let now = node.has_processes(3);
        assert!(earlier.iter().all(|pid| now.contains(pid)));
        assert_eq!(node.starts().len(), 3);
    }

    n3.run_again();
    server.until("/v1/nodes/n3", |node| node["state"] == "active" && node["measured"].is_object());
    assert_eq!(n3.starts().len(), 2);

    server.call("DELETE", "/v1/topologies/words").is(200);
    [&n1, &n2, &n3].into_iter().for_each(|node| _ = node.has_processes(0));
}

#[test]
fn an_agent_that_comes_back_stops_the_workers_that_were_moved() {
    let sandbox = Sandbox::new();
    let (server, [_n1, _n2, mut n3]) = cluster(&sandbox, SOON_LOST, [READY; 3]);
    server.submit("words", &format!("{}prefer_spread = 'node'", workers("words", 3)));
    assert_eq!(runs(&server, 3), ["n1", "n2", "n3"]);
    n3.end_agent(Signal::KILL);
    server.until("/v1/nodes/n3", |node| node["worker_count"] == 0);
    n3.has_processes(1);
    n3.run_again();
    n3.has_processes(0);
}

#[test]
fn workers_outlast_a_restart_of_the_service_and_of_the_agent() {
    let sandbox = Sandbox::new();
    let (server, [mut node]) = cluster(&sandbox, "", [READY]);
    server.submit("words", &workers("words", 2));
    runs(&server, 2);
    let before = node.has_processes(2);

    server.signal(Signal::STOP);
    node.logs("heartbeats are not getting through");
    node.end_agent(Signal::KILL);
    let again = format!("--cluster racks.toml --data data --listen {}", server.address());
    drop(server);
    let server = Server::start(&sandbox, &again);
    node.run_again();
    runs(&server, 2);
    server.submit("more", &workers("more", 1));
    let after = node.has_processes(3);
    assert!(before.iter().all(|pid| after.contains(pid)));
    node.has_started(3);
    assert!(server.events("worker_crashed").is_empty() && server.events("node_lost").is_empty());
}

#[test]
fn a_service_that_has_lost_its_data_stops_nothing_until_it_is_accepted() {
    let sandbox = Sandbox::new();
    let (server, [mut node]) = cluster(&sandbox, "", [READY]);
    for count in [3, 2, 1] {
        server.submit("words", &workers("words", count));
        runs(&server, count as usize);
    }
    let before = node.has_processes(1);
    let empty = format!("--cluster racks.toml --data other --listen {}", server.address());
    drop(server);
    let _server = Server::start(&sandbox, &empty);
    node.logs("once with --new-service");
    assert_eq!(node.processes(), before);
    node.end_agent(Signal::TERM);
    node.run("--new-service -- sh worker.sh");
    node.has_processes(0);
}

#[test]
fn a_crashed_worker_keeps_its_slot_and_the_crash_is_recorded_once() {
    let sandbox = Sandbox::new();
    let (server, [node]) = cluster(&sandbox, "", [READY]);
    server.submit("words", &workers("words", 2));
    runs(&server, 2);
    let slots = server.slots("words");
    kill_group(node.starts()[0]);
    assert!(sees(&server, "worker_crashed").contains("SIGKILL"));
    node.has_started(3);
    runs(&server, 2);
    assert_eq!((server.slots("words"), server.events("worker_crashed").len()), (slots, 1));
}

#[test]
fn a_node_whose_launches_fail_is_blacklisted_and_the_work_goes_elsewhere() {
    let sandbox = Sandbox::new();
    let (server, [broken, sound]) = cluster(&sandbox, "", ["exit 7", READY]);
    let favours_n1 = format!("favoured_hosts = ['n1']\n{}", workers("words", 1));
    server.submit("words", &favours_n1);
    server.until("/v1/nodes/n1", |node| node["excluded"] == "blacklisted");
    assert_eq!(runs(&server, 1), ["n2"]);
    assert!(sees(&server, "launch_failed").contains("exit status: 7"));
    assert_eq!((broken.starts().len(), sound.processes().len()), (3, 1));
}

#[test]
fn a_topology_that_never_launches_is_terminated_at_the_failure_cap() {
    let sandbox = Sandbox::new();
    let (server, [node]) = cluster(&sandbox, "[scheduling.queue]\nmax_failures = 4", ["exit 7"]);
    server.put("words", &workers("words", 1)).is(201);
    server.until("/v1/topologies/words", |it| it["terminated"] == true);
    assert_eq!((node.starts().len(), server.slots("words").len()), (4, 0));
}

#[test]
fn a_topology_that_keeps_crashing_is_terminated_at_the_failure_cap() {
    let sandbox = Sandbox::new();
    let cap = "[scheduling.queue]\nmax_failures = 3";
    let (server, [node]) = cluster(&sandbox, cap, ["touch $RACKWISE_READY"]);
    server.put("words", &workers("words", 1)).is(201);
    server.until("/v1/topologies/words", |it| it["terminated"] == true);
    node.logs("stopped");
    assert!(server.events("launch_failed").is_empty());
}

#[test]
fn a_worker_that_is_never_ready_is_stopped_after_the_launch_timeout() {
    let sandbox = Sandbox::new();
    let more = "launch_timeout = '1s'\n[scheduling.queue]\nmax_failures = 1";
    let (server, [node]) = cluster(&sandbox, more, [IDLE]);
    server.put("words", &workers("words", 1)).is(201);
    assert!(sees(&server, "launch_failed").contains("launch_timeout"));
    node.has_processes(0);
}

#[test]
fn the_agents_ports_replace_those_of_the_cluster_file() {
    let sandbox = Sandbox::new();
    let (server, [mut node]) = cluster(&sandbox, "", [READY]);
    node.end_agent(Signal::TERM);
    node.run("--ports 7001-7002 -- sh worker.sh");
    server.until("/v1/nodes/n1", |node| node["slots"] == 2);
    server.submit("words", &workers("words", 2));
    runs(&server, 2);
    let ports: BTreeSet<_> = server.slots("words").into_iter().map(|(_, port)| port).collect();
    assert_eq!(ports, [7001, 7002].into());
}
