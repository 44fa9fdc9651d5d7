//! Plans, and the commands that make and apply them.

mod apply;
mod commands;
mod nightly;
mod sequences;
mod waves;

use serde_json::Value;

use crate::support::Sandbox;

const FILES: &str = "--cluster cluster.toml topologies";

fn rack(name: &str, nodes: u32) -> String {
    format!(
        "[[racks]]\nname = '{name}'\n\
         nodes = [{{ hosts = '{name}[1-{nodes}]', cpu = 100, memory_mb = 4096, slots = 4 }}]\n"
    )
}

fn words(counters: u32) -> String {
    format!(
        "name = 'words'
        spouts = [{{ id = 'read', parallelism = 8 }}]
        bolts = [{{ id = 'count', parallelism = {counters} }}]
        streams = [{{ from = 'read', to = 'count' }}]\n"
    )
}

/// `now.json` has each executor of `words` on a node of its own: readers east, counters west.
fn running() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("cluster.toml", rack("east", 8) + &rack("west", 8));
    sandbox.write("topologies/words.toml", words(8));
    let workers = [("east", "read"), ("west", "count")].into_iter().flat_map(|(rack, id)| {
        let first = if id == "read" { 0 } else { 8 };
        (0..8).map(move |n| {
            let executors = serde_json::json!({ id: [n], "__acker": [first + n] });
            serde_json::json!({ "node": format!("{rack}{}", n + 1), "port": 6700, "executors": executors })
        })
    });
    let workers: Vec<Value> = workers.collect();
    let entry = serde_json::json!({ "name": "words", "status": "placed", "workers": workers });
    sandbox.write("now.json", serde_json::json!({ "topologies": [entry] }).to_string());
    sandbox
}

/// The JSON that a command prints, starting from `now.json`.
#[track_caller]
fn result(sandbox: &Sandbox, command: &str, status: i32) -> Value {
    sandbox.run(&format!("{command} {FILES} --from now.json --format json")).exits(status).json()
}

fn restarts(result: &Value) -> [u64; 2] {
    ["forced", "chosen"].map(|kind| result["plan"]["restarts"][kind].as_u64().unwrap())
}
