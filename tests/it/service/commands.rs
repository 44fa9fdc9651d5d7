//! The commands that operate a service, through the binary and against a real one.

mod changes;
mod looking;
mod topologies;

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::{Server, eventually};
use crate::support::{Run, Sandbox};

const CLUSTER: &str = r#"
name = "lab"
[[racks]]
name = "east"
nodes = [{ hosts = "e[1-2]", cpu = 400, memory_mb = 4096, slots = 4 }]
[[racks]]
name = "west"
nodes = [{ hosts = "w[1-2]", cpu = 400, memory_mb = 4096, slots = 4 }]
"#;

const WORDS: &str = r#"# Counts words.
name = "words"
ackers = 0
spouts = [{ id = "read", parallelism = 2, cpu = 50 }]
bolts = [{ id = "count", parallelism = 2, tasks = 4, cpu = 50 }]
streams = [{ from = "read", to = "count" }]
"#;

/// A topology of one spout.
fn spouts(name: &str, parallelism: u32, cpu: u32) -> String {
    let spout = format!("{{ id = 's', parallelism = {parallelism}, cpu = {cpu} }}");
    format!("name = '{name}'\nackers = 0\nspouts = [{spout}]\n")
}

/// A service on [`CLUSTER`] and these further tables, with `words` placed. `whole.toml` needs
/// every node to itself.
fn running(tables: &str) -> Operator {
    let sandbox = Sandbox::new();
    let operator =
        Operator { server: Server::on(&sandbox, &format!("{CLUSTER}{tables}")), sandbox };
    operator.write("words.toml", WORDS).write("whole.toml", &spouts("whole", 4, 400));
    operator.run("submit words.toml --wait").exits(0);
    operator
}

struct Operator {
    server: Server,
    sandbox: Sandbox,
}

impl Operator {
    fn write(&self, file: &str, text: &str) -> &Self {
        self.sandbox.write(file, text);
        self
    }

    fn run(&self, arguments: &str) -> Run {
        let mut command = self.sandbox.command(arguments);
        command.env("RACKWISE_SERVER", &self.server.url).env_remove("RACKWISE_TOKEN");
        Run::of(command.timeout(Duration::from_secs(60)))
    }

    #[track_caller]
    fn json(&self, arguments: &str, code: i32) -> Value {
        self.run(&format!("{arguments} --format json")).exits(code).json()
    }

    /// Asserts what a table holds, whatever the width of its columns.
    #[track_caller]
    fn prints(&self, arguments: &str, code: i32, texts: &[&str]) {
        let printed = self.run(arguments).exits(code).stdout;
        let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
        texts.iter().for_each(|text| assert!(words.contains(text), "no {text:?} in:\n{printed}"));
    }

    /// Waits until a command's table holds some text.
    #[track_caller]
    fn comes_to_print(&self, arguments: &str, text: &str) {
        eventually(|| match self.run(arguments) {
            run if run.stdout.contains(text) => Ok(()),
            run => Err(format!("no {text:?} in {run:?}")),
        });
    }

    fn names(&self) -> Vec<String> {
        column(&self.json("status", 0)["topologies"], "name")
    }

    fn nodes_of(&self, name: &str) -> BTreeSet<String> {
        column(&self.json(&format!("status {name}"), 0)["workers"], "node").into_iter().collect()
    }

    /// The one node that `words` starts on.
    fn home(&self) -> String {
        self.nodes_of("words").pop_first().unwrap()
    }
}

fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}
