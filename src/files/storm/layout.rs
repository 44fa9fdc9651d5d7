//! Which files are Storm's, where it keeps a topology's two, and which generation counts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::files::folders::extension;
use crate::files::{Diagnostic, Place, Report, Severity};

/// The endings of the Flux files that are read, whether named or found in a folder.
pub(crate) const EXTENSIONS: [&str; 3] = ["yaml", "yml", "flux"];
pub(super) const CODE: &str = "stormcode.ser";
pub(super) const CONF: &str = "stormconf.ser";
const JAR: &str = "stormjar.jar";

/// `ID-stormcode.ser` on Nimbus, or `ID/stormcode.ser` on a supervisor, and their siblings.
struct Stored<'p> {
    path: &'p Path,
    /// The file's name up to its ending.
    prefix: &'p str,
    ending: &'static str,
}

impl<'p> Stored<'p> {
    fn at(path: &'p Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let with = |ending| Some(Self { path, prefix: name.strip_suffix(ending)?, ending });
        [CODE, CONF, JAR].into_iter().find_map(with)
    }
}

/// Whether a file goes to one of the readers of Storm's files.
pub(in crate::files) fn is_storms(path: &Path) -> bool {
    EXTENSIONS.contains(&extension(path).as_str()) || is_serialised(path)
}

/// Whether a file that is named on its own is one that Nimbus stored, even if it was renamed.
pub(super) fn is_serialised(path: &Path) -> bool {
    extension(path) == "ser"
}

/// Whether a file is a topology's code or its configuration.
pub(in crate::files) fn is_stored(path: &Path) -> bool {
    Stored::at(path).is_some_and(|stored| stored.ending != JAR)
}

/// The code of the one topology that a supervisor keeps in this folder. All else there is the
/// topology's own, such as the files unpacked from its jar.
pub(in crate::files) fn supervised_code(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(CODE)).filter(|code| code.is_file())
}

/// The file with this `ending` for the same topology, whether it exists or not.
pub(super) fn sibling(path: &Path, ending: &str) -> Option<PathBuf> {
    Stored::at(path).map(|stored| stored.path.with_file_name([stored.prefix, ending].concat()))
}

/// Storm's id for a submission: `NAME-COUNTER-SECONDS`.
pub(super) struct Id {
    pub name: String,
    /// The seconds and the counter, if the id has them.
    generation: Option<(u64, u64)>,
}

impl Id {
    pub fn of(path: &Path) -> Self {
        let id = match Stored::at(path).map(|stored| stored.prefix.trim_end_matches('-')) {
            Some("") => folder_name(path).unwrap_or_default(),
            Some(prefix) => prefix.to_owned(),
            None => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        };
        Self::numbered(&id).unwrap_or(Self { name: id, generation: None })
    }

    fn numbered(id: &str) -> Option<Self> {
        /// Fewer are more likely a part of the name, as in `etl-2031-05`.
        const SECONDS_DIGITS: usize = 9;
        let (rest, seconds) = id.rsplit_once('-').filter(|(_, it)| it.len() >= SECONDS_DIGITS)?;
        let (name, counter) = rest.rsplit_once('-')?;
        let generation = Some((seconds.parse().ok()?, counter.parse().ok()?));
        Some(Self { name: name.to_owned(), generation })
    }
}

fn folder_name(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.file_name()?.to_string_lossy().into_owned())
}

/// Keeps one file for each of Storm's topologies, that of its latest submission, and every file
/// that is not Storm's.
pub(in crate::files) fn one_for_each(files: Vec<PathBuf>, report: &mut Report) -> Vec<PathBuf> {
    let codes: BTreeSet<_> = files
        .iter()
        .filter(|path| Stored::at(path).is_some_and(|stored| stored.ending == CODE))
        .cloned()
        .collect();
    let is_covered = |path: &PathBuf| {
        sibling(path, CODE).is_some_and(|code| code != *path && codes.contains(&code))
    };
    let files = files.into_iter().filter(|path| !is_covered(path));
    let files: Vec<_> = files.map(|path| (is_stored(&path).then(|| Id::of(&path)), path)).collect();

    let mut latest = BTreeMap::new();
    for (id, path) in files.iter().filter_map(|(id, path)| Some((id.as_ref()?, path))) {
        let known = latest.entry(&id.name).or_insert((id.generation, path));
        if id.generation > known.0 {
            *known = (id.generation, path);
        }
    }
    let mut kept = Vec::new();
    for (id, path) in &files {
        let numbered = id.as_ref().filter(|id| id.generation.is_some());
        match numbered.map(|id| (id, latest[&id.name])) {
            Some((id, (newest, later))) if id.generation < newest => {
                report.add(superseded(path, later));
            }
            // Each supervisor that runs a topology has a copy of it.
            Some((_, (_, first))) if first != path => {}
            _ => kept.push(path.clone()),
        }
    }
    kept
}

fn superseded(path: &Path, later: &Path) -> Diagnostic {
    let message = format!("this file is skipped: `{}` is a later submission", later.display());
    let place = Place::file(&path.to_string_lossy());
    Diagnostic::new(Severity::Warning, place, &message, "name it alone if it should be read")
}
