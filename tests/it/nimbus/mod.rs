//! Nimbus's `stormcode.ser` and `stormconf.ser`.

mod damage;
mod wire;

use rstest::rstest;
use serde_json::json;

use crate::support::Sandbox;
use wire::{Thrift, component, double, gzip, input, list, map, raw, record, set, text, zstd};

const CLUSTER: &str = "[[racks]]\nname = 'r'\n[[racks.nodes]]\nhosts = 'n[1-4]'\ncpu = 800\n\
    memory_mb = 8192\nslots = 4\nresources = { gpu = 2 }";

const ORDERS: &str = r#"name = "orders"
owner = "shop"
priority = 3
ackers = 2

[[spouts]]
id = "till"
parallelism = 2
tasks = 6

[[bolts]]
id = "price"
parallelism = 3
cpu = 42.5
resources = { gpu = 1 }

[[bolts]]
id = "book"

[[streams]]
from = "till"
to = "price"

[[streams]]
from = "price"
to = "book"
grouping = "fields"

[[shared_memory]]
name = "rates"
components = ["price", "book"]
heap_mb = 10
off_heap_worker_mb = 20
off_heap_node_mb = 30
"#;

fn shuffle() -> (i16, Thrift) {
    (2, record([]))
}

fn orders() -> Vec<u8> {
    let price = json!({
        "topology.component.cpu.pcore.percent": 42.5,
        "topology.component.resources.map": { "gpu": 1 },
        "topology.tasks": 3,
    });
    let bolts = vec![
        component(
            "book",
            4,
            r#"{"topology.tasks":1}"#,
            vec![input("price", "a", (1, list(&["id"])))],
        ),
        component("price", 3, &price.to_string(), vec![input("till", "default", shuffle())]),
    ];
    let sizes = [(1, text("rates")), (2, double(10.0)), (3, double(20.0)), (4, double(30.0))];
    record([
        (1, map(vec![component("till", 2, r#"{"topology.tasks":6}"#, vec![])])),
        (2, map(bolts)),
        (3, map(vec![])),
        (7, text("2.8.0")),
        (9, map(vec![(text("book"), set(&["rates"])), (text("price"), set(&["rates"]))])),
        (10, map(vec![(text("rates"), record(sizes))])),
    ])
    .1
}

fn conf(name: &str, priority: u32) -> Vec<u8> {
    let conf = json!({
        "topology.name": name,
        "topology.submitter.user": "shop",
        "topology.priority": priority,
        "topology.acker.executors": 2,
        "topology.workers": 1,
        "storm.zookeeper.auth.password": "hunter2",
    });
    conf.to_string().into()
}

/// A spout `a`, and these bolts.
fn feeding(bolts: Vec<(Thrift, Thrift)>) -> Vec<u8> {
    record([(1, map(vec![component("a", 1, "", vec![])])), (2, map(bolts))]).1
}

fn store(sandbox: &Sandbox, prefix: &str, name: &str, priority: u32) {
    sandbox.write(&format!("{prefix}stormcode.ser"), gzip(&orders()));
    sandbox.write(&format!("{prefix}stormconf.ser"), gzip(&conf(name, priority)));
    sandbox.write(&format!("{prefix}stormjar.jar"), b"PK\x03\x04\0");
}

#[rstest]
#[case::raw(raw)]
#[case::gzip(gzip)]
#[case::zstd(zstd)]
#[case::two_zstd_frames(|bytes: &[u8]| [zstd(&bytes[..9]), zstd(&bytes[9..])].concat())]
fn either_file_gives_the_topology(#[case] pack: fn(&[u8]) -> Vec<u8>) {
    let sandbox = Sandbox::new();
    sandbox.write("x-stormcode.ser", pack(&orders()));
    sandbox.write("x-stormconf.ser", pack(&conf("orders", 3)));
    for file in ["x-stormcode.ser", "x-stormconf.ser"] {
        let run = sandbox.run(&format!("import topology {file}")).exits(0);
        assert_eq!((&*run.stdout, &*run.stderr), (ORDERS, ""));
    }
}

#[rstest]
#[case::folder("dist")]
#[case::every_file("dist/o-stormcode.ser dist/o-stormconf.ser dist/o-stormjar.jar")]
fn it_validates_and_schedules_as_its_toml_does(#[case] paths: &str) {
    let sandbox = Sandbox::new();
    store(&sandbox, "dist/o-", "orders", 3);
    sandbox.write("c.toml", CLUSTER).write("orders.toml", ORDERS);
    let placed = |paths| {
        let run = sandbox.run(&format!("schedule --cluster c.toml --format json {paths}"));
        run.exits(0).json()["topologies"].clone()
    };
    assert_eq!(placed(paths), placed("orders.toml"));
    let checked = sandbox.run(&format!("validate --format json {paths}")).exits(0).json();
    assert_eq!(checked["files"].as_array().unwrap().len(), 1);
    assert_eq!(checked["files"][0]["kind"], "topology");
}

#[rstest]
#[case::nimbus("-")]
#[case::supervisor("/")]
fn a_folder_gives_the_latest_submission_of_each_name(#[case] joint: &str) {
    let sandbox = Sandbox::new();
    store(&sandbox, &format!("dist/orders-9-1900000000{joint}"), "orders", 9);
    store(&sandbox, &format!("dist/orders-10-1900000000{joint}"), "orders", 3);
    store(&sandbox, &format!("dist/orders-77-1800000000{joint}"), "orders", 77);
    store(&sandbox, &format!("dist/orders-eu-2-1700000000{joint}"), "orders-eu", 5);
    if joint == "/" {
        sandbox.write("dist/orders-10-1900000000/resources/settings.toml", "not = 'a topology'");
    }
    let run = sandbox.run("import topology dist --out made").exits(0);
    assert_eq!(run.stderr.matches("is a later submission").count(), 2, "{}", run.stderr);
    assert_eq!(sandbox.read("made/orders.toml"), ORDERS);
    assert!(sandbox.read("made/orders-eu.toml").contains("priority = 5"));
}

#[rstest]
#[case::nimbus("my-job-4-1900000000-stormcode.ser", "my-job")]
#[case::supervisor("my-job-4-1900000000/stormcode.ser", "my-job")]
#[case::no_id("etl-2031-05-stormcode.ser", "etl-2031-05")]
#[case::renamed("saved.ser", "saved")]
fn code_alone_says_what_is_assumed(#[case] file: &str, #[case] name: &str) {
    let sandbox = Sandbox::new();
    sandbox.write(file, orders());
    let run = sandbox.run(&format!("import topology {file}")).exits(0).says("the default owner");
    assert!(run.stdout.starts_with(&format!("name = \"{name}\"\n\n")), "{}", run.stdout);
}

#[rstest]
#[case::named("dist/x-stormconf.ser")]
#[case::in_a_folder("dist")]
fn settings_alone_are_refused(#[case] path: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("dist/x-stormconf.ser", conf("x", 1));
    sandbox.run(&format!("validate {path}")).exits(2).says("x-stormcode.ser` is missing");
}

#[rstest]
#[case::fields(1, list(&["key"]), "fields")]
#[case::global(1, list(&[]), "global")]
#[case::all(3, record([]), "all")]
#[case::none(4, record([]), "none")]
#[case::direct(5, record([]), "direct")]
#[case::object(6, record([(1, text("example.Sharder")), (2, list(&[]))]), "custom")]
#[case::serialised(7, text(b"\xac\xed\0\x05sr\0\x0fexample.Sharder"), "custom")]
#[case::partial_key(
    7,
    text(b"\xac\xed\0\x05sr\0,org.apache.storm.grouping.PartialKeyGrouping"),
    "partial_key"
)]
#[case::local_or_shuffle(8, record([]), "local_or_shuffle")]
#[case::of_a_later_storm(9, record([]), "custom")]
fn each_grouping_is_read(#[case] field: i16, #[case] value: Thrift, #[case] word: &str) {
    let sandbox = Sandbox::new();
    let bolt = component("b", 1, "{}", vec![input("a", "default", (field, value))]);
    sandbox.write("x-stormcode.ser", feeding(vec![bolt]));
    let run = sandbox.run("import topology x-stormcode.ser").exits(0);
    assert!(run.stdout.ends_with(&format!("grouping = \"{word}\"\n")), "{}", run.stdout);
}

#[test]
fn system_components_and_streams_are_left_out_with_a_warning() {
    let sandbox = Sandbox::new();
    let inputs = [("a", "one"), ("a", "two"), ("__system", "__tick"), ("a", "__metrics")];
    let bolts = vec![
        component("__acker", 2, "{}", vec![input("a", "__ack_init", shuffle())]),
        component("b", 1, "{}", inputs.map(|(from, id)| input(from, id, shuffle())).into()),
    ];
    sandbox.write("x-stormcode.ser", feeding(bolts));
    let run = sandbox.run("import topology x-stormcode.ser").exits(0);
    let run = run.says("own components: __acker").says("2 streams of Storm's own");
    assert_eq!((run.stdout.matches("[[streams]]").count(), run.stdout.contains("__")), (2, false));
}

#[test]
fn many_topologies_need_a_folder_which_they_neither_leave_nor_overwrite() {
    let sandbox = Sandbox::new();
    store(&sandbox, "dist/a-", "../up", 3);
    store(&sandbox, "dist/b-", "orders", 3);
    sandbox.run("import topology dist").exits(2).says("add --out DIR");
    sandbox.write("kept/orders.toml", "# edited");
    sandbox.run("import topology dist --out kept").exits(2).says("exists and differs");
    assert_eq!(sandbox.read("kept/orders.toml"), "# edited");
    for _ in 0..2 {
        sandbox.run("import topology dist --out made").exits(0);
    }
    assert!(sandbox.read("made/%2E%2E%2Fup.toml").starts_with("name = \"../up\""));
}
