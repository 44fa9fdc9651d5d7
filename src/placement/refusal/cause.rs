//! Turns what the engine found, in indices, into a refusal, in names.

use std::iter::once;

use super::survey::Survey;
use super::{Cause, Confinement, Refusal, Verdict};
use crate::model::{Amount, ComponentId};
use crate::placement::bundle::{Bundle, Column};
use crate::placement::job::Scope;
use crate::placement::shape::Shape;
use crate::placement::shortfall::Shortfall;
use crate::placement::sketch::Sketch;

pub(super) use crate::model::{CPU, MEMORY};

/// The most components that a cause names.
const MOST_COMPONENTS: usize = 5;

impl Refusal {
    /// A refusal for lack of room for one part, which names no nodes.
    pub(crate) fn of_part(shape: &Shape, part: usize, room_for: u32) -> Self {
        let (component, executors) = (part_name(shape, part), shape.parts[part].count);
        Self::unsurveyed(Verdict::NoRoomNow, Cause::Component { component, executors, room_for })
    }

    fn unsurveyed(verdict: Verdict, cause: Cause) -> Self {
        Self { verdict, cause: Box::new(cause), within: None, nodes: Vec::new(), other_nodes: 0 }
    }

    /// A refusal from the totals alone, which names no nodes.
    pub(crate) fn at_a_glance(shape: &Shape, need: &Bundle, free: &Bundle) -> Self {
        let mut columns = [Column::Cpu, Column::Memory]
            .into_iter()
            .chain((0..shape.custom_names.len()).map(Column::Custom));
        let short = columns.find(|column| column.of(need) > column.of(free));
        let weight = |&part: &usize| {
            short.unwrap_or(Column::Cpu).of(&shape.one_executor(part)) * shape.parts[part].count
        };
        let part = (0..shape.parts.len()).max_by_key(weight).unwrap_or(0);
        let component = part_name(shape, part);
        let (verdict, cause) = match short {
            Some(column) => {
                (Verdict::NoRoomNow, total(shape, column, need, column.of(free), part, false))
            }
            None => (
                Verdict::GaveUp,
                Cause::Combination { component, left_over: shape.parts[part].count },
            ),
        };
        Self::unsurveyed(verdict, cause)
    }

    /// The refusal for a shortfall that was found in this sketch.
    pub(crate) fn counted(mut sketch: Sketch<'_>, scope: &Scope<'_>, found: &Shortfall) -> Self {
        let (cause, survey) = match *found {
            Shortfall::Part { part, room_for } => {
                let (component, executors) = (part_name(sketch.shape, part), sketch.left(part));
                let survey = Survey::of_part(&mut sketch, &scope.nodes, part);
                (Cause::Component { component, executors, room_for }, survey)
            }
            Shortfall::Total { column, ref need, free, filter } => {
                let shape = sketch.shape;
                let part = heaviest(&sketch, filter, |charge| column.of(charge));
                let cause = total(shape, column, need, free, part, filter.is_some());
                (cause, Survey::of_unusable(&mut sketch, &scope.nodes, part, filter))
            }
            Shortfall::Slots { workers, slots, ref apart, filter } => {
                let shape = sketch.shape;
                let part = heaviest(&sketch, filter, |charge| charge.slots);
                let parts = if apart.is_empty() { &[part][..] } else { apart };
                let named = parts.iter().take(MOST_COMPONENTS);
                let cause = Cause::Slots {
                    workers,
                    slots,
                    rule: worker_rule(shape, apart).to_owned(),
                    components: named.map(|&part| part_name(shape, part)).collect(),
                    selected: filter.is_some(),
                };
                (cause, Survey::of_unusable(&mut sketch, &scope.nodes, part, filter))
            }
        };
        Self::new(Verdict::NoRoomNow, cause, &sketch, scope, survey)
    }

    /// The refusal after a search, shown on a sketch in which `part` fits nowhere any more.
    pub(crate) fn stuck(
        verdict: Verdict,
        mut sketch: Sketch<'_>,
        scope: &Scope<'_>,
        part: usize,
    ) -> Self {
        let (component, left_over) = (part_name(sketch.shape, part), sketch.left(part));
        let survey = Survey::of_part(&mut sketch, &scope.nodes, part);
        Self::new(verdict, Cause::Combination { component, left_over }, &sketch, scope, survey)
    }

    fn new(
        verdict: Verdict,
        cause: Cause,
        sketch: &Sketch<'_>,
        scope: &Scope<'_>,
        survey: Survey,
    ) -> Self {
        let within = sketch.shape.rules().within_one.as_ref().zip(scope.within);
        let within = within.map(|(domain, place)| Confinement {
            domain: domain.to_string(),
            place: place.to_owned(),
        });
        let (nodes, other_nodes) = survey.into_groups(sketch.room.cluster());
        Self { verdict, cause: Box::new(cause), within, nodes, other_nodes }
    }
}

/// The cause for too little of one column in all, of which `part` asks for most.
fn total(
    shape: &Shape,
    column: Column,
    need: &Bundle,
    free: Amount,
    part: usize,
    selected: bool,
) -> Cause {
    let (resource, component) = (column_name(shape, column), part_name(shape, part));
    let needed = column.of(need);
    if matches!(column, Column::Custom(at) if shape.load_resource(at).is_some()) {
        return Cause::Load { resource, needed, free, component };
    }
    let by_minimum = column == Column::Cpu && need.cpu == shape.min_cpu * need.slots.max(0) as u32;
    let min_worker_cpu = by_minimum.then_some(shape.min_cpu);
    Cause::Total { resource, needed, free, component, selected, min_worker_cpu }
}

pub(super) fn part_name(shape: &Shape, part: usize) -> String {
    shape.topology.component_name(ComponentId::at(part)).to_owned()
}

pub(super) fn column_name(shape: &Shape, column: Column) -> String {
    match column {
        Column::Cpu => CPU.to_owned(),
        Column::Memory => MEMORY.to_owned(),
        Column::Custom(column) => shape.custom_names[column].clone(),
    }
}

/// Of the parts that are left and have `filter`, the first of those that weigh most.
fn heaviest<W: Ord>(
    sketch: &Sketch<'_>,
    filter: Option<usize>,
    weight: impl Fn(&Bundle) -> W,
) -> usize {
    let shape = sketch.shape;
    let counted =
        |&(part, _): &(usize, u32)| filter.is_none_or(|it| shape.parts[part].filter == it);
    let lightness =
        |&left: &(usize, u32)| std::cmp::Reverse(weight(&shape.least_charge(once(left))));
    sketch.all_left().filter(counted).min_by_key(lightness).map_or(0, |(part, _)| part)
}

fn worker_rule(shape: &Shape, apart: &[usize]) -> &'static str {
    if shape.rules().one_executor_per_worker {
        "one_executor_per_worker"
    } else if !apart.is_empty() {
        "incompatible"
    } else if shape.rules().one_component_per_worker {
        "one_component_per_worker"
    } else {
        "max_worker_heap_mb"
    }
}
