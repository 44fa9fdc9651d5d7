mod calls;
mod commit;
mod recount;

use super::{Executor, Ledger, Slot, TopologyId};
use crate::model::{
    Ackers, Amount, Cluster, ClusterSpec, Component, ComponentId, Grouping, Machine, Node, NodeId,
    RackSpec, Request, Resources, SharedMemory, Stream, Topology, TopologySpec, Worker,
};

const SOURCE: usize = 0;
const SINK: usize = 1;
const MODEL: usize = 2;
const ACKER: usize = 3;

const NODES: usize = 4;
const MIN_CPU: Amount = Amount::whole(25);

/// Nodes `n0` to `n3`, each with 4 slots, 200 CPU, 2000 MB and a GPU; topologies `a` and `b`.
fn setup() -> (Ledger, [TopologyId; 2]) {
    let mut capacity = Resources::new(Amount::whole(200), Amount::whole(2000));
    capacity.custom.insert("gpu".to_owned(), Amount::whole(1));
    let node = |index| Node::new(format!("n{index}"), Machine::new(capacity.clone(), 4));
    let rack = RackSpec::new("r", (0..NODES).map(node).collect());
    let mut spec = ClusterSpec::new("test", vec![rack]);
    spec.scheduling.min_worker_cpu = MIN_CPU;
    let mut ledger = Ledger::new(Cluster::new(spec).unwrap());
    let topologies = [topology("a", Ackers::Count(2)), topology("b", Ackers::OnePerWorker)];
    let ids = topologies.map(|topology| ledger.register(topology));
    (ledger, ids)
}

/// Eight `source`, which send everything to the first of four `sink`, and three `model`.
fn topology(name: &str, ackers: Ackers) -> Topology {
    let request = |cpu, heap| Request::new(Amount::from_f64(cpu).unwrap(), Amount::whole(heap));
    let mut model = Component { request: request(5.0, 50), ..Component::bolt("model", 3) };
    model.request.off_heap_mb = Amount::whole(700);
    model.request.custom.insert("gpu".to_owned(), Amount::from_f64(0.6).unwrap());
    let mut spec = TopologySpec::new(name);
    spec.ackers = ackers;
    spec.components = vec![
        Component { request: request(10.1, 128), ..Component::spout("source", 8) },
        Component { request: request(60.0, 100), ..Component::bolt("sink", 4) },
        model,
    ];
    spec.streams.push(Stream::new("source", "sink", Grouping::Global));
    spec.shared_memory.push(SharedMemory {
        name: "lookup".to_owned(),
        components: vec!["sink".to_owned(), "model".to_owned()],
        heap_mb: Amount::whole(30),
        off_heap_worker_mb: Amount::whole(20),
        off_heap_node_mb: Amount::whole(300),
    });
    Topology::new(spec).unwrap()
}

fn slot(node: usize, offset: u16) -> Slot {
    Slot::new(NodeId::at(node), 6700 + offset)
}

fn executor(part: usize, number: u32) -> Executor {
    Executor::new(ComponentId::at(part), number)
}

/// Everything that the public calls show, and the sums that the scheduler reads.
fn snapshot(ledger: &Ledger) -> String {
    let workers: Vec<Vec<Worker>> = (0..2).map(|id| ledger.workers_of(TopologyId(id))).collect();
    let node = |id| {
        let free = ledger.room().free(id).to_resources(ledger.cluster());
        (free, ledger.slots(id), ledger.topologies_on(id), ledger.room().tenants(id))
    };
    let nodes: Vec<_> = ledger.cluster().node_ids().map(node).collect();
    format!("{workers:?} {nodes:?} {:?}", ledger.room().free_in_all())
}

fn draft_of(ledger: &Ledger, id: TopologyId) -> crate::placement::Draft {
    crate::placement::Draft::new(ledger.draft_workers(id).into_iter().map(|(w, _)| w).collect())
}
