//! YAML 1.1 as Storm's SnakeYAML reads it, within bounds, and with the line of every value.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span};

use crate::files::{Diagnostic, Place, Report};

/// Bytes in a file, and in all its text once aliases are expanded.
pub(crate) const MAX_BYTES: u64 = 16 << 20;
/// Keys and values, once aliases are expanded.
const MAX_VALUES: usize = 2_000_000;
/// Lists and maps inside one another, once aliases are expanded.
const MAX_DEPTH: usize = 64;

/// A value. Cloning it is cheap.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Counted from 1. A value in a map has the line of its key.
    pub line: usize,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    /// Only a plain scalar, which has no quotes, can be anything but text.
    Scalar {
        text: Arc<str>,
        plain: bool,
    },
    List(Arc<[Node]>),
    Map(Arc<BTreeMap<String, Node>>),
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.form, Form::Scalar { text, plain: true }
            if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    /// A scalar as it was written, so that `010` and `no` can be names. Null has no text.
    pub fn text(&self) -> Option<&str> {
        match &self.form {
            Form::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    /// A number, in quotes or not.
    pub fn number(&self) -> Option<f64> {
        number(self.text()?.trim())
    }

    /// True or false in any of their spellings, in quotes or not.
    pub fn flag(&self) -> Option<bool> {
        flag(self.text()?.trim())
    }

    pub fn list(&self) -> Option<&[Self]> {
        if let Form::List(items) = &self.form { Some(items) } else { None }
    }

    pub fn map(&self) -> Option<&BTreeMap<String, Self>> {
        if let Form::Map(entries) = &self.form { Some(entries) } else { None }
    }

    /// The value of a key of a map, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.map()?.get(key).filter(|value| !value.is_null())
    }

    pub fn to_json(&self) -> Value {
        match &self.form {
            Form::List(items) => items.iter().map(Self::to_json).collect(),
            Form::Map(entries) => {
                entries.iter().map(|(key, value)| (key.clone(), value.to_json())).collect()
            }
            Form::Scalar { .. } if self.is_null() => Value::Null,
            Form::Scalar { text, plain: false } => Value::from(&**text),
            Form::Scalar { text, plain: true } => match (flag(text), number(text)) {
                (Some(flag), _) => flag.into(),
                (_, Some(whole)) if whole as i64 as f64 == whole => (whole as i64).into(),
                (_, Some(number)) => number.into(),
                _ => Value::from(&**text),
            },
        }
    }
}

fn flag(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

/// A finite number: decimal, `0x` hexadecimal, `0b` binary, or octal after a leading zero.
fn number(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let in_radix = |(prefix, radix)| {
        let rest = digits.strip_prefix(prefix).filter(|rest: &&str| !rest.starts_with('+'))?;
        u64::from_str_radix(rest, radix).ok()
    };
    let whole = [("0x", 16), ("0b", 2), ("0", 8)].into_iter().find_map(in_radix);
    let size = whole.map(|whole| whole as f64).or_else(|| digits.parse().ok())?;
    size.is_finite().then_some(sign * size)
}

/// Why some text cannot be read.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub line: usize,
    pub message: String,
    pub fix: &'static str,
}

/// Reads a file's text, which is null if it holds only comments;
/// `name` stands for the file in messages.
pub(crate) fn parse(name: &str, text: &str) -> Result<Node, Report> {
    compose(text).map_err(|Flaw { line, message, fix }| {
        let content = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        Diagnostic::error(place(name, line, content), &message, fix).into()
    })
}

/// A line of a file, shown only as far as its first key, since values may be secrets.
pub(crate) fn place(name: &str, line: usize, content: &str) -> Place {
    let start = content.len() - content.trim_start_matches([' ', '\t', '-']).len();
    let is_in_key = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let rest = content[start..].trim_start_matches(is_in_key);
    let is_key = rest.trim_end() == ":" || rest.starts_with(": ");
    let end = if is_key { content.len() - rest.len() } else { start };
    let shown = format!("{}{}...", &content[..end], if is_key { ": " } else { "" });
    let mut place = Place::span(name, &shown, &(start..end));
    place.excerpt.iter_mut().for_each(|excerpt| excerpt.line = line.max(1));
    place
}

/// Reads the one document of some text.
pub(super) fn compose(text: &str) -> Result<Node, Flaw> {
    let mut composer = Composer::default();
    for event in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, span) = event.map_err(|error| Flaw {
            line: error.marker().line(),
            message: format!("not valid YAML: {}", error.info()),
            fix: "indent with spaces, not tabs, and close every quote and bracket",
        })?;
        composer.take(event, &span)?;
    }
    let null = Node { line: 1, form: Form::Scalar { text: "".into(), plain: true } };
    Ok(composer.root.unwrap_or(null))
}

/// What a value amounts to once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
    depth: usize,
}

/// A list or a map whose end is yet to come.
struct Open {
    line: usize,
    anchor: usize,
    /// Of a map, keys and values in turn.
    items: Vec<Node>,
    size: Size,
}

#[derive(Default)]
struct Composer {
    open: Vec<Open>,
    anchors: BTreeMap<usize, (Node, Size)>,
    total: Size,
    root: Option<Node>,
}

impl Composer {
    fn take(&mut self, event: Event<'_>, span: &Span) -> Result<(), Flaw> {
        let line = span.start.line();
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = tag.is_some_and(|tag| tag.core_suffix() == Some("str"));
                let plain = matches!(style, ScalarStyle::Plain { .. }) && !is_text;
                let size = Size { values: 1, bytes: value.len(), depth: 0 };
                self.spend(line, size)?;
                let form = Form::Scalar { text: value.into(), plain };
                self.attach(Node { line, form }, size, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let (node, size) = self.anchors.get(&anchor_id).cloned().ok_or_else(|| {
                    flaw(line, "this alias is inside its own anchor", "write the value out")
                })?;
                self.spend(line, size)?;
                self.attach(Node { line, ..node }, size, 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let size = Size { values: 1, bytes: 0, depth: 1 };
                self.spend(line, size)?;
                self.open.push(Open { line, anchor: anchor_id, items: Vec::new(), size });
                Ok(())
            }
            Event::SequenceEnd { .. } => self.close(|items| Ok(Form::List(items.into()))),
            Event::MappingEnd { .. } => self.close(|items| Ok(Form::Map(pair_up(&items)?.into()))),
            _ => Ok(()),
        }
    }

    fn spend(&mut self, line: usize, size: Size) -> Result<(), Flaw> {
        self.total.values += size.values;
        self.total.bytes += size.bytes;
        let message = if self.open.len() + size.depth > MAX_DEPTH {
            format!("lists and maps are nested more than {MAX_DEPTH} deep")
        } else if self.total.values > MAX_VALUES || self.total.bytes as u64 > MAX_BYTES {
            let limit = format!("{MAX_VALUES} values or {} MiB", MAX_BYTES >> 20);
            format!("with its aliases expanded, the file holds more than {limit}")
        } else {
            return Ok(());
        };
        Err(Flaw { line, message, fix: "check that this is the file you meant" })
    }

    fn close(&mut self, form: fn(Vec<Node>) -> Result<Form, Flaw>) -> Result<(), Flaw> {
        let Some(Open { line, anchor, items, size }) = self.open.pop() else { return Ok(()) };
        self.attach(Node { line, form: form(items)? }, size, anchor)
    }

    fn attach(&mut self, node: Node, size: Size, anchor: usize) -> Result<(), Flaw> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.items.push(node);
            parent.size.values += size.values;
            parent.size.bytes += size.bytes;
            parent.size.depth = parent.size.depth.max(size.depth + 1);
        } else if !node.is_null() {
            let line = node.line;
            if self.root.replace(node).is_some() {
                let fix = "remove the `---` above, or give each document a file of its own";
                return Err(flaw(line, "a second YAML document starts here", fix));
            }
        }
        Ok(())
    }
}

/// The last of a repeated key wins. A map's own keys beat merged ones, of which the first wins.
fn pair_up(items: &[Node]) -> Result<BTreeMap<String, Node>, Flaw> {
    let mut entries = BTreeMap::new();
    for [key, value] in items.as_chunks().0 {
        let Form::Scalar { text, plain } = &key.form else {
            return Err(flaw(key.line, "this key is a list or a map", "put the text in quotes"));
        };
        if !(*plain && &**text == "<<") {
            entries.insert(text.to_string(), Node { line: key.line, ..value.clone() });
            continue;
        }
        for source in value.list().unwrap_or(std::slice::from_ref(value)) {
            let wrong = || flaw(key.line, "only maps can be merged", "write `<<: *anchor`");
            for (key, value) in source.map().ok_or_else(wrong)? {
                entries.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
    }
    Ok(entries)
}

fn flaw(line: usize, message: &str, fix: &'static str) -> Flaw {
    Flaw { line, message: message.to_owned(), fix }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case::comments_only("# nothing\n", json!(null))]
    #[case::numbers("[100_000, 0x10, 010, -0b11, 1.5, 1e3]", json!([100_000, 16, 8, -3, 1.5, 1000]))]
    #[case::not_numbers("['1', !!str 2, 1.2.3, _1, .inf]", json!(["1", "2", "1.2.3", "_1", ".inf"]))]
    #[case::flags("[yes, Off, y, ~]", json!([true, false, "y", null]))]
    #[case::last_duplicate("a: 1\na: 2\nb:", json!({"a": 2, "b": null}))]
    #[case::merges(
        "- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- {a: 3, <<: [*x, *y]}",
        json!([{"a": 1, "b": 1}, {"b": 2, "c": 2}, {"a": 3, "b": 1, "c": 2}])
    )]
    fn reads_as_storm_does(#[case] text: &str, #[case] expected: Value) {
        assert_eq!(compose(text).unwrap().to_json(), expected);
    }
}
