//! A request for the workers that a topology lacks.

use super::bundle::Bundle;
use super::draft::Draft;
use super::entrant::Entrant;
use super::job::Job;
use super::refusal::Refusal;
use super::room::Room;
use super::shape::Shape;
use super::sketch::Sketch;
use super::strategy::Strategy;
use super::traffic::Style;

/// The drafts that answer a bid include its running workers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bid<'a> {
    pub entrant: &'a Entrant,
    /// What it keeps, which the room has booked.
    pub running: &'a Draft,
}

impl<'a> Bid<'a> {
    pub fn shape(&self) -> &'a Shape {
        &self.entrant.shape
    }

    /// The least that it needs beyond what runs.
    pub fn demand(&self, room: &Room) -> Bundle {
        self.job(room).demand()
    }

    /// See `Job::attempt`. Only `traffic` heeds the style.
    pub fn attempt(&self, room: &Room, style: &Style) -> Option<Draft> {
        let draft = self.job(room).attempt(&*self.entrant.strategy(style))?;
        Some(self.entrant.finish(draft))
    }

    /// See `Job::insist`.
    pub fn insist(&self, room: &Room, style: &Style) -> Result<Draft, Refusal> {
        self.insist_within(room, style, self.entrant.search_steps)
    }

    pub fn insist_within(&self, room: &Room, style: &Style, steps: u64) -> Result<Draft, Refusal> {
        let draft = self.job(room).insist(&*self.entrant.strategy(style), steps)?;
        Ok(self.entrant.finish(draft))
    }

    /// As `insist`, but running workers may take the executors that find no free slot.
    pub fn insist_merging(&self, room: &Room) -> Result<Draft, Refusal> {
        let strategy = self.entrant.strategy(&Style { thrifty: true, ..Style::default() });
        let job = Job { sealed: false, ..self.job(room) };
        let draft = job.insist(&MergeLast(&*strategy), self.entrant.search_steps)?;
        Ok(self.entrant.finish(draft))
    }

    /// A refusal that costs nothing, for a bid that a greedy attempt has failed.
    pub fn glance(&self, room: &Room) -> Refusal {
        Refusal::at_a_glance(self.shape(), &self.demand(room), room.free_in_all())
    }

    /// Books a draft in place of the running workers.
    pub fn take(&self, room: &mut Room, draft: &Draft) {
        room.replace(self.shape(), self.running, draft);
    }

    /// Undoes `take`.
    pub fn give_back(&self, room: &mut Room, draft: &Draft) {
        room.replace(self.shape(), draft, self.running);
    }

    pub fn job<'r>(&self, room: &'r Room) -> Job<'r>
    where
        'a: 'r,
    {
        Job { running: self.running.workers(), ..Job::new(self.shape(), room) }
    }
}

/// Fills free slots first, since each running worker that takes an executor must restart.
struct MergeLast<'a>(&'a dyn Strategy);

impl Strategy for MergeLast<'_> {
    fn fill(&self, sketch: &mut Sketch<'_>) {
        let running = 0..sketch.workers().len();
        running.clone().for_each(|worker| sketch.set_sealed(worker, true));
        self.0.fill(sketch);
        running.for_each(|worker| sketch.set_sealed(worker, false));
        if !sketch.is_complete() {
            self.0.fill(sketch);
        }
    }
}
