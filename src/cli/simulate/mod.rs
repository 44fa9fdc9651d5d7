//! `rackwise simulate`

mod comparison;
mod table;

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Context;
use serde::Serialize;

use super::arguments::{Format, Printing, keyword};
use super::delivery::is_same_file;
use super::exit::Usage;
use super::report::{Reporting, origin};
use super::round::progress_bar;
use super::{Exit, output};
use crate::files::{read_cluster, read_placement, read_workload, storm};
use crate::model::{StrategyChoice, StrategyName};
use crate::placement::Effort;
use crate::scheduler::Options;
use crate::simulator::{Event, EventLog, Observer, Scenario, Trial, simulate};
use crate::web::report::of_simulation;
use comparison::Comparison;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The cluster file. Give it again to compare clusters or policies
    #[arg(long, value_name = "FILE", required = true)]
    cluster: Vec<PathBuf>,
    /// The workload file
    workload: PathBuf,
    /// A placement to start from. Each of its topologies needs a template of the same name
    #[arg(long, value_name = "PLACEMENT")]
    from: Option<PathBuf>,
    /// For topologies that name none; several, with commas, to compare them
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = keyword::<StrategyName>())]
    strategy: Vec<StrategyName>,
    /// How hard `traffic` searches
    #[arg(long, value_name = "LEVEL", default_value_t, value_parser = keyword::<Effort>())]
    effort: Effort,
    /// The same seed gives the same run; several, with commas, to see the spread
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "0")]
    seed: Vec<u64>,
    /// Run this many seeds, from --seed upward
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1000))]
    seeds: Option<u64>,
    /// Write every event to this file: CSV if its name ends in .csv, else JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
    /// Recount the whole cluster after every round, which is slow
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    printing: Printing,
}

#[derive(Serialize)]
struct Document<T> {
    #[serde(flatten)]
    result: T,
    stats: Stats,
}

#[derive(Serialize)]
struct Stats {
    simulate_ms: u128,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let clusters: Result<Vec<_>, _> = arguments.cluster.iter().map(read_cluster).collect();
    let clusters: Vec<_> = clusters?.into_iter().map(output::warned).map(Arc::new).collect();
    let workload = output::warned(read_workload(&arguments.workload)?);
    let running = arguments
        .from
        .as_deref()
        .map(read_placement)
        .transpose()?
        .map(output::warned)
        .unwrap_or_default();
    let (seeds, mut scenarios) = (arguments.seeds()?, Vec::new());
    for (path, cluster) in arguments.cluster.iter().zip(&clusters) {
        for options in arguments.options(&seeds) {
            let (cluster, verifies) = (Arc::clone(cluster), arguments.verify);
            let records =
                arguments.reporting.file().is_some() && scenarios.len().is_multiple_of(seeds.len());
            scenarios.push((
                &**path,
                Scenario {
                    cluster,
                    workload: &workload,
                    running: &running,
                    options,
                    verifies,
                    records,
                },
            ));
        }
    }
    let started = Instant::now();
    let trials = match (&arguments.events, &scenarios[..]) {
        (None, _) => run_all(&scenarios)?,
        (Some(path), [only]) => vec![run_with_events(only, arguments.unused(path)?)?],
        (Some(_), _) => {
            return Err(Usage(
                "--events takes one run; give one cluster, strategy and seed".into(),
            )
            .into());
        }
    };
    let stats = Stats { simulate_ms: started.elapsed().as_millis() };
    let name = arguments.workload.display().to_string();
    let reported = arguments
        .reporting
        .write(|| Ok(of_simulation(&origin("Simulation"), &name, &trials, seeds.len())));
    match (arguments.printing.format, &trials[..]) {
        (Format::Json, [result]) => output::print_json(&Document { result, stats })?,
        (Format::Table, [only]) => output::print(|out| table::write(out, only))?,
        (Format::Json, _) => {
            output::print_json(&Document { result: Comparison::new(&trials, seeds.len()), stats })?
        }
        (Format::Table, _) => {
            output::print(|out| Comparison::new(&trials, seeds.len()).write(out))?
        }
    }
    reported.map(|()| Exit::Done)
}

impl Arguments {
    fn seeds(&self) -> Result<Vec<u64>, Usage> {
        match (self.seeds, &self.seed[..]) {
            (None, listed) => Ok(listed.to_vec()),
            (Some(count), [first]) => Ok((0..count).map(|step| first.wrapping_add(step)).collect()),
            (Some(_), _) => {
                Err(Usage("--seeds counts up from one --seed; list the seeds or count them".into()))
            }
        }
    }

    /// Each strategy with each seed.
    fn options(&self, seeds: &[u64]) -> impl Iterator<Item = Options> {
        let names =
            self.strategy.iter().copied().map(Some).chain(self.strategy.is_empty().then_some(None));
        names.flat_map(move |name| {
            let strategy = StrategyChoice { name, ..StrategyChoice::default() };
            seeds.iter().map(move |&seed| Options {
                strategy,
                effort: self.effort,
                seed,
                ..Options::default()
            })
        })
    }

    fn unused<'p>(&self, path: &'p Path) -> Result<&'p Path, Usage> {
        let mut inputs = self
            .cluster
            .iter()
            .chain([&self.workload])
            .chain(&self.from)
            .chain(self.reporting.file());
        // The workload may name any topology file.
        let is_like = |extension: &&str| {
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension))
        };
        let may_be_topology = ["toml"].iter().chain(&storm::EXTENSIONS).any(is_like);
        if may_be_topology || inputs.any(|input| is_same_file(input, path)) {
            return Err(Usage(format!(
                "--events would overwrite `{}`; name a .jsonl or .csv file",
                path.display()
            )));
        }
        Ok(path)
    }
}

type Named<'a> = (&'a Path, Scenario<'a>);

fn run_with_events(named: &Named<'_>, path: &Path) -> anyhow::Result<Trial> {
    let failure = || format!("cannot write `{}`", path.display());
    let file = output::MayBeUnread(File::create(path).with_context(failure)?);
    let file = BufWriter::with_capacity(1 << 16, file);
    let is_csv = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
    let mut log = if is_csv { EventLog::csv(file) } else { EventLog::JsonLines(file) };
    let progress = progress_bar("Simulating");
    let mut listener = |event: Event<'_>| log.write(event);
    let trial =
        run_one(named, Observer { events: Some(&mut listener), progress: &*progress }, cores());
    // The events up to a failure are what explains it.
    let flushed = log.flush().with_context(failure);
    trial.and_then(|trial| flushed.map(|()| trial))
}

/// One on each core at a time, each in order of being asked for.
fn run_all(scenarios: &[Named<'_>]) -> anyhow::Result<Vec<Trial>> {
    const WHOLE: f64 = 1e6;
    let (next, bar) = (AtomicUsize::new(0), progress_bar("Simulating"));
    let done: Vec<AtomicU64> = scenarios.iter().map(|_| AtomicU64::new(0)).collect();
    let work = || {
        let take =
            || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < scenarios.len());
        let run = |index: usize| {
            let progress = |share: f64| {
                done[index].store((share * WHOLE) as u64, Ordering::Relaxed);
                bar(done.iter().map(|it| it.load(Ordering::Relaxed)).sum::<u64>() as f64
                    / WHOLE
                    / done.len() as f64);
            };
            let threads = cores().div_ceil(scenarios.len());
            let trial =
                run_one(&scenarios[index], Observer { events: None, progress: &progress }, threads);
            (index, trial.inspect_err(|_| next.store(scenarios.len(), Ordering::Relaxed)))
        };
        std::iter::from_fn(take).map(run).collect::<Vec<_>>()
    };
    let mut trials: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..cores().min(scenarios.len())).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    trials.sort_by_key(|&(index, _)| index);
    trials.into_iter().map(|(_, trial)| trial).collect()
}

/// Inside a pool of its own, a small round hands no work to another thread and waits for none.
fn run_one<'a>(
    (path, scenario): &'a Named<'a>,
    observer: Observer<'a>,
    threads: usize,
) -> anyhow::Result<Trial> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let (summary, recording) = pool.install(|| simulate(scenario, observer)).map_err(|error| {
        match error.is_bad_input() {
            true => Usage(format!("on {}: {error}", path.display())).into(),
            false => anyhow::Error::from(error),
        }
    })?;
    let strategy = scenario
        .options
        .strategy
        .or(scenario.cluster.scheduling().strategy)
        .name
        .unwrap_or_default();
    Ok(Trial {
        cluster: path.display().to_string(),
        strategy,
        seed: scenario.options.seed,
        summary,
        recording,
    })
}

fn cores() -> usize {
    rayon::current_num_threads()
}
