//! Gives the evicted their workers back where later evictions have made the earlier needless.

use super::Hold;
use super::round::Round;
use super::tenancy::Tenancy;
use crate::placement::Draft;

impl Round<'_> {
    /// Called before a member is evicted. Only one that runs whole, just as it did, can return.
    pub(super) fn remember_place(&mut self, index: usize) {
        let member = &self.members[index];
        if member.was_running
            && member.draft.workers() == member.settled.workers()
            && member.is_whole()
        {
            self.ousted.push((index, member.draft.clone()));
        }
    }
}

/// Says whether any returned, which may have freed the room that it had restarted in.
pub(super) fn reinstate(rounds: &mut [Round<'_>], tenancy: &mut Tenancy<'_>) -> bool {
    let mut any = false;
    for home in 0..rounds.len() {
        // The last evicted is the most important.
        for (index, ran) in std::mem::take(&mut rounds[home].ousted).into_iter().rev() {
            let round = &mut rounds[home];
            let (member, cell) = (&mut round.members[index], round.cell);
            let tenant = member.tenant;
            if matches!(tenancy.limit_on(tenant, cell), Some(Hold::OwnerLimit { .. }))
                || !round.room.try_replace(&member.entrant.shape, &member.draft, &ran)
            {
                round.ousted.insert(0, (index, ran));
                continue;
            }
            (member.draft, member.settled, member.was_running) = (ran.clone(), ran, true);
            (member.refusal, member.hold) = (None, None);
            for other in rounds.iter_mut().filter(|other| other.cell != cell) {
                if let Some(&index) = other.member_of.get(&tenant) {
                    other.replace(index, Draft::default());
                }
            }
            tenancy.reinstate(tenant, cell);
            any = true;
        }
    }
    any
}
