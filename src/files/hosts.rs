//! Host patterns, such as `r01-n[001-040,50]`. They are counted before they are expanded.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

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
            expand_hosts(&text, things, already + hosts.len(), limit)
                .map_or_else(|wrong| item.reject(wrong), Some)
        });
        all_read &= expanded.is_some();
        hosts.extend(expanded.into_iter().flatten());
    }
    (all_read || !hosts.is_empty()).then_some(hosts)
}

/// The same for the text of one pattern.
pub(super) fn expand_hosts(
    text: &str,
    things: &'static str,
    already: usize,
    limit: usize,
) -> Result<Vec<String>, Complaint> {
    let pattern = Pattern::parse(text)?;
    let total = pattern.count().saturating_add(already as u64);
    match excess(things, total, limit).or_else(|| name_fault(&pattern.longest())) {
        Some(fault) => Err(fault.into()),
        None => Ok(pattern.expand()),
    }
}

/// Whether a cluster file could list this host.
pub(crate) fn is_host_name(name: &str) -> bool {
    name_fault(name).is_none() && !name.contains('[') && fixed_text(name).is_ok()
}

/// Patterns that give these hosts. Each is folded on the number that the most others differ in.
pub(super) fn fold_hosts(hosts: &[&str]) -> Vec<String> {
    let mut sizes: FxHashMap<_, usize> = FxHashMap::default();
    for (around, _) in hosts.iter().flat_map(|host| numbers_in(host)) {
        *sizes.entry(around).or_default() += 1;
    }
    let mut positions = FxHashMap::default();
    let mut families: Vec<(_, Vec<_>)> = Vec::new();
    for &host in hosts {
        let best = numbers_in(host).max_by_key(|(around, _)| sizes[around]);
        let Some((around, digits)) = best else {
            families.push(((host, ""), vec![""]));
            continue;
        };
        let position = *positions.entry(around).or_insert_with(|| {
            families.push((around, Vec::new()));
            families.len() - 1
        });
        families[position].1.push(digits);
    }
    let pattern = |((prefix, suffix), numbers): (_, Vec<&str>)| match numbers[..] {
        [only] => [prefix, only, suffix].concat(),
        _ => format!("{prefix}[{}]{suffix}", ranges(&numbers)),
    };
    families.into_iter().map(pattern).collect()
}

/// Each run of digits that a range could hold, with the text before and after it.
fn numbers_in(host: &str) -> impl Iterator<Item = ((&str, &str), &str)> {
    let mut end = 0;
    let runs = host.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    runs.filter_map(move |run| {
        let start = end;
        end += run.len();
        let digits = &host[start..end];
        digits.parse::<u64>().ok().map(|_| ((&host[..start], &host[end..]), digits))
    })
}

fn ranges(numbers: &[&str]) -> String {
    let parsed = numbers.iter().filter_map(|&it| Some((it.len(), it.parse::<u64>().ok()?, it)));
    let mut sorted: Vec<_> = parsed.collect();
    sorted.sort_unstable();
    let mut ranges: Vec<Numbers> = Vec::new();
    for (width, number, digits) in sorted {
        match ranges.last_mut() {
            Some(last)
                if last.range.end().checked_add(1) == Some(number)
                    && last.padded(number) == digits =>
            {
                last.range = *last.range.start()..=number;
            }
            _ => ranges.push(Numbers { range: number..=number, width }),
        }
    }
    let text = |each: &Numbers| match [*each.range.start(), *each.range.end()] {
        [first, last] if first == last => each.padded(first),
        ends => ends.map(|end| each.padded(end)).join("-"),
    };
    ranges.iter().map(text).collect::<Vec<_>>().join(",")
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

/// Hosts for a message, in ranges.
pub(super) fn host_list(hosts: &[impl AsRef<str>]) -> String {
    fold_hosts(&hosts.iter().map(AsRef::as_ref).collect::<Vec<_>>()).join(", ")
}
