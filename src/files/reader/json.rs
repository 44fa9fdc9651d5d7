//! JSON as the tree that TOML gives, so that one reader serves both.

use std::borrow::Cow;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Span;
use crate::files::json::locate;
use crate::files::{Diagnostic, Place, Report};

/// Objects and lists inside one another. The deepest key of any file is at a fifth of this.
const MAX_DEPTH: usize = 32;

/// The top-level object, without its nulls.
pub(super) fn parse<'t>(name: &str, text: &'t str) -> Result<DeTable<'t>, Report> {
    let source = Source { name, text };
    let whole: &RawValue = source.decode(text)?;
    match source.value(whole, 0)?.map(Spanned::into_inner) {
        Some(DeValue::Table(root)) => Ok(root),
        _ => {
            let fix = "write one object, as in {\"name\": \"clicks\", ...}";
            Err(source.error(&source.span(whole.get()), "this is not a JSON object", fix).into())
        }
    }
}

struct Source<'s, 't> {
    name: &'s str,
    text: &'t str,
}

impl<'t> Source<'_, 't> {
    fn value(
        &self,
        raw: &'t RawValue,
        depth: usize,
    ) -> Result<Option<Spanned<DeValue<'t>>>, Report> {
        let (text, span) = (raw.get(), self.span(raw.get()));
        let value = match text.as_bytes()[0] {
            b'n' => return Ok(None),
            b'{' | b'[' if depth == MAX_DEPTH => {
                let message = format!("this is nested more than {MAX_DEPTH} deep");
                return Err(self.error(&span, &message, "remove the extra brackets").into());
            }
            b'{' => DeValue::Table(self.object(text, depth + 1)?),
            b'[' => {
                let items = self.decode::<Vec<&RawValue>>(text)?.into_iter();
                let items = items.filter_map(|item| self.value(item, depth + 1).transpose());
                DeValue::Array(items.collect::<Result<_, _>>()?)
            }
            b'"' => DeValue::String(self.string(text)?),
            // TOML writes numbers and booleans as JSON does.
            _ => DeValue::parse(text)
                .map_err(|error| self.error(&span, error.message(), "write a plain number"))?
                .into_inner(),
        };
        Ok(Some(Spanned::new(span, value)))
    }

    fn object(&self, text: &'t str, depth: usize) -> Result<DeTable<'t>, Report> {
        let (mut table, mut seen) = (DeTable::new(), FxHashMap::default());
        for (key, value) in self.decode::<Members<'t>>(text)?.0 {
            let (span, key) = (self.span(key.get()), self.string(key.get())?);
            if let Some(first) = seen.insert(key.clone(), span.clone()) {
                let message = format!("not valid JSON: duplicate key `{key}`");
                let earlier = Some(Place::span(self.name, self.text, &first));
                let error = self.error(&span, &message, "keep one of the two");
                return Err(Diagnostic { earlier, ..error }.into());
            }
            if let Some(value) = self.value(value, depth)? {
                table.insert(Spanned::new(span, key), value);
            }
        }
        Ok(table)
    }

    fn string(&self, quoted: &'t str) -> Result<Cow<'t, str>, Report> {
        if quoted.contains('\\') {
            self.decode(quoted).map(Cow::Owned)
        } else {
            Ok(quoted[1..quoted.len() - 1].into())
        }
    }

    /// Decodes a slice of the text.
    fn decode<T: Deserialize<'t>>(&self, slice: &'t str) -> Result<T, Report> {
        serde_json::from_str(slice).map_err(|error| {
            let (offset, cause) = locate(slice, &error);
            let at = self.span(slice).start + offset;
            let fix = match error.classify() {
                Category::Eof => "complete the text; it is empty or was cut off",
                _ => "put keys and text in double quotes, with commas only between items",
            };
            self.error(&(at..at + 1), &format!("not valid JSON: {cause}"), fix).into()
        })
    }

    /// Where a slice of the text is.
    fn span(&self, slice: &str) -> Span {
        let start = slice.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + slice.len()
    }

    fn error(&self, span: &Span, message: &str, fix: &str) -> Diagnostic {
        Diagnostic::error(Place::span(self.name, self.text, span), message, fix)
    }
}

/// An object's keys and values as they are written, repeats included.
struct Members<'t>(Vec<(&'t RawValue, &'t RawValue)>);

impl<'t> Deserialize<'t> for Members<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'t> Visitor<'t> for Members<'t> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
