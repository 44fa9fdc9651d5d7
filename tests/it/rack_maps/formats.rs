use rackwise::model::NodeState;
use rstest::rstest;

use super::{cluster_of, import, layout, node};
use crate::support::Sandbox;

pub const TABLE: &str = "# host\track\na1 /r1\n\n  a2\t/r1\nb1 /r2\n";
pub const DATA: &str = "10.0.0.1 a1 /r1\n10.0.0.2 a2 /r1 # spare\n10.0.1.1 b1 /r2\n";
pub const AMBARI: &str = "; generated\n[network_topology]\na1=/r1\n10.0.0.1=/r1\na2 = /r1\n\
                          10.0.0.2=/r1\nb1=/r2\n10.0.1.1=/r2\n";
pub const CLOUDERA: &str = "<?xml version='1.0'?>\n<topology><!-- <node name='x' rack='/x'/> -->\n\
    <node name='a1' rack='/r1'/><node name='10.0.0.1' rack='/r1'/>\n\
    <node name='a2' rack='/r1'/><node rack='/r2' name='b1'/></topology>";
pub const SLURM: &str = "SwitchName=top Switches=s[1-2] LinkSpeed=9\n\
                         switchname=s1 NODES=a[08-10],\\\n  x # a note\nSwitchName = s2 Nodes=\"b[1-2]c[1,3]\"";
pub const CASSANDRA: &str = "# racks\n10.0.0.1=east:r1\n10.0.0.2\\:7000 = west:r1\n\
                             fe80\\:\\:1=east:r1\ndefault=east:r9\n";
pub const NETBOX: &str = "Name,Status,Site,Rack,Role,IP Address,Tenant\n\
    a1,Active,Oslo,R1,Server,10.0.0.1/24,x\npdu 1,Active,Oslo,R1,PDU,,x\n\
    b1,Planned,Bergen,R1,Server,,x\n,Active,Oslo,R2,Server,10.0.0.3/24,x\nc1,Offline,Oslo,,Server,,x";
pub const KUBERNETES: &str = r#"{"kind": "List", "items": [
  {"metadata": {"name": "a1", "labels": {"topology.kubernetes.io/zone": "z1", "row": "w"}},
   "spec": {"unschedulable": true, "taints": [{"key": "k", "value": "v", "effect": "NoSchedule"},
                                              {"key": "soft", "effect": "PreferNoSchedule"}]},
   "status": {"capacity": {"cpu": "4", "memory": "9G"},
              "allocatable": {"cpu": "3500m", "memory": "8Gi", "nvidia.com/gpu": "2", "pods": "9"}}},
  {"metadata": {"name": "b1", "labels": {"failure-domain.beta.kubernetes.io/zone": "z2"}},
   "status": {"capacity": {"cpu": "2", "memory": "2e9"},
              "conditions": [{"type": "Ready", "status": "Unknown"}]}}]}"#;
const ALIASES: &str = "10.0.0.1 /r1\na1.example /r1\na1 /r1\n10.0.0.2 /r1\na2 /r1\na2.example /r1\n\
                       10.0.1.1 /r2\n";
const TWO_RACKS: &str = "/r1: a1 a2; /r2: b1";

#[rstest]
#[case::table(TABLE, "", TWO_RACKS, "read as hadoop-table")]
#[case::table_skips("a1 /r1\na2 /r1 # new\nb1 /r2", "", "/r1: a1; /r2: b1", "map:2")]
#[case::table_as_data("a1 /r1\na2 /r1 # new\nb1 /r2", "--as hadoop-data", TWO_RACKS, "hadoop-data")]
#[case::last_wins("a /r1\nb /r1\na /r2", "", "/r1: b; /r2: a", "the last counts")]
#[case::bare_numbers("10.0.0.1 01\r10.0.0.2 02", "", "01: 10.0.0.1; 02: 10.0.0.2", "2 nodes")]
#[case::unknown_rack(
    "a /r1\nb /default-rack",
    "",
    "/r1: a; default-rack: b",
    "no rack is given: b"
)]
#[case::data(DATA, "", TWO_RACKS, "10.0.0.[1-2]")]
#[case::data_by_address(DATA, "--hosts address", "/r1: 10.0.0.1 10.0.0.2; /r2: 10.0.1.1", "a[1-2]")]
#[case::aliases(ALIASES, "", "/r1: a1.example a2.example; /r2: 10.0.1.1", "--hosts all")]
#[case::aliases_short(ALIASES, "--hosts short", "/r1: a1 a2; /r2: 10.0.1.1", "a[1-2].example")]
#[case::aliases_all("10.0.0.1 /r\na /r\na.b /r", "--hosts all", "/r: 10.0.0.1 a a.b", "3 nodes")]
#[case::two_interfaces("10.0.0.1 a /r\n10.1.0.1 a /r", "", "/r: a", "left out: 10.0.0.1")]
#[case::ambari(AMBARI, "", TWO_RACKS, "read as ambari")]
#[case::cloudera(CLOUDERA, "", TWO_RACKS, "read as cloudera")]
#[case::slurm(SLURM, "", "s1: a08 a09 a10 x; s2: b1c1 b1c3 b2c1 b2c3", "left out: top")]
#[case::blocks("BlockName=b Nodes=n[1-2]\nBlockSizes=2", "", "b: n1 n2", "`BlockSizes`")]
#[case::overlap(
    "SwitchName=s Nodes=n[1-2]\nSwitchName=t Nodes=n[2-3]",
    "--keep-first",
    "s: n1 n2; t: n3",
    "`n2` is under both"
)]
#[case::cassandra(CASSANDRA, "", "east:r1: 10.0.0.1 fe80::1; west:r1: 10.0.0.2", "`east:r9`")]
#[case::kubernetes(KUBERNETES, "", "z1: a1; z2: b1", "the soft taint `soft`")]
#[case::rack_label(KUBERNETES, "--rack-label row", "w: a1; default-rack: b1", "`pods`")]
#[case::netbox(
    NETBOX,
    "",
    "Oslo/R1: a1; Bergen/R1: b1; R2: 10.0.0.3; default-rack: c1",
    "`Tenant`"
)]
#[case::role("name,rack,role\na,r,Storm\nb,r,Mail", "--role storm", "r: a", "`Mail`")]
#[case::titled(
    "\u{feff}Our racks;;\r\n;;\r\nRACK;Host Name;Notes\r\n/r1; a1 ;\"x;\r\ny\"\r\n;;\r\n/r1;a2;\r\n/r2;b1;\r\n",
    "",
    TWO_RACKS,
    "`Notes`"
)]
#[case::tabs_and_ranges("Host\tRack\na[1-2]\t/r1\nb1\t/r2", "", TWO_RACKS, "read as csv")]
#[case::total("host,rack,cores\na,r,2\nTotal,,2", "", "r: a", "names no host")]
#[case::fenced_csv(
    "```csv\r\nhost,rack\r\na1,/r1\r\na2,/r1\r\nb1,/r2\r\n```",
    "",
    TWO_RACKS,
    "3 nodes"
)]
#[case::fenced_xml(&format!("~~~ xml\n{CLOUDERA}\n~~~\n"), "", TWO_RACKS, "read as cloudera")]
#[case::fence_keeps_line_numbers("``` text\na /r\nb /r x\n```", "", "/r: a", "map:3")]
#[case::subnets(
    "10.0.0.0/24 /a\n10.1.*.* /b\n10.2.0 /c\n10.3.0. /d\nfd00::/8 /e\n10.4.0.1 /f\n7 /g",
    "",
    "/f: 10.4.0.1; /g: 7",
    "`10.2.0` is a subnet"
)]
#[case::subnet_in_ambari("10.0.0.0/24=/a\nb=/b", "", "/b: b", "is a subnet")]
#[case::no_header("a1,/r1\na2,/r1\nb1,/r2", "", TWO_RACKS, "3 nodes")]
fn reads(#[case] text: &str, #[case] flags: &str, #[case] racks: &str, #[case] said: &str) {
    assert_eq!(layout(&cluster_of(&import(text, flags).says(said))), racks);
}

#[test]
fn hosts_are_folded_with_their_padding() {
    let text = ["n008", "n010", "n009", "n012", "m9", "m10"].map(|it| format!("{it}.dc2 /r\n"));
    let printed = import(&text.concat(), "").exits(0).stdout;
    assert!(printed.contains(r#"hosts = ["n[008-010,012].dc2", "m[9-10].dc2"]"#), "{printed}");
}

#[test]
fn states_taints_and_resources_are_carried_over() {
    let run = import(KUBERNETES, "");
    let (first, second) = (node(&run, "a1"), node(&run, "b1"));
    assert_eq!((first.state, second.state), (NodeState::Cordoned, NodeState::Dead));
    assert_eq!(Vec::from_iter(&first.machine.taints), ["k=v"]);
    assert_eq!(first.machine.labels["row"], "w");
    assert_eq!(first.machine.capacity.custom("nvidia.com/gpu").to_f64(), 2.0);
    let run = import(NETBOX, "").says("the status `Planned` was read as cordoned: b1");
    assert_eq!(node(&run, "c1").state, NodeState::Dead);
}

#[test]
fn includes_start_at_the_file_that_names_them() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/top.conf", "Include parts/a.conf\nSwitchName=top Switches=s1,s2");
    sandbox.write("etc/parts/a.conf", "SwitchName=s1 Nodes=a\ninclude b.conf");
    sandbox.write("etc/parts/b.conf", "SwitchName=s2 Nodes=b");
    assert_eq!(layout(&cluster_of(&sandbox.run("import racks etc/top.conf"))), "s1: a; s2: b");
}

#[test]
fn a_spare_with_a_description_for_a_name_is_skipped_with_a_warning() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.write("devices.csv", "Name,Rack\nn1,r1\nDell R640 spare,r1\n");
    let run = sandbox.run("import racks devices.csv").exits(0);
    run.says("`Dell R640 spare` is not a host name").says("1 node in 1 rack");
}
