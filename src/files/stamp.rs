//! Tells whether a file has changed, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What changes when a file is written, replaced, removed or given other permissions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp(Option<(u64, u64, [i64; 4])>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        path.metadata().ok().into()
    }
}

impl From<Option<Metadata>> for Stamp {
    /// `None` stands for no such file.
    fn from(file: Option<Metadata>) -> Self {
        Self(file.map(|it| {
            (it.ino(), it.len(), [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()])
        }))
    }
}
