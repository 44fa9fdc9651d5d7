//! The cluster file as it was last read from disk, whether or not it is in force.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::world::{ClusterFile, ClusterText};
use crate::files::rack_map::Dependencies;
use crate::files::stamp::Stamp;
use crate::files::{self, Report};

pub(super) struct SavedFile {
    pub path: PathBuf,
    pub reading: Result<Arc<ClusterFile>, Report>,
    /// The cluster file, and every file of its map that the reading reached.
    files: Vec<PathBuf>,
    /// Of those, each taken before it was read, so that a save during the reading is noticed.
    pub stamps: Vec<Stamp>,
    /// When its script is to be asked again.
    pub expires: Option<Instant>,
}

impl SavedFile {
    pub fn read(path: &Path) -> Self {
        let mut dependencies = Dependencies::default();
        let reading = files::read_cluster_text(path, &mut dependencies).and_then(|(text, map)| {
            ClusterFile::try_from(ClusterText {
                name: path.display().to_string(),
                text: text.into(),
                map_warnings: map.iter().flat_map(|map| map.warnings.blocks(false)).collect(),
                lookup: map.map(|map| Arc::new(map.value)),
            })
        });
        let Dependencies { files, refresh } = dependencies;
        let (files, stamps) =
            files.into_iter().map(|(path, file)| (path, Stamp::from(file))).unzip();
        let expires = refresh.map(|refresh| Instant::now() + refresh);
        Self { path: path.to_owned(), reading: reading.map(Arc::new), files, stamps, expires }
    }

    pub fn stamps_now(&self) -> Vec<Stamp> {
        self.files.iter().map(|path| Stamp::of(path)).collect()
    }
}
