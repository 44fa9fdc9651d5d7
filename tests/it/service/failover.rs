//! Two servers on one PostgreSQL database. `--nocapture` shows how long each takeover took.

use std::time::Instant;

use rstest::rstest;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::rollouts::SERVICE;
use super::writers::{self, Writers, history};
use super::{Server, eventually, racks, workers};
use crate::postgres::Postgres;
use crate::support::Sandbox;

struct Site {
    sandbox: Sandbox,
    database: Postgres,
}

impl Site {
    fn new(cluster: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("racks.toml", cluster);
        Self { sandbox, database: Postgres::new() }
    }

    /// The first leads, and later ones stand by.
    fn server(&self) -> Server {
        let arguments = format!("--cluster racks.toml --database {}", self.database.url());
        Server::start(&self.sandbox, &arguments)
    }
}

fn replace(leader: &Server, signal: Signal, standby: &Server) {
    let signalled = Instant::now();
    leader.signal(signal);
    standby.until("/v1/status", |status| status["leads"] == true);
    println!("took over {:.2?} after {signal:?}", signalled.elapsed());
}

#[track_caller]
fn assert_follows(standby: &Server, leader: &Server) {
    leader.settled();
    standby.until("/v1/placement", |placement| *placement == leader.get("/v1/placement"));
    standby.until("/v1/status", |it| it["leader"] == *leader.url && it["trouble"].is_null());
    for refusal in [
        standby.put("refused", &workers("refused", 1)),
        standby.post("/v1/drain", &json!({ "places": ["n1"] })),
        standby.post("/v1/agents/n1/heartbeat", &json!({})),
        standby.call("GET", "/v1/agents/n1/assignments"),
    ] {
        let refusal = refusal.is(503).refuses("not_leader", &leader.url);
        assert_eq!(refusal.json()["error"]["leader"], *leader.url);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_standby_serves_reads_and_names_the_leader() {
    let site = Site::new(&racks(&[("r1", "n[1-2]")]));
    let (leader, standby) = (site.server(), site.server());
    let mut events = standby.follow();
    leader.submit("a", &workers("a", 2));
    assert!(events.any(|event| event["kind"] == "submitted" && event["subject"] == "a"));
    assert_follows(&standby, &leader);
    assert_eq!(standby.slots("a"), leader.slots("a"));
    assert_eq!(history(&standby), history(&leader));
    standby.call("GET", "/readyz").is(200);
    standby.call("GET", "/readyz?leader=true").is(503);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_postgres_standby_does_not_take_unheard_workers_for_down() {
    let site = Site::new(&format!("{SERVICE}{}", racks(&[("r1", "n[1-2]")])));
    let (leader, standby) = (site.server(), site.server());
    leader.submit("a", &(workers("a", 2) + "max_per_node = 1"));
    let workers_up = |server: &Server| {
        let detail = site.sandbox.run(&format!("status a --server {}", server.url)).exits(0).stdout;
        detail.lines().find_map(|line| line.strip_prefix("Workers up: ")).unwrap().to_owned()
    };
    for (agents, (node, shown)) in (1..).zip([("n1", "1 of 2, 1 unknown"), ("n2", "unknown, of 2")])
    {
        leader.beat(node, "running");
        standby.until("/v1/topologies/a", |it| it["workers_unheard"] == agents);
        assert_eq!([workers_up(&leader), workers_up(&standby)], ["2 of 2", shown]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_dashboard_shows_the_cluster_while_postgres_is_away() {
    let site = Site::new(&racks(&[("r1", "n[1-2]")]));
    let server = site.server();
    server.submit("a", &workers("a", 1));
    drop(site.database);
    server.until("/v1/status", |status| status["trouble"].is_string());
    for view in ["racks", "node&name=n1", "topology&name=a"] {
        let page = server.call("GET", &format!("/dashboard?view={view}")).is(200).text;
        assert!(page.contains("The service is in trouble"), "{page}");
    }
    server.call("GET", "/dashboard?view=events").is(503);
}

#[rstest]
#[case::killed(Signal::KILL, 2)]
#[case::stopped(Signal::TERM, 6)]
#[ignore = "needs PostgreSQL"]
fn a_postgres_leader_is_replaced_with_nothing_lost(#[case] signal: Signal, #[case] times: u32) {
    let (site, mut writers) = (Site::new(&writers::cluster()), Writers::new());
    let mut leader = site.server();
    for _ in 0..times {
        let standby = site.server();
        writers.run_until(&leader, || replace(&leader, signal, &standby));
        writers.check(&standby);
        leader = standby;
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_frozen_postgres_leader_is_replaced_and_then_commits_nothing() {
    let (site, mut writers) = (Site::new(&writers::cluster()), Writers::new());
    let (mut leader, mut standby) = (site.server(), site.server());
    for _ in 0..2 {
        let before_thaw = writers.run_until(&leader, || {
            replace(&leader, Signal::STOP, &standby);
            let held = (standby.settled()["revision"].take(), history(&standby));
            leader.signal(Signal::CONT);
            held
        });
        (leader, standby) = (standby, leader);
        assert_follows(&standby, &leader);
        assert_eq!((leader.settled()["revision"].take(), history(&leader)), before_thaw);
        writers.check(&leader);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sigterm_frees_the_postgres_lease() {
    let site = Site::new(&racks(&[("r1", "n1")]));
    assert_eq!(site.server().stop().code(), Some(0));
    assert_eq!(site.server().get("/v1/status")["leads"], true);
}

/// The lease outlasts `lost_after`, so every agent's last heartbeat is too old by the takeover.
#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_stay_alive_and_revisions_never_fall_across_a_postgres_failover() {
    let policy = "[service]\nheartbeat_every = 1\nlost_after = 4\n";
    let site = Site::new(&format!("{policy}{}", racks(&[("r1", "n[1-4]")])));
    let (leader, standby) = (site.server(), site.server());
    let report_all = |server: &Server| {
        ["n1", "n2", "n3"].map(|node| {
            server.beat(node, "running");
            server.assignments(node)
        })
    };
    leader.submit("a", &workers("a", 13));
    let before = eventually(|| {
        let (assignments, status) = (report_all(&leader), leader.get("/v1/status"));
        if status["nodes"]["with_agents"] == 3 { Ok(assignments) } else { Err(status.to_string()) }
    });

    replace(&leader, Signal::KILL, &standby);
    // Once a new agent has been noticed, the silence of the others has been weighed too.
    standby.beat("n4", "running");
    let status =
        standby.until("/v1/status", |it| it["nodes"]["with_agents"] == 4 && it["settled"] == true);
    assert_eq!(status["nodes"]["active"], 4, "{status}");
    assert_eq!(
        (&status["nodes"]["excluded"], &status["repair_paused"]),
        (&json!(0), &json!(false))
    );
    let revision = |assignments: &Value| assignments["revision"].as_u64().unwrap();
    let after = report_all(&standby);
    for (before, after) in before.iter().zip(&after) {
        assert_eq!(after["workers"], before["workers"]);
        assert!(revision(after) >= revision(before), "{before} became {after}");
    }
    standby.call("DELETE", "/v1/topologies/a").is(200);
    for (before, after) in after.iter().zip(&report_all(&standby)) {
        assert!(revision(after) > revision(before), "{before} became {after}");
    }
    assert!(standby.events("node_lost").is_empty() && standby.events("node_silent").is_empty());
}
