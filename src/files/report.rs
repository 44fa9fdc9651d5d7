//! What reading has to say about files, and how it is shown.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::model::{is_control, keywords};

/// Diagnostics kept for one file, and shown for one run. The rest are only counted.
pub(super) const MAX_SHOWN: usize = 100;
/// Characters kept of a message, which may quote a value of any length.
const MAX_MESSAGE: usize = 700;
/// Characters of a line kept on each side of a mistake, and of the mistake itself.
const MAX_EXCERPT_PIECE: usize = 120;

keywords! {
    /// Whether a file can still be used.
    pub enum Severity {
        /// It cannot.
        Error = "error",
        /// It can, but it may not say what was meant.
        Warning = "warning",
    }
}

/// One mistake in one file. Its text is safe to print: control characters are escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether the file can still be used.
    pub severity: Severity,
    /// Where the mistake is.
    #[serde(flatten)]
    pub place: Place,
    /// What is wrong.
    pub message: String,
    /// What to change.
    pub fix: String,
    /// The earlier entry that it clashes with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Place>,
}

/// A file, or some text in one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The file's name, as it was given.
    pub file: String,
    /// The line, unless the mistake is in the file as a whole.
    #[serde(flatten)]
    pub excerpt: Option<Excerpt>,
}

/// One line of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The line's text, shortened if it is very long.
    #[serde(rename = "excerpt")]
    pub text: String,
    #[serde(skip)]
    marked: Range<usize>,
}

impl Place {
    pub(super) fn file(name: &str) -> Self {
        Self { file: printable(name, MAX_MESSAGE), excerpt: None }
    }

    /// The first line of a span of bytes.
    pub(super) fn span(name: &str, text: &str, span: &Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let rest = text[start..].lines().next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary(span.len()));
        let before = &text[line_start..start];
        let column = before.chars().count() + 1;
        let before = match before.char_indices().nth_back(MAX_EXCERPT_PIECE) {
            Some((cut, _)) => format!("...{}", printable(&before[cut..], usize::MAX)),
            None => printable(before, usize::MAX),
        };
        let [marked, after] = [marked, after].map(|piece| printable(piece, MAX_EXCERPT_PIECE));
        let excerpt = Excerpt {
            line: text[..line_start].bytes().filter(|&byte| byte == b'\n').count() + 1,
            column,
            marked: before.len()..before.len() + marked.len(),
            text: before + &marked + &after,
        };
        Self { excerpt: Some(excerpt), ..Self::file(name) }
    }

    fn draw<'p>(&'p self, group: Group<'p>, label: Option<&'p str>) -> Group<'p> {
        let Some(excerpt) = &self.excerpt else { return group.element(Origin::path(&self.file)) };
        let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        let snippet = Snippet::source(&excerpt.text).path(&self.file).line_start(excerpt.line);
        group.element(snippet.annotation(kind.span(excerpt.marked.clone()).label(label)))
    }
}

/// At most `most` characters of some text, with those that a terminal would obey escaped.
pub(crate) fn printable(text: &str, most: usize) -> String {
    let mut safe = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == most => return safe + "...",
            '\t' => safe.push(' '),
            _ if is_control(character) => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

impl Diagnostic {
    pub(super) fn new(severity: Severity, place: Place, message: &str, fix: &str) -> Self {
        let [message, fix] = [message, fix].map(|text| printable(text, MAX_MESSAGE));
        Self { severity, place, message, fix, earlier: None }
    }

    pub(super) fn error(place: Place, message: &str, fix: &str) -> Self {
        Self::new(Severity::Error, place, message, fix)
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group =
            self.place.draw(Group::with_title(level.primary_title(&self.message)), None);
        if let Some(earlier) = &self.earlier {
            group = earlier.draw(group, Some("first here"));
        }
        renderer.render(&[group.element(Level::HELP.message(&self.fix))])
    }
}

/// The errors and warnings of one or more files. It displays as a compiler's messages do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct Report {
    errors: usize,
    warnings: usize,
    diagnostics: Vec<Diagnostic>,
}

impl Report {
    /// The first hundred diagnostics: errors, then warnings, each in the order of the files.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// How many errors there are, shown or not.
    pub fn errors(&self) -> usize {
        self.errors
    }

    /// How many warnings there are, shown or not.
    pub fn warnings(&self) -> usize {
        self.warnings
    }

    /// Whether there is nothing to report.
    pub fn is_empty(&self) -> bool {
        self.diagnostics.is_empty()
    }

    /// Counts a diagnostic, and builds it only if it will be shown.
    pub(super) fn add_with(&mut self, severity: Severity, build: impl FnOnce() -> Diagnostic) {
        let position = match severity {
            Severity::Error => self.errors,
            Severity::Warning => self.errors + self.warnings,
        };
        self.errors += usize::from(severity == Severity::Error);
        self.warnings += usize::from(severity == Severity::Warning);
        if position < MAX_SHOWN {
            self.diagnostics.insert(position, build());
            self.diagnostics.truncate(MAX_SHOWN);
        }
    }

    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        self.add_with(diagnostic.severity, || diagnostic);
    }

    pub(super) fn merge(&mut self, other: Self) {
        let totals = (self.errors + other.errors, self.warnings + other.warnings);
        other.diagnostics.into_iter().for_each(|diagnostic| self.add(diagnostic));
        (self.errors, self.warnings) = totals;
    }

    /// The value with these warnings, unless there is an error or no value.
    pub(super) fn conclude<T>(self, value: Option<T>) -> Result<Loaded<T>, Self> {
        match value {
            Some(value) if self.errors == 0 => Ok(Loaded { value, warnings: self }),
            _ => Err(self),
        }
    }

    /// Takes in what one reading had to say, and returns what it read.
    pub(super) fn absorb<T>(&mut self, result: Result<Loaded<T>, Self>) -> Option<T> {
        let (value, report) = match result {
            Ok(Loaded { value, warnings }) => (Some(value), warnings),
            Err(report) => (None, report),
        };
        self.merge(report);
        value
    }

    pub(crate) fn render(&self, colour: bool) -> String {
        self.blocks(colour).join("\n\n")
    }

    /// Each diagnostic as it is shown.
    pub(crate) fn blocks(&self, colour: bool) -> Vec<String> {
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let mut blocks: Vec<_> = self.diagnostics.iter().map(|one| one.render(&renderer)).collect();
        let hidden = self.errors + self.warnings - self.diagnostics.len();
        if hidden > 0 {
            blocks.push(format!("... and {hidden} more, not shown"));
        }
        blocks
    }
}

impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        let mut report = Self::default();
        report.add(diagnostic);
        report
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// What was read, with the warnings to show.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded<T> {
    /// What the files hold.
    pub value: T,
    /// What is legal but doubtful in them.
    pub warnings: Report,
}

impl<T> Loaded<T> {
    pub(super) fn map<U>(self, change: impl FnOnce(T) -> U) -> Loaded<U> {
        Loaded { value: change(self.value), warnings: self.warnings }
    }
}
