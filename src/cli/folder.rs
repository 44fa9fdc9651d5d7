//! Folders that a command writes files in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::exit::Usage;
use super::output;
use super::view::write_line;
use crate::files::write_atomically;

/// A folder that need not exist yet.
pub(super) struct Folder<'p>(&'p Path);

impl<'p> Folder<'p> {
    pub fn new(path: &'p Path) -> Result<Self, Usage> {
        match path.is_file() {
            true => Err(Usage(format!("`{}` is a file; name a folder", path.display()))),
            false => Ok(Self(path)),
        }
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Writes or replaces a file, and says so.
    pub fn save(&self, name: &str, text: &str) -> anyhow::Result<()> {
        let path = self.join(name);
        fs::create_dir_all(self.0)
            .and_then(|()| write_atomically(&path, text.as_bytes()))
            .with_context(|| format!("cannot write `{}`", path.display()))?;
        output::print(|out| write_line(out, format_args!("wrote {}", path.display())))
    }
}
