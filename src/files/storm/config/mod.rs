//! Turns a topology in Storm's terms into the model, whatever it was read from.

pub(crate) mod keys;
mod losses;
mod rules;
mod settings;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub(crate) use losses::{affects_scheduling, asks_for_nothing};
use settings::Settings;

use crate::files::report::MAX_SHOWN;
use crate::files::{Diagnostic, Loaded, Place, Report, Severity};
use crate::model::limits::{MAX_AMOUNT, MAX_CUSTOM_RESOURCES};
use crate::model::{
    Ackers, Amount, Component, Fault, Location, Mistake, Request, Role, SharedMemory, SpecPart,
    Stream, Topology, TopologySpec,
};
use crate::wording::counted;

/// A topology as Storm holds it.
#[derive(Default)]
pub(crate) struct Description {
    /// The file or address that messages name.
    pub source: String,
    pub name: String,
    pub config: Map<String, Value>,
    /// The cluster's storm.yaml, for the keys that `config` lacks.
    pub defaults: Map<String, Value>,
    /// The user's spouts and bolts, without the system's.
    pub components: Vec<ComponentDescription>,
    /// Those from or to the system's components are left out, with a warning.
    pub streams: Vec<Stream>,
    pub shared_memory: Vec<SharedMemory>,
    /// Where things are written, if the source has lines.
    pub places: BTreeMap<Spot, Place>,
}

/// A spout or a bolt as Storm holds it.
pub(crate) struct ComponentDescription {
    pub id: String,
    pub role: Role,
    /// The parallelism hint.
    pub parallelism: u32,
    /// Beats `topology.tasks`.
    pub tasks: Option<u32>,
    /// The declared loads beat every key but the component's own map of resources.
    pub cpu: Option<f64>,
    pub heap_mb: Option<f64>,
    pub off_heap_mb: Option<f64>,
    pub config: Map<String, Value>,
}

impl ComponentDescription {
    /// One that declares nothing else.
    pub fn new(id: impl Into<String>, role: Role, parallelism: u32) -> Self {
        let (tasks, cpu, heap_mb, off_heap_mb, config) = Default::default();
        Self { id: id.into(), role, parallelism, tasks, cpu, heap_mb, off_heap_mb, config }
    }
}

/// Something in a description that a message can point at.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spot {
    /// A key in the configuration of the topology or of a component.
    Key(SpecPart, String),
    /// A field, as our own files name it; [`Spot::WHOLE`] stands for the rest of its part.
    Field(SpecPart, &'static str),
}

impl Spot {
    pub const WHOLE: &str = "";

    fn of(location: Location) -> Self {
        let key = match (location.part, location.key) {
            (SpecPart::Acker, _) => keys::ACKER_HEAP,
            (_, "owner") => keys::OWNER,
            (_, "max_worker_heap_mb") => keys::HEAP_CAP,
            (_, "ackers") => keys::ACKERS,
            (_, "favoured_hosts") => keys::FAVOURED,
            (_, "unfavoured_hosts") => keys::UNFAVOURED,
            (part, field) => return Self::Field(part, field),
        };
        Self::Key(SpecPart::Whole, key.to_owned())
    }
}

impl Description {
    /// The checked topology, with a warning for whatever it cannot hold.
    pub fn to_topology(&self) -> Result<Loaded<Topology>, Report> {
        let mut conversion = Conversion { description: self, report: Report::default() };
        let spec = conversion.spec();
        let topology = Topology::new(spec).map_err(|invalid| {
            invalid.mistakes().iter().for_each(|mistake| conversion.refuse(mistake));
        });
        conversion.report.conclude(topology.ok())
    }

    pub fn place(&self, spot: &Spot) -> Place {
        let (Spot::Key(part, _) | Spot::Field(part, _)) = spot;
        let known = self.places.get(spot).or(self.places.get(&Spot::Field(*part, Spot::WHOLE)));
        known.cloned().unwrap_or_else(|| Place::file(&self.source))
    }
}

struct Conversion<'d> {
    description: &'d Description,
    report: Report,
}

impl Conversion<'_> {
    fn spec(&mut self) -> TopologySpec {
        let description = self.description;
        let settings = Settings::of_topology(description);
        let mut spec = TopologySpec::new(&description.name);
        let owner = self.read(settings, keys::OWNER, "a name", settings::name);
        spec.owner = owner.filter(|owner| !owner.is_empty()).unwrap_or(spec.owner);
        spec.priority = self.count(settings, keys::PRIORITY).unwrap_or(spec.priority);
        let cap = self.amount(settings, keys::HEAP_CAP);
        spec.max_worker_heap_mb = cap.unwrap_or(spec.max_worker_heap_mb);
        spec.ackers = self.ackers(settings);

        let mut usual = Request::default();
        self.apply_scalars(settings, [keys::CPU, keys::HEAP, keys::OFF_HEAP], &mut usual);
        self.apply_map(settings, &mut usual);
        spec.acker = usual.clone();
        let acker_keys = [keys::ACKER_CPU, keys::ACKER_HEAP, keys::ACKER_OFF_HEAP];
        self.apply_scalars(settings, acker_keys, &mut spec.acker);
        let counts = [keys::TASKS, keys::MAX_TASKS].map(|key| self.positive(settings, key));
        for (index, component) in description.components.iter().enumerate() {
            spec.components.push(self.component(index, component, &usual, counts));
        }
        spec.streams = self.streams();
        spec.shared_memory = description.shared_memory.clone();
        self.rules(settings, &mut spec);
        self.warn_of_losses(settings);
        spec
    }

    fn ackers(&mut self, settings: Settings<'_>) -> Ackers {
        let key = keys::ACKERS_PER_WORKER;
        match (self.count(settings, keys::ACKERS), self.count(settings, key)) {
            (Some(count), _) | (None, Some(count @ 0)) => Ackers::Count(count),
            (None, None | Some(1)) => Ackers::OnePerWorker,
            (None, Some(_)) => {
                let message = format!("`{key}` is not carried over: each worker gets one acker");
                let fix = format!("state their number in all with `{}`", keys::ACKERS);
                self.warn(settings.spot(key), &message, &fix);
                Ackers::OnePerWorker
            }
        }
    }

    fn component(
        &mut self,
        index: usize,
        stated: &ComponentDescription,
        usual: &Request,
        [usual_tasks, usual_cap]: [Option<u32>; 2],
    ) -> Component {
        let own = Settings::of_component(index, stated);
        let tasks = stated.tasks.or(self.positive(own, keys::TASKS)).or(usual_tasks);
        let cap = self.positive(own, keys::MAX_TASKS).or(usual_cap).unwrap_or(u32::MAX);
        let tasks = tasks.unwrap_or(stated.parallelism).min(cap);
        let parallelism = stated.parallelism.min(tasks);

        let mut request = usual.clone();
        self.apply_scalars(own, [keys::CPU, keys::HEAP, keys::OFF_HEAP], &mut request);
        for (load, amount) in
            [stated.cpu, stated.heap_mb, stated.off_heap_mb].iter().zip(amounts(&mut request))
        {
            match load.map(Amount::from_f64) {
                Some(Some(load)) => *amount = load,
                Some(None) => {
                    let message = format!("a load of `{}` is out of range", stated.id);
                    let spot = Spot::Field(SpecPart::Component(index), Spot::WHOLE);
                    self.error(spot, &message, &format!("use a number from 0 to {MAX_AMOUNT}"));
                }
                None => {}
            }
        }
        self.apply_map(own, &mut request);
        let tasks = (tasks != parallelism).then_some(tasks);
        Component { role: stated.role, tasks, request, ..Component::spout(&stated.id, parallelism) }
    }

    fn apply_scalars(&mut self, settings: Settings<'_>, keys: [&str; 3], request: &mut Request) {
        for (key, amount) in keys.into_iter().zip(amounts(request)) {
            *amount = self.amount(settings, key).unwrap_or(*amount);
        }
    }

    fn apply_map(&mut self, settings: Settings<'_>, request: &mut Request) {
        let read = |value: &Value| -> Option<Vec<_>> {
            let entries = value.as_object()?.iter();
            entries.map(|(name, value)| Some((name.clone(), settings::amount(value)?))).collect()
        };
        let wanted = format!("a map of names to numbers from 0 to {MAX_AMOUNT}");
        let entries = self.read(settings, keys::RESOURCES, &wanted, read).unwrap_or_default();
        for (name, amount) in entries {
            match name.as_str() {
                keys::CPU | "cpu.pcore.percent" => request.cpu = amount,
                keys::HEAP | "onheap.memory.mb" => request.heap_mb = amount,
                keys::OFF_HEAP | "offheap.memory.mb" => request.off_heap_mb = amount,
                "memory.mb" => {
                    let subject = settings.subject(keys::RESOURCES);
                    let message = format!("`memory.mb` in {subject} is left out");
                    let fix = "ask for `onheap.memory.mb` or `offheap.memory.mb`";
                    self.warn(settings.spot(keys::RESOURCES), &message, fix);
                }
                _ if amount == Amount::ZERO => _ = request.custom.remove(&name),
                // More are refused later, and must not be copied to every component before that.
                _ if request.custom.len() > MAX_CUSTOM_RESOURCES => {}
                _ => _ = request.custom.insert(name, amount),
            }
        }
    }

    fn streams(&mut self) -> Vec<Stream> {
        let all = &self.description.streams;
        let kept: Vec<_> = all.iter().filter(|stream| !is_of_system(stream)).cloned().collect();
        if let Some(first) = all.iter().position(is_of_system) {
            let streams = counted(all.len() - kept.len(), "stream");
            let message = format!("left out {streams} from or to Storm's own components");
            let fix = "ticks and acknowledgements do not count as traffic";
            self.warn(Spot::Field(SpecPart::Stream(first), Spot::WHOLE), &message, fix);
        }
        kept
    }

    /// Reports a mistake that the model found, with a fix in Storm's terms.
    fn refuse(&mut self, mistake: &Mistake) {
        let mut at = mistake.at;
        if let SpecPart::Stream(kept) = at.part {
            let streams = self.description.streams.iter().enumerate();
            let mut positions = streams.filter(|(_, stream)| !is_of_system(stream));
            let is_shown = self.report.errors() < MAX_SHOWN;
            let found = if is_shown { positions.nth(kept) } else { None };
            at.part = SpecPart::Stream(found.map_or(kept, |(position, _)| position));
        }
        let fix = match &mistake.fault {
            Fault::AboveHeapCap { heap_mb, .. } => {
                format!("ask for less heap, or raise `{}` to {heap_mb} or more", keys::HEAP_CAP)
            }
            Fault::NoSpout => "add a spout".to_owned(),
            Fault::ReservedId { .. } => "use another id".to_owned(),
            other => other.fix(),
        };
        self.error(Spot::of(at), &mistake.fault.to_string(), &fix);
    }

    fn error(&mut self, spot: Spot, message: &str, fix: &str) {
        self.report.add(Diagnostic::error(self.description.place(&spot), message, fix));
    }

    fn warn(&mut self, spot: Spot, message: &str, fix: &str) {
        let place = self.description.place(&spot);
        self.report.add(Diagnostic::new(Severity::Warning, place, message, fix));
    }
}

fn amounts(request: &mut Request) -> [&mut Amount; 3] {
    [&mut request.cpu, &mut request.heap_mb, &mut request.off_heap_mb]
}

fn is_of_system(stream: &Stream) -> bool {
    stream.from.starts_with("__") || stream.to.starts_with("__")
}
