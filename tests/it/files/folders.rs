use rackwise::files::{read_cluster_and_topologies, read_topologies};

use super::{SPOUT, rack, topology};
use crate::support::Sandbox;

fn named(name: &str) -> String {
    format!("name = '{name}'\n{SPOUT}")
}

#[test]
fn a_folder_gives_its_topologies_in_order_and_each_once() {
    let sandbox = Sandbox::new();
    sandbox.write("in/b.TOML", named("b")).write("in/a.toml", named("a"));
    sandbox.write("in/team/c.toml", named("c")).write("in/racks.toml", rack("r", "'h'", ""));
    for skipped in [".a.toml", "a.toml~", "#a.toml#", "a.toml.bak", ".git/a.toml", "README.md"] {
        sandbox.write(&format!("in/{skipped}"), "not TOML");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(sandbox.path("in"), sandbox.path("in/team/loop")).unwrap();
    let paths = ["in/team/../b.TOML", "in"].map(|path| sandbox.path(path));
    let loaded = read_cluster_and_topologies(sandbox.path("in/racks.toml"), &paths).unwrap();
    assert_eq!(Vec::from_iter(loaded.value.1.iter().map(|each| each.name())), ["a", "b", "c"]);
    assert!(loaded.warnings.is_empty());
}

#[test]
fn a_name_used_in_two_files_shows_both() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", named("same")).write("b.toml", named("same"));
    sandbox.run("validate .").exits(2).says("topology `same`").says("a.toml:1").says("b.toml:1");
}

#[test]
fn a_folder_without_topologies_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.toml.txt", named("a"));
    sandbox.run("validate in").exits(2).says("holds no topology file").says("a.toml.txt");
    sandbox.run("validate inn").exits(2).says("cannot read `inn`");
}

#[test]
fn executors_are_limited_over_all_files() {
    let sandbox = Sandbox::new();
    let large = topology("", "parallelism = 3000000");
    sandbox.write("a.toml", &large).write("b.toml", large.replace("'t'", "'u'"));
    sandbox.run("validate .").exits(2).says("too many executors in all the files: 6000000");
}

#[test]
fn a_file_of_the_wrong_kind_is_named_as_such() {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", rack("r", "'h'", ""));
    let report = read_topologies(&[sandbox.path("racks.toml")]).unwrap_err();
    assert_eq!(report.errors(), 1);
    assert!(report.to_string().contains("this is a cluster file"), "{report}");
}

#[test]
fn validate_checks_token_files_and_agents_settings() {
    let sandbox = Sandbox::new();
    sandbox.write("agent.toml", "data = 'here'\ncommand = ['worker']");
    sandbox.run("token add root --role admin --tokens tokens.toml").exits(0);
    let listed = sandbox.run("validate .").exits(0).stdout;
    assert!(listed.contains("agent.toml: an agent's settings"), "{listed}");
    assert!(listed.contains("tokens.toml: 1 token"), "{listed}");

    sandbox.write("agent.toml", "command = ['worker']\ngrase = 5");
    sandbox.write("tokens.toml", sandbox.read("tokens.toml").replace("admin", "admni"));
    sandbox.run("validate .").exits(2).says("did you mean `grace`?").says("admni");
}
