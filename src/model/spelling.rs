use std::cell::Cell;

/// Pairs of characters that one speller may compare: some tens of milliseconds.
const BUDGET: usize = 10_000_000;

/// Suggests the name that was meant. It stops once its budget is spent, so that a huge file full
/// of mistakes is still refused quickly.
#[derive(Debug, Default)]
pub(crate) struct Speller {
    spent: Cell<usize>,
}

impl Speller {
    /// What to add to a message about an unknown name; nothing if no known one is near.
    pub(crate) fn hint<'n>(name: &str, known: impl IntoIterator<Item = &'n str>) -> String {
        let near = Self::default().near(name, known);
        near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
    }

    /// The first of the closest names, if any is close.
    pub(crate) fn near<'n>(
        &self,
        word: &str,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Option<&'n str> {
        let word = word.to_lowercase();
        names
            .into_iter()
            .take_while(|name| self.spend((word.len() + 1) * (name.len() + 1)))
            .filter_map(|name| Some((distance(&word, &name.to_lowercase())?, name)))
            .min_by_key(|&(distance, _)| distance)
            .map(|(_, name)| name)
    }

    fn spend(&self, work: usize) -> bool {
        self.spent.set(self.spent.get().saturating_add(work));
        self.spent.get() <= BUDGET
    }
}

/// The edits between two words, if they are few or one word starts the other (`heap`, `heap_mb`).
fn distance(word: &str, name: &str) -> Option<usize> {
    let edits = strsim::osa_distance(word, name);
    let few = edits <= (word.chars().count() / 3).max(1);
    let stem =
        word.len().min(name.len()) >= 3 && (name.starts_with(word) || word.starts_with(name));
    (few || stem).then_some(edits)
}
