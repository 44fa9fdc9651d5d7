//! Supervisors into nodes.

use std::collections::{BTreeMap, BTreeSet};

use super::answers::{Figure, Supervisor, generic_resources};
use super::survey::Survey;
use crate::files::storm::supervisor::Supervisor as Usual;
use crate::model::{
    Amount, ClusterSpec, DEFAULT_RACK, FIRST_PORT, Machine, Node, NodeState, Owner, Placement,
    RackSpec, Resources,
};
use crate::wording::counted;

/// Finds nodes by what the UI says of a worker.
pub(super) struct Nodes<'s> {
    by_host: BTreeMap<&'s str, Vec<&'s Supervisor>>,
}

impl<'s> Nodes<'s> {
    pub fn new(supervisors: &'s [Supervisor]) -> Self {
        let mut by_host: BTreeMap<&str, Vec<&Supervisor>> = BTreeMap::new();
        supervisors.iter().for_each(|it| by_host.entry(&it.host).or_default().push(it));
        by_host.values_mut().for_each(|here| here.sort_by_key(|it| &it.id));
        Self { by_host }
    }

    /// `None` if that supervisor is gone, or if it could be any of several on the host.
    pub fn name(&self, host: &str, supervisor: Option<&str>) -> Option<String> {
        let here = self.by_host.get(host)?;
        let found = here.iter().find(|it| supervisor.map_or(here.len() == 1, |id| id == it.id))?;
        Some(if here.len() == 1 {
            host.to_owned()
        } else {
            format!("{host}/{}", found.id.replace('/', "-"))
        })
    }

    /// `rack_of` gives a host's rack, if it is known.
    pub fn cluster(
        &self,
        survey: &Survey,
        placement: &Placement,
        rack_of: impl Fn(&str) -> Option<String>,
        notices: &mut Vec<String>,
    ) -> ClusterSpec {
        let mut in_use: BTreeMap<&str, BTreeSet<u16>> = BTreeMap::new();
        for worker in placement.topologies.iter().flat_map(|entry| &entry.workers) {
            in_use.entry(&worker.node).or_default().insert(worker.port);
        }
        let first_port =
            in_use.values().flatten().min().map_or(FIRST_PORT, |&lowest| first_port(lowest));
        let mut racks: BTreeMap<String, Vec<Node>> = BTreeMap::new();
        for (&host, here) in &self.by_host {
            let named = here.iter().filter_map(|it| Some((self.name(host, Some(&it.id))?, *it)));
            let used = |name: &str| in_use.get(name).cloned().unwrap_or_default();
            let taken: BTreeSet<u16> = named.clone().flat_map(|(name, _)| used(&name)).collect();
            let mut free = (first_port..=u16::MAX).filter(|port| !taken.contains(port));
            let rack =
                racks.entry(rack_of(host).unwrap_or_else(|| DEFAULT_RACK.to_owned())).or_default();
            for (name, supervisor) in named {
                let mut ports = used(&name);
                let slots = supervisor.slots_total.count().unwrap_or(0) as usize;
                ports.extend(free.by_ref().take(slots.saturating_sub(ports.len())));
                rack.push(node(name, supervisor, ports, notices));
            }
        }
        if let Some(unmapped) = racks.get(DEFAULT_RACK) {
            let hosts: BTreeSet<&str> = unmapped.iter().map(|node| node.host.as_str()).collect();
            notices.push(format!(
                "the UI gives no racks, so {DEFAULT_RACK} has {}; give --rack-map a file that \
                 lists their hosts as the UI names them: {}",
                counted(unmapped.len(), "node"),
                Vec::from_iter(hosts).join(", ")
            ));
        }
        notices.push(format!(
            "the UI gives no numbers for free ports; they are taken to run from {first_port}"
        ));
        let racks = racks.into_iter().map(|(name, nodes)| RackSpec::new(name, nodes)).collect();
        ClusterSpec { owners: owners(survey), ..ClusterSpec::new("storm", racks) }
    }
}

/// Ports in use need not include a node's first.
fn first_port(lowest_in_use: u16) -> u16 {
    if (FIRST_PORT..FIRST_PORT + 100).contains(&lowest_in_use) { FIRST_PORT } else { lowest_in_use }
}

fn amount(figure: Figure) -> Option<Amount> {
    Amount::from_f64(figure.0?)
}

fn node(
    name: String,
    supervisor: &Supervisor,
    ports: BTreeSet<u16>,
    notices: &mut Vec<String>,
) -> Node {
    let [cpu, memory] = [supervisor.total_cpu, supervisor.total_mem].map(amount);
    if cpu.and(memory).is_none() {
        notices.push(format!("{name}: the UI gives no capacity, so Storm's default is taken"));
    }
    let mut capacity = Resources::new(
        cpu.unwrap_or(Amount::whole(Usual::CPU)),
        memory.unwrap_or(Amount::whole(Usual::MEMORY_MB)),
    );
    let custom = generic_resources(supervisor.total_generic_resources.as_deref());
    capacity.custom.extend(
        custom.filter_map(|(name, units)| Some((name.to_owned(), Amount::from_f64(units)?))),
    );
    let is_blacklisted = supervisor.blacklisted == true || supervisor.blacklisted == "true";
    if is_blacklisted {
        notices.push(format!("{name}: Storm has blacklisted it, so it is cordoned"));
    }
    let state = if is_blacklisted { NodeState::Cordoned } else { NodeState::Active };
    let machine = Machine { capacity, ports, ..Machine::default() };
    Node { host: supervisor.host.clone(), state, ..Node::new(name, machine) }
}

fn owners(survey: &Survey) -> Vec<Owner> {
    let owners = survey.owners.iter().map(|row| {
        let [cpu, memory] =
            [row.cpu_guarantee, row.memory_guarantee].map(|it| amount(it).unwrap_or_default());
        Owner { guarantee: Resources::new(cpu, memory), ..Owner::new(&row.owner) }
    });
    owners.filter(|owner| owner.guarantee != Resources::default()).collect()
}
