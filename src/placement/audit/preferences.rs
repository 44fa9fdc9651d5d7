//! What a topology asked for and a valid placement did not give it.

use std::fmt;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Unevenness;
use super::census::{Census, Tally};
use super::spread::{Crowding, Spreads};
use crate::model::{Ackers, Domain, NodeId};

/// A preference that gave way, or a side effect of a rule that its author should know of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(tag = "preference", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's comment describes its fields")]
pub enum UnmetPreference {
    /// This many `executors` run outside the favoured hosts.
    #[non_exhaustive]
    FavouredHosts { executors: u64 },
    /// This many `executors` run on unfavoured hosts.
    #[non_exhaustive]
    UnfavouredHosts { executors: u64 },
    /// A `component`'s preferred spread `over` a domain does not hold.
    #[non_exhaustive]
    Spread { component: String, over: String, unevenness: Unevenness },
    /// `executors` of a `component` are on nodes with no place in what it is spread `over`.
    #[non_exhaustive]
    OutsideSpread { component: String, over: String, executors: u64 },
    /// A `component`'s spread `over` racks or a label puts `executors` on one `node`, where an
    /// even share of the other places' nodes is from `fewest` to `most`.
    #[non_exhaustive]
    LoadedNode {
        component: String,
        over: String,
        node: String,
        executors: u32,
        fewest: u32,
        most: u32,
    },
    /// This many `workers` hold nothing but stated ackers.
    #[non_exhaustive]
    LoneAckers { workers: usize },
    /// One worker holds this many stated `ackers`, where an `even` spread gives at most that many.
    #[non_exhaustive]
    BunchedAckers { ackers: u32, even: u32 },
}

impl fmt::Display for UnmetPreference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FavouredHosts { executors } => {
                write!(f, "executors outside the favoured hosts: {executors}")
            }
            Self::UnfavouredHosts { executors } => {
                write!(f, "executors on unfavoured hosts: {executors}")
            }
            Self::Spread { component, over, unevenness } => {
                write!(f, "`{component}` is not spread evenly by {over}: {unevenness}")
            }
            Self::OutsideSpread { component, over, executors } => {
                write!(f, "executors of `{component}` on nodes with no {over}: {executors}")
            }
            Self::LoadedNode { component, over, node, executors, fewest, most } => {
                let from = if fewest < most { format!("{fewest}-") } else { String::new() };
                write!(f, "spreading `{component}` by {over} loads {node}: ")?;
                write!(f, "one node holds {executors} against {from}{most} elsewhere")
            }
            Self::LoneAckers { workers } => write!(f, "workers that hold only ackers: {workers}"),
            Self::BunchedAckers { ackers, even } => {
                write!(f, "one worker holds {ackers} ackers, where an even spread gives {even}")
            }
        }
    }
}

pub(super) fn in_census(census: &Census) -> Vec<UnmetPreference> {
    let mut unmet = Vec::new();
    check_hosts(census, &mut unmet);
    check_spreads(census, &mut unmet);
    check_ackers(census, &mut unmet);
    unmet
}

fn check_hosts(census: &Census, unmet: &mut Vec<UnmetPreference>) {
    let executors_where = |hosts: &[String], listed: bool| {
        if hosts.is_empty() {
            return None;
        }
        let hosts: FxHashSet<&String> = hosts.iter().collect();
        let workers = census.workers.iter();
        let there = workers.filter(|w| hosts.contains(&census.cluster.node(w.node).host) == listed);
        let held = there.flat_map(|worker| census.held_by(worker));
        Some(held.map(|holding| u64::from(holding.count())).sum()).filter(|count: &u64| *count > 0)
    };
    let rules = &census.topology.spec().rules;
    if let Some(executors) = executors_where(&rules.favoured_hosts, false) {
        unmet.push(UnmetPreference::FavouredHosts { executors });
    }
    if let Some(executors) = executors_where(&rules.unfavoured_hosts, true) {
        unmet.push(UnmetPreference::UnfavouredHosts { executors });
    }
}

fn check_spreads(census: &Census, unmet: &mut Vec<UnmetPreference>) {
    let mut spreads = Spreads::new(census);
    for (index, component) in census.topology.spec().components.iter().enumerate() {
        for spread in &component.spread {
            let names = || (component.id.clone(), spread.over.to_string());
            let nodes = census.by_node(index);
            if !spread.required {
                if let Some(unevenness) = spreads.unevenness(index, &spread.over) {
                    let (component, over) = names();
                    unmet.push(UnmetPreference::Spread { component, over, unevenness });
                }
                let outside = nodes.iter().filter(|n| place(census, n, &spread.over).is_none());
                let executors = outside.map(|node| u64::from(node.count)).sum();
                if executors > 0 {
                    let (component, over) = names();
                    unmet.push(UnmetPreference::OutsideSpread { component, over, executors });
                }
            }
            if let Some(crowding) = spreads.crowding(index, &spread.over) {
                unmet.extend(loaded_node(census, &component.id, &spread.over, &nodes, &crowding));
            }
        }
    }
}

fn place<'a>(census: &Census<'a>, node: &Tally, domain: &Domain) -> Option<&'a str> {
    census.cluster.place_of(NodeId::at(node.place), domain)
}

/// An even spread over unequal places piles executors on the nodes of the smallest.
fn loaded_node(
    census: &Census,
    component: &str,
    over: &Domain,
    nodes: &[Tally],
    crowding: &Crowding,
) -> Option<UnmetPreference> {
    let there = nodes.iter().filter(|node| place(census, node, over) == Some(crowding.place));
    let (fewest, most) = crowding.elsewhere;
    there.rev().max_by_key(|node| node.count).map(|busiest| UnmetPreference::LoadedNode {
        component: component.to_owned(),
        over: over.to_string(),
        node: census.node_name(NodeId::at(busiest.place)).to_owned(),
        executors: busiest.count,
        fewest,
        most,
    })
}

fn check_ackers(census: &Census, unmet: &mut Vec<UnmetPreference>) {
    let Ackers::Count(stated) = census.topology.spec().ackers else { return };
    let holders = census.by_worker(census.acker());
    let Some(ackers) = holders.iter().map(|holder| holder.count).max() else { return };
    let is_alone = |holder: &&Tally| census.held_by(&census.workers[holder.place]).len() == 1;
    let workers = holders.iter().filter(is_alone).count();
    if workers > 0 {
        unmet.push(UnmetPreference::LoneAckers { workers });
    }
    let even = (stated as usize).div_ceil(census.workers.len()) as u32;
    if ackers > even {
        unmet.push(UnmetPreference::BunchedAckers { ackers, even });
    }
}
