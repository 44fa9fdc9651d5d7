//! `rackwise backup` and `rackwise restore`

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;
use rustix::fs::Mode;

use super::exit::Usage;
use super::location::LocationArguments;
use super::{Exit, output};
use crate::files::{printable, write_atomically};
use crate::store::{Backup, StoreError};
use crate::wording::counted;

#[derive(clap::Args)]
pub(super) struct BackupArguments {
    #[command(flatten)]
    store: LocationArguments,
    /// The file to write. An earlier backup there is replaced in one step
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub(super) struct RestoreArguments {
    /// A file that `rackwise backup` wrote
    file: PathBuf,
    #[command(flatten)]
    store: LocationArguments,
    /// Overwrite a store that already holds data
    #[arg(long)]
    replace: bool,
}

pub(super) fn back_up(arguments: &BackupArguments) -> anyhow::Result<Exit> {
    let name = arguments.out.display();
    if holds_something_else(&arguments.out) {
        return Err(Usage(format!("`{name}` exists and is not a backup; name a new file")).into());
    }
    let backup = wait_for(Backup::take(&arguments.store.location()))?;
    // A backup is as private as the store.
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    write_atomically(&arguments.out, &backup.to_bytes())
        .with_context(|| format!("cannot write `{name}`"))?;
    tell(&format!("wrote `{name}`: {} at revision {}", extent(&backup), backup.revision))
}

pub(super) fn restore(arguments: &RestoreArguments) -> anyhow::Result<Exit> {
    let name = arguments.file.display();
    let backup = File::open(&arguments.file)
        .and_then(Backup::read)
        .map_err(|error| Usage(format!("cannot read `{name}`: {error}; check the path")))?
        .map_err(|error| Usage(format!("cannot restore `{name}`: {error}")))?;
    let location = arguments.store.location();
    let now_millis = jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0);
    let revision = wait_for(backup.restore(&location, arguments.replace, now_millis))?;
    tell(&format!("restored {} into {location}, now at revision {revision}", extent(&backup)))
}

/// Keeps a slip of the hand from overwriting the store itself, or anything else.
fn holds_something_else(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_dir() || (found.is_file() && found.len() > 0))
        && !File::open(path).and_then(Backup::is_start_of_one).unwrap_or(false)
}

fn wait_for<T>(work: impl Future<Output = Result<T, StoreError>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(work).map_err(|error| match error {
        StoreError::BadUrl | StoreError::Missing { .. } | StoreError::NotEmpty { .. } => {
            Usage(error.to_string()).into()
        }
        _ => error.into(),
    })
}

fn extent(backup: &Backup) -> String {
    let records = counted(backup.records.len(), "record");
    format!("{records} and {}", counted(backup.events.len(), "event"))
}

/// On standard error, which leaves standard output free for `--out /dev/stdout`.
fn tell(summary: &str) -> anyhow::Result<Exit> {
    output::note(printable(summary, usize::MAX));
    Ok(Exit::Done)
}
