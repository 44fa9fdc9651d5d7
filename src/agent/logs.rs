//! Workers' log files. A worker writes straight to its file, so it needs no agent to do so.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// Opens a log for appending, which lets [`rotate`] empty it under its writer.
pub(super) fn open(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().create(true).append(true).open(path)
}

/// Once a log is above the limit, copies that much of its end to `NAME.1` and empties it.
pub(super) fn rotate(path: &Path, limit: u64) -> io::Result<()> {
    let size = fs::metadata(path).map_or(0, |metadata| metadata.len());
    if size <= limit {
        return Ok(());
    }
    let mut log = File::options().read(true).write(true).open(path)?;
    log.seek(SeekFrom::Start(size - limit))?;
    let copied = File::create(path.with_added_extension("1"))
        .and_then(|mut older| io::copy(&mut (&log).take(limit), &mut older));
    // On a full disk the copy fails, and the room is needed all the more.
    log.set_len(0)?;
    copied.map(drop)
}
