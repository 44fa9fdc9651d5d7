//! `rackwise import racks`, and cluster files that point at a map or a script.

mod capacities;
mod formats;
mod mistakes;
mod source;

use rackwise::files::parse_cluster;
use rackwise::model::{Cluster, Node};

use crate::support::{Run, Sandbox};

/// Imports a file named `map`.
fn import(text: &str, flags: &str) -> Run {
    Sandbox::new().write("map", text).run(&format!("import racks map {flags}"))
}

fn cluster_of(run: &Run) -> Cluster {
    assert_eq!(run.code, 0, "{}", run.stderr);
    parse_cluster("imported.toml", &run.stdout).unwrap().value
}

fn node(run: &Run, name: &str) -> Node {
    let cluster = cluster_of(run);
    cluster.node(cluster.node_id(name).unwrap()).clone()
}

/// Each rack with its nodes, as in `r1: a b; r2: c`.
fn layout(cluster: &Cluster) -> String {
    let racks = cluster.rack_ids().map(|id| cluster.rack(id)).map(|rack| {
        let nodes: Vec<_> = rack.nodes().map(|id| cluster.node(id).name.as_str()).collect();
        format!("{}: {}", rack.name(), nodes.join(" "))
    });
    racks.collect::<Vec<_>>().join("; ")
}
