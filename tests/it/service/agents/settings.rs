//! An agent's arguments, configuration file and folder.

use rstest::rstest;
use rustix::process::Signal;
use serde_json::json;

use super::node::{IDLE, Node};
use super::stand_in::{StandIn, worker};
use super::supervision::one_worker;
use crate::support::Sandbox;

#[test]
fn a_file_gives_the_settings_and_arguments_override_it() {
    let service = StandIn::start(&[worker(6700, 5)]);
    let mut node = Node::with("--config etc/agent.toml", &format!("echo \"[$1]\"; {IDLE}"));
    let file = format!(
        "node = 'other'\ndata = 'state'\nservers = ['{}']\nports = [6700, '6702-6703']
         command = ['sh', 'worker.sh', ' $HOME; x ']\nsettle = '100ms'\nstop_workers = true",
        service.url
    );
    node.folder.write("etc/agent.toml", file);
    node.run("--node n1");
    assert_eq!(service.hears_of(&["6700 5 running 0"])["ports"], json!([6700, 6702, 6703]));
    node.finds("etc/state/logs/6700.log", "[ $HOME; x ]");
    node.end_agent(Signal::INT);
    assert_eq!(node.processes(), [0; 0]);
}

#[test]
fn the_node_is_named_after_the_host() {
    let (service, host) = (StandIn::start(&[]), sysinfo::System::host_name().unwrap());
    service.give(json!({"node": host, "revision": 8, "workers": []}));
    let mut node = Node::with(&format!("--data data --server {}", service.url), IDLE);
    node.run_again();
    service.hears(|heartbeat| heartbeat["revision"] == 8);
}

#[rstest]
#[case::no_command("--data d", "", "give the worker's command after `--`")]
#[case::no_folder("-- true", "", "with --data")]
#[case::falling_ports("--ports 6703-6700", "", "`6703-6700` is not a port or a rising range")]
#[case::too_many_ports("--ports 1-65535", "", "slots")]
#[case::no_duration("--grace soon", "", "`soon` is not a duration")]
#[case::misspelt_key("--config a.toml", "\ngrase = 3", "did you mean `grace`?")]
#[case::port_zero("--config a.toml", "\nports = [0]", "a.toml:2:9")]
#[case::a_command_line("--config a.toml", "command = 'java -jar w.jar'", "no shell splits it")]
#[case::an_empty_command("--config a.toml", "command = []", "takes a list of the program")]
fn bad_settings_are_refused(#[case] arguments: &str, #[case] file: &str, #[case] message: &str) {
    let (service, folder) = (StandIn::start(&[]), Sandbox::new());
    let arguments = format!("agent --server {} {arguments}", service.url);
    folder.write("a.toml", file).run(&arguments).exits(2).says(message);
}

#[test]
fn a_folder_that_is_in_use_another_nodes_or_damaged_is_refused() {
    let (service, mut node) = one_worker("", IDLE);
    service.hears_of(&["6700 5 running 0"]);
    let agent = |name| format!("agent --node {name} --data data --server {} -- true", service.url);
    node.folder.run(&agent("n1")).exits(1).says("another agent is using `data`");
    node.end_agent(Signal::TERM);
    node.folder.run(&agent("n2")).exits(1).says("assignments of node `n1`, not `n2`");
    node.folder.write("data/assignments.json", "{");
    node.folder.run(&agent("n1")).exits(1).says("is damaged").says("--new-service");
    assert_eq!(node.processes(), node.has_started(1));
}
