//! Templates' ids, and the order that `after` puts them in.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::files::reader::{Complaint, Value};
use crate::model::Speller;
use crate::model::workload::Template;

/// Where one template's id and dependencies are written.
pub(super) struct Link<'r, 'd> {
    pub named: Value<'r, 'd>,
    pub after: Option<Value<'r, 'd>>,
}

/// Fills in each template's `after`, and reports whatever would keep one from ever starting.
pub(super) fn link(templates: &mut [Template], links: &[Link<'_, '_>]) {
    let mut positions: BTreeMap<String, usize> = BTreeMap::new();
    for (position, (template, link)) in templates.iter().zip(links).enumerate() {
        if positions.insert(template.id.clone(), position).is_some() {
            let message = format!("two templates have the id `{}`", template.id);
            link.named.reject::<()>(Complaint::new(message, "give each an `id` of its own"));
        }
    }
    let speller = Speller::default();
    for (position, link) in links.iter().enumerate() {
        let items = link.after.iter().flat_map(Value::items);
        let found = items.filter_map(|item| find(&item, templates, &positions, &speller));
        templates[position].after = found.collect();
        check_copies_names(&templates[position], templates, &positions, link);
    }
    check_cycles(templates, links);
}

fn find(
    item: &Value<'_, '_>,
    templates: &[Template],
    positions: &BTreeMap<String, usize>,
    speller: &Speller,
) -> Option<usize> {
    let id = item.name()?;
    let Some(&position) = positions.get(&id) else {
        let near = speller.near(&id, positions.keys().map(String::as_str));
        let fix = near.map_or("give the `id` of another template".to_owned(), |it| {
            format!("did you mean `{it}`?")
        });
        return item.reject(Complaint::new(format!("no template has the id `{id}`"), fix));
    };
    let Template { runtime, arrivals, cancellation, .. } = &templates[position];
    let ends = runtime.is_some() || cancellation.is_some_and(|it| it.share >= 1.0);
    if !ends || arrivals.times.is_none() {
        let message = format!("`{id}` never ends, so this template would never start");
        return item
            .reject(Complaint::new(message, "give it a runtime and a count, or remove it here"));
    }
    Some(position)
}

/// The copies of `etl` are `etl-1`, `etl-2` and so on, which no other template may be called.
fn check_copies_names(
    template: &Template,
    templates: &[Template],
    positions: &BTreeMap<String, usize>,
    link: &Link<'_, '_>,
) {
    let stem = template.id.rsplit_once('-').filter(|(_, number)| number.parse::<u64>().is_ok());
    let other = stem.and_then(|(stem, _)| Some(&templates[*positions.get(stem)?]));
    if let Some(other) =
        other.filter(|it| it.arrivals.total() != Some(1) && template.arrivals.total() == Some(1))
    {
        let message =
            format!("`{}` is also what a copy of `{}` may be called", template.id, other.id);
        link.named.reject::<()>(Complaint::new(message, "give one of them another `id`"));
    }
}

fn check_cycles(templates: &[Template], links: &[Link<'_, '_>]) {
    let edges = templates.iter().enumerate().flat_map(|(position, template)| {
        template
            .after
            .iter()
            .map(move |&earlier| (NodeIndex::new(position), NodeIndex::new(earlier)))
    });
    for circle in kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)) {
        let mut positions: Vec<usize> = circle.into_iter().map(NodeIndex::index).collect();
        positions.sort_unstable();
        let first = positions[0];
        if let Some(after) = &links[first].after
            && (positions.len() > 1 || templates[first].after.contains(&first))
        {
            let ids: Vec<String> =
                positions.iter().map(|&it| format!("`{}`", templates[it].id)).collect();
            let message = format!(
                "the dependencies of {} form a cycle, so none would ever start",
                ids.join(", ")
            );
            after.reject::<()>(Complaint::new(message, "remove one of them from an `after`"));
        }
    }
}
