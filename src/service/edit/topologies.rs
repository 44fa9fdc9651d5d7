//! What operators do to topologies.

use std::collections::BTreeMap;

use super::cluster_file::names_lacking;
use super::{Edit, conflict};
use crate::api::ApiError;
use crate::front::Caller;
use crate::model::{History, Inventory, Topology};
use crate::service::clock;
use crate::service::world::{Contact, Crew, Definition, Entry, Order, Ordered, World};
use crate::wording::counted;

impl World {
    /// The topology of that name, if the caller may change it.
    pub(in crate::service) fn entry_of(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<&Entry, ApiError> {
        caller.may_operate()?;
        let entry = self.entry(name)?;
        caller.may_change(&entry.topology().spec().owner)?;
        Ok(entry)
    }

    pub(in crate::service) fn check_rights(
        &self,
        caller: &Caller,
        topology: &Topology,
    ) -> Result<(), ApiError> {
        let (spec, policy) = (topology.spec(), self.cluster.scheduling());
        caller.may_change(&spec.owner)?;
        if self.topologies.get(&spec.name).is_some() {
            self.entry_of(caller, &spec.name)?;
        }
        let is_default = |class: &str| policy.class(None).is_some_and(|usual| usual.name == class);
        spec.class.as_deref().map_or(Ok(()), |class| caller.may_use_class(class, is_default(class)))
    }
}

impl Edit {
    /// Adds a topology, or updates the one of its name. Says whether it is new.
    pub fn submit(&mut self, caller: &Caller, definition: Definition) -> Result<bool, ApiError> {
        self.world.check_rights(caller, &definition.topology)?;
        let (name, executors) =
            (definition.topology.name().to_owned(), definition.topology.executors());
        let size = counted(executors as usize, "executor");
        let old = self.world.topologies.get(&name);
        let is_new = old.is_none();
        match old {
            Some(old) if !old.terminated => {
                if self.redefine(&name, definition) {
                    self.note("updated", name, format!("updated, with {size}"));
                }
            }
            _ => {
                let (generation, pinned) =
                    old.map_or((1, false), |it| (it.generation + 1, it.pinned));
                self.world.general_mut().last_serial += 1;
                let entry = Entry {
                    definition,
                    serial: self.world.general.last_serial,
                    generation,
                    submitted_at: clock::wall(),
                    submitted_by: self.author.name.clone(),
                    pinned,
                    terminated: false,
                    broken_rules: Vec::new(),
                    lost_names: Vec::new(),
                    set_aside: None,
                    placed_as: None,
                };
                let history = History { submitted_at: Some(clock::now()), ..History::default() };
                self.world.topologies.put(&name, entry);
                self.world.histories.put(&name, history);
                let reason = Some("it waits for the next round".to_owned());
                self.dismiss_crew(&name);
                let leaving = self.world.departures.remove(&name).map(|stops| stops.to_vec());
                let leaving = leaving.unwrap_or_default();
                self.world.crews.put(&name, Crew { reason, leaving, ..Crew::default() });
                self.outdate_plans();
                self.note("submitted", name, format!("submitted, with {size}"));
            }
        }
        Ok(is_new)
    }

    pub fn scale(
        &mut self,
        caller: &Caller,
        name: &str,
        parallelism: &BTreeMap<String, u32>,
    ) -> Result<(), ApiError> {
        let entry = self.world.entry_of(caller, name)?;
        self.world.check_rights(caller, entry.topology())?;
        if entry.terminated {
            return Err(conflict(format!(
                "`{name}` reached the failure cap; submit it again first"
            )));
        }
        if self.redefine(name, entry.definition.scaled(parallelism)?) {
            let asked: Vec<_> =
                parallelism.iter().map(|(id, count)| format!("{id}={count}")).collect();
            self.note("scaled", name, format!("scaled to {}", asked.join(", ")));
        }
        Ok(())
    }

    /// Says whether the topology is another than before; a new comment makes no new generation.
    fn redefine(&mut self, name: &str, definition: Definition) -> bool {
        let is_same = |entry: &Entry| entry.definition.recipe == definition.recipe;
        if self.world.topologies.get(name).is_none_or(is_same) {
            return false;
        }
        let Some(entry) = self.world.topologies.get_mut(name) else { return false };
        let differs = entry.definition.topology != definition.topology;
        let earlier = std::mem::replace(&mut entry.definition, definition);
        if differs {
            entry.placed_as.get_or_insert(earlier);
            entry.generation += 1;
            entry.broken_rules.clear();
            if !entry.lost_names.is_empty() {
                let lacking = names_lacking(&Inventory::of(&self.world.cluster), entry.topology());
                entry.lost_names.retain(|name| lacking.contains(name));
            }
            self.readmit(name);
            self.outdate_plans();
        }
        differs
    }

    pub fn kill(&mut self, caller: &Caller, name: &str) -> Result<(), ApiError> {
        self.world.entry_of(caller, name)?;
        let workers = counted(self.remove(name), "worker");
        self.note("killed", name, format!("killed, stopping {workers}"));
        Ok(())
    }

    pub fn cancel(&mut self, caller: &Caller, name: &str) -> Result<(), ApiError> {
        self.world.entry_of(caller, name)?;
        // Between a stop and the start that follows it, a topology may have no worker.
        let is_moving = |crew: &Crew| crew.pending.is_some() && !crew.leaving.is_empty();
        if self.world.crews.get(name).is_some_and(|it| !it.assigned.is_empty() || is_moving(it)) {
            return Err(conflict(format!("`{name}` is running, or about to; kill it instead")));
        }
        self.remove(name);
        self.note("cancelled", name, "cancelled while it waited");
        Ok(())
    }

    /// Gives the number of workers that it had.
    fn remove(&mut self, name: &str) -> usize {
        if self.world.topologies.remove(name).is_some_and(|entry| entry.set_aside.is_some()) {
            self.unsettle();
        }
        self.world.histories.remove(name);
        self.outdate_plans();
        self.dismiss_crew(name)
    }

    /// Stops a topology's workers, and remembers those that an agent may still be running. Gives
    /// the number that it had.
    pub(super) fn dismiss_crew(&mut self, name: &str) -> usize {
        self.forget_old_departures();
        let Some(crew) = self.world.crews.remove(name) else { return 0 };
        let workers = crew.assigned.iter().map(|launched| launched.ordered(name));
        let workers: Vec<Ordered> =
            workers.filter(|it| self.world.contact(&it.node) != Contact::NoAgent).collect();
        let last = Order { phase: 0, revision: self.revision(), at: clock::now(), workers };
        let stops = crew.leaving.iter().cloned().chain([last]);
        let stops: Vec<Order> = stops.filter(|order| !order.workers.is_empty()).collect();
        if !stops.is_empty() {
            self.world.departures.put(name, stops);
        }
        crew.assigned.len()
    }

    /// No start waits for a stop beyond `launch_timeout`.
    fn forget_old_departures(&mut self) {
        let (timeout, now) = (self.world.cluster.service().launch_timeout, clock::now());
        let known = self.world.departures.clone();
        let is_recent = |stops: &Vec<Order>| stops.iter().any(|order| now < order.at + timeout);
        self.world.departures.retain(|name| known.get(name).is_some_and(is_recent));
    }

    pub fn pin(&mut self, caller: &Caller, name: &str, pinned: bool) -> Result<(), ApiError> {
        let entry = self.world.entry_of(caller, name)?;
        if !pinned && entry.topology().spec().pinned {
            return Err(conflict(format!(
                "`{name}` is pinned by its file; submit it without `pinned`"
            )));
        }
        if entry.pinned == pinned {
            return Ok(());
        }
        if let Some(entry) = self.world.topologies.get_mut(name) {
            entry.pinned = pinned;
        }
        self.outdate_plans();
        if pinned {
            self.note("pinned", name, "pinned: rebalances leave it alone");
            self.spare_from_rebalance(name);
        } else {
            self.note("unpinned", name, "unpinned");
        }
        Ok(())
    }

    /// Lets rounds move the workers that break rules since an edit of the cluster file.
    pub fn stop_tolerating(&mut self, name: &str) {
        if self.world.topologies.get(name).is_some_and(|entry| !entry.broken_rules.is_empty())
            && let Some(entry) = self.world.topologies.get_mut(name)
        {
            entry.broken_rules.clear();
            self.unsettle();
        }
    }
}
