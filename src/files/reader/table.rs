use smallvec::SmallVec;

use super::origin::american;
use super::{Complaint, Origin, Reader, Value};
use crate::files::Severity;
use crate::model::SpecPart;

/// A table whose keys are asked for one by one. The rest are reported as unknown.
pub(in crate::files) struct Table<'r, 'd> {
    reader: &'r Reader<'d>,
    origin: Origin<'d>,
    asked: SmallVec<[&'static str; 24]>,
    missing: Vec<(&'static str, &'static str)>,
}

impl<'r, 'd> Table<'r, 'd> {
    pub(super) fn read<T>(
        reader: &'r Reader<'d>,
        origin: Origin<'d>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut table = Self { reader, origin, asked: SmallVec::new(), missing: Vec::new() };
        let result = read(&mut table);
        table.report_unknown_keys();
        table.report_missing_keys();
        result
    }

    /// Records that this table is written for a part of the model's spec.
    pub fn becomes(&self, part: SpecPart) {
        self.reader.notes.borrow_mut().origins.insert(part, self.origin.clone());
    }

    /// The value of a key that may be left out.
    pub fn value(&mut self, key: &'static str) -> Option<Value<'r, 'd>> {
        if !self.asked.contains(&key) {
            self.asked.push(key);
        }
        if self.origin.is_top_level() {
            self.reader.notes.borrow_mut().top_level_keys.push(key);
        }
        Some(Value::new(self.reader, (self.origin.span.clone(), key), self.origin.get(key)?))
    }

    /// Reads a key that may be left out. `None` if it is, or if its value is reported as wrong.
    pub fn get<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&Value<'r, 'd>) -> Option<T>,
    ) -> Option<T> {
        read(&self.value(key)?)
    }

    /// Reads a key that must be there; `example` is a value to suggest if it is not.
    pub fn require<T>(
        &mut self,
        key: &'static str,
        example: &'static str,
        read: impl FnOnce(&Value<'r, 'd>) -> Option<T>,
    ) -> Option<T> {
        let value = self.value(key);
        if value.is_none() {
            self.missing.push((key, example));
            self.reader.mark_unread((self.origin.span.clone(), key));
        }
        read(&value?)
    }

    /// Reads each table of an array of tables, which may be left out.
    pub fn each(&mut self, key: &'static str, mut read: impl FnMut(&mut Self)) {
        for item in self.value(key).iter().flat_map(Value::items) {
            item.table(&mut read);
        }
    }

    /// The same, where each table becomes one `part` of the model's spec.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        part: fn(usize) -> SpecPart,
        read: impl Fn(&mut Self) -> T,
    ) -> Vec<T> {
        let mut items = Vec::new();
        self.each(key, |table| {
            table.becomes(part(items.len()));
            items.push(read(table));
        });
        items
    }

    /// Notes the mistakes for which the model refused what was read from this table.
    pub fn accept<T>(&self, checked: Result<T, crate::model::Invalid>) -> Option<T> {
        self.reader.accept(checked)
    }

    /// Notes a problem with the table as a whole.
    pub fn complain(&self, severity: Severity, complaint: Complaint) {
        self.reader.note(severity, self.origin.span.clone(), complaint);
    }

    fn report_unknown_keys(&mut self) {
        for spanned in self.origin.entries.keys() {
            let key: &str = spanned.get_ref();
            if self.asked.contains(&key) {
                continue;
            }
            let british = self.asked.iter().find(|own| american(own).as_deref() == Some(key));
            let complaint = match british {
                Some(own) if self.origin.entries.contains_key(*own) => Complaint::new(
                    format!("`{key}` and `{own}` are one key, spelt in two ways"),
                    "keep one of the two",
                ),
                Some(_) => continue,
                None => Complaint::new(format!("unknown key `{key}`"), self.fix_for_unknown(key)),
            };
            self.reader.note(Severity::Error, spanned.span(), complaint);
        }
    }

    fn fix_for_unknown(&mut self, key: &str) -> String {
        if self.reader.notes.borrow().top_level_keys.contains(&key) {
            let place = if self.reader.is_json {
                "to the outermost object"
            } else {
                "above the first [table] header"
            };
            return format!("`{key}` is a top-level key: move it {place}");
        }
        match self.reader.speller.near(key, self.asked.iter().copied()) {
            Some(near) => {
                // One typo is one mistake, even where it leaves a key missing.
                self.missing.retain(|&(missing, _)| missing != near);
                format!("did you mean `{near}`?")
            }
            None => format!("remove it; the keys here are {}", self.asked.join(", ")),
        }
    }

    fn report_missing_keys(&self) {
        for (key, example) in &self.missing {
            let fix = if self.reader.is_json {
                format!("add it, as in `\"{key}\": {example}`")
            } else {
                format!("add a line such as `{key} = {example}`")
            };
            self.complain(Severity::Error, Complaint::new(format!("`{key}` is missing"), fix));
        }
    }
}
