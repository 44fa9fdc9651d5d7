//! The efforts of `traffic` beside the baseline, case by case.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use rackwise::files::{self, Loaded, Report};
use rackwise::model::{ExecutorOrder, StrategyName};
use rackwise::placement::{Effort, Score};
use rackwise::scheduler::Options;

use crate::cases::{Case, at_effort};
use crate::process;
use crate::table::{Table, cell};

/// A run is repeated this often, unless the runs so far have taken `PATIENCE`.
const RUNS: usize = 7;
const PATIENCE: Duration = Duration::from_millis(1500);

const HEADINGS: [&str; 9] = [
    "placed",
    "cost",
    "cost_ratio",
    "traffic_cost_ratio",
    "workers_ratio",
    "worst_excess",
    "schedule_ms",
    "process_ms",
    "peak_mb",
];
const DECIMALS: [usize; 9] = [0, 4, 3, 3, 3, 3, 1, 1, 0];
/// The columns from here on are only for case folders.
const FIRST_PROCESS_COLUMN: usize = 7;

/// One figure for each of `HEADINGS`.
type Row = [Option<f64>; 9];

#[derive(Clone, Copy)]
enum Contender {
    /// `resource-aware` in proximity order, which is Storm's algorithm at its best.
    Baseline,
    Traffic(Effort),
}

impl Contender {
    fn all(efforts: &[Effort]) -> impl Iterator<Item = Self> {
        [Self::Baseline].into_iter().chain(efforts.iter().copied().map(Self::Traffic))
    }

    fn label(self) -> String {
        match self {
            Self::Baseline => StrategyName::ResourceAware.to_string(),
            Self::Traffic(effort) => format!("traffic {effort}"),
        }
    }

    fn options(self) -> Options {
        let Self::Traffic(effort) = self else {
            let mut options = Options::default();
            options.strategy.name = Some(StrategyName::ResourceAware);
            options.strategy.executor_order = Some(ExecutorOrder::Proximity);
            return options;
        };
        at_effort(effort)
    }

    fn flags(self) -> Vec<String> {
        let flags = match self {
            Self::Baseline => "--strategy resource-aware --executor-order proximity".to_owned(),
            Self::Traffic(effort) => format!("--strategy traffic --effort {effort}"),
        };
        flags.split(' ').map(str::to_owned).collect()
    }
}

/// Prints a table for each case.
pub fn of_each(cases: &[Case], efforts: &[Effort]) -> Result<()> {
    cases.iter().try_for_each(|case| compare(case, None, efforts).map(drop))
}

/// Prints a table for each case, and one of their means.
pub fn with_mean(cases: &[Case], efforts: &[Effort]) -> Result<()> {
    let tables: Vec<_> =
        cases.iter().map(|case| compare(case, None, efforts)).collect::<Result<_>>()?;
    println!("\nmean of {} cases", cases.len());
    let table = Table::start(&HEADINGS[..FIRST_PROCESS_COLUMN]);
    for (index, contender) in Contender::all(efforts).enumerate() {
        let mean = |column: usize| {
            let sum: Option<f64> = tables.iter().map(|rows| rows[index][column]).sum();
            Some(sum? / tables.len() as f64)
        };
        table.row(&contender.label(), &cells(std::array::from_fn(mean)));
    }
    Ok(())
}

/// Prints a table for each case folder, with the figures of the whole process.
pub fn of_folders(folders: &[PathBuf], efforts: &[Effort]) -> Result<()> {
    for folder in folders {
        compare(&read_case(folder)?, Some(folder), efforts)?;
    }
    Ok(())
}

pub fn read_case(folder: &Path) -> Result<Case> {
    let (cluster, paths) = (folder.join("cluster.toml"), [folder.join("topologies")]);
    let (cluster, topologies) = loaded(files::read_cluster_and_topologies(&cluster, &paths))?;
    Ok(Case {
        cluster: Arc::new(cluster),
        topologies: topologies.into_iter().map(Arc::new).collect(),
    })
}

fn compare(case: &Case, folder: Option<&Path>, efforts: &[Effort]) -> Result<Vec<Row>> {
    let storm = folder.map(|folder| folder.join("storm.json")).filter(|path| path.exists());
    let storm = storm.map(|path| loaded(files::read_placement(path))).transpose()?;
    let mut reference = storm.map(|placement| case.score(&placement));
    println!(
        "\n{}: {} nodes, {} topologies, {} executors; against {}",
        folder.map_or_else(|| case.name().to_owned(), |folder| folder.display().to_string()),
        case.cluster.node_ids().len(),
        case.topologies.len(),
        case.topologies.iter().map(|topology| topology.executors()).sum::<u32>(),
        if reference.is_some() { "storm.json" } else { "resource-aware" },
    );
    let columns = if folder.is_some() { HEADINGS.len() } else { FIRST_PROCESS_COLUMN };
    let table = Table::start(&HEADINGS[..columns]);
    if let Some(storm) = &reference {
        table.row("storm.json", &cells(row(storm, storm, [None; 3])));
    }
    let mut rows = Vec::new();
    for contender in Contender::all(efforts) {
        let (options, flags) = (contender.options(), contender.flags());
        let (placement, schedule_ms) = fastest(|| Ok(case.schedule(&options)?))?;
        let score = case.score(&placement);
        let whole = folder.map(|folder| fastest(|| process::run(folder, &flags))).transpose()?;
        let peak_mb = folder.and_then(|folder| process::peak_mb(folder, &flags));
        let spent = [Some(schedule_ms), whole.map(|((), process_ms)| process_ms), peak_mb];
        let row = row(&score, reference.get_or_insert_with(|| score.clone()), spent);
        table.row(&contender.label(), &cells(row));
        rows.push(row);
    }
    Ok(rows)
}

fn row(score: &Score, reference: &Score, spent: [Option<f64>; 3]) -> Row {
    let comparison = score.against(reference);
    let [schedule_ms, process_ms, peak_mb] = spent;
    [
        Some(score.summary.placed as f64),
        Some(score.summary.network.cost),
        comparison.cost_ratio,
        comparison.traffic_cost_ratio,
        comparison.workers_ratio,
        (comparison.compared > 0).then_some(comparison.worst_excess),
        schedule_ms,
        process_ms,
        peak_mb,
    ]
}

fn cells(row: Row) -> Vec<String> {
    row.into_iter().zip(DECIMALS).map(|(figure, decimals)| cell(figure, decimals)).collect()
}

/// The job's result, and the milliseconds of its quickest run.
fn fastest<T>(job: impl Fn() -> Result<T>) -> Result<(T, f64)> {
    let mut times = Vec::new();
    loop {
        let start = Instant::now();
        let result = job()?;
        times.push(start.elapsed());
        if times.len() == RUNS || times.iter().sum::<Duration>() > PATIENCE {
            let quickest = times.into_iter().min().unwrap_or_default();
            return Ok((result, quickest.as_secs_f64() * 1000.0));
        }
    }
}

fn loaded<T>(result: Result<Loaded<T>, Report>) -> Result<T> {
    result.map(|loaded| loaded.value).map_err(|report| anyhow!("{report}"))
}
