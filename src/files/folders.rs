//! Turns a mix of files and folders into a list of files.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::disk::unreadable;
use super::storm::layout;
use super::{Diagnostic, Kind, Place, Report, Severity, storm};

/// The files that `paths` name or hold at any depth, sorted, each once. In a folder only the
/// `extensions` and Storm's count, and the file `except` does not.
pub(super) fn list_files(
    paths: &[PathBuf],
    extensions: &[&str],
    except: Option<&Path>,
    report: &mut Report,
) -> Vec<PathBuf> {
    let except = except.map(identity);
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push((path.clone(), identity(path)));
            continue;
        }
        let mut walk = Walk { extensions, report, folders: BTreeSet::new(), files: Vec::new() };
        walk.folder(path);
        walk.files.retain(|(_, identity)| Some(identity) != except.as_ref());
        // Running work that no file asks for is stopped, so finding nothing must not pass.
        if walk.files.is_empty() {
            walk.report.add(holds_nothing(path));
        }
        files.append(&mut walk.files);
    }
    files.sort();
    let mut seen = BTreeSet::new();
    let distinct = files.into_iter().filter_map(|(path, same)| seen.insert(same).then_some(path));
    layout::one_for_each(distinct.collect(), report)
}

pub(super) fn holds_nothing(folder: &Path) -> Diagnostic {
    let name = folder.to_string_lossy();
    let message = format!("the folder `{name}` holds no topology file");
    let fix =
        "check the path, and that the files' names end in `.toml`, `.yaml`, `.yml` or `.flux`";
    Diagnostic::error(Place::file(&name), &message, fix)
}

/// In lower case, and empty if there is none.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// What is equal for every path to one file.
pub(super) fn identity(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

struct Walk<'w> {
    extensions: &'w [&'w str],
    report: &'w mut Report,
    /// Those entered already, since links may form a loop.
    folders: BTreeSet<PathBuf>,
    /// Each file's path and identity.
    files: Vec<(PathBuf, PathBuf)>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path) {
        if let Some(code) = layout::supervised_code(folder) {
            self.entry(code);
        } else if self.folders.insert(identity(folder)) {
            match sorted_entries(folder) {
                Ok(paths) => paths.into_iter().for_each(|path| self.entry(path)),
                Err(error) => self.report.add(unreadable(folder, &error)),
            }
        }
    }

    fn entry(&mut self, path: PathBuf) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.starts_with(['.', '#', '~']) || name.ends_with('~') {
            return;
        }
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        if path.is_dir() {
            self.folder(&path);
        } else if self.extensions.contains(&extension)
            || storm::EXTENSIONS.contains(&extension)
            || layout::is_stored(&path)
        {
            let identity = identity(&path);
            self.files.push((path, identity));
        } else if is_renamed(&name) || strsim::osa_distance(extension, "toml") == 1 {
            self.skip(&path, "rename it if it should be read");
        } else if extension == "json" && starts_as_json_topology(&path) {
            self.skip(&path, "name it on the command line if it should be read");
        }
    }

    fn skip(&mut self, path: &Path, fix: &str) {
        let place = Place::file(&path.to_string_lossy());
        let message = "this file is skipped, because its name does not end in `.toml`";
        self.report.add(Diagnostic::new(Severity::Warning, place, message, fix));
    }
}

/// Whether an editor has added `.txt` to the name of a file that would be read.
fn is_renamed(name: &str) -> bool {
    let before = name.strip_suffix(".txt").and_then(|stem| stem.rsplit_once('.'));
    before
        .is_some_and(|(_, extension)| extension == "toml" || storm::EXTENSIONS.contains(&extension))
}

/// Only the start is read, since placements and plans can be very large.
fn starts_as_json_topology(path: &Path) -> bool {
    const SAMPLE_BYTES: u64 = 64 << 10;
    let mut sample = Vec::new();
    let mut read = |file: fs::File| file.take(SAMPLE_BYTES).read_to_end(&mut sample);
    path.is_file()
        && fs::File::open(path).and_then(&mut read).is_ok()
        && Kind::of_json(&String::from_utf8_lossy(&sample)) == Some(Kind::Topology)
}

fn sorted_entries(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}
