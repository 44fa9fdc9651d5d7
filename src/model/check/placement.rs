use rustc_hash::{FxHashMap, FxHashSet};

use super::{Findings, parts};
use crate::model::{Fault, Invalid, Placement, SpecPart};

/// Checks that a placement does not contradict itself, whatever the cluster and the topologies.
pub(crate) fn check_placement(placement: &Placement) -> Result<(), Invalid> {
    let mut found = Findings::default();
    let entries = parts(&placement.topologies, SpecPart::Entry);
    found.unique_names("topology", entries.map(|(part, entry)| (part.key("name"), &entry.name)));
    let mut slots = FxHashMap::default();
    for (index, entry) in placement.topologies.iter().enumerate() {
        let mut executors = FxHashSet::default();
        for (part, worker) in parts(&entry.workers, |worker| SpecPart::Worker(index, worker)) {
            found.names(part.key("node"), [&worker.node]);
            found.names(part.key("executors"), worker.executors.keys());
            if let Some(earlier) = slots.insert((&worker.node, worker.port), part) {
                let name = format!("{}:{}", worker.node, worker.port);
                let fault = Fault::Duplicate { kind: "slot", name };
                found.clash(part.key("port"), earlier.key("port"), fault);
            }
            for (id, numbers) in &worker.executors {
                for number in numbers.iter().filter(|&&number| !executors.insert((id, number))) {
                    let name = format!("{id}[{number}]");
                    found.add(part.key("executors"), Fault::Duplicate { kind: "executor", name });
                }
            }
        }
    }
    found.finish()
}
