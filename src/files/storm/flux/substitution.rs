//! Fills in `${...}` placeholders, which Flux does before it reads the YAML.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::files::storm::yaml::{self, MAX_BYTES, Node};

/// What placeholders stand for.
#[derive(Default)]
pub(in crate::files::storm) struct Values {
    pub properties: BTreeMap<String, String>,
    /// Whether `${ENV-NAME}` reads the environment.
    pub environment: bool,
}

impl Values {
    /// The text with every known placeholder replaced, and the index of the original line for
    /// each of its lines. `None` if it grows beyond the limit on size.
    pub(super) fn fill(&self, lines: &[String]) -> Option<(String, Vec<usize>)> {
        let (mut text, mut origins) = (String::new(), Vec::new());
        let mut known = BTreeMap::new();
        for (index, line) in lines.iter().enumerate() {
            let (start, mut copied) = (text.len(), 0);
            for span in placeholders(line) {
                let name = &line[span.start + 2..span.end - 1];
                let Some(value) = known.entry(name).or_insert_with(|| self.get(name)) else {
                    continue;
                };
                text.extend([&line[copied..span.start], value.as_str()]);
                copied = span.end;
                if text.len() as u64 > MAX_BYTES {
                    return None;
                }
            }
            text.extend([&line[copied..], "\n"]);
            origins.extend(text[start..].matches('\n').map(|_| index));
        }
        Some((text, origins))
    }

    fn get(&self, name: &str) -> Option<String> {
        let item = || {
            let (key, position) = name.strip_suffix(']')?.rsplit_once('[')?;
            let list = yaml::compose(self.properties.get(key)?).ok()?;
            list.list()?
                .get(position.parse::<usize>().ok()?)
                .and_then(Node::text)
                .map(str::to_owned)
        };
        let variable =
            || std::env::var(name.strip_prefix("ENV-").filter(|_| self.environment)?).ok();
        self.properties.get(name).cloned().or_else(item).or_else(variable)
    }
}

/// Where each `${name}` is.
pub(super) fn placeholders(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("${").filter_map(|(start, _)| {
        let end = start + 2 + text[start + 2..].find(['{', '}', '\n'])?;
        text[end..].starts_with('}').then_some(start..end + 1)
    })
}

/// Whether some text holds the marks of Jinja, Go or ERB templates.
pub(super) fn is_template(text: &str) -> bool {
    [("{{", "}}"), ("{%", "%}"), ("<%", "%>")]
        .iter()
        .any(|(open, close)| text.split_once(open).is_some_and(|(_, rest)| rest.contains(close)))
}
