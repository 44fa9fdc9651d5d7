//! A map that is cheap to copy, and that can tell what differs from an earlier copy.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

#[derive(Debug)]
pub(in crate::service) struct Table<T>(Arc<BTreeMap<Arc<str>, Arc<T>>>);

/// A row that was added, replaced or removed.
pub(in crate::service) struct Difference<'a, T> {
    pub key: &'a Arc<str>,
    pub before: Option<&'a T>,
    pub after: Option<&'a T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Table<T> {
    pub fn get(&self, key: &str) -> Option<&T> {
        self.0.get(key).map(|row| &**row)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &T)> {
        self.0.iter().map(|(key, row)| (&**key, &**row))
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.0.values().map(|row| &**row)
    }

    /// The rows whose keys follow `cursor`.
    pub fn after(&self, cursor: Option<&str>) -> impl Iterator<Item = &T> {
        let start = cursor.map_or(Bound::Unbounded, Bound::Excluded);
        self.0.range::<str, _>((start, Bound::Unbounded)).map(|(_, row)| &**row)
    }

    pub fn put(&mut self, key: &str, row: impl Into<Arc<T>>) {
        Arc::make_mut(&mut self.0).insert(key.into(), row.into());
    }

    pub fn remove(&mut self, key: &str) -> Option<Arc<T>> {
        self.0.get(key)?;
        Arc::make_mut(&mut self.0).remove(key)
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        if !self.0.keys().all(|key| keep(key)) {
            Arc::make_mut(&mut self.0).retain(|key, _| keep(key));
        }
    }

    /// The rows that have been written to since this table was copied from `earlier`.
    pub fn since<'a>(&'a self, earlier: &'a Self) -> Vec<Difference<'a, T>> {
        let mut found = Vec::new();
        if Arc::ptr_eq(&self.0, &earlier.0) {
            return found;
        }
        let (mut old, mut new) = (earlier.0.iter().peekable(), self.0.iter().peekable());
        loop {
            let (key, order) = match (old.peek(), new.peek()) {
                (Some(&(left, _)), Some(&(right, _))) => (left.min(right), left.cmp(right)),
                (Some(&(key, _)), None) => (key, Ordering::Less),
                (None, Some(&(key, _))) => (key, Ordering::Greater),
                (None, None) => return found,
            };
            let before = old.next_if(|_| order.is_le()).map(|(_, row)| &**row);
            let after = new.next_if(|_| order.is_ge()).map(|(_, row)| &**row);
            if !before.zip(after).is_some_and(|(before, after)| std::ptr::eq(before, after)) {
                found.push(Difference { key, before, after });
            }
        }
    }
}

impl<T: Clone> Table<T> {
    /// The row counts as written to, whether or not it is then changed.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut T> {
        self.0.get(key)?;
        Arc::make_mut(&mut self.0).get_mut(key).map(Arc::make_mut)
    }
}

impl<T: Clone + Default + PartialEq> Table<T> {
    /// Changes a row, or a new one, and says whether that made a difference.
    pub fn update(&mut self, key: &str, change: impl FnOnce(&mut T)) -> bool {
        let before = self.get(key).cloned().unwrap_or_default();
        let mut after = before.clone();
        change(&mut after);
        let differs = after != before;
        if differs {
            self.put(key, after);
        }
        differs
    }
}
