//! Flux files given straight to other commands.

use rstest::rstest;

use super::{WORDS, import, spec, with};
use crate::service::{Server, racks};
use crate::support::Sandbox;

const SCHEDULE: &str = "schedule --cluster racks.toml --format json";

/// A folder of one topology, its includes and a storm.yaml.
fn folder() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("racks.toml", racks(&[("r1", "n[1-2]")]))
        .write("p", "name=clicks")
        .write(
            "all/main.flux",
            "name: ${name}\nincludes: [{ file: graph.yml }, { file: conf.yaml }]",
        )
        .write("all/graph.yml", WORDS.replace("name: words\n", ""))
        .write("all/conf.yaml", "config: { topology.priority: 3 }")
        .write("all/storm.yaml", "nimbus.seeds: [a]");
    sandbox
}

#[test]
fn a_folder_schedules_as_its_import_does() {
    let sandbox = folder();
    let imported = sandbox.run("import topology all/main.flux --properties p").exits(0);
    sandbox.write("clicks.toml", imported.stdout);
    let [direct, converted] = ["all --properties p", "clicks.toml"]
        .map(|paths| sandbox.run(&format!("{SCHEDULE} {paths}")).exits(0));
    assert_eq!(direct.json()["topologies"], converted.json()["topologies"]);
    assert_eq!(direct.stderr, "");

    sandbox.write("now.json", direct.stdout);
    sandbox.run("rebalance --cluster racks.toml all --properties p --from now.json").exits(0);
    let validated = sandbox.run("validate racks.toml all --properties p").exits(0).stdout;
    assert!(validated.contains("topology clicks") && validated.contains("2 files"), "{validated}");
}

#[rstest]
#[case::empty("")]
#[case::cut_off("name: other\n")]
#[case::not_yaml("name: [")]
#[case::own_include("includes: [{ file: other.yaml }]")]
fn a_broken_file_in_a_folder_stops_the_run(#[case] text: &str) {
    let sandbox = folder();
    sandbox.write("all/other.yaml", text);
    let run = sandbox.run(&format!("{SCHEDULE} all --properties p")).exits(2).says("other.yaml");
    assert_eq!(run.stdout, "");
}

#[test]
fn a_folder_of_other_yaml_holds_no_topology() {
    let sandbox = folder();
    sandbox.write("other/pod.yaml", "kind: Pod");
    sandbox.run(&format!("{SCHEDULE} other")).exits(2).says("is skipped").says("holds no topology");
}

#[test]
fn an_included_topology_with_its_own_name_runs_too() {
    let sandbox = folder();
    sandbox.write("all/graph.yml", WORDS);
    let placement = sandbox.run(&format!("{SCHEDULE} all --properties p")).exits(0).json();
    assert_eq!(placement["topologies"].as_array().unwrap().len(), 2);
}

#[test]
fn the_client_converts_and_the_service_reads_neither_files_nor_its_environment() {
    let sandbox = with(WORDS);
    let server = Server::on(&sandbox, &racks(&[("r1", "n[1-2]")]));
    let path = sandbox.path("words.yaml");
    let flux = format!("name: words\nincludes: [{{ file: '{}' }}]", path.display());
    let json = serde_json::json!({ "name": "words", "includes": [{ "file": path }] });
    for body in [flux.clone(), json.to_string()] {
        assert!((400..500).contains(&server.put("words", &body).status));
    }
    server.call("GET", "/v1/topologies/words").is(404);
    let literal = "name = 'a'\nowner = '${ENV-PATH}'\n[[spouts]]\nid = 's'";
    assert_eq!(server.submit("a", literal)["owner"], "${ENV-PATH}");

    sandbox.write("main.yaml", flux);
    sandbox.run(&format!("submit main.yaml --server http://{}", server.address())).exits(0);
    let sent = server.call("GET", "/v1/topologies/words/source").text;
    assert_eq!(sent, sandbox.run("import topology main.yaml").exits(0).stdout);
}

#[rstest]
#[case::toml("t.toml", "# Ours.\nname = 't'\nspouts = [{ id = 's', cpu = 70 }]")]
#[case::json("t.json", r#"{ "name": "t", "spouts": [{ "id": "s", "cpu": 70 }] }"#)]
fn one_of_our_own_topologies_needs_no_import(#[case] file: &str, #[case] text: &str) {
    let sandbox = Sandbox::new();
    let (imported, warnings) = import(sandbox.write(file, text), file);
    assert_eq!(imported, spec(text));
    assert!(warnings.contains("a rackwise topology already"), "{warnings}");

    sandbox.write(file, text.replace("cpu", "cpus"));
    let run = sandbox.run(&format!("import topology {file}")).exits(2);
    assert!(run.stderr.contains("`cpus`") && run.stderr.contains("`cpu`"), "{run:?}");
}

#[rstest]
#[case::pasted_from_a_wiki("```toml\nname = 't'\nspouts = [{ id = 's' }]\n```\n")]
#[case::carriage_returns("# Ours.\rname = 't'\rspouts = [{ id = 's' }]\r")]
fn one_of_our_own_that_is_badly_saved_is_not_taken_for_flux(#[case] text: &str) {
    let sandbox = Sandbox::new();
    let run = sandbox.write("t.toml", text).run("import topology t.toml").exits(2);
    assert_eq!(run.stderr, sandbox.run("validate t.toml").exits(2).stderr);
}

#[rstest]
#[case::json("t.json", r#"{ "name": "t", "spouts": [{ "id": "s", "className": "a.B" }] }"#)]
#[case::yaml("t.txt", "name: t # a = b\nspouts: [{ id: s }]")]
fn flux_is_imported_whatever_its_name(#[case] file: &str, #[case] text: &str) {
    let (imported, warnings) = import(Sandbox::new().write(file, text), file);
    assert_eq!(imported.name, "t");
    assert!(!warnings.contains("already"), "{warnings}");
}
