//! The commands that change nothing.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rstest::rstest;
use serde_json::{Value, json};

use super::{CLUSTER, Operator, Server, column, running, spouts};

/// The same question, asked of files that hold what the service does.
fn on_files(lab: &Operator, question: &str, paths: &str) -> String {
    lab.write("now.json", &lab.run("placement --format json").exits(0).stdout);
    format!("{question} --cluster racks.toml {paths} --from now.json")
}

#[test]
fn status_shows_the_service_and_one_topology() {
    let lab = running("");
    let glance =
        ["Cluster: lab", "Nodes: 4 active", "1 placed", "words default placed 29 4 1 of 1"];
    lab.prints("status", 0, &glance);
    let worker = format!("{} 6700 assigned count[0-1] read[0-1]", lab.home());
    lab.prints("status words", 0, &["words is placed", "count=2 read=2", &worker]);
    assert_eq!(lab.json("status --owner nobody", 0)["topologies"], json!([]));
}

#[test]
fn status_shows_a_rejected_cluster_file() {
    let lab = running("");
    lab.write("racks.toml", &CLUSTER.replace("slots", "solts"));
    lab.comes_to_print("status", "solts");
    lab.prints("status", 0, &["the last good one is in force", "Nodes: 4 active"]);
}

#[rstest]
#[case::topology("status wrods")]
#[case::explanation("explain wrods")]
#[case::scale("scale wrods count=1")]
#[case::node("nodes e/9")]
#[case::rack("nodes --rack eats")]
#[case::place("drain eats")]
#[case::planned_place("plan --cordon eats")]
#[case::plan("apply 99")]
#[case::rollout("rollout show 99")]
fn an_unknown_name_gives_2(#[case] arguments: &str) {
    let name = arguments.split(' ').find(|word| ["wrods", "e/9", "eats", "99"].contains(word));
    assert_eq!(running("").run(arguments).exits(2).says(name.unwrap()).stdout, "");
}

#[test]
fn the_placement_is_one_that_the_file_commands_read() {
    let lab = running("");
    lab.prints("placement --workers", 0, &["words placed 4 1 1", "count[0-1] read[0-1]"]);
    let rescheduled = lab.json(&on_files(&lab, "schedule", "words.toml"), 0);
    assert_eq!(rescheduled["plan"]["waves"], json!([]));
}

#[test]
fn nodes_are_listed_over_several_pages() {
    let more = "[[racks]]\nname = 'big'\n\
        nodes = [{ hosts = 'b[0001-2100]', cpu = 10, memory_mb = 10, slots = 1 }]";
    let lab = running(more);
    assert_eq!(column(&lab.json("nodes", 0)["nodes"], "name").len(), 2104);
    assert_eq!(column(&lab.json("nodes --rack west", 0)["nodes"], "name"), ["w1", "w2"]);
    let node = ["active none 1 of 4 200 of 400 512 of 4096", "words 6700 assigned"];
    lab.prints(&format!("nodes {}", lab.home()), 0, &node);
}

#[rstest]
#[case::placed("words", 0)]
#[case::with_traffic("apart", 0)]
#[case::waiting("whole", 3)]
fn explain_says_what_it_says_on_files(#[case] name: &str, #[case] code: i32) {
    let lab = running("");
    let apart = super::WORDS.replace("\"words\"", "'apart'\none_component_per_worker = true");
    lab.write("apart.toml", &apart).run("submit apart.toml whole.toml --wait").exits(3);
    let question = format!("explain {name}");
    let expected = lab.run(&on_files(&lab, &question, "words.toml apart.toml whole.toml"));
    assert_eq!(lab.run(&question).exits(code).stdout, expected.exits(code).stdout);
    assert_eq!(lab.json(&question, code)["topology"], name);
}

#[test]
fn explain_names_the_policy_that_holds_a_topology() {
    let lab = running("[[owners]]\nname = 'guests'\nlimit = { cpu = 0.25 }");
    for name in ["first", "second"] {
        lab.write(
            &format!("guests/{name}.toml"),
            &format!("owner = 'guests'\n{}", spouts(name, 1, 300)),
        );
    }
    lab.run("submit guests --wait").exits(3);
    let reason = lab.json("status second", 0)["reason"].as_str().unwrap().to_owned();
    lab.prints("explain second", 3, &[&format!("Why: {reason}"), "raise the `limit`"]);
}

#[test]
fn shares_are_those_on_files() {
    let lab = running("");
    let expected = lab.json(&on_files(&lab, "shares", "words.toml"), 0);
    assert_eq!(lab.json("shares", 0), json!({ "owners": expected["owners"] }));
    lab.prints("shares", 0, &["Fair share", "12.5%"]);
}

#[test]
fn the_history_says_who_did_what_and_why() {
    let lab = running("");
    lab.run("kill words --why done&dusted").exits(0);
    let events = lab.json("events --subject words", 0);
    assert_eq!(column(&events["events"], "kind"), ["submitted", "placed", "killed"]);
    lab.prints("events --kind killed", 0, &["local killed words", "(why: done&dusted)"]);
    assert_eq!(
        column(&lab.json("events --subject words --limit 1", 0)["events"], "kind"),
        ["killed"]
    );
    assert_eq!(lab.json("rounds", 0)["rounds"][0]["details"]["started"], 1);
    lab.prints("rounds", 0, &["changed 1 topology"]);
}

#[test]
fn events_line_up_after_a_long_name() {
    let lab = running("");
    lab.write("long.toml", "name = 'a-topology-with-a-long-name'\nspouts = [{ id = 's' }]");
    lab.run("submit long.toml --wait").exits(0);
    let printed = lab.run("events --kind placed").exits(0).stdout;
    let columns: Vec<_> = printed.lines().map(|line| line.find("placed in").unwrap()).collect();
    assert_eq!(columns, [columns[0]; 2], "{printed}");
}

#[test]
fn following_outlives_a_restart_and_ends_with_its_reader() {
    let lab = running("");
    let mut follower = Command::new(env!("CARGO_BIN_EXE_rackwise"))
        .args(["events", "--follow", "--subject", "words", "--format", "json"])
        .args(["--server", &lab.server.url])
        .env_remove("RACKWISE_TOKEN")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut kinds = lines.map(|line| line.unwrap().parse::<Value>().unwrap()["kind"].take());
    let past: Vec<_> = kinds.by_ref().take(2).collect();
    let Operator { server, sandbox } = lab;
    let address = server.address().to_owned();
    drop(server);
    let server =
        Server::start(&sandbox, &format!("--cluster racks.toml --data data --listen {address}"));
    let lab = Operator { server, sandbox };
    lab.run("pin words").exits(0);
    let new = kinds.next();
    drop(kinds);
    lab.run("unpin words").exits(0);
    assert!(follower.wait().unwrap().success());
    assert_eq!(json!([past, new]), json!([["submitted", "placed"], "pinned"]));
}
