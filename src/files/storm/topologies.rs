//! The one place where a file of Storm's is matched with its reader.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::flux::{self, Context, Look, Reading};
use super::layout::{is_serialised, is_storms};
use super::{Options, nimbus, own};
use crate::files::folders::{extension, holds_nothing, identity};
use crate::files::roster::Named;
use crate::files::{Diagnostic, Loaded, Place, Report, Severity};
use crate::model::{Inventory, Topology};

/// Reads one file as a topology, whatever it is called.
fn read_file(path: &Path, context: &Context) -> Reading {
    if !is_serialised(path) {
        return flux::read(path, context);
    }
    let named = |topology| Named { topology, place: Place::file(&path.to_string_lossy()) };
    let result = nimbus::read(path, context.default_values()).map(|loaded| loaded.map(named));
    Reading { result, look: Look::Whole, includes: Default::default() }
}

/// The same on its own. A file that is one of rackwise's already is read as that.
pub(crate) fn read_topology(path: &Path, options: &Options) -> Result<Loaded<Topology>, Report> {
    if let Some(result) = own::read(path) {
        return result;
    }
    let loaded = read_file(path, &Context::read(options)?).result?;
    Ok(loaded.map(|named| named.topology))
}

/// Storm's topologies among the files of a run.
#[derive(Default)]
pub(in crate::files) struct Converted(BTreeMap<PathBuf, Result<Loaded<Named>, Report>>);

impl Converted {
    /// Reads those of `files` that are Storm's, and removes from `files` the ones that were only
    /// found in a folder of `given`, and are no topologies.
    pub fn read(
        given: &[PathBuf],
        files: &mut Vec<PathBuf>,
        options: &Options,
        report: &mut Report,
    ) -> Self {
        let context = match Context::read(options) {
            Ok(context) => context,
            Err(broken) => {
                report.merge(broken);
                files.retain(|path| !is_storms(path));
                return Self::default();
            }
        };
        let read = |path: &PathBuf| (path.clone(), read_file(path, &context));
        let readings: BTreeMap<_, _> =
            files.par_iter().filter(|path| is_storms(path)).map(read).collect();
        let aside = set_aside(given, &readings, report);
        files.retain(|path| !aside.contains(path));
        for folder in given {
            let is_inside = |path: &PathBuf| path.starts_with(folder);
            if aside.iter().any(is_inside) && !files.iter().any(is_inside) {
                report.add(holds_nothing(folder));
            }
        }
        Self(readings.into_iter().map(|(path, reading)| (path, reading.result)).collect())
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    /// A file's topology, with warnings of what it names that is not in `inventory`.
    pub fn take(
        &mut self,
        path: &Path,
        inventory: Option<&Inventory<'_>>,
    ) -> Option<Result<Loaded<Named>, Report>> {
        let mut result = self.0.remove(path)?;
        if let (Ok(Loaded { value, warnings }), Some(inventory)) = (&mut result, inventory) {
            let unmatched = inventory.unmatched(value.topology.spec()).into_iter();
            let told: BTreeSet<_> = unmatched.map(|it| (it.message(), it.fix())).collect();
            for (message, fix) in told {
                let place = Place::file(&path.to_string_lossy());
                warnings.add(Diagnostic::new(Severity::Warning, place, &message, &fix));
            }
        }
        Some(result)
    }
}

/// The files that are no topologies. Running work that no file asks for is stopped, so a file in
/// doubt is kept, and gives its errors.
fn set_aside(
    given: &[PathBuf],
    readings: &BTreeMap<PathBuf, Reading>,
    report: &mut Report,
) -> BTreeSet<PathBuf> {
    let named: BTreeSet<_> = given.iter().map(|path| identity(path)).collect();
    let mut includers = BTreeMap::<_, Vec<_>>::new();
    for reading in readings.values() {
        for include in &reading.includes {
            includers.entry(include).or_default().push(name_of(reading));
        }
    }
    let mut aside = BTreeSet::new();
    for (path, reading) in readings {
        let own = identity(path);
        let is_aside = match (reading.look, includers.get(&own)) {
            _ if named.contains(&own) => false,
            (Look::Broken, _) | (Look::Whole | Look::Part, None) => false,
            (Look::Whole | Look::Part, Some(names)) if reading.result.is_ok() => {
                names.contains(&name_of(reading))
            }
            (Look::Whole, Some(_)) => false,
            (_, Some(_)) | (Look::StormYaml, None) => true,
            (Look::Other, None) if extension(path) == "flux" => false,
            (Look::Other, None) => {
                let message =
                    "this file is skipped: it is no Flux topology, and none here includes it";
                let fix = "if it should be a topology, give it a `name` and `spouts`";
                let place = Place::file(&path.to_string_lossy());
                report.add(Diagnostic::new(Severity::Warning, place, message, fix));
                true
            }
        };
        if is_aside {
            aside.insert(path.clone());
        }
    }
    aside
}

fn name_of(reading: &Reading) -> Option<&str> {
    reading.result.as_ref().ok().map(|loaded| loaded.value.topology.name())
}
