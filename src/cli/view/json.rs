//! The placement JSON, with figures added.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter};

use super::View;
use crate::model::{Status, Worker};
use crate::placement::{Figures, Summary, UnmetPreference};

#[derive(Serialize)]
struct Document<'a> {
    topologies: Vec<Entry<'a>>,
    summary: &'a Summary,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    figures: Figures,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unmet_preferences: Vec<Explained<'a, UnmetPreference>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workers: Option<&'a [Worker]>,
}

/// Typed data with its message beside it.
#[derive(Serialize)]
pub(in crate::cli) struct Explained<'a, T> {
    message: String,
    #[serde(flatten)]
    data: &'a T,
}

impl<'a, T: Display> Explained<'a, T> {
    pub fn all(items: &'a [T]) -> Vec<Self> {
        items.iter().map(|data| Self { message: data.to_string(), data }).collect()
    }
}

impl View<'_> {
    /// `topologies` and `summary`, for a command to flatten into its own object.
    pub fn json(&self, with_workers: bool) -> impl Serialize {
        let entries = self.entries().map(|(entry, score)| Entry {
            name: &entry.name,
            status: entry.status,
            reason: entry.reason.as_deref(),
            figures: score.figures,
            unmet_preferences: Explained::all(&score.unmet_preferences),
            workers: with_workers.then_some(&entry.workers),
        });
        Document { topologies: entries.collect(), summary: &self.score.summary }
    }
}

/// Streams an object, indented down to the workers, which take one line each. That keeps a large
/// placement small, and makes a diff of two show the workers that changed.
pub(in crate::cli) fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let formatter = ShallowFormatter { pretty: PrettyFormatter::new(), depth: 0 };
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, formatter))?;
    writeln!(out)
}

/// The document, its list of topologies, one topology, and its list of workers.
const INDENTED_LEVELS: usize = 4;

struct ShallowFormatter {
    pretty: PrettyFormatter<'static>,
    depth: usize,
}

/// Passes a method to the pretty or the compact formatter, between two changes of depth.
macro_rules! by_depth {
    ($($method:ident($($first:ident)?) $opens:literal $closes:literal;)+) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W $(, $first: bool)?) -> io::Result<()> {
            self.depth += $opens;
            let indents = self.depth <= INDENTED_LEVELS;
            self.depth -= $closes;
            if indents {
                self.pretty.$method(out $(, $first)?)
            } else {
                CompactFormatter.$method(out $(, $first)?)
            }
        }
    )+};
}

impl Formatter for ShallowFormatter {
    by_depth! {
        begin_array() 1 0;
        begin_array_value(first) 0 0;
        end_array_value() 0 0;
        end_array() 0 1;
        begin_object() 1 0;
        begin_object_key(first) 0 0;
        begin_object_value() 0 0;
        end_object_value() 0 0;
        end_object() 0 1;
    }
}
