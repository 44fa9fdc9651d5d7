//! JSON into a value, with any mistake located.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::error::Category;

use super::{Diagnostic, Kind, Place, Report};

/// `source` tells where a sound file of this kind comes from.
pub(super) fn parse<'t, T: Deserialize<'t>>(
    name: &str,
    text: &'t str,
    kind: Kind,
    source: &str,
) -> Result<T, Report> {
    serde_json::from_str(text).map_err(|error| {
        let (at, cause) = locate(text, &error);
        let fix = match error.classify() {
            Category::Eof => "restore the file: it is empty or cut off".to_owned(),
            _ => format!("give {source}, or correct this by hand"),
        };
        let place = Place::span(name, text, &(at..at + 1));
        Diagnostic::error(place, &format!("not a valid {kind}: {cause}"), &fix).into()
    })
}

/// The byte at which an error is, and its message without the place.
pub(super) fn locate(text: &str, error: &serde_json::Error) -> (usize, String) {
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let full = error.to_string();
    (at, full.rsplit_once(" at line ").map_or(full.as_str(), |(cause, _)| cause).to_owned())
}

pub(super) fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

pub(super) fn opens_object(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with('{')
}

/// The keys of the outermost object, up to where the text is broken or cut off.
pub(super) fn top_level_keys(text: &str) -> Vec<String> {
    let mut keys = Vec::new();
    let text = text.trim_start_matches('\u{feff}');
    _ = serde_json::Deserializer::from_str(text).deserialize_map(KeyCollector(&mut keys));
    keys
}

struct KeyCollector<'k>(&'k mut Vec<String>);

impl<'t> Visitor<'t> for KeyCollector<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            self.0.push(key);
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
