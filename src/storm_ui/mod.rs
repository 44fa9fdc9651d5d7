//! Reads a running Storm cluster from its UI's REST API.

mod answers;
mod nodes;
mod streams;
mod survey;
mod topology;
mod ui;
mod workers;

use std::sync::Arc;

use ureq::http::StatusCode;

pub(crate) use ui::Ui;

use crate::model::{ACKER, Cluster, Invalid, Placement, Topology, check_placement};
use crate::placement::verify;
use crate::wording::counted;
use nodes::Nodes;
use survey::Survey;

#[derive(Debug, thiserror::Error)]
pub(crate) enum UiError {
    #[error("{0}")]
    Setup(String),
    #[error("{url} does not answer: {cause}; check the address of the Storm UI")]
    Unreachable { url: String, cause: String },
    #[error("{url} did not answer in time; try a longer --timeout")]
    TimedOut { url: String },
    #[error("{url} answers {status}; give the UI's credentials with --header-file")]
    Denied { url: String, status: StatusCode },
    #[error(
        "{url} redirects, perhaps to a login; give the final address, and credentials with \
         --header-file"
    )]
    Redirected { url: String },
    #[error("{url} answers {status}: {said}")]
    Failed { url: String, status: StatusCode, said: String },
    #[error("{url} does not answer as a Storm UI does: {fault}; check the address")]
    Foreign { url: String, fault: String },
    #[error("{what} cannot be carried over: {cause}")]
    Unusable { what: String, cause: String },
}

impl UiError {
    fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::TimedOut { .. })
            || matches!(self, Self::Failed { status, .. } if status.is_server_error())
    }

    fn unusable(what: impl Into<String>, cause: &Invalid) -> Self {
        Self::Unusable { what: what.into(), cause: cause.to_string() }
    }
}

/// A Storm cluster in our terms.
pub(crate) struct Imported {
    pub cluster: Cluster,
    pub topologies: Vec<Arc<Topology>>,
    pub placement: Placement,
    /// What could not be carried over, and what was assumed.
    pub notices: Vec<String>,
}

/// Rates are averaged over `window` seconds. `progress` is told how many topologies are done, and
/// of how many.
pub(crate) fn import(
    ui: &Ui,
    window: u32,
    skipped: &[String],
    rack_of: impl Fn(&str) -> Option<String>,
    progress: impl Fn(usize, usize),
) -> Result<Imported, UiError> {
    let mut notices = Vec::new();
    let survey = Survey::take(ui, window, skipped, &mut notices, progress)?;
    let nodes = Nodes::new(&survey.supervisors);
    let (mut topologies, mut placement) = (Vec::new(), Placement::default());
    for surveyed in &survey.topologies {
        let entry = workers::placement(surveyed, &nodes, &mut notices);
        topologies.push(Arc::new(topology::topology(surveyed, &entry, window, &mut notices)?));
        placement.topologies.push(entry);
    }
    check_placement(&placement).map_err(|clash| UiError::Unusable {
        what: "the placement".to_owned(),
        cause: format!("{clash}; Storm was moving workers, so import again"),
    })?;
    let cluster = Cluster::new(nodes.cluster(&survey, &placement, rack_of, &mut notices));
    let cluster = cluster.map_err(|invalid| UiError::unusable("the cluster", &invalid))?;
    if !topologies.is_empty() {
        notices.push(
            "the UI shows global groupings as `fields`, and gives no tuple sizes or measured load"
                .to_owned(),
        );
    }
    if let Err(violations) = verify(&cluster, &topologies, &placement)
        && let [first, ..] = violations.as_slice()
    {
        notices.push(format!(
            "what runs breaks {}, as it may without Storm's resource-aware scheduler (first: \
             {first}); `score` lists them, and `rebalance` would restart workers to mend them",
            counted(violations.as_slice().len(), "rule")
        ));
    }
    Ok(Imported { cluster, topologies, placement, notices })
}

/// Of Storm's own components, only the ackers have a counterpart.
fn is_carried(component: &str) -> bool {
    component == ACKER || !component.starts_with("__")
}
