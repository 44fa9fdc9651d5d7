//! Traces the model's mistakes back to the text that they came from.

use std::collections::hash_map::Entry;
use std::mem::discriminant;

use rustc_hash::FxHashMap;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Notes, Problem, Reader, Span};
use crate::files::Severity;
use crate::model::{Fault, Invalid, Location, Mistake, SpecPart};

/// A table in the document.
#[derive(Clone)]
pub(in crate::files) struct Origin<'d> {
    pub(super) span: Span,
    pub(super) entries: &'d DeTable<'d>,
}

impl<'d> Origin<'d> {
    pub(super) fn top_level(entries: &'d DeTable<'d>) -> Self {
        Self { span: 0..0, entries }
    }

    pub(super) fn is_top_level(&self) -> bool {
        self.span.end == 0
    }

    /// The value of a key, in its British or its American spelling.
    pub(super) fn get(&self, key: &str) -> Option<&'d Spanned<DeValue<'d>>> {
        self.entries.get(key).or_else(|| self.entries.get(american(key)?.as_str()))
    }
}

pub(super) fn american(key: &str) -> Option<String> {
    key.contains("favour").then(|| key.replace("favour", "favor"))
}

impl Reader<'_> {
    /// Notes the mistakes for which the model refused a spec.
    pub(in crate::files) fn accept<T>(&self, checked: Result<T, Invalid>) -> Option<T> {
        checked.map_err(|invalid| self.trace(Severity::Error, invalid.mistakes())).ok()
    }

    /// Notes mistakes at their lines. One host pattern can make the same mistake thousands of
    /// times, so those of one kind in one place are told once, with their number.
    pub(in crate::files) fn trace(&self, severity: Severity, mistakes: &[Mistake]) {
        let notes = &mut *self.notes.borrow_mut();
        let mut told = FxHashMap::default();
        let mut distinct: Vec<(Span, &Mistake, usize)> = Vec::new();
        for mistake in mistakes {
            let Some(span) = notes.span_of(mistake.at, subject(&mistake.fault)) else { continue };
            // Components that inherit one `heap_mb` are each worth naming.
            let own_line =
                matches!(mistake.fault, Fault::AboveHeapCap { .. }).then_some(mistake.at);
            match told.entry((span.clone(), discriminant(&mistake.fault), own_line)) {
                Entry::Vacant(first) => {
                    first.insert(distinct.len());
                    distinct.push((span, mistake, 0));
                }
                Entry::Occupied(first) => {
                    let (_, first, others) = &mut distinct[*first.get()];
                    *others += usize::from(first.fault != mistake.fault);
                }
            }
        }
        for (span, mistake, others) in distinct {
            let mut complaint = super::Complaint::from(mistake.fault.clone());
            if others > 0 {
                complaint.message += &format!(" (and {others} more like it)");
            }
            let earlier = mistake.earlier.and_then(|at| notes.span_of(at, None));
            let earlier = earlier.filter(|earlier| *earlier != span);
            notes.problems.push(Problem { severity, span, complaint, earlier });
        }
    }
}

impl Notes<'_> {
    /// The narrowest text that stands for a location; `None` if its key could not be read.
    fn span_of(&self, at: Location, subject: Option<&str>) -> Option<Span> {
        // A part with no table of its own takes the one before: a node its group's, the ackers the
        // top level.
        let (_, table) = self.origins.range(..=at.part).next_back()?;
        if self.unread.contains(&(table.span.clone(), at.key)) {
            return None;
        }
        let inherited = || {
            let inherits = matches!(at.part, SpecPart::Component(_) | SpecPart::Acker);
            let defaults =
                self.origins.get(&SpecPart::Whole).filter(|_| inherits)?.get("defaults")?;
            defaults.get_ref().get(at.key)
        };
        // A key that was left out is shown at the line that best explains its default.
        let stand_ins = ["id", "slots", "max_worker_heap_mb", "name"];
        let stand_in = || stand_ins.into_iter().find_map(|key| table.get(key));
        Some(match table.get(at.key).or_else(inherited) {
            Some(value) => subject.and_then(|word| find(value, word)).unwrap_or(value.span()),
            None => stand_in().map_or(table.span.clone(), Spanned::span),
        })
    }
}

/// The word that a fault is about.
fn subject(fault: &Fault) -> Option<&str> {
    match fault {
        Fault::UnknownComponent { id: word, .. }
        | Fault::ReservedId { id: word }
        | Fault::BuiltInResource { name: word }
        | Fault::NotInCluster { name: word, .. }
        | Fault::HostInTwoRacks { host: word, .. }
        | Fault::Empty { key: word } => Some(word),
        Fault::Zero { key } => Some(key),
        _ => None,
    }
}

/// Where a word is written in a short list or table.
fn find(value: &Spanned<DeValue<'_>>, word: &str) -> Option<Span> {
    /// Keeps a long list with many mistakes from taking quadratic time.
    const SEARCHED: usize = 64;
    match value.get_ref() {
        DeValue::String(text) if text == word => Some(value.span()),
        DeValue::Array(items) => items.iter().take(SEARCHED).find_map(|item| find(item, word)),
        DeValue::Table(entries) => entries.iter().take(SEARCHED).find_map(|(key, item)| {
            if key.get_ref() == word { Some(key.span()) } else { find(item, word) }
        }),
        _ => None,
    }
}
