//! The `[[templates]]` tables.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::dependencies::{Link, link};
use super::{MAX_OCCURRENCES, MAX_SPAN, check_pace, delay, delay_or_endless, positive_span, span};
use crate::files::load::read_pair;
use crate::files::reader::{Complaint, Table, Value};
use crate::files::{Report, Severity, read_topologies, topology};
use crate::model::Topology;
use crate::model::limits::MAX_EXECUTORS;
use crate::model::workload::{AS_RESERVED, Arrivals, Cancellation, Delay, Template};

/// The most copies of a template that arrive together.
const MAX_AT_ONCE: u32 = 100_000;
const MAX_USE: f64 = 100.0;

pub(super) struct Templates<'a, 'r, 'd> {
    /// The workload file's, which paths start from.
    folder: &'a Path,
    horizon: Option<Duration>,
    of_topologies: &'a mut Report,
    templates: Vec<Template>,
    links: Vec<Link<'r, 'd>>,
    /// Whether some template could not be read, so that a dependency on it is no further mistake.
    has_gaps: bool,
}

impl<'a, 'r, 'd> Templates<'a, 'r, 'd> {
    pub fn new(folder: &'a Path, horizon: Option<Duration>, of_topologies: &'a mut Report) -> Self {
        Self {
            folder,
            horizon,
            of_topologies,
            templates: Vec::new(),
            links: Vec::new(),
            has_gaps: false,
        }
    }

    /// A table that names a folder gives a template for each topology in it.
    pub fn read(&mut self, table: &mut Table<'r, 'd>) {
        let id = table.get("id", Value::name);
        let example = "\"../topologies/word-count.toml\"";
        let topologies =
            table.require("topology", example, |value| self.topologies(value, id.as_deref()));
        let topologies = topologies.unwrap_or_default();
        self.has_gaps |= topologies.is_empty();
        if id.is_some() && topologies.len() > 1 {
            let fix = "remove `id`; each is then named as its topology is";
            table.complain(
                Severity::Error,
                Complaint::new("one `id` cannot name several topologies", fix),
            );
        }
        let topologies = with_overrides(table, topologies);
        let scalings = read_scaling(table, &topologies);
        let (arrivals, runtime) = (self.arrivals(table), self.runtime(table));
        let earliest = table.get("earliest", span).unwrap_or_default();
        let after_delay = table.get("after_delay", span).unwrap_or_default();
        let checkpoints = table.get("checkpoints", Value::flag).unwrap_or_default();
        let cancellation = table.get("cancel", |value| value.table(read_cancellation));
        let uses = read_pair(table, "uses", AS_RESERVED, |value| value.ratio(MAX_USE));
        let uses = table.value("uses").map(|_| uses);
        let (named, after) = (table.value("id").or(table.value("topology")), table.value("after"));
        for (topology, scaling) in topologies.into_iter().zip(scalings) {
            self.links.extend(named.clone().map(|named| Link { named, after: after.clone() }));
            self.templates.push(Template {
                id: id.clone().unwrap_or_else(|| topology.name().to_owned()),
                topology: Arc::new(topology),
                arrivals,
                earliest,
                after: Vec::new(),
                after_delay,
                runtime,
                checkpoints,
                cancellation,
                scaling,
                uses,
            });
        }
    }

    pub fn finish(mut self) -> Vec<Template> {
        if !self.has_gaps {
            link(&mut self.templates, &self.links);
        }
        self.templates
    }

    fn topologies(&mut self, value: &Value<'_, '_>, id: Option<&str>) -> Option<Vec<Topology>> {
        if value.is_table() {
            return value
                .table(|table| topology::read_inline(table, id))?
                .map(|topology| vec![topology]);
        }
        let path = self.folder.join(value.name()?);
        if !path.exists() {
            let fix = "give a topology file or a folder of them, relative to this file";
            return value
                .reject(Complaint::new(format!("`{}` does not exist", path.display()), fix));
        }
        self.of_topologies.absorb(read_topologies(&[path]))
    }

    fn runtime(&self, table: &mut Table<'_, '_>) -> Option<Delay> {
        table.require("runtime", "{ minimum = \"10m\", tail_mean = \"1h\" }", |value| {
            let runtime = delay_or_endless(value)?;
            value.unless(
                (runtime.is_none() && self.horizon.is_none())
                    .then(|| never_ends("an endless topology")),
            )?;
            runtime
        })
    }

    fn arrivals(&self, table: &mut Table<'_, '_>) -> Arrivals {
        let (rate, repeat) = (table.value("arrivals_per_hour"), table.value("repeat"));
        let most = if rate.is_some() { MAX_OCCURRENCES } else { MAX_AT_ONCE };
        let count = table.get("count", |value| at_least_one(value, most));
        let once = Arrivals {
            at_once: count.unwrap_or(1),
            times: Some(1),
            gap: Delay::default(),
            starts_with_gap: false,
        };
        let (value, arrivals) = match (rate, repeat) {
            (None, None) => return once,
            (Some(_), Some(repeat)) => {
                let complaint = Complaint::new(
                    "a template has both `arrivals_per_hour` and `repeat`",
                    "keep one",
                );
                return repeat.reject(complaint).unwrap_or(once);
            }
            (Some(rate), None) => {
                let arrivals = poisson_gap(&rate).map(|gap| Arrivals {
                    at_once: 1,
                    times: count,
                    gap,
                    starts_with_gap: true,
                });
                (rate, arrivals)
            }
            (None, Some(repeat)) => {
                let arrivals = repeat.table(|table| {
                    let times = table
                        .get("times", |value| at_least_one(value, MAX_OCCURRENCES / once.at_once));
                    let minimum = table.require("period", "\"1h\"", positive_span)?;
                    Some(Arrivals { times, gap: Delay { minimum, ..Delay::default() }, ..once })
                });
                (repeat, arrivals.flatten())
            }
        };
        if let Some(Arrivals { times: None, gap, at_once, .. }) = arrivals {
            value.unless(self.horizon.is_none().then(|| never_ends("arriving without limit")));
            check_pace(&value, gap, self.horizon.map(|horizon| horizon * at_once));
        }
        arrivals.unwrap_or(once)
    }
}

fn never_ends(cause: &str) -> Complaint {
    let message = format!("the workload can never finish, with {cause} and no `duration`");
    Complaint::new(message, "add `duration = \"7 days\"` at the top of the file")
}

fn at_least_one(value: &Value<'_, '_>, most: u32) -> Option<u32> {
    let count = value.whole(most)?;
    value
        .unless(
            (count == 0).then(|| Complaint::new("this is 0, so nothing arrives", "use 1 or more")),
        )
        .map(|()| count)
}

fn poisson_gap(rate: &Value<'_, '_>) -> Option<Delay> {
    let tail_mean = Duration::try_from_secs_f64(3600.0 / rate.plain_number(1e6)?).ok();
    let tail_mean = tail_mean.filter(|&mean| mean <= MAX_SPAN);
    let gap = tail_mean.map(|tail_mean| Delay { tail_mean, ..Delay::default() });
    gap.or_else(|| {
        rate.reject(Complaint::new("at this rate nothing arrives", "use a rate above 0"))
    })
}

fn with_overrides(table: &mut Table<'_, '_>, topologies: Vec<Topology>) -> Vec<Topology> {
    let (owner, class) = (table.get("owner", Value::name), table.get("class", Value::name));
    let priority = table.get("priority", Value::count);
    let changed = |topology: Topology| {
        let mut spec = topology.spec().clone();
        spec.owner = owner.clone().unwrap_or(spec.owner);
        (spec.class, spec.priority) =
            (class.clone().or(spec.class), priority.unwrap_or(spec.priority));
        let complain = |invalid| {
            table.complain(Severity::Error, Complaint::new(format!("{invalid}"), "change it here"))
        };
        Topology::new(spec).map_err(complain).unwrap_or(topology)
    };
    topologies.into_iter().map(changed).collect()
}

/// For each topology, what each step makes of it.
fn read_scaling(
    table: &mut Table<'_, '_>,
    topologies: &[Topology],
) -> Vec<Vec<(Duration, Arc<Topology>)>> {
    let mut steps = Vec::new();
    table.each("scale", |step| {
        let after = step.require("after", "\"1h\"", span);
        let wanted = step.require("parallelism", "{ count = 8 }", |value| {
            Some((
                value.map("components", usize::MAX, |count| count.whole(MAX_EXECUTORS))?,
                value.clone(),
            ))
        });
        steps.extend(after.zip(wanted));
    });
    steps.sort_by_key(|&(after, _)| after);
    let scaling = |topology: &Topology| {
        let mut scaling: Vec<(Duration, Arc<Topology>)> = Vec::new();
        for (after, (wanted, value)) in &steps {
            match scaling.last().map_or(topology, |(_, last)| last).scaled(wanted) {
                Ok(scaled) => scaling.push((*after, Arc::new(scaled))),
                Err(error) => _ = value.reject::<()>(Complaint::new(error.message, error.fix)),
            }
        }
        scaling
    };
    topologies.iter().map(scaling).collect()
}

fn read_cancellation(table: &mut Table<'_, '_>) -> Cancellation {
    Cancellation {
        share: table.get("share", Value::fraction).unwrap_or(1.0),
        after: table.require("after", "\"30m\"", delay).unwrap_or_default(),
    }
}
