//! TOML text, with keys in the order in which they are given.

use std::fmt::Display;

use crate::model::is_control;

/// A list longer than this takes a line for each item.
const MAX_LIST_WIDTH: usize = 72;

/// The keys of one table, each with its value as written.
#[derive(Default)]
pub(super) struct Entries(Vec<String>);

impl Entries {
    pub fn set(&mut self, key: &str, value: impl Display) {
        let is_bare = |each: char| each.is_ascii_alphanumeric() || "_-".contains(each);
        let key = if key.chars().all(is_bare) { key.to_owned() } else { quoted(key) };
        self.0.push(format!("{key} = {value}"));
    }

    pub fn optional(&mut self, key: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.set(key, value);
        }
    }

    pub fn unless<T: Display + PartialEq>(&mut self, key: &str, value: T, default: T) {
        self.optional(key, (value != default).then_some(value));
    }

    /// Left out if there are none.
    pub fn names(&mut self, key: &str, names: impl IntoIterator<Item = impl Display>) {
        self.unless(key, list(names.into_iter().map(quoted)).as_str(), "[]");
    }

    /// Left out if it is empty.
    pub fn table(&mut self, key: &str, table: Self) {
        self.optional(key, (!table.0.is_empty()).then(|| table.inline()));
    }

    pub fn inline(&self) -> String {
        if self.0.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", self.0.join(", ")) }
    }

    pub fn lines(&self) -> String {
        self.0.join("\n") + "\n"
    }

    /// As one table of the array `key`, after an empty line.
    pub fn item_of(&self, key: &str) -> String {
        format!("\n[[{key}]]\n{}", self.lines())
    }
}

pub(super) fn quoted(text: impl Display) -> String {
    let mut written = String::from('"');
    for each in text.to_string().chars() {
        match each {
            '"' | '\\' => written.extend(['\\', each]),
            _ if is_control(each) => written += &format!("\\u{:04X}", u32::from(each)),
            _ => written.push(each),
        }
    }
    written + "\""
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    match items.join(", ") {
        line if line.len() <= MAX_LIST_WIDTH => format!("[{line}]"),
        _ => format!("[\n    {},\n]", items.join(",\n    ")),
    }
}
