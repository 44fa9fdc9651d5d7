//! `rackwise explain`

use std::io::{self, Write};

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::Exit;
use super::question::{Question, blame};
use super::remote::{Service, topology_path};
use super::view::{evicted_for, write_list, write_section};
use crate::files::printable;
use crate::model::{Amount, Status};
use crate::placement::{Figures, NetworkCost};
use crate::scheduler::questions::{
    Bound, Distance, Explanation, Limit, Narrowing, RackShare, StreamCost,
};
use crate::wording::{counted, percent, some_of};

/// A saving below this does not show in three decimals.
const LEAST_SAVING: f64 = 0.0005;

pub(super) const USAGE: &str = "rackwise explain [OPTIONS] <TOPOLOGY>
       rackwise explain [OPTIONS] --cluster <FILE> <TOPOLOGY> <PATH>...";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The topology's name
    topology: String,
    #[command(flatten)]
    question: Question,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let answer = arguments.question.situation()?.explain(&arguments.topology).map_err(blame)?;
    arguments.question.printing.show(&answer, |out| write_table(out, &answer, why(&answer)))?;
    Ok(exit(&answer))
}

#[derive(clap::Args)]
pub(super) struct OnService {
    topology: String,
    #[command(flatten)]
    service: Service,
}

pub(super) fn ask(OnService { topology, service }: &OnService) -> anyhow::Result<Exit> {
    let path = format!("{}/explanation", topology_path(topology));
    let served: Value = service.client_for_search()?.get(&path)?;
    let answer = Explanation::deserialize(&served)
        .context("cannot read the explanation; check that the service has this version")?;
    // A hold is not read back, but the reason words it, together with any eviction.
    let is_held = !served["hold"].is_null();
    service.printing.show(&served, |out| match is_held {
        true => write_table(out, &answer, answer.reason.iter().cloned()),
        false => write_table(out, &answer, why(&answer)),
    })?;
    Ok(exit(&answer))
}

fn exit(answer: &Explanation) -> Exit {
    if answer.status == Status::Placed { Exit::Done } else { Exit::Incomplete }
}

fn write_table(
    out: &mut dyn Write,
    answer: &Explanation,
    why: impl Iterator<Item = String>,
) -> io::Result<()> {
    writeln!(out, "{}", printable(&headline(answer), usize::MAX))?;
    write_section(out, "Why", why)?;
    if answer.status != Status::Placed && answer.remedies.is_empty() {
        write_section(out, "What would place it", ["no single change that was tried"])?;
    }
    write_section(out, "Any one of these places it (each was tried)", &answer.remedies)?;
    write_section(out, "Standing", [standing(answer)])?;
    write_section(out, "It cannot leave a draining node", &answer.undrained)?;
    write_section(out, "Where", answer.racks.iter().map(rack_share))?;
    let nodes = answer.fewest_nodes.iter().map(|nodes| bound(nodes, "node"));
    let bounds = [bound(&answer.fewest_workers, "worker")].into_iter().chain(nodes);
    write_section(out, "It needs at least", bounds)?;
    let narrowed = |Narrowing { by, nodes }: &Narrowing| {
        format!("{nodes} of {}, by {by}", answer.cluster_nodes)
    };
    write_section(out, "Nodes ruled out", answer.narrowed_by.iter().map(narrowed))?;
    if !answer.costliest_streams.is_empty() {
        write_list(out, "Costliest streams", answer.costliest_streams.iter().flat_map(stream))?;
    }
    write_section(out, "Unmet preferences", &answer.unmet_preferences)?;
    write_section(out, "Placed afresh, with all else as it is", fresh(answer))
}

fn headline(answer: &Explanation) -> String {
    let Explanation { topology, status, strategy, figures, .. } = answer;
    let mut line = format!("{topology} is {status} (strategy {strategy})");
    if figures.workers > 0 {
        line +=
            &format!(": {} in {}", counted(figures.executors as usize, "executor"), size(figures));
    }
    line + &figures.network.map_or_else(String::new, |it| format!("; network cost {:.3}", it.cost))
}

fn why(answer: &Explanation) -> impl Iterator<Item = String> {
    let earlier = || Some(format!("for `{}`, in an earlier round", answer.preempted_by.as_ref()?));
    let eviction = answer.eviction.as_ref().map(evicted_for).or_else(earlier);
    let hold = answer.hold.as_ref().map(ToString::to_string);
    let refusal = answer.refusal.as_ref().map(ToString::to_string);
    [eviction.map(|why| format!("evicted {why}")), hold, refusal].into_iter().flatten()
}

fn standing(Explanation { owner, class, cell, guaranteed, .. }: &Explanation) -> String {
    let covers = if *guaranteed { "within" } else { "not within" };
    let running = cell.as_ref().map(|cell| format!(", cell {cell}; {covers} a guarantee"));
    format!("owner {owner}, class {class}{}", running.unwrap_or_default())
}

fn size(figures: &Figures) -> String {
    let Figures { workers, nodes, racks, .. } = *figures;
    format!(
        "{}, {}, {}",
        counted(workers, "worker"),
        counted(nodes, "node"),
        counted(racks, "rack")
    )
}

fn rack_share(RackShare { rack, nodes, workers }: &RackShare) -> String {
    format!("{rack}: {} on {}", counted(*workers, "worker"), some_of(nodes))
}

fn bound(Bound { at_least, set_by }: &Bound, noun: &str) -> String {
    let why = match set_by {
        Limit::HeapCap { max_worker_heap_mb } => {
            format!("under its heap cap of {max_worker_heap_mb} MB")
        }
        Limit::Resource { resource, needed } => format!("for its {}", amount_of(*needed, resource)),
        Limit::Rule(rule) => format!("because of {rule}"),
    };
    format!("{}, {why}", counted(*at_least as usize, noun))
}

fn amount_of(amount: Amount, resource: &str) -> String {
    match resource {
        "cpu" => format!("{amount} CPU"),
        "memory_mb" => format!("{amount} MB of memory"),
        other => format!("{amount} {other}"),
    }
}

fn stream(stream: &StreamCost) -> [String; 3] {
    let StreamCost { from, to, grouping, share_of_cost, network, why } = stream;
    let why = match why {
        Distance::Rule(rule) => format!("{rule} keeps its ends apart"),
        Distance::OneReceiver => "all go to one receiver".to_owned(),
        Distance::EveryReceiver { workers, nodes } => format!(
            "each sender reaches all receivers, in {} on {}",
            counted(*workers, "worker"),
            counted(*nodes, "node")
        ),
        Distance::FewNearReceivers { sending_workers, with_receiver } => {
            format!("sending workers that hold a receiver: {with_receiver} of {sending_workers}")
        }
        Distance::Unbalanced => "workers hold its ends in unequal proportions".to_owned(),
    };
    let NetworkCost { cross_worker, cross_node, cross_rack, .. } = *network;
    let [share, worker, node, rack] =
        [*share_of_cost, cross_worker, cross_node, cross_rack].map(percent);
    [
        format!("{from} -> {to} ({grouping}), {share} of the cost"),
        format!(
            "  {worker} of its tuples leave their worker, {node} their node, {rack} their rack"
        ),
        format!("  {why}"),
    ]
}

fn fresh(answer: &Explanation) -> Option<String> {
    let (now, fresh) = (answer.figures.network?.cost, answer.fresh?);
    let then = fresh.network?.cost;
    Some(if now - then < LEAST_SAVING {
        "it would cost no less".to_owned()
    } else {
        format!("it would cost {then:.3}, {} less, in {}", percent(1.0 - then / now), size(&fresh))
    })
}
