//! `rackwise schedule`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::arguments::{Format, keyword};
use super::view::{View, write_json};
use super::workload::Workload;
use super::{Outcome, output};
use crate::files::write_atomically;
use crate::model::{ExecutorOrder, RackOrder, StrategyChoice, StrategyName};
use crate::placement::Effort;
use crate::scheduler::{Options, schedule};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    workload: Workload,
    /// How to place topologies that do not choose [default: the cluster file's, or traffic]
    #[arg(long, value_name = "NAME", value_parser = keyword::<StrategyName>())]
    strategy: Option<StrategyName>,
    /// For resource-aware: the order in which executors are placed
    #[arg(long, value_name = "ORDER", value_parser = keyword::<ExecutorOrder>())]
    executor_order: Option<ExecutorOrder>,
    /// For resource-aware and round-robin: how racks and nodes are ranked
    #[arg(long, value_name = "ORDER", value_parser = keyword::<RackOrder>())]
    rack_order: Option<RackOrder>,
    /// How long to search for a lower network cost
    #[arg(long, value_name = "LEVEL", default_value_t, value_parser = keyword::<Effort>())]
    effort: Effort,
    /// The same input and seed give the same placement
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
    /// List each worker below the table
    #[arg(long)]
    workers: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Also write the placement JSON to this file, atomically
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
struct Document<V> {
    #[serde(flatten)]
    view: V,
    stats: Stats,
}

#[derive(Serialize)]
struct Stats {
    schedule_ms: f64,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let (cluster, topologies) = arguments.workload.read()?;
    let started = Instant::now();
    let scheduled = schedule(&cluster, &topologies, &arguments.options())?;
    let stats = Stats { schedule_ms: started.elapsed().as_micros() as f64 / 1000.0 };

    let view = View::new(&cluster, &topologies, &scheduled.placement);
    let document = Document { view: view.json(true), stats };
    // The result is printed even if it cannot be saved, and saved even if it cannot be printed.
    let saved = arguments.out.as_deref().map_or(Ok(()), |path| save(path, &document));
    let printed = output::print(|out| match arguments.format {
        Format::Json => write_json(out, &document),
        Format::Table => view.write_table(out, arguments.workers),
    });
    saved.and(printed)?;
    Ok(view.outcome())
}

impl Arguments {
    fn options(&self) -> Options {
        let Self { strategy: name, executor_order, rack_order, effort, seed, .. } = *self;
        let strategy = StrategyChoice { name, executor_order, rack_order };
        Options {
            strategy,
            effort,
            seed,
            progress: (effort == Effort::Thorough).then(progress_bar),
            ..Options::default()
        }
    }
}

/// Draws on standard error if that is a terminal, and clears itself when dropped.
fn progress_bar() -> Arc<dyn Fn(f64) + Send + Sync> {
    const STEPS: u32 = 1000;
    let style = ProgressStyle::with_template("Searching {wide_bar} {percent:>3}%");
    let bar = ProgressBar::new(STEPS.into())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    Arc::new(move |done| bar.set_position((done * f64::from(STEPS)) as u64))
}

fn save(path: &Path, document: &impl Serialize) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    write_json(&mut bytes, document)?;
    write_atomically(path, &bytes).with_context(|| format!("cannot write `{}`", path.display()))
}
