use rstest::rstest;

use super::{Case, entry};

const PIPELINE: &str = "favoured_hosts = ['e1']; spouts = [{ id = 'a', parallelism = 4 }]; \
    bolts = [{ id = 'b' }]; streams = [{ from = 'a', to = 'b' }]";
const WORKERS: &str = "e1:6700 a=0,1,3 b=0 __acker=0; w1:6700 a=2 __acker=1";

#[test]
fn the_table_shows_figures_workers_reasons_and_preferences() {
    let mut refused = entry("u", "unplaced", "");
    refused["reason"] = "no room\nanywhere".into();
    let case = Case::new().topology("t", PIPELINE).topology("u", PIPELINE);
    let run = case.placement(&[entry("t", "placed", WORKERS), refused]).run("--workers").exits(3);
    let expected = "\
Topology  Status    Executors  Workers  Nodes  Racks  Cross-worker  Cross-node  Cross-rack   Cost
t         placed            5        2      2      2         25.0%       25.0%       25.0%  1.000
u         unplaced          0        0      0      0             -           -           -      -

Workers of t:
  e1:6700  __acker[0] a[0-1,3] b[0]
  w1:6700  __acker[1] a[2]

u is unplaced:
  no room
  anywhere

Unmet preferences of t:
  executors outside the favoured hosts: 2

Topologies: 1 placed, 0 degraded, 1 unplaced
Executors: 5, workers: 2
Network cost: mean 1.000, weighted by rate 1.000 (modelled; 0 is in-worker, 4 cross-rack)

Resource     Used  Total  Utilisation  Stranded
CPU            75    700        10.7%         0
Memory (MB)   896  14336         6.2%         0
gpu             0      2         0.0%         -
Slots           2     36         5.6%         -
Nodes           2      7        28.6%         -
Racks           2      3        66.7%         -

The placement is valid.
";
    assert_eq!(run.stdout, expected);
}

#[test]
fn json_lists_workers_on_request_one_to_a_line() {
    let case = Case::single(PIPELINE, WORKERS);
    assert_eq!(case.json(0)["topologies"][0].get("workers"), None);
    let run = case.run("--format json --workers").exits(0);
    assert_eq!(run.json()["topologies"][0]["workers"], entry("t", "placed", WORKERS)["workers"]);
    let line = r#"{"node":"w1","port":6700,"executors":{"__acker":[1],"a":[2]}}"#;
    assert!(run.stdout.lines().any(|printed| printed.trim() == line), "{}", run.stdout);
}

#[test]
fn control_characters_in_a_placement_are_shown_as_text() {
    let mut stranger = entry("u\x1b[2J", "degraded", "n\x1b:6700 c\x1b=0");
    stranger["reason"] = "\x1b[31m".into();
    let case = Case::new().topology("t", PIPELINE);
    let run =
        case.placement(&[entry("t", "placed", "n\x1b:1 a=0"), stranger]).run("--workers").exits(1);
    assert!(!run.stdout.contains('\x1b'), "{:?}", run.stdout);
    assert!(run.stdout.contains("\n  t: worker n\\u{1b}:1 is on a node"), "{}", run.stdout);
}

#[rstest]
#[case::cut_off("placement.json", r#"{"topologies": ["#)]
#[case::unknown_status("placement.json", r#"{"topologies": [{"name": "t", "status": "up"}]}"#)]
#[case::the_other_one("other.json", "[1]")]
fn an_unreadable_placement_is_bad_input(#[case] file: &str, #[case] text: &str) {
    let case = Case::single(PIPELINE, WORKERS).file("other.json", &[]);
    case.0.write(file, text);
    assert_eq!(case.run("--against other.json").exits(2).says(file).stdout, "");
}
