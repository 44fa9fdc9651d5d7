//! Starts the topologies that wait.

use super::Reason;
use super::round::{Member, Round};
use crate::placement::{self, Placed, Style, Verdict};

impl Round<'_> {
    /// Places what waits, as far as it fits, and says whether anything did.
    pub(super) fn admit(&mut self) -> bool {
        let waiting =
            self.select(|member| !member.was_running && member.draft.workers().is_empty());
        for (&index, refusal) in waiting.iter().zip(self.pack(&waiting)) {
            self.reasons.note_starts(self.members[index].name(), Reason::Admitted);
            self.members[index].refusal = refusal;
        }
        if waiting.iter().all(|&index| self.members[index].refusal.is_some()) {
            return false;
        }
        self.improve(&waiting);
        waiting.iter().for_each(|&index| self.reconsider(index));
        true
    }

    fn improve(&mut self, indices: &[usize]) {
        let chosen = |(index, member): &(usize, &mut Member)| {
            indices.binary_search(index).is_ok()
                && member.refusal.is_none()
                && member.entrant.seeks_low_traffic()
        };
        let members = self.members.iter_mut().enumerate().filter(chosen);
        let mut placed: Vec<Placed<'_>> = members.map(|(_, member)| member.placed()).collect();
        let options = self.options;
        placement::improve(&mut placed, &mut self.room, options.effort, options.seed, &|done| {
            options.report(done)
        });
    }

    /// Asks again for a refused member after others have moved: the answer, or its figures, may differ.
    fn reconsider(&mut self, index: usize) {
        let member = &self.members[index];
        if member.refusal.as_ref().is_some_and(|refusal| refusal.verdict != Verdict::NeverFits) {
            let result = member.bid().insist(&self.room, &Style::default());
            self.members[index].refusal = result.map(|draft| self.replace(index, draft)).err();
        }
    }
}
