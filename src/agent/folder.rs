//! The agent's data folder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::AgentError;
use crate::files::write_atomically;

/// A data folder that no other agent can claim while this exists.
pub(super) struct Folder {
    root: PathBuf,
    _lock: File,
}

/// The files of the worker on one port.
pub(super) struct SlotFiles {
    pub folder: PathBuf,
    /// What the process is given.
    pub assignment: PathBuf,
    /// What the agent knows of it.
    pub record: PathBuf,
    pub ready: PathBuf,
    /// Kept when the worker has gone.
    pub log: PathBuf,
}

impl Folder {
    pub fn claim(path: &Path) -> Result<Self, AgentError> {
        for inner in ["workers", "logs"] {
            fs::create_dir_all(path.join(inner)).map_err(AgentError::disk(path))?;
        }
        // Workers are told of paths in it, and may change their working folder.
        let root = fs::canonicalize(path).map_err(AgentError::disk(path))?;
        let lock = File::create(root.join("agent.lock")).map_err(AgentError::disk(path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { root, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(AgentError::InUse(path.to_owned())),
            Err(TryLockError::Error(cause)) => Err(AgentError::disk(path)(cause)),
        }
    }

    pub fn assignments(&self) -> PathBuf {
        self.root.join("assignments.json")
    }

    pub fn slot(&self, port: u16) -> SlotFiles {
        let folder = self.root.join(format!("workers/{port}"));
        SlotFiles {
            assignment: folder.join("assignment.json"),
            record: folder.join("record.json"),
            ready: folder.join("ready"),
            log: self.root.join(format!("logs/{port}.log")),
            folder,
        }
    }

    /// The ports that have a worker's files.
    pub fn ports(&self) -> Result<Vec<u16>, AgentError> {
        let workers = self.root.join("workers");
        let entries: io::Result<Vec<_>> = fs::read_dir(&workers).and_then(Iterator::collect);
        let entries = entries.map_err(AgentError::disk(&workers))?;
        Ok(entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
    }
}

/// `None` if there is no such file. `fix` is the advice for a damaged one.
pub(super) fn load<T: DeserializeOwned>(
    path: &Path,
    fix: &'static str,
) -> Result<Option<T>, AgentError> {
    let damaged = |cause| AgentError::Damaged { path: path.to_owned(), cause, fix };
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(AgentError::disk(path)(cause)),
    }
}

/// Replaces a file with one line of JSON.
pub(super) fn save(path: &Path, value: &impl Serialize) -> Result<(), AgentError> {
    let write = || {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        write_atomically(path, &line)
    };
    write().map_err(AgentError::disk(path))
}
