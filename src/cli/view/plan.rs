//! A plan for people to read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::write_list;
use crate::cli::columns::columns;
use crate::scheduler::{Action, Plan, PlanFigures, RemovedTopology, Step, TopologyChange, Wave};
use crate::wording::{counted, decimal, held, percent};

/// A plan with more steps than this is summarised.
const MOST_STEPS_LISTED: usize = 40;

/// The waves as a diff, what each topology goes through, and the figures before and after.
pub(in crate::cli) fn write_plan(
    out: &mut dyn Write,
    plan: &Plan,
    in_full: bool,
) -> io::Result<()> {
    if plan.waves.is_empty() {
        return writeln!(out, "\nPlan: nothing changes");
    }
    writeln!(
        out,
        "\nPlan: {}, in {}",
        Step::tally(plan.steps()),
        counted(plan.waves.len(), "wave")
    )?;
    if in_full || plan.steps().count() <= MOST_STEPS_LISTED {
        for (number, wave) in (1..).zip(&plan.waves) {
            write_list(out, &format!("Wave {number}"), wave.steps.iter().map(describe))?;
        }
    } else {
        write_summary(out, &plan.waves)?;
    }
    write_topologies(out, plan)?;
    write_figures(out, plan)?;
    write_excess(out, plan)?;
    writeln!(out, "\nRestarts: {} forced, {} chosen", plan.restarts.forced, plan.restarts.chosen)
}

fn describe(step: &Step) -> String {
    let (sign, executors) = match step.action {
        Action::Stop => ('-', held(&step.before)),
        Action::Change => ('~', format!("{} -> {}", held(&step.before), held(&step.after))),
        Action::Start => ('+', held(&step.after)),
    };
    format!("{sign} {} {}:{}  {executors}  ({})", step.topology, step.node, step.port, step.reason)
}

fn write_summary(out: &mut dyn Write, waves: &[Wave]) -> io::Result<()> {
    let line = |(number, wave): (usize, &Wave)| {
        let mut reasons = BTreeMap::new();
        wave.steps.iter().for_each(|step| *reasons.entry(step.reason).or_insert(0) += 1);
        let reasons: Vec<_> = reasons.iter().map(|(why, count)| format!("{count} {why}")).collect();
        format!("Wave {number}: {} ({})", Step::tally(wave.steps.iter()), reasons.join(", "))
    };
    let more = waves.len().saturating_sub(MOST_STEPS_LISTED);
    let lines = (1..).zip(waves).take(MOST_STEPS_LISTED).map(line);
    let lines = lines.chain((more > 0).then(|| format!("and {more} more")));
    write_list(out, "Waves (--workers lists every step)", lines)
}

fn write_topologies(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let restarts = |change: &&TopologyChange| change.restarts.total() > 0;
    let row = |change: &TopologyChange| {
        vec![
            change.name.clone(),
            change.restarts.forced.to_string(),
            change.restarts.chosen.to_string(),
            format!("{} of {}", change.peak_down, change.executors),
            decimal(change.cost_before),
            decimal(change.cost_after),
        ]
    };
    let removal = |removed: &RemovedTopology| {
        vec![
            format!("{} (removed)", removed.name),
            removed.restarts.forced.to_string(),
            removed.restarts.chosen.to_string(),
            "-".to_owned(),
            decimal(removed.cost_before),
            decimal(None),
        ]
    };
    let changed = plan.by_topology.iter().filter(restarts).map(row);
    let rows: Vec<_> = plan.removed.iter().map(removal).chain(changed).collect();
    let header = ["Restarts in", "Forced", "Chosen", "Most down", "Cost before", "Cost after"];
    if rows.is_empty() { Ok(()) } else { writeln!(out, "\n{}", columns(&header, 1, rows)) }
}

fn write_excess(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    match plan.over_max_down().count() {
        0 => Ok(()),
        over => writeln!(
            out,
            "\nOver --max-down {}, as no smaller step was found: {}",
            plan.max_down,
            counted(over, "topology")
        ),
    }
}

fn write_figures(out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
    let row = |name: &str, figure: fn(&PlanFigures) -> String| {
        vec![name.to_owned(), figure(&plan.before), figure(&plan.after)]
    };
    let rows = [
        row("Whole topologies", |figures| figures.whole_topologies.to_string()),
        row("Their mean cost", |figures| decimal(figures.cost)),
        row("Weighted by rate", |figures| decimal(figures.traffic_cost)),
        row("Workers", |figures| figures.workers.to_string()),
        row("Nodes", |figures| figures.nodes.to_string()),
        row("Racks", |figures| figures.racks.to_string()),
        row("CPU", |figures| percent(figures.cpu)),
        row("Memory", |figures| percent(figures.memory)),
        row("Slots", |figures| percent(figures.slots)),
    ];
    writeln!(out, "\n{}", columns(&["Cluster", "Before", "After"], 1, rows))
}
