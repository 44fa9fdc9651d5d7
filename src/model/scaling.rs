//! Changing how many executors a topology's components have.

use std::collections::BTreeMap;

use super::{Speller, Topology};

/// A change that would break the topology, or be accepted and have no effect.
#[derive(Debug, thiserror::Error)]
#[error("{message}; {fix}")]
pub(crate) struct ScaleError {
    pub message: String,
    pub fix: String,
}

impl Topology {
    /// `parallelism` is by component id.
    pub(crate) fn scaled(&self, parallelism: &BTreeMap<String, u32>) -> Result<Self, ScaleError> {
        let (mut spec, name) = (self.spec().clone(), self.name());
        for (id, &wanted) in parallelism {
            let Some(component) = spec.components.iter_mut().find(|it| it.id == *id) else {
                let ids = self.spec().components.iter().map(|it| it.id.as_str());
                let fix = Speller::default().near(id, ids).map_or_else(
                    || "give the id of a spout or a bolt".to_owned(),
                    |near| format!("did you mean `{near}`?"),
                );
                return Err(ScaleError {
                    message: format!("`{name}` has no component `{id}`"),
                    fix,
                });
            };
            if let Some(tasks) = component.tasks.filter(|&tasks| tasks < wanted) {
                return Err(ScaleError {
                    message: format!(
                        "`{id}` has {tasks} tasks, and executors never outnumber tasks"
                    ),
                    fix: format!("ask for at most {tasks}, or submit `{name}` with more tasks"),
                });
            }
            component.parallelism = wanted;
        }
        Self::new(spec).map_err(|invalid| {
            let fixes = invalid.mistakes().first().map(|first| (first.message(), first.fix()));
            let (message, fix) = fixes.unwrap_or_default();
            ScaleError { message, fix }
        })
    }
}
