//! The pieces that schemas are made of, one for each way in which a reader takes a value.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::limits::{MAX_AMOUNT, MAX_NAME_BYTES};
use crate::model::{CPU, Keyword, MEMORY};

/// The schema of one value.
#[derive(Clone)]
pub(super) struct Shape(Value);

impl Shape {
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
    pub fn key(mut self, key: &str, shape: Self, description: &str) -> Self {
        self.0["properties"][key] = shape.with("description", description).0;
        self
    }

    /// Gives a table a key that must be there.
    pub fn required(mut self, key: &str, shape: Self, description: &str) -> Self {
        match &mut self.0["required"] {
            Value::Array(keys) => keys.push(key.into()),
            none => *none = json!([key]),
        }
        self.key(key, shape, description)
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

fn of_type(name: &str) -> Shape {
    Shape(Map::from_iter([("type".to_owned(), name.into())]).into())
}

/// A table that refuses unknown keys.
pub(super) fn table() -> Shape {
    open_table().with("additionalProperties", false)
}

/// A table whose unknown keys are ignored.
pub(super) fn open_table() -> Shape {
    of_type("object")
}

/// A table whose keys are the user's names.
pub(super) fn map(value: Shape) -> Shape {
    open_table().with("additionalProperties", value.0)
}

pub(super) fn list(item: Shape) -> Shape {
    of_type("array").with("items", item.0)
}

/// A list, or one item without brackets.
pub(super) fn some(item: Shape) -> Shape {
    list(item.clone()).or(item)
}

pub(super) fn text() -> Shape {
    of_type("string")
}

pub(super) fn name() -> Shape {
    text().with("minLength", 1).with("maxLength", MAX_NAME_BYTES)
}

pub(super) fn names() -> Shape {
    some(name())
}

pub(super) fn flag(default: bool) -> Shape {
    of_type("boolean").default(default)
}

pub(super) fn keyword<K: Keyword>() -> Shape {
    text().with("enum", K::ALL.iter().map(|value| value.word()).collect::<Vec<_>>())
}

/// A keyword that may be left out.
pub(super) fn choice<K: Keyword + Default>() -> Shape {
    keyword::<K>().default(K::default().word())
}

pub(super) fn whole(least: u32, most: u32) -> Shape {
    of_type("integer").with("minimum", least).with("maximum", most)
}

pub(super) fn count() -> Shape {
    whole(0, u32::MAX)
}

pub(super) fn port() -> Shape {
    whole(1, u16::MAX.into())
}

/// Any number from 0.
pub(super) fn figure() -> Shape {
    of_type("number").with("minimum", 0)
}

pub(super) fn number(most: impl Serialize) -> Shape {
    figure().with("maximum", most)
}

pub(super) fn amount() -> Shape {
    number(MAX_AMOUNT)
}

/// MB as in `plain`, or a size with a unit.
pub(super) fn size_of(plain: Shape) -> Shape {
    plain.or(text().with("pattern", r"^\s*[0-9._]+\s*([KkMmGgTt][Ii]?)?[Bb]?\s*$"))
}

pub(super) fn size() -> Shape {
    size_of(amount())
}

/// Custom resources. A name that ends in `_mb` takes a size.
pub(super) fn amounts() -> Shape {
    map(amount()).with("patternProperties", json!({ "_mb$": size().0 }))
}

/// A number, or a percentage.
pub(super) fn ratio(most: f64) -> Shape {
    number(most).or(text().with("pattern", r"^\s*[0-9._]+\s*%\s*$"))
}

pub(super) fn fraction() -> Shape {
    ratio(1.0)
}

pub(super) fn duration(default: Duration) -> Shape {
    text().or(figure()).default(format!("{}s", default.as_secs_f64()))
}

pub(super) fn time() -> Shape {
    text().or(figure()).example("2031-05-04T09:30:00Z")
}

pub(super) fn pair(cpu: Shape, memory: Shape) -> Shape {
    table().key(CPU, cpu, "For CPU.").key(MEMORY, memory, "For memory.")
}

pub(super) fn cpu_and_memory() -> Shape {
    pair(amount(), size())
}
