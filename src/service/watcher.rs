//! Notices when the cluster file or its rack map is saved, and asks a rack script again in time.
//!
//! It looks at the path, not at an open file, and so follows editors that save by renaming, swapped
//! symbolic links and network file systems alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::hub::Hub;
use super::saved_file::SavedFile;

/// A file is read once it has been the same at two looks in a row.
const LOOK_EVERY: Duration = Duration::from_millis(200);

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
