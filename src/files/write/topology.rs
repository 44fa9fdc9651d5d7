//! Writes a topology file. Each struct is taken apart whole, so a new field cannot be forgotten.

use std::collections::BTreeMap;

use super::syntax::{Entries, list, quoted};
use crate::model::{
    Ackers, Amount, CPU, Component, CpuMemory, Grouping, MEMORY, NodeFilter, Request, Role, Rules,
    SharedMemory, StrategyChoice, Stream, Topology, TopologySpec,
};

/// The text of a topology file, without what has its default value. It reads back as an equal
/// topology if that is in a file's order: spouts before bolts, required spreads before preferred.
pub(crate) fn format_topology(topology: &Topology) -> String {
    let TopologySpec {
        name,
        owner,
        priority,
        class,
        pool,
        cell,
        max_worker_heap_mb,
        ackers,
        acker,
        components,
        streams,
        shared_memory,
        rules,
        pinned,
        strategy,
    } = topology.spec();
    let plain = TopologySpec::new("");
    let requests: Vec<_> = components.iter().map(|each| &each.request).chain([acker]).collect();
    let defaults = shared_request(&requests);

    let mut top = Entries::default();
    top.set("name", quoted(name));
    top.unless("owner", quoted(owner), quoted(plain.owner));
    top.unless("priority", *priority, plain.priority);
    for (key, name) in [("class", class), ("pool", pool), ("cell", cell)] {
        top.optional(key, name.as_ref().map(quoted));
    }
    top.unless("pinned", *pinned, plain.pinned);
    top.unless("max_worker_heap_mb", *max_worker_heap_mb, plain.max_worker_heap_mb);
    match ackers {
        Ackers::OnePerWorker => {}
        Ackers::Count(count) => top.set("ackers", count),
    }
    top.table("defaults", of_request(&defaults, &Request::default()));
    top.table("acker", of_request(acker, &defaults));
    write_strategy(&mut top, *strategy);
    write_rules(&mut top, rules);

    let mut text = top.lines();
    for (key, role) in [("spouts", Role::Spout), ("bolts", Role::Bolt)] {
        let with_role = components.iter().filter(|each| each.role == role);
        text.extend(with_role.map(|each| of_component(each, &defaults).item_of(key)));
    }
    text.extend(streams.iter().map(|each| of_stream(each).item_of("streams")));
    text.extend(shared_memory.iter().map(|each| of_region(each).item_of("shared_memory")));
    text
}

/// The `defaults` that leave the fewest keys to write.
fn shared_request(requests: &[&Request]) -> Request {
    Request {
        cpu: commonest(requests, |each| each.cpu),
        heap_mb: commonest(requests, |each| each.heap_mb),
        off_heap_mb: commonest(requests, |each| each.off_heap_mb),
        custom: commonest(requests, |each| each.custom.clone()),
        limits: CpuMemory::new(
            commonest(requests, |each| each.limits.cpu),
            commonest(requests, |each| each.limits.memory),
        ),
    }
}

fn commonest<T: Ord>(requests: &[&Request], field: impl Fn(&Request) -> T) -> T {
    let plain = field(&Request::default());
    let mut counts = BTreeMap::<T, usize>::new();
    for request in requests {
        *counts.entry(field(request)).or_default() += 1;
    }
    // Stating a default takes a key of its own.
    let to_beat = counts.get(&plain).copied().unwrap_or_default() + 1;
    let best = counts.into_iter().max_by_key(|&(_, count)| count);
    best.filter(|&(_, count)| count > to_beat).map_or(plain, |(value, _)| value)
}

fn of_request(request: &Request, defaults: &Request) -> Entries {
    let mut entries = Entries::default();
    write_request(&mut entries, request, defaults);
    entries
}

fn write_request(entries: &mut Entries, request: &Request, defaults: &Request) {
    let Request { cpu, heap_mb, off_heap_mb, custom, limits } = request;
    entries.unless("cpu", *cpu, defaults.cpu);
    entries.unless("heap_mb", *heap_mb, defaults.heap_mb);
    entries.unless("off_heap_mb", *off_heap_mb, defaults.off_heap_mb);
    if *custom != defaults.custom {
        let mut resources = Entries::default();
        custom.iter().for_each(|(name, amount)| resources.set(name, amount));
        entries.set("resources", resources.inline());
    }
    let CpuMemory { cpu, memory } = *limits;
    let mut pair = Entries::default();
    pair.unless(CPU, cpu, defaults.limits.cpu);
    pair.unless(MEMORY, memory, defaults.limits.memory);
    entries.table("limits", pair);
}

fn write_strategy(entries: &mut Entries, strategy: StrategyChoice) {
    let StrategyChoice { name, executor_order, rack_order } = strategy;
    entries.optional("strategy", name.map(quoted));
    entries.optional("executor_order", executor_order.map(quoted));
    entries.optional("rack_order", rack_order.map(quoted));
}

fn write_rules(entries: &mut Entries, rules: &Rules) {
    let Rules {
        one_executor_per_worker,
        one_component_per_worker,
        incompatible,
        nodes,
        favoured_hosts,
        unfavoured_hosts,
        exclusive_nodes,
        within_one,
    } = rules;
    entries.unless("one_executor_per_worker", *one_executor_per_worker, false);
    entries.unless("one_component_per_worker", *one_component_per_worker, false);
    let pairs =
        incompatible.iter().map(|(one, other)| format!("[{}, {}]", quoted(one), quoted(other)));
    entries.unless("incompatible", list(pairs).as_str(), "[]");
    write_filter(entries, nodes);
    entries.names("favoured_hosts", favoured_hosts);
    entries.names("unfavoured_hosts", unfavoured_hosts);
    entries.unless("exclusive_nodes", *exclusive_nodes, false);
    entries.optional("within_one", within_one.as_ref().map(quoted));
}

fn write_filter(entries: &mut Entries, NodeFilter { selector, tolerations }: &NodeFilter) {
    let mut labels = Entries::default();
    for (label, values) in selector {
        match values.first() {
            Some(only) if values.len() == 1 => labels.set(label, quoted(only)),
            _ => labels.names(label, values),
        }
    }
    entries.table("selector", labels);
    entries.names("tolerations", tolerations);
}

fn of_component(component: &Component, defaults: &Request) -> Entries {
    let Component {
        id,
        role: _,
        parallelism,
        tasks,
        request,
        max_per_node,
        max_per_rack,
        spread,
        nodes,
    } = component;
    let mut entries = Entries::default();
    entries.set("id", quoted(id));
    entries.unless("parallelism", *parallelism, 1);
    entries.optional("tasks", *tasks);
    write_request(&mut entries, request, defaults);
    entries.optional("max_per_node", *max_per_node);
    entries.optional("max_per_rack", *max_per_rack);
    for (key, required) in [("spread", true), ("prefer_spread", false)] {
        let wanted = spread.iter().filter(|each| each.required == required);
        entries.names(key, wanted.map(|each| &each.over));
    }
    write_filter(&mut entries, nodes);
    entries
}

fn of_stream(Stream { from, to, grouping, rate }: &Stream) -> Entries {
    let mut entries = Entries::default();
    entries.set("from", quoted(from));
    entries.set("to", quoted(to));
    entries.unless("grouping", quoted(grouping), quoted(Grouping::default()));
    entries.optional("rate", *rate);
    entries
}

fn of_region(region: &SharedMemory) -> Entries {
    let SharedMemory { name, components, heap_mb, off_heap_worker_mb, off_heap_node_mb } = region;
    let mut entries = Entries::default();
    entries.set("name", quoted(name));
    entries.names("components", components);
    entries.unless("heap_mb", *heap_mb, Amount::ZERO);
    entries.unless("off_heap_worker_mb", *off_heap_worker_mb, Amount::ZERO);
    entries.unless("off_heap_node_mb", *off_heap_node_mb, Amount::ZERO);
    entries
}

#[cfg(test)]
mod tests;
