//! A refusal in words: the verdict, the cause, the nodes, and what would help.

use std::fmt::{self, Display, Formatter};

use super::cause::{CPU, MEMORY};
use super::{Cause, Confinement, NodeGroup, Obstacle, Refusal, Verdict};
use crate::model::Amount;
use crate::wording::counted;

/// The most groups of nodes that the text gives.
const MOST_GROUPS: usize = 6;
/// The most nodes that it names in each.
const MOST_NAMED: usize = 4;
/// The most remedies that it offers.
const MOST_REMEDIES: usize = 3;

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self.verdict {
            Verdict::NeverFits => "can never fit: ",
            Verdict::NoRoomNow => "no room now: ",
            Verdict::GaveUp => "search gave up: ",
        })?;
        if let Some(Confinement { domain, place }) = &self.within {
            write!(f, "it must stay within one {domain}, and in {place}, which comes closest, ")?;
        }
        self.write_cause(f)?;
        self.write_nodes(f)?;
        write!(f, ". What would help: {}.", self.remedies().join("; or "))
    }
}

impl Refusal {
    fn write_cause(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let selection = |selected: bool, component: &str| match selected {
            true => format!("on the nodes that `{component}` may use, "),
            false => String::new(),
        };
        match &*self.cause {
            Cause::Total { resource, needed, free, component, selected, min_worker_cpu } => {
                let short = quantity(*needed - *free, resource);
                let (needed, free) = (quantity(*needed, resource), quantity(*free, resource));
                let of = if resource == MEMORY { " of memory" } else { "" };
                f.write_str(&selection(*selected, component))?;
                write!(f, "{needed}{of} needed, {free} available, {short} short ")?;
                match min_worker_cpu {
                    Some(least) => write!(f, "(each worker is charged min_worker_cpu = {least})"),
                    None => write!(f, "(`{component}` asks for most)"),
                }
            }
            Cause::Load { resource, needed, free, component } => {
                let [needed, free] = [needed, free].map(|it| quantity(tenths(*it), resource));
                write!(
                    f,
                    "it is expected to use {needed} (`{component}` most), and {free} is left "
                )?;
                write!(f, "under the threshold of measured {}", noun(resource))
            }
            Cause::Slots { workers, slots, rule, components, selected } => {
                f.write_str(&selection(*selected, components.first().map_or("", String::as_str)))?;
                let (workers, slots) =
                    (counted(*workers as usize, "worker"), counted(*slots as usize, "slot"));
                let components = components.join("`, `");
                write!(
                    f,
                    "{workers} needed, {slots} free (because of {rule}, above all for \
                     `{components}`)"
                )
            }
            Cause::Component { component, room_for: 0, .. } => {
                write!(f, "no node can take an executor of `{component}`")
            }
            Cause::Component { component, executors, room_for } => {
                write!(
                    f,
                    "`{component}` has {executors} executors to place, and room for at most \
                     {room_for}"
                )
            }
            Cause::Combination { component, left_over } => {
                f.write_str(match self.verdict {
                    Verdict::GaveUp => "a placement may exist, but none was found",
                    _ => "the components do not fit together in any arrangement",
                })?;
                write!(
                    f,
                    "; one try left out {} of `{component}`",
                    counted(*left_over as usize, "executor")
                )
            }
        }
    }

    fn write_nodes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let heading = match *self.cause {
            Cause::Total { .. } | Cause::Load { .. } | Cause::Slots { .. } => ". Not counting ",
            _ => ". ",
        };
        for (index, group) in self.nodes.iter().take(MOST_GROUPS).enumerate() {
            write!(f, "{}{group}", if index == 0 { heading } else { "; " })?;
        }
        let unlisted: usize = self.nodes.iter().skip(MOST_GROUPS).map(|group| group.count).sum();
        match unlisted + self.other_nodes {
            0 => Ok(()),
            others => write!(f, "; {others} more: other reasons"),
        }
    }

    fn remedies(&self) -> Vec<String> {
        let mut remedies = Vec::new();
        if self.verdict == Verdict::GaveUp {
            remedies.push("try a higher effort".to_owned());
        }
        match &*self.cause {
            Cause::Total { resource, needed, free, .. } => {
                remedies.push(format!("{} {}", self.supply(), quantity(*needed - *free, resource)));
            }
            Cause::Slots { workers, slots, rule, .. } => {
                remedies.push(format!(
                    "{} {}",
                    self.supply(),
                    counted(workers.saturating_sub(*slots) as usize, "slot")
                ));
                remedies.push(format!("relax {rule}"));
            }
            Cause::Load { resource, .. } => remedies.push(cooling(resource)),
            Cause::Component { .. } | Cause::Combination { .. } => {}
        }
        let by_nodes = self.nodes.iter().map(|group| self.remedy(&group.obstacle));
        for remedy in self.within.iter().map(|_| "drop within_one".to_owned()).chain(by_nodes) {
            if remedies.len() < MOST_REMEDIES && !remedies.contains(&remedy) {
                remedies.push(remedy);
            }
        }
        if remedies.is_empty() {
            remedies.push("add nodes".to_owned());
        }
        remedies
    }

    fn remedy(&self, obstacle: &Obstacle) -> String {
        let supply = self.supply();
        match obstacle {
            Obstacle::State(state) => format!("bring back a {state} node"),
            Obstacle::Excluded(exclusion) => format!("wait for a {exclusion} node to recover"),
            Obstacle::HeldExclusively | Obstacle::ExclusiveNodes => {
                "empty or add a node".to_owned()
            }
            Obstacle::NoPlace(domain) => format!("give the nodes a {domain}"),
            Obstacle::Selector(label) => format!("widen the selector on `{label}`"),
            Obstacle::Taint(taint) => format!("tolerate `{taint}`"),
            Obstacle::NoSlot
            | Obstacle::Incompatible(_)
            | Obstacle::OneExecutorPerWorker
            | Obstacle::OneComponentPerWorker => format!("{supply} slots"),
            Obstacle::MaxWorkerHeap(_) => "raise max_worker_heap_mb".to_owned(),
            Obstacle::MaxPerNode(_) => "raise max_per_node or add nodes".to_owned(),
            Obstacle::MaxPerRack(_) => "raise max_per_rack or add racks".to_owned(),
            Obstacle::Spread(domain) => format!("make the spread over {domain} a preference"),
            Obstacle::Resource(resource) => format!("{supply} {}, or ask for less", noun(resource)),
            Obstacle::Load { resource, .. } => cooling(resource),
            Obstacle::MinWorkerCpu(_) => format!("{supply} CPU, or lower min_worker_cpu"),
        }
    }

    /// Freeing what runs is no help to a topology that can never fit.
    fn supply(&self) -> &'static str {
        if self.verdict == Verdict::NeverFits { "add" } else { "free or add" }
    }
}

impl Display for NodeGroup {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let resource = match &self.obstacle {
            Obstacle::Resource(resource) => resource,
            Obstacle::MinWorkerCpu(_) => CPU,
            _ => MEMORY,
        };
        let named = &self.nearest[..self.nearest.len().min(MOST_NAMED)];
        for (index, miss) in named.iter().enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { ", " }, miss.node)?;
            let ends_run = named.get(index + 1).is_none_or(|next| next.short != miss.short);
            let each = if index > 0 && named[index - 1].short == miss.short { "each " } else { "" };
            if let Some(short) = miss.short.filter(|_| ends_run) {
                write!(f, " ({each}{} short)", quantity(short, resource))?;
            }
        }
        if self.count > named.len() {
            write!(f, " and {} more", self.count - named.len())?;
        }
        match (&self.obstacle, named.first().and_then(|miss| miss.load_percent)) {
            (Obstacle::Load { resource, threshold }, Some(percent)) => {
                let (noun, more) = (noun(resource), if self.count > 1 { " or more" } else { "" });
                write!(
                    f,
                    ": measured {noun} would be {percent}%{more}, over the {threshold}% threshold"
                )
            }
            (obstacle, _) => write!(f, ": {obstacle}"),
        }
    }
}

impl Display for Obstacle {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::State(state) => write!(f, "{state}"),
            Self::Excluded(exclusion) => write!(f, "excluded as {exclusion}"),
            Self::HeldExclusively => f.write_str("held by a topology with exclusive_nodes"),
            Self::ExclusiveNodes => f.write_str("running other work, against exclusive_nodes"),
            Self::NoPlace(domain) => write!(f, "in no known {domain}"),
            Self::Selector(label) => write!(f, "label `{label}` does not match the selector"),
            Self::Taint(taint) => write!(f, "taint `{taint}` is not tolerated"),
            Self::NoSlot => f.write_str("no free slot"),
            Self::Incompatible(with) => write!(f, "no free slot, and incompatible with `{with}`"),
            Self::OneExecutorPerWorker => f.write_str("no free slot, and one_executor_per_worker"),
            Self::OneComponentPerWorker => {
                f.write_str("no free slot, and one_component_per_worker")
            }
            Self::MaxWorkerHeap(cap) => {
                write!(f, "no worker has room under max_worker_heap_mb = {cap}")
            }
            Self::MaxPerNode(most) => write!(f, "max_per_node = {most} is reached"),
            Self::MaxPerRack(most) => write!(f, "max_per_rack = {most} is reached"),
            Self::Spread(domain) => write!(f, "the required spread over {domain} allows no more"),
            Self::Resource(resource) => write!(f, "too little {}", noun(resource)),
            Self::Load { resource, threshold } => {
                write!(f, "measured {} would be over the {threshold}% threshold", noun(resource))
            }
            Self::MinWorkerCpu(least) => write!(f, "too little CPU for min_worker_cpu = {least}"),
        }
    }
}

fn cooling(resource: &str) -> String {
    format!("wait for measured {} to fall, raise its threshold or add nodes", noun(resource))
}

/// An estimate without the digits that mean nothing.
fn tenths(amount: Amount) -> Amount {
    Amount::rounded((amount.to_f64() * 10.0).round() / 10.0)
}

fn noun(resource: &str) -> &str {
    match resource {
        CPU => "CPU",
        MEMORY => "memory",
        custom => custom,
    }
}

fn quantity(amount: Amount, resource: &str) -> String {
    format!("{amount} {}", if resource == MEMORY { "MB" } else { noun(resource) })
}
