//! Fetches all that an import needs. Storm gives no single moment, so topologies may come and go.

use std::collections::BTreeMap;

use super::answers::*;
use super::{Ui, UiError};
use crate::client::segment;

pub(super) struct Survey {
    pub supervisors: Vec<Supervisor>,
    pub owners: Vec<OwnerRow>,
    pub topologies: Vec<Surveyed>,
}

pub(super) struct Surveyed {
    pub listed: Listed,
    pub page: TopologyPage,
    /// By component.
    pub components: BTreeMap<String, ComponentPage>,
    /// `None` if the UI does not serve it.
    pub graph: Option<Visualization>,
}

impl Survey {
    /// `progress` is told how many topologies are done, and of how many.
    pub fn take(
        ui: &Ui,
        window: u32,
        skipped: &[String],
        notices: &mut Vec<String>,
        progress: impl Fn(usize, usize),
    ) -> Result<Self, UiError> {
        let Supervisors { supervisors } = ui.get("/supervisor/summary")?;
        let owners =
            ui.get("/owner-resources").map(|Owners { owners }| owners).unwrap_or_else(|error| {
                notices.push(format!("guarantees are left out: {error}"));
                Vec::new()
            });
        let (first, mut topologies) = (list(ui)?, Vec::new());
        for (done, listed) in first.iter().enumerate() {
            progress(done, first.len());
            if listed.status.as_deref().is_some_and(|status| status.eq_ignore_ascii_case("killed"))
            {
                notices.push(format!("`{}` is left out, as it is being killed", listed.name));
                continue;
            }
            if skipped.contains(&listed.name) {
                notices.push(format!(
                    "`{}` is left out as asked, so its room shows as free",
                    listed.name
                ));
                continue;
            }
            match Surveyed::fetch(ui, listed, window) {
                Ok(mut surveyed) => {
                    surveyed.count_silent_executors(notices);
                    topologies.push(surveyed);
                }
                // To leave out one that runs would make its room look free.
                Err(error) if list(ui)?.iter().any(|it| it.id == listed.id) => return Err(error),
                Err(_) => notices.push(vanished(listed)),
            }
        }
        let last = list(ui)?;
        let is_among = |all: &[Listed], one: &Listed| all.iter().any(|it| it.id == one.id);
        let gone = topologies.extract_if(.., |it| !is_among(&last, &it.listed));
        notices.extend(gone.map(|it| vanished(&it.listed)));
        let newcomers = last.iter().filter(|it| !is_among(&first, it));
        notices.extend(
            newcomers.map(|it| {
                format!("`{}` is left out, as it was submitted during the import", it.name)
            }),
        );
        Ok(Self { supervisors, owners, topologies })
    }
}

fn list(ui: &Ui) -> Result<Vec<Listed>, UiError> {
    let Topologies { mut topologies } = ui.get("/topology/summary")?;
    topologies.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(topologies)
}

fn vanished(listed: &Listed) -> String {
    format!("`{}` is left out, as it vanished during the import", listed.name)
}

impl Surveyed {
    fn fetch(ui: &Ui, listed: &Listed, window: u32) -> Result<Self, UiError> {
        // The documented `sys=1` reads as false.
        let (path, query) =
            (format!("/topology/{}", segment(&listed.id)), format!("?window={window}&sys=true"));
        let page: TopologyPage = ui.get(&format!("{path}{query}"))?;
        let mut components = BTreeMap::new();
        for row in page.spouts.iter().chain(&page.bolts).filter(|row| super::is_carried(&row.id)) {
            components.insert(
                row.id.clone(),
                ui.get(&format!("{path}/component/{}{query}", segment(&row.id)))?,
            );
        }
        let graph = ui.get(&format!("{path}/visualization{query}")).ok();
        Ok(Self { listed: listed.clone(), page, components, graph })
    }

    /// A component's row counts only the executors that have sent a heartbeat. Its workers' rows
    /// count all that are assigned.
    fn count_silent_executors(&mut self, notices: &mut Vec<String>) {
        let name = &self.listed.name;
        let TopologyPage { spouts, bolts, workers, .. } = &mut self.page;
        let mut unknown: f64 = workers.iter().filter_map(|it| it.executors_total.0).sum();
        for row in spouts.iter_mut().chain(bolts.iter_mut()) {
            let counts = workers.iter().filter_map(|it| it.component_num_tasks.get(&row.id));
            let tasks: f64 = counts.filter_map(|count| count.0).sum();
            let heard = row.executors.0.unwrap_or(0.0);
            let heard_tasks = row.tasks.0.unwrap_or(heard);
            if tasks > heard_tasks {
                let executors = (tasks * heard.max(1.0) / heard_tasks.max(1.0)).ceil();
                row.executors = Figure(Some(executors));
                row.tasks = Figure(Some(tasks));
                notices.push(format!(
                    "`{name}`: `{}` lacks heartbeats, so its parallelism of {executors} is worked \
                     out from its tasks",
                    row.id
                ));
            }
            unknown -= row.executors.0.unwrap_or(0.0);
        }
        if unknown > 0.0 {
            notices.push(format!(
                "`{name}`: executors without heartbeats are left out ({unknown}), so their room \
                 looks free; import again once they run"
            ));
        }
    }
}
