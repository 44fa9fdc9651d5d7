//! Lookup tables list one machine under several names. This finds the machines behind them.

use rustc_hash::FxHashMap;

use super::{Entry, MapFormat, RackMap, is_address};

/// The entries, in one rack, that stand for one machine.
pub(super) struct MappedMachine<'m> {
    pub first: &'m Entry,
    pub positions: Vec<usize>,
    pub names: Vec<&'m str>,
}

impl MappedMachine<'_> {
    /// Whether it is known by address alone, and so may be one that is also listed by name.
    pub fn is_nameless(&self) -> bool {
        self.names.iter().all(|name| is_address(name))
    }
}

impl RackMap {
    /// Whether it lists names to look up, where the other formats list machines.
    pub(super) fn is_lookup_table(&self) -> bool {
        use MapFormat::{Ambari, Cloudera, HadoopData, HadoopTable};
        matches!(self.format, HadoopTable | HadoopData | Ambari | Cloudera)
    }

    /// In the order of the file. With `link`, a lookup table's short name joins the full name in
    /// its rack that starts with it.
    pub(super) fn machines(&self, link: bool) -> Vec<MappedMachine<'_>> {
        let link = link && self.is_lookup_table();
        let mut full_names = FxHashMap::default();
        for (position, entry) in self.entries.iter().enumerate().filter(|_| link) {
            let names = entry.names.iter().filter(|name| !is_address(name));
            for (short, _) in names.filter_map(|name| name.split_once('.')) {
                full_names.entry((&entry.rack, short.to_lowercase())).or_insert(position);
            }
        }
        let mut numbers = FxHashMap::default();
        let mut machines: Vec<MappedMachine<'_>> = Vec::new();
        for (position, entry) in self.entries.iter().enumerate() {
            let full = |name: &String| full_names.get(&(&entry.rack, name.to_lowercase()));
            let leader = entry.names.iter().find_map(full).map_or(position, |&leader| leader);
            let number = *numbers.entry(leader).or_insert_with(|| {
                machines.push(MappedMachine {
                    first: entry,
                    positions: Vec::new(),
                    names: Vec::new(),
                });
                machines.len() - 1
            });
            machines[number].positions.push(position);
            machines[number].names.extend(entry.names.iter().map(String::as_str));
        }
        machines
    }
}
