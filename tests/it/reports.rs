//! `--report`

use rstest::rstest;

use crate::service::{racks, workers};
use crate::support::{Sandbox, text_of};

const FILES: &str = "--cluster racks.toml t.toml";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", racks(&[("east", "e1"), ("west", "w1")]));
    sandbox.write("t.toml", format!("owner = '<b>'\n{}", workers("t", 4)));
    sandbox
}

#[track_caller]
fn assert_shows(sandbox: &Sandbox, wanted: &[&str]) {
    let page = sandbox.read("r.html");
    for outside in
        ["<script", "<link", "<img", "src=", "url(", "href=\"?", "href=\"http", "<button"]
    {
        assert!(!page.contains(outside), "the report has {outside}");
    }
    let text = text_of(page.split_once("</head>").unwrap().1);
    wanted.iter().for_each(|it| assert!(text.contains(it), "no {it:?} in:\n{text}"));
}

#[test]
fn a_placement_is_reported_with_what_is_left_out() {
    let sandbox = sandbox();
    sandbox.write("huge.toml", workers("huge", 9));

    let run = sandbox.run(&format!("schedule {FILES} huge.toml --report r.html --format json"));

    assert_eq!(run.exits(3).json()["topologies"].as_array().unwrap().len(), 2);
    let command = "rackwise schedule --cluster racks.toml t.toml huge.toml";
    assert_shows(
        &sandbox,
        &[command, "Topologies placed 1 of 2", "Not placed huge unplaced", "t <b> placed 4 4"],
    );
}

#[test]
fn a_drain_is_reported_before_and_after() {
    let sandbox = sandbox();
    let placed = sandbox.run(&format!("schedule {FILES} --out now.json --format json")).json();
    let node = placed["topologies"][0]["workers"][0]["node"].as_str().unwrap();

    sandbox
        .run(&format!("rebalance {FILES} --from now.json --drain {node} --report r.html"))
        .exits(0);

    assert_shows(
        &sandbox,
        &["Restarts 4 4 forced, 0 chosen", "Wave 4 1 to stop, 0 to change, 1 to start"],
    );
    let page = sandbox.read("r.html");
    let (before, after) = page.split_once("<h3>After</h3>").unwrap();
    assert!(before.contains(&format!("{node}: CPU 10%, Memory 12%, Slots 100%")), "{before}");
    assert!(after.contains(&format!("{node}: draining, CPU 0%, Memory 0%, Slots 0%")), "{after}");
}

#[test]
fn the_state_file_gives_the_marks() {
    let sandbox = sandbox();
    let state = "version = 1\nnow = 2026-01-01T00:00:00Z\n[nodes.e1]\nblacklisted_until = 2026-01-02T00:00:00Z\n";
    sandbox.write("state.toml", state);

    sandbox.run(&format!("schedule {FILES} --state state.toml --report r.html")).exits(0);

    assert!(sandbox.read("r.html").contains(r#"class="marked blacklisted cpu-0"#));
}

#[rstest]
#[case::an_input("--report racks.toml", 2, "give a name that ends in .html")]
#[case::the_placement("--report a.html --out ./a.html", 2, "is another file of this command")]
#[case::no_folder("--report none/r.html --out kept.json", 1, "cannot write `none/r.html`")]
fn a_report_costs_no_other_file(#[case] flags: &str, #[case] code: i32, #[case] message: &str) {
    let sandbox = sandbox();
    let cluster = sandbox.read("racks.toml");

    sandbox.run(&format!("schedule {FILES} {flags}")).exits(code).says(message);

    assert_eq!(sandbox.read("racks.toml"), cluster);
    assert_eq!(sandbox.path("kept.json").exists(), code == 1);
}

/// Two copies that cannot run together, for an hour each.
fn in_turn(sandbox: &Sandbox, head: &str) {
    sandbox.write("t.toml", workers("t", 8));
    let template = "[[templates]]\ntopology = 't.toml'\ncount = 2\nruntime = '1h'\n";
    sandbox.write("load.toml", format!("{head}\n{template}"));
}

/// The heights of a plot's first line above its lowest point, as shares of its highest.
fn first_line(page: &str, title: &str) -> Vec<f64> {
    let plot = page.split_once(&format!("aria-label=\"{title}\"")).unwrap().1;
    let line = plot.split_once("stroke=\"#000001\"").unwrap().1.split_once("points=\"").unwrap().1;
    let points = line.split('"').next().unwrap().split_whitespace();
    let depths: Vec<f64> =
        points.map(|it| it.split_once(',').unwrap().1.parse().unwrap()).collect();
    let [top, bottom] = [f64::min, f64::max].map(|it| depths.iter().copied().reduce(it).unwrap());
    depths.iter().map(|depth| (bottom - depth) / (bottom - top)).collect()
}

#[rstest]
#[case::until_all_ends("", 0.5)]
#[case::with_a_duration("duration = '4h'", 0.25)]
fn a_simulation_is_plotted_over_time(#[case] head: &str, #[case] share_waited: f64) {
    let sandbox = sandbox();
    in_turn(&sandbox, head);

    sandbox.run("simulate --cluster racks.toml load.toml --report r.html").exits(0);

    assert_shows(&sandbox, &["Submitted 2", "Figures by owner", "or the mean of"]);
    let waiting = first_line(&sandbox.read("r.html"), "Topologies");
    assert!((150..=300).contains(&waiting.len()), "{}", waiting.len());
    assert_eq!((waiting[0], waiting[waiting.len() - 1]), (1.0, 0.0));
    let mean = waiting.iter().sum::<f64>() / waiting.len() as f64;
    assert!((mean - share_waited).abs() < 0.02, "{mean}");
}

#[test]
fn a_comparison_has_a_line_and_a_column_for_each_contender() {
    let sandbox = sandbox();
    in_turn(&sandbox, "");

    let flags = "--strategy traffic,round-robin --seeds 2 --report r.html";
    sandbox.run(&format!("simulate --cluster racks.toml load.toml {flags}")).exits(0);

    let legend = "racks.toml, traffic racks.toml, round-robin Topologies (waiting)";
    assert_shows(&sandbox, &["Submitted 2 ± 0 2 ± 0", legend]);
}
