//! The settings of a scheduling round, which `schedule` and `rebalance` share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Exit;
use super::arguments::keyword;
use super::delivery::{Delivered, Delivery};
use super::exit::Usage;
use super::inputs::Inputs;
use super::moves::Pace;
use super::past::Past;
use super::report::{self, Reporting};
use crate::api::milliseconds_since;
use crate::model::{ExecutorOrder, RackOrder, Speller, StrategyChoice, StrategyName};
use crate::placement::Effort;
use crate::scheduler::{Options, Outcome, ScheduleError, Snapshot};

#[derive(clap::Args)]
pub(super) struct Search {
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
}

impl Search {
    pub fn options(&self) -> Options {
        let Self { strategy: name, executor_order, rack_order, effort, seed } = *self;
        let strategy = StrategyChoice { name, executor_order, rack_order };
        Options { strategy, effort, seed, ..Options::default() }
    }
}

#[derive(clap::Args)]
#[command(mut_arg("max_down", |max_down| max_down.requires("from")))]
pub(super) struct Round {
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    pace: Pace,
    /// Also write the plan to this file, atomically, for `rackwise apply`
    #[arg(long, value_name = "FILE", requires = "from")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    past: Past,
    /// Write the state for the next round to this file, atomically; it may be the --state file
    #[arg(long, value_name = "FILE")]
    state_out: Option<PathBuf>,
    #[command(flatten)]
    delivery: Delivery,
    #[command(flatten)]
    reporting: Reporting,
}

impl Round {
    /// Reads all that the round starts from, unless one of its results would replace another file.
    pub fn snapshot(&self, inputs: &Inputs, from: Option<&PathBuf>) -> anyhow::Result<Snapshot> {
        self.plan.as_deref().map_or(Ok(()), |plan| self.delivery.keep_apart(plan, from))?;
        let (plan, out) = (self.plan.as_ref(), self.delivery.out());
        let placements_and_plan = [from, out, plan].into_iter().flatten();
        inputs.keep_apart("--state-out", self.state_out.as_ref(), placements_and_plan)?;
        let others =
            [from, out, plan, self.state_out.as_ref(), self.past.file()].into_iter().flatten();
        inputs.keep_apart("--report", self.reporting.file(), others)?;
        inputs.keep_apart("--out", out, self.past.file())?;
        inputs.keep_apart("--plan", plan, self.past.file())?;
        let snapshot = inputs.snapshot(from.map(PathBuf::as_path))?;
        Ok(self.past.add_to(snapshot, self.state_out.as_deref())?)
    }

    /// Times a round, then saves and prints what it decided. `drained` names the nodes, hosts and
    /// racks that it is told to drain, if it is a rebalance.
    pub fn run(
        &self,
        snapshot: &Snapshot,
        drained: Option<&[String]>,
        decide: impl FnOnce(&Options) -> Result<Outcome, ScheduleError>,
    ) -> anyhow::Result<Exit> {
        let started = Instant::now();
        let decided = decide(&self.options()).map_err(|error| explained(error, snapshot))?;
        let delivered = Delivered {
            schedule_ms: milliseconds_since(started),
            placement: &decided.placement,
            plan: decided.plan.as_ref(),
            undrained: &decided.undrained,
            round: Some(&decided.report),
            offers: &decided.offers,
            state: self.state_out.as_deref().map(|path| (path, &decided.state)),
        };
        let outcome = self.delivery.deliver(snapshot, &delivered, self.plan.as_deref())?;
        self.reporting.write(|| Ok(report::of_outcome(snapshot, drained, &decided)))?;
        Ok(outcome)
    }

    fn options(&self) -> Options {
        let progress = (self.search.effort == Effort::Thorough).then(|| progress_bar("Searching"));
        let usual = self.search.options();
        Options { max_down: self.pace.max_down.unwrap_or(usual.max_down), progress, ..usual }
    }
}

/// Makes an unknown name a mistake of usage, with the name that may have been meant.
fn explained(error: ScheduleError, snapshot: &Snapshot) -> anyhow::Error {
    let cluster = &snapshot.cluster;
    let (flag, near) = match &error {
        ScheduleError::UnknownPlace(name) => {
            ("--drain", Speller::default().near(name, cluster.places()))
        }
        ScheduleError::UnknownTopology(name) => {
            let names = snapshot.topologies.iter().map(|topology| topology.name());
            ("--pin", Speller::default().near(name, names))
        }
        _ => return error.into(),
    };
    let fix = near.map_or_else(
        || format!("give one whole name after each {flag}"),
        |near| format!("did you mean `{near}`?"),
    );
    Usage(format!("{flag}: {error}; {fix}")).into()
}

/// Draws on standard error if that is a terminal, and clears itself when dropped.
pub(super) fn progress_bar(doing: &str) -> Arc<dyn Fn(f64) + Send + Sync> {
    const STEPS: u32 = 1000;
    let style = ProgressStyle::with_template(&format!("{doing} {{wide_bar}} {{percent:>3}}%"));
    let bar = ProgressBar::new(STEPS.into())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    Arc::new(move |done| bar.set_position((done * f64::from(STEPS)) as u64))
}
