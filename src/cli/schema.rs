//! `rackwise schema`

use std::path::PathBuf;

use super::arguments::keyword;
use super::folder::Folder;
use super::{Exit, output};
use crate::files::schema::SchemaKind;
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

pub(super) fn run(Arguments { kind, out }: &Arguments) -> anyhow::Result<Exit> {
    for kind in SchemaKind::ALL.iter().filter(|each| kind.is_none_or(|only| only == **each)) {
        match out {
            Some(folder) => Folder::new(folder)?
                .save(&format!("{kind}.schema.json"), &format!("{:#}\n", kind.schema()))?,
            None => output::print_json(&kind.schema())?,
        }
    }
    Ok(Exit::Done)
}
