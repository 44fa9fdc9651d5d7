//! Notices when the cluster file is saved.
//!
//! It looks at the path, not at an open file, and so follows editors that save by renaming, swapped
//! symbolic links and network file systems alike.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::hub::Hub;
use super::world::{RackFile, RackText};
use crate::files::{self, Report};

/// A file is read once it has been the same at two looks in a row.
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub(super) struct SavedFile {
    pub path: PathBuf,
    pub reading: Result<Arc<RackFile>, Report>,
    stamp: Stamp,
}

/// `None` while there is no such file.
type Stamp = Option<(u64, u64, [i64; 4])>;

impl SavedFile {
    pub fn read(path: &Path) -> Self {
        // Taken first, so that a save during the reading is noticed.
        let stamp = stamp(path);
        let reading = files::read_cluster_text(path).and_then(|text| {
            RackFile::try_from(RackText { name: path.display().to_string(), text: text.into() })
        });
        Self { path: path.to_owned(), reading: reading.map(Arc::new), stamp }
    }
}

fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok()?;
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    Some((file.ino(), file.len(), times))
}

/// Runs on a thread of its own, since a network file system may hang.
pub(super) fn watch(hub: &Hub) {
    let mut seen = None;
    while !*hub.closing.borrow() {
        std::thread::sleep(LOOK_EVERY);
        let saved = Arc::clone(&hub.saved_file.lock());
        let now = stamp(&saved.path);
        if seen.replace(now) == Some(now) && now != saved.stamp {
            let read = SavedFile::read(&saved.path);
            if stamp(&saved.path) == read.stamp {
                *hub.saved_file.lock() = Arc::new(read);
                hub.planner.call();
            }
        }
    }
}
