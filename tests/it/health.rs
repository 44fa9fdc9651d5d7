//! Stale, lagging and blacklisted nodes, through `schedule --from --state` and `cluster --state`.

use rstest::rstest;
use serde_json::{Value, json};

use crate::placing::{group, rack, topology};
use crate::support::{Run, Sandbox};

const ROUND: &str = "schedule --cluster cluster.toml topologies --from now.json --state state.toml";

/// Each round starts where the last one ended. Times are in seconds since 1970.
struct Site(Sandbox);

impl Site {
    fn new(cluster: &[String], topologies: &[String], state: &str) -> Self {
        let site = Self(Sandbox::new());
        site.0.write("now.json", r#"{"topologies":[]}"#);
        topologies.iter().zip(0..).for_each(|(text, index)| site.topology(index, text));
        site.cluster(cluster).state(state);
        site
    }

    fn cluster(&self, parts: &[String]) -> &Self {
        self.0.write("cluster.toml", parts.concat());
        self
    }

    fn topology(&self, index: usize, text: &str) {
        self.0.write(&format!("topologies/{index}.toml"), text);
    }

    fn state(&self, text: &str) -> &Self {
        self.0.write("state.toml", format!("version = 1\n{text}"));
        self
    }

    fn preview(&self, now: u32) -> Run {
        self.0.run(&format!("{ROUND} --now {now}"))
    }

    #[track_caller]
    fn round(&self, now: u32, code: i32) -> Value {
        let flags = format!("--now {now} --out now.json --state-out state.toml --format json");
        self.0.run(&format!("{ROUND} {flags}")).exits(code).json()
    }
}

fn singles(name: &str, count: u32, keys: &str) -> String {
    topology(
        &format!("name = \"{name}\"; one_executor_per_worker = true; {keys}"),
        &[("s", count, "")],
    )
}

fn blacklist(nodes: &[&str]) -> String {
    nodes.iter().map(|node| format!("nodes.{node:?}.blacklisted_until = 1800\n")).collect()
}

fn entry<'v>(result: &'v Value, name: &str) -> &'v Value {
    result["topologies"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}

/// The node of each worker, sorted.
fn nodes<'v>(result: &'v Value, name: &str) -> Vec<&'v str> {
    let mut nodes = column(&entry(result, name)["workers"], "node");
    nodes.sort_unstable();
    nodes
}

fn column<'v>(list: &'v Value, key: &str) -> Vec<&'v str> {
    list.as_array().into_iter().flatten().map(|item| item[key].as_str().unwrap()).collect()
}

fn released(result: &Value) -> Vec<&str> {
    column(&result["round"]["health"]["released"], "host")
}

#[track_caller]
fn shows(run: &Run, text: &str) {
    assert!(run.stdout.contains(text), "no {text:?} in {run:#?}");
}

#[rstest]
#[case::stale("nodes.b.heartbeat_at = 400", Some("stale"))]
#[case::nearly_stale("nodes.b.heartbeat_at = 401", None)]
#[case::lagging("nodes.b.unacknowledged = 2501", Some("lagging"))]
#[case::nearly_lagging("nodes.b.unacknowledged = 2500", None)]
#[case::stale_cell("cells.west.heartbeat_at = 400", Some("stale"))]
#[case::lagging_cell("cells.west.unacknowledged = 2501", Some("lagging"))]
fn an_unhealthy_node_keeps_its_workers_and_gets_no_more(
    #[case] state: &str,
    #[case] reason: Option<&str>,
) {
    let west = rack("r", "b", "").replace("name = \"r\"", "name = \"r\"\ncell = \"west\"");
    let site = Site::new(&[west], &[singles("old", 1, "")], "");
    let before = site.round(0, 0);
    site.state(state).topology(1, &singles("new", 1, ""));
    let after = site.round(1000, if reason.is_some() { 3 } else { 0 });
    assert_eq!(entry(&after, "old"), entry(&before, "old"));
    assert_eq!(column(&after["round"]["health"]["excluded"], "reason"), Vec::from_iter(reason));
    if let Some(reason) = reason {
        let refusal = entry(&after, "new")["reason"].as_str().unwrap();
        assert!(refusal.contains(&format!("excluded as {reason}")), "{refusal}");
        assert!(!refusal.contains("never"), "{refusal}");
    }
}

#[test]
fn the_release_allows_for_ackers_and_frees_one_host() {
    let ackers = "ackers = 2; max_worker_heap_mb = 768";
    let work = topology(ackers, &[("s", 4, "heap_mb = 256")]);
    let site =
        Site::new(&[rack("r", "a,b,c", "memory_mb = 1024")], &[work], &blacklist(&["b", "c"]));
    shows(&site.preview(0), "Blacklisted hosts released:\n  b, for t\n");
    let result = site.round(0, 0);
    assert_eq!(released(&result), ["b"]);
    assert_eq!(entry(&result, "t")["figures"]["executors"], 6);
    assert!(!nodes(&result, "t").contains(&"c"));

    let next = site.round(10, 0);
    assert_eq!(entry(&next, "t"), entry(&result, "t"));
    assert!(released(&next).is_empty());
    assert_eq!(column(&next["round"]["health"]["excluded"], "node"), ["b", "c"]);
}

#[rstest]
#[case::both_nodes_listed(&["h1/a", "h1/b"])]
#[case::one_node_lists_its_host(&["h1/b"])]
fn a_host_is_listed_and_released_whole(#[case] listed: &[&str]) {
    let on_h1 = |name: &str, port: u16| {
        let keys = format!("instance = \"{name}\"; ports = [{port}]");
        format!("[[racks.nodes]]\n{}", group("h1", &keys).replace("slots = 4\n", ""))
    };
    let cluster = [rack("r", "h2", "slots = 1"), on_h1("a", 6700), on_h1("b", 6701)];
    for workers in [2, 3] {
        let result =
            Site::new(&cluster, &[singles("t", workers, "")], &blacklist(listed)).round(0, 0);
        assert_eq!(column(&result["round"]["health"]["excluded"], "node"), ["h1/a", "h1/b"]);
        assert_eq!((released(&result), nodes(&result, "t").len()), (vec!["h1"], workers as usize));
    }
}

#[rstest]
#[case::blacklisted(rack("r1", "a,b", ""), blacklist(&["a", "b"]))]
#[case::empty("[[racks]]\nname = \"r1\"\n".to_owned(), String::new())]
fn a_rack_with_no_usable_node_is_passed_over(#[case] first: String, #[case] state: String) {
    let result =
        Site::new(&[first, rack("r2", "c,d", "")], &[singles("t", 4, "")], &state).round(0, 0);
    assert_eq!(nodes(&result, "t").iter().filter(|node| ["c", "d"].contains(node)).count(), 4);
    assert!(released(&result).is_empty());
}

#[rstest]
#[case::one_large_host_for_two_small(4, "", &["big"])]
#[case::as_many_as_it_takes(5, "", &["big", "x"])]
#[case::only_what_it_can_use(1, "selector = { disk = \"ssd\" }", &["ssd"])]
#[case::none_if_all_would_not_do(9, "", &[])]
fn the_fewest_useful_hosts_are_released(
    #[case] workers: u32,
    #[case] keys: &str,
    #[case] hosts: &[&str],
) {
    let cluster = [
        rack("r1", "a,x,y", "slots = 1"),
        rack("r2", "big", "slots = 3; cpu = 800; memory_mb = 8192"),
        rack("r3", "ssd", "slots = 1; cpu = 10; labels = { disk = \"ssd\" }"),
    ];
    let site =
        Site::new(&cluster, &[singles("t", workers, keys)], &blacklist(&["big", "ssd", "x", "y"]));
    assert_eq!(released(&site.round(0, if hosts.is_empty() { 3 } else { 0 })), hosts);
}

#[test]
fn a_host_is_released_before_anything_is_evicted() {
    let site = Site::new(
        &[rack("r", "a,b", "slots = 1")],
        &[singles("low", 1, "priority = 20")],
        &blacklist(&["b"]),
    );
    site.round(0, 0);
    site.topology(1, &singles("high", 1, "priority = 1"));
    let result = site.round(10, 0);
    assert_eq!((nodes(&result, "low"), nodes(&result, "high")), (vec!["a"], vec!["b"]));
}

#[test]
fn a_release_and_an_eviction_can_make_room_together() {
    let site = Site::new(
        &[rack("r", "a,b", "slots = 1")],
        &[singles("low", 1, "priority = 20")],
        &blacklist(&["b"]),
    );
    site.round(0, 0);
    site.topology(1, &singles("high", 2, "priority = 1"));
    let result = site.round(10, 3);
    assert_eq!((nodes(&result, "high"), released(&result)), (vec!["a", "b"], vec!["b"]));
}

#[test]
fn a_host_is_released_for_a_repair() {
    let cluster = |state: &str| {
        [
            rack("r1", "a,c,d", "slots = 1"),
            rack("r2", "b", &format!("slots = 1; state = \"{state}\"")),
        ]
    };
    let site = Site::new(&cluster("active"), &[singles("t", 2, "")], &blacklist(&["c", "d"]));
    assert_eq!(nodes(&site.round(0, 0), "t"), ["a", "b"]);
    let result = site.cluster(&cluster("dead")).round(10, 0);
    assert_eq!((nodes(&result, "t"), released(&result)), (vec!["a", "c"], vec!["c"]));
}

/// Node `c` is by far the most attractive.
fn with_c(policy: &str, state: &str) -> [String; 3] {
    let c = rack("r2", "c", &format!("cpu = 4000; state = \"{state}\""));
    [format!("[scheduling.health]\n{policy}\n"), rack("r1", "a,b", "slots = 1"), c]
}

#[rstest]
#[case::within_the_window([10, 100, 309], true)]
#[case::too_far_apart([10, 100, 310], false)]
fn a_node_that_drops_out_three_times_is_blacklisted(
    #[case] drops: [u32; 3],
    #[case] is_listed: bool,
) {
    let site =
        Site::new(&with_c("", "active"), &[singles("idle", 1, "selector = { no = \"node\" }")], "");
    for at in drops {
        site.cluster(&with_c("", "dead")).round(at, 3);
        site.round(at + 1, 3);
        site.cluster(&with_c("", "active")).round(at + 2, 3);
    }
    site.topology(0, &singles("t", 2, ""));
    let result = site.round(320, 0);
    if is_listed {
        let until = "1970-01-01T00:35:09Z";
        let c = json!({ "node": "c", "host": "c", "reason": "blacklisted", "blacklisted_until": until });
        assert_eq!(
            (nodes(&result, "t"), &result["round"]["health"]["excluded"]),
            (vec!["a", "b"], &json!([c]))
        );
        shows(&site.preview(320), &format!("Excluded nodes:\n  c: blacklisted until {until}\n"));
    } else {
        assert_eq!(
            (nodes(&result, "t"), &result["round"]["health"]["excluded"]),
            (vec!["c", "c"], &json!([]))
        );
    }
}

#[test]
fn two_missed_rounds_list_a_host_for_thirty_rounds() {
    let policy = "strikes = 2\nstrike_window = 200\nblacklist_for = \"5m\"";
    let site = Site::new(&with_c(policy, "active"), &[singles("t", 1, "")], "");
    let listed = |round: u32, state: &str| {
        site.cluster(&with_c(policy, state)).round(10 * round, 0)["round"]["health"]["excluded"]
            != json!([])
    };
    assert!(!listed(1, "dead") && !listed(2, "active"));
    listed(3, "dead");
    assert_eq!((4..40).find(|&round| !listed(round, "active")), Some(33));
}

#[test]
fn cluster_shows_exclusions_and_counts_nothing_of_them_as_available() {
    let state = "now = 1000\nnodes.a.heartbeat_at = 1\nnodes.c.strikes = [900, 950, 1000]";
    let site = Site::new(&with_c("", "active"), &[], state);
    let command = "cluster --cluster cluster.toml --state state.toml";
    let table = site.0.run(command).exits(0);
    shows(&table, "1 active, 1 stale");
    shows(
        &table,
        "c: blacklisted until 1970-01-01T00:46:40Z\n  a: stale until the next heartbeat\n",
    );
    let json = site.0.run(&format!("{command} --format json")).json();
    assert_eq!((&json["available"]["slots"], &json["total"]["slots"]), (&json!(1), &json!(6)));
    assert_eq!(column(&json["health"]["excluded"], "reason"), ["stale", "blacklisted"]);
}

#[test]
fn crashes_flag_the_topology_and_move_nothing() {
    let both = ["bad", "good"].map(|name| singles(name, 4, ""));
    let site = Site::new(&[rack("r", "a,b,c,d", "slots = 2")], &both, "");
    let before = site.round(0, 0);
    site.state("topologies.bad = { failures = 3, crashes = [10, 100, 290] }");
    shows(&site.preview(300), "keep crashing:\n  bad: 3 recent crashes, 3 failures in all\n");
    let after = site.round(300, 0);
    assert_eq!(after["topologies"], before["topologies"]);
    assert_eq!(after["round"]["health"]["excluded"], json!([]));

    assert_eq!(site.round(899, 0)["round"]["health"]["flagged"], json!([]));
    assert!(site.0.read("state.toml").contains("failures = 3"));
    site.round(900, 0);
    assert!(!site.0.read("state.toml").contains("failures"));
}

#[rstest]
#[case::no_strikes("strikes = 0", "strikes")]
#[case::always_stale("stale_after = \"0s\"", "stale_after")]
#[case::no_duration("blacklist_for = \"soon\"", "not a duration")]
#[case::misspelt("strike_windw = 3", "strike_window")]
fn a_bad_policy_is_refused(#[case] policy: &str, #[case] message: &str) {
    let site = Site::new(&with_c(policy, "active"), &[singles("t", 1, "")], "");
    site.preview(0).exits(2).says("cluster.toml:2").says(message);
}
