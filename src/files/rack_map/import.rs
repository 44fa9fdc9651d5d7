//! Turns a rack map into a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::machines::MappedMachine;
use super::{Facts, RackMap, host_list, is_address};
use crate::files::storm::supervisor::Supervisor;
use crate::files::{Diagnostic, Place, Report};
use crate::model::limits::{MAX_NODES, MAX_SLOTS};
use crate::model::{
    Amount, Cluster, ClusterSpec, FIRST_PORT, Fault, Machine, Node, Owner, RackSpec, Resources,
    excess, keywords,
};
use crate::wording::counted;

keywords! {
    /// Which of a machine's names its node takes.
    pub(crate) enum HostForm {
        Full = "full",
        Short = "short",
        Address = "address",
        All = "all",
    }
}

/// What a cluster has beside its map.
pub(crate) struct Import {
    pub name: String,
    pub hosts: Option<HostForm>,
    /// For what the map does not say.
    pub supervisor: Supervisor,
    pub owners: Vec<Owner>,
}

pub(crate) struct Imported {
    pub spec: ClusterSpec,
    /// What was left out or assumed.
    pub notices: Vec<String>,
}

impl Import {
    pub fn run(self, path: &Path, map: &RackMap) -> Result<Imported, Report> {
        let refusal = |fault: &Fault| {
            let place = Place::file(&path.to_string_lossy());
            Report::from(Diagnostic::error(place, &fault.to_string(), &fault.fix()))
        };
        let mut notices = map.notices.clone();
        let machines = distinct_machines(map, self.hosts, &mut notices);
        let slots = |it: &MappedMachine<'_>| self.slots(&it.first.facts) as u64;
        let too_many = excess("nodes", machines.len() as u64, MAX_NODES)
            .or_else(|| excess("slots", machines.iter().map(slots).sum(), MAX_SLOTS));
        too_many.map_or(Ok(()), |fault| Err(refusal(&fault)))?;
        notices.extend(self.notice_of_names(&machines));
        notices.extend(self.notices_of_defaults(&machines));
        let unknown = machines.iter().filter(|it| it.first.rack.is_none());
        let unknown: Vec<_> = unknown.map(|machine| self.name_of(machine)).collect();
        if !unknown.is_empty() {
            let hosts = host_list(&unknown);
            notices.push(format!("put in `default-rack`, as no rack is given: {hosts}"));
        }
        let mut spec = ClusterSpec::new(&self.name, self.racks(&machines));
        spec.owners = self.owners;
        spec.scheduling.min_worker_cpu = self.supervisor.min_worker_cpu;
        Cluster::new(spec.clone()).map_err(|invalid| refusal(&invalid.mistakes()[0].fault))?;
        Ok(Imported { spec, notices })
    }

    fn racks(&self, machines: &[MappedMachine<'_>]) -> Vec<RackSpec> {
        let (mut racks, mut positions) = (Vec::new(), BTreeMap::new());
        let mut last: Option<(&Arc<Facts>, Arc<Machine>)> = None;
        for machine in machines {
            let (rack, facts) = (machine.first.rack_name(), &machine.first.facts);
            let position = *positions.entry(rack).or_insert_with(|| {
                racks.push(RackSpec::new(rack, Vec::new()));
                racks.len() - 1
            });
            last.take_if(|(earlier, _)| !Arc::ptr_eq(earlier, facts));
            let (_, hardware) = last.get_or_insert_with(|| (facts, self.hardware(facts).into()));
            let node = Node::new(self.name_of(machine), Arc::clone(hardware));
            racks[position].nodes.push(Node { state: facts.state, ..node });
        }
        racks
    }

    fn slots(&self, facts: &Facts) -> usize {
        let usual = self.supervisor.ports.as_ref().map_or(Supervisor::SLOTS, BTreeSet::len);
        facts.slots.map_or(usual, usize::from)
    }

    fn hardware(&self, facts: &Facts) -> Machine {
        let Supervisor { cpu, memory_mb, ports, resources, .. } = &self.supervisor;
        let mut capacity = Resources::new(
            facts.cpu.or(*cpu).unwrap_or(Amount::whole(Supervisor::CPU)),
            facts.memory_mb.or(*memory_mb).unwrap_or(Amount::whole(Supervisor::MEMORY_MB)),
        );
        capacity.custom = resources.clone();
        capacity.custom.extend(facts.resources.clone());
        let ports = ports.clone().filter(|ports| ports.len() == self.slots(facts));
        Machine {
            capacity,
            ports: ports.unwrap_or_else(|| (FIRST_PORT..).take(self.slots(facts)).collect()),
            labels: facts.labels.clone(),
            taints: facts.taints.clone(),
            ..Machine::default()
        }
    }

    fn name_of<'m>(&self, machine: &MappedMachine<'m>) -> &'m str {
        let rank = |name: &&str| match (is_address(name), self.hosts) {
            (true, Some(HostForm::Address)) => 0,
            (true, _) => 3,
            (false, form) if name.contains('.') == (form != Some(HostForm::Short)) => 1,
            (false, _) => 2,
        };
        machine.names.iter().copied().min_by_key(rank).unwrap_or_default()
    }

    fn notice_of_names(&self, machines: &[MappedMachine<'_>]) -> Option<String> {
        let others = machines.iter().flat_map(|machine| {
            let own = self.name_of(machine);
            machine.names.iter().filter(move |name| **name != own)
        });
        let others: Vec<_> = others.collect();
        (!others.is_empty()).then(|| {
            format!(
                "left out as other names of the same machines (--hosts full, short or address \
                 chooses among them): {}",
                host_list(&others)
            )
        })
    }

    fn notices_of_defaults(&self, machines: &[MappedMachine<'_>]) -> Vec<String> {
        let notice = |is_given: bool, has: fn(&Facts) -> bool, default: String, flag: &str| {
            let lacking = machines.iter().filter(|it| !is_given && !has(&it.first.facts)).count();
            let nodes = counted(lacking, "node");
            (lacking > 0).then(|| {
                format!(
                    "Storm's default of {default} is used for {nodes}; give {flag} to change it"
                )
            })
        };
        let Supervisor { cpu, memory_mb, ports, .. } = &self.supervisor;
        let (points, size, slots) = (Supervisor::CPU, Supervisor::MEMORY_MB, Supervisor::SLOTS);
        let notices = [
            notice(cpu.is_some(), |it| it.cpu.is_some(), format!("{points} CPU"), "--cpu"),
            notice(
                memory_mb.is_some(),
                |it| it.memory_mb.is_some(),
                format!("{size} MB"),
                "--memory",
            ),
            notice(ports.is_some(), |it| it.slots.is_some(), format!("{slots} slots"), "--slots"),
        ];
        notices.into_iter().flatten().collect()
    }
}

enum KnownBy {
    Name,
    Address,
    Both,
}

impl KnownBy {
    fn of(machine: &MappedMachine<'_>) -> Self {
        match machine.names.iter().any(|name| is_address(name)) {
            false => Self::Name,
            true if machine.is_nameless() => Self::Address,
            true => Self::Both,
        }
    }
}

/// Where a rack lists both names and addresses that nothing links, only one of the two sets is
/// surely of distinct machines. The larger is kept, unless `form` chooses.
fn distinct_machines<'m>(
    map: &'m RackMap,
    form: Option<HostForm>,
    notices: &mut Vec<String>,
) -> Vec<MappedMachine<'m>> {
    let machines = map.machines(form != Some(HostForm::All));
    if form == Some(HostForm::All) || !map.is_lookup_table() {
        return machines;
    }
    let mut counts: BTreeMap<&str, [usize; 3]> = BTreeMap::new();
    for machine in &machines {
        counts.entry(machine.first.rack_name()).or_default()[KnownBy::of(machine) as usize] += 1;
    }
    let (kept, left_out): (Vec<_>, Vec<_>) = machines.into_iter().partition(|machine| {
        let [names, addresses, both] = counts[machine.first.rack_name()];
        // Beside machines that have both, a bare address may be a second interface.
        let by_address =
            form.map_or(both == 0 && addresses > names, |form| form == HostForm::Address);
        match KnownBy::of(machine) {
            KnownBy::Name => !by_address || addresses == 0,
            KnownBy::Address => by_address || names + both == 0,
            KnownBy::Both => true,
        }
    });
    if !left_out.is_empty() {
        let hosts: Vec<_> = left_out.iter().flat_map(|machine| &machine.names).collect();
        notices.push(format!(
            "the map does not say which address goes with which name, so a rack that has both \
             keeps only one kind (--hosts full, short or address chooses it; --hosts all keeps \
             every line); left out: {}",
            host_list(&hosts)
        ));
    }
    kept
}
