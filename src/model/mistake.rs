use std::fmt;
use std::time::Duration;

use super::Amount;
use super::limits::MAX_NAME_BYTES;

/// Every mistake in a spec; there is at least one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .mistakes.iter().map(Mistake::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Invalid {
    pub(super) mistakes: Vec<Mistake>,
}

impl Invalid {
    /// The mistakes, part by part.
    pub fn mistakes(&self) -> &[Mistake] {
        &self.mistakes
    }
}

/// What is wrong, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{at}: {fault}; {}", .fault.fix())]
pub struct Mistake {
    /// Where it is.
    pub(crate) at: Location,
    /// What it is.
    pub(crate) fault: Fault,
    /// The earlier entry that it clashes with.
    pub(crate) earlier: Option<Location>,
}

impl Mistake {
    /// The value at fault, with keys as files spell them: `components[0].parallelism`.
    pub fn location(&self) -> String {
        self.at.to_string()
    }

    /// What is wrong.
    pub fn message(&self) -> String {
        self.fault.to_string()
    }

    /// What to change.
    pub fn fix(&self) -> String {
        self.fault.fix()
    }
}

/// One value in a spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    /// The part that holds it.
    pub part: SpecPart,
    /// Its key, as files spell it.
    pub key: &'static str,
}

/// A part of a spec, by its position from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum SpecPart {
    /// The topology, cluster or placement itself.
    Whole,
    /// The ackers' request.
    Acker,
    /// A spout or a bolt.
    Component(usize),
    /// A stream.
    Stream(usize),
    /// A region of shared memory.
    SharedMemory(usize),
    /// A rack.
    Rack(usize),
    /// A rack, and a node in it.
    Node(usize, usize),
    /// An owner.
    Owner(usize),
    /// The cluster's policy.
    Scheduling,
    /// The policy's preemption settings.
    Preemption,
    /// The policy's limits.
    Limits,
    /// The policy's queue settings.
    Queue,
    /// The health policy.
    Health,
    /// A cluster's policy on measured load.
    Load,
    /// A cluster's weighers.
    Weighers,
    /// A priority class.
    Class(usize),
    /// A cell.
    Cell(usize),
    /// A topology's entry in a placement.
    Entry(usize),
    /// An entry in a placement, and a worker in it.
    Worker(usize, usize),
    /// The service's policy.
    Service,
    /// The nightly rebalance.
    Nightly,
}

impl SpecPart {
    pub(crate) fn key(self, key: &'static str) -> Location {
        Location { part: self, key }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            SpecPart::Whole => Ok(()),
            SpecPart::Acker => write!(f, "acker."),
            SpecPart::Component(index) => write!(f, "components[{index}]."),
            SpecPart::Stream(index) => write!(f, "streams[{index}]."),
            SpecPart::SharedMemory(index) => write!(f, "shared_memory[{index}]."),
            SpecPart::Rack(index) => write!(f, "racks[{index}]."),
            SpecPart::Node(rack, node) => write!(f, "racks[{rack}].nodes[{node}]."),
            SpecPart::Owner(index) => write!(f, "owners[{index}]."),
            SpecPart::Scheduling => write!(f, "scheduling."),
            SpecPart::Preemption => write!(f, "scheduling.preemption."),
            SpecPart::Limits => write!(f, "scheduling.limits."),
            SpecPart::Queue => write!(f, "scheduling.queue."),
            SpecPart::Health => write!(f, "scheduling.health."),
            SpecPart::Load => write!(f, "scheduling.load."),
            SpecPart::Weighers => write!(f, "scheduling.weighers."),
            SpecPart::Class(index) => write!(f, "classes[{index}]."),
            SpecPart::Cell(index) => write!(f, "cells[{index}]."),
            SpecPart::Entry(index) => write!(f, "topologies[{index}]."),
            SpecPart::Worker(entry, worker) => write!(f, "topologies[{entry}].workers[{worker}]."),
            SpecPart::Service => write!(f, "service."),
            SpecPart::Nightly => write!(f, "rebalance."),
        }?;
        f.write_str(self.key)
    }
}

/// A kind of mistake. It displays as what is wrong; [`Fault::fix`] says what to do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("this name is empty")]
    EmptyName,
    #[error("this name is {bytes} bytes long")]
    LongName { bytes: usize },
    #[error("the name {name:?} holds a control character")]
    ControlCharacter { name: String },
    #[error("the id `{id}` is reserved: ids that start with `__` belong to the system")]
    ReservedId { id: String },
    #[error("`{name}` is built in, so it cannot be a custom resource")]
    BuiltInResource { name: String },
    #[error("{kind} `{name}` is listed twice")]
    Duplicate { kind: &'static str, name: String },
    #[error("there is no component `{id}`")]
    UnknownComponent { id: String, near: Option<String> },
    #[error("the topology has no spout")]
    NoSpout,
    #[error("`{key}` is 0")]
    Zero { key: &'static str },
    #[error("`{key}` is empty")]
    Empty { key: String },
    #[error("`{key}` is {value}, which is out of range")]
    OutOfRange { key: String, value: f64, most: f64 },
    #[error("too many {things}: {count}, and the limit is {limit}")]
    TooMany { things: &'static str, count: u64, limit: u64 },
    #[error(
        "one executor of `{id}` needs {heap_mb} MB of heap{}, but a worker holds at most {cap_mb} \
         MB",
        shared_note(*.shared_mb)
    )]
    AboveHeapCap { id: String, heap_mb: Amount, shared_mb: Amount, cap_mb: Amount },
    #[error("host `{host}` is in two racks, `{first}` and `{second}`")]
    HostInTwoRacks { host: String, first: String, second: String },
    #[error("two nodes on host `{host}` use port {port}")]
    SharedPort { host: String, port: u16 },
    #[error("host `{host}` is both favoured and unfavoured")]
    FavouredAndUnfavoured { host: String },
    #[error("classes are listed, but none is the default")]
    NoDefaultClass,
    #[error("cell `{cell}` is in pool `{actual}`, not `{pool}`")]
    CellOutsidePool { cell: String, pool: String, actual: String },
    #[error("the cluster has no {kind} `{name}`")]
    NotInCluster { kind: &'static str, name: String, near: Option<String> },
    #[error("`{key}` is longer than a week")]
    LongWait { key: &'static str },
    #[error(
        "with `lost_after` at {lost_after:?} and `heartbeat_every` at {heartbeat_every:?}, \
         one late heartbeat would lose a node"
    )]
    LostTooSoon { lost_after: Duration, heartbeat_every: Duration },
}

fn shared_note(shared_mb: Amount) -> String {
    if shared_mb > Amount::ZERO { format!(" ({shared_mb} MB of it shared)") } else { String::new() }
}

impl Fault {
    /// What to change.
    pub fn fix(&self) -> String {
        match self {
            Self::UnknownComponent { near: Some(near), .. }
            | Self::NotInCluster { near: Some(near), .. } => format!("did you mean `{near}`?"),
            Self::UnknownComponent { .. } => "use the id of a spout or a bolt, or add one".into(),
            Self::NotInCluster { kind, .. } => {
                format!("remove it, or add the {kind} to the cluster")
            }
            Self::NoDefaultClass => {
                "set `default_class` under [scheduling], or name a class `default`".into()
            }
            Self::CellOutsidePool { .. } => "keep `cell` or `pool`, or make them agree".into(),
            Self::LongWait { .. } => "shorten it; a number without a unit is seconds".into(),
            Self::LostTooSoon { .. } => "make `lost_after` at least twice `heartbeat_every`".into(),
            Self::EmptyName => "give it a name".into(),
            Self::LongName { .. } => format!("shorten it to {MAX_NAME_BYTES} bytes or fewer"),
            Self::ControlCharacter { .. } => "remove that character".into(),
            Self::ReservedId { .. } => {
                "use another id; ackers are set with the keys `ackers` and `acker`".into()
            }
            Self::BuiltInResource { .. } => "move it out of `resources`, or rename it".into(),
            Self::Duplicate { .. } => "change or remove one of the two".into(),
            Self::NoSpout => "add a [[spouts]] table with an `id`".into(),
            Self::Zero { .. } => "use a number above 0, or leave the key out".into(),
            Self::Empty { .. } => "list at least one value, or remove it".into(),
            Self::OutOfRange { most, .. } => format!("use a number from 0 to {most}"),
            Self::TooMany { limit, .. } => format!("look for a typo, and use at most {limit}"),
            Self::AboveHeapCap { heap_mb, .. } => {
                format!("lower its `heap_mb`, or raise `max_worker_heap_mb` to {heap_mb} or more")
            }
            Self::HostInTwoRacks { .. } => "keep it in one rack only".into(),
            Self::SharedPort { .. } => "give each node of the host its own `ports`".into(),
            Self::FavouredAndUnfavoured { .. } => "remove it from one of the two lists".into(),
        }
    }
}
