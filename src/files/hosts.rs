//! Host patterns, such as `r01-n[001-040,50]`. They are counted before they are expanded.

use std::ops::RangeInclusive;

use super::reader::{Complaint, Value};
use crate::model::{excess, name_fault};

/// The hosts of a pattern or a list of patterns, if they and the `already` counted are at most
/// `limit` of these `things`.
pub(super) fn read_hosts(
    value: &Value<'_, '_>,
    things: &'static str,
    already: usize,
    limit: usize,
) -> Option<Vec<String>> {
    let mut hosts = Vec::new();
    let mut all_read = true;
    for item in value.items() {
        let expanded = item.text().and_then(|text| {
            let pattern = Pattern::parse(&text).map_or_else(|wrong| item.reject(wrong), Some)?;
            let total = pattern.count().saturating_add((already + hosts.len()) as u64);
            item.unless(excess(things, total, limit))?;
            item.unless(name_fault(&pattern.longest()))?;
            Some(pattern.expand())
        });
        all_read &= expanded.is_some();
        hosts.extend(expanded.into_iter().flatten());
    }
    (all_read || !hosts.is_empty()).then_some(hosts)
}

/// Fixed text, then any number of bracketed lists that are each followed by fixed text.
struct Pattern<'t> {
    prefix: &'t str,
    lists: Vec<(Vec<Numbers>, &'t str)>,
}

struct Numbers {
    range: RangeInclusive<u64>,
    /// The digits of the first number, which sets the zero padding.
    width: usize,
}

impl<'t> Pattern<'t> {
    fn parse(text: &'t str) -> Result<Self, Complaint> {
        let mut pieces = text.split('[');
        let prefix = fixed_text(pieces.next().unwrap_or_default())?;
        let lists = pieces.map(|piece| {
            let (list, suffix) = piece.split_once(']').ok_or_else(unpaired_bracket)?;
            Ok((
                list.split(',').map(Numbers::parse).collect::<Result<_, _>>()?,
                fixed_text(suffix)?,
            ))
        });
        Ok(Self { prefix, lists: lists.collect::<Result<_, Complaint>>()? })
    }

    fn count(&self) -> u64 {
        let choices =
            |list: &[Numbers]| list.iter().map(Numbers::count).fold(0, u64::saturating_add);
        self.lists.iter().map(|(list, _)| choices(list)).fold(1, u64::saturating_mul)
    }

    /// The longest name that it gives.
    fn longest(&self) -> String {
        let mut name = self.prefix.to_owned();
        for (list, suffix) in &self.lists {
            let lasts = list.iter().map(|numbers| numbers.padded(*numbers.range.end()));
            name += &lasts.max_by_key(String::len).unwrap_or_default();
            name += suffix;
        }
        name
    }

    fn expand(&self) -> Vec<String> {
        self.lists.iter().fold(vec![self.prefix.to_owned()], |stems, (list, suffix)| {
            let numbers = list.iter().flat_map(|each| each.range.clone().map(|n| each.padded(n)));
            let numbers: Vec<_> = numbers.collect();
            let names = stems.iter().flat_map(|stem| {
                numbers.iter().map(move |number| [stem.as_str(), number, suffix].concat())
            });
            names.collect()
        })
    }
}

impl Numbers {
    fn parse(text: &str) -> Result<Self, Complaint> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let (first, last) = (first.trim(), last.trim());
        let number = |digits: &str| digits.parse::<u64>().ok().filter(|_| !digits.starts_with('+'));
        match (number(first), number(last)) {
            (Some(start), Some(end)) if start <= end => {
                Ok(Self { range: start..=end, width: first.len() })
            }
            (Some(_), Some(_)) => Err(Complaint::new(
                format!("the range `{first}-{last}` runs backwards"),
                format!("write `{last}-{first}`"),
            )),
            _ => Err(Complaint::new(
                format!("`{text}` is not a number or a range of numbers"),
                "write numbers and ranges in the brackets, as in n[01-20,25]",
            )),
        }
    }

    fn count(&self) -> u64 {
        (self.range.end() - self.range.start()).saturating_add(1)
    }

    fn padded(&self, number: u64) -> String {
        let digits = number.to_string();
        "0".repeat(self.width.saturating_sub(digits.len())) + &digits
    }
}

fn fixed_text(text: &str) -> Result<&str, Complaint> {
    match text.chars().find(|&each| each.is_whitespace() || "],;*?{}".contains(each)) {
        None => Ok(text),
        Some(']') => Err(unpaired_bracket()),
        Some(stray) => Err(Complaint::new(
            format!("a host name cannot hold {stray:?}"),
            "write several hosts as a list, [\"a\", \"b\"], or as a range, \"n[01-20]\"",
        )),
    }
}

fn unpaired_bracket() -> Complaint {
    Complaint::new("the brackets of this host pattern do not pair up", "write it as in n[01-20,25]")
}
