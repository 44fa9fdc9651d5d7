//! Flux files, through the binary.

mod commands;
mod mistakes;
mod reading;

use rackwise::files::parse_topology;
use rackwise::model::TopologySpec;

use crate::support::Sandbox;

const WORDS: &str = "\
name: words
spouts:
  - id: read
    parallelism: 2
bolts:
  - id: count
    parallelism: 3
streams:
  - from: read
    to: count
    grouping:
      type: FIELDS
";

/// A sandbox with `words.yaml` in it.
fn with(flux: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("words.yaml", flux);
    sandbox
}

/// [`WORDS`] with one line of configuration.
fn configured(entries: &str) -> String {
    format!("{WORDS}config: {{ {entries} }}\n")
}

/// What `import topology` prints, read back, and its warnings.
#[track_caller]
fn import(sandbox: &Sandbox, arguments: &str) -> (TopologySpec, String) {
    let run = sandbox.run(&format!("import topology {arguments}")).exits(0);
    (spec(&run.stdout), run.stderr)
}

fn spec(toml: &str) -> TopologySpec {
    parse_topology("imported.toml", toml).unwrap().value.spec().clone()
}
