//! The dashboard's views, as markup. tests/browser drives them in a browser.

use rstest::rstest;
use serde_json::json;

use super::{Server, racks, workers};
use crate::support::{Sandbox, text_of};

const HTML: &str = "<i onclick='x'>&lt;";

fn small(sandbox: &Sandbox) -> Server {
    Server::on(sandbox, &racks(&[("east", "e[1-2]"), ("west", "w1")]))
}

impl Server {
    #[track_caller]
    fn markup(&self, address: &str) -> String {
        self.call("GET", &format!("/dashboard?view={address}")).is(200).text
    }

    #[track_caller]
    fn shows(&self, address: &str, wanted: &str) -> &Self {
        let text = text_of(&self.markup(address));
        assert!(text.contains(wanted), "no {wanted:?} in {address}:\n{text}");
        self
    }
}

#[test]
fn the_page_and_its_files_are_open_and_come_under_the_policy() {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", racks(&[("r", "n1")]));
    let agent = sandbox.run("token add a --role agent --node n1 --tokens t.toml").stdout;
    let mut server = Server::start(&sandbox, "--cluster racks.toml --data data --tokens t.toml");

    let page = ureq::Agent::config_builder()
        .proxy(None)
        .build()
        .new_agent()
        .get(&server.url)
        .call()
        .unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    let shell = server.call("GET", "/").text;
    let files: Vec<_> = shell.split('"').filter(|it| it.starts_with("assets/")).collect();
    assert_eq!(files.len(), 9);
    files.iter().for_each(|file| _ = server.call("GET", &format!("/{file}")).is(200));
    server.call("GET", "/assets/..%2Fdashboard").is(404);

    server.call("GET", "/dashboard").is(401);
    server.token = Some(agent.trim().to_owned());
    server.call("GET", "/dashboard").is(403);
}

#[test]
fn the_map_shades_and_marks_each_node() {
    let sandbox = Sandbox::new();
    let dead =
        "[[racks.nodes]]\nhosts = 'gone'\ncpu = 1\nmemory_mb = 1\nslots = 1\nstate = 'dead'\n";
    let server = Server::on(&sandbox, &(racks(&[("r", "n1")]) + dead));
    server.submit("t", &(workers("t", 2) + "cpu = 190\nheap_mb = 256\n"));
    server.post("/v1/cordon", &json!({ "places": ["n1"] })).is(200);
    server.beat_with("n1", "running", &json!({ "used": { "cpu": 40, "memory_mb": 3277 } }));

    let map = server.markup("racks");

    assert!(map.contains("marked cordoned cpu-5 memory-1 slots-3 load-4 node"), "{map}");
    assert!(map.contains("n1: cordoned, CPU 95%, Memory 12%, Slots 50%, Measured load 80%"));
    assert!(map.contains(r#"title="gone: dead"#));
    server
        .shows("racks", "CPU reserved 95.0%")
        .shows("node&name=gone", "dead in the cluster file")
        .shows("node&name=gone", "lacks its 0.01 cores, 1 MB and 1 slot")
        .shows("node&name=n1", "Uncordon now Preview an uncordon")
        .shows("node&name=n1", "t 6701 1.9 cores 256 MB running");
}

#[rstest]
#[case::one_worker("", "worker")]
#[case::one_node("one_executor_per_worker = true", "node")]
#[case::one_rack("defaults = { cpu = 300 }\nwithin_one = 'rack'", "rack")]
#[case::two_racks("defaults = { cpu = 300 }", "cluster")]
fn a_stream_is_coloured_by_how_far_its_tuples_travel(#[case] keys: &str, #[case] reach: &str) {
    let sandbox = Sandbox::new();
    let east = if reach == "rack" { "e[1-2]" } else { "e1" };
    let server = Server::on(&sandbox, &racks(&[("east", east), ("west", "w1")]));
    let graph =
        "spouts = [{ id = 'a' }]\nbolts = [{ id = 'b' }]\nstreams = [{ from = 'a', to = 'b' }]";
    server.submit("t", &format!("name = 't'\nackers = 0\n{keys}\n{graph}"));

    let view = server.markup("topology&name=t");

    assert!(view.contains(&format!(r#"class="stream reach-{reach}"><title>a → b"#)), "{view}");
}

#[test]
fn what_waits_has_its_reason_and_its_remedies() {
    let sandbox = Sandbox::new();
    let server = small(&sandbox);
    server.submit("first", &workers("first", 8));
    let reason = server.submit("second", &workers("second", 8))["reason"].clone();

    let words = reason.as_str().unwrap().replace('`', " ");
    server.shows("waiting", &words.split_whitespace().collect::<Vec<_>>().join(" "));
    server.shows("racks", "Topologies placed 1 of 2 1 waiting");
    server.shows("remedies&name=second", "lower parallelism of work from 8 to 4");
    server.shows("owners", "default 8.3% 16.7% 0.0% 16.7% 1 1 1");
}

#[test]
fn names_stay_text_in_every_view() {
    let sandbox = Sandbox::new();
    let labelled =
        format!("name = \"{HTML}\"\n[[racks]]\nname = \"{HTML}\"\nlabels = {{ k = \"{HTML}\" }}\n");
    let nodes = "nodes = [{ hosts = 'n[1-2]', cpu = 400, memory_mb = 4096, slots = 4 }]";
    let server = Server::on(&sandbox, &(labelled + nodes));
    let keys = format!("name = 't'\nowner = \"{HTML}\"\n[[spouts]]\nid = \"{HTML}\"\n");
    let node = server.submit("t", &keys)["workers"][0]["node"].as_str().unwrap().to_owned();
    let encoded = "%3Ci%20onclick%3D'x'%3E%26lt%3B";
    server.post(&format!("/v1/plans?why={encoded}"), &json!({ "drain": [HTML] })).is(201);

    let plain =
        ["racks", "topologies", "topology&name=t", "owners", "changes", "plan&id=1", "events"];
    let named = ["rack&name", "node&name", "search&search", "topologies&owner", "events&kind"];
    let named = named.map(|key| format!("{key}={encoded}"));
    let views =
        plain.map(String::from).into_iter().chain(named).chain([format!("node&name={node}")]);
    let pages =
        views.map(|it| server.markup(&it)).chain([server.call("GET", "/v1/plans/1/report").text]);
    for page in pages {
        assert!(!page.contains("<i onclick"), "{page}");
        // The cluster's name is in every view, so the rest is what counts.
        assert!(page.matches("&lt;i onclick='x'&gt;&amp;lt;").count() >= 2, "{page}");
    }
}

#[rstest]
#[case::node("node&name=e3", "no node is named e3 ; did you mean e1 ?")]
#[case::rack("rack&name=est", "no rack is named est ; did you mean east ?")]
#[case::topology("topology&name=t", "no topology is named t")]
#[case::plan("plan&id=7", "there is no plan 7")]
#[case::rollout("rollout&id=7", "there is no rollout 7")]
#[case::search("search&search=zzz", "Nothing matches")]
#[case::footprint("racks&name=t", "No topology is named t")]
#[case::view("bogus", "Events Light/dark Nothing to show this link is mistyped")]
#[case::colour("racks&colour=red", "this link is mistyped")]
#[case::number("plan&id=-1", "this link is mistyped")]
#[case::page("rack&name=west&page=99", "w1 active")]
fn a_link_to_nothing_says_so(#[case] address: &str, #[case] wanted: &str) {
    let sandbox = Sandbox::new();
    small(&sandbox).shows(address, wanted);
}

#[test]
fn long_lists_are_sorted_and_paged() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r", "n[001-130]")]));
    server.submit("a", &workers("a", 1));
    server.submit("b", &workers("b", 2));

    server
        .shows("rack&name=r&page=2", "Slots in use n101")
        .shows("rack&name=r", "Page 1 of 2 Next");
    server.shows("topologies", "travel a ").shows("topologies&sort=workers", "travel b ");
    server.shows("search&search=N13", "Slots in use n130");
    server.shows("search&search=active", "Slots in use n001");
}

#[test]
fn a_rollout_lists_the_steps_to_come() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r", "n[1-2]")]));
    let node = server.submit("t", &workers("t", 4))["workers"][0]["node"].clone();
    server.enlist(&["n1", "n2"]);
    server.post("/v1/plans", &json!({ "drain": [node] })).is(201);
    let id = server.call("POST", "/v1/plans/1/apply").is(200).json()["id"].clone();

    let rollout = format!("rollout&id={id}");
    server
        .shows(&rollout, "0 of 4 waves and 1 of 4 restarts done")
        .shows(&rollout, &format!("It waits for the worker of t on {}:", node.as_str().unwrap()))
        .shows(&rollout, "ordered 1 start t");
    server
        .shows("racks", &format!("Rollout {id} is running"))
        .shows("plan&id=1", "Wave 1 under way");
    server.call("GET", "/v1/plans/1/report").refuses("stale", "plan again");

    // This one interrupts the drain, so it starts from what runs and not from where that leads.
    server.post("/v1/plans", &json!({ "uncordon": [node] })).is(201);
    server.shows("plan&id=2", "Workers 3 → 4");
}

#[test]
fn a_drain_that_cannot_finish_is_told_on_every_view_and_lit_in_its_plan() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r", "n1")]));
    server.submit("t", &workers("t", 2));
    server.post("/v1/drain", &json!({ "places": ["n1"] })).is(200);
    server.settled();

    let alert = "A drain is unfinished. There is nowhere else yet for 2 workers on n1";
    server.shows("racks", alert).shows("waiting", alert);
    server.post("/v1/plans", &json!({ "drain": ["n1"] })).is(201);
    server.shows("plan&id=1", "t stays on draining nodes.");
    assert!(server.markup("plan&id=1").contains(r#"title="n1: draining, CPU"#));
}

#[test]
fn a_cordon_in_the_cluster_file_offers_no_uncordon() {
    let sandbox = Sandbox::new();
    let held = racks(&[("r", "n1")]).replace("name = ", "state = 'cordoned'\nname = ");
    let server = Server::on(&sandbox, &held);
    server.shows("node&name=n1", "cordoned in the cluster file");
    assert!(!server.markup("node&name=n1").contains("uncordon"));
}

#[rstest]
#[case::a_rebalance(json!({ "rebalance": {} }), "There is nothing to apply.")]
#[case::a_drain(json!({ "drain": ["w1"] }), "Applying this plan restarts 0 workers.")]
fn a_plan_without_steps_is_offered_only_if_it_changes_something(
    #[case] change: serde_json::Value,
    #[case] wanted: &str,
) {
    let sandbox = Sandbox::new();
    let server = small(&sandbox);
    server.post("/v1/plans", &change).is(201);
    server.shows("plan&id=1", wanted);
}

#[test]
fn a_paused_plan_shows_its_wave_as_interrupted_and_what_it_stopped_as_repaired() {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r", "n[1-2]")]));
    server.post("/v1/cordon", &json!({ "places": ["n2"] })).is(200);
    server.submit("t", &workers("t", 4));
    server.post("/v1/uncordon", &json!({ "places": ["n2"] })).is(200);
    server.enlist(&["n1", "n2"]);
    server.settled();
    server.post("/v1/plans", &json!({ "rebalance": { "goal": "balance", "min_gain": 0 } })).is(201);
    let id = server.call("POST", "/v1/plans/1/apply").is(200).json()["id"].clone();

    server.call("POST", &format!("/v1/rollouts/{id}/pause")).is(200);

    server.shows("plan&id=1", "Wave 1 interrupted").shows("plan&id=1", "Wave 2 dropped");
    server.obey_until(&["n1", "n2"], "/v1/topologies/t", |it| it["workers_up"] == 4);
    server.shows("events&name=t", "starts 1: repaired");
}

#[test]
fn plan_and_rebalance_save_the_services_report() {
    let sandbox = Sandbox::new();
    let server = small(&sandbox);
    server.submit("t", &workers("t", 2));
    let run = |command: &str| sandbox.run(&format!("{command} --server {}", server.url));

    run("plan --scale t work=3 --report plan.html").exits(0);
    assert!(text_of(&sandbox.read("plan.html")).contains("Slots in use 25.0% 3 of 12"));

    run("rebalance --report missing/night.html").exits(1).says("cannot write `missing/night.html`");
    assert!(server.events("applied").is_empty());
    run("rebalance --goal pack --wait --report night.html").exits(0);
    assert!(text_of(&sandbox.read("night.html")).contains("rebalance for pack"));
    assert_eq!(server.events("applied").len(), 1);
}
