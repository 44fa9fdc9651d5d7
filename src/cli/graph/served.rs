//! A topology and its workers, as the service has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::{Placed, Subject};
use crate::api::{NodeSummary, TopologyDetail};
use crate::cli::remote::{source_of, topology_path};
use crate::client::Client;
use crate::files::parse_topology;
use crate::model::{Cluster, ClusterSpec, Machine, Node, RackSpec, Resources, Worker};

pub(super) fn fetch(client: &Client, name: &str) -> anyhow::Result<Subject> {
    let detail: TopologyDetail = client.get(&topology_path(name))?;
    let source = source_of(client, name)?;
    let topology = (parse_topology(name, &source.text)?.value.scaled(&detail.parallelism))
        .map_err(|_| anyhow!("`{name}` changed while it was being read; try again"))?;
    let workers: Vec<_> =
        detail.workers.into_iter().map(|it| Worker::new(it.node, it.port, it.executors)).collect();
    let placed = Placed::new(Arc::new(layout(client.list("/v1/nodes", usize::MAX)?)?), workers);
    Ok(Subject { topology: Arc::new(topology), placed: Some(placed) })
}

/// Which node is in which rack. Distances do not depend on capacities.
fn layout(nodes: Vec<NodeSummary>) -> anyhow::Result<Cluster> {
    let machine = Arc::new(Machine::new(Resources::default(), 1));
    let mut racks: BTreeMap<String, Vec<Node>> = BTreeMap::new();
    for NodeSummary { name, rack, .. } in nodes {
        racks.entry(rack).or_default().push(Node::new(name, Arc::clone(&machine)));
    }
    let racks = racks.into_iter().map(|(name, nodes)| RackSpec::new(name, nodes)).collect();
    Cluster::new(ClusterSpec::new("service", racks)).context("cannot read the service's nodes")
}
