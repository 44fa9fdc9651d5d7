//! `rackwise import topology`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::cli::exit::Usage;
use crate::cli::flux::Flux;
use crate::cli::{Outcome, output};
use crate::files::storm::read_topology;
use crate::files::{format_topology, printable, read_topologies_with, write_atomically};
use crate::model::Topology;

/// What would make a topology's name a path, or a file that folders pass over.
const UNFIT_FOR_FILE_NAME: &AsciiSet =
    &CONTROLS.add(b'/').add(b'\\').add(b'.').add(b'#').add(b'~').add(b'%');

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// A Flux file, Nimbus's stormcode.ser or stormconf.ser, or a folder of such files
    #[arg(value_name = "FILE_OR_FOLDER")]
    path: PathBuf,
    /// Write NAME.toml in this folder for each topology, instead of printing one; never overwrites
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    flux: Flux,
}

pub(super) fn run(Arguments { path, out, flux }: &Arguments) -> anyhow::Result<Outcome> {
    let topologies = if path.is_dir() {
        output::warned(read_topologies_with(std::slice::from_ref(path), &flux.options())?)
    } else {
        vec![output::warned(read_topology(path, &flux.options())?)]
    };
    match (out, topologies.as_slice()) {
        (Some(folder), all) => save(all, folder)?,
        (None, [only]) => output::print(|out| out.write_all(format_topology(only).as_bytes()))?,
        (None, all) => {
            let message = format!("the folder holds {} topologies; add --out DIR", all.len());
            return Err(Usage(message).into());
        }
    }
    Ok(Outcome::Done)
}

/// Writes nothing if that would replace a file, which may have been edited since.
fn save(topologies: &[Topology], folder: &Path) -> anyhow::Result<()> {
    let shown = |path: &Path| printable(&path.to_string_lossy(), usize::MAX);
    if folder.is_file() {
        return Err(Usage(format!("`{}` is a file; name a folder", shown(folder))).into());
    }
    let mut files = Vec::new();
    for topology in topologies {
        let (path, text) = (folder.join(file_name(topology)), format_topology(topology));
        if path.exists() && fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            let fix = "remove it, or name another folder";
            return Err(Usage(format!("`{}` exists and differs; {fix}", shown(&path))).into());
        }
        files.push((path, text));
    }
    for (path, text) in files {
        fs::create_dir_all(folder)
            .and_then(|()| write_atomically(&path, text.as_bytes()))
            .with_context(|| format!("cannot write `{}`", shown(&path)))?;
        output::print(|out| writeln!(out, "wrote {}", shown(&path)))?;
    }
    Ok(())
}

pub(super) fn file_name(topology: &Topology) -> String {
    format!("{}.toml", utf8_percent_encode(topology.name(), UNFIT_FOR_FILE_NAME))
}
