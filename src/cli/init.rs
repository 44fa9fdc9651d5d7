//! `rackwise init`

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::folder::Folder;
use super::{Exit, output};
use crate::files::printable;

macro_rules! embedded {
    ($($path:literal),+ $(,)?) => { &[$(($path, include_str!(concat!("../../", $path)))),+] };
}

/// The repository's examples: each one's path and text.
const STARTERS: &[(&str, &str)] = embedded![
    "racks/example.toml",
    "topologies/clickstream.toml",
    "topologies/fraud-detection.toml",
    "topologies/image-tagging.toml",
    "topologies/word-count.toml",
    "workloads/example.toml",
];

const NEXT_STEPS: &str = "  rackwise schedule --cluster racks/example.toml topologies/
  rackwise simulate --cluster racks/example.toml workloads/example.toml
  rackwise serve --cluster racks/example.toml --data data
and while that runs, in another terminal:
  rackwise submit topologies/ --wait";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Where to write racks/, topologies/ and workloads/ [default: the current folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let root = Folder::new(arguments.folder.as_deref().unwrap_or(Path::new("")))?;
    let mut lines = Vec::new();
    for (relative, text) in STARTERS {
        let path = root.join(relative);
        let name = printable(&path.to_string_lossy(), usize::MAX);
        let is_new = create(&path, text).with_context(|| format!("cannot write `{name}`"))?;
        lines.push(if is_new {
            format!("wrote {name}")
        } else {
            format!("kept  {name}, which exists")
        });
    }
    output::print(|out| writeln!(out, "{}", lines.join("\n")))?;
    let there = if arguments.folder.is_some() { ", in that folder" } else { "" };
    output::note(format_args!("\nNext{there}:\n{NEXT_STEPS}"));
    Ok(Exit::Done)
}

/// Writes a file unless there is one, and says whether it did.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    match File::create_new(path) {
        // Half a file would be kept by the next run.
        Ok(mut file) => {
            file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path))?
        }
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        Err(error) => return Err(error),
    }
    Ok(true)
}
