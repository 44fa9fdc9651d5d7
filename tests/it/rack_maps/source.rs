use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use rackwise::files::{parse_cluster, read_cluster};
use rstest::rstest;

use super::layout;
use crate::service::mapped;
use crate::support::Sandbox;

fn with_script(body: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("etc/racks.toml", mapped(&format!("script = 'where'\n{keys}"), "n[1-3]"));
    sandbox.write("etc/where", format!("#!/bin/sh\n{body}\n"));
    set_permissions(sandbox.path("etc/where"), Permissions::from_mode(0o755)).unwrap();
    sandbox
}

#[test]
fn misspelt_hosts_are_named_and_make_no_second_rack() {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", mapped("file = 'map'", "n[1-4]"));
    sandbox.write("map", "n1 /r1\nn2 /r1\nm3 /r2\nm4 /r2\n");
    let topology = |name| format!("name = '{name}'\n[[spouts]]\nid = 's'\nparallelism = 2\n");
    sandbox.write("free.toml", topology("free"));
    sandbox.write("apart.toml", topology("apart") + "max_per_rack = 1");
    let unmapped =
        "2 unmapped nodes, put in `default-rack`, which work with a rack rule avoids: n[3-4]";
    let unknown = "2 unknown hosts, in the rack map but not in this file: m[3-4]";

    sandbox.run("validate racks.toml").exits(0).says(unmapped).says(unknown);
    let run = sandbox.run("schedule --cluster racks.toml apart.toml free.toml --format json");
    let placed = run.exits(3).says(unmapped).says(unknown).json();
    let status = |name: &str| {
        let mut all = placed["topologies"].as_array().unwrap().iter();
        all.find(|it| it["name"] == name).unwrap()["status"].clone()
    };
    assert_eq!([status("apart"), status("free")], ["unplaced", "placed"]);
}

#[test]
fn mapped_nodes_take_their_racks_labels_and_cell_and_aliases_are_not_unknown() {
    let sandbox = Sandbox::new();
    let rack = "[[racks]]\nname = '/r2'\ncell = 'west'\nlabels = { zone = 'b' }\n";
    sandbox.write("etc/racks.toml", mapped("file = 'map'", "n[1-2]") + rack);
    sandbox.write("etc/map", "n1 /r1\nn1.example /r1\n10.0.0.1 /r1\nn2 /r2\n");
    let loaded = read_cluster(sandbox.path("etc/racks.toml")).unwrap();
    assert_eq!(loaded.warnings.to_string(), "");
    assert_eq!(layout(&loaded.value), "/r2: n2; /r1: n1");
    let racks = loaded.value.to_spec().racks;
    assert_eq!(racks[0].cell.as_deref(), Some("west"));
    assert_eq!(racks[0].nodes[0].machine.labels["zone"], "b");
    assert!(racks[1].nodes[0].machine.labels.is_empty());
}

#[test]
fn a_script_is_asked_in_batches_from_the_cluster_files_folder() {
    let body = "echo \"$@\" >> calls\n\
                for host; do [ $host = n3 ] && echo /default-rack || echo /of/$host; done";
    let sandbox = with_script(body, "hosts_per_call = 2");
    let run = sandbox.run("cluster --cluster etc/racks.toml").exits(0).says("1 unmapped node");
    assert!(run.stdout.contains("/of/n2"), "{}", run.stdout);
    assert_eq!(sandbox.read("etc/calls"), "n1 n2\nn3\n");
}

#[test]
fn a_map_beside_its_cluster_file_is_validated_only_as_a_map() {
    let sandbox = Sandbox::new();
    sandbox.write("etc/racks.toml", mapped("file = 'nodes.json'", "n1"));
    sandbox.write("etc/nodes.json", r#"{"items": [{"metadata": {"name": "n1"}}]}"#);
    let run = sandbox.run("validate etc").exits(0);
    assert!(run.stdout.contains("1 file, 0 errors"), "{}", run.stdout);

    sandbox.write("etc/nodes.json", "{");
    sandbox.run("validate etc").exits(2).says("not a list of Kubernetes nodes");
    sandbox.write("etc/racks.toml", mapped("file = 'racks.toml'", "n1"));
    sandbox.run("validate etc/racks.toml").exits(2).says("not a rack map");
}

#[test]
fn no_shell_sees_a_host_name() {
    let sandbox = with_script("echo \"$1\" > calls; echo /r", "");
    sandbox.write("etc/racks.toml", mapped("script = 'where'", "$(pwd)"));
    sandbox.run("validate etc/racks.toml").exits(0);
    assert_eq!(sandbox.read("etc/calls"), "$(pwd)\n");
}

#[rstest]
#[case::fails("echo no data >&2; exit 4", "", "no data")]
#[case::no_separator("printf /r/r/r", "", "printed 1 rack for 3 hosts")]
#[case::hangs("sleep 60", "timeout = 0.2", "did not finish")]
#[case::leaves_a_child("sleep 60 & echo /r /r /r", "timeout = 0.2", "did not finish")]
#[case::floods("yes", "", "more than 2 MiB")]
#[case::knows_nothing("echo /default/rack", "hosts_per_call = 1", "no host")]
#[case::also_a_file("", "file = 'map'", "a `file` or a `script`")]
fn a_bad_script_is_an_error(#[case] body: &str, #[case] keys: &str, #[case] said: &str) {
    with_script(body, keys).run("validate etc/racks.toml").exits(2).says(said);
}

#[test]
fn text_that_is_not_a_local_file_names_no_map() {
    let sandbox = with_script("touch ran; echo /r /r /r", "");
    let name = sandbox.path("etc/racks.toml").display().to_string();
    let results = [
        parse_cluster(&name, &sandbox.read("etc/racks.toml")),
        parse_cluster(&name, r#"{"rack_map": {"file": "where"}, "nodes": []}"#),
    ];
    for result in results {
        assert!(result.unwrap_err().to_string().contains("on the local disk"));
    }
    assert!(!sandbox.path("etc/ran").exists());
}
