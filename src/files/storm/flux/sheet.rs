//! One YAML file of a Flux topology, and the fields in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::substitution::{Values, is_template, placeholders};
use crate::files::disk::too_large;
use crate::files::storm::yaml::{self, Flaw, MAX_BYTES, Node};
use crate::files::{Diagnostic, Place, Report, Severity, read_text};
use crate::model::Speller;

const TEMPLATE: &str = "this is a template that has not been rendered";
const TEMPLATE_FIX: &str = "render it with the tool that deploys it, and give the result";
const PLACEHOLDER_FIX: &str =
    "give the values with --properties FILE, or add --env for those written `${ENV-NAME}`";

/// A file with its placeholders filled in.
pub(super) struct Sheet {
    pub path: PathBuf,
    root: Node,
    lines: Lines,
}

/// The text as written, which is all that messages show: a filled-in value may be a secret.
struct Lines {
    name: String,
    written: Vec<String>,
    origins: Vec<usize>,
}

impl Lines {
    fn place(&self, filled_line: usize) -> Place {
        let index = self.origins.get(filled_line.saturating_sub(1)).or(self.origins.last());
        match index {
            Some(&index) => yaml::place(&self.name, index + 1, &self.written[index]),
            None => Place::file(&self.name),
        }
    }

    /// Blames a placeholder or a template for broken YAML, where one is the likely cause.
    fn explain(&self, filled: &str, flaw: &Flaw) -> Diagnostic {
        let code =
            || filled.lines().zip(1..).filter(|(text, _)| !text.trim_start().starts_with('#'));
        let broken = code().find(|&(_, line)| line == flaw.line).map_or("", |(text, _)| text);
        let is_directive =
            |text: &str| is_template(text) && text.trim_start().starts_with(['{', '<']);
        let template = code()
            .find(|&(text, line)| is_directive(text) || (line == flaw.line && is_template(text)));
        if let Some((_, line)) = template {
            return Diagnostic::error(self.place(line), TEMPLATE, TEMPLATE_FIX);
        }
        if placeholders(broken).next().is_none() {
            let index = self.origins.get(flaw.line.saturating_sub(1));
            let written = index.map_or("", |&index| &self.written[index]);
            let fix = if placeholders(written).next().is_some() {
                "check the value that fills this line's placeholder; its quotes are taken as they \
                 are"
            } else if written.contains('\u{a0}') {
                "retype this line: it holds a no-break space"
            } else {
                flaw.fix
            };
            return Diagnostic::error(self.place(flaw.line), &flaw.message, fix);
        }
        let mut seen = BTreeSet::new();
        let texts = [broken].into_iter().chain(code().map(|(text, _)| text));
        let all = texts.flat_map(|text| placeholders(text).map(move |span| &text[span]));
        let names: Vec<_> = all.filter(|name| seen.insert(*name)).collect();
        let message =
            format!("the YAML is not valid with unresolved placeholders: {}", names.join(", "));
        Diagnostic::error(self.place(flaw.line), &message, PLACEHOLDER_FIX)
    }
}

impl Sheet {
    pub fn read(path: &Path, values: &Values) -> Result<Self, Report> {
        let name = path.to_string_lossy().into_owned();
        let text = read_text(path, MAX_BYTES)?.replace("\r\n", "\n");
        let written: Vec<_> = text.split_terminator(['\n', '\r']).map(str::to_owned).collect();
        let (filled, origins) = values.fill(&written).ok_or_else(|| too_large(&name, MAX_BYTES))?;
        let lines = Lines { name, written, origins };
        let root = yaml::compose(&filled).map_err(|flaw| lines.explain(&filled, &flaw))?;
        Ok(Self { path: path.to_owned(), root, lines })
    }

    pub fn root(&self) -> Field<'_> {
        Field { sheet: self, key: "the file", node: &self.root }
    }
}

/// A value in a sheet. Its readers report a value of the wrong kind, and carry on.
#[derive(Clone, Copy)]
pub(super) struct Field<'s> {
    sheet: &'s Sheet,
    pub key: &'s str,
    pub node: &'s Node,
}

impl<'s> Field<'s> {
    pub fn place(self) -> Place {
        self.sheet.lines.place(self.node.line)
    }

    pub fn error(self, report: &mut Report, message: &str, fix: &str) {
        report.add_with(Severity::Error, || Diagnostic::error(self.place(), message, fix));
    }

    pub fn warn(self, report: &mut Report, message: &str, fix: &str) {
        let warning = || Diagnostic::new(Severity::Warning, self.place(), message, fix);
        report.add_with(Severity::Warning, warning);
    }

    pub fn get(self, key: &'s str) -> Option<Self> {
        self.node.get(key).map(|node| Self { key, node, ..self })
    }

    pub fn require(self, key: &'s str, report: &mut Report) -> Option<Self> {
        let field = self.get(key);
        if field.is_none() {
            self.error(report, &format!("`{key}` is missing"), &format!("add `{key}: ...` here"));
        }
        field
    }

    /// The maps that a key lists.
    pub fn maps(self, key: &'s str, report: &mut Report) -> Vec<Self> {
        let Some(list) = self.get(key) else { return Vec::new() };
        let items = list.read("a list", report, Node::list).unwrap_or_default();
        let items = items.iter().map(|node| Self { node, ..list });
        items.filter(|item| item.read("a list of maps", report, Node::map).is_some()).collect()
    }

    /// The entries of the map under a key, null ones included.
    pub fn entries(self, key: &'s str, report: &mut Report) -> Vec<Self> {
        let entries = self.get(key).and_then(|map| map.read("a map", report, Node::map));
        entries.into_iter().flatten().map(|(key, node)| Self { key, node, ..self }).collect()
    }

    pub fn text(self, report: &mut Report) -> Option<&'s str> {
        self.read("text", report, Node::text).filter(|_| self.is_resolved(report))
    }

    pub fn flag(self, key: &'s str, report: &mut Report) -> bool {
        self.get(key).and_then(|field| field.read("true or false", report, Node::flag))
            == Some(true)
    }

    pub fn read<T>(
        self,
        wanted: &str,
        report: &mut Report,
        convert: impl FnOnce(&'s Node) -> Option<T>,
    ) -> Option<T> {
        let value = convert(self.node);
        if value.is_none() && self.is_resolved(report) {
            let message = format!("`{}` is not {wanted}", self.key);
            self.error(report, &message, "correct the value, and check its indentation");
        }
        value
    }

    /// Reports a placeholder or a template that is left anywhere in the value.
    pub fn is_resolved(self, report: &mut Report) -> bool {
        let Some(text) = self.node.text() else {
            let values = self.node.map().into_iter().flat_map(|entries| entries.values());
            let mut inner = values.chain(self.node.list().unwrap_or_default());
            return inner.all(|node| Self { node, ..self }.is_resolved(report));
        };
        if let Some(span) = placeholders(text).next() {
            let message =
                format!("`{}` holds the unresolved placeholder `{}`", self.key, &text[span]);
            self.error(report, &message, PLACEHOLDER_FIX);
        } else if is_template(text) {
            self.error(report, TEMPLATE, TEMPLATE_FIX);
        } else {
            return true;
        }
        false
    }

    pub fn warn_of_unknown_keys(self, known: &[&str], report: &mut Report) {
        for (key, node) in self.node.map().into_iter().flatten() {
            if !known.contains(&key.as_str()) {
                let near = Speller::default().near(key, known.iter().copied());
                let fix = near.map_or("check its indentation, or remove it".to_owned(), |near| {
                    format!("did you mean `{near}`?")
                });
                let message = format!("Flux has no key `{key}` here, so it is left out");
                Self { node, ..self }.warn(report, &message, &fix);
            }
        }
    }
}
