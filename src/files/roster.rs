//! The rules that hold across the topology files of one run.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::reader::Document;
use super::{Diagnostic, Loaded, Place, Report, topology};
use crate::model::limits::MAX_EXECUTORS;
use crate::model::{Inventory, Topology, excess};

/// A topology, with where its name is written.
pub(super) struct Named {
    pub topology: Topology,
    pub place: Place,
}

impl Named {
    pub(super) fn read(
        document: &Document<'_>,
        inventory: Option<&Inventory<'_>>,
    ) -> Result<Loaded<Self>, Report> {
        let loaded = topology::read(document, inventory)?;
        Ok(loaded.map(|topology| Self { topology, place: document.place_of("name") }))
    }
}

/// The topologies seen so far.
#[derive(Default)]
pub(super) struct Roster {
    places: FxHashMap<String, Place>,
    executors: u64,
}

impl Roster {
    /// Reports a name that is taken, and the topology that takes the executors over their limit.
    pub(super) fn enrol(&mut self, named: Named, report: &mut Report) -> Topology {
        let Named { topology, place } = named;
        let over = |total| excess("executors in all the files", total, MAX_EXECUTORS as usize);
        let was_within = over(self.executors).is_none();
        self.executors += u64::from(topology.executors());
        if let Some(fault) = over(self.executors).filter(|_| was_within) {
            report.add(Diagnostic::error(place.clone(), &fault.to_string(), &fault.fix()));
        }
        match self.places.entry(topology.name().to_owned()) {
            Entry::Vacant(free) => _ = free.insert(place),
            Entry::Occupied(first) => {
                let message = format!("two files describe a topology `{}`", topology.name());
                let error = Diagnostic::error(place, &message, "rename one, or remove its file");
                report.add(Diagnostic { earlier: Some(first.get().clone()), ..error });
            }
        }
        topology
    }
}
