//! Stands in for the importers when they are not built. What they would read is an error, and is
//! never passed over: running work that no file asks for is stopped.

use std::path::{Path, PathBuf};

use super::lookup::{Dependencies, Lookup};
use super::reader::{Complaint, Value};
use super::roster::Named;
use super::storm::{self, layout::is_storms};
use super::{Diagnostic, Loaded, Place, Report};
use crate::model::{ClusterSpec, Inventory};

pub(super) struct Converted;

impl Converted {
    pub fn read(
        _given: &[PathBuf],
        files: &mut Vec<PathBuf>,
        _options: &storm::Options,
        report: &mut Report,
    ) -> Self {
        for path in files.extract_if(.., |path| is_storms(path)) {
            let message = "this program was built without the readers of Storm's files";
            let fix = "convert it with `rackwise import topology`, or enable the `import` feature";
            report.add(Diagnostic::error(Place::file(&path.to_string_lossy()), message, fix));
        }
        Self
    }

    pub fn holds(&self, _path: &Path) -> bool {
        false
    }

    pub fn take(
        &mut self,
        _path: &Path,
        _offer: Option<&Inventory<'_>>,
    ) -> Option<Result<Loaded<Named>, Report>> {
        None
    }
}

pub(super) enum MapSource {}

impl MapSource {
    pub fn read(value: &Value<'_, '_>) -> Option<Self> {
        let message = "this program was built without the readers of rack maps";
        let fix = "convert the map with `rackwise import racks`, or enable the `import` feature";
        value.reject(Complaint::new(message, fix))
    }

    pub fn look_up(
        &self,
        _folder: &Path,
        _spec: &ClusterSpec,
        _dependencies: &mut Dependencies,
    ) -> Result<Loaded<Lookup>, Report> {
        match *self {}
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use crate::files::{read_cluster, read_topologies};

    #[test]
    fn what_an_importer_would_read_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(folder.path().join(name), text).unwrap();
        write("own.toml", "name = 'own'\nspouts = [{ id = 's' }]");
        write("flux.yaml", "name: flux");
        write("job-1-1700000000-stormcode.ser", "");
        let topologies = read_topologies(&[&folder]).unwrap_err();
        let nodes = "nodes = [{ hosts = 'n', cpu = 1, memory_mb = 1, slots = 1 }]";
        write("racks.toml", &format!("{nodes}\nrack_map.file = 'racks.csv'"));
        let cluster = read_cluster(folder.path().join("racks.toml")).unwrap_err();
        for (report, errors) in [(topologies, 2), (cluster, 1)] {
            assert_eq!(report.errors(), errors, "{report}");
            assert!(report.diagnostics().iter().all(|it| it.fix.contains("`import` feature")));
        }
    }
}
