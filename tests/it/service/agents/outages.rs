//! What workers live through: the loss of the service, of the agent and of the machine.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rstest::rstest;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::node::{IDLE, Node, kill_group};
use super::stand_in::{Manner, StandIn, worker};
use super::supervision::{LINGERS, one_worker};

fn one_running(options: &str, script: &str) -> (StandIn, Node) {
    let (service, node) = one_worker(options, script);
    service.hears_of(&["6700 5 running 0"]);
    node.has_started(1);
    (service, node)
}

#[rstest]
#[case::away(Manner::HangsUp)]
#[case::frozen(Manner::Frozen)]
fn workers_are_supervised_without_the_service(#[case] manner: Manner) {
    let (service, node) = one_running("", IDLE);
    service.behave(manner);
    node.logs("heartbeats are not getting through");
    kill_group(node.has_processes(1)[0]);
    node.has_started(2);
    service.behave(Manner::Answers);
    service.hears_of(&["6700 5 running 1"]);
}

#[rstest]
#[case::heartbeating(100)]
#[case::only_polling(3_600_000)]
fn a_frozen_server_is_given_up_for_the_next(#[case] heartbeat_every: u64) {
    let (first, second) = (StandIn::start(&[worker(6700, 5)]), StandIn::start(&[]));
    first.ask_for_heartbeats_every(heartbeat_every);
    second.assign(6, &[worker(6700, 5), worker(6701, 6)]);
    let node = Node::start("n1", &format!("{},{}", first.url, second.url), "", IDLE);
    node.logs("running");
    first.behave(Manner::Frozen);
    second.hears_of(&["6700 5 running 0", "6701 6 running 0"]);
    node.has_started(2);
}

#[rstest]
#[case::terminated(Signal::TERM, Some(0))]
#[case::killed(Signal::KILL, None)]
fn a_restarted_agent_adopts_its_workers(#[case] signal: Signal, #[case] code: Option<i32>) {
    let (service, mut node) = one_running("", "exec sleep 600 < /dev/null");
    assert_eq!(node.end_agent(signal).code(), code);
    node.run_again();
    service.lets_time_pass();
    service.hears_of(&["6700 5 running 0"]);
    assert_eq!(node.processes(), node.has_started(1));

    service.assign(6, &[]);
    service.hears_of(&[]);
    assert_eq!(node.processes(), [0; 0]);
}

#[test]
fn an_adopted_worker_is_restarted_without_the_service() {
    let (service, mut node) = one_running("", IDLE);
    node.end_agent(Signal::KILL);
    service.behave(Manner::HangsUp);
    node.run_again();
    node.logs("adopted");
    kill_group(node.starts()[0]);
    node.has_started(2);
}

#[test]
fn a_restarted_agent_finishes_a_stop() {
    let (service, mut node) = one_running("--ready-file --grace 10m", LINGERS);
    service.assign(6, &[]);
    node.finds("told", "told");
    node.end_agent(Signal::KILL);
    node.run_again();
    service.lets_time_pass();
    service.hears_of(&["6700 5 stopping 0"]);
    node.folder.write("go", "");
    service.hears_of(&[]);
}

/// The record is put back as it is between the start of the process and the saving of its id.
#[rstest]
#[case::by_its_mark("exec sleep 600 < /dev/null")]
#[case::by_its_lock("unset RACKWISE_RUN; exec sleep 600")]
fn a_worker_whose_id_was_never_saved_is_found(#[case] script: &str) {
    let (service, mut node) = one_running("", script);
    node.end_agent(Signal::KILL);
    node.edit_record(|record| {
        (record["state"], record["has_run"]) = (json!("starting"), json!(false));
        record["trace"]["leader"] = Value::Null;
    });
    node.run_again();
    service.lets_time_pass();
    service.hears_of(&["6700 5 running 0"]);
    assert_eq!(node.processes(), node.has_started(1));
    kill_group(node.starts()[0]);
    service.hears_of(&["6700 5 running 1"]);
}

#[test]
fn a_process_that_has_a_dead_workers_id_is_left_alone() {
    let (service, mut node) = one_running("", IDLE);
    node.power_off();
    let mut stranger = Command::new("sleep").arg("120").process_group(0).spawn().unwrap();
    node.edit_record(|record| {
        record["trace"]["leader"] = json!({"pid": stranger.id(), "started": 1})
    });
    node.run_again();
    service.hears_of(&["6700 5 running 1"]);
    service.assign(6, &[]);
    service.hears_of(&[]);
    let ended = stranger.try_wait().unwrap();
    stranger.kill().unwrap();
    stranger.wait().unwrap();
    assert_eq!(ended, None);
}

#[test]
fn after_a_reboot_only_what_the_service_confirms_is_started() {
    let (service, mut node) = one_running("", IDLE);
    service.assign(6, &[worker(6700, 5), worker(6701, 6)]);
    service.hears_of(&["6700 5 running 0", "6701 6 running 0"]);
    node.power_off();
    node.edit_record(|record| record["trace"]["boot"] = json!("an earlier boot"));
    service.assign(1, &[]);
    node.run_again();
    service.lets_time_pass();
    assert_eq!(node.starts().len(), 2);

    service.assign(7, &[worker(6700, 5)]);
    service.hears_of(&["6700 5 running 0"]);
    assert_eq!(node.processes(), node.has_started(3)[2..]);
}

#[test]
fn stop_workers_stops_them_until_the_agent_is_back() {
    let (service, mut node) = one_running("--stop-workers", IDLE);
    assert!(node.end_agent(Signal::TERM).success());
    assert_eq!(node.processes(), [0; 0]);
    node.run_again();
    node.has_started(2);
    service.lets_time_pass();
    service.hears_of(&["6700 5 running 0"]);
}

#[rstest]
#[case::older(json!({"node": "n1", "revision": 4, "workers": []}), "older than the 5 held")]
#[case::another_nodes(json!({"node": "n2", "revision": 9, "workers": []}), "another node, `n2`")]
#[case::a_port_twice(
    json!({"node": "n1", "revision": 9, "workers": [worker(1, 9), worker(1, 8)]}),
    "two workers on port 1"
)]
fn unsound_assignments_are_refused(#[case] assignments: Value, #[case] message: &str) {
    let (service, node) = one_running("", IDLE);
    service.give(assignments);
    node.logs(message);
    service.lets_time_pass();
    assert_eq!(service.hears_of(&["6700 5 running 0"])["revision"], 5);
}

#[test]
fn a_new_service_is_obeyed_only_with_the_flag_and_only_once() {
    let (service, mut node) = one_running("", IDLE);
    node.end_agent(Signal::KILL);
    service.assign(2, &[worker(6701, 2)]);
    node.run_again();
    node.logs("once with --new-service");
    assert_eq!(node.processes(), node.has_started(1));

    node.end_agent(Signal::TERM);
    node.run("--new-service -- sh worker.sh");
    assert_eq!(service.hears_of(&["6701 2 running 0"])["revision"], 2);
    service.assign(1, &[]);
    node.logs("older than the 2 held");
}

#[test]
fn a_new_service_restarts_a_worker_whose_launch_matches_by_chance() {
    let (service, mut node) = one_running("", &format!("cat; {IDLE}"));
    node.end_agent(Signal::TERM);
    let mut other = worker(6700, 5);
    other["executors"] = json!({"count": [3]});
    service.assign(5, &[other]);
    node.run("--new-service -- sh worker.sh");
    node.finds("data/logs/6700.log", r#"{"count":[3]}"#);
    assert_eq!(node.processes(), node.has_started(2)[1..]);
}

#[test]
fn an_agent_that_is_killed_again_and_again_starts_no_worker_twice() {
    let workers: Vec<_> = (6700..6740).map(|port| worker(port, 5)).collect();
    let service = StandIn::start(&workers);
    let mut node = Node::start("n1", &service.url, "", IDLE);
    // Each kill comes just after a start, while others are under way.
    for _ in 0..40 {
        let seen @ ..40 = node.starts().len() else { break };
        let deadline = Instant::now() + Duration::from_secs(1);
        while node.starts().len() == seen && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(200));
        }
        node.end_agent(Signal::KILL);
        node.run_again();
    }
    service.lets_time_pass();
    let expected: Vec<_> = (6700..6740).map(|port| format!("{port} 5 running 0")).collect();
    service.hears_of(&expected.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((node.starts().len(), node.processes().len()), (40, 40));
}
