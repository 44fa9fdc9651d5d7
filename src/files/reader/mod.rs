//! Walks a TOML or JSON document, noting each problem with its span and carrying on.
//!
//! A file kind is a function over a [`Table`]. Whatever keys it does not ask for are reported as
//! unknown, so adding a key takes one line. It registers each table that becomes a part of the
//! model's spec, and the model's mistakes are then traced back to their lines.

mod json;
mod number;
mod origin;
mod table;
mod time;
mod value;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;
use toml::de::DeTable;

pub(crate) use number::parse_megabytes;
use origin::Origin;
pub(super) use table::Table;
pub(crate) use time::{parse_duration, parse_time};
pub(super) use value::Value;

use super::json::opens_object;
use super::{Diagnostic, Loaded, Place, Report, Severity};
use crate::model::{Fault, SpecPart, Speller};

/// Above this size, the errors of a file that is not TOML at all would take seconds to list.
const MAX_RECOVERED_BYTES: usize = 1 << 20;

type Span = Range<usize>;

/// What is wrong with some text, and what to change.
#[derive(Debug, thiserror::Error)]
#[error("{message}; {fix}")]
pub(crate) struct Complaint {
    pub(super) message: String,
    pub fix: String,
}

impl Complaint {
    pub(super) fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into() }
    }
}

impl From<Fault> for Complaint {
    fn from(fault: Fault) -> Self {
        Self::new(fault.to_string(), fault.fix())
    }
}

struct Problem {
    severity: Severity,
    span: Span,
    complaint: Complaint,
    earlier: Option<Span>,
}

/// A key of the table that has this span.
type KeyId = (Span, &'static str);

/// What the tables and values of one document share.
#[derive(Default)]
struct Notes<'d> {
    problems: Vec<Problem>,
    /// The keys that could not be read. The model sees stand-ins for them, so what it says about
    /// them is not shown.
    unread: FxHashSet<KeyId>,
    origins: BTreeMap<SpecPart, Origin<'d>>,
    top_level_keys: Vec<&'static str>,
}

/// The reading of one document.
#[derive(Default)]
pub(super) struct Reader<'d> {
    notes: RefCell<Notes<'d>>,
    speller: Speller,
    is_json: bool,
}

impl Reader<'_> {
    fn note(&self, severity: Severity, span: Span, complaint: Complaint) {
        self.notes.borrow_mut().problems.push(Problem { severity, span, complaint, earlier: None });
    }

    fn mark_unread(&self, key: KeyId) {
        self.notes.borrow_mut().unread.insert(key);
    }
}

/// A file that is well-formed TOML or JSON.
pub(super) struct Document<'t> {
    pub name: &'t str,
    pub is_json: bool,
    text: &'t str,
    root: DeTable<'t>,
}

impl<'t> Document<'t> {
    pub(super) fn parse(name: &'t str, text: &'t str) -> Result<Self, Report> {
        let text = text.trim_start_matches('\u{feff}');
        refuse_junk(name, text)?;
        let root = DeTable::parse(text).map_err(|first| syntax_errors(name, text, first))?;
        Self { name, is_json: false, text, root: root.into_inner() }.unless_empty()
    }

    pub(super) fn parse_json(name: &'t str, text: &'t str) -> Result<Self, Report> {
        let text = text.trim_start_matches('\u{feff}');
        Self { name, is_json: true, text, root: json::parse(name, text)? }.unless_empty()
    }

    /// JSON if the text opens with a brace, as no TOML does.
    pub(super) fn parse_either(name: &'t str, text: &'t str) -> Result<Self, Report> {
        if opens_object(text) { Self::parse_json(name, text) } else { Self::parse(name, text) }
    }

    fn unless_empty(self) -> Result<Self, Report> {
        if self.root.is_empty() {
            let fix = "restore its content, or remove it; `rackwise init` writes examples";
            return Err(Diagnostic::error(Place::file(self.name), "the file is empty", fix).into());
        }
        Ok(self)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.root.contains_key(key)
    }

    /// Where a top-level key's value is.
    pub(super) fn place_of(&self, key: &str) -> Place {
        Place::span(self.name, self.text, &self.root.get(key).map_or(0..0, |value| value.span()))
    }

    /// Reads the top-level table with `read`, then has `check` turn the result into the model.
    pub(super) fn read<S, T>(
        &self,
        read: impl FnOnce(&mut Table<'_, '_>) -> S,
        check: impl FnOnce(S, &Reader<'_>) -> Option<T>,
    ) -> Result<Loaded<T>, Report> {
        let reader = Reader { is_json: self.is_json, ..Reader::default() };
        let spec = Table::read(&reader, Origin::top_level(&self.root), |table| {
            table.becomes(SpecPart::Whole);
            read(table)
        });
        let value = check(spec, &reader);
        let mut problems = reader.notes.into_inner().problems;
        problems.sort_by_key(|problem| (problem.severity, problem.span.start));
        let mut report = Report::default();
        let place = |span: &Span| Place::span(self.name, self.text, span);
        for Problem { severity, span, complaint, earlier } in problems {
            report.add_with(severity, || Diagnostic {
                earlier: earlier.as_ref().map(place),
                ..Diagnostic::new(severity, place(&span), &complaint.message, &complaint.fix)
            });
        }
        report.conclude(value)
    }
}

/// Judges a large file by its start, since parsing all of one that is not TOML takes seconds.
fn refuse_junk(name: &str, text: &str) -> Result<(), Report> {
    const SAMPLE_BYTES: usize = 64 << 10;
    /// Cutting a sound file short gives an error for each open bracket, and those nest less deeply.
    const JUNK_ERRORS: usize = 200;
    if text.len() <= MAX_RECOVERED_BYTES {
        return Ok(());
    }
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let mut errors = DeTable::parse_recoverable(sample).1;
    if errors.len() < JUNK_ERRORS {
        return Ok(());
    }
    errors.sort_by_key(|error| error.span().unwrap_or_default().start);
    Err(syntax_errors(name, text, errors.swap_remove(0)))
}

/// The first syntax error of each line; the rest of a line's errors follow from it.
fn syntax_errors(name: &str, text: &str, first: toml::de::Error) -> Report {
    let mut errors = vec![first];
    if text.len() <= MAX_RECOVERED_BYTES {
        errors.extend(DeTable::parse_recoverable(text).1);
    }
    let span = |error: &toml::de::Error| error.span().unwrap_or_default();
    errors.sort_by_key(|error| span(error).start);
    let (mut report, mut next_line) = (Report::default(), 0);
    for error in errors {
        let start = text.floor_char_boundary(span(&error).start);
        if start < next_line {
            continue;
        }
        next_line = text[start..].find('\n').map_or(usize::MAX, |newline| start + newline + 1);
        report.add_with(Severity::Error, || {
            let place = Place::span(name, text, &span(&error));
            let line = place.excerpt.as_ref().map_or("", |excerpt| &excerpt.text);
            let fix = syntax_fix(error.message(), line, text[start..].trim().is_empty());
            Diagnostic::error(place, &format!("not valid TOML: {}", error.message()), fix)
        });
    }
    report
}

fn syntax_fix(message: &str, line: &str, at_end: bool) -> &'static str {
    if line.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{feff}']) {
        "retype this line: it holds a no-break space or an invisible character"
    } else if message.contains("duplicate key") {
        "keep one of the two; a table that repeats takes double brackets, as in [[bolts]]"
    } else if message.contains("carriage return") {
        "save the file with LF or CRLF line endings"
    } else if at_end {
        "complete the last line; the file may have been cut off"
    } else {
        "write `key = value`, with text and sizes in quotes (\"2 GiB\") and no commas in numbers"
    }
}
