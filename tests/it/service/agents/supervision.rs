//! How an agent starts, watches and stops workers.

use rstest::rstest;
use serde_json::{Value, json};

use super::node::{IDLE, Node, kill_group, until};
use super::stand_in::{StandIn, worker};

/// On SIGTERM it says so, and exits once the file `go` exists.
pub const LINGERS: &str = "trap 'echo told > told; until [ -e go ]; do sleep 0.05; done; exit' TERM
    touch $RACKWISE_READY; while :; do sleep 0.05; done";

/// A service that assigns one worker, on port 6700 at launch 5, and the agent that is to run it.
pub fn one_worker(options: &str, script: &str) -> (StandIn, Node) {
    let service = StandIn::start(&[worker(6700, 5)]);
    let node = Node::start("n1", &service.url, options, script);
    (service, node)
}

#[test]
fn a_worker_gets_its_assignment_twice_over_and_no_token() {
    let (_service, node) =
        one_worker("", &format!("cat; cat $RACKWISE_ASSIGNMENT; env; echo done >&2; {IDLE}"));
    let log = node.finds("data/logs/6700.log", "\ndone\n");
    let given: Vec<Value> = log.lines().take(2).flat_map(serde_json::from_str).collect();
    assert_eq!(given, [worker(6700, 5), worker(6700, 5)]);
    assert!(!log.contains("for-the-agent-alone"));
}

#[test]
fn a_worker_restarts_only_when_its_launch_changes() {
    let (service, node) = one_worker("", IDLE);
    service.hears_of(&["6700 5 running 0"]);
    let first = node.has_started(1)[0];
    let mut resized = worker(6700, 5);
    resized["cpu"] = json!(50.0);
    service.assign(6, &[resized, worker(6701, 6)]);
    service.hears_of(&["6700 5 running 0", "6701 6 running 0"]);
    assert!(node.has_processes(2).contains(&first));

    service.assign(7, &[worker(6700, 7), worker(6701, 6)]);
    assert_eq!(service.hears_of(&["6700 7 running 0", "6701 6 running 0"])["revision"], 7);
    assert!(!node.has_processes(2).contains(&first));
    node.has_started(3);
}

#[test]
fn a_worker_is_starting_until_it_creates_its_ready_file_and_is_then_reported_at_once() {
    let script = format!("until [ -e go ]; do sleep 0.05; done; touch $RACKWISE_READY; {IDLE}");
    let (service, node) = one_worker("--ready-file", &script);
    node.has_started(1);
    service.lets_time_pass();
    service.hears_of(&["6700 5 starting 0"]);
    service.ask_for_heartbeats_every(3_600_000);
    node.folder.write("go", "");
    service.hears_of(&["6700 5 running 0"]);
    service.assign(6, &[]);
    service.hears_of(&[]);
}

#[rstest]
#[case::exit("sh worker.sh", "exit status: 3", 1)]
#[case::no_such_program("./absent", "cannot start `./absent`: No such file", 0)]
fn a_failed_launch_is_reported_and_never_retried(
    #[case] command: &str,
    #[case] cause: &str,
    #[case] starts: usize,
) {
    let service = StandIn::start(&[worker(6700, 5)]);
    let arguments = format!("--node n1 --data data --server {} --ready-file", service.url);
    let mut node = Node::with(&arguments, "sleep 600 & exit 3");
    for _ in 0..2 {
        node.run(&format!("-- {command}"));
        service.lets_time_pass();
        let heartbeat = service.hears_of(&["6700 5 failed 0"]);
        assert!(heartbeat["workers"][0]["error"].as_str().unwrap().contains(cause), "{heartbeat}");
        assert_eq!(node.starts().len(), starts);
        node.has_processes(0);
        node.power_off();
    }
}

#[test]
fn a_crash_is_counted_and_the_worker_restarted_without_its_leftovers() {
    let (service, node) = one_worker("", &format!("sleep 600 & {IDLE}"));
    service.hears_of(&["6700 5 running 0"]);
    let (first, before) = (node.has_started(1)[0], node.has_processes(2));
    let first = rustix::process::Pid::from_raw(first).unwrap();
    rustix::process::kill_process(first, rustix::process::Signal::KILL).unwrap();
    let heartbeat = service.hears_of(&["6700 5 running 1"]);
    assert!(heartbeat["workers"][0]["error"].as_str().unwrap().contains("SIGKILL"));
    assert!(node.has_processes(2).iter().all(|pid| !before.contains(pid)));
}

#[test]
fn an_early_exit_after_a_crash_is_another_crash() {
    let (service, node) = one_worker("--ready-file", &format!("touch $RACKWISE_READY; {IDLE}"));
    service.hears_of(&["6700 5 running 0"]);
    node.folder.write("worker.sh", "exit 1");
    kill_group(node.starts()[0]);
    let heartbeat = service.hears(|beat| beat["workers"][0]["crashes"].as_u64() >= Some(3));
    assert_eq!(heartbeat["workers"][0]["state"], "starting");
}

#[rstest]
#[case::same_port(6700)]
#[case::other_port(6701)]
fn a_start_waits_for_the_stop_before_it(#[case] port: u16) {
    let (service, node) = one_worker("--ready-file --grace 10m", LINGERS);
    service.hears_of(&["6700 5 running 0"]);
    service.assign(6, &[worker(port, 6)]);
    node.finds("told", "told");
    service.lets_time_pass();
    service.hears_of(&["6700 5 stopping 0", &format!("{port} 6 starting 0")]);
    assert_eq!(node.starts().len(), 1);
    node.folder.write("go", "");
    service.hears_of(&[&format!("{port} 6 running 0")]);
}

#[rstest]
#[case::the_first_process("trap '' TERM; touch $RACKWISE_READY; exec sleep 600")]
#[case::its_child("(trap '' TERM; touch $RACKWISE_READY; exec sleep 600) & wait")]
fn what_ignores_sigterm_is_killed_after_the_grace(#[case] script: &str) {
    let (service, node) = one_worker("--ready-file --grace 300ms", script);
    service.hears_of(&["6700 5 running 0"]);
    service.assign(6, &[]);
    service.hears_of(&[]);
    assert_eq!(node.processes(), [0; 0]);
}

#[test]
fn heartbeats_carry_the_ports_and_what_the_node_and_each_whole_group_use() {
    let (service, _node) =
        one_worker("--ports 6700-6701,6710", "nice sh -c 'while :; do :; done'; :");
    let heartbeat = service.hears(|beat| {
        let (node, worker) = (&beat["used"], &beat["workers"][0]["used"]);
        node["cpu"].as_f64() > Some(0.5) && worker["cpu"].as_f64() > Some(0.5)
    });
    let memory = |of: &Value| of["used"]["memory_mb"].as_f64().unwrap();
    assert!((0.1..100.0).contains(&memory(&heartbeat["workers"][0])), "{heartbeat}");
    assert!(memory(&heartbeat) > memory(&heartbeat["workers"][0]));
    assert_eq!(heartbeat["ports"], json!([6700, 6701, 6710]));
}

#[test]
fn a_log_is_rotated_under_its_writer() {
    let script =
        format!("printf '%0100000d' 7; until [ -e go ]; do sleep 0.05; done; echo later; {IDLE}");
    let (_service, node) = one_worker("--log-mb 0.01", &script);
    let size = |file| node.folder.path(file).metadata().map(|it| it.len()).ok();
    until("a rotation", || {
        let older = size("data/logs/6700.log.1")?;
        (older == 10_485 && size("data/logs/6700.log")? <= older).then_some(())
    });
    node.folder.write("go", "");
    assert!(!node.finds("data/logs/6700.log", "later").contains('\0'));
}
