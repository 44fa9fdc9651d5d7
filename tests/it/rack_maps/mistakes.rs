use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use rackwise::files::read_cluster;
use rstest::rstest;

use super::formats::{AMBARI, CASSANDRA, CLOUDERA, DATA, KUBERNETES, NETBOX, SLURM, TABLE};
use super::{cluster_of, import};
use crate::support::Sandbox;

#[rstest]
#[case::empty("# nothing\n", "", "is empty")]
#[case::prose("Dear all, the racks have moved again.", "", "cannot tell")]
#[case::script("#!/bin/sh\necho /r1", "", "`script` under [rack_map]")]
#[case::only_subnets("10.0.0.0/24 /r1\n10.0.1.0/24 /r2", "", "is a subnet")]
#[case::only_a_header("host,rack\n", "", "lists no hosts")]
#[case::overlap(
    "SwitchName=s Nodes=n[1-2]\nSwitchName=t Nodes=n2",
    "",
    "`n2` is under both `s` and `t`"
)]
#[case::two_rows("host,rack\na,r1\nA,r2", "", "--keep-first")]
#[case::twice("SwitchName=s Nodes=a\nSwitchName=s Nodes=b", "", "defined twice")]
#[case::undefined("SwitchName=s Switches=t[1-2]", "", "undefined switches: t[1-2]")]
#[case::cycle("SwitchName=s Switches=t\nSwitchName=t Switches=s", "", "below itself")]
#[case::both("SwitchName=s Nodes=a Switches=t", "", "not both")]
#[case::include_cycle("Include map", "", "includes itself")]
#[case::missing_include("Include gone", "", "cannot read `gone`")]
#[case::range_bomb("SwitchName=s Nodes=n[1-99999][1-99999]", "", "names in ranges")]
#[case::entities("<!DOCTYPE t [<!ENTITY a 'b'>]><topology>&a;</topology>", "", "not a valid XML")]
#[case::cut_json(&KUBERNETES[..90], "", "not a list of Kubernetes nodes")]
#[case::pods(r#"{"items": [{"kind": "Pod", "metadata": {"name": "p"}}]}"#, "", "is a Pod")]
#[case::no_such_label(KUBERNETES, "--rack-label rack", "`row`")]
#[case::needless_label(TABLE, "--rack-label rack", "is for kubernetes")]
#[case::ambiguous("host;rack;memory_gb\na;r;1,024", "", "ambiguous")]
#[case::bare_decimal_comma("host,rack,cores\na,r,1,5", "", "more cells than the header")]
#[case::escape("host,rack\na\u{1b}[2J,r", "", "\\u{1b}")]
fn is_refused(#[case] text: &str, #[case] flags: &str, #[case] said: &str) {
    assert_eq!(import(text, flags).exits(2).says(said).stdout, "");
}

#[rstest]
#[case::open_quote("host,rack,notes\na,r,\"19 inch\nb,r,\nc,r,spare\n", true)]
#[case::note_of_two_lines("host,rack,notes\na,r,\"19 inch\nnew, spare\"\nb,r,\n", false)]
fn rows_inside_a_quote_are_reported(#[case] text: &str, #[case] is_reported: bool) {
    let run = import(text, "").exits(0);
    assert_eq!(run.stderr.contains("look like rows"), is_reported, "{}", run.stderr);
}

#[test]
fn includes_that_multiply_are_refused() {
    let sandbox = Sandbox::new();
    for level in 0..12 {
        sandbox.write(&format!("{level}"), format!("Include {}\n", level + 1).repeat(10));
    }
    sandbox.write("12", "").run("import racks 0").exits(2).says("included files");
}

/// A map of any format, with some pieces put in and perhaps cut short.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let sheet = "Title\nhost;rack;cores;RAM (GB);slots\na[1-2];r;1,5;1.024,5;2\n";
    let maps = vec![TABLE, DATA, AMBARI, CLOUDERA, SLURM, CASSANDRA, NETBOX, KUBERNETES, sheet];
    let pieces = "[ ] \" \\ = , ; : # - . / < é 9 \n \r \t \u{feff} \u{1b} 99999999999999999999";
    let edit = (any::<Index>(), select(pieces.split(' ').collect::<Vec<_>>()), 0..3_usize);
    let edits = prop::collection::vec(edit, 0..4);
    (select(maps), edits, any::<Option<Index>>()).prop_map(|(map, edits, cut)| {
        let mut bytes = map.as_bytes().to_vec();
        for (at, piece, removed) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..(at + removed).min(bytes.len()), piece.bytes());
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        bytes
    })
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(2000))]
    #[test]
    fn a_damaged_map_is_read_or_refused_in_printable_words(map in damaged()) {
        let sandbox = Sandbox::new();
        let cluster = "rack_map.file = 'map'\n[[nodes]]\nhosts = 'a1'\ncpu = 1\nmemory_mb = 1\nslots = 1";
        sandbox.write("map", map).write("racks.toml", cluster);
        let report = read_cluster(sandbox.path("racks.toml")).map_or_else(|it| it, |it| it.warnings);
        prop_assert!(!report.to_string().contains('\x1b'));
    }
}

proptest! {
    #![proptest_config(seeded(120))]
    #[test]
    fn a_damaged_map_gives_a_valid_cluster_or_nothing(map in damaged()) {
        let run = Sandbox::new().write("map", map).run("import racks map");
        if run.code == 0 {
            prop_assert!(cluster_of(&run).node_ids().len() > 0);
        } else {
            prop_assert_eq!(run.exits(2).stdout, "");
        }
    }
}
