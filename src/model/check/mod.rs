//! The rules that make a spec valid. Every check carries on after a mistake, to find them all.

mod cluster;
mod health;
mod inventory;
mod load;
mod placement;
mod service;
mod sharing;
mod topology;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

pub(super) use cluster::check_cluster;
pub(crate) use inventory::Inventory;
pub(crate) use placement::check_placement;
pub(crate) use sharing::unlisted_resources;
pub(super) use topology::check_topology;

use super::limits::{MAX_AMOUNT, MAX_NAME_BYTES};
use super::{Amount, Fault, Invalid, Location, Mistake, Resources, SpecPart, Speller};

type Names<'n> = BTreeSet<&'n str>;

const BUILT_IN_RESOURCES: [&str; 5] = ["cpu", "memory_mb", "heap_mb", "off_heap_mb", "slots"];

/// Whether a character can move the cursor, or reorder the text around it, when printed.
pub(crate) fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// What keeps some text from being a name.
pub(crate) fn name_fault(name: &str) -> Option<Fault> {
    if name.len() > MAX_NAME_BYTES {
        Some(Fault::LongName { bytes: name.len() })
    } else if name.trim().is_empty() {
        Some(Fault::EmptyName)
    } else if name.contains(is_control) {
        Some(Fault::ControlCharacter { name: name.to_owned() })
    } else {
        None
    }
}

/// The fault of a count that is above its limit.
pub(crate) fn excess(things: &'static str, count: u64, limit: usize) -> Option<Fault> {
    (count > limit as u64).then_some(Fault::TooMany { things, count, limit: limit as u64 })
}

/// The fault of a number that is negative, NaN or above `most`.
pub(crate) fn range_fault(key: &str, value: f64, most: f64) -> Option<Fault> {
    let within = (0.0..=most).contains(&value);
    (!within).then(|| Fault::OutOfRange { key: key.to_owned(), value, most })
}

/// The mistakes found so far.
#[derive(Default)]
struct Findings {
    mistakes: Vec<Mistake>,
    speller: Speller,
}

impl Findings {
    fn add(&mut self, at: Location, fault: impl Into<Option<Fault>>) {
        self.mistakes.extend(fault.into().map(|fault| Mistake { at, fault, earlier: None }));
    }

    fn clash(&mut self, at: Location, earlier: Location, fault: Fault) {
        self.mistakes.push(Mistake { at, fault, earlier: Some(earlier) });
    }

    fn names<'n>(&mut self, at: Location, names: impl IntoIterator<Item = &'n String>) {
        for name in names {
            self.add(at, name_fault(name));
        }
    }

    /// Checks that each name is well formed, and used once.
    fn unique_names<'n>(
        &mut self,
        kind: &'static str,
        names: impl IntoIterator<Item = (Location, &'n String)>,
    ) {
        let mut seen = FxHashMap::default();
        for (at, name) in names {
            match (name_fault(name), seen.entry(name)) {
                (Some(fault), _) => self.add(at, fault),
                (None, Entry::Occupied(first)) => {
                    self.clash(at, *first.get(), Fault::Duplicate { kind, name: name.clone() });
                }
                (None, Entry::Vacant(free)) => _ = free.insert(at),
            }
        }
    }

    fn amounts(&mut self, part: SpecPart, amounts: &[(&'static str, Amount)]) {
        for &(key, amount) in amounts {
            self.add(part.key(key), range_fault(key, amount.to_f64(), MAX_AMOUNT.into()));
        }
    }

    fn custom_resources(&mut self, at: Location, resources: &BTreeMap<String, Amount>) {
        self.names(at, resources.keys());
        for (name, amount) in resources {
            self.add(at, range_fault(name, amount.to_f64(), MAX_AMOUNT.into()));
            if BUILT_IN_RESOURCES.contains(&name.as_str()) {
                self.add(at, Fault::BuiltInResource { name: name.clone() });
            }
        }
    }

    /// Checks resources that are summed over many nodes.
    fn total(&mut self, at: Location, total: &Resources) {
        for (key, amount) in [("cpu", total.cpu), ("memory_mb", total.memory_mb)] {
            self.add(at, range_fault(key, amount.to_f64(), f64::MAX));
        }
        self.custom_resources(at, &total.custom);
    }

    fn look_up(&mut self, at: Location, kind: &'static str, name: &str, offered: &Names<'_>) {
        if !offered.contains(name) {
            let near = self.speller.near(name, offered.iter().copied()).map(str::to_owned);
            self.add(at, Fault::NotInCluster { kind, name: name.to_owned(), near });
        }
    }

    fn finish(mut self) -> Result<(), Invalid> {
        self.mistakes.sort_by_key(|mistake| mistake.at.part);
        if self.mistakes.is_empty() { Ok(()) } else { Err(Invalid { mistakes: self.mistakes }) }
    }
}

/// Pairs each item with the part of the spec that it is.
fn parts<T>(items: &[T], part: impl Fn(usize) -> SpecPart) -> impl Iterator<Item = (SpecPart, &T)> {
    items.iter().enumerate().map(move |(index, item)| (part(index), item))
}
