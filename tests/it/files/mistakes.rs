use std::fs::File;

use rstest::rstest;
use serde_json::{Value, json};

use super::{SIZE, SPOUT, rack, topology};
use crate::support::Sandbox;

pub(super) fn diagnostics(sandbox: &Sandbox, paths: &str, code: i32) -> Vec<Value> {
    let verdict = sandbox.run(&format!("validate --format json {paths}")).exits(code).json();
    assert_eq!(verdict["valid"], code == 0);
    verdict["diagnostics"].as_array().unwrap().clone()
}

/// Asserts that there is one diagnostic, on this line, whose message or fix holds `words`.
#[track_caller]
pub(super) fn assert_only(found: &[Value], line: u64, words: &str) {
    let [only] = found else { panic!("not one diagnostic: {found:#?}") };
    let [message, fix] = ["message", "fix"].map(|key| only[key].as_str().unwrap());
    assert!(message.contains(words) || fix.contains(words), "{only:#}");
    assert_eq!(only["line"], line, "{only:#}");
}

#[rstest]
#[case::misspelt_key("", "paralelism = 2", 5, "did you mean `parallelism`?")]
#[case::key_without_its_unit("", "heap = 2", 5, "did you mean `heap_mb`?")]
#[case::misspelt_required_key("", "[[bolts]]\nidd = 'b'", 6, "did you mean `id`?")]
#[case::top_level_key_below_a_header("", "ackers = 2", 5, "move it above")]
#[case::missing_id("", "[[bolts]]\ncpu = 1", 5, "`id` is missing")]
#[case::duplicate_id("", "[[bolts]]\nid = 'split'", 6, "`split` is listed twice")]
#[case::reserved_id("", "[[bolts]]\nid = '__acker'", 6, "reserved")]
#[case::stream_to_nowhere("", "[[streams]]\nfrom = 'split'\nto = 'spilt'", 7, "mean `split`?")]
#[case::misspelt_keyword("strategy = 'trafic'", "", 2, "did you mean `traffic`?")]
#[case::unknown_in_a_pair("incompatible = [\n['split', 'x']]", "", 3, "no component `x`")]
#[case::not_a_pair("incompatible = ['split', 'split']", "", 2, "not a pair")]
#[case::negative("", "cpu = -1", 5, "out of range")]
#[case::not_a_number("", "cpu = nan", 5, "out of range")]
#[case::absurd("", "off_heap_mb = 1e30", 5, "out of range")]
#[case::a_billion_executors("", "parallelism = 1_000_000_000", 5, "0 to 5000000")]
#[case::too_many_in_all("ackers = 2", "parallelism = 4999999", 5, "too many executors")]
#[case::fraction_of_an_executor("", "parallelism = 2.5", 5, "whole number")]
#[case::zero_parallelism("", "parallelism = 0", 5, "`parallelism` is 0")]
#[case::zero_cap("max_worker_heap_mb = 0", "", 2, "is 0")]
#[case::ambiguous_comma("", "heap_mb = '1,024'", 5, "ambiguous")]
#[case::unknown_unit("max_worker_heap_mb = '2 gigs'", "heap_mb = 900", 2, "not a size")]
#[case::unit_on_cpu("", "cpu = '500m'", 5, "not a number")]
#[case::unquoted_size("", "heap_mb = 2 GiB", 5, "in quotes")]
#[case::curly_quotes("owner = “me”", "", 2, "curly quotes")]
#[case::repeated_key("", "id = 'again'", 5, "duplicate key")]
#[case::above_the_cap("", "heap_mb = 769", 5, "`max_worker_heap_mb` to 769")]
#[case::acker_above_the_cap("acker = { heap_mb = 800 }", "", 2, "`__acker` needs 800")]
#[case::default_acker_above_the_cap("max_worker_heap_mb = 100", "heap_mb = 9", 2, "`__acker`")]
#[case::above_the_cap_with_shared_heap(
    "shared_memory = [{ name = 'm', components = ['split'], heap_mb = 700 }]",
    "",
    4,
    "700 MB of it"
)]
#[case::built_in_resource("defaults = { resources = { cpu = 1 } }", "", 2, "built in")]
#[case::control_character("owner = \"a\\u001b[2J\"", "", 2, "control character")]
#[case::both_spellings("favoured_hosts = 'a'\nfavored_hosts = 'b'", "", 3, "two ways")]
#[case::contrary_hosts("favoured_hosts = 'a'\nunfavored_hosts = 'a'", "", 3, "both favoured")]
fn one_mistake_in_a_topology_is_told_once(
    #[case] top: &str,
    #[case] rest: &str,
    #[case] line: u64,
    #[case] words: &str,
) {
    assert_only(&diagnostics(Sandbox::new().write("f", topology(top, rest)), "f", 2), line, words);
}

#[rstest]
#[case::no_spout("name = 't'\n[[bolts]]\nid = 'b'".into(), 1, "no spout")]
#[case::no_name(SPOUT.into(), 1, "`name` is missing")]
#[case::host_in_two_racks(
    rack("a", "'n[1-9]'", "") + &rack("b", "'n[7-20]'", ""), 11, "`a` and `b` (and 2 more"
)]
#[case::host_twice(rack("a", "['n[1-3]', 'n2']", ""), 4, "`n2` is listed twice")]
#[case::rack_twice(rack("a", "'x'", "") + &rack("a", "'y'", ""), 9, "rack `a` is listed twice")]
#[case::instances_share_a_port(
    rack("a", "'h'", &format!("[[racks.nodes]]\nhosts = 'h'\ninstance = 'b'\n{SIZE}")), 13, "6700"
)]
#[case::a_billion_hosts(rack("a", "'n[1-999999999]'", ""), 4, "too many nodes")]
#[case::overflowing_hosts(rack("a", "'[0-18446744073709551615][1-9]'", ""), 4, "too many nodes")]
#[case::too_many_slots(rack("a", "'n[1-9999]'", "").replace("= 2", "= 4000"), 7, "too many slots")]
#[case::backward_range(rack("a", "'n[9-1]'", ""), 4, "write `1-9`")]
#[case::open_bracket(rack("a", "'n[1-3'", ""), 4, "do not pair up")]
#[case::hosts_in_one_string(rack("a", "'a, b'", ""), 4, "as a list")]
#[case::slots_against_ports(rack("a", "'h'", "ports = [1]"), 8, "`slots` is 2")]
#[case::port_twice(rack("a", "'h'", "ports = [1, 1]"), 8, "port `1` is listed twice")]
#[case::zero_weight(rack("a", "'h'", "[[owners]]\nname = 'o'\nweight = 0"), 10, "is 0")]
#[case::cut_off_in_a_group(rack("a", "'h'", "").replace("slots = 2\n", ""), 3, "`slots` is missing")]
#[case::cut_off_in_a_line(rack("a", "'h'", "state = "), 8, "cut off")]
#[case::cut_off_before_the_racks("name = 'c'\n[scheduling]".into(), 1, "has no nodes")]
#[case::cut_off_placement("{\n\"topologies\": [".into(), 2, "cut off")]
fn one_mistake_in_a_file_is_told_once(
    #[case] text: String,
    #[case] line: u64,
    #[case] words: &str,
) {
    assert_only(&diagnostics(Sandbox::new().write("f", text), "f", 2), line, words);
}

#[rstest]
#[case::label("selector = { zome = 'east' }", "", 2, "did you mean `zone`?")]
#[case::label_value("", "selector = { zone = 'eats' }", 5, "did you mean `east`?")]
#[case::taint("tolerations = 'gpus'", "", 2, "did you mean `gpu`?")]
#[case::host("favoured_hosts = 'node-1'", "", 2, "did you mean `node1`?")]
#[case::resource("", "resources = { GPU = 1 }", 5, "did you mean `gpu`?")]
#[case::domain("", "spread = 'racks'", 5, "did you mean `rack`?")]
#[case::too_few_tasks("", "parallelism = 4\ntasks = 2", 6, "only 2 of 4")]
fn doubtful_topologies_get_a_warning(
    #[case] top: &str,
    #[case] rest: &str,
    #[case] line: u64,
    #[case] words: &str,
) {
    let extras = "labels = { zone = 'east' }\ntaints = 'gpu'\nresources = { gpu = 1 }";
    let sandbox = Sandbox::new();
    sandbox.write("z.toml", rack("r", "'node1'", extras)).write("t.toml", topology(top, rest));
    assert_only(&diagnostics(&sandbox, ".", 0), line, words);
}

#[test]
fn all_mistakes_of_all_files_are_shown_with_their_source() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", topology("priority = 'high'", "heap_mb = 999\ncpus = 1"));
    sandbox.write("b.toml", "name = \nowner = 'fine'\n[[spouts]\n");
    let found = diagnostics(&sandbox, "b.toml a.toml", 2);
    let places: Vec<_> = found.iter().map(|one| json!([one["file"], one["line"]])).collect();
    let expected =
        json!([["a.toml", 2], ["a.toml", 5], ["a.toml", 6], ["b.toml", 1], ["b.toml", 3]]);
    assert_eq!(json!(places), expected);
    sandbox.run("validate a.toml").exits(2).says(
        "error: unknown key `cpus`\n --> a.toml:6:1\n  |\n6 | cpus = 1\n  | ^^^^\n  |\n  \
         = help: did you mean `cpu`?",
    );
}

#[test]
fn only_the_first_hundred_are_shown() {
    let keys: String = (0..250).map(|number| format!("key{number} = 1\n")).collect();
    let run = Sandbox::new().write("f", topology("", &keys)).run("validate f").says("150 more");
    assert_eq!(run.stderr.matches("error: ").count(), 100);
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", topology("\"\\u001b[2J\" = 1", "")).write("b.toml", "x = '\x1b[2J'");
    let run = sandbox.run("validate .").exits(2).says("a.toml").says("b.toml");
    assert!(!run.stderr.contains('\x1b'), "{run:?}");
}

#[rstest]
#[case::empty(b"", "the file is empty")]
#[case::only_comments(b"# racks\n", "the file is empty")]
#[case::latin_1(b"name = 'caf\xe9'", "not UTF-8 text")]
#[case::utf16_without_a_mark(b"n\0a\0", "not UTF-8 text")]
#[case::neither_kind(b"name = 'x'", "cannot tell")]
#[case::deep_nesting(&[b"x = ".to_vec(), vec![b'['; 50_000]].concat(), "not valid TOML")]
fn unusable_files_name_the_cause(#[case] bytes: &[u8], #[case] words: &str) {
    Sandbox::new().write("f.toml", bytes).run("validate f.toml").exits(2).says(words);
}

#[rstest]
#[case::junk("", 32)]
#[case::a_cluster("[racks.labels]\nversion = '2'\n", 32)]
#[case::a_state("# Saved.\nversion = 1\n", 256)]
#[case::a_placement("{ \"topologies\": [", 768)]
fn a_gigabyte_is_refused_unread(#[case] start: &str, #[case] limit: u32) {
    let sandbox = Sandbox::new();
    sandbox.write("big.toml", start);
    File::options().write(true).open(sandbox.path("big.toml")).unwrap().set_len(1 << 30).unwrap();
    sandbox.run("validate big.toml").exits(2).says(&format!("limit of {limit} MiB"));
}

#[rstest]
#[case::a_state("version = 1\n#", "state")]
#[case::a_placement(r#"{ "topologies": [] }"#, "placement")]
#[case::a_plan(include_str!("../plans/version-1.json"), "plan")]
fn validate_takes_as_large_a_file_as_other_commands(#[case] text: &str, #[case] kind: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("big", text.to_owned() + &" ".repeat(33 << 20));
    assert_eq!(sandbox.run("validate big --format json").exits(0).json()["files"][0]["kind"], kind);
}

#[rstest]
#[case::slot_twice(6700, 1, "slot `n:6700` is listed twice")]
#[case::executor_twice(6701, 0, "executor `a[0]` is listed twice")]
fn a_placement_may_not_contradict_itself(
    #[case] port: u16,
    #[case] number: u32,
    #[case] words: &str,
) {
    let placement = |port: u16, number: u32| {
        let workers = [(6700, 0), (port, number)].map(
            |(port, number)| json!({ "node": "n", "port": port, "executors": { "a": [number] } }),
        );
        json!({ "topologies": [{ "name": "t", "status": "placed", "workers": workers }], "new": 1 })
    };
    let sandbox = Sandbox::new();
    sandbox.write("p.json", placement(6701, 1).to_string()).run("validate p.json").exits(0);
    sandbox.write("p.json", placement(port, number).to_string());
    sandbox.run("validate p.json").exits(2).says(words);
}

#[test]
fn a_placed_topology_without_workers_gets_a_warning() {
    let text = r#"{"topologies": [{"name": "t", "status": "placed", "wrokers": []}]}"#;
    Sandbox::new().write("p.json", text).run("validate p.json").exits(0).says("has no workers");
}

#[test]
fn a_large_file_that_is_not_toml_is_refused_at_its_first_line() {
    let sandbox = Sandbox::new();
    sandbox.write("big.toml", "1,2,3,abc\n".repeat(200_000));
    sandbox.run("validate big.toml").exits(2).says("not valid TOML").says("big.toml:1:");
}

#[test]
fn a_large_file_is_not_taken_for_junk_because_of_one_long_list() {
    let streams = "{ from = 'a', to = 'a' },\n".repeat(50_000);
    let sandbox = Sandbox::new();
    sandbox.write(
        "big.toml",
        format!("name = 't'\nspouts = [{{ id = 'a' }}]\nstreams = [\n{streams}]"),
    );
    sandbox.run("validate big.toml").exits(0);
}
