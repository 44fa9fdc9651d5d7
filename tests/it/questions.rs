//! `explain` and `what-if`.

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

/// A rack of nodes with 400 CPU, 4,096 MB and 4 slots each.
fn rack(name: &str, hosts: &str, more: &str) -> String {
    format!(
        "[[racks]]\nname = '{name}'\n[[racks.nodes]]\nhosts = '{hosts}'\n\
         cpu = 400\nmemory_mb = 4096\nslots = 4\n{more}\n"
    )
}

fn two_racks() -> String {
    rack("a", "a[1-2]", "") + &rack("b", "b1", "")
}

/// The topology `t`, with no ackers and one spout, `s`.
fn spouts(top: &str, spout: &str) -> String {
    format!("name = 't'\nackers = 0\n{top}\n[[spouts]]\nid = 's'\n{spout}\n")
}

fn sandbox(cluster: &str, topology: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", cluster).write("t/t.toml", topology);
    sandbox
}

fn ask(sandbox: &Sandbox, question: &str) -> Run {
    sandbox.run(&format!("{question} --cluster c.toml t"))
}

fn answer(sandbox: &Sandbox, question: &str, code: i32) -> Value {
    ask(sandbox, &format!("{question} --format json")).exits(code).json()
}

/// `t` runs one executor of 400 CPU on each of these nodes.
fn running_on(cluster: &str, nodes: &[&str]) -> Sandbox {
    let spout = format!("parallelism = {}\ncpu = 400", nodes.len());
    let worker = |(at, node)| json!({"node": node, "port": 6700, "executors": {"s": [at]}});
    let workers: Vec<Value> = nodes.iter().enumerate().map(worker).collect();
    let placement = json!({"topologies": [{"name": "t", "status": "placed", "workers": workers}]});
    let sandbox = sandbox(cluster, &spouts("", &spout));
    sandbox.write("now.json", placement.to_string());
    sandbox
}

#[rstest]
#[case::nodes("", "parallelism = 17\ncpu = 100", "add 2 nodes like a1")]
#[case::parallelism("", "parallelism = 17\ncpu = 100", "lower parallelism of `s` from 17 to 12")]
#[case::cpu("", "parallelism = 17\ncpu = 100", "lower cpu of `s` from 100 to 66")]
#[case::heap_cap("", "parallelism = 24\nheap_mb = 400", "raise max_worker_heap_mb from 768 to 800")]
#[case::worker_rule("one_executor_per_worker = true", "parallelism = 13", "drop one_executor_per")]
#[case::cap("", "parallelism = 4\nmax_per_node = 1", "drop max_per_node of `s`")]
#[case::uncordon("", "parallelism = 4\ncpu = 400", "make 1 node active: c1")]
#[case::taint("", "parallelism = 4\ncpu = 400", "tolerate the taint `gpu`")]
fn a_waiting_topology_gets_the_least_remedy(
    #[case] top: &str,
    #[case] spout: &str,
    #[case] remedy: &str,
) {
    let closed = rack("c", "c[1-2]", "state = 'cordoned'") + &rack("d", "d1", "taints = ['gpu']");
    let run = ask(&sandbox(&(two_racks() + &closed), &spouts(top, spout)), "explain t").exits(3);
    assert!(run.stdout.contains(remedy), "{}", run.stdout);
}

#[test]
fn what_would_not_help_is_not_suggested() {
    let sandbox = sandbox(&two_racks(), &spouts("one_executor_per_worker = true", "cpu = 401"));
    let remedy = json!({"kind": "reduce", "component": "s", "key": "cpu", "from": 401, "to": 400});
    assert_eq!(answer(&sandbox, "explain t", 3)["remedies"], json!([remedy]));
}

#[test]
fn a_placed_topology_is_explained() {
    let topology = spouts("one_component_per_worker = true", "parallelism = 4\ncpu = 150")
        + "[[bolts]]\nid = 'b'\n[[bolts]]\nid = 'c'\n[[streams]]\nfrom = 's'\nto = 'b'\nrate = 1\n\
           [[streams]]\nfrom = 's'\nto = 'c'\nrate = 9";
    let sandbox = sandbox(&(two_racks() + &rack("d", "d1", "taints = ['gpu']")), &topology);
    let answer = answer(&sandbox, "explain t", 0);
    assert_eq!(answer["racks"][0]["nodes"], json!(["a1", "a2"]));
    assert_eq!(answer["fewest_workers"]["set_by"]["rule"], "one_component_per_worker");
    let by_cpu = json!({"kind": "resource", "resource": "cpu", "needed": 620});
    assert_eq!(answer["fewest_nodes"], json!({"at_least": 2, "set_by": by_cpu}));
    assert_eq!(answer["narrowed_by"], json!([{"by": "the taint `gpu`", "nodes": 1}]));
    let stream = &answer["costliest_streams"][0];
    assert_eq!((&stream["to"], &stream["cross_worker"]), (&json!("c"), &json!(1.0)));
    assert_eq!(stream["why"]["rule"], "one_component_per_worker");
}

#[test]
fn a_fresh_placement_shows_what_it_would_save() {
    let topology = spouts("", "") + "[[bolts]]\nid = 'b'\n[[streams]]\nfrom = 's'\nto = 'b'";
    let worker = |node, id: &str| json!({"node": node, "port": 6700, "executors": {id: [0]}});
    let workers = [worker("a1", "s"), worker("b1", "b")];
    let placement = json!({"topologies": [{"name": "t", "status": "placed", "workers": workers}]});
    let sandbox = sandbox(&two_racks(), &topology);
    let text = ask(sandbox.write("now.json", placement.to_string()), "explain t --from now.json");
    let text = text.exits(0).stdout;
    assert!(text.contains("network cost 4.000") && text.contains("would cost 0.000"), "{text}");
}

#[rstest]
#[case::topology("explain tt", "no topology is named `tt`; did you mean `t`?")]
#[case::copies("what-if --copies tt", "did you mean `t`?")]
#[case::place("what-if --lose b11", "no node, host or rack is named `b11`; did you mean `b1`?")]
#[case::model("what-if --add 1 --like z", "no node is named `z`")]
#[case::no_model("what-if --add 2", "`--add 2` needs `--like NODE`")]
#[case::no_count("what-if --add c.toml --like a1", "needs `--add N`")]
#[case::too_many("what-if --add 99999999999 --like a1", "limit of 250000 nodes")]
#[case::known_node("what-if --add c.toml", "a1")]
#[case::no_question("what-if", "--any-rack")]
fn a_bad_question_is_refused(#[case] question: &str, #[case] message: &str) {
    ask(&sandbox(&two_racks(), &spouts("", "")), question).exits(2).says(message);
}

#[rstest]
#[case::spare_node("--lose a1", 0, 1, "placed")]
#[case::two_losses("--lose a1 --lose b1", 3, 1, "degraded")]
#[case::rack("--lose a", 3, 2, "unplaced")]
#[case::replaced_by_copies("--lose a --add 1 --like b1", 0, 2, "placed")]
#[case::replaced_from_a_file("--lose a --add more.toml", 0, 2, "placed")]
fn losses_and_additions_combine(
    #[case] changes: &str,
    #[case] code: i32,
    #[case] restarts: u32,
    #[case] status: &str,
) {
    let sandbox = running_on(&two_racks(), &["a1", "a2"]);
    sandbox.write("more.toml", rack("b", "b2", ""));
    let impact = &answer(&sandbox, &format!("what-if --from now.json {changes}"), code)["impact"];
    assert_eq!(impact["restarts"], json!({"node_lost": restarts}));
    assert_eq!(impact["topologies"][0]["status"], status);
}

#[test]
fn losing_a_costly_topology_is_no_saving() {
    let stream = "cpu = 400\n[[bolts]]\nid = 'b'\ncpu = 400\n[[streams]]\nfrom = 's'\nto = 'b'";
    let sandbox = sandbox(&rack("a", "a[1-2]", ""), &spouts("", stream));
    let text = ask(&sandbox, "what-if --lose a1").exits(3).stdout;
    assert!(!text.contains("Network cost") && text.contains("placed -> degraded"), "{text}");
}

#[test]
fn an_edited_file_shows_what_it_would_break() {
    let sandbox = running_on(&two_racks(), &["a1", "a2"]);
    let edited = rack("a", "a1", "taints = ['old']") + &rack("c", "a[2-3]", "");
    let run = ask(sandbox.write("e.toml", edited), "what-if --from now.json --edited e.toml");
    let text = run.exits(0).stdout;
    for line in [
        "1 added: a3",
        "1 removed: b1",
        "1 moved from a to c: a2",
        "1 with taints none -> old: a1",
        "t: node a1 holds `s`, which does not tolerate the taint `old`",
        "Restarts: 1 of 2 workers (1 rule_broken)",
    ] {
        assert!(text.contains(line), "no {line:?} in:\n{text}");
    }
}

#[rstest]
#[case::too_little("", 3, json!(["t"]))]
#[case::with_one_more("--add 1 --like b1", 0, json!([]))]
fn each_rack_is_lost_in_turn(#[case] changes: &str, #[case] code: i32, #[case] harmed: Value) {
    let sandbox = running_on(&two_racks(), &["a1", "a2"]);
    let question = format!("what-if --from now.json --any-rack {changes}");
    let rows = &answer(&sandbox, &question, code)["any_rack"];
    assert_eq!((&rows[0]["restarts"], &rows[0]["harmed"]), (&json!(2), &harmed));
    assert_eq!((&rows[1]["restarts"], &rows[1]["harmed"]), (&json!(0), &json!([])));
}

#[rstest]
#[case::cpu("", "cpu = 150", 5)]
#[case::slots("", "", 11)]
#[case::exclusive("exclusive_nodes = true", "", 2)]
#[case::two_racks_each("", "parallelism = 2\nmax_per_rack = 1", 3)]
fn just_the_copies_counted_can_be_scheduled(
    #[case] top: &str,
    #[case] spout: &str,
    #[case] fit: u32,
) {
    let sandbox = sandbox(&two_racks(), &spouts(top, spout));
    assert_eq!(answer(&sandbox, "what-if --copies t", 0)["copies"]["fit"], fit);
    let add = |copy: u32| {
        let renamed = spouts(top, spout).replace("'t'", &format!("'t{copy}'"));
        sandbox.write(&format!("t/{copy}.toml"), renamed);
    };
    (0..fit).for_each(add);
    ask(&sandbox, "schedule").exits(0);
    add(fit);
    ask(&sandbox, "schedule").exits(3);
}

#[test]
fn a_hundred_thousand_copies_are_counted() {
    let sandbox = sandbox(&rack("a", "n[1-25000]", ""), &spouts("", ""));
    let copies = &answer(&sandbox, "what-if --copies t", 0)["copies"];
    assert_eq!(
        (&copies["fit"], &copies["next"]["nodes"][0]["obstacle"]["rule"]),
        (&json!(99_999), &json!("no_slot"))
    );
}

#[test]
fn fragments_are_met_with_moves_that_a_rebalance_makes() {
    let sandbox = running_on(&rack("a", "a[1-2]", ""), &["a1", "a2"]);
    sandbox.write("t/t.toml", spouts("", "parallelism = 2\ncpu = 200"));
    sandbox.write("t/u.toml", spouts("", "cpu = 300").replace("'t'", "'u'"));
    let first = &answer(&sandbox, "explain u --from now.json", 3)["remedies"][0];
    assert_eq!(
        (&first["kind"], &first["moves"][0]["topology"]),
        (&json!("make_room"), &json!("t"))
    );
    ask(&sandbox, "rebalance --from now.json").exits(0);
}
