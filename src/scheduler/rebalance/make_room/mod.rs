//! Finds the few moves that admit a topology when free capacity is only in fragments.

mod clearing;
mod offer;

use super::Rebalance;
use super::budget::{Allowance, Budget};
use super::mover::Mover;
use crate::placement::{Draft, Room, Style, Verdict};
use crate::scheduler::Reason;
use crate::scheduler::round::Round;
pub use offer::{RoomOffer, WorkerMove};

/// Room is sought for only this many topologies, the most important that might fit.
const MOST_HOPEFULS: usize = 4;
/// With more waiting than this the cluster is plainly short, and no offer is worth a round's time.
const LONGEST_QUEUE: usize = 100;
/// How many places are tried for a topology that stays within one.
const MOST_PLACES: usize = 4;
/// How many moves are tested for being needless. Each test places the topology anew.
const MOST_PRUNED: usize = 12;

/// An offer, with the drafts that carry it out.
struct Opening {
    offer: RoomOffer,
    /// The members that give way.
    moved: Vec<(usize, Draft)>,
    /// The topology that waited, whole.
    admitted: Draft,
}

impl Round<'_> {
    /// Notes what would admit the topologies that wait, whatever the caps. It moves nothing.
    pub(in crate::scheduler) fn offer_room(&mut self, request: &Rebalance) {
        for index in self.due_an_offer() {
            if let Some(opening) =
                self.opening(index, Budget::new(self, request).allowance().uncapped())
            {
                self.offers.insert(self.members[index].name().to_owned(), opening.offer);
            }
        }
    }

    /// The members for which `offer_room` looks for moves.
    pub(in crate::scheduler) fn due_an_offer(&self) -> Vec<usize> {
        let refused = self.members.iter().filter(|member| member.refusal.is_some());
        if refused.count() > LONGEST_QUEUE { Vec::new() } else { self.hopefuls() }
    }

    /// Carries out the first offer that the budget allows, and says whether there was one.
    pub(super) fn make_room(&mut self, budget: &mut Budget) -> bool {
        self.hopefuls().into_iter().any(|index| {
            let Some(Opening { moved, admitted, .. }) = self.opening(index, budget.allowance())
            else {
                return false;
            };
            let before: Vec<_> = moved
                .iter()
                .map(|&(other, _)| (other, self.members[other].draft.clone()))
                .collect();
            if !budget.try_moves(self, moved, Reason::MadeRoom) {
                return false;
            }
            for (other, draft) in before {
                self.note_changed(other, &draft, Reason::MadeRoom);
            }
            self.replace(index, admitted);
            self.members[index].refusal = None;
            true
        })
    }

    /// The members that are not whole although the totals suffice.
    fn hopefuls(&self) -> Vec<usize> {
        let mut hopefuls = self.select(|member| {
            member.refusal.as_ref().is_some_and(|refusal| refusal.verdict != Verdict::NeverFits)
                && self.room.free_in_all().covers(&member.bid().demand(&self.room))
        });
        hopefuls.truncate(MOST_HOPEFULS);
        hopefuls
    }

    fn opening(&self, index: usize, allowance: Allowance) -> Option<Opening> {
        self.rehearse(allowance.pinning(index), |mover| {
            let mut places = mover.places_for(index).into_iter().take(MOST_PLACES);
            let rough = places.find_map(|place| mover.clear_for(index, place))?;
            let rough = self.members[index].entrant.finish(rough);
            let mut admitted = self.fit(index, mover, &rough)?;
            for id in mover.displaced().into_iter().take(MOST_PRUNED) {
                mover.all_or_nothing(|mover| {
                    mover.try_move(id, mover.residents()[id].origin)
                        && self.fit(index, mover, &rough).map(|draft| admitted = draft).is_some()
                });
            }
            let offer = describe(mover, &self.members[index].draft, &admitted);
            (!offer.moves.is_empty()).then(|| Opening { offer, moved: mover.drafts(), admitted })
        })
    }

    /// Places a member in the room that the moves leave: by its strategy, or else as in `rough`.
    fn fit(&self, index: usize, mover: &Mover<'_>, rough: &Draft) -> Option<Draft> {
        let mut room: Room = self.room.clone();
        for (other, draft) in mover.drafts() {
            room.replace(self.members[other].shape(), &self.members[other].draft, &draft);
        }
        let member = &self.members[index];
        let placed = member.bid().attempt(&room, &Style::default());
        placed.or_else(|| {
            room.try_replace(member.shape(), &member.draft, rough).then(|| rough.clone())
        })
    }
}

fn describe(mover: &Mover<'_>, running: &Draft, admitted: &Draft) -> RoomOffer {
    let name = |node| mover.cluster.node(node).name.clone();
    let step = |id: usize| {
        let resident = &mover.residents()[id];
        let topology = mover.shape_of(id).name().to_owned();
        WorkerMove { topology, from: name(resident.origin), to: name(resident.worker.node) }
    };
    let started = admitted.workers().iter().zip(running.keeps(admitted.workers()));
    let mut nodes: Vec<String> =
        started.filter(|&(_, ran)| !ran).map(|(worker, _)| name(worker.node)).collect();
    nodes.dedup();
    RoomOffer { moves: mover.displaced().into_iter().map(step).collect(), nodes }
}
