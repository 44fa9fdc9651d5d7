//! The keys of Storm's configuration that bear on scheduling.

pub(crate) const OWNER: &str = "topology.submitter.user";
pub(super) const PRIORITY: &str = "topology.priority";
pub(crate) const HEAP_CAP: &str = "topology.worker.max.heap.size.mb";
pub(super) const TASKS: &str = "topology.tasks";
pub(super) const MAX_TASKS: &str = "topology.max.task.parallelism";
pub(super) const CPU: &str = "topology.component.cpu.pcore.percent";
pub(crate) const HEAP: &str = "topology.component.resources.onheap.memory.mb";
pub(super) const OFF_HEAP: &str = "topology.component.resources.offheap.memory.mb";
pub(crate) const RESOURCES: &str = "topology.component.resources.map";
pub(crate) const ACKERS: &str = "topology.acker.executors";
pub(super) const ACKERS_PER_WORKER: &str = "topology.ras.acker.executors.per.worker";
pub(crate) const ACKER_CPU: &str = "topology.acker.cpu.pcore.percent";
pub(crate) const ACKER_HEAP: &str = "topology.acker.resources.onheap.memory.mb";
pub(crate) const ACKER_OFF_HEAP: &str = "topology.acker.resources.offheap.memory.mb";
pub(super) const ONE_EXECUTOR: &str = "topology.ras.one.executor.per.worker";
pub(super) const ONE_COMPONENT: &str = "topology.ras.one.component.per.worker";
pub(super) const CONSTRAINTS: &str = "topology.ras.constraints";
pub(super) const SPREAD: &str = "topology.spread.components";
pub(super) const STRATEGY: &str = "topology.scheduler.strategy";
pub(super) const PROXIMITY: &str = "topology.ras.order.executors.by.proximity.needs";
pub(super) const FAVOURED: &str = "topology.scheduler.favored.nodes";
pub(super) const UNFAVOURED: &str = "topology.scheduler.unfavored.nodes";
pub(super) const ISOLATE: &str = "topology.isolate.machines";

/// The keys that count in a component's own configuration too.
pub(super) const OF_COMPONENTS: [&str; 6] = [TASKS, MAX_TASKS, CPU, HEAP, OFF_HEAP, RESOURCES];

/// The keys whose values go into a topology.
pub(crate) const USED: [&str; 23] = [
    OWNER,
    PRIORITY,
    HEAP_CAP,
    TASKS,
    MAX_TASKS,
    CPU,
    HEAP,
    OFF_HEAP,
    RESOURCES,
    ACKERS,
    ACKERS_PER_WORKER,
    ACKER_CPU,
    ACKER_HEAP,
    ACKER_OFF_HEAP,
    ONE_EXECUTOR,
    ONE_COMPONENT,
    CONSTRAINTS,
    SPREAD,
    STRATEGY,
    PROXIMITY,
    FAVOURED,
    UNFAVOURED,
    ISOLATE,
];
