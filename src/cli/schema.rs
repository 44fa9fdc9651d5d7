//! `rackwise schema`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::arguments::keyword;
use super::exit::Usage;
use super::{Outcome, output};
use crate::files::schema::SchemaKind;
use crate::files::{printable, write_atomically};
use crate::model::Keyword;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The kind of file
    #[arg(value_parser = keyword::<SchemaKind>(), required_unless_present = "out")]
    kind: Option<SchemaKind>,
    /// Write KIND.schema.json in this folder instead; without KIND, for every kind
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(Arguments { kind, out }: &Arguments) -> anyhow::Result<Outcome> {
    for kind in SchemaKind::ALL.iter().filter(|each| kind.is_none_or(|only| only == **each)) {
        match out {
            Some(folder) => save(*kind, folder)?,
            None => output::print_json(&kind.schema())?,
        }
    }
    Ok(Outcome::Done)
}

fn save(kind: SchemaKind, folder: &Path) -> anyhow::Result<()> {
    if folder.is_file() {
        return Err(Usage(format!("`{}` is a file; name a folder", folder.display())).into());
    }
    let path = folder.join(format!("{kind}.schema.json"));
    let name = printable(&path.to_string_lossy(), usize::MAX);
    let text = format!("{:#}\n", kind.schema());
    fs::create_dir_all(folder)
        .and_then(|()| write_atomically(&path, text.as_bytes()))
        .with_context(|| format!("cannot write `{name}`"))?;
    output::print(|out| writeln!(out, "wrote {name}"))
}
