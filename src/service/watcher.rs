//! Notices when the cluster file or its rack map is saved, and asks a rack script again in time.
//!
//! It looks at the path, not at an open file, and so follows editors that save by renaming, swapped
//! symbolic links and network file systems alike.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::hub::Hub;
use super::world::{ClusterFile, ClusterText};
use crate::files::rack_map::Dependencies;
use crate::files::{self, Report};

/// A file is read once it has been the same at two looks in a row.
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub(super) struct SavedFile {
    pub path: PathBuf,
    pub reading: Result<Arc<ClusterFile>, Report>,
    /// The cluster file, and every file of its map that the reading reached.
    files: Vec<PathBuf>,
    /// Of those, each taken before it was read, so that a save during the reading is noticed.
    stamps: Vec<Stamp>,
    /// When its script is to be asked again.
    expires: Option<Instant>,
}

/// `None` while there is no such file.
type Stamp = Option<(u64, u64, [i64; 4])>;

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
        let (files, stamps) = files.into_iter().map(|(path, file)| (path, stamp(file))).unzip();
        let expires = refresh.map(|refresh| Instant::now() + refresh);
        Self { path: path.to_owned(), reading: reading.map(Arc::new), files, stamps, expires }
    }

    fn stamps_now(&self) -> Vec<Stamp> {
        self.files.iter().map(|path| stamp(path.metadata().ok())).collect()
    }
}

fn stamp(file: Option<Metadata>) -> Stamp {
    let file = file?;
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    Some((file.ino(), file.len(), times))
}

/// Runs on a thread of its own, since a network file system or a script may hang.
pub(super) fn watch(hub: &Hub) {
    let mut seen = Vec::new();
    while !*hub.closing.borrow() {
        std::thread::sleep(LOOK_EVERY);
        let saved = Arc::clone(&hub.saved_file.lock());
        let is_steady = std::mem::replace(&mut seen, saved.stamps_now()) == seen;
        let has_expired = saved.expires.is_some_and(|expires| expires <= Instant::now());
        if is_steady && (seen != saved.stamps || has_expired) {
            let read = SavedFile::read(&saved.path);
            if read.stamps_now() == read.stamps {
                *hub.saved_file.lock() = Arc::new(read);
                hub.planner.call();
            }
        }
    }
}
