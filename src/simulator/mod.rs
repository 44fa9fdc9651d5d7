//! The real scheduler under a virtual clock. The same workload and seed give the same run.

mod agenda;
mod books;
mod chance;
mod event;
mod job;
mod lives;
mod measures;
mod measuring;
mod outages;
mod rounds;
mod run;
mod setup;
mod summary;
mod timeline;
mod trial;

use std::io;
use std::sync::Arc;

pub(crate) use event::{Event, EventLog};
pub(crate) use measures::measures;
pub(crate) use summary::{Figures, OwnerFigures, Summary};
pub(crate) use timeline::{Period, Recording};
pub(crate) use trial::{Contender, Trial};

use crate::model::workload::Workload;
use crate::model::{Cluster, Invalid, Placement};
use crate::placement::Violations;
use crate::scheduler::{Options, ScheduleError, SubmitError};

/// All that a run depends on. The options' seed is also that of the workload's draws.
pub(crate) struct Scenario<'a> {
    pub cluster: Arc<Cluster>,
    pub workload: &'a Workload,
    /// What runs at the start.
    pub running: &'a Placement,
    pub options: Options,
    /// Whether to recount the whole cluster after every round.
    pub verifies: bool,
    /// Whether to keep its figures over time.
    pub records: bool,
}

type Listener<'a> = dyn FnMut(Event<'_>) -> io::Result<()> + Send + 'a;

/// Is told of a run as it goes.
pub(crate) struct Observer<'a> {
    pub events: Option<&'a mut Listener<'a>>,
    /// Told the share of the run that is done.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SimulationError {
    #[error("[[{table}]] names `{place}`, but the cluster has no such node, host or rack{hint}")]
    UnknownPlace { table: &'static str, place: String, hint: String },
    #[error("the workload's owners do not suit the cluster: {0}")]
    Owners(Invalid),
    #[error(
        "the workload can never finish, as template `{template}` could not start on the empty \
         cluster: {cause}"
    )]
    NeverStarts { template: String, cause: Box<SubmitError> },
    #[error(
        "the placement runs `{0}`, but no template has that id and a single copy; add one, as \
         with `topology = \"FOLDER\"`"
    )]
    Unaccounted(String),
    #[error("the workload can never finish: {0}; mend that, or give the workload a `duration`")]
    Stuck(String),
    #[error(
        "over {0} topologies wait or run at once; lower the arrival rate, or give them a `cancel`"
    )]
    Swamped(usize),
    #[error("cannot write the events")]
    Events(#[from] io::Error),
    #[error(transparent)]
    Schedule(#[from] ScheduleError),
    #[error("internal error: after the round at {seconds} s, {violations}")]
    Invalid { seconds: f64, violations: Violations },
}

impl SimulationError {
    /// Whether the files are at fault.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Events(_) | Self::Schedule(_) | Self::Invalid { .. })
    }
}

pub(crate) fn simulate<'a>(
    scenario: &'a Scenario<'a>,
    observer: Observer<'a>,
) -> Result<(Summary, Option<Recording>), SimulationError> {
    run::Run::new(scenario, observer)?.finish()
}
