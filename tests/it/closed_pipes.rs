//! A reader that stops early, as `head` does, changes no exit status and brings no message.

use std::io::{self, BufRead, BufReader, PipeWriter, Read};
use std::process::{Command, Stdio};

use rstest::rstest;

use crate::service::{Server, eventually, racks, workers};
use crate::support::Sandbox;

fn files() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", racks(&[("r", "n[1-2]")])).write("t.toml", workers("t", 2));
    sandbox.write("huge.toml", workers("huge", 99)).write("hosts.map", "n1 /r\n");
    let template = "topology = 't.toml'\nruntime = '1s'\nrepeat = { times = 500, period = '2s' }";
    sandbox.write("work.toml", format!("duration = '1h'\n[[templates]]\n{template}"));
    sandbox
}

fn command(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwise"));
    command.args(arguments.split(' ')).current_dir(sandbox.path("")).env_remove("RUST_LOG");
    command
}

fn closed() -> PipeWriter {
    io::pipe().unwrap().1
}

#[track_caller]
fn assert_quiet(sandbox: &Sandbox, arguments: &str, code: i32) {
    let output = command(sandbox, arguments).stdout(closed()).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{arguments}: {said}");
    assert!(!said.to_lowercase().contains("pipe"), "{arguments}: {said}");
    let mut logging = command(sandbox, &format!("-vv {arguments}"));
    let status = logging.stdout(closed()).stderr(closed()).status().unwrap();
    assert_eq!(status.code(), Some(code), "{arguments}");
}

#[rstest]
#[case::help("--help", 0)]
#[case::help_of_a_command("help schedule", 0)]
#[case::version("--version", 0)]
#[case::bad_usage("schedule --wrong", 2)]
#[case::bad_input("validate absent.toml", 2)]
#[case::completions("completions zsh", 0)]
#[case::man("man", 0)]
#[case::schema("schema topology", 0)]
#[case::init("init new", 0)]
#[case::import("import racks hosts.map --cpu 100 --memory 1g --slots 1", 0)]
#[case::graph("graph t.toml", 0)]
#[case::cluster("cluster --cluster racks.toml", 0)]
#[case::unplaced("schedule --cluster racks.toml huge.toml", 3)]
#[case::json("schedule --cluster racks.toml t.toml --format json", 0)]
#[case::saved_to_the_pipe("schedule --cluster racks.toml t.toml --out /dev/stdout", 0)]
#[case::explain("explain t --cluster racks.toml t.toml", 0)]
#[case::what_if("what-if --cluster racks.toml t.toml --lose n1", 0)]
#[case::json_events("simulate --cluster racks.toml work.toml --events /dev/stdout", 0)]
fn on_files(#[case] arguments: &str, #[case] code: i32) {
    assert_quiet(&files(), arguments, code);
}

#[test]
fn on_a_service() {
    let sandbox = files();
    let server = Server::again(&sandbox);
    for arguments in
        ["submit t.toml --wait", "status t --source", "placement", "graph t", "events --follow"]
    {
        assert_quiet(&sandbox, &format!("{arguments} --server {}", server.url), 0);
    }
}

#[test]
fn following_ends_with_its_reader_even_if_nothing_more_happens() {
    let sandbox = files();
    let server = Server::again(&sandbox);
    server.submit("t", &workers("t", 1));
    let mut follow =
        command(&sandbox, &format!("events -f --limit 1 --kind submitted --server {}", server.url));
    let mut child = follow.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.contains("submitted"), "{first}");
    let status = eventually(|| child.try_wait().unwrap().ok_or("it still runs".to_owned()));
    let mut said = String::new();
    child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
    assert_eq!((status.code(), &*said), (Some(0), ""));
}
