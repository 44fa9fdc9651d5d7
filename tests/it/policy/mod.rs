//! The sharing policy as the commands show it.

mod answers;
mod cells;
mod plans;
mod state;

use serde_json::Value;

use crate::support::{Run, Sandbox};

const CLASSES: &str =
    "classes = [{ name = 'urgent', priority = 0 }, { name = 'default', priority = 1 }]";
/// One start at once, and one more every ten seconds.
const RATE: &str = "scheduling.limits.rate = { per_second = 0.1, burst = 1 }";

/// One node of 400 CPU points, under a policy.
fn site(policy: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    set_policy(&sandbox, policy);
    sandbox
}

fn set_policy(sandbox: &Sandbox, policy: &str) {
    sandbox.write("c.toml", format!("{policy}\n{}", rack("r", "")));
}

/// A rack of one node, `{name}1`.
fn rack(name: &str, keys: &str) -> String {
    format!(
        "[[racks]]\nname = '{name}'\n{keys}\n\
         [[racks.nodes]]\nhosts = '{name}1'\ncpu = 400\nmemory_mb = 65536\nslots = 16\n"
    )
}

/// A topology of one executor.
fn submit(sandbox: &Sandbox, name: &str, cpu: u32, keys: &str) {
    let text = format!("name = '{name}'\nackers = 0\n{keys}\n[[spouts]]\nid = 's'\ncpu = {cpu}");
    sandbox.write(&format!("t/{name}.toml"), text);
}

/// Runs a command on the site's files.
fn run(sandbox: &Sandbox, command: &str) -> Run {
    sandbox.run(&format!("{command} --cluster c.toml t"))
}

fn json(sandbox: &Sandbox, command: &str, code: i32) -> Value {
    run(sandbox, &format!("{command} --format json")).exits(code).json()
}

/// `old` fills the node in `p.json`, and `new`, of a higher class, has just been submitted.
fn about_to_evict() -> Sandbox {
    let sandbox = site(CLASSES);
    submit(&sandbox, "old", 400, "owner = 'a'");
    run(&sandbox, "schedule --out p.json").exits(0);
    submit(&sandbox, "new", 100, "owner = 'b'\nclass = 'urgent'");
    sandbox
}

#[track_caller]
fn assert_prints(run: &Run, text: &str) {
    assert!(run.stdout.contains(text), "no {text:?} in:\n{}", run.stdout);
}
