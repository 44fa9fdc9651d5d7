//! `rackwise import topology`

use std::fs;
use std::path::PathBuf;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::cli::exit::Usage;
use crate::cli::flux::Flux;
use crate::cli::folder::Folder;
use crate::cli::{Exit, output};
use crate::files::storm::read_topology;
use crate::files::{format_topology, read_topologies_with};
use crate::model::Topology;

/// What would make a topology's name a path, or a file that folders pass over.
const UNFIT_FOR_FILE_NAME: &AsciiSet =
    &CONTROLS.add(b'/').add(b'\\').add(b'.').add(b'#').add(b'~').add(b'%');

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// A Flux file, Nimbus's stormcode.ser or stormconf.ser, or a folder of such files
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// Write NAME.toml in this folder for each topology, instead of printing one; never overwrites
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    flux: Flux,
}

pub(super) fn run(Arguments { path, out, flux }: &Arguments) -> anyhow::Result<Exit> {
    let topologies = if path.is_dir() {
        output::warned(read_topologies_with(std::slice::from_ref(path), &flux.options())?)
    } else {
        vec![output::warned(read_topology(path, &flux.options())?)]
    };
    match (out, topologies.as_slice()) {
        (Some(folder), all) => save(all, &Folder::new(folder)?)?,
        (None, [only]) => output::print(|out| out.write_all(format_topology(only).as_bytes()))?,
        (None, all) => {
            let message = format!("the folder holds {} topologies; add --out DIR", all.len());
            return Err(Usage(message).into());
        }
    }
    Ok(Exit::Done)
}

/// Writes nothing if that would replace a file, which may have been edited since.
fn save(topologies: &[Topology], folder: &Folder) -> anyhow::Result<()> {
    let files: Vec<_> = topologies.iter().map(|it| (file_name(it), format_topology(it))).collect();
    for (name, text) in &files {
        let path = folder.join(name);
        if path.exists() && fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            let fix = "remove it, or name another folder";
            return Err(Usage(format!("`{}` exists and differs; {fix}", path.display())).into());
        }
    }
    files.iter().try_for_each(|(name, text)| folder.save(name, text))
}

pub(super) fn file_name(topology: &Topology) -> String {
    format!("{}.toml", utf8_percent_encode(topology.name(), UNFIT_FOR_FILE_NAME))
}
