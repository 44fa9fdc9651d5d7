//! The pieces that schemas are made of, one for each way in which a reader takes a value.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::limits::{MAX_AMOUNT, MAX_NAME_BYTES};
use crate::model::{CPU, Keyword, MEMORY};

/// The schema of one value.
#[derive(Clone)]
pub(super) struct Schema(Value);

impl Schema {
    pub fn with(mut self, keyword: &str, value: impl Serialize) -> Self {
        self.0[keyword] = json!(value);
        self
    }

    pub fn default(self, value: impl Serialize) -> Self {
        self.with("default", value)
    }

    pub fn example(self, value: impl Serialize) -> Self {
        self.with("examples", [value])
    }

    /// Gives a table a key that may be left out.
    pub fn key(mut self, key: &str, schema: Self, description: &str) -> Self {
        self.0["properties"][key] = schema.with("description", description).0;
        self
    }

    /// Gives a table a key that must be there.
    pub fn required(mut self, key: &str, schema: Self, description: &str) -> Self {
        match &mut self.0["required"] {
            Value::Array(keys) => keys.push(key.into()),
            none => *none = json!([key]),
        }
        self.key(key, schema, description)
    }

    pub fn or(self, other: Self) -> Self {
        Self(json!({ "anyOf": [self.0, other.0] }))
    }

    pub fn or_null(self) -> Self {
        self.or(of_type("null"))
    }

    pub fn into_json(self) -> Value {
        self.0
    }
}

fn of_type(name: &str) -> Schema {
    Schema(Map::from_iter([("type".to_owned(), name.into())]).into())
}

/// A table that refuses unknown keys.
pub(super) fn table() -> Schema {
    open_table().with("additionalProperties", false)
}

/// A table whose unknown keys are ignored.
pub(super) fn open_table() -> Schema {
    of_type("object")
}

/// A table whose keys are the user's names.
pub(super) fn map(value: Schema) -> Schema {
    open_table().with("additionalProperties", value.0)
}

pub(super) fn list(item: Schema) -> Schema {
    of_type("array").with("items", item.0)
}

/// A list, or one item without brackets.
pub(super) fn some(item: Schema) -> Schema {
    list(item.clone()).or(item)
}

pub(super) fn text() -> Schema {
    of_type("string")
}

pub(super) fn name() -> Schema {
    text().with("minLength", 1).with("maxLength", MAX_NAME_BYTES)
}

pub(super) fn names() -> Schema {
    some(name())
}

pub(super) fn flag(default: bool) -> Schema {
    of_type("boolean").default(default)
}

pub(super) fn keyword<K: Keyword>() -> Schema {
    text().with("enum", K::ALL.iter().map(|value| value.word()).collect::<Vec<_>>())
}

/// A keyword that may be left out.
pub(super) fn choice<K: Keyword + Default>() -> Schema {
    keyword::<K>().default(K::default().word())
}

pub(super) fn whole(least: u32, most: u32) -> Schema {
    of_type("integer").with("minimum", least).with("maximum", most)
}

pub(super) fn count() -> Schema {
    whole(0, u32::MAX)
}

pub(super) fn port() -> Schema {
    whole(1, u16::MAX.into())
}

/// Any number from 0.
pub(super) fn figure() -> Schema {
    of_type("number").with("minimum", 0)
}

pub(super) fn number(most: impl Serialize) -> Schema {
    figure().with("maximum", most)
}

pub(super) fn amount() -> Schema {
    number(MAX_AMOUNT)
}

/// MB as in `plain`, or a size with a unit.
pub(super) fn size_of(plain: Schema) -> Schema {
    plain.or(text().with("pattern", r"^\s*[0-9._]+\s*([KkMmGgTt][Ii]?)?[Bb]?\s*$"))
}

pub(super) fn size() -> Schema {
    size_of(amount())
}

/// Custom resources. A name that ends in `_mb` takes a size.
pub(super) fn amounts() -> Schema {
    map(amount()).with("patternProperties", json!({ "_mb$": size().0 }))
}

/// A number, or a percentage.
pub(super) fn ratio(most: f64) -> Schema {
    number(most).or(text().with("pattern", r"^\s*[0-9._]+\s*%\s*$"))
}

pub(super) fn fraction() -> Schema {
    ratio(1.0)
}

pub(super) fn duration(default: Duration) -> Schema {
    text().or(figure()).default(format!("{}s", default.as_secs_f64()))
}

pub(super) fn time() -> Schema {
    text().or(figure()).example("2031-05-04T09:30:00Z")
}

pub(super) fn pair(cpu: Schema, memory: Schema) -> Schema {
    table().key(CPU, cpu, "For CPU.").key(MEMORY, memory, "For memory.")
}

pub(super) fn cpu_and_memory() -> Schema {
    pair(amount(), size())
}
