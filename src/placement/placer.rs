//! The loop around a strategy: which terms to try, and what to do when it gets stuck.

use super::backtrack::{self, Ending, Steps};
use super::bundle::Bundle;
use super::draft::Draft;
use super::job::{Job, Scope};
use super::refusal::{Refusal, Verdict};
use super::room::Room;
use super::shape::{Part, Shape};
use super::shortfall::Shortfall;
use super::strategy::Strategy;
use super::terms::Leniency;

/// How many of the best places a greedy attempt tries for a `within_one` topology.
const BEST_PLACES: usize = 6;
/// How many of the last ones it tries too: they are the roomiest, where the tight ones all fail.
const LAST_PLACES: usize = 2;
/// The search of one place gets at least one part in this many of the steps that are left.
const SCOPES_SHARING_STEPS: usize = 4;

/// Places a topology with the strategy alone. Cheap, and `None` proves nothing.
pub(crate) fn attempt(shape: &Shape, room: &Room, strategy: &dyn Strategy) -> Option<Draft> {
    Job::new(shape, room).attempt(strategy)
}

impl Job<'_> {
    /// See [`attempt`]. The draft includes the running workers.
    pub fn attempt(&self, strategy: &dyn Strategy) -> Option<Draft> {
        if !self.room.free_in_all().covers(&self.demand()) || self.has_homeless_part() {
            return None;
        }
        let mut places = self.places();
        if places.len() > BEST_PLACES + LAST_PLACES {
            places.drain(BEST_PLACES..places.len() - LAST_PLACES);
        }
        Leniency::ladder(self.shape).iter().find_map(|&leniency| {
            places.iter().find_map(|&place| {
                let terms = self.terms(place, leniency);
                let mut sketch = self.sketch(&terms);
                strategy.fill(&mut sketch);
                sketch.is_complete().then(|| sketch.to_draft())
            })
        })
    }

    /// Places the job, searching for up to `budget_steps` if the strategy gets stuck, or says why
    /// not. Telling "can never fit" from "no room now" may take half as many steps again.
    pub fn insist(&self, strategy: &dyn Strategy, budget_steps: u64) -> Result<Draft, Refusal> {
        self.settle(strategy, budget_steps).map_err(|refusal| {
            // Where the search could not finish here, it will not with more room to try.
            let searchable = refusal.verdict != Verdict::GaveUp;
            self.escalate(refusal, |job| {
                // Counting looks at every node, and the strategy usually at a few.
                if job.attempt(strategy).is_some() {
                    return None;
                }
                match job.count_out() {
                    None if searchable => job.settle(strategy, budget_steps / 2).err(),
                    counted => counted,
                }
            })
        })
    }

    /// The refusal that counting alone proves, with no search. `None` proves nothing.
    pub fn disprove(&self) -> Option<Refusal> {
        Some(self.escalate(self.count_out()?, |job| job.count_out()))
    }

    /// Whether no node has room for the executor that needs most CPU, or most memory.
    ///
    /// A strategy would rank and fill the whole cluster before it found that out.
    fn has_homeless_part(&self) -> bool {
        let (room, parts) = (self.room, &self.shape.parts[..self.shape.acker()]);
        let largest = [parts.iter().max_by_key(|p| p.cpu), parts.iter().max_by_key(|p| p.memory)];
        let is_homeless = |part: &Part| {
            let need = Bundle::new(part.cpu, part.memory, 1);
            let racks = room.cluster().rack_ids().filter(|&id| room.free_in_rack(id).slots > 0);
            !racks
                .flat_map(|id| room.cluster().rack(id).nodes())
                .any(|id| room.free(id).covers(&need))
        };
        self.running.is_empty() && largest.into_iter().flatten().any(is_homeless)
    }

    /// Places the job in this room, or refuses it for now.
    fn settle(&self, strategy: &dyn Strategy, budget_steps: u64) -> Result<Draft, Refusal> {
        if let Some(draft) = self.attempt(strategy) {
            return Ok(draft);
        }
        let open = self.open_scopes()?;
        let mut steps = Steps::new(budget_steps);
        let mut verdict = Verdict::NoRoomNow;
        for (tried, scope) in open.iter().enumerate() {
            let ways = (open.len() - tried).min(SCOPES_SHARING_STEPS) as u64;
            let share = steps.left() / ways;
            match steps.lend(share, |steps| backtrack::search(self, scope, strategy, steps)) {
                Ending::Placed(draft) => return Ok(draft),
                Ending::Impossible => {}
                Ending::OutOfSteps => verdict = Verdict::GaveUp,
            }
        }
        let scope = roomiest(&open, |scope| scope).expect("open_scopes gives at least one");
        let terms = self.terms_in(scope, Leniency::Ignored);
        let mut sketch = self.sketch(&terms);
        strategy.fill(&mut sketch);
        match backtrack::top_up(&mut sketch, &scope.nodes) {
            None => Ok(sketch.to_draft()),
            Some(part) => Err(Refusal::stuck(verdict, sketch, scope, part)),
        }
    }

    fn count_out(&self) -> Option<Refusal> {
        self.open_scopes().err()
    }

    /// The scopes that counting does not rule out, or the refusal if it rules out all.
    fn open_scopes(&self) -> Result<Vec<Scope<'_>>, Refusal> {
        let (mut open, mut closed) = (Vec::new(), Vec::new());
        for scope in self.scopes() {
            let terms = self.terms_in(&scope, Leniency::Ignored);
            match Shortfall::find(self, &mut self.sketch(&terms), &scope.nodes) {
                Some(shortfall) => closed.push((scope, shortfall)),
                None => open.push(scope),
            }
        }
        match roomiest(&closed, |(scope, _)| scope).filter(|_| open.is_empty()) {
            Some((scope, shortfall)) => {
                let terms = self.terms_in(scope, Leniency::Ignored);
                Err(Refusal::counted(self.sketch(&terms), scope, shortfall))
            }
            None => Ok(open),
        }
    }

    /// Makes a refusal final if `refuse` proves it for the cluster at its best too.
    fn escalate(&self, now: Refusal, refuse: impl Fn(&Job<'_>) -> Option<Refusal>) -> Refusal {
        let mut nodes = self.room.cluster().node_ids();
        let all_active = nodes.clone().all(|node| self.room.is_active(node));
        let proved = |refusal: &Refusal| refusal.verdict == Verdict::NoRoomNow;
        let is_idle = |node| self.room.tenants(node) == 0 && self.room.reading(node).is_none();
        if all_active && nodes.all(is_idle) {
            return if proved(&now) { Refusal { verdict: Verdict::NeverFits, ..now } } else { now };
        }
        let prove = |room: &Room| refuse(&Job::new(self.shape, room)).filter(proved);
        let mut room = self.room.emptied();
        // A node that comes back is one more place to spread over, which can make things worse.
        if !all_active && self.shape.must_spread() && prove(&room).is_none() {
            return now;
        }
        room.revive();
        prove(&room).map_or(now, |ever| Refusal { verdict: Verdict::NeverFits, ..ever })
    }
}

/// The item whose scope comes closest to holding the job: the one worth explaining.
fn roomiest<'i, 's, T>(items: &'i [T], scope: impl Fn(&T) -> &Scope<'s>) -> Option<&'i T> {
    items.iter().min_by(|a, b| scope(a).strain.total_cmp(&scope(b).strain))
}
