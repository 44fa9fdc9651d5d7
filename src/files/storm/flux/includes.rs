//! Finds and reads the files that a Flux file includes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Context;
use super::sheet::{Field, Sheet};
use crate::files::Report;
use crate::files::folders::identity;

/// Includes in one file, and files followed in the search for a cycle.
const MAX_INCLUDES: usize = 64;
/// Folders above a file in which its includes are looked for.
const MAX_PARENTS: usize = 5;

pub(super) struct Include {
    pub sheet: Sheet,
    pub overrides: bool,
}

#[derive(Default)]
pub(super) struct Includes {
    pub found: Vec<Include>,
    /// The resources that were not found.
    pub missing: Vec<String>,
    pub has_cycle: bool,
}

impl Includes {
    pub fn read(main: &Sheet, context: &Context, report: &mut Report) -> Self {
        let mut includes = Self::default();
        let entries = main.root().maps("includes", report);
        if let Some(extra) = entries.get(MAX_INCLUDES) {
            extra.error(
                report,
                &format!("more than {MAX_INCLUDES} includes"),
                "merge some of them",
            );
            return includes;
        }
        for entry in entries {
            includes.add(entry, main, context, report);
        }
        includes
    }

    fn add(&mut self, entry: Field<'_>, main: &Sheet, context: &Context, report: &mut Report) {
        entry.warn_of_unknown_keys(&["file", "resource", "override"], report);
        let [is_resource, overrides] = ["resource", "override"].map(|key| entry.flag(key, report));
        let Some(field) = entry.require("file", report) else { return };
        let Some(file) = field.text(report) else { return };
        let Some(path) = locate(file, is_resource, &main.path, context) else {
            if is_resource {
                self.missing.push(file.to_owned());
                let message = format!("the resource `{file}` was not found, so it is left out");
                return field.warn(
                    report,
                    &message,
                    "unpack its jar, and give the folder with --resource-root",
                );
            }
            let fix = "run from the folder where Flux is run, or give that with --resource-root";
            return field.error(report, &format!("the included file `{file}` was not found"), fix);
        };
        let sheet = match Sheet::read(&path, &context.values) {
            Ok(sheet) => sheet,
            Err(broken) => return report.merge(broken),
        };
        if leads_back(&sheet, &mut vec![identity(&main.path)], &mut BTreeSet::new(), context) {
            self.has_cycle = true;
            let message = format!("including `{file}` leads to a cycle of includes");
            return field.error(report, &message, "remove the include that closes the cycle");
        }
        if let Some(nested) = sheet.root().maps("includes", report).first() {
            let message = "the includes of an included file are left out, as in Flux";
            nested.warn(report, message, "list them in the main file");
        }
        self.found.push(Include { sheet, overrides });
    }
}

/// Whether following the includes from a sheet comes to a file on the way to it.
fn leads_back(
    sheet: &Sheet,
    way: &mut Vec<PathBuf>,
    followed: &mut BTreeSet<PathBuf>,
    context: &Context,
) -> bool {
    let own = identity(&sheet.path);
    if way.contains(&own) {
        return true;
    }
    if followed.len() >= MAX_INCLUDES || !followed.insert(own.clone()) {
        return false;
    }
    way.push(own);
    // Flux never reads these, so nothing else about them is a mistake.
    let unheard = &mut Report::default();
    let entries = sheet.root().maps("includes", unheard);
    let found = entries.into_iter().take(MAX_INCLUDES).any(|entry| {
        let (file, is_resource) = (entry.node.get("file"), entry.flag("resource", unheard));
        let path = file.and_then(|file| locate(file.text()?, is_resource, &sheet.path, context));
        let next = path.and_then(|path| Sheet::read(&path, &context.values).ok());
        next.is_some_and(|next| leads_back(&next, way, followed, context))
    });
    way.pop();
    found
}

fn locate(file: &str, is_resource: bool, from: &Path, context: &Context) -> Option<PathBuf> {
    let roots = context.resource_roots.iter().cloned();
    let near = [PathBuf::new(), from.parent().map(Path::to_owned).unwrap_or_default()];
    let (file, folders): (_, Vec<_>) = if is_resource {
        (file.trim_start_matches('/'), roots.chain(near).collect())
    } else {
        let from = identity(from);
        let parents = from.ancestors().skip(1).take(MAX_PARENTS + 1).map(Path::to_owned);
        (file, near.into_iter().chain(roots).chain(parents).collect())
    };
    folders.iter().map(|folder| folder.join(file)).find(|path| path.is_file())
}
